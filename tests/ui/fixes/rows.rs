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

fn lenient_arguments(text: &str, id: uuid::Uuid) {
    query!(
        schema = "encodings_released",
        "SELECT who FROM extra.visits WHERE n = ?",
        text.parse::<i64>().unwrap()
    );
    query!(
        schema = "encodings_released",
        "SELECT 1 AS one FROM parts WHERE hash = :id OR body = :in_json",
        in_json = id
    );
    query!(
        schema = "encodings_released",
        (Json<u8>, Vec<u8>),
        "SELECT hash AS a, hash FROM parts"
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
    query!(Option<Json<i64>>, "SELECT email FROM users");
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
    query!(i64, "SELECT coalesce(sum(id), 0) FROM users");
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

fn readings() {
    #[derive(Row)]
    #[resq(table = "teams")]
    struct Stored {
        id: i64,
        name: String,
    }

    #[derive(Row)]
    struct Author {
        id: i64,
        title: Vec<String>,
    }

    #[derive(Row)]
    struct Post {
        id: i64,
        title: String,
        author: Team,
    }

    query!(
        Author,
        "SELECT u.id, p.id, p.title FROM users u JOIN posts p ON p.author = u.id"
    );
    query!(
        Post,
        "SELECT p.id, p.title, u.* FROM posts p JOIN users u ON p.author = u.id"
    );
    query!((i64, Team), "SELECT u.id, t.* FROM users u, teams t");
    query!(
        (i64, Stored),
        "SELECT u.id, u.name, t.* FROM users u, teams t"
    );
    query!(
        (Stored, Contact),
        "SELECT a.*, u.email, b.* FROM teams a, users u, teams b"
    );
    query!(schema = "tracker", String, "SELECT id FROM tokens");
}

fn children() {
    #[derive(Row)]
    struct Author<Posts> {
        posts: Posts,
    }

    query!("SELECT {SELECT id FROM posts} AS name FROM users");
    query!("SELECT id FROM users WHERE id IN (SELECT author FROM posts)");
    query!("SELECT {SELECT count(*) AS name FROM posts} AS counts");
    query!("SELECT {SELECT title FROM posts} AS titles");
    query!(r#"SELECT {SELECT id AS "id!" FROM posts} AS ids"#);
    query!(r#"SELECT lower(name) AS "name!" FROM users GROUP BY lower(name)"#);
    query!(r#"SELECT lower(name) AS "lowered!" FROM users GROUP BY "lowered!""#);
    query!(
        Author<Vec<String>>,
        "SELECT {SELECT title FROM posts} AS posts"
    );
    query!(Author<Vec<Team>>, "SELECT {SELECT * FROM teams} AS posts");
}

fn json_fields(db: &resq::Database) {
    query!(Team, "SELECT * FROM teams").fetch_json_fields(db);
}

fn subscribe(db: &resq::Database) {
    resq::stream!("SELECT id FROM users").subscribe(db);
    let ids = resq::stream!(i64, "SELECT id FROM users");
    let count = resq::stream!(i64, "SELECT count(*) FROM users");
    db.subscribe((ids, count));
}
