//! Users' text as a full-text query.

use resq::{fts5_query, sql};

use crate::fixture::Fixture;

fn search(db: &Fixture, text: &str) -> Vec<i64> {
    let query =
        sql("SELECT rowid FROM notes WHERE notes MATCH ? ORDER BY rowid").bind(fts5_query(text));
    (query.fetch_all(&**db).wait()).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

#[test]
fn every_word_is_a_prefix_and_none_is_an_operator() {
    let db = Fixture::new();
    db.write(r#"INSERT INTO notes (rowid, body) VALUES (2, 'Don''t e-mail "the" fox'), (3, 'Rød or not: near')"#);
    let cases: [(&str, &[i64]); 12] = [
        ("fo", &[1, 2]),
        ("  fo\tre\n", &[1]),
        ("don't", &[2]),
        ("e-ma", &[2]),
        ("\"the", &[2]),
        ("fox - ", &[1, 2]),
        ("fox\0red", &[1]),
        ("OR NOT NEAR(", &[3]),
        ("RØ", &[3]),
        ("body:fox", &[]),
        ("", &[]),
        ("* ", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(search(&db, text), expected, "{text:?}");
    }
    assert_eq!(search(&db, &"fox ".repeat(1000)), [1, 2]);
}

#[test]
fn no_text_is_a_syntax_error() {
    let (db, mut random) = (Fixture::new(), fastrand::Rng::with_seed(1));
    let pieces: Vec<_> = "\"|'|*|^|(|)|{|}|:|-|+|,| |\0|AND|NEAR|fox|é|\u{1a}|\\"
        .split('|')
        .collect();
    for _ in 0..500 {
        let text: String = (0..random.usize(..8))
            .map(|_| *random.choice(&pieces).unwrap())
            .collect();
        search(&db, &text);
    }
}
