use resq::{Row, query};

#[derive(Row)]
struct User {
    id: i64,
    name: String,
}

#[derive(Row)]
struct Scored {
    #[resq(default)]
    score: i64,
}

#[derive(Row)]
struct Outer {
    #[resq(flatten)]
    user: User,
}

fn main() {
    let _missing = query!(User, "SELECT id FROM users");
    let _wrong_type = query!(User, "SELECT id, id AS name FROM users");
    let _nullable = query!(User, "SELECT id, email AS name FROM users");
    let _repeated = query!(User, "SELECT u.*, t.name FROM users u, teams t");
    let _json = query!(resq::Json<Option<i64>>, "SELECT email FROM users");
    let _default_is_still_checked = query!(Scored, "SELECT name AS score FROM users");
    let _flattened_is_still_checked = query!(Outer, "SELECT name FROM users");
}
