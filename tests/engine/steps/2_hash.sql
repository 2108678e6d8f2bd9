ALTER TABLE accounts ADD COLUMN hash TEXT NOT NULL DEFAULT '';
-- resq: step hash_passwords
ALTER TABLE accounts DROP COLUMN password;
