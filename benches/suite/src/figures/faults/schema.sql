CREATE TABLE accounts (id INTEGER PRIMARY KEY, branch INTEGER NOT NULL, balance INTEGER NOT NULL);
CREATE INDEX accounts_by_branch ON accounts (branch);

-- Each transfer has two entries, whose amounts cancel.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    transfer INTEGER NOT NULL,
    account INTEGER NOT NULL REFERENCES accounts,
    amount INTEGER NOT NULL,
    memo TEXT NOT NULL
);
CREATE INDEX entries_by_account ON entries (account);

CREATE TABLE overdrafts (account INTEGER PRIMARY KEY, debt INTEGER NOT NULL) WITHOUT ROWID;

CREATE TRIGGER book AFTER INSERT ON entries BEGIN
    UPDATE accounts SET balance = balance + new.amount WHERE id = new.account;
    DELETE FROM overdrafts WHERE account = new.account;
    INSERT INTO overdrafts SELECT id, -balance FROM accounts WHERE id = new.account AND balance < 0;
END;
