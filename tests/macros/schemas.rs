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
    db.execute_script(std::fs::read_to_string("tests/macros/sql/notes.sql").unwrap())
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

/// Cargo rebuilds a crate when a file changes that rustc lists beside its output.
#[test]
fn rustc_lists_every_file_that_the_queries_rest_on() {
    let listing = std::env::current_exe().unwrap().with_extension("d");
    let listing = std::fs::read_to_string(listing).unwrap();
    for file in [
        "resq.toml",
        "0002_posts.sql",
        "sql/team.sql",
        "sql/notes.sql",
    ] {
        assert!(listing.contains(file), "{file} is not in {listing}");
    }
}
