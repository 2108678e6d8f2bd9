CREATE VIRTUAL TABLE task_search USING fts5(title, content = tasks, content_rowid = id);
INSERT INTO task_search (task_search) VALUES ('rebuild');

CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
    INSERT INTO task_search (rowid, title) VALUES (new.id, new.title);
END;

CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
    INSERT INTO task_search (task_search, rowid, title) VALUES ('delete', old.id, old.title);
END;

CREATE TRIGGER task_changed AFTER UPDATE OF id, title ON tasks BEGIN
    INSERT INTO task_search (task_search, rowid, title) VALUES ('delete', old.id, old.title);
    INSERT INTO task_search (rowid, title) VALUES (new.id, new.title);
END;
