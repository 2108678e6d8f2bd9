//! Random writes and DDL.

use fastrand::Rng;

use super::tables::{Domain, TABLES, pick};

pub fn filling(random: &mut Rng) -> String {
    let mut script = String::from("INSERT INTO teams VALUES (3, 'green');");
    for table in &TABLES {
        script += &format!(
            "INSERT OR IGNORE INTO {} {};",
            table.name,
            table.rows(random, 8)
        );
    }
    script
}

pub fn any(random: &mut Rng) -> String {
    if random.u8(..6) == 0 {
        return special(random);
    }
    // Most filters and joins are on the first few tables.
    let tables = if random.u8(..3) == 0 {
        &TABLES[..5]
    } else {
        &TABLES[..]
    };
    let table = pick(random, tables);
    let (name, condition, change) = (table.name, table.equation(random), table.equation(random));
    let or = pick(
        random,
        &[
            "",
            "",
            "",
            "OR IGNORE",
            "OR IGNORE",
            "OR REPLACE",
            "OR FAIL",
            "OR ROLLBACK",
        ],
    );
    let count = random.usize(1..=3);
    let rows = table.rows(random, count);
    match random.u8(..20) {
        0..5 => format!("INSERT {or} INTO {name} {rows}"),
        5..7 => format!("INSERT INTO {name} {rows} ON CONFLICT DO UPDATE SET {change}"),
        7..17 => format!("UPDATE {or} {name} SET {change} WHERE {condition}"),
        17 => format!(
            "UPDATE {or} {name} SET {change}, {}",
            table.equation(random)
        ),
        _ => format!("DELETE FROM {name} WHERE {condition}"),
    }
}

fn special(random: &mut Rng) -> String {
    let [id, key, word] = [Domain::Id, Domain::Key, Domain::Word].map(|d| d.literal(random));
    let writes = [
        "DELETE FROM inbox".into(),
        "DELETE FROM outbox".into(),
        "INSERT INTO purges VALUES ('')".into(),
        "INSERT INTO outbox SELECT * FROM inbox".into(),
        // Always the same text, so that it stays prepared while triggers come and go.
        "UPDATE rooms SET room = room % 3 + 1".into(),
        format!("UPDATE OR IGNORE inbox SET id = (id + 8) % 16 WHERE owner = {key}"),
        format!("UPDATE OR IGNORE items SET rowid = (id + 8) % 16 WHERE shelf = {key}"),
        format!("INSERT INTO letters VALUES ({key}, {word})"),
        format!("INSERT INTO claims VALUES ({word})"),
        format!("INSERT INTO claims VALUES ({word})"),
        format!("INSERT OR REPLACE INTO signups VALUES ({word})"),
        format!("INSERT OR IGNORE INTO tickets (code) VALUES ({key})"),
        format!("REPLACE INTO notes (rowid, body) VALUES ({id}, {word})"),
        format!("DELETE FROM notes WHERE rowid = {id}"),
        format!("REPLACE INTO shares VALUES ({key}, {word}, {id} % 3 + 1, nullif({id}, 8))"),
        format!("REPLACE INTO boxes VALUES ({id}, {key}, 3)"),
        format!("UPDATE items SET size = {id}, weight = 9 - weight WHERE id % 2 = {key} % 2"),
        format!("UPDATE items SET price = price + 10 * ({key} - 2)"),
        "INSERT INTO page_search (page_search) VALUES ('rebuild')".into(),
    ];
    pick(random, &writes).clone()
}

pub fn ddl(random: &mut Rng) -> String {
    let scripts = [
        "CREATE INDEX inbox_by_owner ON inbox (owner, body)",
        "DROP INDEX inbox_by_owner",
        "DROP INDEX IF EXISTS one_each; DELETE FROM shares WHERE token NOT IN (SELECT min(token) FROM shares GROUP BY folder, owner);
         CREATE UNIQUE INDEX one_each ON shares (folder, owner) WHERE owner > 1",
        "DROP INDEX one_each",
        "CREATE TRIGGER echo AFTER UPDATE ON rooms BEGIN UPDATE seats SET owner = new.room; END",
        "DROP TRIGGER echo",
        "DROP VIEW names; CREATE VIEW names AS SELECT owner AS id, body AS name FROM inbox",
        "DROP VIEW names; CREATE VIEW names AS SELECT id, name FROM users",
        "DROP VIEW names; CREATE VIEW names AS SELECT team AS id, name FROM users",
        "DROP TABLE outbox",
        "DROP TABLE IF EXISTS outbox; CREATE TABLE outbox (id INTEGER PRIMARY KEY, owner INTEGER, body TEXT)",
        "DROP TABLE IF EXISTS outbox; CREATE TABLE outbox (body TEXT COLLATE NOCASE, owner, id UNIQUE)",
        "ALTER TABLE seats ADD COLUMN extra",
        "ALTER TABLE seats DROP COLUMN extra",
        "VACUUM",
    ];
    pick(random, &scripts).to_string()
}
