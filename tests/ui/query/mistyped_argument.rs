use resq::{Database, Result, query};

async fn run(db: &Database, id: &str) -> Result<()> {
    query!("SELECT name FROM users WHERE id = ?", "one").execute(db).await?;
    query!("SELECT name FROM users WHERE id = :id").execute(db).await?;
    Ok(())
}

fn main() {}
