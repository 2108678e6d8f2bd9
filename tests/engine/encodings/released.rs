//! What programs rely on, although a stricter rule would refuse it.

use chrono::{DateTime, Utc};
use resq::{Database, Json, SqlType, Value, sql};

use super::{ID, at};
use crate::support::{builder, log, new_path, open};

macro_rules! query {
    ($($rest:tt)*) => { resq::query!(schema = "encodings_released", $($rest)*) };
}

fn database() -> (tempfile::TempDir, Database) {
    let (folder, path) = new_path();
    let db = open(builder().attach("extra", path));
    let schema = include_str!("released.sql").replace("ATTACH ':memory:' AS extra;", "");
    db.execute_script(schema).wait().unwrap();
    (folder, db)
}

#[test]
fn json_is_stored_as_a_string_and_still_goes_with_blobs() -> resq::Result<()> {
    #[derive(resq::Value, Debug, PartialEq)]
    struct Sizes(Json<Vec<u8>>);

    fn as_text<T: SqlType<Stored = String>>(value: T) -> T {
        value
    }

    let (_folder, db) = database();
    let (json, sizes) = (as_text(Json([1])), as_text(Sizes(Json(vec![2]))));
    let insert = query!(
        (Sizes, Json<Vec<u8>>),
        "INSERT INTO parts VALUES (:json, :sizes) RETURNING hash, body"
    );
    let expected = (Sizes(Json(vec![1])), sizes.0);
    assert_eq!(insert.fetch_one(&db).wait()?, expected);

    #[derive(resq::Row)]
    struct Part {
        #[resq(json)]
        hash: Vec<u8>,
    }
    let part = query!(Part, "SELECT * FROM parts").fetch_one(&db).wait()?;
    assert_eq!(part.hash, [1]);
    Ok(())
}

#[test]
fn an_integer_that_may_be_a_julian_day_is_unix_seconds_with_a_warning() -> resq::Result<()> {
    let (log, (_folder, db)) = (log(), database());
    let _span = tracing::info_span!("noon").entered();
    let read = |cell: i64| {
        let select = sql(format!("SELECT {cell}"));
        select.fetch_one::<DateTime<Utc>>(&db).wait()
    };
    let warnings = || {
        let lines = log.lines_with("noon:");
        lines.iter().filter(|line| line.contains("Julian")).count()
    };
    assert_eq!(read(1_700_000_000)?, at("2023-11-14T22:13:20Z"));
    assert_eq!(warnings(), 0);
    assert_eq!(read(2_592_000)?, at("1970-01-31T00:00:00Z"));
    assert_eq!(warnings(), 1);
    Ok(())
}

#[test]
fn one_placeholder_can_be_a_blob_and_meet_json() -> resq::Result<()> {
    let (_folder, db) = database();
    let hash = vec![1_u8, 2];
    query!("INSERT INTO parts VALUES (:hash, '{}')")
        .execute(&db)
        .wait()?;
    let count = query!(
        i64,
        "SELECT count(*) FROM parts WHERE hash = :hash OR body ->> 'hash' = :hash
         -- resq: allow(json_with_blob)"
    );
    assert_eq!(count.fetch_one(&db).wait()?, 1);
    Ok(())
}

#[test]
fn a_placeholder_that_only_using_types_takes_any_value() -> resq::Result<()> {
    let (_folder, db) = database();
    db.execute_script("INSERT INTO devices VALUES (7, 'lamp')")
        .wait()?;
    let (text, missing) = ("7", None::<&str>);
    let by_text = query!(
        "WITH w(id) AS (SELECT :text) SELECT name, w.id FROM devices JOIN w USING (id)
         -- resq: allow(argument_type)"
    );
    let row = by_text.fetch_one(&db).wait()?;
    assert_eq!((&*row.name, row.id), ("lamp", Value::Text("7".into())));

    #[expect(deprecated, reason = "text for an integer is warned of")]
    let by_null = query!("SELECT name FROM devices NATURAL JOIN (SELECT :missing AS id)");
    assert_eq!(by_null.fetch_all(&db).wait()?, []);
    Ok(())
}

#[test]
#[deny(deprecated)]
fn an_argument_of_the_right_type_is_not_warned_of() -> resq::Result<()> {
    let (_folder, db) = database();
    let (who, n) = (String::from("Ada"), 1);
    query!(
        "INSERT INTO visits (n, who, at) VALUES (?, ?, ?)",
        n,
        who,
        None
    )
    .execute(&db)
    .wait()?;
    let (names, numbers, name) = (["Ada"], Some(vec![1, 2]), Some("Ada"));
    let count = query!(
        i64,
        "SELECT count(*) FROM visits WHERE who IN (:names) AND {n IN (:numbers)} AND {who = :name}"
    );
    assert_eq!(count.fetch_one(&db).wait()?, 1);
    Ok(())
}

#[test]
fn an_attached_file_keeps_the_forms_of_a_placeholder_with_no_type() -> resq::Result<()> {
    let (_folder, db) = database();
    let (n, now, doc) = ("5", at("2024-05-06T07:08:09Z"), Json(7));
    #[expect(deprecated, reason = "text for an integer is warned of")]
    let checked = query!(
        "INSERT INTO extra.visits VALUES (?, ?, ?, ?)",
        n,
        ID,
        now,
        doc
    );
    checked.execute(&db).wait()?;
    let stored = sql("SELECT * FROM visits").fetch_one::<(i64, Vec<u8>, String, String)>(&db);
    let id = ID.as_bytes().to_vec();
    assert_eq!(
        stored.wait()?,
        (5, id, "2024-05-06 07:08:09".into(), "7".into())
    );
    Ok(())
}

#[test]
fn migrations_can_be_used_inside_catch_unwind() {
    let migrations = resq::migrations!();
    let by_reference = std::panic::catch_unwind(|| format!("{migrations:?}"));
    let by_value = std::panic::catch_unwind(move || format!("{migrations:?}"));
    assert_eq!(by_reference.unwrap(), by_value.unwrap());
}
