use resq::{Database, migrations, query};

#[derive(resq::Value, Debug, Clone, Copy, PartialEq)]
pub struct ShelfId(i64);

#[tokio::test]
async fn a_named_schema_has_its_own_migrations_and_types() {
    let builder = Database::builder().migrations(migrations!(schema = "macros_folder"));
    let db = builder.open(":memory:").await.unwrap();
    let shelf = ShelfId(7);
    let book = query!(
        schema = "macros_folder",
        "INSERT INTO books VALUES ('Emma', :shelf) RETURNING shelf"
    );
    assert_eq!(book.fetch_one(&db).await.unwrap().shelf, shelf);
}

#[tokio::test]
async fn a_schema_can_be_one_file() {
    let db = Database::open_temporary().await.unwrap();
    db.execute_script(include_str!("sql/notes.sql"))
        .await
        .unwrap();
    let id = query!(
        schema = "macros_file",
        i64,
        "INSERT INTO notes (body) VALUES (?) RETURNING id",
        "a"
    );
    assert_eq!(id.fetch_one(&db).await.unwrap(), 1);
}
