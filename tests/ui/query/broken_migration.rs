use resq::{Database, Result, query};

async fn run(db: &Database) -> Result<()> {
    query!(schema = "ui_broken", "SELECT id FROM notes").execute(db).await?;
    query!(schema = "ui_broken", "DELETE FROM notes").execute(db).await?;
    Ok(())
}

fn main() {}
