use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!(r#"SELECT id AS "id: a number" FROM users"#).execute(db).await?;
    Ok(())
}

fn main() {}
