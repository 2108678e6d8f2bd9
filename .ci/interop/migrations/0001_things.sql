CREATE TABLE things (
    id TEXT PRIMARY KEY NOT NULL,
    at DATETIME NOT NULL,
    naive DATETIME NOT NULL,
    day DATE NOT NULL,
    clock TEXT NOT NULL,
    time_at TEXT NOT NULL,
    time_naive TEXT NOT NULL,
    time_clock TEXT NOT NULL,
    status TEXT NOT NULL,
    level INTEGER NOT NULL,
    doc TEXT NOT NULL
);

-- For the types that only some of the libraries have.
CREATE TABLE instants (at TEXT NOT NULL);
CREATE TABLE tasks (priority TEXT NOT NULL);

CREATE TABLE prices (exact TEXT, number DECIMAL(10, 2), whole INTEGER);
CREATE TABLE links (url TEXT NOT NULL);
