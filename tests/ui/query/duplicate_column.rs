use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("SELECT u.name, t.name FROM users u, teams t").execute(db).await?;
    Ok(())
}

fn main() {}
