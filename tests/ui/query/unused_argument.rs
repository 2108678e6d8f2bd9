use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("SELECT name FROM users WHERE id = ?", 1, 2).execute(db).await?;
    query!("SELECT id FROM users WHERE name = :name", nmae = "Ada").execute(db).await?;
    Ok(())
}

fn main() {}
