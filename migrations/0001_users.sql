-- The schema that the samples in the documentation are checked against.
CREATE TABLE teams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    email TEXT UNIQUE,
    team INTEGER REFERENCES teams (id)
);
CREATE INDEX users_by_team ON users (team);
