-- no-transaction
INSERT OR IGNORE INTO authors VALUES (1, 'Ada');
INSERT OR IGNORE INTO books (id, author) VALUES (1, 1);
VACUUM
