use resq::{Row, query};

#[derive(Row)]
struct Team {
    id: i64,
    name: String,
}

#[derive(Row)]
#[resq(table = "users")]
struct User {
    id: i64,
    name: String,
}

#[derive(Row)]
struct Title {
    title: String,
}

#[derive(Row)]
struct Author {
    id: i64,
    name: String,
    posts: Vec<Title>,
}

#[derive(Row)]
struct Post {
    id: i64,
    title: String,
    author: Team,
}

fn main() {
    let _key_of_children = query!(Author, "SELECT u.name, p.id, p.title FROM users u JOIN posts p ON p.author = u.id");
    let _key_of_a_nested_struct = query!(Post, "SELECT p.title, u.* FROM posts p JOIN users u ON p.author = u.id");
    let _key_of_another_table = query!(User, "SELECT p.id, u.name FROM posts p JOIN users u ON p.author = u.id");
    let _spare_column = query!((i64, Team), "SELECT u.id, u.name, t.* FROM users u, teams t");
    let _spare_table = query!((User, Title), "SELECT p.title, a.*, b.* FROM users a, posts p, users b");
    let _nullable_key = query!(schema = "tracker", Vec<u8>, "SELECT id FROM keys");
}
