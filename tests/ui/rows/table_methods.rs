use resq::{Database, Row};

#[derive(Row)]
#[resq(table = "users")]
struct Contact {
    email: Option<String>,
}

#[derive(Row)]
#[resq(table = "log", schema = "rows")]
struct Line {
    line: String,
}

fn misuse(db: &Database, contact: &Contact, line: &Line) {
    let _no_key_field = contact.update(db);
    let _no_required_field = contact.insert(db);
    let _no_key_at_all = line.delete(db);
}

fn main() {}
