use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!(file = "tests/ui/query/mistake.sql").execute(db).await?;
    Ok(())
}

fn main() {}
