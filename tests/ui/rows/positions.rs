use resq::query;

#[derive(resq::Row)]
struct Name {
    name: String,
}

fn main() {
    let _too_many = query!(i64, "SELECT id, name FROM users");
    let _too_few = query!((i64, String), "SELECT id FROM users");
    let _wrong_type = query!((i64, i64), "SELECT id, name FROM users");
    let _nullable = query!(String, "SELECT email FROM users");
    let _nested = query!((Name, i64), "SELECT u.name, t.name FROM users u, teams t");
    let _wrong_table = query!((i64, Option<Name>), "SELECT 1, t.id, u.email AS name FROM users u LEFT JOIN teams t");
    let _one_value = query!(i64, "SELECT name FROM users");
    let _sum = query!(i64, "SELECT sum(id) FROM users");
}
