use resq::Row;

#[derive(Row)]
#[resq(table = "users", unique(name))]
struct NotUnique {
    name: String,
}

#[derive(Row)]
#[resq(table = "users", unique(emial))]
struct Misspelt {
    email: Option<String>,
}

#[derive(Row)]
#[resq(table = "users", unique = "email")]
struct NoParentheses {
    email: Option<String>,
}

#[derive(Row)]
#[resq(table = "users", version = team)]
struct NullableVersion {
    id: i64,
    team: Option<i64>,
}

#[derive(Row)]
#[resq(table = "users", patch = NamePatch)]
struct NoKey {
    name: String,
}

#[resq::table(users)]
struct Unquoted;

#[resq::table("user")]
struct UnknownTable;

#[resq::table("users", omit(emial))]
struct UnknownColumn;

fn main() {}
