use resq::{Database, query};

enum Sort {
    Name,
    Newest,
}

fn ambiguous_column() {
    query!("SELECT u.name FROM users u JOIN teams t ON t.id = u.team");
    query!("SELECT t.name FROM users u JOIN teams t ON t.id = u.team");
}

fn double_quoted_string() {
    query!("SELECT id FROM users WHERE name = 'Ada'");
}

fn duplicate_column() {
    query!("SELECT u.name, t.name AS team FROM users u, teams t");
    query!(
        (String, String),
        "SELECT u.name, t.name FROM users u, teams t"
    );
}

fn filter_under_or(team: Option<i64>) {
    query!("SELECT name FROM users WHERE {id = 1 OR team = :team}");
}

fn missing_argument(team: i64) {
    query!("SELECT name FROM users WHERE id = ? AND team = ?", 1, 2);
    query!("SELECT name FROM users WHERE id = ? AND team = :team", 1);
}

fn mistake_in_file() {
    query!("SELECT email FROM users");
}

fn override_not_a_type() {
    query!(r#"SELECT id AS "n: u32" FROM users"#);
}

fn row_type_without_rows() {
    query!("DELETE FROM users");
    query!(i64, "DELETE FROM users RETURNING id");
}

fn sort_order_from_run_time(sort: &Sort) {
    query!(
        "SELECT id FROM users ORDER BY {order}",
        order = match sort {
            Sort::Name => "name",
            Sort::Newest => "id DESC",
        },
    );
}

fn sort_order_unknown_column(by_name: bool) {
    query!(
        "SELECT id FROM users ORDER BY {order}",
        order = if by_name { "name" } else { "team, id DESC" },
    );
}

fn sql_not_a_literal(db: &Database, sql: &str) {
    resq::sql(sql).execute(db);
}

fn syntax_error() {
    query!("SELECT id, name FROM users");
}

async fn two_statements(db: &Database) -> resq::Result<()> {
    let mut tx = db.begin().await?;
    query!("DELETE FROM posts").execute(&mut tx).await?;
    query!("DELETE FROM users").execute(&mut tx).await?;
    tx.commit().await?;
    db.execute_script("DELETE FROM posts; DELETE FROM users")
        .await
}

fn unknown_column(team: i64) {
    query!("SELECT id, name FROM users WHERE team = :team");
}

fn unknown_function() {
    query!(
        schema = "ui_functions",
        "SELECT slug(name) AS slug FROM users"
    );
}

fn unknown_schema() {
    query!(schema = "macros_file", "SELECT body FROM notes");
}

fn unknown_table() {
    query!("SELECT id FROM users");
}

fn unnamed_column() {
    query!("SELECT team, count(*) AS name FROM users GROUP BY team");
    query!(
        (Option<i64>, i64),
        "SELECT team, count(*) FROM users GROUP BY team"
    );
}

fn unused_argument() {
    query!("SELECT name FROM users WHERE id = ?", 1);
    query!("SELECT name FROM users WHERE id = ? OR id = ?2", 1, 2);
    query!("SELECT id FROM users WHERE name = :name", name = "Ada");
}

fn write_in_stream() {
    query!("DELETE FROM users RETURNING id");
}

fn optional_parts(name: Option<&str>, team: Option<Option<i64>>, flag: bool) {
    query!("UPDATE users SET {name = :name}, {team = :team}");
    query!("SELECT id FROM users WHERE {email IS NULL IF :flag}");
}

fn fragments(viewer: i64) {
    query!("SELECT {post_summary} FROM posts p WHERE {visible_post}");
}

async fn executors(
    db: &Database,
    mut on: impl resq::Executor<'_>,
    name: String,
) -> resq::Result<resq::Done> {
    query!("DELETE FROM posts").execute(&mut on).await?;
    query!("DELETE FROM users").execute(&mut on).await?;
    resq::sql("SELECT").push(resq::Sql::identifier(&name));
    let delete = query!("DELETE FROM users WHERE name = :name");
    db.transaction(async move |tx| delete.execute(tx).await)
        .await
}
