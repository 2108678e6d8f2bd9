use resq::{query, stream};

use crate::database;

const POSTS: &str = "INSERT INTO posts (id, author, title, published)
    VALUES (1, 1, 'open', TRUE), (2, 1, 'draft', FALSE), (3, 2, 'other draft', FALSE)";

#[tokio::test]
async fn a_shared_rule_keeps_its_meaning_beside_and() {
    let db = database().await;
    db.execute_script(POSTS).await.unwrap();
    let viewer = 1;
    let posts = query!("SELECT {post_summary} FROM posts p WHERE p.id > 1 AND {visible_post}");
    let posts = posts.fetch_all(&db).await.unwrap();
    let titles: Vec<_> = posts.iter().map(|post| post.title.as_str()).collect();
    assert_eq!(titles, ["draft"]);
    let hidden = query!(
        i64,
        "SELECT id FROM posts p WHERE NOT {visible_post}",
        viewer = 2
    );
    assert_eq!(hidden.fetch_all(&db).await.unwrap(), [2]);
}

#[tokio::test]
async fn a_stream_follows_a_fragment_that_a_flag_switches() {
    let db = database().await;
    db.execute_script(POSTS).await.unwrap();
    let [mut guest, mut admin] = [false, true].map(|is_admin| {
        stream!(
            i64,
            "SELECT id FROM posts p WHERE {{visible_post} IF :restricted} ORDER BY id",
            restricted = !is_admin,
            viewer = 3,
        )
        .subscribe(&db)
    });
    assert_eq!(guest.next().await.unwrap().unwrap(), [1]);
    assert_eq!(admin.next().await.unwrap().unwrap(), [1, 2, 3]);
    let edit = "UPDATE posts SET published = TRUE, id = 4 WHERE id = 3";
    db.execute_script(edit).await.unwrap();
    assert_eq!(guest.next().await.unwrap().unwrap(), [1, 4]);
    assert_eq!(admin.next().await.unwrap().unwrap(), [1, 2, 4]);
}
