use resq::{Database, Result, query};

async fn run(db: &Database, team: i64) -> Result<()> {
    query!("SELECT name FROM users WHERE {team = :team}").execute(db).await?;
    Ok(())
}

fn main() {}
