use resq::{Row, query};

#[derive(Row)]
struct Team {
    name: String,
}

#[derive(Row)]
struct Contact {
    email: Option<String>,
}

#[derive(Row)]
struct Roster {
    name: String,
    contacts: Vec<Contact>,
}

fn main() {
    let _cannot_tell = query!(Roster, "SELECT t.*, u.email FROM teams t LEFT JOIN users u ON u.team = t.id");
    let _nor_for_an_option = query!((Team, Option<Contact>), "SELECT t.*, u.email FROM teams t LEFT JOIN users u ON u.team = t.id");
    let _needs_an_option = query!((Contact, Team), "SELECT u.*, t.* FROM users u LEFT JOIN teams t ON u.team = t.id");
    let _no_second_table = query!(Roster, "SELECT * FROM teams");
    let _from_the_wrong_table = query!((Contact, Team), "SELECT u.*, t.id FROM users u JOIN teams t ON u.team = t.id");
}
