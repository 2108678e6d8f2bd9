
-- What the further cases need beyond the shop.
CREATE VIRTUAL TABLE places USING rtree(id, min_x, max_x, +note);
INSERT INTO places VALUES (1, 0, 1, NULL), (2, 2, 3, 'two');
CREATE TABLE backwards (id INTEGER PRIMARY KEY DESC, top TEXT NOT NULL, interval INT, anything);
INSERT INTO backwards VALUES (NULL, 'a', NULL, NULL), (1, 'b', 2, x'');
CREATE TABLE files (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL, kind TEXT DEFAULT 'plain');
INSERT INTO files VALUES (1, x'', NULL), (2, x'0102', 'image');
CREATE VIEW names AS SELECT id, name FROM customers;
CREATE TRIGGER add_name INSTEAD OF INSERT ON names
BEGIN INSERT INTO customers (name) VALUES (new.name); END;
