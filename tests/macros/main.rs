//! `query!`, `stream!` and `migrations!` as a program uses them.

mod arguments;
mod forms;
mod fragments;
mod lists;
mod partial_updates;
mod schemas;
mod search;

use resq::Database;

/// The default schema, with two teams and four users.
async fn database() -> Database {
    let builder = Database::builder().migrations(resq::migrations!());
    let db = builder.open(":memory:").await.unwrap();
    let rows = "
        INSERT INTO teams VALUES (1, 'red'), (2, 'blue');
        INSERT INTO users VALUES
            (1, 'Ada', 'ada@example.com', 1), (2, 'Dan', NULL, 1),
            (3, 'Bea', 'bea@example.com', 2), (4, 'Cy', NULL, NULL);";
    db.execute_script(rows).await.unwrap();
    db
}
