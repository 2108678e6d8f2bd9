use resq::{Database, Result, query};

async fn run(db: &Database, team: Option<i64>) -> Result<()> {
    query!("SELECT name FROM users WHERE id = 1 OR {team = :team}").execute(db).await?;
    Ok(())
}

fn main() {}
