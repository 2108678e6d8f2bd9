/* Every kind of token, so that the checksum pins the lexer. */
CREATE TABLE "books" (
    [id] INTEGER PRIMARY KEY,
    `author` INTEGER NOT NULL REFERENCES authors ON DELETE CASCADE,
    título TEXT CHECK (length(título) >= 1),
    price REAL DEFAULT 1.5e-3 CHECK (price <> .5 AND price != 0xE-1),
    cover BLOB DEFAULT x'c0ffee'
);

CREATE TRIGGER name_books AFTER INSERT ON books BEGIN
    UPDATE books SET título = CASE WHEN título IS NULL THEN 'no
title' ELSE título || '' END WHERE id = new.id;
END;
