use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!(i64, "DELETE FROM users").execute(db).await?;
    Ok(())
}

fn main() {}
