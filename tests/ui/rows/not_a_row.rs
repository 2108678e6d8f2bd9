struct NotARow;

fn main() {
    let _not_a_row = resq::query!(NotARow, "SELECT id FROM users");
}
