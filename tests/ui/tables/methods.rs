use resq::{Database, Table};

#[resq::table("users", patch = UserPatch)]
struct User;

#[resq::table("users", returns = User)]
struct NewUser;

#[resq::table("users", omit(id))]
struct Contact;

fn misuse(db: &Database, new: NewUser, contact: &Contact) {
    let _wrong_key = User::exists(db, "Ada");
    let _borrowed_cursor = User::page(db, Some(&1_i64), 10);
    let _only_for_inserting = NewUser::count(db);
    let _no_key_to_upsert_by = NewUser::upsert_all(db, [new]);
    let _no_key_field = contact.update_changed(db, contact);
    let _one_option_too_few = UserPatch { name: None, email: None, team: Some(7) };
}

fn main() {}
