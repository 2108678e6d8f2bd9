CREATE TABLE regions (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE customers (id INTEGER PRIMARY KEY, region INTEGER NOT NULL, name TEXT NOT NULL, vip INTEGER NOT NULL);
CREATE TABLE sales (
    id INTEGER PRIMARY KEY,
    customer INTEGER NOT NULL,
    amount INTEGER NOT NULL,
    price REAL NOT NULL,
    status TEXT NOT NULL,
    title TEXT NOT NULL
);
CREATE TABLE notes (id INTEGER PRIMARY KEY, sale INTEGER NOT NULL, stars INTEGER NOT NULL);
CREATE INDEX customers_region ON customers (region);
CREATE INDEX sales_customer ON sales (customer);
CREATE INDEX notes_sale ON notes (sale);
CREATE VIEW points AS SELECT id, amount FROM sales UNION ALL SELECT sale, stars FROM notes;
