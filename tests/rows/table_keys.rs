//! Counting, paging, and the methods that take a primary or a unique key.

use resq::{Database, ErrorKind, Row, Table};

use crate::database;

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "countries", schema = "rows")]
struct Country {
    code: String,
    name: String,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "stock", schema = "rows")]
struct Stock {
    shelf: String,
    bin: u8,
    count: i64,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(
    table = "members",
    schema = "rows",
    unique(email),
    unique(club, number)
)]
struct Member {
    id: i64,
    email: String,
    club: i64,
    number: Option<i64>,
}

#[derive(Row)]
#[resq(table = "members", schema = "rows", returns = Member, unique(email))]
struct NewMember<'a> {
    email: &'a str,
    number: i64,
}

fn country(code: &str, name: &str) -> Country {
    let (code, name) = (code.into(), name.into());
    Country { code, name }
}

async fn with_countries(codes: &[&str]) -> Database {
    let (db, rows) = (database(), codes.iter().map(|code| country(code, "")));
    Country::insert_all(&db, rows).await.unwrap();
    db
}

#[tokio::test]
async fn rows_are_counted_tested_and_deleted_by_key() {
    let db = with_countries(&["DK", "IS", "NO", "SE"]).await;
    assert!(Country::exists(&db, "IS").await.unwrap());
    Country::delete_by_key(&db, String::from("IS"))
        .await
        .unwrap();
    assert!(!Country::exists(&db, "IS").await.unwrap());
    let again = Country::delete_by_key(&db, "IS").await;
    assert_eq!(again.unwrap_err().kind(), ErrorKind::NoRows);
    let done = Country::delete_by_keys(&db, ["DK", "XX", "SE"]).await;
    assert_eq!(done.unwrap().rows_affected, 2);
    assert_eq!(Country::count(&db).await.unwrap(), 1);
}

#[tokio::test]
async fn bulk_upserts_and_deletes_are_all_or_nothing() {
    let db = with_countries(&["IS", "NO"]).await;
    let guards = "
        CREATE TRIGGER a BEFORE INSERT ON countries WHEN new.code = '' BEGIN SELECT RAISE(ABORT, 'a'); END;
        CREATE TRIGGER b BEFORE DELETE ON countries WHEN old.code = 'NO' BEGIN SELECT RAISE(ABORT, 'b'); END;";
    db.execute_script(guards).await.unwrap();
    let before = Country::all(&db).await.unwrap();
    let rows = [
        country("NO", "Norway"),
        country("SE", "Sweden"),
        country("", ""),
    ];
    Country::upsert_all(&db, &rows).await.unwrap_err();
    Country::delete_by_keys(&db, ["IS", "NO"])
        .await
        .unwrap_err();
    assert_eq!(Country::all(&db).await.unwrap(), before);

    let done = Country::upsert_all(&db, &rows[..2]).await.unwrap();
    assert_eq!(done.rows_affected, 2);
    assert_eq!(Country::all(&db).await.unwrap()[1..], rows[..2]);
}

#[tokio::test]
async fn pages_of_every_size_cover_a_composite_key_once() {
    let db = database();
    let stock = |n: u8| Stock {
        shelf: format!("{}", n % 3),
        bin: n % 4,
        count: 1,
    };
    Stock::insert_all(&db, (0..12).map(stock)).await.unwrap();
    let all = Stock::all(&db).await.unwrap();
    for size in [1, 5, 12, usize::MAX] {
        let (mut pages, mut after) = (Vec::new(), None);
        loop {
            let page = Stock::page(&db, after, size).await.unwrap();
            let Some(last) = page.last() else { break };
            after = Some((last.bin, last.shelf.clone()));
            pages.push(page);
        }
        assert_eq!(pages, all.chunks(size).collect::<Vec<_>>());
    }
    assert!(Stock::page(&db, None, 0).await.unwrap().is_empty());
    assert!(Stock::exists(&db, (3, "2")).await.unwrap());
}

#[tokio::test]
async fn counts_pages_and_lookups_have_live_forms() {
    let db = with_countries(&["DK", "NO", "SE"]).await;
    let (mut count, mut exists) = (Country::live_count(&db), Country::live_exists(&db, "IS"));
    let mut page = Country::live_page(&db, Some("DK".into()), 1);
    let mut member = Member::live_find_by_email(&db, "ADA@x");
    assert_eq!(count.next().await.unwrap().unwrap(), 3);
    assert!(!exists.next().await.unwrap().unwrap());
    assert_eq!(page.next().await.unwrap().unwrap()[0].code, "NO");
    assert_eq!(member.next().await.unwrap().unwrap(), None);

    country("IS", "Iceland").insert(&db).await.unwrap();
    let ada = NewMember {
        email: "ada@x",
        number: 1,
    };
    let ada = ada.insert(&db).await.unwrap();
    assert_eq!(count.next().await.unwrap().unwrap(), 4);
    assert!(exists.next().await.unwrap().unwrap());
    assert_eq!(page.next().await.unwrap().unwrap()[0].code, "IS");
    assert_eq!(member.next().await.unwrap().unwrap(), Some(ada));
}

#[tokio::test]
async fn a_unique_key_follows_the_collation_and_the_condition_of_its_index() {
    let db = database();
    let left = "INSERT INTO members (id, email, gone) VALUES (1, 'ada@x', TRUE)";
    db.execute_script(left).await.unwrap();
    assert_eq!(Member::find_by_email(&db, "ada@x").await.unwrap(), None);

    let new = |email, number| NewMember { email, number };
    let ada = new("ada@x", 7).upsert_by_email(&db).await.unwrap();
    assert_eq!(ada.id, 2);
    let done = NewMember::upsert_all_by_email(&db, [new("ADA@X", 8), new("bo@x", 9)]);
    assert_eq!(done.await.unwrap().rows_affected, 2);
    let found = Member::find_by_email(&db, "Ada@x").await.unwrap().unwrap();
    assert_eq!((found.id, found.number), (2, Some(8)));

    let clash = new("cy@x", 9).upsert_by_email(&db).await;
    assert_eq!(clash.unwrap_err().kind(), ErrorKind::UniqueViolation);
}

#[tokio::test]
async fn an_upsert_by_a_unique_key_keeps_the_primary_key() {
    let db = database();
    let mut member = Member {
        id: 1,
        email: "old@x".into(),
        club: 2,
        number: Some(7),
    };
    member.insert(&db).await.unwrap();
    (member.id, member.email) = (50, "new@x".into());
    let stored = member.upsert_by_club_and_number(&db).await.unwrap();
    assert_eq!(stored, Member { id: 1, ..member });
    let found = Member::find_by_club_and_number(&db, (2, 7)).await;
    assert_eq!(found.unwrap(), Some(stored));
}

#[test]
fn a_method_of_the_program_hides_one_of_the_trait() {
    #[derive(Row)]
    #[resq(table = "names", schema = "rows")]
    struct Name {
        name: String,
    }

    impl Name {
        fn count(&self) -> usize {
            self.name.len()
        }
    }

    let db = database();
    assert_eq!(Name::all(&db).wait().unwrap()[1].count(), 2);
    assert_eq!(<Name as Table>::count(&db).wait().unwrap(), 3);
}
