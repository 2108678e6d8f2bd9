//! How times, UUIDs, enums and JSON are stored. Three schemas share the tables, and differ in what
//! `resq.toml` says of them.

mod defaults;
mod released;
mod round_trip;
pub mod stated;

use chrono::{DateTime, Utc};
use resq::{Database, Migrations};
use uuid::Uuid;

use crate::support::{builder, open};

const ID: Uuid = Uuid::from_u128(1);

/// Rows in the forms that other programs write.
const FOREIGN_ROWS: &str = "
    INSERT INTO devices VALUES (x'00000000000000000000000000000001', 'lamp');
    INSERT INTO logins VALUES ('2024-05-06T01:00:00+00:00');
    INSERT INTO pings VALUES (1700000000.5);
    INSERT INTO clicks VALUES (1700000000000);
    INSERT INTO tasks VALUES ('High');
    INSERT INTO limits VALUES (jsonb('250'))";

fn database(migrations: Migrations, rows: &str) -> Database {
    let db = open(builder().migrations(migrations));
    db.execute_script(rows).wait().unwrap();
    db
}

fn at(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}
