use resq::{Row, query};

struct Opaque;

#[derive(Row)]
struct Tuple(i64);

#[derive(Row)]
struct UnknownOption {
    #[resq(renamed = "id")]
    number: i64,
}

#[derive(Row)]
#[resq(rename_all = "Title Case")]
struct UnknownCase {
    id: i64,
}

#[derive(Row)]
struct Conflict {
    #[resq(skip, json)]
    id: i64,
}

#[derive(Row)]
struct OptionalFlatten {
    #[resq(flatten)]
    inner: Option<Conflict>,
}

#[derive(Row)]
#[resq(schema = "rows")]
struct SchemaAlone {
    id: i64,
}

#[derive(Row)]
struct Unreadable {
    id: Opaque,
}

#[derive(Row)]
struct FlattenedValue {
    #[resq(flatten)]
    id: i64,
}

#[derive(Row)]
struct ListOfUnreadable {
    tags: Vec<Opaque>,
}

fn main() {
    let _reports_nothing_more = query!(UnknownOption, "SELECT id FROM users");
}
