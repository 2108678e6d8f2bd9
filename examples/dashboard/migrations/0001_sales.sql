CREATE TABLE regions (id INTEGER PRIMARY KEY, name TEXT NOT NULL);

CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    region INTEGER NOT NULL REFERENCES regions,
    name TEXT NOT NULL
);
CREATE INDEX customers_region ON customers (region);

CREATE TABLE sales (
    id INTEGER PRIMARY KEY,
    customer INTEGER NOT NULL REFERENCES customers,
    price REAL NOT NULL
);
CREATE INDEX sales_customer ON sales (customer);

INSERT INTO regions (name) VALUES ('Africa'), ('Americas'), ('Asia'), ('Europe'), ('Oceania');
