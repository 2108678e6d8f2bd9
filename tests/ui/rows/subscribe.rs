fn run(db: &resq::Database) {
    let _live = resq::query!("SELECT id FROM users").subscribe(db);
}

fn run_together(db: &resq::Database) {
    let ids = resq::stream!(i64, "SELECT id FROM users");
    let count = resq::query!(i64, "SELECT count(*) FROM users");
    db.subscribe((ids, count));
}

fn main() {}
