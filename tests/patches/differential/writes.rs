//! Random data, indexes and transactions. Values come from small sets, so that ties are common.

use fastrand::Rng;
use resq::{Database, rusqlite, sql};

use super::queries::one_of;
use super::vocabulary::RANKINGS;

const INDEXES: [&str; 18] = [
    "sales (customer)",
    "sales (customer, amount DESC)",
    "sales (amount)",
    "sales (amount DESC, price)",
    "sales (status, amount)",
    "sales (status COLLATE NOCASE)",
    "sales (extra)",
    "sales (amount % 3)",
    "sales (price) WHERE status = 'paid'",
    "customers (region)",
    "customers (name)",
    "customers (vip, code DESC)",
    "customers (boss)",
    "notes (sale)",
    "notes (sale, stars)",
    "notes (stars DESC)",
    "tags (tag)",
    "tags (weight DESC)",
];

/// None of these changes a table that the queries were compiled against.
const OTHER_DDL: [&str; 6] = [
    "ANALYZE",
    "ANALYZE sales",
    "CREATE TABLE IF NOT EXISTS other (id INTEGER PRIMARY KEY)",
    "DROP TABLE IF EXISTS other",
    "CREATE TRIGGER IF NOT EXISTS promote AFTER INSERT ON sales
        BEGIN UPDATE customers SET vip = NOT vip WHERE id = new.customer; END",
    "DROP TRIGGER IF EXISTS promote",
];

/// Each table, with how many rows it starts with and the columns that are written.
const TABLES: [(&str, usize, &[&str]); 5] = [
    ("regions", 5, &["id", "name"]),
    (
        "customers",
        25,
        &["id", "region", "name", "email", "vip", "boss", "code"],
    ),
    (
        "sales",
        110,
        &[
            "id", "customer", "amount", "price", "status", "day", "doc", "extra",
        ],
    ),
    ("notes", 60, &["sale", "body", "stars"]),
    ("tags", 60, &["sale", "tag", "weight"]),
];

/// One commit, or one transaction that is rolled back.
#[derive(Debug)]
pub enum Step {
    Statement(String),
    Transaction {
        kept: Vec<String>,
        /// In a savepoint that is rolled back.
        undone: Vec<String>,
        commits: bool,
    },
    /// DDL, or a write whose rows SQLite does not report.
    Opaque(String),
    Foreign(String),
}

/// Statements that fill the tables. Some of them fail.
pub fn setup(random: &mut Rng) -> Vec<String> {
    let mut all = Vec::new();
    for (table, rows, columns) in TABLES {
        all.extend((0..rows).map(|_| format!("INSERT {}", insertion(random, table, columns))));
    }
    let share = random.u8(1..6);
    all.extend(
        (0..INDEXES.len())
            .filter(|_| random.u8(..7) < share)
            .map(create_index),
    );
    all.extend((random.u8(..4) == 0).then(|| "ANALYZE".to_owned()));
    all
}

fn create_index(index: usize) -> String {
    format!("CREATE INDEX IF NOT EXISTS i{index} ON {}", INDEXES[index])
}

fn value(random: &mut Rng, table: &str, column: &str) -> String {
    let is_rare = random.u16(..400) == 0;
    let number = |random: &mut Rng, most: u32| random.u32(1..=most).to_string();
    match (table, column) {
        ("regions", "id") | (_, "region") => number(random, 5),
        (_, "customer" | "boss" | "email" | "stars" | "weight" | "price")
            if random.u8(..8) == 0 =>
        {
            "NULL".into()
        }
        ("customers", "id") | (_, "customer" | "boss") => number(random, 25),
        (_, "id" | "sale") => number(random, 120),
        (_, "email") => format!("'{}@example.com'", number(random, 60)),
        (_, "amount") if is_rare => {
            one_of(random, &["9223372036854775807", "2.5", "'many'"]).into()
        }
        (_, "amount") => number(random, 9),
        (_, "stars" | "weight") => number(random, 3),
        (_, "vip") => random.u8(..2).to_string(),
        (_, "price") if is_rare => one_of(random, &["1e300", "1e17", "1e-20", "9e999"]).into(),
        (_, "price") => format!(
            "{}.{}",
            random.i8(-2..4),
            one_of(random, &["0", "1", "99", "35"])
        ),
        (_, "status") => one_of(
            random,
            &["'open'", "'paid'", "'paid'", "'refunded'", "'Paid'"],
        )
        .into(),
        (_, "day") => format!("'2024-01-0{} 0{}:00'", number(random, 5), number(random, 2)),
        (_, "doc") if is_rare => "'not JSON'".into(),
        (_, "doc") => one_of(
            random,
            &[
                "NULL",
                r#"'{"k":1}'"#,
                r#"'{"k":2}'"#,
                r#"'{"k":"a"}'"#,
                "'[1,3]'",
            ],
        )
        .into(),
        (_, "extra") => one_of(
            random,
            &[
                "NULL",
                "1",
                "1.0",
                "2",
                "2.5",
                "'2'",
                "'a'",
                "'3 apples'",
                "x'61'",
                "-0.0",
                "0",
            ],
        )
        .into(),
        (_, "code") => one_of(random, &["NULL", "'a'", "'a '", "'2'", "'b'", "'2  '"]).into(),
        _ => one_of(
            random,
            &["'a'", "'A'", "'ab'", "'b'", "'c'", "'d'", "'e'", "'2'"],
        )
        .into(),
    }
}

fn insertion(random: &mut Rng, table: &str, columns: &[&str]) -> String {
    let values = Vec::from_iter(columns.iter().map(|column| value(random, table, column)));
    format!(
        "INTO {table} ({}) VALUES ({})",
        columns.join(", "),
        values.join(", ")
    )
}

fn table(random: &mut Rng) -> (&'static str, &'static [&'static str]) {
    let (table, _, columns) = TABLES[one_of(random, &[0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 4])];
    (table, columns)
}

fn write(random: &mut Rng) -> String {
    let (table, columns) = table(random);
    let (key, column) = (columns[0], one_of(random, &columns[1..]));
    let (kind, bound) = (random.u8(..20), value(random, table, column));
    let rows = match random.u8(..12) {
        0 | 1 => format!("{key} % 9 = {}", random.u8(..9)),
        // An update of the rows at one end of an order empties lists and takes extremes away.
        2 | 3 if kind >= 12 => format!("{column} {} {bound}", one_of(random, &["<", ">", "IS"])),
        _ => format!("{key} = {}", value(random, table, key)),
    };
    let assignment = format!("{column} = {}", value(random, table, column));
    match kind {
        0..5 => format!("INSERT {}", insertion(random, table, columns)),
        5..7 => format!(
            "INSERT {} ON CONFLICT DO UPDATE SET {assignment}",
            insertion(random, table, columns)
        ),
        7 => format!("INSERT OR REPLACE {}", insertion(random, table, columns)),
        8 => format!(
            "UPDATE OR {} {table} SET {assignment} WHERE {rows}",
            one_of(random, &["REPLACE", "FAIL"])
        ),
        9..12 => format!("DELETE FROM {table} WHERE {rows}"),
        _ => format!("UPDATE {table} SET {assignment} WHERE {rows}"),
    }
}

/// Sends the first sales of an order to its far end, past the rows that a list does not hold.
fn demotion(random: &mut Rng) -> String {
    let ranking = one_of(random, &RANKINGS);
    let (column, middle) = match ranking.trim_end_matches(" DESC") {
        "amount" => ("amount", 5),
        column => (column, 1),
    };
    format!(
        "UPDATE sales SET {column} = 2 * {middle} - {column}
         WHERE id IN (SELECT id FROM sales ORDER BY {ranking}, id LIMIT {})",
        random.u8(10..40)
    )
}

impl Step {
    /// So many commits that the log reaches a checkpoint several times while streams are behind.
    pub fn burst(random: &mut Rng) -> Vec<Self> {
        Vec::from_iter((0..120).map(|_| Self::Statement(write(random))))
    }

    pub fn random(random: &mut Rng) -> Self {
        let writes =
            |random: &mut Rng, most| (0..random.usize(..most)).map(|_| write(random)).collect();
        let (index, (table, columns)) = (random.usize(..INDEXES.len()), table(random));
        match random.u8(..100) {
            0 | 1 => Self::Foreign(write(random)),
            2 => Self::Opaque(create_index(index)),
            3 => Self::Opaque(format!("DROP INDEX IF EXISTS i{index}")),
            4 => Self::Opaque(format!(
                "UPDATE {table} SET {0} = {0} + 1 WHERE {0} = {1}",
                columns[0],
                value(random, table, columns[0])
            )),
            5 if random.u8(..4) == 0 => Self::Opaque("DELETE FROM notes".into()),
            6 => Self::Opaque(one_of(random, &OTHER_DDL).into()),
            7..11 => Self::Statement(demotion(random)),
            ..38 => Self::Transaction {
                kept: writes(random, 7),
                undone: writes(random, 3),
                commits: random.u8(..6) > 0,
            },
            _ => Self::Statement(write(random)),
        }
    }

    pub fn names_its_rows(&self) -> bool {
        matches!(self, Self::Statement(_) | Self::Transaction { .. })
    }

    /// A statement that breaks a constraint fails here just as it does through resq.
    pub fn apply_directly(&self, connection: &rusqlite::Connection) {
        let run = |sql: &str| _ = connection.execute_batch(sql);
        match self {
            Self::Statement(sql) | Self::Foreign(sql) => run(sql),
            // It must plan as a connection that has just read the schema and the statistics.
            Self::Opaque(sql) => [sql, "PRAGMA writable_schema = RESET"]
                .into_iter()
                .for_each(run),
            Self::Transaction { kept, commits, .. } => {
                run("BEGIN");
                kept.iter().for_each(|sql| run(sql));
                run(if *commits { "COMMIT" } else { "ROLLBACK" });
            }
        }
    }

    pub fn apply(&self, db: &Database, foreign: &rusqlite::Connection) {
        match self {
            Self::Foreign(_) => self.apply_directly(foreign),
            Self::Statement(text) | Self::Opaque(text) => _ = sql(text).execute(db).wait(),
            Self::Transaction {
                kept,
                undone,
                commits,
            } => {
                let mut transaction = db.begin().wait().unwrap();
                for text in kept {
                    let _ = sql(text).execute(&mut transaction).wait();
                }
                let mut savepoint = transaction.begin().wait().unwrap();
                for text in undone {
                    let _ = sql(text).execute(&mut savepoint).wait();
                }
                savepoint.rollback().wait().unwrap();
                if *commits {
                    transaction.commit()
                } else {
                    transaction.rollback()
                }
                .wait()
                .unwrap();
            }
        }
    }
}
