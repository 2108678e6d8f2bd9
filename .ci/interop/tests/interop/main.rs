//! Each library writes half of the rows. resq reads and matches them, and writes the other half.
//! Then both read, sort and match them all.

mod optional_types;
mod with_diesel;
mod with_rusqlite;
mod with_sqlx;

use std::path::PathBuf;
use std::sync::Once;

use tempfile::TempDir;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

const INSERT: &str = "INSERT INTO things VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const COUNT: &str = "SELECT count(*) FROM things
    WHERE (id, at, naive, day, clock, time_at, time_naive, time_clock, status, level, doc)
        = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

/// A file with the tables, which resq has closed again.
fn new_file() -> anyhow::Result<(TempDir, PathBuf)> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let subscriber = tracing_subscriber::registry().with(RefuseUnmatchedForms);
        tracing::subscriber::set_global_default(subscriber).unwrap();
    });
    let folder = TempDir::new()?;
    let path = folder.path().join("shared.db");
    let db = resq::Database::builder().migrations(resq::migrations!());
    db.open(&path).wait()?.close().wait()?;
    Ok((folder, path))
}

/// Fails the read in which resq warns about a column.
struct RefuseUnmatchedForms;

impl<S: Subscriber> Layer<S> for RefuseUnmatchedForms {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let about = event.metadata();
        let names_column = about.fields().field("column").is_some();
        assert!(*about.level() != Level::WARN || !names_column, "{event:?}");
    }
}

/// Calls `$call` with its first arguments, and then with each field of `$thing`.
macro_rules! with_fields {
    ($($call:ident)::+ !($($first:tt)*), $thing:expr) => {{
        let thing: &interop::Thing = $thing;
        $($call)::+!(
            $($first)* thing.id, thing.at, thing.naive, thing.day, thing.clock, thing.time_at,
            thing.time_naive, thing.time_clock, thing.status, thing.level, thing.doc
        )
    }};
}

/// resq's part, on a file that holds the even rows of `things()`.
macro_rules! read_match_and_extend {
    ($schema:tt, $path:expr) => {{
        let builder = resq::Database::builder().migrations(resq::migrations!(schema = $schema));
        let (db, things) = (builder.open($path).wait()?, interop::things());
        let all = resq::query!(schema = $schema, interop::Thing, "SELECT * FROM things ORDER BY at");
        let theirs: Vec<_> = things.iter().step_by(2).cloned().collect();
        assert_eq!(all.clone().fetch_all(&db).wait()?, theirs);
        for thing in things.iter().skip(1).step_by(2) {
            let insert = crate::with_fields!(
                resq::query!(schema = $schema, "INSERT INTO things VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",),
                thing
            );
            insert.execute(&db).wait()?;
        }
        assert_eq!(all.fetch_all(&db).wait()?, things);
        for (index, thing) in things.iter().enumerate() {
            let count = crate::with_fields!(
                resq::query!(
                    schema = $schema,
                    i64,
                    "SELECT count(*) FROM things
                     WHERE (id, at, naive, day, clock, time_at, time_naive, time_clock, status, level, doc)
                         = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ),
                thing
            );
            assert_eq!(count.fetch_one(&db).wait()?, 1, "{thing:?}");
            let earlier = resq::sql("SELECT count(*) FROM things WHERE at < ?").bind(thing.at);
            assert_eq!(earlier.fetch_one::<usize>(&db).wait()?, index);
        }
        db
    }};
}
use {read_match_and_extend, with_fields};
