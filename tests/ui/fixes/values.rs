use resq::{for_column, query, sql};

fn real_operand(rate: f64) {
    query!(f64, "SELECT id * CAST(:rate AS REAL) FROM users");
}

fn unknown_column_for_value() {
    sql("SELECT ?").bind(for_column!("posts.created_at", 0));
}
