use resq::{Database, Result, query};

enum Sort {
    Name,
    Newest,
}

async fn run(db: &Database, sort: Sort) -> Result<()> {
    let users = query!(
        "SELECT id FROM users ORDER BY {order}",
        order = match sort {
            Sort::Name => "name",
        },
    );
    users.fetch_all(db).await?;
    Ok(())
}

fn main() {}
