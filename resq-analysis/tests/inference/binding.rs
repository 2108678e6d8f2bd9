//! The bound tree: what names mean, and where each part stands in the text.

use std::collections::HashSet;

use resq_analysis::bind::{
    CallKind, Expr, ExprKind, FromItem, Operator, Query, Relation, Select, Span, Statement, Tree,
    bind,
};
use resq_analysis::{Affinity, Declarations};

use crate::generator::{Generator, SCHEMA};
use crate::shop::{Database, numbered};

const TABLES: &str = "
    CREATE TABLE a (id INTEGER PRIMARY KEY, x TEXT COLLATE NOCASE, y REAL);
    CREATE INDEX by_y ON a (y);
    CREATE TABLE b (id TEXT, a_id INTEGER, z);
    CREATE VIEW v AS SELECT x, y + 1 AS next FROM a /* é */ WHERE y > 0;";

fn with_tree(sql: &str, check: impl FnOnce(&Tree, &Query, &Select)) {
    let database = Database::new(TABLES, Declarations::default());
    database.connection.prepare(sql).unwrap();
    let tree = bind(&database.schema, sql).unwrap();
    let Statement::Query(query) = &tree.statement else {
        panic!("{sql} is no query");
    };
    check(&tree, query, query.selects().next().unwrap());
}

fn texts<'a>(tree: &Tree<'a>, spans: impl IntoIterator<Item = Span>) -> Vec<&'a str> {
    spans.into_iter().map(|span| tree.sql(span)).collect()
}

/// `source.column`, or `?` for anything else.
fn meaning(tree: &Tree, expr: &Expr) -> String {
    expr.column().map_or("?".to_owned(), |column| {
        let source = tree.sources[column.source].name.as_deref();
        format!("{}.{}", source.unwrap_or(""), tree.sources[column].name)
    })
}

#[test]
fn each_clause_has_the_span_of_its_text() {
    let sql = "WITH c (n) AS (SELECT 'é') -- first
        SELECT DISTINCT (y + 1) * 2 twice, sum(z) FILTER (WHERE z > 0), b.*
        FROM main.a AS t INDEXED BY by_y LEFT JOIN b ON a_id = t.id, c
        WHERE (y > ?1 OR x ISNULL) AND n NOT IN (1, 2) GROUP BY 1 HAVING count(*) > 1
        ORDER BY twice COLLATE BINARY DESC NULLS FIRST, y LIMIT 5, ?2; -- last";
    with_tree(sql, |tree, query, select| {
        let clauses = select.clauses;
        assert_eq!(
            texts(
                tree,
                [
                    query.with_clause,
                    clauses.group_by,
                    clauses.having,
                    query.limit_clause
                ]
            ),
            [
                "WITH c (n) AS (SELECT 'é')",
                "GROUP BY 1",
                "HAVING count(*) > 1",
                "LIMIT 5, ?2"
            ]
        );
        assert_eq!(
            texts(tree, select.outputs[..3].iter().map(|output| output.span)),
            ["(y + 1) * 2 twice", "sum(z) FILTER (WHERE z > 0)", "b.*"]
        );
        let joins = &select.from.as_ref().unwrap().items;
        assert_eq!(
            texts(tree, joins.iter().map(|join| join.span)),
            [
                "main.a AS t INDEXED BY by_y",
                "LEFT JOIN b ON a_id = t.id",
                ", c"
            ]
        );
        let FromItem::Source(first) = joins[0].item else {
            panic!("{joins:?}");
        };
        assert_eq!(tree.sql(tree.sources[first].relation_span), "main.a");
        let conjuncts = select.filter.as_ref().unwrap().conjuncts();
        assert_eq!(
            texts(tree, conjuncts.iter().map(|term| term.span)),
            ["y > ?1 OR x ISNULL", "n NOT IN (1, 2)"]
        );
        let order = query.order_by.iter();
        assert_eq!(
            Vec::from_iter(order.map(|term| (
                tree.sql(term.span),
                term.descending,
                term.nulls_first
            ))),
            [
                ("twice COLLATE BINARY DESC NULLS FIRST", true, true),
                ("y", false, true)
            ]
        );
        let limit = query.limit.as_ref().unwrap();
        let offset = limit.offset.as_ref().unwrap();
        assert_eq!(texts(tree, [limit.count.span, offset.span]), ["?2", "5"]);
    });
}

#[test]
fn an_absent_clause_is_empty_where_it_could_be_inserted() {
    let sql = "SELECT x FROM a /* all */ GROUP BY x -- end";
    with_tree(sql, |_, query, select| {
        let after = |text: &str| sql.find(text).unwrap() + text.len();
        assert_eq!(query.with_clause.range(), 0..0);
        assert_eq!(
            select.clauses.filter.range(),
            after("FROM a")..after("FROM a")
        );
        assert_eq!(query.limit_clause.range(), after("BY x")..after("BY x"));
    });
}

#[test]
fn each_use_of_a_view_or_common_table_has_its_own_body() {
    let sql = "WITH c AS (SELECT z FROM b) SELECT 1 FROM v, v AS w, c, c AS d";
    with_tree(sql, |tree, _, select| {
        let sources = select.from.as_ref().unwrap().sources();
        let bodies = sources.iter().map(|id| tree.sources[*id].body().unwrap());
        let view = "SELECT x, y + 1 AS next FROM a /* é */ WHERE y > 0";
        assert_eq!(
            texts(tree, bodies.map(|body| body.span)),
            [view, view, "SELECT z FROM b", "SELECT z FROM b"]
        );
        let is_table = |relation: &Relation| matches!(relation, Relation::Table(_));
        let tables = tree.sources.iter().filter(|(_, s)| is_table(&s.relation));
        assert_eq!(tables.count(), 4);
    });
}

#[test]
fn names_mean_what_they_do_to_sqlite() {
    for (sql, outputs, order) in [
        (
            "SELECT x AS y FROM a ORDER BY y, a.y, +1",
            "a.x",
            "a.x a.y a.x",
        ),
        (
            "SELECT b.* FROM a, b ORDER BY id",
            "b.id b.a_id b.z",
            "b.id",
        ),
        (
            "SELECT id, a.oid, b.oid FROM a RIGHT JOIN b USING (id)",
            "b.id a.id b.rowid",
            "",
        ),
        (
            "SELECT a.*, * FROM a RIGHT JOIN b USING (id)",
            "a.id a.x a.y b.id a.x a.y b.a_id b.z",
            "",
        ),
        ("SELECT id FROM a FULL JOIN b USING (id)", ".id", ""),
        (
            "SELECT y, x FROM a UNION SELECT id, z FROM b ORDER BY x, z",
            "a.y a.x",
            "a.x ?",
        ),
        (
            "SELECT \"y+1\", \"x:1\" FROM (SELECT y+1, x, x FROM a)",
            "? ?",
            "",
        ),
    ] {
        with_tree(sql, |tree, query, select| {
            let found = select.outputs.iter().map(|o| meaning(tree, &o.expr));
            assert_eq!(Vec::from_iter(found).join(" "), outputs, "{sql}");
            let found = query.order_by.iter().map(|key| meaning(tree, &key.expr));
            assert_eq!(Vec::from_iter(found).join(" "), order, "{sql}");
        });
    }
}

#[test]
fn a_subquery_lists_its_references_to_outer_queries() {
    let sql = "SELECT (SELECT z FROM b WHERE a_id = a.id AND EXISTS (SELECT 1 WHERE z > y)),
                      (SELECT max(id) FROM a) FROM a";
    with_tree(sql, |tree, query, select| {
        let references = |index: usize| match &select.outputs[index].expr.kind {
            ExprKind::Subquery(inner) => texts(tree, inner.outer_references.iter().map(|r| r.span)),
            other => panic!("{other:?}"),
        };
        assert_eq!(references(0), ["a.id", "y"]);
        assert!(references(1).is_empty() && query.outer_references.is_empty());
        assert!(!select.is_aggregate);
    });
}

#[test]
fn an_aggregate_belongs_to_the_query_whose_columns_it_reads() {
    with_tree("SELECT (SELECT sum(y) FROM b) FROM a", |tree, _, select| {
        let inner = tree.queries()[1].as_select().unwrap();
        let ExprKind::Call(call) = &inner.outputs[0].expr.kind else {
            panic!("{inner:?}");
        };
        assert!(matches!(call.kind, CallKind::Aggregate(owner) if owner == select.scope));
        assert!(select.is_aggregate && !inner.is_aggregate);
    });
}

#[test]
fn expressions_have_sqlites_affinity_and_collation() {
    use Affinity::{Integer, Real, Text};
    for (expr, affinity, collation) in [
        ("a.x", Some(Text), Some("NOCASE")),
        ("+a.x", None, Some("NOCASE")),
        ("CAST(a.x AS REAL)", Some(Real), Some("NOCASE")),
        ("a.x || ''", None, None),
        ("y COLLATE rtrim", Some(Real), Some("RTRIM")),
        ("lower(a.x COLLATE rtrim) || ''", None, Some("RTRIM")),
        ("(SELECT x FROM a)", Some(Text), None),
        ("id", Some(Integer), None),
        ("v.x", Some(Text), Some("NOCASE")),
        ("next", None, Some("BINARY")),
    ] {
        with_tree(&format!("SELECT {expr} FROM a, v"), |tree, _, select| {
            let found = tree.comparison(&select.outputs[0].expr).unwrap();
            assert_eq!(
                (found.affinity, found.collation),
                (affinity, collation),
                "{expr}"
            );
        });
    }
}

/// A span that is off by a token, or a wrong precedence, gives other SQL or none.
#[test]
fn parentheses_around_every_expression_leave_the_program_as_it_is() {
    let database = Database::new(SCHEMA, Declarations::default());
    let program = |sql: &str| {
        let mut statement = database.connection.prepare(&format!("EXPLAIN {sql}"))?;
        let step = |row: &rusqlite::Row| <(i64, String, i64, i64, i64)>::try_from(row);
        let steps = statement.raw_query().mapped(step);
        steps.collect::<rusqlite::Result<Vec<_>>>()
    };
    let mut wrapped = 0;
    for seed in 0..500 {
        let sql = numbered(&Generator::new(seed).statement());
        let Ok(expected) = program(&sql) else {
            continue;
        };
        let tree = bind(&database.schema, &sql).unwrap_or_else(|| panic!("{sql}"));
        let roots = tree.queries().into_iter().flat_map(Query::expressions);
        let mut spans = HashSet::new();
        let mut exists_operands = HashSet::new();
        for expr in roots.flat_map(Expr::descendants) {
            match &expr.kind {
                ExprKind::Table(_) => continue,
                ExprKind::Operation(Operator::Exists, query) => {
                    _ = exists_operands.insert(query[0].span)
                }
                _ => {}
            }
            if expr.span.text == 0 && !tree.sql(expr.span).ends_with('*') {
                spans.insert(expr.span);
            }
        }
        let spans = spans.difference(&exists_operands);
        let mut marks = Vec::from_iter(spans.flat_map(|span| [(span.start, '('), (span.end, ')')]));
        marks.sort();
        let mut edited = sql.clone();
        marks
            .iter()
            .rev()
            .for_each(|(at, mark)| edited.insert(*at, *mark));
        assert_eq!(program(&edited).as_ref(), Ok(&expected), "{sql}\n{edited}");
        wrapped += marks.len() / 2;
    }
    assert!(wrapped > 5000, "{wrapped}");
}
