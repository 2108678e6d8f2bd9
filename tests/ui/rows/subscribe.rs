fn run(db: &resq::Database) {
    let _live = resq::query!("SELECT id FROM users").subscribe(db);
}

fn main() {}
