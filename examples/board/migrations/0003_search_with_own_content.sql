-- REPLACE removes a row without running its delete trigger. An index with its own copy of each
-- title can still forget the old one. The tokenizer now also folds letters with several accents.
DROP TRIGGER task_added;
DROP TRIGGER task_removed;
DROP TRIGGER task_changed;
DROP TABLE task_search;

CREATE VIRTUAL TABLE task_search USING fts5(title, tokenize = 'unicode61 remove_diacritics 2');
INSERT INTO task_search (rowid, title) SELECT id, title FROM tasks;

CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
    DELETE FROM task_search WHERE rowid = new.id;
    INSERT INTO task_search (rowid, title) VALUES (new.id, new.title);
END;

CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
    DELETE FROM task_search WHERE rowid = old.id;
END;

CREATE TRIGGER task_changed AFTER UPDATE OF id, title ON tasks BEGIN
    DELETE FROM task_search WHERE rowid IN (old.id, new.id);
    INSERT INTO task_search (rowid, title) VALUES (new.id, new.title);
END;
