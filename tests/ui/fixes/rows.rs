use resq::{Json, Row, Value, query};

#[derive(Row)]
struct Team {
    name: String,
}

#[derive(Row)]
struct Contact {
    email: Option<String>,
}

fn arguments(now: jiff::Timestamp) {
    query!(
        "UPDATE users SET team = :seconds, email = :now",
        seconds = now
    );
}

fn derive_row() {
    #[derive(Value)]
    struct Tuple(i64);

    #[derive(Default)]
    struct Opaque;

    #[derive(Row)]
    #[resq(rename_all = "PascalCase")]
    struct Mended {
        #[resq(rename = "id")]
        number: Tuple,
        #[resq(skip)]
        skipped: Opaque,
        #[resq(try_from = "u32")]
        letter: char,
        #[resq(json)]
        tags: Vec<String>,
        inner: Option<Team>,
    }

    #[derive(Row)]
    #[resq(schema = "rows", table = "staff")]
    struct Staff {
        id: i64,
    }
}

fn derive_value(shape: &Shape) {
    #[derive(Row)]
    struct Point {
        x: i64,
        y: i64,
    }

    #[derive(Value)]
    #[resq(text)]
    enum Numbered {
        #[resq(rename = "one")]
        One = 1,
    }

    #[derive(Value)]
    struct Wrapper(Numbered);

    query!("UPDATE posts SET body = ?", Json(shape));
}

#[derive(serde::Serialize)]
enum Shape {
    Circle(f64),
}

fn fields() {
    #[derive(Row)]
    struct User {
        id: i64,
        name: String,
    }

    #[derive(Row)]
    struct Defaulted {
        id: i64,
        #[resq(default)]
        name: String,
    }

    #[derive(Row)]
    struct Named<T> {
        name: T,
    }

    query!(User, "SELECT id, name FROM users");
    query!(Defaulted, "SELECT id FROM users");
    query!(Named<i64>, "SELECT id, id AS name FROM users");
    query!(Named<Option<String>>, "SELECT id, email AS name FROM users");
    query!(User, r#"SELECT id, email AS "name!" FROM users"#);
    query!(
        User,
        "SELECT u.*, t.name AS team_name FROM users u, teams t"
    );
    query!((User, Team), "SELECT u.*, t.name FROM users u, teams t");
}

fn mapped() {
    query!((u8, u16), r#"SELECT 1 AS "a: u8", 2 AS "b: u16""#);
}

fn nested() {
    #[derive(Row)]
    struct Roster {
        name: String,
        contacts: Vec<Contact>,
    }

    query!(
        Roster,
        "SELECT t.*, u.id, u.email FROM teams t LEFT JOIN users u ON u.team = t.id"
    );
    query!(
        (Contact, Option<Team>),
        "SELECT u.*, t.* FROM users u LEFT JOIN teams t ON u.team = t.id"
    );
    query!(
        (Contact, Team),
        "SELECT u.*, t.id, t.name FROM users u JOIN teams t ON u.team = t.id"
    );
}

fn not_a_row() {
    #[derive(Row)]
    struct Derived {
        id: i64,
    }

    query!(Derived, "SELECT id FROM users");
}

fn positions() {
    query!(i64, "SELECT id FROM users");
    query!((i64, String), "SELECT id, name FROM users");
    query!(Option<String>, "SELECT email FROM users");
    query!(String, r#"SELECT email AS "email!" FROM users"#);
    query!(
        (Team, String),
        "SELECT u.name, t.name FROM users u, teams t"
    );
}

fn table_methods(db: &resq::Database) {
    #[derive(Row)]
    #[resq(table = "users")]
    struct User {
        id: i64,
        name: String,
    }

    let user = User {
        id: 1,
        name: "Ada".into(),
    };
    user.update(db);
    user.insert(db);
    query!(schema = "rows", "DELETE FROM log WHERE line = ?", "empty");
}

fn table_structs() {
    #[derive(Row)]
    #[resq(table = "users")]
    struct User {
        id: i64,
        name: String,
        email: Option<String>,
    }
}
