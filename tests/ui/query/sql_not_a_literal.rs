use resq::{Database, Result, query};

async fn run(db: &Database, sql: &str) -> Result<()> {
    query!(sql).execute(db).await?;
    Ok(())
}

fn main() {}
