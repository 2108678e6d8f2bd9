//! What the builder sets up on every connection, and the way to the raw one.

use resq::rusqlite::functions::FunctionFlags;
use resq::{Database, ErrorKind, sql};

use crate::support::*;

/// The answers of the writer and of both readers.
fn on_every_connection(db: &Database, select: &str) -> [i64; 3] {
    let mut tx = db.begin().wait().unwrap();
    let [mut first, mut second] = [(); 2].map(|()| db.snapshot().wait().unwrap());
    [
        number(&mut tx, select),
        number(&mut first, select),
        number(&mut second, select),
    ]
}

#[test]
fn functions_and_collations_are_on_every_connection() {
    let db = open(builder().readers(2).on_connect(|raw| {
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        raw.create_scalar_function("twice", 1, flags, |call| Ok(2 * call.get::<i64>(0)?))?;
        raw.create_collation("backwards", |a, b| b.cmp(a))
    }));
    let select = "SELECT twice(21) WHERE 'b' < 'a' COLLATE backwards";
    assert_eq!(on_every_connection(&db, select), [42; 3]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_extension_is_on_every_connection_but_sql_cannot_load_one() {
    let (folder, _) = new_path();
    let library = folder.path().join("answer.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/answer.c");
    let mut compile = std::process::Command::new("cc");
    compile
        .args(["-shared", "-fPIC", source, "-o"])
        .arg(&library);
    assert!(compile.status().unwrap().success());

    let path = library.clone();
    #[expect(unsafe_code, reason = "it is what rusqlite asks of a program")]
    // SAFETY: the library is the one compiled above.
    let loading =
        builder().on_connect(move |raw| unsafe { raw.load_extension(&path, None::<&str>) });
    let db = open(loading.readers(2));
    assert_eq!(on_every_connection(&db, "SELECT answer()"), [42; 3]);
    let from_sql = sql("SELECT load_extension(?)").bind(library.to_str());
    let error = from_sql.execute(&db).wait().unwrap_err();
    assert!(error.to_string().contains("not authorized"), "{error}");
}

#[test]
fn an_attached_file_is_on_every_connection_and_in_snapshots() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let db = open(builder().readers(2).attach("old \"data\"", &path));
    let table = r#""old ""data""".notes"#;
    db.execute_script(format!("CREATE TABLE {table} AS SELECT 1 AS n"))
        .wait()?;
    let select = format!("SELECT n FROM {table}");
    assert_eq!(on_every_connection(&db, &select), [1; 3]);
    let mut snapshot = db.snapshot().wait()?;
    sql(format!("UPDATE {table} SET n = 2"))
        .execute(&db)
        .wait()?;
    assert_eq!(
        (number(&mut snapshot, &select), number(&db, &select)),
        (1, 2)
    );
    Ok(())
}

#[test]
fn a_read_only_database_follows_the_file_and_refuses_writes() -> resq::Result<()> {
    let (folder, path) = new_path();
    let read_only = || builder().read_only(true).open(&path).wait();
    assert_eq!(kind(read_only()), ErrorKind::Io);
    assert!(files_in(&folder).is_empty());

    let owner = builder().open(&path).wait()?;
    let db = read_only()?;
    add_team(&owner, "red").wait()?;
    for refusal in [
        kind(add_team(&db, "blue").wait()),
        kind(db.batch([sql("DELETE FROM teams")]).wait()),
        kind(db.execute_script("DROP TABLE posts").wait()),
        kind(db.checkpoint().wait()),
    ] {
        assert_eq!(refusal, ErrorKind::ReadOnly);
    }
    assert_eq!(teams(&db), ["red"]);
    Ok(())
}

#[test]
fn streams_see_writes_through_the_raw_connection() -> resq::Result<()> {
    let db = database();
    let mut live = resq::stream!(String, "SELECT name FROM teams").subscribe(&db);
    assert!(live.blocking_next().unwrap()?.is_empty());
    let insert = db.with_connection(|raw| raw.execute("INSERT INTO teams VALUES (1, 'red')", []));
    assert_eq!(insert.wait()?, 1);
    assert_eq!(*live.blocking_next().unwrap()?, ["red"]);
    Ok(())
}

#[test]
#[allow(unsafe_code)]
fn streams_and_the_cache_see_what_a_function_writes_through_its_own_connection() -> resq::Result<()>
{
    let db = open(builder().on_connect(|connection| {
        connection.create_scalar_function("audit", 0, FunctionFlags::SQLITE_UTF8, |call| {
            // SAFETY: it is used only during this call, on this thread.
            let own = unsafe { call.get_connection()? };
            own.prepare_cached("INSERT INTO teams (name) VALUES (hex(randomblob(8)))")?
                .insert([])
        })
    }));
    let writes: [fn(&Database) -> resq::Result<()>; 3] = [
        |db| {
            sql("INSERT INTO users (name) VALUES (audit())")
                .execute(db)
                .wait()
                .map(drop)
        },
        |db| db.execute_script("SELECT audit()").wait(),
        |db| db.batch([sql("SELECT audit()")]).wait().map(drop),
    ];
    let mut live = resq::stream!(i64, "SELECT count(*) FROM teams")
        .one()
        .subscribe(&db);
    let cached = || {
        resq::query!(i64, "SELECT count(name) FROM teams")
            .fetch_cached(&db)
            .wait()
    };
    for (count, write) in (0..).zip(writes.iter().flat_map(|write| [write; 3])) {
        assert_eq!(
            [live.fresh().wait()?, cached()?[0], cached()?[0]],
            [count; 3]
        );
        write(&db)?;
    }
    assert_eq!(live.fresh().wait()?, 9);
    Ok(())
}
