//! With `stored` or `encodings`: another program's rows are read, matched, sorted and extended.

use chrono::{DateTime, Utc};
use resq::{ErrorKind, Json, for_column, sql};
use uuid::Uuid;

use super::{FOREIGN_ROWS, ID, at, database};
use crate::support::{builder, kind, log, open};

#[derive(resq::Value, Debug, Clone, Copy, PartialEq)]
pub struct Clicked(DateTime<Utc>);

#[derive(resq::Value, Debug, PartialEq)]
pub enum Priority {
    Low = 1,
    High = 2,
}

/// What holds for UUIDs and RFC 3339 times, whichever way the schema states them.
macro_rules! follows_the_schema {
    ($module:ident, $schema:tt) => {
        mod $module {
            use resq::{query, stream};

            use super::*;

            #[derive(resq::Row, Debug, Clone, PartialEq)]
            #[resq(table = "devices", schema = $schema)]
            struct Device {
                id: Uuid,
                name: String,
            }

            fn database() -> resq::Database {
                super::database(resq::migrations!(schema = $schema), FOREIGN_ROWS)
            }

            #[test]
            fn a_uuid_is_found_by_queries_lists_and_table_structs() -> resq::Result<()> {
                let db = database();
                let one = query!(
                    schema = $schema,
                    String,
                    "SELECT name FROM devices WHERE id = ?",
                    ID
                );
                assert_eq!(one.fetch_all(&db).wait()?, ["lamp"]);
                let ids = [Uuid::max(), ID];
                let listed = query!(
                    schema = $schema,
                    Uuid,
                    "SELECT id FROM devices WHERE id IN (:ids)",
                    ids = ids
                );
                assert_eq!(listed.fetch_all(&db).wait()?, [ID]);

                let mut device = Device::find(&db, ID).wait()?.unwrap();
                device.name = "fan".into();
                device.upsert(&db).wait()?;
                assert_eq!(Device::all(&db).wait()?, [device]);
                let again = sql("INSERT INTO devices VALUES (?, 'again')").bind(ID);
                assert_eq!(kind(again.execute(&db).wait()), ErrorKind::UniqueViolation);
                Ok(())
            }

            #[tokio::test]
            async fn a_stream_that_is_keyed_on_a_uuid_sees_its_row_change() -> resq::Result<()> {
                let db = database();
                let name = stream!(
                    schema = $schema,
                    String,
                    "SELECT name FROM devices WHERE id = ?",
                    ID
                );
                let mut name = name.subscribe(&db);
                assert_eq!(name.next().await.unwrap()?, ["lamp"]);
                sql("UPDATE devices SET name = 'fan'").execute(&db).await?;
                assert_eq!(name.fresh().await?, ["fan"]);
                Ok(())
            }

            #[test]
            fn a_new_time_sorts_among_the_old() -> resq::Result<()> {
                let (db, new) = (database(), at("2024-05-06T07:08:09Z"));
                query!(schema = $schema, "INSERT INTO logins VALUES (?)", new)
                    .execute(&db)
                    .wait()?;
                let sorted = query!(
                    schema = $schema,
                    DateTime<Utc>,
                    "SELECT at FROM logins ORDER BY at"
                );
                assert_eq!(
                    sorted.fetch_all(&db).wait()?,
                    [at("2024-05-06T01:00:00Z"), new]
                );
                let five = at("2024-05-06T05:00:00Z");
                let later = query!(
                    schema = $schema,
                    DateTime<Utc>,
                    "SELECT at FROM logins WHERE at > ?",
                    five
                );
                assert_eq!(later.fetch_all(&db).wait()?, [new]);
                Ok(())
            }
        }
    };
}
follows_the_schema!(by_column, "encodings_stored");
follows_the_schema!(as_sqlx, "encodings_sqlx");

macro_rules! stored {
    ($($rest:tt)*) => { resq::query!(schema = "encodings_stored", $($rest)*) };
}

#[test]
fn numbers_are_read_and_compared_in_their_stated_unit() -> resq::Result<()> {
    let db = database(resq::migrations!(schema = "encodings_stored"), FOREIGN_ROWS);
    let later = stored!(
        i64,
        "SELECT count(*) FROM pings WHERE at > ?",
        at("2030-01-01T00:00:00Z")
    );
    assert_eq!(later.fetch_one(&db).wait()?, 0);
    let clicked = Clicked(at("2023-11-14T22:13:20Z"));
    let click = stored!("SELECT at FROM clicks WHERE at = :clicked");
    assert_eq!(click.fetch_one(&db).wait()?.at, clicked);
    let next = stored!(DateTime<Utc>, "SELECT at + 500 FROM clicks");
    assert_eq!(next.fetch_one(&db).wait()?, at("2023-11-14T22:13:20.5Z"));
    let limit = stored!(Json<u32>, "SELECT doc FROM limits WHERE doc = ?", Json(250));
    assert_eq!(limit.fetch_all(&db).wait()?, [Json(250)]);
    Ok(())
}

#[test]
fn run_time_sql_reads_by_column_and_is_told_to_name_one_when_it_binds() -> resq::Result<()> {
    let (log, clicked) = (log(), at("2023-11-14T22:13:20Z"));
    let db = open(builder().encodings(resq::encodings!(schema = "encodings_stored")));
    let tables = include_str!("migrations/0001_tables.sql");
    db.execute_script(format!("{tables}{FOREIGN_ROWS}"))
        .wait()?;
    let select = sql("SELECT at FROM clicks WHERE at = ?");
    let named = select.clone().bind(for_column!(
        schema = "encodings_stored",
        "clicks.at",
        clicked
    ));
    assert_eq!(named.fetch_all::<DateTime<Utc>>(&db).wait()?, [clicked]);

    let advice = r#"for_column!("clicks.at", value)"#;
    assert!(log.lines_with(advice).is_empty());
    select.bind(clicked).execute(&db).wait()?;
    assert_eq!(log.lines_with(advice).len(), 1);
    Ok(())
}

#[tokio::test]
async fn run_time_sql_follows_the_whole_schema_however_it_runs() -> resq::Result<()> {
    let db = database(resq::migrations!(schema = "encodings_sqlx"), FOREIGN_ROWS);
    let (old, new) = (at("2024-05-06T01:00:00Z"), at("2024-05-06T07:08:09Z"));
    let insert = |at| sql("INSERT INTO logins VALUES (?)").bind(at);
    insert(new).execute(&db).await?;
    db.batch([new, old].map(insert)).await?;
    let count = |at| sql("SELECT count(*) FROM logins WHERE at = ?").bind(at);
    assert_eq!(count(new).fetch_one::<i64>(&db).await?, 2);
    assert_eq!(count(old).subscribe::<i64>(&db).next().await.unwrap()?, [2]);
    let spellings = sql("SELECT max(at) FROM logins").fetch_one::<String>(&db);
    assert_eq!(spellings.await?, "2024-05-06T07:08:09+00:00");
    Ok(())
}

#[test]
fn an_enum_without_a_repr_is_stored_by_name_as_sqlx_does() -> resq::Result<()> {
    let db = database(resq::migrations!(schema = "encodings_sqlx"), FOREIGN_ROWS);
    let insert = resq::query!(
        schema = "encodings_sqlx",
        "INSERT INTO tasks VALUES (?)",
        Priority::Low
    );
    insert.execute(&db).wait()?;
    let all = sql("SELECT priority FROM tasks");
    assert_eq!(
        all.clone().fetch_all::<String>(&db).wait()?,
        ["High", "Low"]
    );
    assert_eq!(
        all.fetch_all::<Priority>(&db).wait()?,
        [Priority::High, Priority::Low]
    );
    let by_default = sql("SELECT ?").bind(Priority::Low);
    assert_eq!(by_default.fetch_one::<i64>(&open(builder())).wait()?, 1);
    Ok(())
}
