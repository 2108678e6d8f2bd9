//! Generates queries of each shape that is maintained, and of their combinations.

use fastrand::Rng;

use super::vocabulary::*;

pub struct Family {
    pub name: &'static str,
    pub generate: fn(&mut Rng) -> String,
}

pub const FAMILIES: [Family; 14] = [
    Family {
        name: "lists",
        generate: |r| {
            let from = one_of(r, TABLES);
            list(r, from, false)
        },
    },
    Family {
        name: "joins",
        generate: |r| {
            let from = one_of(r, JOINS);
            list(r, from, false)
        },
    },
    Family {
        name: "subqueries",
        generate: |r| {
            let from = one_of(r, &[SALES, CUSTOMERS, JOINS[0]]);
            list(r, from, true)
        },
    },
    Family {
        name: "totals",
        generate: |r| {
            let from = any(r);
            totals(r, from)
        },
    },
    Family {
        name: "groups",
        generate: |r| {
            let from = any(r);
            groups(r, from, false)
        },
    },
    Family {
        name: "groups read again",
        generate: |r| {
            let from = one_of(r, &[SALES, CUSTOMERS, JOINS[2], JOINS[3]]);
            groups(r, from, true)
        },
    },
    Family {
        name: "distinct",
        generate: |r| {
            let from = any(r);
            distinct(r, from)
        },
    },
    Family {
        name: "views",
        generate: |r| {
            let from = one_of(r, DERIVED);
            any_shape(r, from)
        },
    },
    Family {
        name: "unions",
        generate: union,
    },
    Family {
        name: "nested",
        generate: nested,
    },
    Family {
        name: "alternatives",
        generate: alternatives,
    },
    Family {
        name: "best of each group",
        generate: best_of_each_group,
    },
    Family {
        name: "sets of groups",
        generate: sets_of_groups,
    },
    Family {
        name: "leaders",
        generate: leaders,
    },
];

pub fn one_of<T: Copy>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())]
}

fn any(random: &mut Rng) -> From {
    let kind = one_of(random, &[TABLES, JOINS]);
    one_of(random, kind)
}

fn some(
    random: &mut Rng,
    count: std::ops::Range<usize>,
    mut make: impl FnMut(&mut Rng) -> String,
) -> Vec<String> {
    (0..random.usize(count)).map(|_| make(random)).collect()
}

fn column(random: &mut Rng, from: From) -> String {
    let alias = one_of(random, from.2);
    one_of(random, columns_of(alias)).to_owned()
}

fn value(random: &mut Rng, from: From, has_subqueries: bool) -> String {
    let alias = one_of(random, from.2);
    if has_subqueries && random.bool() {
        return one_of(random, subqueries_of(alias)).to_owned();
    }
    column(random, from)
}

fn condition(random: &mut Rng, from: From) -> String {
    let test = one_of(
        random,
        &[
            "> 2",
            "< 7",
            "= 2",
            "= ?1",
            "IN (3, 1, 2)",
            "IN (4, 'paid', 'a')",
            "IS NULL",
            "IS NOT NULL",
            "<> 'open'",
            "= 'paid'",
            "LIKE '%a%'",
            "BETWEEN 2 AND 30",
            ">= ?1",
        ],
    );
    format!("{} {test}", column(random, from))
}

fn body(random: &mut Rng, from: From, has_subqueries: bool) -> String {
    let mut conditions = some(random, 0..3, |random| match random.u8(..6) {
        0 => format!(
            "({} OR {})",
            condition(random, from),
            condition(random, from)
        ),
        1 | 2 => condition(random, from),
        _ => String::new(),
    });
    if has_subqueries && random.bool() {
        conditions.push(one_of(random, subqueries_of(from.2[0])).to_owned());
    }
    conditions.retain(|condition| !condition.is_empty());
    format!("FROM {}{}", from.1, clause(" WHERE ", &conditions, " AND "))
}

fn clause(keyword: &str, items: &[String], separator: &str) -> String {
    match items {
        [] => String::new(),
        _ => format!("{keyword}{}", items.join(separator)),
    }
}

fn named(values: &[String]) -> String {
    let each = values
        .iter()
        .enumerate()
        .map(|(index, value)| format!("{value} AS v{index}"));
    Vec::from_iter(each).join(", ")
}

/// ORDER BY and LIMIT, or either, or neither.
fn ending(
    random: &mut Rng,
    width: usize,
    mut other_key: impl FnMut(&mut Rng) -> Option<String>,
) -> String {
    let terms = some(random, 0..3, |random| {
        let key = match (random.usize(..width), other_key(random)) {
            (_, Some(other)) if random.bool() && other != "1" => other,
            (index, _) if random.bool() => format!("v{index}"),
            (index, _) => (index + 1).to_string(),
        };
        format!(
            "{key}{}",
            one_of(
                random,
                &["", "", " DESC", " DESC", " NULLS LAST", " DESC NULLS FIRST"]
            )
        )
    });
    let limit = one_of(
        random,
        &[
            "",
            "",
            " LIMIT 1",
            " LIMIT 5",
            " LIMIT 12",
            " LIMIT ?1",
            " LIMIT 4 OFFSET 3",
            " LIMIT -1 OFFSET 2",
        ],
    );
    format!("{}{limit}", clause(" ORDER BY ", &terms, ", "))
}

fn list(random: &mut Rng, from: From, has_subqueries: bool) -> String {
    let values = some(random, 1..4, |random| value(random, from, has_subqueries));
    let body = body(random, from, has_subqueries);
    let ending = ending(random, values.len(), |random| {
        Some(value(random, from, has_subqueries))
    });
    format!("{}SELECT {} {body}{ending}", from.0, named(&values))
}

/// The first few sales, in an order that some writes turn upside down.
fn leaders(random: &mut Rng) -> String {
    let from = one_of(random, &[SALES, SALES, JOINS[0], JOINS[1]]);
    format!(
        "SELECT s.id, {} AS v FROM {} ORDER BY s.{} LIMIT {}",
        column(random, from),
        from.1,
        one_of(random, &RANKINGS),
        one_of(random, &["1", "?1", "4 OFFSET 3", "12"])
    )
}

/// A list under an OR that indexes can serve, so that SQLite may take its alternatives in turn.
fn alternatives(random: &mut Rng) -> String {
    let from = one_of(
        random,
        &[SALES, SALES, JOINS[0], JOINS[2], JOINS[3], TABLES[5]],
    );
    let table = one_of(random, from.2);
    let terms = some(random, 2..4, |random| {
        one_of(random, searches_of(table)).to_owned()
    });
    let values = some(random, 1..4, |random| column(random, from));
    let other = some(random, 0..2, |random| condition(random, from));
    format!(
        "SELECT {} FROM {} WHERE ({}){}{}",
        named(&values),
        from.1,
        terms.join(" OR "),
        clause(" AND ", &other, ""),
        ending(random, values.len(), |random| Some(column(random, from)))
    )
}

fn best_of_each_group(random: &mut Rng) -> String {
    let (from, test) = match random.u8(..4) {
        0 => (CUSTOMERS, "c.id IN (SELECT {}(customer)"),
        1 => (SALES, "s.amount IN (SELECT {}(amount)"),
        2 => (JOINS[0], "s.id NOT IN (SELECT {}(sales.id)"),
        _ => (JOINS[1], "s.id IN (SELECT {}(sales.id)"),
    };
    let test = format!(
        "{} FROM sales{} GROUP BY {}{})",
        test.replace("{}", one_of(random, &["min", "max"])),
        one_of(
            random,
            &[
                "",
                "",
                " WHERE amount > 3 OR price < 0",
                " JOIN notes ON sale = sales.id AND stars > 1",
                " WHERE NOT EXISTS (SELECT 1 FROM tags WHERE sale = sales.id)",
            ]
        ),
        one_of(random, &["customer", "status", "extra", "day, customer"]),
        one_of(random, &["", "", " HAVING count(*) > 1"]),
    );
    filtered_by(random, from, &test)
}

/// A list or a total of the rows that pass `test`, and perhaps other conditions.
fn filtered_by(random: &mut Rng, from: From, test: &str) -> String {
    let body = body(random, from, false);
    let link = if body.contains(" WHERE ") {
        "AND"
    } else {
        "WHERE"
    };
    if random.u8(..4) == 0 {
        return format!("SELECT {} {body} {link} {test}", aggregate(random, from));
    }
    let values = some(random, 1..3, |random| column(random, from));
    let ending = ending(random, values.len(), |random| Some(column(random, from)));
    format!("SELECT {} {body} {link} {test}{ending}", named(&values))
}

/// An IN over groups that depend on the order of their rows, or one that compares rows.
fn sets_of_groups(random: &mut Rng) -> String {
    let (from, probe) = one_of(
        random,
        &[
            (CUSTOMERS, "c.id"),
            (CUSTOMERS, "c.boss"),
            (SALES, "s.customer"),
            (JOINS[1], "s.amount"),
        ],
    );
    let key = one_of(random, &["customer", "customer", "amount"]);
    let value = one_of(
        random,
        &[
            "max(amount)",
            "min(id)",
            "count(*)",
            "sum(price)",
            "max(extra)",
            "length(group_concat(DISTINCT extra))",
            "substr(group_concat(amount), 1, 1) + 0",
            "doubled",
        ],
    );
    let rows = format!(
        "FROM sales{} GROUP BY {key}{}",
        one_of(
            random,
            &[
                "",
                "",
                " WHERE amount > 3 OR price < 0",
                " WHERE status = 'paid'"
            ]
        ),
        one_of(random, &["", "", ", status"])
    );
    let (not, other) = (one_of(random, &["", "", "", "NOT "]), column(random, from));
    let test = match random.u8(..6) {
        0 => format!("({probe}, {other}) {not}IN (SELECT {key}, {value} {rows})"),
        2 => format!("({probe}, {other}) {not}IN (SELECT DISTINCT {key}, {value} {rows})"),
        1 => format!("({other} > 2, {probe}) {not}IN (SELECT {value} > 4, {key} {rows})"),
        _ => format!("{probe} {not}IN (SELECT {key} {rows} HAVING {value} > 4)"),
    };
    filtered_by(random, from, &test)
}

fn aggregate(random: &mut Rng, from: From) -> String {
    let filter = if random.u8(..6) == 0 {
        format!(" FILTER (WHERE {})", condition(random, from))
    } else {
        String::new()
    };
    let call = match one_of(
        random,
        &[
            "*", "count", "distinct", "sum", "sum", "total", "avg", "min", "max",
        ],
    ) {
        "distinct" => format!("count(DISTINCT {}){filter}", column(random, from)),
        "*" => format!("count(*){filter}"),
        name => format!("{name}({}){filter}", column(random, from)),
    };
    match random.u8(..12) {
        0 => format!("{call} * 1.0 / count(*)"),
        1 => format!("coalesce({call}, ?1)"),
        2 => format!("CASE WHEN {call} > '2' THEN 'many' ELSE count(*) END"),
        _ => call,
    }
}

fn totals(random: &mut Rng, from: From) -> String {
    let mut values = some(random, 1..4, |random| aggregate(random, from));
    let gathers = ["group_concat(", "sum(DISTINCT ", "group_concat(DISTINCT "];
    let call = gathers.get(random.usize(..12));
    values.extend(call.map(|call| format!("{call}{})", column(random, from))));
    let having = one_of(random, &["", "", "", " HAVING count(*) % 2"]);
    let has_subqueries = random.u8(..4) == 0;
    format!(
        "{}SELECT {} {}{having}",
        from.0,
        named(&values),
        body(random, from, has_subqueries)
    )
}

/// The statement up to HAVING, and how many columns it has.
fn grouped(random: &mut Rng, from: From, gathers: bool) -> (String, usize) {
    let keys = match (gathers, from.2) {
        (true, [first, _]) => vec![format!("{first}.id")],
        _ => some(random, 1..3, |random| column(random, from)),
    };
    let mut values = keys[..random.usize(1..=keys.len())].to_vec();
    values.extend(some(random, 1..3, |random| aggregate(random, from)));
    let (argument, other) = (column(random, from), column(random, from));
    values.extend(
        match random.u8(..if gathers { 5 } else { 16 }) + if gathers { 0 } else { 5 } {
            0 => Some(format!("count(DISTINCT {argument})")),
            1 => Some(format!("group_concat({argument})")),
            2 => Some(format!("json_group_array(quote({argument}))")),
            3 => Some(format!("group_concat({argument} ORDER BY {other} DESC)")),
            4 => Some(format!("group_concat(DISTINCT {argument})")),
            5 => Some(argument),
            6 => Some(format!("{} || count(*)", keys[0])),
            7 => Some(format!("{} = max({other})", keys[0])),
            8 => Some(format!("count(*) > {}", keys[0])),
            _ => None,
        },
    );
    let having = match random.u8(..8) {
        0 => " HAVING count(*) > 1".to_owned(),
        1 => format!(" HAVING {} > ?1", aggregate(random, from)),
        2 => format!(" HAVING v0 <> '2' OR {} IS NULL", aggregate(random, from)),
        _ => String::new(),
    };
    let has_subqueries = random.u8(..6) == 0;
    let body = body(random, from, has_subqueries);
    (
        format!(
            "SELECT {} {body} GROUP BY {}{having}",
            named(&values),
            keys.join(", ")
        ),
        values.len(),
    )
}

fn groups(random: &mut Rng, from: From, gathers: bool) -> String {
    let (select, width) = grouped(random, from, gathers);
    format!(
        "{}{select}{}",
        from.0,
        ending(random, width, |random| Some(aggregate(random, from)))
    )
}

fn distinct(random: &mut Rng, from: From) -> String {
    let values = some(random, 1..3, |random| column(random, from));
    let body = body(random, from, false);
    format!(
        "{}SELECT DISTINCT {} {body}{}",
        from.0,
        named(&values),
        ending(random, values.len(), |_| None)
    )
}

fn any_shape(random: &mut Rng, from: From) -> String {
    let has_subqueries = random.u8(..4) == 0;
    match random.u8(..6) {
        0 => totals(random, from),
        1 => groups(random, from, false),
        2 => distinct(random, from),
        _ => list(random, from, has_subqueries),
    }
}

fn union(random: &mut Rng) -> String {
    let terms = some(random, 2..4, |random| {
        let from = any(random);
        let key = column(random, from);
        match random.u8(..5) {
            0 => format!(
                "SELECT {} {}",
                named(&["'all'".into(), aggregate(random, from)]),
                body(random, from, false)
            ),
            1 => format!(
                "SELECT {} {} GROUP BY 1",
                named(&[key, aggregate(random, from)]),
                body(random, from, false)
            ),
            _ => format!(
                "SELECT {} {}",
                named(&[key, column(random, from)]),
                body(random, from, false)
            ),
        }
    });
    format!(
        "{}{}",
        terms.join(" UNION ALL "),
        ending(random, 2, |_| None)
    )
}

/// A SELECT over one subquery that has groups, an order or a limit.
fn nested(random: &mut Rng) -> String {
    let from = any(random);
    let inner = match random.u8(..7) {
        0 => "SELECT amount AS v0, id AS v1 FROM ranked".to_owned(),
        1 => "SELECT customer AS v0, amount AS v1 FROM totals".to_owned(),
        4 => {
            let key = one_of(
                random,
                &["customer", "amount", "status", "extra", "customer, status"],
            );
            let value = one_of(
                random,
                &[
                    "count(*)",
                    "sum(price)",
                    "max(extra)",
                    "group_concat(amount)",
                ],
            );
            let outer = one_of(
                random,
                &[
                    "count(*), max(n), total(n) FROM g",
                    "n, count(*) FROM g GROUP BY n",
                ],
            );
            return format!(
                "WITH g AS (SELECT {}{value} AS n {} GROUP BY {key}) SELECT {outer}",
                one_of(random, &["", "", "", "DISTINCT "]),
                body(random, SALES, false)
            );
        }
        2 => return format!("SELECT * FROM ({})", list(random, from, false)),
        3 => {
            return format!(
                "WITH w AS ({}) SELECT v1, v0 FROM w",
                groups(random, from, false)
            );
        }
        _ => grouped(random, from, false).0,
    };
    let filter = one_of(
        random,
        &[
            "",
            " WHERE v1 > 1",
            " WHERE v0 IS NOT NULL",
            " WHERE v0 > '1' AND v1 <> 2",
        ],
    );
    format!(
        "SELECT v0, v1 FROM ({inner}){filter}{}",
        ending(random, 2, |_| None)
    )
}
