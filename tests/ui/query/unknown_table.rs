use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("SELECT id FROM usres").execute(db).await?;
    Ok(())
}

fn main() {}
