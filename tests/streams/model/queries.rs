//! Random queries: `stream!` shapes with random arguments, and generated SQL.

use fastrand::Rng;

use super::tables::{TABLES, WORDS, pick};
use crate::probe::Probe;

pub fn any(random: &mut Rng) -> Probe {
    match random.u8(..10) {
        0..6 => shape(random),
        // The same SQL, with nothing known of it beforehand.
        6..8 => std::iter::repeat_with(|| shape(random))
            .find(|probe| !probe.sql().contains("resq_list") && !probe.sql().contains("?2"))
            .map(|probe| probe.sql().replace("?1", &random.u8(1..=3).to_string()))
            .map(Probe::run_time)
            .unwrap(),
        _ => Probe::run_time(generated(random)),
    }
}

fn shape(random: &mut Rng) -> Probe {
    let (id, key, word) = (random.i64(1..=8), random.i64(1..=3), *pick(random, &WORDS));
    let ids: Vec<_> = (0..random.u8(..4)).map(|_| random.i64(1..=8)).collect();
    let maybe = random.bool().then_some(key);
    let shapes = [
        checked!("SELECT name FROM users WHERE id = ?", id),
        checked!("SELECT id FROM users WHERE handle = ?", word),
        checked!("SELECT id || name FROM users WHERE team = ?", key),
        checked!("SELECT bio FROM users WHERE id IN (?)", ids),
        checked!("SELECT name FROM names WHERE id = ?", key),
        checked!("SELECT body FROM messages WHERE room = ? ORDER BY id DESC LIMIT 2", key),
        checked!("SELECT sum(seen) FROM messages WHERE author = ?", key),
        checked!("SELECT id FROM messages WHERE room = ? AND author = ?", key, id),
        checked!("SELECT id FROM messages WHERE room = ? OR seen = 1", key),
        checked!("SELECT id FROM messages WHERE {room = :room}", room = maybe),
        checked!("SELECT u.name || m.body FROM messages m JOIN users u ON u.id = m.author WHERE m.room = ?", key),
        checked!("SELECT m.body FROM users u JOIN messages m ON m.author = u.id WHERE u.team = ?", key),
        checked!("SELECT u.bio FROM messages m LEFT JOIN users u ON u.id = m.author WHERE m.room = ?", key),
        checked!("SELECT m.id FROM users u LEFT JOIN messages m ON m.author = u.id AND m.room = ?", key),
        checked!(
            "SELECT t.name FROM messages m JOIN users u ON u.id = m.author JOIN teams t ON t.id = u.team
             WHERE m.room = ?",
            key
        ),
        checked!("SELECT b.name FROM users a JOIN users b ON b.team = a.team WHERE a.id = ?", key),
        checked!("SELECT name FROM users WHERE id IN (SELECT author FROM messages WHERE room = ?)", key),
        checked!("SELECT (SELECT count(*) FROM messages WHERE author = u.id) FROM users u WHERE team = ?", key),
        checked!("SELECT topic FROM messages JOIN rooms USING (room) WHERE author = ?", key),
        checked!("SELECT count(*) FROM messages NATURAL JOIN rooms"),
        checked!("SELECT topic FROM topics"),
        checked!("SELECT rowid FROM rooms WHERE room = ?", key),
        checked!("SELECT id FROM items WHERE band = ?", key),
        checked!("SELECT doubled FROM items WHERE id = ?", id),
        checked!("SELECT id FROM items WHERE shelf = ?", key),
        checked!("SELECT id FROM items WHERE label = ?", word),
        checked!("SELECT value FROM settings WHERE owner = ?", key),
        checked!("SELECT s.value FROM settings s JOIN users u ON u.id = s.owner WHERE u.team = ?", key),
        checked!("SELECT value FROM settings WHERE name = ?", word),
        checked!("SELECT name FROM shares WHERE owner = ?", key),
        checked!("SELECT token FROM shares WHERE name = ? OR folder = ?", word, key),
        checked!("SELECT u.name FROM shares s LEFT JOIN users u ON u.id = s.owner WHERE s.folder = ?", key),
        checked!("SELECT id FROM messages WHERE room = ? OR author = ?", key, id),
        checked!("SELECT id FROM messages WHERE {room = :room} AND {author = :by}", room = maybe, by = ids.first().copied()),
        checked!("SELECT m.body FROM users u LEFT JOIN messages m ON m.author = u.id WHERE u.team = ?", key),
        checked!("SELECT u.id FROM users u LEFT JOIN messages m ON m.author = u.id AND m.room = ? WHERE m.id IS NULL", key),
        checked!("SELECT b.id FROM messages a JOIN messages b ON b.author = a.author WHERE a.room = ?", key),
        checked!("SELECT count(*) + sum(price) FROM items WHERE shelf = ?", key),
        checked!("SELECT price FROM items WHERE shelf = ? ORDER BY price, id LIMIT 2", key),
        checked!("SELECT id FROM seats WHERE owner = ?", key),
        checked!("SELECT id FROM cells WHERE whole = ?", key),
        checked!("SELECT id FROM cells WHERE fraction = ?", key as f64),
        checked!("SELECT id FROM cells WHERE word IN (1, 'a')"),
        checked!("SELECT id FROM cells WHERE folded = ?", word),
        checked!("SELECT id FROM cells WHERE padded = ?", word),
        checked!("SELECT id FROM cells WHERE loose = 1"),
        checked!("SELECT body FROM inbox WHERE owner = ?", key),
        checked!("SELECT body FROM inbox WHERE id = ?", id),
        checked!("SELECT body FROM outbox WHERE owner = ?", key),
        checked!("SELECT id FROM inbox WHERE owner = ?1 UNION SELECT id FROM outbox WHERE owner = ?1", key),
        checked!("SELECT n FROM (SELECT owner, rank() OVER (ORDER BY body) AS n FROM inbox) WHERE owner = ?", key),
        checked!("SELECT rowid FROM notes WHERE notes MATCH 'a'"),
        checked!("SELECT term || cnt FROM note_words"),
        checked!("SELECT body FROM page_search"),
        checked!("SELECT id FROM boxes WHERE low <= 2"),
        checked!("SELECT seq FROM sqlite_sequence"),
    ];
    pick(random, &shapes).clone()
}

fn generated(random: &mut Rng) -> String {
    let (left, right) = (pick(random, &TABLES), pick(random, &TABLES));
    let (a, b) = (left.name, right.name);
    let (x, y, z) = (
        left.column(random),
        left.column(random),
        right.column(random),
    );
    let condition = left.equation(random);
    let shares_y = y != "rowid" && right.columns.iter().any(|(name, _)| *name == y);
    match random.u8(..8) {
        0..3 if shares_y => format!("SELECT a.{x} FROM {a} a JOIN {b} b USING ({y})"),
        0 => format!("SELECT {x} FROM {a} WHERE {condition}"),
        1 => format!("SELECT count(*) FROM {}", a.to_uppercase()),
        2 => format!("SELECT count(*) FROM {a} GROUP BY {x}"),
        3 => format!("SELECT count(*) FROM {a} a NATURAL JOIN {b} b"),
        4 => {
            format!("SELECT a.{x} FROM {a} a LEFT JOIN {b} b ON a.{y} = b.{z} WHERE a.{condition}")
        }
        5 => format!("SELECT {x} FROM {a} WHERE {y} IN (SELECT {z} FROM {b})"),
        6 => format!("WITH c AS (SELECT {x} AS v FROM {a} ORDER BY {y} LIMIT 3) SELECT v FROM c"),
        _ => format!("SELECT {x} FROM {a} EXCEPT SELECT {z} FROM {b}"),
    }
}
