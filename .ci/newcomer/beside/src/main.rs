//! One program halfway through a move: sqlx, rusqlite and resq on the same file.

use sqlx::sqlite::{SqliteConnectOptions, SqlitePool};
use store::{Database, stream};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool = SqlitePool::connect_with(
        SqliteConnectOptions::new()
            .filename("visits.db")
            .create_if_missing(true),
    )
    .await?;
    sqlx::migrate!().run(&pool).await?;

    // Running the migration again would fail, so this shows that resq takes over sqlx's history.
    let db = Database::builder()
        .migrations(store::migrations!())
        .open("visits.db")
        .await?;
    let mut visits = stream!(String, "SELECT library FROM visits ORDER BY rowid").subscribe(&db);
    assert!(visits.next().await.ok_or("the stream ended")??.is_empty());

    sqlx::query("INSERT INTO visits VALUES ('sqlx')")
        .execute(&pool)
        .await?;
    assert_eq!(visits.next().await.ok_or("the stream ended")??, ["sqlx"]);

    rusqlite::Connection::open("visits.db")?
        .execute("INSERT INTO visits VALUES ('rusqlite')", [])?;
    assert_eq!(
        visits.next().await.ok_or("the stream ended")??,
        ["sqlx", "rusqlite"]
    );

    println!("ok: beside sqlx and rusqlite");
    Ok(db.close().await?)
}
