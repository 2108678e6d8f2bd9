use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!(r#"SELECT id FROM users WHERE name = "Ada""#).execute(db).await?;
    Ok(())
}

fn main() {}
