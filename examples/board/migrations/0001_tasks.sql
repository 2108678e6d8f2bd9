CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL CHECK (length(trim(title)) BETWEEN 1 AND 200),
    lane TEXT NOT NULL DEFAULT 'todo' CHECK (lane IN ('todo', 'doing', 'done'))
);
