use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("SELECT slug(name) AS slug FROM users").execute(db).await?;
    Ok(())
}

fn main() {}
