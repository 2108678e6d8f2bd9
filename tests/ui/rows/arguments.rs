use resq::query;

fn main() {
    let (id, name) = ("7", Some("Ada"));
    let _wrong_type = query!("DELETE FROM users WHERE name = ?", 1.5_f64);
    let _captured = query!("DELETE FROM users WHERE id = :id");
    let _null = query!("INSERT INTO users (name) VALUES (:name)");
    let _wrong_elements = query!("DELETE FROM users WHERE id IN (:ids)", ids = ["7"]);
}
