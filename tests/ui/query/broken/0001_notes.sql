CREATE TABLE notes (id INTEGER PRIMARY KEY);

CREATE INDEX by_body ON notes (body);
