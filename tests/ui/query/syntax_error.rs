use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("SELECT id, name FORM users").execute(db).await?;
    Ok(())
}

fn main() {}
