use resq::query;

fn main() {
    let _misspelt = query!("SELECT id FROM posts p WHERE {visible_posts}");
    let _wrong_alias = query!("SELECT {post_summary} FROM posts");
    let _wrong_type = query!("SELECT id FROM posts p WHERE {visible_post}", viewer = "Ada");
}
