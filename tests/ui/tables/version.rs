#[resq::table("pages", schema = "rows", version = revision)]
struct Page;

#[resq::table("pages", schema = "rows", returns = Page)]
struct NewPage {
    id: i64,
}

fn main() {}
