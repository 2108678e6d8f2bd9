use resq::{Row, query};

#[derive(Row)]
struct Post {
    id: i64,
    title: String,
}

#[derive(Row)]
struct Author<Posts> {
    posts: Posts,
}

fn syntax() {
    query!("SELECT {SELECT id FROM posts} FROM users");
    query!("SELECT id FROM users WHERE id IN (SELECT {SELECT author FROM posts} AS ids)");
    query!("SELECT {SELECT id FROM posts} AS ids UNION SELECT 1");
    query!("SELECT {SELECT count(*) FROM posts} AS counts");
    query!("SELECT {SELECT titel FROM posts} AS titles");
    query!(r#"SELECT {SELECT id FROM posts} AS "ids!""#);
    query!(r#"SELECT lower(name) AS "name!" FROM users GROUP BY "name!""#);
}

fn main() {
    let _missing = query!(Author<Vec<Post>>, "SELECT {SELECT id FROM posts} AS posts");
    let _wrong_type = query!(Author<Vec<i64>>, "SELECT {SELECT title FROM posts} AS posts");
    let _too_many = query!(Author<Vec<i64>>, "SELECT {SELECT id, title FROM posts} AS posts");
    let _not_a_list = query!(Author<String>, "SELECT {SELECT title FROM posts} AS posts");
    let _misnamed = query!(Author<Vec<Post>>, "SELECT {SELECT * FROM posts} AS post");
}
