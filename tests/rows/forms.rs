//! Generated structs, derived structs, tuples and single values.

use resq::{Database, Row, Value};

use crate::{database, refusal};

#[derive(Row, Debug, PartialEq)]
struct Artist {
    name: String,
    artist_id: u8,
}

impl Artist {
    fn first(db: &Database) -> Self {
        query!(Self, "SELECT * FROM Artist")
            .fetch_one(db)
            .wait()
            .unwrap()
    }
}

#[test]
fn a_derived_struct_finds_its_columns_by_name_and_ignores_the_rest() {
    let db = database();
    let ada = Artist {
        name: "Ada".into(),
        artist_id: 1,
    };
    assert_eq!(Artist::first(&db), ada);
    assert_eq!(
        resq::sql("SELECT * FROM Artist")
            .fetch_one::<Artist>(&db)
            .wait()
            .unwrap(),
        ada
    );
}

#[test]
fn the_generated_struct_is_debug_clone_and_comparable() {
    let db = database();
    let rows = query!("SELECT ArtistId, Country FROM Artist")
        .fetch_all(&db)
        .wait()
        .unwrap();
    assert_eq!(
        format!("{:?}", rows[0]),
        r#"QueryRow { artist_id: 1, country: Some("NO") }"#
    );
    assert_eq!(rows[0].clone(), rows[0]);
    assert_ne!(rows[0], rows[1]);
}

#[test]
fn keywords_and_phrases_become_fields() {
    let query = query!(r#"SELECT 1 AS type, 2 AS self, 3 AS "Two Words", 4 AS gen, 5 AS "Größe""#);
    let row = query.fetch_one(&database()).wait().unwrap();
    assert_eq!(
        [row.r#type, row.self_, row.two_words, row.r#gen, row.größe],
        [1, 2, 3, 4, 5]
    );
}

#[test]
fn an_override_changes_the_fields_type() {
    let db = database();
    let query = query!(r#"SELECT AlbumId AS "id: u8", Year AS "year: Option<u16>" FROM Album"#);
    let row = query.fetch_one(&db).wait().unwrap();
    assert_eq!((row.id, row.year), (10_u8, Some(1990_u16)));
    let query = query!(u16, r#"SELECT Year AS "year!: _" FROM Album"#);
    assert!(refusal(query.fetch_all(&db), "year").contains("found NULL"));
}

#[test]
fn tuples_and_single_values_go_by_position() {
    type Pair = (Option<String>, i64);
    let db = database();
    let pair = query!(Pair, "SELECT Country, ArtistId FROM Artist").fetch_one(&db);
    assert_eq!(pair.wait().unwrap(), (Some("NO".into()), 1));
    let mixed = query!(
        (i64, i64, String),
        "SELECT a.ArtistId, AlbumId, a.Name FROM Artist a JOIN Album USING (ArtistId) ORDER BY 2"
    );
    assert_eq!(mixed.fetch_one(&db).wait().unwrap(), (1, 10, "Ada".into()));
    let values = query!(Value, "SELECT Country FROM Artist LIMIT 2").fetch_all(&db);
    assert_eq!(
        values.wait().unwrap(),
        [Value::Text("NO".into()), Value::Null]
    );
}

#[test]
fn generic_code_is_checked_when_it_runs() {
    #[derive(Row, Debug, PartialEq)]
    struct Named<T> {
        name: T,
    }

    fn load<T: Row + Send + 'static>(db: &Database) -> resq::Call<'_, T> {
        query!(T, "SELECT ArtistId, Name FROM Artist").fetch_one(db)
    }

    fn load_name<T: Row + Send + 'static>(db: &Database) -> resq::Call<'_, Named<T>> {
        query!(Named<T>, "SELECT Name FROM Artist").fetch_one(db)
    }

    let db = database();
    assert_eq!(load::<Artist>(&db).wait().unwrap().artist_id, 1);
    assert_eq!(
        load::<(i64, String)>(&db).wait().unwrap(),
        (1, "Ada".into())
    );
    assert_eq!(load_name::<String>(&db).wait().unwrap().name, "Ada");
    refusal(load_name::<i64>(&db), "Name");
    let concrete = query!(Named<Box<str>>, "SELECT Name FROM Artist").fetch_one(&db);
    assert_eq!(&*concrete.wait().unwrap().name, "Ada");
}

#[test]
fn a_mismatch_in_run_time_sql_names_the_column_even_with_no_rows() {
    let db = database();
    let artists = |sql: &str| resq::sql(sql).fetch_all::<Artist>(&db);
    let missing = refusal(artists("SELECT Name FROM Artist WHERE 0"), "artist_id");
    assert!(missing.contains("no such column"), "{missing}");
    let twice = refusal(artists("SELECT a.*, b.Name FROM Artist a, Album b"), "name");
    assert!(twice.contains("several columns"), "{twice}");
    refusal(artists("SELECT 300 AS ArtistId, '' AS Name"), "ArtistId");
    refusal(
        resq::sql("SELECT 1 AS a, 2 AS b").fetch_all::<i64>(&db),
        "b",
    );
    let short = resq::sql("SELECT 1")
        .fetch_all::<(i64, i64)>(&db)
        .wait()
        .unwrap_err();
    assert!(short.to_string().contains("too few columns"), "{short}");
}

#[test]
fn one_statement_serves_each_row_type_and_follows_the_schema() {
    #[derive(Row, Debug, PartialEq)]
    struct Forward {
        low: i64,
        high: i64,
    }

    #[derive(Row, Debug, PartialEq)]
    struct Backward {
        high: i64,
        low: i64,
    }

    // Blocking calls from one thread all use the same reader, and so the same statement.
    let db = crate::open("CREATE VIEW bounds AS SELECT 1 AS low, 2 AS high");
    let bounds = || resq::sql("SELECT * FROM bounds");
    let forward = || bounds().fetch_one::<Forward>(&db).wait().unwrap();
    let backward = || bounds().fetch_one::<Backward>(&db).wait().unwrap();
    for _ in 0..2 {
        assert_eq!(backward(), Backward { high: 2, low: 1 });
        assert_eq!(forward(), Forward { low: 1, high: 2 });
    }
    let swap = "DROP VIEW bounds; CREATE VIEW bounds AS SELECT 2 AS high, 1 AS low";
    db.execute_script(swap).wait().unwrap();
    assert_eq!(forward(), Forward { low: 1, high: 2 });
}

#[test]
fn unquoted_names_of_any_script_become_fields() {
    let row = query!(
        "SELECT prénom, संख्या, _id, id FROM (SELECT 1 AS prénom, 2 AS संख्या, 3 AS _id, 4 AS id)"
    );
    let row = row.fetch_one(&database()).wait().unwrap();
    let fields = [row.prénom, row.संख्या, row._id, row.id];
    assert_eq!(fields, [1, 2, 3, 4]);
}

#[test]
fn the_least_integer_is_an_integer() {
    let least = query!("SELECT -9223372036854775808 AS n").fetch_one(&database());
    assert_eq!(least.wait().unwrap().n, i64::MIN);
}

#[test]
fn a_generated_row_can_have_more_fields_than_a_tuple() -> resq::Result<()> {
    let db = resq::Database::open_temporary().wait()?;
    let select = query!(
        r#"SELECT 0 AS c0, 1 AS c1, 2 AS c2, 3 AS c3, 4 AS c4, 5 AS c5, 6 AS c6, 7 AS c7, 8 AS c8,
                  9 AS c9, 10 AS c10, 11 AS c11, 12 AS c12, 13 AS c13, 14 AS c14, 15 AS c15, 16 AS c16,
                  17 AS "c17: u8", {SELECT 18 AS n} AS c18"#
    );
    let row = select.fetch_one(&db).wait()?;
    assert_eq!((row.c0, row.c15, row.c16, row.c17), (0, 15, 16, 17));
    let numbers: Vec<_> = (0..18).map(|n| format!(r#""c{n}":{n}"#)).collect();
    assert_eq!(
        serde_json::to_string(&row).unwrap(),
        format!(r#"{{{},"c18":[{{"n":18}}]}}"#, numbers.join(","))
    );
    Ok(())
}

#[test]
fn generated_rows_differ_by_any_field() -> resq::Result<()> {
    #[expect(
        dead_code,
        non_camel_case_types,
        reason = "the expansion must not see it"
    )]
    struct bool;

    let db = database();
    let row = |n: i64, blob: &[u8], small: i64, child: i64| {
        query!(
            r#"SELECT :n + 0 AS self, nullif(CAST(:blob AS BLOB), x'') AS "blob?: Vec<u8>", :small + 0 AS "small!: u8",
                      {SELECT :child + 0 AS "id!: i64"} AS children"#
        )
        .fetch_one(&db)
        .wait()
    };
    let first = row(1, b"a", 2, 3)?;
    assert_eq!(first.clone(), row(1, b"a", 2, 3)?);
    assert_ne!(first, row(0, b"a", 2, 3)?);
    assert_ne!(first, row(1, b"", 2, 3)?);
    assert_ne!(first, row(1, b"a", 0, 3)?);
    assert_ne!(first, row(1, b"a", 2, 0)?);
    assert_eq!(
        format!("{first:?}"),
        "QueryRow { self_: 1, blob: Some([97]), small: 2, children: [QueryChild1 { id: 3 }] }"
    );
    assert_eq!(
        serde_json::to_string(&first).unwrap(),
        r#"{"self":1,"blob":"YQ==","small":2,"children":[{"id":3}]}"#
    );
    Ok(())
}
