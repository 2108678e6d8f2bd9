use resq::Value;

#[derive(Value)]
struct Point(i64, i64);

#[derive(Value)]
enum Shape {
    Circle(f64),
}

#[derive(Value)]
#[resq(rename_all = "lowercase")]
enum Clash {
    Ab,
    AB,
}

#[derive(Value)]
enum Numbered {
    #[resq(rename = "one")]
    One = 1,
}

#[derive(Value)]
struct Wrapper(std::time::Instant);

fn main() {}
