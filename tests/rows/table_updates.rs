//! Patches, updates of what differs, and versions.

use resq::{Call, Database, ErrorKind, Row, Table};
use serde::{Deserialize, Serialize};

use crate::database;

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "Artist", schema = "rows")]
#[resq(patch = #[derive(Debug, PartialEq, Serialize, Deserialize)] ArtistPatch)]
struct Artist {
    #[resq(rename = "ArtistId")]
    id: i64,
    name: String,
    country: Option<String>,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "pages", schema = "rows", version = revision, patch = PagePatch)]
struct Page {
    id: i64,
    title: String,
    body: Option<String>,
    revision: u32,
}

#[derive(Row)]
#[resq(table = "pages", schema = "rows", returns = Page, version = revision)]
struct NewPage {
    id: i64,
    title: &'static str,
}

fn ada(db: &Database) -> Artist {
    Artist::find(db, 1).wait().unwrap().unwrap()
}

fn first_page(db: &Database) -> Page {
    NewPage {
        id: 1,
        title: "One",
    }
    .insert(db)
    .wait()
    .unwrap()
}

#[track_caller]
fn failure<T>(call: Call<'_, T>) -> ErrorKind {
    call.wait().err().expect("the call should fail").kind()
}

/// Makes any UPDATE of `table` that sets `column` fail, even to the value that it has.
fn forbid(db: &Database, table: &str, column: &str) {
    let trigger = format!(
        "CREATE TRIGGER no_{column} BEFORE UPDATE OF {column} ON {table}
         BEGIN SELECT RAISE(ABORT, '{column} was written'); END"
    );
    db.execute_script(trigger).wait().unwrap();
}

#[test]
fn two_editors_of_different_fields_do_not_undo_each_other() {
    let db = database();
    let original = ada(&db);
    let (mut first, mut second) = (original.clone(), original.clone());
    first.name = "Eve".into();
    second.country = None;
    assert_eq!(first.update_changed(&db, &original).wait().unwrap(), first);
    let stored = second.update_changed(&db, &original).wait().unwrap();
    assert_eq!((stored.name.as_str(), &stored.country), ("Eve", &None));
    assert_eq!(ada(&db), stored);
}

#[test]
fn an_update_of_nothing_writes_nothing_and_still_needs_its_row() {
    let db = database();
    forbid(&db, "Artist", "Name");
    forbid(&db, "Artist", "Country");
    let ada = ada(&db);
    assert_eq!(ada.update_changed(&db, &ada).wait().unwrap(), ada);
    assert_eq!(ArtistPatch::default().apply(&db, 1).wait().unwrap(), ada);
    assert_eq!(
        failure(ArtistPatch::default().apply(&db, 99)),
        ErrorKind::NoRows
    );
    let other = Artist {
        id: 2,
        ..ada.clone()
    };
    assert_eq!(failure(other.update_changed(&db, &ada)), ErrorKind::Misuse);
}

#[tokio::test]
async fn a_stream_on_another_column_stays_asleep() {
    let db = database();
    let mut names =
        resq::stream!(schema = "rows", String, "SELECT Name FROM Artist").subscribe(&db);
    let mut countries = resq::stream!(
        schema = "rows",
        Option<String>,
        "SELECT Country FROM Artist"
    )
    .subscribe(&db);
    names.next().await.unwrap().unwrap();
    countries.next().await.unwrap().unwrap();
    let work = || db.stats().stream_runs + db.stats().stream_patches;
    let before = work();
    for country in ["IS", "SE", "DK"] {
        let patch = ArtistPatch {
            country: Some(Some(country.into())),
            name: None,
        };
        patch.apply(&db, 1).await.unwrap();
        assert_eq!(
            countries.next().await.unwrap().unwrap()[0].as_deref(),
            Some(country)
        );
    }
    assert!(work() - before <= 3, "only `countries` should have run");
}

#[test]
fn a_patch_from_json_tells_null_from_absent() {
    let db = database();
    forbid(&db, "Artist", "Name");
    let json = r#"{"country":null}"#;
    let patch: ArtistPatch = serde_json::from_str(json).unwrap();
    assert_eq!(serde_json::to_string(&patch).unwrap(), json);
    assert_eq!(patch.apply(&db, 1).wait().unwrap().country, None);
    assert_eq!(
        serde_json::from_str::<ArtistPatch>("{}").unwrap(),
        ArtistPatch::default()
    );
    serde_json::from_str::<ArtistPatch>(r#"{"name":null}"#).unwrap_err();
}

#[test]
fn converted_fields_are_patched_and_compared_as_they_are_stored() {
    /// It has no `PartialEq`.
    #[derive(Serialize, Deserialize, Clone)]
    struct Tags(Vec<u8>);

    #[derive(Row, Clone)]
    #[resq(table = "profiles", schema = "rows", patch = ProfilePatch)]
    struct Profile {
        #[resq(try_from = "u32")]
        id: char,
        #[resq(json)]
        tags: Tags,
        #[resq(json)]
        extra: Option<Tags>,
        #[resq(try_from = "u32")]
        level: char,
    }

    let db = database();
    let profile = Profile {
        id: 'a',
        tags: Tags(vec![1]),
        extra: Some(Tags(vec![])),
        level: 'B',
    };
    profile.insert(&db).wait().unwrap();
    let patch = ProfilePatch {
        tags: Some(Tags(vec![2])),
        extra: Some(None),
        level: Some('C'),
    };
    let patched = patch.apply(&db, 'a').wait().unwrap();
    assert_eq!(
        (&patched.tags.0[..], patched.extra.is_none(), patched.level),
        (&[2][..], true, 'C')
    );
    forbid(&db, "profiles", "tags");
    let edited = Profile {
        level: 'D',
        ..patched.clone()
    };
    assert_eq!(
        edited.update_changed(&db, &patched).wait().unwrap().level,
        'D'
    );
}

#[test]
fn every_update_counts_the_version_up() {
    let db = database();
    let mut page = first_page(&db).update(&db).wait().unwrap();
    assert_eq!(page.revision, 2);
    let edited = Page {
        title: "Two".into(),
        ..page.clone()
    };
    page = edited.update_changed(&db, &page).wait().unwrap();
    assert_eq!(page.revision, 3);
    for (revision, next) in [(Some(3), 4), (None, 5)] {
        let patch = PagePatch {
            body: Some(None),
            title: None,
            revision,
        };
        assert_eq!(patch.apply(&db, 1).wait().unwrap().revision, next);
    }
    assert_eq!(page.upsert(&db).wait().unwrap().revision, 6);
    NewPage::upsert_all(&db, [NewPage { id: 1, title: "" }])
        .wait()
        .unwrap();
    let unchanged = PagePatch::default().apply(&db, 1).wait().unwrap();
    assert_eq!(unchanged.revision, 7);
    unchanged.delete(&db).wait().unwrap();
    assert_eq!(failure(unchanged.update(&db)), ErrorKind::NoRows);
}

#[test]
fn a_stale_version_is_refused_and_changes_nothing() {
    let db = database();
    let stale = first_page(&db);
    let current = stale.update(&db).wait().unwrap();
    let edited = Page {
        title: "Lost".into(),
        ..stale.clone()
    };
    let patch = PagePatch {
        title: Some("Lost".into()),
        body: None,
        revision: Some(1),
    };
    let failures = [
        failure(edited.update(&db)),
        failure(edited.update_changed(&db, &stale)),
        failure(stale.update_changed(&db, &stale)),
        failure(patch.apply(&db, 1)),
        failure(stale.delete(&db)),
        failure(edited.update_changed(&db, &current)),
    ];
    assert_eq!(failures, [ErrorKind::StaleVersion; 6]);
    assert_eq!(Page::all(&db).wait().unwrap(), [current]);
}

#[tokio::test(flavor = "multi_thread")]
async fn of_many_editors_of_one_version_exactly_one_wins() {
    let db = database();
    let page = first_page(&db);
    let results = futures_util::future::join_all((0..20).map(|_| page.update(&db))).await;
    let kinds: Vec<_> = results
        .into_iter()
        .filter_map(|r| Some(r.err()?.kind()))
        .collect();
    assert_eq!(kinds, [ErrorKind::StaleVersion; 19]);
}

#[test]
fn a_write_that_a_trigger_takes_over_is_no_missing_row() {
    let db = database();
    let triggers = "
        CREATE TRIGGER soft BEFORE DELETE ON Artist BEGIN
            UPDATE Artist SET Country = 'gone' WHERE ArtistId = old.ArtistId;
            SELECT RAISE(IGNORE);
        END;
        CREATE TRIGGER fixed BEFORE UPDATE OF Name ON Artist BEGIN SELECT RAISE(IGNORE); END;";
    db.execute_script(triggers).wait().unwrap();
    let original = ada(&db);
    original.delete(&db).wait().unwrap();
    assert_eq!(ada(&db).country.as_deref(), Some("gone"));
    Artist::delete_by_key(&db, 2).wait().unwrap();
    assert_eq!(failure(Artist::delete_by_key(&db, 99)), ErrorKind::NoRows);

    let edited = Artist {
        name: "Eve".into(),
        ..original.clone()
    };
    edited.update(&db).wait().unwrap();
    assert_eq!(
        edited.update_changed(&db, &original).wait().unwrap().name,
        "Ada"
    );
}

#[test]
fn with_a_trigger_every_writer_counts_the_version_up_once() {
    let db = database();
    let trigger =
        "CREATE TRIGGER pages_revision AFTER UPDATE ON pages WHEN new.revision = old.revision
        BEGIN UPDATE pages SET revision = revision + 1 WHERE id = new.id; END";
    db.execute_script(trigger).wait().unwrap();
    let page = first_page(&db).update(&db).wait().unwrap();
    assert_eq!(Page::find(&db, 1).wait().unwrap().unwrap().revision, 2);
    query!("UPDATE pages SET title = 'other'")
        .execute(&db)
        .wait()
        .unwrap();
    assert_eq!(failure(page.update(&db)), ErrorKind::StaleVersion);
}

#[resq::table("badges", schema = "rows")]
#[derive(Debug, PartialEq)]
struct Badge;

fn badge(code: &str, label: &str) -> Badge {
    let (code, label) = (code.into(), Some(label.into()));
    Badge { code, label }
}

#[test]
fn an_update_that_a_conflict_clause_skips_is_an_error() {
    let db = database();
    let (first, second) = (badge("a", "1"), badge("b", "2"));
    Badge::insert_all(&db, [&first, &second]).wait().unwrap();
    let clash = badge("b", "1");
    let failures = [
        failure(clash.update(&db)),
        failure(clash.update_changed(&db, &second)),
    ];
    assert_eq!(failures, [ErrorKind::ConstraintViolation; 2]);
    assert_eq!(second.update_changed(&db, &second).wait().unwrap(), second);
}

#[test]
fn a_primary_key_is_compared_as_its_index_compares_it() {
    let (db, rows) = (
        database(),
        [badge("a", "1"), badge("B", "2"), badge("c", "3")],
    );
    Badge::insert_all(&db, &rows).wait().unwrap();
    assert_eq!(Badge::find(&db, "b").wait().unwrap().unwrap(), rows[1]);
    assert_eq!(
        Badge::page(&db, Some("a".into()), 5).wait().unwrap(),
        rows[1..]
    );
    assert_eq!(Badge::all(&db).wait().unwrap(), rows);
}
