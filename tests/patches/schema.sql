CREATE TABLE regions (id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE);

CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    region INTEGER REFERENCES regions ON DELETE SET NULL,
    name TEXT NOT NULL COLLATE NOCASE,
    email TEXT UNIQUE,
    vip INTEGER NOT NULL DEFAULT 0,
    boss INTEGER,
    code TEXT COLLATE RTRIM
);

CREATE TABLE sales (
    id INTEGER PRIMARY KEY,
    customer INTEGER REFERENCES customers ON DELETE CASCADE ON UPDATE CASCADE,
    amount INTEGER NOT NULL,
    price REAL,
    status TEXT NOT NULL DEFAULT 'open',
    day TEXT,
    doc TEXT,
    -- No affinity, so it holds every storage class.
    extra,
    doubled INTEGER AS (amount * 2)
);

CREATE TABLE notes (sale INTEGER NOT NULL REFERENCES sales ON DELETE CASCADE, body TEXT, stars INTEGER);

CREATE TABLE tags (
    sale INTEGER NOT NULL REFERENCES sales ON DELETE CASCADE,
    tag TEXT NOT NULL COLLATE NOCASE,
    weight INTEGER,
    PRIMARY KEY (sale, tag DESC)
) WITHOUT ROWID;

CREATE TRIGGER note_refund AFTER UPDATE OF status ON sales WHEN new.status = 'refunded'
BEGIN
    INSERT INTO notes VALUES (new.id, 'refunded', 1);
END;

CREATE VIEW paid AS SELECT id, customer, amount, amount * price AS worth FROM sales WHERE status = 'paid';

CREATE VIEW totals (customer, sales, amount) AS SELECT customer, count(*), sum(amount) FROM sales GROUP BY 1;

CREATE VIEW ranked AS SELECT id, amount, status FROM sales ORDER BY amount DESC;

CREATE VIEW points AS
    SELECT id AS sale, amount AS points, status AS source FROM sales WHERE amount > 2
    UNION ALL
    SELECT sale, stars, body FROM notes;

CREATE VIEW noted AS SELECT id, (SELECT count(*) FROM notes WHERE sale = s.id) AS n FROM sales s;

CREATE TABLE settings (size INTEGER, listed AS (json_array(size)));
