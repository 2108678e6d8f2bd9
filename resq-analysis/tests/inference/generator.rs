//! Random SQL over a small schema. Names are few, so that filters often test what is selected.

use fastrand::Rng;

pub const SCHEMA: &str = "
    CREATE TABLE p (id INTEGER PRIMARY KEY, a INTEGER, b TEXT NOT NULL, c REAL, f BOOLEAN NOT NULL);
    CREATE TABLE q (id INTEGER NOT NULL, a INTEGER NOT NULL, d TEXT DEFAULT 'd', e BLOB NOT NULL);
    CREATE TABLE r (g INTEGER, a INTEGER, c REAL NOT NULL, h, id INTEGER REFERENCES p);
    CREATE VIEW v AS SELECT p.id, p.b, q.a, q.d, q.e FROM p LEFT JOIN q ON q.a = p.a;
    CREATE VIEW w (a, g, c) AS SELECT a, count(g), max(c) FROM r GROUP BY a;
    PRAGMA foreign_keys = OFF;
";

const TABLES: [(&str, &[&str]); 5] = [
    ("p", &["id", "a", "b", "c", "f"]),
    ("q", &["id", "a", "d", "e"]),
    ("r", &["g", "a", "c", "h", "id"]),
    ("v", &["id", "b", "a", "d", "e"]),
    ("w", &["a", "g", "c"]),
];

// In the templates `$` is an expression, `#` a condition, `@` a column, `^` a literal and `` ` ``
// a query of one column. A backslash is the `$` of a JSON path.
#[rustfmt::skip]
const LITERALS: &[&str] = &[
    "0", "1", "2", "-1", "0.0", "0.5", "2.5", "0x10", "''", "'a'", "'1'", "'[1,null]'", "x''", "x'31'",
    "NULL", "TRUE", "FALSE", "?1", "?2", "CURRENT_DATE", "'2024-02-30'",
];

#[rustfmt::skip]
const CONDITIONS: &[&str] = &[
    "@ IS NULL", "@ IS NOT NULL", "@ NOTNULL", "$ ISNULL", "$ NOT NULL", "@ = @", "@ > 0", "@ = 0",
    "@ <> 0", "$ >= 1", "0 < $", "$ = $", "$ != $", "$ < $", "$ IS $", "$ IS NOT $", "@ IS ^",
    "$ IS DISTINCT FROM $", "# AND #", "# OR #", "(# OR #)", "NOT #", "NOT (# AND #)", "NOT (# OR #)",
    "(#) IS TRUE", "(#) IS NOT TRUE", "(#) IS FALSE", "(#) IS NOT FALSE", "(#) IS NULL", "(#) = 0",
    "$ BETWEEN $ AND $", "$ NOT BETWEEN $ AND $", "$ IN ($, ^)", "$ NOT IN ($, ^)", "$ NOT IN ()",
    "$ IN (`)", "$ NOT IN (`)", "$ NOT IN ((`))", "EXISTS (`)", "NOT EXISTS (`)", "$ LIKE $", "$ NOT GLOB $",
    "$ LIKE '%' ESCAPE nullif('x', $)", "($, $) = ($, $)", "($, $) <> ($, $)", "($, $) < ($, $)",
    "($, $) IS ($, $)", "($, $) NOT IN (VALUES ($, ^))", "($, $) IN ((^, ^), (^, ^))", "$",
];

#[rustfmt::skip]
const EXPRESSIONS: &[&str] = &[
    "$ + $", "$ - $", "$ * $", "$ / $", "$ % $", "$ || $", "$ & $", "$ << $", "- $", "+ $", "~ $", "($)",
    "^ / @", "^ % @", "1 / ($)", "(#)", "(#)", "$ COLLATE NOCASE", "(`)", "(`)",
    "CASE WHEN # THEN $ END", "CASE WHEN # THEN $ ELSE $ END", "CASE WHEN # THEN @ ELSE 1 END",
    "CASE WHEN # THEN 1 WHEN # THEN 2 ELSE @ END", "CASE $ WHEN $ THEN $ ELSE $ END", "iif(#, @, @)",
    "iif(#, 1 / @, 0)", "iif(#, 0, 1 / @)", "if(#, $)", "coalesce($, $)", "coalesce(@, @)",
    "coalesce(@, @, @)", "ifnull($, ^)", "nullif($, $)", "nullif($, 0)", "min($, $)", "max($, $)", "max($, 1)",
    "CAST($ AS INTEGER)", "CAST($ AS REAL)", "CAST($ AS TEXT)", "CAST($ AS BLOB)", "CAST($ AS NUMERIC)",
    "CAST($ AS BOOLEAN)", "CAST($ AS DATE)", "CAST($ AS UNSIGNED BIG INT)", "likely($)",
    "nullif(random() % 2, 0)",
];

#[rustfmt::skip]
const CALLS: &[&str] = &[
    "floor($)", "ceil($)", "sqrt($)", "ln($)", "atan($)", "pow($ & 3, $ & 3)", "mod($ & 7, $)",
    "abs($)", "sign($)", "round($)", "round($, $)", "lower($)", "upper($)", "trim($)", "ltrim($, $)",
    "replace($, $, $)", "substr($, $)", "substr($, $, $)", "length($)", "octet_length($)", "instr($, $)",
    "unicode($)", "char($)", "concat($, $)", "concat_ws($, $)", "printf($, $)", "format('%d', $)", "hex($)",
    "unhex($)", "unhex($, $)", "quote($)", "typeof($)", "soundex($)", "unistr($)", "unistr_quote($)",
    "zeroblob($ % 3)", "like($, $)", "glob($, $)", "date($)", "time($, $)", "datetime($, 'unixepoch')",
    "date(^, '+1 month')", "date('now', '+9000 years')", "julianday($)", "unixepoch($)",
    "datetime(^, 'unixepoch')", "time('23:59', ^)", "unixepoch(^, 'subsec')", "strftime('%s', $)", "strftime($, 'now')", "timediff($, $)",
    "json_array($ + 1)", "json_quote($ + 1)", "json_valid($)", "json_error_position($)", "json($ + 1)",
    "jsonb($ + 1)", "json_type($ + 1)", "json_type('[1]', '\\[' || abs($ & 1) || ']')",
    "json_array_length($ + 1)", "json_pretty($ + 1, $)", "json_patch($ + 1, $ + 1)",
    "json_set($ + 1, '\\.a', $ + 1)", "json_remove($ + 1, '\\')", "json_remove($ + 1, '\\[0]')",
    "json_extract($ + 1, '\\')", "json_extract($ + 1, '\\', '\\.a')", "($ + 1) -> '\\'", "'[1,null]' ->> ($ & 1)",
    "json_object('k', $ + 1)", "sqlite_compileoption_used($)",
];

#[rustfmt::skip]
const AGGREGATES: &[&str] = &[
    "count(*)", "count(*)", "count(@)", "count($)", "sum(@)", "sum($)", "avg($)", "total($)", "min(@)",
    "max(@)", "max($)", "group_concat($)", "string_agg($, $)", "json_group_array($ + 1)",
];

#[rustfmt::skip]
const WINDOW_FUNCTIONS: &[&str] = &[
    "row_number()", "rank()", "percent_rank()", "cume_dist()", "ntile(2)", "lag($)", "lead($, 1, $)",
    "lag($, 2, ^)", "first_value($)", "last_value($)", "nth_value($, 1)", "nth_value($, 2)",
];

#[rustfmt::skip]
const FRAMES: &[&str] = &[
    "", "", "ROWS CURRENT ROW", "ROWS 1 PRECEDING", "RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING",
    "ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING", "GROUPS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
    "ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW", "GROUPS CURRENT ROW EXCLUDE GROUP",
    "RANGE UNBOUNDED PRECEDING EXCLUDE TIES", "ROWS 1 PRECEDING EXCLUDE NO OTHERS",
];

const JOINS: &[&str] = &[
    "JOIN",
    "LEFT JOIN",
    "LEFT JOIN",
    "RIGHT JOIN",
    "FULL JOIN",
    "CROSS JOIN",
];

/// The values of a column, and how many in a hundred are NULL instead.
type Cells<'a> = (&'a [&'a str], u8);

/// What an expression may use where it stands.
#[derive(Clone, Default)]
struct Place {
    columns: Vec<String>,
    /// The columns of this query alone, which its aggregates must keep to.
    own_columns: Vec<String>,
    aggregates: bool,
    windows: bool,
}

/// Part of a FROM clause.
struct Source {
    sql: String,
    /// Each column with its table's alias.
    columns: Vec<String>,
    /// The names that USING can list.
    names: Vec<String>,
}

pub struct Generator {
    rng: Rng,
    aliases: usize,
    /// The common tables in scope. Each has the columns `a` and `id`.
    ctes: Vec<String>,
    /// Aggregates already written in the current SELECT, to be repeated in HAVING.
    aggregates: Vec<String>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            aliases: 0,
            ctes: Vec::new(),
            aggregates: Vec::new(),
        }
    }

    fn pick<'a, T: AsRef<str>>(&mut self, options: &'a [T]) -> &'a str {
        options[self.rng.usize(..options.len())].as_ref()
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("t{}", self.aliases)
    }

    /// A script that refills the tables, leaving some of them empty.
    pub fn data(&mut self) -> String {
        let (integer, real) = (&["0", "1", "2", "-1"][..], &["0.0", "0.5", "2.0"][..]);
        let (text, blob) = (
            &["''", "'a'", "'1'", "'2024-01-31'"][..],
            &["x''", "x'31'"][..],
        );
        let (key, flag) = (&["NULL"][..], &["0", "1"][..]);
        let any = &["1", "0.5", "'a'", "x''"][..];
        let tables: [(&str, &[Cells<'_>]); 3] = [
            (
                "p",
                &[(key, 0), (integer, 40), (text, 0), (real, 40), (flag, 0)],
            ),
            ("q", &[(integer, 0), (integer, 0), (text, 40), (blob, 0)]),
            (
                "r",
                &[
                    (integer, 40),
                    (integer, 40),
                    (real, 0),
                    (any, 40),
                    (integer, 40),
                ],
            ),
        ];
        let mut script = String::new();
        for (table, columns) in tables {
            script += &format!("DELETE FROM {table};");
            for _ in 0..self.rng.usize(0..5) {
                let cell = |&(values, nulls): &Cells<'_>| {
                    if self.chance(nulls) {
                        "NULL"
                    } else {
                        self.pick(values)
                    }
                    .to_owned()
                };
                let row: Vec<_> = columns.iter().map(cell).collect();
                script += &format!("INSERT INTO {table} VALUES ({});", row.join(", "));
            }
        }
        script
    }

    /// A statement whose last column is the literal 7.
    pub fn statement(&mut self) -> String {
        self.ctes.clear();
        let with = if self.chance(20) {
            self.with()
        } else {
            String::new()
        };
        let place = Place::default();
        let body = match self.rng.u8(..10) {
            0 => self.write(),
            1 => format!("SELECT *, 7 FROM ({})", self.query(&["x", "y"], &place, 2)),
            2 | 3 => self.select_star(),
            _ => self.select(&["x", "y", "z"], ", 7", &place, 2),
        };
        with + &body
    }

    fn with(&mut self) -> String {
        let name = self.alias();
        let mut body = self.query(&["a", "id"], &Place::default(), 1);
        if self.chance(50) {
            let place = self.place(
                &[format!("{name}.a"), format!("{name}.id")],
                &Place::default(),
            );
            let (a, id) = (
                self.expression(&place, 0),
                self.fill("coalesce($, @) + @", &place, 0),
            );
            body = format!("SELECT * FROM ({body}) UNION ALL SELECT {a}, {id} FROM {name} LIMIT 6");
        }
        self.ctes.push(name.clone());
        let hint = self.pick(&["", "MATERIALIZED", "NOT MATERIALIZED"]);
        format!("WITH {name} (a, id) AS {hint} ({body}) ")
    }

    fn write(&mut self) -> String {
        let columns = TABLES[2].1.iter().map(|column| format!("r.{column}"));
        let place = self.place(&columns.collect::<Vec<_>>(), &Place::default());
        let template = self.pick(&[
            "DELETE FROM r WHERE # RETURNING *, $, 7",
            "UPDATE r SET g = CAST($ AS INT), h = $ WHERE # RETURNING *, $, 7",
            "UPDATE r SET (a, h) = (r.g, $) FROM q WHERE q.a = r.g OR # RETURNING *, $, 7",
            "INSERT INTO r (c, g, h) SELECT 1, r.a, $ FROM r WHERE # RETURNING *, $, 7",
            "INSERT INTO p (id, a, b, f) SELECT r.id, 1, '', 0 FROM r WHERE #
             ON CONFLICT (id) DO UPDATE SET c = excluded.a RETURNING *, 7",
        ]);
        self.fill(template, &place, 1)
    }

    fn select_star(&mut self) -> String {
        let source = self.from(&Place::default(), 2);
        let place = self.place(&source.columns, &Place::default());
        let table = self.pick(&source.columns).split('.').next().unwrap();
        let filter = if self.chance(50) {
            self.condition(&place, 1)
        } else {
            "1".into()
        };
        format!("SELECT *, {table}.*, 7 FROM {} WHERE {filter}", source.sql)
    }

    fn query(&mut self, names: &[&str], outer: &Place, depth: u8) -> String {
        let mut sql = self.select(names, "", outer, depth);
        while self.chance(15) {
            let operator = self.pick(&["UNION", "UNION ALL", "INTERSECT", "EXCEPT"]);
            let row = vec!["^"; names.len()].join(", ");
            let term = if self.chance(25) {
                self.fill(
                    &format!("SELECT * FROM (VALUES ({row}), ({row}))"),
                    outer,
                    0,
                )
            } else {
                self.select(names, "", outer, depth)
            };
            sql = format!("{sql} {operator} {term}");
        }
        sql + self.pick(&[
            "",
            "",
            "",
            "",
            "",
            " LIMIT 1",
            " LIMIT 0",
            " LIMIT 2 OFFSET 1",
        ])
    }

    fn select(&mut self, names: &[&str], last: &str, outer: &Place, depth: u8) -> String {
        let source = (!self.chance(5)).then(|| self.from(outer, depth));
        let rows = self.place(source.as_ref().map_or(&[], |s| &s.columns), outer);
        let enclosing_aggregates = std::mem::take(&mut self.aggregates);
        let mut results = rows.clone();
        (results.aggregates, results.windows) = (self.chance(30), self.chance(15));
        let columns = names
            .iter()
            .map(|name| format!("{} AS {name}", self.expression(&results, depth)));
        let mut sql = format!("SELECT {}{last}", columns.collect::<Vec<_>>().join(", "));
        if let Some(source) = source {
            sql += &format!(" FROM {}", source.sql);
        }
        if self.chance(50) {
            sql += &format!(" WHERE {}", self.condition(&rows, depth.min(1)));
        }
        let is_grouped = results.aggregates && !rows.own_columns.is_empty() && self.chance(50);
        if is_grouped {
            sql += &format!(" GROUP BY {}", self.pick(&rows.own_columns));
        }
        if (is_grouped || !self.aggregates.is_empty()) && self.chance(40) {
            results.windows = false;
            results.columns.extend(self.aggregates.clone());
            sql += &format!(" HAVING {}", self.condition(&results, 1));
        }
        self.aggregates = enclosing_aggregates;
        sql
    }

    fn place(&mut self, available: &[String], outer: &Place) -> Place {
        let count = available.len().min(3);
        let own_columns: Vec<_> = (0..count)
            .map(|_| self.pick(available).to_owned())
            .collect();
        let correlated = outer.own_columns.iter().take(1);
        Place {
            columns: own_columns.iter().chain(correlated).cloned().collect(),
            own_columns,
            ..Place::default()
        }
    }

    fn from(&mut self, outer: &Place, depth: u8) -> Source {
        let mut left = self.source(outer, depth);
        for _ in 0..self.rng.u8(0..=depth) {
            let right = self.source(outer, depth);
            let join = self.pick(JOINS);
            let shared = left.names.iter().filter(|name| right.names.contains(name));
            let shared: Vec<_> = shared.cloned().collect();
            let equality = format!(
                "{} = {}",
                self.pick(&left.columns),
                self.pick(&right.columns)
            );
            left.columns.extend(right.columns);
            left.sql += &match self.rng.u8(..10) {
                0 => format!(", {}", right.sql),
                1 => format!(" NATURAL {join} {}", right.sql),
                2..5 if !shared.is_empty() => {
                    format!(" {join} {} USING ({})", right.sql, self.pick(&shared))
                }
                5 => format!(" {join} {} ON TRUE", right.sql),
                6 | 7 => {
                    let place = self.place(&left.columns, outer);
                    format!(" {join} {} ON {}", right.sql, self.condition(&place, 1))
                }
                _ => format!(" {join} {} ON {equality}", right.sql),
            };
            left.names.extend(right.names);
        }
        left
    }

    fn source(&mut self, outer: &Place, depth: u8) -> Source {
        let (sql, names) = match self.rng.u8(..12) {
            0 if depth > 1 => {
                let mut nested = self.from(outer, depth - 1);
                nested.sql = format!("({})", nested.sql);
                return nested;
            }
            1 | 2 if depth > 0 => {
                let names = &["a", "id", "g"][..];
                (format!("({})", self.query(names, outer, depth - 1)), names)
            }
            3..8 if !self.ctes.is_empty() => (self.ctes[0].clone(), &["a", "id"][..]),
            3 => (
                "json_tree('[1,null]')".into(),
                &["key", "atom", "id", "parent", "path"][..],
            ),
            _ => {
                let (name, columns) = TABLES[self.rng.usize(..TABLES.len())];
                (name.to_owned(), columns)
            }
        };
        let alias = self.alias();
        Source {
            sql: format!("{sql} AS {alias}"),
            columns: names.iter().map(|name| format!("{alias}.{name}")).collect(),
            names: names.iter().map(|name| name.to_string()).collect(),
        }
    }

    fn condition(&mut self, place: &Place, depth: u8) -> String {
        let template = self.pick(if depth == 0 {
            &CONDITIONS[..9]
        } else {
            CONDITIONS
        });
        self.fill(template, place, depth.saturating_sub(1))
    }

    fn expression(&mut self, place: &Place, depth: u8) -> String {
        if place.windows && self.chance(30) {
            return self.window_call(place);
        }
        if place.aggregates && self.chance(40) {
            let aggregate = self.aggregate(place);
            self.aggregates.push(aggregate.clone());
            return aggregate;
        }
        let template = match self.rng.u8(..10) {
            0 => "^",
            4..8 if depth > 0 => self.pick(EXPRESSIONS),
            8.. if depth > 0 => self.pick(CALLS),
            _ => "@",
        };
        self.fill(template, place, depth.saturating_sub(1))
    }

    fn aggregate(&mut self, place: &Place) -> String {
        let rows = Place {
            columns: place.own_columns.clone(),
            own_columns: place.own_columns.clone(),
            ..Place::default()
        };
        let call = self.pick(AGGREGATES);
        let filter = if self.chance(20) {
            " FILTER (WHERE #)"
        } else {
            ""
        };
        let depth = self.rng.u8(..2);
        self.fill(&format!("{call}{filter}"), &rows, depth)
    }

    fn window_call(&mut self, place: &Place) -> String {
        let mut rows = place.clone();
        rows.windows = false;
        let call = if self.chance(50) {
            self.aggregate(&rows)
        } else {
            let template = self.pick(WINDOW_FUNCTIONS);
            self.fill(template, &rows, 0)
        };
        let (partition, frame) = (self.pick(&["", "PARTITION BY @"]), self.pick(FRAMES));
        call + &self.fill(&format!(" OVER ({partition} ORDER BY @ {frame})"), &rows, 0)
    }

    fn fill(&mut self, template: &str, place: &Place, depth: u8) -> String {
        let mut sql = String::new();
        for character in template.chars() {
            match character {
                '$' => sql += &self.expression(place, depth),
                '#' => sql += &self.condition(place, depth),
                '@' if !place.columns.is_empty() => sql += self.pick(&place.columns),
                '@' | '^' => sql += self.pick(LITERALS),
                '`' => sql += &self.query(&["s"], place, depth),
                '\\' => sql.push('$'),
                _ => sql.push(character),
            }
        }
        sql
    }
}
