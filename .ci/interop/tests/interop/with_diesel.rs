use diesel::prelude::*;
use interop::Thing;

use crate::{new_file, read_match_and_extend};

diesel::table! {
    things (id) {
        // diesel has no UUID for SQLite, so a program stores its text.
        id -> Text,
        at -> TimestamptzSqlite,
        naive -> Timestamp,
        day -> Date,
        clock -> Time,
        time_at -> TimestamptzSqlite,
        time_naive -> Timestamp,
        time_clock -> Time,
        status -> Text,
        level -> Integer,
        doc -> Json,
    }
}

/// Calls `$call` with an equality for each column.
macro_rules! equalities {
    ($call:ident, $thing:expr) => {
        equalities!($call, $thing, at naive day clock time_at time_naive time_clock status level doc)
    };
    ($call:ident, $thing:expr, $($column:ident)*) => {
        $call!(things::id.eq($thing.id.to_string()), $(things::$column.eq(&$thing.$column)),*)
    };
}
macro_rules! insert {
    ($($value:expr),*) => { diesel::insert_into(things::table).values(($($value),*)) };
}
macro_rules! count {
    ($($filter:expr),*) => { things::table$(.filter($filter))*.count() };
}

#[test]
fn diesel_and_resq_share_a_file() -> anyhow::Result<()> {
    let (_folder, path) = new_file()?;
    let mut diesel = SqliteConnection::establish(path.to_str().unwrap())?;
    let expected = interop::things();
    for thing in expected.iter().step_by(2) {
        equalities!(insert, thing).execute(&mut diesel)?;
    }

    read_match_and_extend!("diesel", &path);

    let all: Vec<(String, _, _, _, _, _, _, _, _, _, _)> =
        things::table.order(things::at).load(&mut diesel)?;
    let thing =
        |(id, at, naive, day, clock, time_at, time_naive, time_clock, status, level, doc)| {
            let id = String::as_str(&id).parse().unwrap();
            Thing {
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
            }
        };
    assert_eq!(all.into_iter().map(thing).collect::<Vec<_>>(), expected);
    for thing in &expected {
        assert_eq!(
            equalities!(count, thing).get_result::<i64>(&mut diesel)?,
            1,
            "{thing:?}"
        );
    }
    Ok(())
}
