//! Structs inside tuples and structs, and parents with lists of children.

use std::collections::BTreeMap;

use resq::Row;

use crate::database;

#[derive(Row, Debug, Clone, PartialEq)]
struct Artist {
    artist_id: i64,
    name: String,
}

#[derive(Row, Debug, Clone, PartialEq)]
struct Album {
    name: String,
    year: Option<i64>,
}

#[derive(Row, Debug, Clone, PartialEq)]
struct Name {
    name: String,
}

#[derive(Row, Debug, Clone, PartialEq)]
struct Discography {
    name: String,
    albums: Vec<Album>,
}

/// Reads every row through `query!` and through run-time SQL, which must agree.
macro_rules! all {
    ($row:ty, $sql:literal) => {{
        let db = database();
        let checked = query!($row, $sql).fetch_all(&db).wait().unwrap();
        assert_eq!(
            resq::sql($sql).fetch_all::<$row>(&db).wait().unwrap(),
            checked
        );
        checked
    }};
}

fn names<'a>(albums: impl IntoIterator<Item = &'a Album>) -> Vec<&'a str> {
    albums
        .into_iter()
        .map(|album| album.name.as_str())
        .collect()
}

#[test]
fn a_tuple_splits_columns_by_source_even_where_names_repeat() {
    let rows = all!(
        (Artist, Option<Album>),
        "SELECT a.*, b.* FROM Artist a LEFT JOIN Album b ON b.ArtistId = a.ArtistId ORDER BY 1, AlbumId"
    );
    let seen: Vec<_> = (rows
        .iter()
        .map(|(artist, album)| (artist.artist_id, &*artist.name, names(album))))
    .collect();
    assert_eq!(
        seen,
        [
            (1, "Ada", vec!["First"]),
            (1, "Ada", vec!["Second"]),
            (2, "Bo", vec![]),
            (3, "Ada", vec!["Other"])
        ]
    );
}

#[test]
fn sources_are_taken_in_select_order_and_may_interleave() {
    let rows = all!(
        (Album, Artist),
        "SELECT b.Name, a.Name, a.ArtistId, b.Year FROM Artist a JOIN Album b ON b.ArtistId = a.ArtistId WHERE AlbumId = 10"
    );
    let album = Album {
        name: "First".into(),
        year: Some(1990),
    };
    assert_eq!(
        rows,
        [(
            album,
            Artist {
                artist_id: 1,
                name: "Ada".into()
            }
        )]
    );
}

#[test]
fn a_row_whose_fields_are_all_null_is_still_some() {
    #[derive(Row, Debug, PartialEq)]
    struct Year {
        year: Option<i64>,
    }

    let rows = all!(
        (i64, Option<Year>),
        "SELECT a.ArtistId, b.Year, b.AlbumId FROM Artist a LEFT JOIN Album b ON b.ArtistId = a.ArtistId WHERE a.ArtistId > 1 ORDER BY 1"
    );
    assert_eq!(rows, [(2, None), (3, Some(Year { year: None }))]);
}

#[test]
fn a_struct_holds_another_from_a_self_join() {
    #[derive(Row, Debug, PartialEq)]
    struct Report {
        name: String,
        manager: Option<Name>,
    }

    let rows = all!(
        Report,
        "SELECT e.*, m.* FROM staff e LEFT JOIN staff m ON m.id = e.boss ORDER BY e.id"
    );
    assert_eq!((&*rows[0].name, &rows[0].manager), ("Chief", &None));
    assert_eq!(
        (&*rows[1].name, &*rows[1].manager.as_ref().unwrap().name),
        ("Clerk", "Chief")
    );
}

#[test]
fn values_and_expressions_stand_beside_structs() {
    #[derive(Row, Debug, PartialEq)]
    struct Summary {
        total: i64,
        artist: Artist,
    }

    #[derive(Row, Debug, PartialEq)]
    struct Shouted {
        artist_id: i64,
        loud: String,
    }

    let rows = all!(
        (Artist, i64),
        "SELECT a.*, count(*) FROM Artist a JOIN Album USING (ArtistId) GROUP BY 1"
    );
    assert_eq!((rows[0].0.artist_id, rows[0].1), (1, 2));
    let rows = all!(
        Summary,
        "SELECT count(*) AS total, a.* FROM Artist a JOIN Album USING (ArtistId) GROUP BY 2"
    );
    assert_eq!((rows[0].artist.artist_id, rows[0].total), (1, 2));
    let rows = all!(
        (Shouted, Album),
        "SELECT a.ArtistId, upper(a.Name) AS loud, b.* FROM Artist a JOIN Album b ON b.ArtistId = a.ArtistId ORDER BY AlbumId"
    );
    assert_eq!((&*rows[0].0.loud, &*rows[0].1.name), ("ADA", "First"));
}

#[test]
fn children_gather_under_their_parent_wherever_its_rows_are() {
    // The two artists called Ada differ only in a column that no field reads.
    let rows = all!(
        Discography,
        "SELECT a.*, b.* FROM Artist a LEFT JOIN Album b ON b.ArtistId = a.ArtistId ORDER BY AlbumId"
    );
    let seen: Vec<_> = rows
        .iter()
        .map(|row| (&*row.name, names(&row.albums)))
        .collect();
    assert_eq!(
        seen,
        [
            ("Bo", vec![]),
            ("Ada", vec!["First", "Second"]),
            ("Ada", vec!["Other"])
        ]
    );
}

#[tokio::test]
async fn reading_one_parent_or_a_stream_of_them_keeps_every_child() {
    let db = database();
    let query = query!(
        Discography,
        "SELECT a.*, b.* FROM Artist a JOIN Album b ON b.ArtistId = a.ArtistId ORDER BY AlbumId"
    );
    let first = query.clone().fetch_one(&db).await.unwrap();
    assert_eq!(names(&first.albums), ["First", "Second"]);

    let many = "WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 3099)
        INSERT INTO Artist SELECT i, 'x', NULL FROM n;
        INSERT INTO Album (ArtistId, Name) SELECT ArtistId, ArtistId || side FROM (SELECT 'a' AS side UNION SELECT 'b') CROSS JOIN Artist WHERE ArtistId >= 100";
    db.execute_script(many).await.unwrap();
    let (mut rows, mut counts) = (query.fetch(&db), Vec::new());
    while let Some(row) = rows.next().await {
        counts.push(row.unwrap().albums.len());
    }
    assert_eq!(counts[2..], vec![2; 3000]);
}

#[test]
fn equal_children_in_one_list_are_all_kept() {
    let rows = all!(
        (Name, Vec<Name>),
        "SELECT b.Name, t.Name FROM Album b JOIN Track t ON t.AlbumId = b.AlbumId WHERE b.AlbumId = 10"
    );
    assert_eq!((rows.len(), rows[0].1.len()), (1, 2));
}

#[derive(Row, Debug, PartialEq)]
struct Record {
    album_id: i64,
    tracks: Vec<Track>,
}

#[derive(Row, Debug, PartialEq)]
struct Track {
    track_id: i64,
}

#[derive(Row, Debug, PartialEq)]
struct Career {
    artist_id: i64,
    records: Vec<Record>,
    awards: Vec<Name>,
}

#[test]
fn deep_and_sibling_lists_match_a_query_for_each_parent() {
    let db = database();
    let mut random = fastrand::Rng::with_seed(3);
    for id in 200..260 {
        let (artist, album) = (random.i64(1..=3), random.i64(200..=id));
        query!(
            "INSERT INTO Album VALUES (:id, :artist, :name, NULL)",
            name = id.to_string()
        )
        .execute(&db)
        .wait()
        .unwrap();
        query!("INSERT INTO Track (AlbumId, Name) VALUES (:album, '')")
            .execute(&db)
            .wait()
            .unwrap();
    }
    let careers = query!(
        Career,
        "SELECT a.*, b.*, t.*, w.* FROM Artist a
         LEFT JOIN Album b ON b.ArtistId = a.ArtistId
         LEFT JOIN Track t ON t.AlbumId = b.AlbumId
         LEFT JOIN Award w ON w.ArtistId = a.ArtistId
         ORDER BY (b.AlbumId * 31 + t.TrackId * 17 + coalesce(w.AwardId, 0) * 7) % 11"
    );
    let careers = careers.fetch_all(&db).wait().unwrap();
    assert_eq!(careers.len(), 3);
    for Career {
        artist_id,
        records,
        awards,
    } in careers
    {
        assert_eq!(awards.len(), if artist_id == 1 { 3 } else { 0 });
        let albums = query!(i64, "SELECT AlbumId FROM Album WHERE ArtistId = :artist_id");
        let tracks_of = |album: i64| {
            let tracks = query!(
                i64,
                "SELECT TrackId FROM Track WHERE AlbumId = :album ORDER BY 1"
            );
            (album, tracks.fetch_all(&db).wait().unwrap())
        };
        let expected: BTreeMap<_, _> = (albums
            .fetch_all(&db)
            .wait()
            .unwrap()
            .into_iter()
            .map(tracks_of))
        .collect();
        assert_eq!(records.len(), expected.len());
        for record in records {
            let mut tracks: Vec<_> = record.tracks.iter().map(|track| track.track_id).collect();
            tracks.sort_unstable();
            assert_eq!(tracks, expected[&record.album_id]);
        }
    }
}

#[test]
fn an_optional_parent_gathers_its_children() {
    let rows = all!(
        (Artist, Option<Record>),
        "SELECT a.*, b.*, t.* FROM Artist a LEFT JOIN Album b ON b.ArtistId = a.ArtistId
         LEFT JOIN Track t ON t.AlbumId = b.AlbumId ORDER BY 1, b.AlbumId"
    );
    let counts: Vec<_> = (rows
        .iter()
        .map(|(_, record)| record.as_ref().map(|r| r.tracks.len())))
    .collect();
    assert_eq!(counts, [Some(2), Some(0), None, Some(1)]);
}

#[tokio::test]
async fn a_stream_of_parents_follows_their_children() {
    let db = database();
    let mut live = resq::stream!(
        schema = "rows",
        Discography,
        "SELECT a.*, b.* FROM Artist a LEFT JOIN Album b ON b.ArtistId = a.ArtistId WHERE a.ArtistId = 2"
    )
    .subscribe(&db);
    assert_eq!(live.next().await.unwrap().unwrap()[0].albums, []);
    query!("INSERT INTO Album VALUES (20, 2, 'Debut', NULL)")
        .execute(&db)
        .await
        .unwrap();
    assert_eq!(
        names(&live.next().await.unwrap().unwrap()[0].albums),
        ["Debut"]
    );
}

#[test]
fn plain_values_take_the_unclaimed_columns_in_select_order() {
    let name = |name: &str| Name { name: name.into() };
    let around_an_expression = all!(
        (Name, i64, i64, i64),
        "SELECT a.Name, b.AlbumId, count(*), b.ArtistId FROM Artist a JOIN Album b USING (ArtistId)
         JOIN Track USING (AlbumId) WHERE AlbumId = 10 GROUP BY AlbumId"
    );
    assert_eq!(around_an_expression, [(name("Ada"), 10, 2, 1)]);
    let around_a_struct = all!(
        (i64, Name, String),
        "SELECT b.AlbumId, a.Name, b.Name FROM Artist a JOIN Album b USING (ArtistId) WHERE AlbumId = 12"
    );
    assert_eq!(around_a_struct, [(12, name("Ada"), "Second".into())]);
    let among_a_structs_columns = all!(
        (Name, i64, String, i64),
        "SELECT a.Name, b.AlbumId, a.Country, b.Name, a.ArtistId, 7 AS seven
         FROM Artist a JOIN Album b USING (ArtistId) WHERE AlbumId = 12"
    );
    assert_eq!(
        among_a_structs_columns,
        [(name("Ada"), 12, "Second".into(), 7)]
    );
}

#[test]
fn a_plain_value_can_follow_many_interleaved_columns() {
    let db = database();
    let row = query!(
        (Name, Name, Name, Name, i64),
        "SELECT a.Name, b.Name, t.Name, w.Name,
                a.Name a1, b.Name b1, t.Name t1, w.Name w1, a.Name a2, b.Name b2, t.Name t2, w.Name w2,
                a.Name a3, b.Name b3, t.Name t3, w.Name w3, a.Name a4, b.Name b4, t.Name t4, w.Name w4,
                a.Name a5, b.Name b5, t.Name t5, w.Name w5, a.Name a6, b.Name b6, t.Name t6, w.Name w6,
                a.Name a7, b.Name b7, t.Name t7, w.Name w7, a.Name a8, b.Name b8, t.Name t8, w.Name w8,
                7 AS seven
         FROM Artist a JOIN Album b USING (ArtistId) JOIN Track t USING (AlbumId)
         JOIN Award w USING (ArtistId)"
    );
    assert_eq!(row.fetch_one(&db).wait().unwrap().4, 7);
}

#[test]
fn a_nested_struct_reads_a_renamed_column_of_another_table() {
    #[derive(Row, Debug, PartialEq)]
    struct Song {
        name: String,
        #[resq(default)]
        artist: Option<String>,
        artist_number: i64,
    }

    #[derive(Row, Debug, PartialEq)]
    struct Disc {
        name: String,
        songs: Vec<Song>,
    }

    let discs = all!(
        Disc,
        "SELECT b.Name, t.Name, a.Name AS artist, a.ArtistId AS artist_number
         FROM Album b JOIN Track t USING (AlbumId) JOIN Artist a USING (ArtistId) WHERE AlbumId = 11"
    );
    let song = Song {
        name: "Solo".into(),
        artist: Some("Ada".into()),
        artist_number: 3,
    };
    assert_eq!(
        discs,
        [Disc {
            name: "Other".into(),
            songs: vec![song]
        }]
    );
}

#[test]
fn columns_of_a_join_in_parentheses_keep_their_names() {
    let db = database();
    let rows = query!(
        (Name, Option<Name>, Option<Name>),
        "SELECT a.Name, b.Name, t.Name FROM Artist a
         LEFT JOIN (Album b JOIN Track t ON t.AlbumId = b.AlbumId) ON b.ArtistId = a.ArtistId
         WHERE a.ArtistId = 3"
    );
    let (_, album, track) = rows.fetch_one(&db).wait().unwrap();
    assert_eq!(
        [album.unwrap().name, track.unwrap().name],
        ["Other", "Solo"]
    );
    let track = query!(
        "SELECT t.Name FROM Artist a JOIN (Album b JOIN Track t ON t.AlbumId = b.AlbumId)
         ON b.ArtistId = a.ArtistId WHERE a.ArtistId = 3"
    );
    assert_eq!(track.fetch_one(&db).wait().unwrap().name, "Solo");
}

#[test]
fn a_plain_value_passes_over_the_columns_that_fields_read() {
    #[derive(Row, Debug, PartialEq)]
    struct Counted {
        name: String,
        albums: i64,
    }

    let rows = all!(
        (Counted, i64),
        "SELECT a.Name, count(*) AS albums, max(AlbumId) AS last
         FROM Artist a JOIN Album USING (ArtistId) WHERE ArtistId = 1 GROUP BY ArtistId"
    );
    assert_eq!(
        rows,
        [(
            Counted {
                name: "Ada".into(),
                albums: 2
            },
            12
        )]
    );
}

#[test]
fn a_struct_is_never_present_by_another_tables_match() {
    #[derive(Row, Debug)]
    struct Title {
        #[resq(rename = "title")]
        _text: String,
    }

    let db = database();
    let query = resq::sql(
        "SELECT a.Name, w.AwardId, b.Name AS title
         FROM Artist a LEFT JOIN Award w USING (ArtistId) JOIN Album b USING (ArtistId)",
    );
    crate::refusal(query.fetch_all::<(Name, Option<Title>)>(&db), "title");
}
