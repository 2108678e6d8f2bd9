use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("SELECT team, count(*) FROM users GROUP BY team").execute(db).await?;
    Ok(())
}

fn main() {}
