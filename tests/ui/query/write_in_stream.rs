use resq::{Database, Result, stream};

async fn run(db: &Database) -> Result<()> {
    let mut ids = stream!("DELETE FROM users RETURNING id").subscribe(db);
    while let Some(rows) = ids.next().await {
        println!("{}", rows?[0].id);
    }
    Ok(())
}

fn main() {}
