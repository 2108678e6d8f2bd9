//! `resq::sql` with names, lists and fragments.

use resq::{Database, ErrorKind, Sql, sql};

use crate::support::{add_team, database, teams};

fn with_teams() -> Database {
    let db = database();
    for name in ["red", "green", "blue"] {
        add_team(&db, name).wait().unwrap();
    }
    db
}

/// The ids of the teams that meet `condition`.
fn ids(db: &Database, condition: Sql) -> Vec<i64> {
    let select = sql("SELECT id FROM teams WHERE").push(condition);
    select.push("ORDER BY id").fetch_all(db).wait().unwrap()
}

#[test]
fn names_are_bound_in_any_order_and_beside_positions() {
    let row = sql("SELECT :a, ?, @b, $a, ':a' /* :no */")
        .bind_named(":b", 2)
        .bind_named("a", 1)
        .bind("x");
    let row: (i64, String, i64, i64, String) = row.fetch_one(&database()).wait().unwrap();
    assert_eq!(row, (1, "x".into(), 2, 1, ":a".into()));
}

#[test]
fn a_list_has_any_length() {
    let db = with_teams();
    assert_eq!(
        ids(
            &db,
            sql("id > ? AND id IN (?)").bind(1).bind_list(0..100_000)
        ),
        [2, 3]
    );
    assert_eq!(
        ids(&db, sql("id NOT IN (?)").bind_list([0_i64; 0])),
        [1, 2, 3]
    );
    let either = sql("name IN (:names) OR upper(name) IN ( :names )");
    assert_eq!(
        ids(&db, either.bind_named_list("names", ["red", "BLUE"])),
        [1, 3]
    );
    assert_eq!(ids(&db, sql("id IN (:one)").bind_named("one", 2)), [2]);
}

#[test]
fn each_fragment_numbers_and_names_its_own_placeholders() {
    let fragments = [
        sql("?2 - ?1").bind(1).bind(10),
        sql("-$1 + $2").bind(2).bind(20),
        sql(":n -- a comment").bind_named("n", 3),
        sql(":n").bind_named("n", 4),
        sql(":late + :late"),
        sql(":late * ?"),
    ];
    let select = sql("SELECT").push(Sql::join(",", fragments));
    let row = select.bind_named("late", 5).bind(6).fetch_one(&database());
    let row: (i64, i64, i64, i64, i64, i64) = row.wait().unwrap();
    assert_eq!(row, (9, 18, 3, 4, 10, 30));
}

#[test]
fn conditions_nest_with_their_own_precedence() {
    let db = with_teams();
    let either = || sql("id = 1 OR id = ?").bind(2);
    assert_eq!(ids(&db, Sql::all([either(), sql("id > 1")])), [2]);
    assert_eq!(
        ids(&db, sql("NOT").push(Sql::any([either(), sql("0")]))),
        [3]
    );
    assert_eq!(ids(&db, Sql::all(Vec::<Sql>::new())), [1, 2, 3]);
    let many = (3..1500).map(|id| sql("id = ?").bind(id));
    assert_eq!(ids(&db, Sql::any(many)), [3]);
    assert!(ids(&db, Sql::any(Vec::<Sql>::new())).is_empty());
}

#[test]
fn any_text_is_one_identifier() {
    let db = with_teams();
    for name in [
        "order",
        "a`b",
        "a\"b' --",
        "?",
        ":x",
        "/*",
        "x`); DROP TABLE teams; --",
        "é",
        "",
    ] {
        let name = || Sql::identifier(name);
        let create = sql("CREATE TABLE")
            .push(name())
            .push("(")
            .push(name())
            .push(")");
        create.execute(&db).wait().unwrap();
        let insert = sql("INSERT INTO").push(name()).push("VALUES (?)").bind(7);
        db.batch([insert]).wait().unwrap();
        let select = sql("SELECT").push(name()).push("FROM").push(name());
        assert_eq!(select.fetch_all::<i64>(&db).wait().unwrap(), [7]);
    }
    assert_eq!(teams(&db).len(), 3);
}

#[test]
fn each_mistake_is_named_and_nothing_runs() {
    let db = with_teams();
    let delete = |condition: Sql| sql("DELETE FROM teams WHERE").push(condition);
    for (statement, reason) in [
        (
            delete(sql("id = :id")),
            "placeholder 1, `:id`, is not bound",
        ),
        (
            delete(sql("id = :id")).bind_named("di", 1),
            "no placeholder `:di`",
        ),
        (
            delete(sql(":a").bind_named("a", 1).bind_named("a", 2)),
            "still unbound",
        ),
        (
            delete(sql("?").bind(1).bind(2)),
            "no placeholder is left for argument 2",
        ),
        (delete(sql("id = ?").bind_list([1])), "alone in `IN (...)`"),
        (
            delete(sql("?99999999999999999999").bind(1)),
            "from 1 to 32766",
        ),
        (
            delete(sql("'").push(Sql::identifier("' OR 1 --"))),
            "close its quotes",
        ),
        (delete(sql("$2 = $1").bind(1).bind(1)), "write `?2`"),
        (delete(Sql::identifier("a\0b")), "NUL"),
    ] {
        let error = statement.execute(&db).wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Misuse, "{error}");
        assert!(error.to_string().contains(reason), "{error}");
    }
    // In double quotes, SQLite could take an unknown name for a string.
    let unknown = delete(Sql::identifier("nmae").push("<> ''")).execute(&db);
    assert!(
        unknown
            .wait()
            .unwrap_err()
            .to_string()
            .contains("no such column: nmae")
    );
    let too_large = delete(sql("id IN (?)").bind_list([1, u64::MAX])).execute(&db);
    assert_eq!(too_large.wait().unwrap_err().kind(), ErrorKind::Encode);
    assert_eq!(teams(&db).len(), 3);
}

#[tokio::test]
async fn a_built_statement_can_be_followed() {
    let db = with_teams();
    let wanted = sql("name IN (?)").bind_list(["red", "pink"]);
    let mut found = sql("SELECT id FROM teams WHERE")
        .push(wanted)
        .push("ORDER BY id")
        .subscribe::<i64>(&db);
    assert_eq!(found.next().await.unwrap().unwrap(), [1]);
    add_team(&db, "pink").await.unwrap();
    assert_eq!(found.next().await.unwrap().unwrap(), [1, 4]);
}
