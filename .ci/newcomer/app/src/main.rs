//! The main job, with resq under another name, on each kind of executor.

use store::{Database, Result, Row, Value, query, stream};

#[derive(Value, Debug, Clone, Copy, PartialEq)]
enum Mood {
    Calm,
    Cross,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "notes")]
struct Note {
    id: i64,
    body: String,
    mood: Mood,
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    tokio::runtime::Builder::new_current_thread()
        .build()?
        .block_on(job())?;
    println!("ok: tokio's current-thread runtime");
    pollster::block_on(job())?;
    println!("ok: a plain executor");
    Ok(())
}

async fn job() -> Result<()> {
    let db = Database::builder()
        .migrations(store::migrations!())
        .open_temporary()
        .await?;
    let mut cross = stream!(Note, "SELECT * FROM notes WHERE mood = ?", Mood::Cross).subscribe(&db);
    assert_eq!(cross.next().await.transpose()?.as_deref(), Some(&[][..]));

    let bodies = ["first", "second"];
    db.batch(
        bodies
            .iter()
            .map(|body| query!("INSERT INTO notes (body) VALUES (:body)")),
    )
    .await?;
    let mut note = Note::find(&db, 2).await?.expect("it was just inserted");
    note.mood = Mood::Cross;
    note.update(&db).await?;
    assert_eq!(
        cross.next().await.transpose()?.as_deref(),
        Some(&[note][..])
    );

    let (ids, mood) = ([1, 2], Some(Mood::Calm));
    let calm = query!("SELECT id, body FROM notes WHERE id IN (:ids) AND {mood = :mood}")
        .fetch_one(&db)
        .await?;
    assert_eq!((calm.id, calm.body.as_str()), (1, "first"));

    db.close().await?;
    assert!(cross.next().await.is_none());
    Ok(())
}
