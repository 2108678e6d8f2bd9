fn main() {
    resq::sql("SELECT ?").bind(resq::for_column!("posts.created", 0));
    resq::sql("SELECT ?").bind(resq::for_column!("posts.creatd_at", 0));
}
