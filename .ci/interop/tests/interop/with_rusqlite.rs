use std::fmt::Debug;

use interop::{Level, Status, Thing, things};
use rusqlite::types::FromSql;
use rusqlite::{Connection, Row, ToSql, params};

use crate::{COUNT, INSERT, new_file, read_match_and_extend};

/// rusqlite has no derive, so a program spells its enums itself.
fn run<T>(thing: &Thing, run: impl FnOnce(&[&dyn ToSql]) -> T) -> T {
    let Thing {
        id,
        at,
        naive,
        day,
        clock,
        time_at,
        time_naive,
        time_clock,
        doc,
        ..
    } = thing;
    let (status, level) = (
        ["open", "on_hold"][thing.status as usize],
        thing.level as i32,
    );
    run(params![
        id, at, naive, day, clock, time_at, time_naive, time_clock, status, level, doc
    ])
}

fn read(row: &Row<'_>) -> rusqlite::Result<Thing> {
    let (id, at, naive, day, clock, time_at, time_naive, time_clock, status, level, doc): (
        _,
        _,
        _,
        _,
        _,
        _,
        _,
        _,
        String,
        i32,
        _,
    ) = row.try_into()?;
    let status = match status.as_str() {
        "open" => Status::Open,
        "on_hold" => Status::OnHold,
        other => panic!("{other}"),
    };
    let level = [Level::Low, Level::High]
        .into_iter()
        .find(|known| *known as i32 == level)
        .unwrap();
    Ok(Thing {
        id,
        at,
        naive,
        day,
        clock,
        time_at,
        time_naive,
        time_clock,
        status,
        level,
        doc,
    })
}

/// Both write one value, each from its own type, and then both find and read it twice.
fn share<T, U>(
    rusqlite: &Connection,
    db: &resq::Database,
    value: T,
    theirs: U,
) -> anyhow::Result<()>
where
    T: resq::Encode + resq::Row + Copy + PartialEq + Debug + Send + 'static,
    U: ToSql + FromSql + Copy + PartialEq + Debug,
{
    let (insert, find) = (
        "INSERT INTO instants VALUES (?)",
        "SELECT at FROM instants WHERE at = ?",
    );
    rusqlite.execute("DELETE FROM instants", [])?;
    rusqlite.execute(insert, [theirs])?;
    resq::sql(insert).bind(value).execute(db).wait()?;
    assert_eq!(
        resq::sql(find).bind(value).fetch_all::<T>(db).wait()?,
        [value; 2]
    );
    let found: Result<Vec<U>, _> = rusqlite
        .prepare(find)?
        .query_map([theirs], |row| row.get(0))?
        .collect();
    assert_eq!(found?, [theirs; 2]);
    Ok(())
}

#[test]
fn rusqlite_and_resq_share_a_file() -> anyhow::Result<()> {
    let (_folder, path) = new_file()?;
    let (rusqlite, things) = (Connection::open(&path)?, things());
    for thing in things.iter().step_by(2) {
        run(thing, |values| rusqlite.execute(INSERT, values))?;
    }

    let db = read_match_and_extend!("rusqlite", &path);

    let all: Result<Vec<_>, _> = rusqlite
        .prepare("SELECT * FROM things ORDER BY at")?
        .query_map([], read)?
        .collect();
    assert_eq!(all?, things);
    for thing in &things {
        let count: i64 = run(thing, |values| {
            rusqlite.query_row(COUNT, values, |row| row.get(0))
        })?;
        assert_eq!(count, 1, "{thing:?}");

        let instant =
            jiff::Timestamp::from_nanosecond(thing.time_at.unix_timestamp_nanos()).unwrap();
        let civil = jiff::tz::Offset::UTC.to_datetime(instant);
        let offset = chrono::FixedOffset::east_opt(thing.time_at.offset().whole_seconds()).unwrap();
        let old_instant: rusqlite_jiff::Timestamp = instant.to_string().parse().unwrap();
        let old_civil: rusqlite_jiff::civil::DateTime = civil.to_string().parse().unwrap();
        share(&rusqlite, &db, instant, old_instant)?;
        share(&rusqlite, &db, civil, old_civil)?;
        share(&rusqlite, &db, civil.date(), old_civil.date())?;
        share(&rusqlite, &db, civil.time(), old_civil.time())?;
        let (utc, fixed) = (thing.time_at.to_utc(), thing.at.with_timezone(&offset));
        let local = thing.at.with_timezone(&chrono::Local);
        share(&rusqlite, &db, utc, utc)?;
        share(&rusqlite, &db, fixed, fixed)?;
        share(&rusqlite, &db, local, local)?;
    }
    Ok(())
}
