use resq::{Database, Executor, query};

async fn moved(on: impl Executor<'_>) -> resq::Result<()> {
    query!("DELETE FROM posts").execute(on).await?;
    query!("DELETE FROM users").execute(on).await?;
    Ok(())
}

async fn borrowed(db: &Database, name: &str) -> resq::Result<resq::Done> {
    db.transaction(async |tx| query!("DELETE FROM users WHERE name = :name").execute(tx).await).await
}

fn formatted(column: String) -> resq::Sql {
    resq::sql("SELECT").push(column.as_str())
}

fn main() {}
