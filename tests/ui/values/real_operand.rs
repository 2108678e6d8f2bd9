fn price(rate: f64) {
    resq::query!(f64, "SELECT id * :rate FROM users");
}

fn main() {}
