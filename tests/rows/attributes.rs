//! Each attribute of `#[derive(Row)]`, through `query!` and through run-time SQL.

use resq::Row;

use crate::{database, refusal};

/// Reads the first row both ways, which must agree.
macro_rules! first {
    ($row:ty, $sql:literal) => {{
        let db = database();
        let checked = query!($row, $sql).fetch_one(&db).wait().unwrap();
        assert_eq!(
            resq::sql($sql).fetch_one::<$row>(&db).wait().unwrap(),
            checked
        );
        checked
    }};
}

#[test]
fn rename_and_rename_all_choose_the_column() {
    #[derive(Row, Debug, PartialEq)]
    #[resq(rename_all = "camelCase")]
    struct Renamed {
        #[resq(rename = "ArtistId")]
        id: i64,
        line_2: i64,
        r#type: i64,
    }

    let row = first!(
        Renamed,
        "SELECT ArtistId, 2 AS line2, 3 AS type FROM Artist"
    );
    assert_eq!((row.id, row.line_2, row.r#type), (1, 2, 3));
}

#[test]
fn skip_and_default_fill_in_what_is_not_read() {
    fn seven() -> i64 {
        7
    }

    #[derive(Row, Debug, PartialEq)]
    struct Filled {
        #[resq(skip)]
        name: Vec<char>,
        #[resq(default)]
        country: Option<String>,
        #[resq(default = "seven")]
        artist_id: i64,
        #[resq(default, json)]
        scores: Vec<i64>,
        last: i64,
    }

    let bare = first!(Filled, "SELECT Name, 9 AS last FROM Artist");
    assert_eq!(
        bare,
        Filled {
            name: vec![],
            country: None,
            artist_id: 7,
            scores: vec![],
            last: 9
        }
    );
    let full = first!(Filled, "SELECT *, '[1]' AS scores, 9 AS last FROM Artist");
    assert_eq!(
        (full.country.as_deref(), full.artist_id, full.scores),
        (Some("NO"), 1, vec![1])
    );
}

#[test]
fn flatten_reads_from_the_outer_structs_own_table() {
    #[derive(Row, Debug, PartialEq)]
    struct Label {
        name: String,
    }

    #[derive(Row, Debug, PartialEq)]
    struct Labelled {
        #[resq(flatten)]
        label: Label,
        artist_id: i64,
    }

    assert_eq!(first!(Labelled, "SELECT * FROM Artist").label.name, "Ada");
    let (artist, album) = first!(
        (Labelled, Labelled),
        "SELECT a.*, b.* FROM Artist a JOIN Album b ON b.ArtistId = a.ArtistId ORDER BY AlbumId"
    );
    assert_eq!([artist.label.name, album.label.name], ["Ada", "First"]);
}

#[test]
fn json_and_try_from_convert_and_take_null_as_none() {
    #[derive(Row, Debug, PartialEq)]
    struct Converted {
        #[resq(json)]
        tags: Vec<String>,
        #[resq(json)]
        extra: Option<(u8, bool)>,
        #[resq(try_from = "u32")]
        letter: char,
        #[resq(try_from = u32)]
        initial: Option<char>,
    }

    let row = first!(
        Converted,
        r#"SELECT '["a"]' AS tags, '[1,true]' AS extra, 65 AS letter, NULL AS initial"#
    );
    assert_eq!(
        row,
        Converted {
            tags: vec!["a".into()],
            extra: Some((1, true)),
            letter: 'A',
            initial: None
        }
    );

    let db = database();
    let surrogate = query!(
        Converted,
        "SELECT '[]' AS tags, NULL AS extra, 65 AS letter, 55296 AS initial"
    );
    assert!(refusal(surrogate.fetch_one(&db), "initial").contains("not a `char`"));
    let broken = query!(
        Converted,
        "SELECT '[' AS tags, NULL AS extra, 65 AS letter, 65 AS initial"
    );
    assert!(refusal(broken.fetch_one(&db), "tags").contains("invalid JSON"));
}
