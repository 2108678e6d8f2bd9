use resq_analysis::{Argument, Expansion, check, expand_fragments};

use crate::{Crate, SCHEMA, named, request};

const CONFIG: &str = r#"
[fragments]
columns = "id, name"
either = "id = 1 OR email = :email"
both = "{either} AND name > ''"
sum = "id + 1"
aliased = "id + 1 AS next"
counted = "count(*)"
optional = "{id = :id}"
rename = "name = upper(name)"
order = "id DESC -- newest first"
typo = """
    id > 0
    AND nmae = ''"""
loops = "1 + {again}"
again = "{loops}"
positional = "id = ?"
x2 = "{sum} + {sum}"
x8 = "{x2} + {x2} + {x2} + {x2}"
x64 = "{x8} + {x8} + {x8} + {x8} + {x8} + {x8} + {x8} + {x8}"
x512 = "{x64} + {x64} + {x64} + {x64} + {x64} + {x64} + {x64} + {x64}"
"#;

/// The SQL that runs, with its white space tidied, or the error as it is shown.
fn expanded(sql: &str, arguments: &[Argument]) -> Result<String, String> {
    let files = [("migrations/1_schema.sql", SCHEMA), ("resq.toml", CONFIG)];
    let (project, mut sql) = (Crate::with(&files).load(), Expansion::new(sql.to_owned()));
    expand_fragments(&project, &mut sql, arguments)
        .and_then(|()| check(&project, request(sql.text(), arguments)))
        .map(|query| query.sql.split_whitespace().collect::<Vec<_>>().join(" "))
        .map_err(|mistake| sql.render(&mistake, None))
}

#[test]
fn only_an_expression_that_an_operator_could_split_gets_parentheses() {
    for (written, expected) in [
        ("SELECT{columns}FROM users", "SELECT id, name FROM users"),
        (
            "SELECT {aliased} FROM users",
            "SELECT id + 1 AS next FROM users",
        ),
        (
            "SELECT {sum} * 2 AS n FROM users",
            "SELECT (id + 1) * 2 AS n FROM users",
        ),
        (
            "SELECT {counted} OVER () AS n",
            "SELECT count(*) OVER () AS n",
        ),
        (
            "DELETE FROM users WHERE NOT {both}",
            "DELETE FROM users WHERE NOT ((id = 1 OR email = ?1) AND name > '')",
        ),
        (
            "DELETE FROM users WHERE {optional}",
            "DELETE FROM users WHERE (id = ?1)",
        ),
        (
            "UPDATE users SET {rename}, {{rename} IF :twice} WHERE {rename}",
            "UPDATE users SET name = upper(name) , name = upper(name) WHERE (name = upper(name))",
        ),
        (
            "SELECT '{sum}' AS s -- {sum}",
            "SELECT '{sum}' AS s -- {sum}",
        ),
    ] {
        assert_eq!(expanded(written, &[]).unwrap(), expected);
    }
}

#[test]
fn a_comment_at_the_end_of_a_fragment_swallows_nothing() {
    let error = expanded("SELECT id FROM users ORDER BY {order}, nmae", &[]).unwrap_err();
    assert!(error.contains("`nmae`"), "{error}");
}

#[test]
fn a_sort_order_hides_a_fragment_of_its_name() {
    let sql = expanded(
        "SELECT id FROM users ORDER BY {order}",
        &[named("order", &["name"])],
    );
    assert_eq!(sql.unwrap(), "SELECT id FROM users ORDER BY name");
}

#[test]
fn a_mistake_is_shown_where_it_was_written() {
    let error = expanded("SELECT id FROM users WHERE {typo}", &[]).unwrap_err();
    let place = "in the fragment `typo` of resq.toml:\n2 | AND nmae = '')\n  |     ^^^^";
    assert!(error.ends_with(place), "{error}");
    let error = expanded("SELECT {columns} FROM users\nWHERE {both} AND emial", &[]).unwrap_err();
    let place = "\n2 | WHERE {both} AND emial\n  |                  ^^^^^";
    assert!(error.ends_with(place), "{error}");
}

#[test]
fn a_fragment_that_cannot_be_used_is_refused() {
    for (name, reason) in [
        ("eihter", "did you mean `either`?"),
        ("unheard_of", "under `[fragments]`"),
        ("loops", "`loops` contains itself"),
        ("positional", "holds `?`"),
        ("x512", "at most 500"),
    ] {
        let error = expanded(&format!("SELECT id FROM users WHERE {{{name}}}"), &[]).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}
