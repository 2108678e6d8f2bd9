use resq::{Database, Result, query};

async fn run(db: &Database, id: i64) -> Result<()> {
    query!("SELECT name FROM users WHERE id IN (?)", id).execute(db).await?;
    Ok(())
}

fn main() {}
