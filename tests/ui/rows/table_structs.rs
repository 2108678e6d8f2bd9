use resq::Row;

#[derive(Row)]
#[resq(table = "user")]
struct NoTable {
    id: i64,
}

#[derive(Row)]
#[resq(table = "users")]
struct NoColumn {
    emial: Option<String>,
}

#[derive(Row)]
#[resq(table = "users")]
struct CouldReadNull {
    id: i64,
    name: String,
    email: String,
}

#[derive(Row)]
#[resq(table = "users")]
struct CouldWriteNull {
    id: i64,
    name: Option<String>,
}

#[derive(Row)]
#[resq(table = "users", returns = NoTable)]
struct Incomplete {
    email: String,
}

#[derive(Row)]
#[resq(table = "users")]
struct Flattened {
    #[resq(flatten)]
    rest: NoTable,
}

#[derive(Row)]
#[resq(table = "users")]
struct MisspeltDefault {
    id: i64,
    #[resq(default)]
    emial: Option<String>,
}

#[derive(Row)]
#[resq(table = "users")]
struct OtherSymbols {
    #[resq(rename = "email?")]
    has_email: Option<String>,
}

fn main() {}
