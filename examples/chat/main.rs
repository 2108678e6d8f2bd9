//! A scripted chat, with a live view of one room.
//!
//! The examples share one crate, so each names its schema. In your own crate, put the files in
//! `migrations/` and leave `schema = ...` out.

use resq::{Database, Executor, Result, Row, Rows, Subscription, query, stream};

#[derive(Row, PartialEq)]
struct Line {
    #[resq(rename = "name")]
    author: String,
    body: String,
}

#[tokio::main]
async fn main() -> Result<()> {
    let migrations = resq::migrations!(schema = "chat");
    let db = Database::builder()
        .migrations(migrations)
        .open_temporary()
        .await?;
    let ada = join(&db, "Ada").await?;
    let grace = join(&db, "Grace").await?;

    let mut room = stream!(
        schema = "chat",
        Line,
        "SELECT u.name, m.body FROM messages m JOIN users u ON u.id = m.author
         WHERE m.room = ? ORDER BY m.id",
        "general",
    )
    .subscribe(&db);
    show("the room opens", &mut room).await?;

    say(&db, "general", ada, "Is the engine ready?").await?;
    show("Ada writes", &mut room).await?;

    // Another room's message does not even run the query.
    say(&db, "random", grace, "I found a moth.").await?;

    let mut tx = db.begin().await?;
    say(&mut tx, "general", grace, "It compiles.").await?;
    say(&mut tx, "general", ada, "Then ship it.").await?;
    tx.commit().await?;
    show("a transaction arrives whole", &mut room).await?;

    query!(
        schema = "chat",
        "UPDATE users SET name = 'Ada L.' WHERE id = :ada"
    )
    .execute(&db)
    .await?;
    show("a rename reaches the join", &mut room).await?;

    let totals = query!(
        schema = "chat",
        "SELECT room, count(*) AS messages FROM messages GROUP BY room"
    );
    for total in totals.fetch_all(&db).await? {
        println!("messages in #{}: {}", total.room, total.messages);
    }
    db.close().await
}

async fn join(db: &Database, name: &str) -> Result<i64> {
    query!(
        schema = "chat",
        i64,
        "INSERT INTO users (name) VALUES (:name) RETURNING id"
    )
    .fetch_one(db)
    .await
}

async fn say(on: impl Executor<'_>, room: &str, author: i64, body: &str) -> Result<()> {
    query!(
        schema = "chat",
        "INSERT INTO messages (room, author, body) VALUES (:room, :author, :body)"
    )
    .execute(on)
    .await?;
    Ok(())
}

async fn show(event: &str, room: &mut Subscription<Rows<Line>>) -> Result<()> {
    let lines = room.next().await.expect("the database is open")?;
    println!("-- {event}");
    for line in &lines {
        println!("   {}: {}", line.author, line.body);
    }
    Ok(())
}
