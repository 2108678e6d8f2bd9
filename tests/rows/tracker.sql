CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, avatar BLOB);
CREATE TABLE projects (id INTEGER PRIMARY KEY, name TEXT NOT NULL, owner INTEGER NOT NULL REFERENCES users);
CREATE TABLE issues (id INTEGER PRIMARY KEY, project INTEGER NOT NULL, title TEXT NOT NULL COLLATE NOCASE, rank REAL NOT NULL);
CREATE TABLE labels (id INTEGER PRIMARY KEY, issue INTEGER NOT NULL REFERENCES issues, name TEXT NOT NULL);
CREATE INDEX labels_by_issue ON labels (issue);
-- No foreign key on `author`, so that a test can lose one.
CREATE TABLE comments (id INTEGER PRIMARY KEY, issue INTEGER NOT NULL REFERENCES issues, author INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX comments_by_issue ON comments (issue);
CREATE TABLE mentions (issue TEXT NOT NULL, title TEXT NOT NULL);
CREATE TABLE slugs (word TEXT COLLATE NOCASE, issue INTEGER NOT NULL, PRIMARY KEY (word COLLATE BINARY)) WITHOUT ROWID;
CREATE TABLE former_users (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE keys (id BLOB PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE tokens (id TEXT PRIMARY KEY, note TEXT);
CREATE TABLE survey (id INTEGER PRIMARY KEY, "active?" INTEGER NOT NULL, "Price ($)" INTEGER NOT NULL, "Price (€)" INTEGER NOT NULL);
CREATE TABLE tag (id INTEGER PRIMARY KEY, tag TEXT);
CREATE VIRTUAL TABLE search USING fts5(body);

INSERT INTO users VALUES (1, 'Ann', x'01'), (2, 'Bob', NULL);
INSERT INTO projects VALUES (7, 'Roof', 1);
INSERT INTO issues VALUES (1, 7, 'Leak', 2), (2, 7, 'Moss', 1), (3, 7, 'Tiles', 3);
INSERT INTO labels VALUES (10, 1, 'urgent'), (11, 1, 'bug'), (12, 3, 'idea');
INSERT INTO comments VALUES (50, 1, 1, 'Drips'), (51, 1, 2, 'Pours'), (52, 1, 1, 'Floods'), (53, 2, 2, 'Green');
INSERT INTO mentions VALUES ('01', 'LEAK');
INSERT INTO slugs VALUES ('drip', 1), ('DRIP', 1), ('moss', 2), ('tile', 3);
INSERT INTO former_users VALUES (9, 'Cy');
INSERT INTO keys VALUES (x'07', 'front');
INSERT INTO tokens VALUES ('t1', NULL);
INSERT INTO survey VALUES (1, 0, 10, 9), (2, 1, 20, 18);
