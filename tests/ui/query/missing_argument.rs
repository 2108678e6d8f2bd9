use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("SELECT name FROM users WHERE id = ? AND team = ?", 1).execute(db).await?;
    Ok(())
}

fn main() {}
