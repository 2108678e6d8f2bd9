CREATE TABLE teams (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    handle TEXT COLLATE NOCASE UNIQUE,
    team INTEGER REFERENCES teams ON UPDATE CASCADE ON DELETE SET NULL,
    bio TEXT
);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    room INTEGER NOT NULL,
    author INTEGER REFERENCES users ON UPDATE CASCADE ON DELETE CASCADE,
    body TEXT,
    seen INTEGER
);
CREATE INDEX messages_by_room ON messages (room);
CREATE TABLE rooms (room INTEGER, topic TEXT);
CREATE VIEW names AS SELECT id, name FROM users;
CREATE VIEW topics AS SELECT id, topic FROM messages JOIN rooms USING (room);

-- Generated columns, and indexes that decide the order of rows.
CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    shelf INTEGER,
    weight INTEGER,
    label TEXT,
    price INTEGER,
    doubled INTEGER AS (price * 2),
    band INTEGER AS (doubled / 20) STORED,
    size INTEGER
);
CREATE INDEX items_by_shelf ON items (shelf, weight);
CREATE INDEX items_by_label ON items (label, -size);

CREATE TABLE settings (name TEXT PRIMARY KEY, owner INTEGER, value INTEGER) WITHOUT ROWID;
CREATE TABLE shares (
    folder INTEGER,
    name TEXT,
    owner INTEGER,
    token INTEGER NOT NULL DEFAULT 1 UNIQUE,
    PRIMARY KEY (name COLLATE NOCASE, folder)
) WITHOUT ROWID;
CREATE TABLE seats (id INTEGER PRIMARY KEY, code INTEGER UNIQUE ON CONFLICT REPLACE, owner INTEGER);
CREATE TABLE tickets (id INTEGER PRIMARY KEY AUTOINCREMENT, code INTEGER UNIQUE);
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    whole INTEGER,
    fraction REAL,
    word TEXT,
    folded TEXT COLLATE NOCASE,
    padded TEXT COLLATE RTRIM,
    loose,
    hits INTEGER
);

-- With no trigger or foreign key, these can be emptied or filled in one step.
CREATE TABLE inbox (id INTEGER PRIMARY KEY, owner INTEGER, body TEXT);
CREATE TABLE outbox (id INTEGER PRIMARY KEY, owner INTEGER, body TEXT);

CREATE TABLE purges (reason TEXT);
CREATE TRIGGER purge AFTER INSERT ON purges BEGIN DELETE FROM inbox; END;
CREATE TABLE claims (handle TEXT);
CREATE TRIGGER claim AFTER INSERT ON claims BEGIN
    INSERT OR REPLACE INTO users (name, handle) VALUES ('claimant', new.handle);
END;
CREATE TABLE signups (handle TEXT);
CREATE TRIGGER signup AFTER INSERT ON signups BEGIN
    INSERT INTO users (name, handle) VALUES ('newcomer', new.handle);
END;
CREATE VIEW letters AS SELECT owner, body FROM inbox;
CREATE TRIGGER post INSTEAD OF INSERT ON letters BEGIN
    INSERT INTO inbox (owner, body) VALUES (new.owner, new.body);
END;

CREATE VIRTUAL TABLE notes USING fts5 (body);
CREATE VIRTUAL TABLE note_words USING fts5vocab (notes, row);
CREATE VIRTUAL TABLE old_notes USING fts4 (body);
CREATE VIRTUAL TABLE hashes USING fts5 (body, content = '', contentless_delete = 1);
CREATE TABLE pages (id INTEGER PRIMARY KEY, body TEXT);
CREATE VIRTUAL TABLE page_search USING fts5 (body, content = 'pages', content_rowid = 'id');
CREATE VIRTUAL TABLE boxes USING rtree (id, low, high);
