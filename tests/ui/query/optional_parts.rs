use resq::query;

fn main() {
    let (name, email, team) = ("Ada", Some(None::<&str>), Some(7));
    let _not_an_option = query!("UPDATE users SET {name = :name}");
    let _null_for_not_null = query!("UPDATE users SET {name = :email}");
    let _only_the_value = query!("UPDATE users SET team = {:team}");
    let _never_dropped = query!("SELECT id FROM users WHERE {email IS NULL}");
    let _flag_is_no_bool = query!("SELECT id FROM users WHERE {email IS NULL IF :team}");
}
