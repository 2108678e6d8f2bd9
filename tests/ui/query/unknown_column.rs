use resq::{Database, Result, query};

async fn run(db: &Database, team: i64) -> Result<()> {
    let users = query!(
        "SELECT id,
                nmae
         FROM users WHERE team = :team"
    );
    for user in users.fetch_all(db).await? {
        println!("{} {}", user.id, user.name.len());
    }
    Ok(())
}

fn main() {}
