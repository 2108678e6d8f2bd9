CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    owner INTEGER NOT NULL,
    name TEXT NOT NULL,
    score REAL NOT NULL,
    note TEXT
);
CREATE INDEX items_by_owner ON items (owner);

CREATE TABLE imports (
    id INTEGER PRIMARY KEY,
    owner INTEGER NOT NULL,
    name TEXT NOT NULL,
    score REAL NOT NULL,
    note TEXT
);

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    team INTEGER NOT NULL,
    name TEXT NOT NULL,
    karma REAL NOT NULL,
    status TEXT
);

CREATE TABLE conversations (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    unread INTEGER NOT NULL
);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations,
    sender INTEGER NOT NULL REFERENCES users,
    sent REAL NOT NULL,
    body TEXT
);
CREATE INDEX messages_by_conversation ON messages (conversation);

CREATE TABLE posts (
    id INTEGER PRIMARY KEY,
    published INTEGER NOT NULL UNIQUE,
    author INTEGER NOT NULL,
    title TEXT NOT NULL,
    score REAL NOT NULL,
    summary TEXT
);

CREATE TABLE members (
    conversation INTEGER NOT NULL,
    member INTEGER NOT NULL,
    PRIMARY KEY (conversation, member)
) WITHOUT ROWID;
