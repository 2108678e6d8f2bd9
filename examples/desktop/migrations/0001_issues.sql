CREATE TABLE issues (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    is_closed BOOLEAN NOT NULL DEFAULT FALSE,
    votes INTEGER NOT NULL DEFAULT 0
);

CREATE VIRTUAL TABLE issue_search USING fts5(title, tokenize = 'unicode61 remove_diacritics 2');

CREATE TRIGGER issue_added AFTER INSERT ON issues BEGIN
    INSERT OR REPLACE INTO issue_search (rowid, title) VALUES (new.id, new.title);
END;

CREATE TRIGGER issue_renamed AFTER UPDATE OF title ON issues BEGIN
    UPDATE issue_search SET title = new.title WHERE rowid = new.id;
END;

CREATE TRIGGER issue_removed AFTER DELETE ON issues BEGIN
    DELETE FROM issue_search WHERE rowid = old.id;
END;
