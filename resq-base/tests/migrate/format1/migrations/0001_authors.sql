-- format1.db had these files. Neither they nor it may change.
CREATE TABLE authors (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL DEFAULT 'it''s -- nobody'
);
