CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    body TEXT NOT NULL
);
CREATE TABLE sizes ("Height (cm)" REAL NOT NULL, "Weight (kg)" REAL NOT NULL);
