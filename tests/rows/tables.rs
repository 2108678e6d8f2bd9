//! The methods of `#[resq(table = "...")]`.

use resq::{ErrorKind, Row};

use crate::{database, refusal, select};

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "Artist", schema = "rows")]
pub struct Artist {
    #[resq(rename = "ArtistId")]
    id: i64,
    name: String,
    country: Option<String>,
}

#[derive(Row)]
#[resq(table = "Artist", schema = "rows", returns = Artist)]
struct NewArtist<'a> {
    name: &'a str,
}

#[derive(Row, Debug, PartialEq)]
#[resq(table = "Album", schema = "rows")]
struct Album {
    #[resq(rename = "AlbumId")]
    id: Option<i64>,
    artist_id: i64,
    name: String,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "stock", schema = "rows")]
struct Stock {
    shelf: String,
    bin: u8,
    count: u32,
    doubled: u32,
}

#[derive(Row)]
#[resq(table = "stock", schema = "rows", returns = "Stock")]
struct NewStock {
    shelf: String,
    bin: u8,
}

fn artist(id: i64, name: &str) -> Artist {
    Artist {
        id,
        name: name.into(),
        country: None,
    }
}

#[test]
fn a_row_is_inserted_found_updated_and_deleted() {
    let db = database();
    let mut cy = artist(9, "Cy");
    assert_eq!(cy.insert(&db).wait().unwrap(), cy);
    cy.country = Some("IS".into());
    cy.update(&db).wait().unwrap();
    assert_eq!(Artist::find(&db, 9).wait().unwrap().as_ref(), Some(&cy));
    assert_eq!(Artist::find(&db, 2).wait().unwrap(), Some(artist(2, "Bo")));
    cy.delete(&db).wait().unwrap();
    assert_eq!(Artist::find(&db, cy.id).wait().unwrap(), None);
    assert_eq!(Artist::all(&db).wait().unwrap().len(), 3);
}

#[test]
fn changing_a_missing_row_is_reported() {
    let db = database();
    let nobody = artist(99, "Nobody");
    assert_eq!(
        nobody.update(&db).wait().unwrap_err().kind(),
        ErrorKind::NoRows
    );
    assert_eq!(
        nobody.delete(&db).wait().unwrap_err().kind(),
        ErrorKind::NoRows
    );
    let unsaved = Album {
        id: None,
        artist_id: 1,
        name: "New".into(),
    };
    assert_eq!(
        unsaved.update(&db).wait().unwrap_err().kind(),
        ErrorKind::NoRows
    );
}

#[test]
fn inserting_gives_back_the_key_the_defaults_and_the_generated_columns() {
    let db = database();
    assert_eq!(
        NewArtist { name: "Cy" }.insert(&db).wait().unwrap(),
        artist(4, "Cy")
    );
    let album = Album {
        id: None,
        artist_id: 1,
        name: "New".into(),
    };
    assert_eq!(album.insert(&db).wait().unwrap().id, Some(13));
    let stock = NewStock {
        shelf: "A".into(),
        bin: 2,
    }
    .insert(&db)
    .wait()
    .unwrap();
    assert_eq!((stock.count, stock.doubled), (1, 2));
}

#[test]
fn upsert_updates_in_place_and_deletes_nothing() {
    let db = database();
    assert_eq!(
        artist(1, "Eve").upsert(&db).wait().unwrap(),
        artist(1, "Eve")
    );
    assert_eq!(
        artist(8, "Hal").upsert(&db).wait().unwrap(),
        artist(8, "Hal")
    );
    let mut album = Album {
        id: Some(10),
        artist_id: 1,
        name: "Renamed".into(),
    };
    album.upsert(&db).wait().unwrap();
    assert_eq!(
        select::<i64>(&db, "(SELECT Year FROM Album WHERE AlbumId = 10)").unwrap(),
        1990
    );
    album.name = "Second".into();
    assert_eq!(
        album.upsert(&db).wait().unwrap_err().kind(),
        ErrorKind::UniqueViolation
    );
    assert_eq!(Album::all(&db).wait().unwrap().len(), 3);
}

#[test]
fn a_composite_key_is_a_tuple_in_the_keys_order() {
    let db = database();
    let new = [("B", 1), ("A", 2), ("A", 1)].map(|(shelf, bin)| NewStock {
        shelf: shelf.into(),
        bin,
    });
    let mut stored = NewStock::insert_all_returning(&db, new).wait().unwrap();
    stored[1].count = 5;
    stored[1].update(&db).wait().unwrap();
    assert_eq!(
        Stock::find(&db, (2, "A")).wait().unwrap().unwrap().doubled,
        10
    );
    stored[2].delete(&db).wait().unwrap();
    let left: Vec<_> = (Stock::all(&db)
        .wait()
        .unwrap()
        .into_iter()
        .map(|s| (s.bin, s.shelf, s.count)))
    .collect();
    assert_eq!(left, [(1, "B".into(), 1), (2, "A".into(), 5)]);
}

#[test]
fn a_text_key_needs_no_option_though_sqlite_lets_it_be_null() {
    #[derive(Row, Debug, PartialEq)]
    #[resq(table = "countries", schema = "rows")]
    struct Country {
        code: String,
        name: String,
    }

    let db = database();
    let norway = Country {
        code: "NO".into(),
        name: "Norway".into(),
    }
    .upsert(&db)
    .wait()
    .unwrap();
    assert_eq!(
        Country::find(&db, &norway.code).wait().unwrap(),
        Some(norway)
    );
    assert_eq!(Country::find(&db, "' OR ''='").wait().unwrap(), None);
    db.execute_script("INSERT INTO countries VALUES (NULL, 'Nowhere')")
        .wait()
        .unwrap();
    refusal(Country::all(&db), "code");
}

#[test]
fn a_table_that_is_all_key_can_be_upserted_and_updated() {
    #[derive(Row, Debug, PartialEq)]
    #[resq(table = "links", schema = "rows")]
    struct Link {
        a: i64,
        b: i64,
    }

    let (db, link) = (database(), Link { a: 1, b: 2 });
    assert_eq!(
        link.update(&db).wait().unwrap_err().kind(),
        ErrorKind::NoRows
    );
    for _ in 0..2 {
        assert_eq!(link.upsert(&db).wait().unwrap(), link);
    }
    link.update(&db).wait().unwrap();
    assert_eq!(Link::all(&db).wait().unwrap(), [link]);
}

#[test]
fn names_that_are_keywords_are_quoted() {
    #[derive(Row, Debug, PartialEq)]
    #[resq(table = "order", schema = "rows")]
    struct Order {
        group: Vec<u8>,
        r#type: String,
        two_words: Option<f64>,
    }

    let db = database();
    let order = Order {
        group: vec![],
        r#type: "x".into(),
        two_words: Some(2.0),
    };
    assert_eq!(order.upsert(&db).wait().unwrap(), order);
    assert_eq!(Order::find(&db, b"").wait().unwrap(), Some(order));
}

#[test]
fn views_and_tables_without_a_key_get_the_methods_that_need_none() {
    #[derive(Row)]
    #[resq(table = "log", schema = "rows")]
    struct Line {
        line: String,
    }

    #[derive(Row)]
    #[resq(table = "log", schema = "rows", returns = Line)]
    struct Blank {}

    #[derive(Row)]
    #[resq(table = "names", schema = "rows")]
    struct Name {
        name: String,
    }

    let db = database();
    assert_eq!(Blank {}.insert(&db).wait().unwrap().line, "empty");
    assert_eq!(Line::all(&db).wait().unwrap().len(), 1);
    assert_eq!(Name::all(&db).wait().unwrap()[1].name, "Bo");
}

#[test]
fn attributes_apply_when_writing_too() {
    #[derive(Row, Debug, PartialEq)]
    #[resq(table = "profiles", schema = "rows")]
    struct Profile {
        #[resq(try_from = "u32")]
        id: char,
        #[resq(json)]
        tags: Vec<String>,
        #[resq(json)]
        extra: Option<[u8; 1]>,
        #[resq(try_from = "u32")]
        level: char,
        #[resq(try_from = "u32")]
        best: Option<char>,
        #[resq(skip)]
        seen: bool,
        #[resq(default)]
        rank: u8,
    }

    let db = database();
    let profile = Profile {
        id: 'a',
        tags: vec!["x".into()],
        extra: None,
        level: 'B',
        best: Some('C'),
        seen: false,
        rank: 0,
    };
    profile.insert(&db).wait().unwrap();
    let stored = query!(
        (i64, String, Option<String>, i64, Option<i64>),
        "SELECT * FROM profiles"
    );
    assert_eq!(
        stored.fetch_one(&db).wait().unwrap(),
        (97, r#"["x"]"#.into(), None, 66, Some(67))
    );
    assert_eq!(Profile::find(&db, 'a').wait().unwrap(), Some(profile));
}

#[test]
fn a_bulk_insert_is_all_or_nothing() {
    let db = database();
    let clash = [artist(20, "a"), artist(1, "b")];
    let error = Artist::insert_all(&db, &clash).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UniqueViolation);
    assert_eq!(Artist::find(&db, 20).wait().unwrap(), None);
    let done = Artist::insert_all(&db, (20..30).map(|id| artist(id, "x")))
        .wait()
        .unwrap();
    assert_eq!(done.rows_affected, 10);
}

#[tokio::test]
async fn every_method_runs_in_a_transaction_of_a_spawned_task() {
    let db = database();
    let before = Artist::all(&db).await.unwrap();
    let mut tx = db.begin().await.unwrap();
    let work = tokio::spawn(async move {
        let mut cy = NewArtist { name: "Cy" }.insert(&mut tx).await?;
        cy.name.push('d');
        cy.update(&mut tx).await?;
        artist(2, "Bob").upsert(&mut tx).await?;
        artist(3, "").delete(&mut tx).await?;
        NewArtist::insert_all(&mut tx, ["Di"].iter().map(|name| NewArtist { name })).await?;
        assert_eq!(Artist::find(&mut tx, cy.id).await?, Some(cy));
        Artist::all(&mut tx).await
    });
    let names: Vec<_> = (work
        .await
        .unwrap()
        .unwrap()
        .into_iter()
        .map(|artist| artist.name))
    .collect();
    assert_eq!(names, ["Ada", "Bob", "Cyd", "Di"]);
    assert_eq!(Artist::all(&db).await.unwrap(), before);
}

#[tokio::test]
async fn find_and_all_have_live_versions() {
    let db = database();
    let (mut one, mut all) = (Artist::live_find(&db, 4), Artist::live_all(&db));
    assert!(one.next().await.unwrap().unwrap().is_none());
    assert_eq!(all.next().await.unwrap().unwrap().len(), 3);
    let cy = NewArtist { name: "Cy" }.insert(&db).await.unwrap();
    assert_eq!(one.next().await.unwrap().unwrap().unwrap().name, "Cy");
    assert_eq!(all.next().await.unwrap().unwrap()[3], cy);
    cy.delete(&db).await.unwrap();
    assert!(one.next().await.unwrap().unwrap().is_none());
}

#[test]
fn a_virtual_table_takes_inserts() {
    #[derive(Row, Debug, PartialEq)]
    #[resq(table = "notes", schema = "rows")]
    struct Note {
        body: Option<String>,
    }

    let (db, note) = (
        database(),
        Note {
            body: Some("hello".into()),
        },
    );
    assert_eq!(note.insert(&db).wait().unwrap(), note);
    assert_eq!(Note::all(&db).wait().unwrap(), [note]);
}

#[test]
fn a_public_struct_can_hold_private_types() {
    mod model {
        #[derive(resq::Value, Debug)]
        struct Name(String);

        #[derive(resq::Value, Debug)]
        pub struct Label(Name);

        #[derive(resq::Row, Debug)]
        #[resq(table = "Artist", schema = "rows")]
        pub struct Hidden {
            name: Name,
            country: Option<Label>,
        }
    }

    let rows = model::Hidden::all(&database()).wait().unwrap();
    let expected = r#"Hidden { name: Name("Ada"), country: Some(Label(Name("NO"))) }"#;
    assert_eq!(format!("{:?}", rows[0]), expected);
}

#[test]
fn a_key_that_sqlite_does_not_pick_cannot_be_none() {
    #[derive(Row, Debug)]
    #[resq(table = "countries", schema = "rows")]
    struct Country {
        code: Option<String>,
        name: String,
    }

    let (db, name) = (database(), String::from("Norway"));
    let mut country = Country { code: None, name };
    let error = country.insert(&db).wait().unwrap_err();
    assert!(error.to_string().contains("cannot be `None`"), "{error}");
    country.code = Some("NO".into());
    country.upsert(&db).wait().unwrap();
    assert_eq!(Country::all(&db).wait().unwrap().len(), 1);
}
