use resq::{Database, Row, Table};

fn options() {
    #[derive(Row)]
    #[resq(table = "users", unique(email), patch = ContactPatch)]
    struct Contact {
        id: i64,
        email: Option<String>,
    }

    #[resq::table("users", omit(email))]
    struct User;
}

fn methods(db: &Database) {
    #[resq::table("users", patch = UserPatch)]
    struct User;

    User::exists(db, 1);
    User::page(db, Some(1), 10);
    User::count(db);
    let _ = UserPatch {
        name: None,
        email: None,
        team: Some(Some(7)),
    };
}

fn version() {
    #[resq::table("pages", schema = "rows", version = revision)]
    struct Page;

    #[resq::table("pages", schema = "rows", returns = Page, version = revision)]
    struct NewPage {
        id: i64,
    }
}
