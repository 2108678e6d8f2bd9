use resq::query;

fn main() {
    let (id, name) = ("7", Some("Ada"));
    let _wrong_type = query!("DELETE FROM users WHERE name = ?", 1.5_f64);
    let _captured = query!("DELETE FROM users WHERE id = :id");
    let _null = query!("INSERT INTO users (name) VALUES (:name)");
    let _wrong_elements = query!("DELETE FROM users WHERE id IN (:ids)", ids = ["7"]);
    let _no_value = query!("DELETE FROM users WHERE id = ?", 1..2);
    let _filter = query!("DELETE FROM users WHERE {id = :name}");
    let now = Some(jiff::Timestamp::now());
    let _two_spellings = query!("UPDATE users SET team = :now, email = :now");
    let _one_spelling = query!("UPDATE users SET team = :name, email = :name");
}
