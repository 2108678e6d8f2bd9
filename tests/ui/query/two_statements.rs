use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("DELETE FROM posts; DELETE FROM users").execute(db).await?;
    Ok(())
}

fn main() {}
