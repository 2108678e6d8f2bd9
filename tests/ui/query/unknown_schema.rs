use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!(schema = "macros_fiel", "SELECT body FROM notes").execute(db).await?;
    Ok(())
}

fn main() {}
