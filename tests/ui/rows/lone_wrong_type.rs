// Alone, since after another error rustc keeps quiet about an overflow in its search for a reason.
fn main() {
    let _wrong_type = resq::query!(i64, "SELECT name FROM users");
}
