use resq::{Database, Result, query};

async fn run(db: &Database, column: &str) -> Result<()> {
    query!("SELECT id FROM users ORDER BY {order}", order = column).execute(db).await?;
    Ok(())
}

fn main() {}
