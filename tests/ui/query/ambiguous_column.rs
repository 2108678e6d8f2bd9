use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!("SELECT name FROM users u JOIN teams t ON t.id = u.team").execute(db).await?;
    Ok(())
}

fn main() {}
