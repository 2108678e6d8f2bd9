#!/usr/bin/env bash
# Times generating and trying a rebuild of 1,000,000 rows, beside the same SQL in the sqlite3 shell.
# Usage: benches/rebuild.sh RESQ [SQLITE3] [ROUNDS], where RESQ is a release build of the command.
set -euo pipefail
resq=$(realpath "$1") shell=${2:-sqlite3} rounds=${3:-5}
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT

mkdir migrations
cat >migrations/0001_orders.sql <<'SQL'
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    customer INTEGER NOT NULL REFERENCES customers,
    reference TEXT NOT NULL,
    cents INTEGER NOT NULL
);
CREATE INDEX orders_by_customer ON orders (customer);
SQL
"$resq" migrate app.db >/dev/null
"$shell" app.db >/dev/null "
    PRAGMA journal_mode = WAL;
    INSERT INTO customers SELECT value, 'Customer ' || value FROM generate_series(1, 10000);
    INSERT INTO orders SELECT value, 1 + value * 7919 % 10000, printf('order-%024d', value), value % 9973
    FROM generate_series(1, 1000000);"
"$resq" schema | sed 's/reference TEXT NOT NULL/& COLLATE NOCASE/' >schema.sql

with_resq() {
  "$resq" new rebuild --to schema.sql
  "$resq" migrate app.db --trial
}
# The shell is given a copy that is already made, and the same freedom from waiting for the disk.
with_shell() {
  "$shell" -bail copy.db 'PRAGMA synchronous = OFF' BEGIN '.read migrations/0002_rebuild.sql' "$@" COMMIT
}
seconds() {
  local TIMEFORMAT=%R
  { time "$@" >/dev/null 2>&1; } 2>&1
}
copy() {
  cp app.db copy.db
  "$shell" copy.db "PRAGMA journal_mode = $1" >/dev/null
}

echo "sqlite3 $("$shell" --version | cut -d ' ' -f 1); seconds"
echo "resq  shell (WAL)  shell (rollback journal)  that, with foreign_key_check"
for _ in $(seq "$rounds"); do
  rm -f migrations/0002_rebuild.sql
  own=$(seconds with_resq)
  copy WAL && wal=$(seconds with_shell)
  copy DELETE && journal=$(seconds with_shell)
  copy DELETE && checked=$(seconds with_shell 'PRAGMA foreign_key_check')
  echo "$own  $wal  $journal  $checked"
done
