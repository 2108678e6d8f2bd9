use chrono::{DateTime, FixedOffset};
use interop::{Priority, Thing, things};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

use crate::{COUNT, INSERT, new_file, read_match_and_extend, with_fields};

macro_rules! bind {
    ($query:expr, $($value:expr),*) => { $query$(.bind(&$value))* };
}

#[tokio::test]
async fn sqlx_and_resq_share_a_file() -> anyhow::Result<()> {
    let (_folder, path) = new_file()?;
    let options = SqliteConnectOptions::new().filename(&path);
    let (mut sqlx, things) = (SqliteConnection::connect_with(&options).await?, things());
    for thing in things.iter().step_by(2) {
        with_fields!(bind!(sqlx::query(INSERT),), thing)
            .execute(&mut sqlx)
            .await?;
    }
    let local: DateTime<FixedOffset> = "2024-05-06T07:08:09.5-03:30".parse()?;
    sqlx::query("INSERT INTO instants VALUES (?)")
        .bind(local)
        .execute(&mut sqlx)
        .await?;
    sqlx::query("INSERT INTO tasks VALUES (?)")
        .bind(Priority::Now)
        .execute(&mut sqlx)
        .await?;

    let db = read_match_and_extend!("sqlx", &path);
    let found = resq::query!(
        schema = "sqlx",
        DateTime<FixedOffset>,
        "SELECT at FROM instants WHERE at = :local"
    );
    assert_eq!(found.fetch_all(&db).await?, [local]);
    let found = resq::query!(
        schema = "sqlx",
        Priority,
        "SELECT * FROM tasks WHERE priority = ?",
        Priority::Now
    );
    assert_eq!(found.fetch_all(&db).await?, [Priority::Now]);
    resq::query!(
        schema = "sqlx",
        "UPDATE tasks SET priority = ?",
        Priority::Later
    )
    .execute(&db)
    .await?;

    let all = sqlx::query_as::<_, Thing>("SELECT * FROM things ORDER BY at");
    assert_eq!(all.fetch_all(&mut sqlx).await?, things);
    for thing in &things {
        let count = with_fields!(bind!(sqlx::query_scalar::<_, i64>(COUNT),), thing);
        assert_eq!(count.fetch_one(&mut sqlx).await?, 1, "{thing:?}");
    }
    let priority = sqlx::query_scalar::<_, Priority>("SELECT priority FROM tasks");
    assert_eq!(priority.fetch_one(&mut sqlx).await?, Priority::Later);
    Ok(())
}
