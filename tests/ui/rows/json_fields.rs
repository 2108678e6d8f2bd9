#![deny(deprecated)]

#[derive(resq::Row)]
struct Public {
    id: i64,
}

fn run(db: &resq::Database) {
    let _shows_more = resq::query!(Public, "SELECT * FROM users").fetch_json(db);
    let _shows_the_same = resq::query!(Public, "SELECT id FROM users").fetch_json(db);
    let _silenced = resq::query!(Public, "SELECT * FROM users -- resq: allow(json_ignores_row_type)").fetch_json(db);
}

fn main() {}
