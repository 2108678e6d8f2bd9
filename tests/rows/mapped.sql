CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, address JSON, secret TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer INTEGER NOT NULL REFERENCES customers,
    quantity INTEGER NOT NULL,
    placed DATETIME NOT NULL DEFAULT '2024-05-06 07:08:09'
);
CREATE VIEW buyers AS SELECT customer AS buyer FROM orders;

INSERT INTO customers VALUES (1, 'Ada', '{"city": "Oslo"}', 'hush'), (2, 'Bo', NULL, NULL);
INSERT INTO orders (id, customer, quantity) VALUES (5, 1, 3);
