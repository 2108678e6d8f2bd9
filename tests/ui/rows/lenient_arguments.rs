#![deny(deprecated)]

macro_rules! query {
    ($($rest:tt)*) => { resq::query!(schema = "encodings_released", $($rest)*) };
}

fn main() {
    let (text, id) = ("7", uuid::Uuid::nil());
    let _warned = query!("SELECT who FROM extra.visits WHERE n = :text");
    let _never_equal = query!("SELECT who FROM extra.visits WHERE n = ?", "x");
    let _two_forms = query!("SELECT 1 AS one FROM parts WHERE hash = :id OR body ->> 'hash' = :id -- resq: allow(json_with_blob)");
}

pub fn text_is_not_json() {
    let _ = query!((resq::Json<u8>, String), "SELECT hash AS a, hash FROM parts");
}
