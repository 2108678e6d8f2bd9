//! Random queries over tables that share their column names but not their ways of comparing.

use fastrand::Rng;

/// No index holds a column that is updated. One that did could reorder rows without being read,
/// which the engine learns from the query plan of the file at hand.
pub const SCHEMA: &str = "
    CREATE TABLE t0 (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, c TEXT);
    CREATE TABLE t1 (id INTEGER PRIMARY KEY, a INTEGER, b TEXT, c TEXT COLLATE NOCASE);
    CREATE TABLE t2 (id INTEGER PRIMARY KEY, a INTEGER, b, c TEXT COLLATE NOCASE) WITHOUT ROWID;
    CREATE TABLE t3 (id INTEGER UNIQUE, a REAL, b INTEGER, c TEXT);
    CREATE TABLE t4 (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, c);
    CREATE TABLE t5 (id INTEGER PRIMARY KEY, a INTEGER, b ANY, c TEXT) STRICT;
    CREATE VIEW swapped (id, a, b, c) AS SELECT id, b, a, c FROM t4;
    CREATE VIEW joined AS SELECT t0.id, a, t5.b, t0.c FROM t0 JOIN t5 USING (a);";
pub const TABLES: [&str; 6] = ["t0", "t1", "t2", "t3", "t4", "t5"];
pub const COLUMNS: [&str; 4] = ["id", "a", "b", "c"];

/// Mostly from so few that joins find matches.
pub fn value(random: &mut Rng) -> &'static str {
    let rare = random
        .choice(["3", "'1'", "'01'", "1.0", "'a'", "'A'", "NULL", "NULL"])
        .unwrap();
    random.choice(["1", "1", "2", "2", rare, rare]).unwrap()
}

const TOP: u8 = 2;

pub struct Generator<'a> {
    random: &'a mut Rng,
    aliases: usize,
    has_cte: bool,
}

impl<'a> Generator<'a> {
    /// A query whose result is determined by the data, though SQLite may find it ambiguous.
    pub fn query(random: &'a mut Rng) -> String {
        let mut this = Self {
            random,
            aliases: 0,
            has_cte: false,
        };
        if this.random.u8(..5) > 0 {
            return this.select(TOP, &[]);
        }
        let body = this.select(1, &[]);
        this.has_cte = true;
        format!("WITH cte AS ({body}) {}", this.select(TOP, &[]))
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random.choice(choices).unwrap().clone()
    }

    /// Its result has the same four column names as a table.
    fn select(&mut self, depth: u8, outer: &[String]) -> String {
        let (from, mut scope) = self.from(depth);
        let [id, a, b, c] = [(); 4].map(|()| self.column(&scope));
        let own = scope.clone();
        scope.extend_from_slice(outer);
        let conditions: Vec<_> = (0..self.pick(&[0, 0, 0, 1]) + u8::from(depth == TOP))
            .map(|_| self.condition(depth, &scope))
            .collect();
        let rest = format!(
            "FROM {from} WHERE {}",
            [conditions, vec!["1".into()]].concat().join(" AND ")
        );
        let plain = format!("{id} AS id, {a} AS a, {b} AS b, {c} AS c {rest}");
        let order = format!("ORDER BY quote({id}), quote({a}), quote({b}), quote({c})");
        match self.random.u8(..14) {
            0 => format!("SELECT DISTINCT {plain}"),
            1 => format!("SELECT {plain} {order} LIMIT 2"),
            2 => format!(
                "SELECT count(*) id, {a} a, max(quote({b})) b, {c} c {rest} GROUP BY {a}, 4"
            ),
            3 => format!("SELECT {id} id, {a} a, count(*) b, 0 c {rest} GROUP BY {a}"),
            4 => format!("SELECT {id} id, {a} a, count(*) b, 0 c {rest}"),
            5 => format!("SELECT {id} id, {a} a, count(*) OVER () b, {c} c {rest}"),
            6 if depth > 0 => {
                let operator = self.pick(&["UNION", "UNION ALL", "EXCEPT"]);
                format!(
                    "SELECT {plain} {operator} SELECT * FROM ({})",
                    self.select(0, &[])
                )
            }
            7 if depth > 0 => {
                let inner = self.select(depth - 1, &own);
                format!("SELECT {id} id, {a} a, (SELECT count(*) FROM ({inner})) b, {c} c {rest}")
            }
            8 | 9 if own.len() == 1 => format!("SELECT * {rest}"),
            8 | 9 => format!("SELECT {}.* {rest}", self.pick(&own)),
            _ => format!("SELECT {plain}"),
        }
    }

    /// A FROM clause and its aliases.
    fn from(&mut self, depth: u8) -> (String, Vec<String>) {
        let (mut from, mut scope) = self.source(depth);
        for _ in 0..self.pick(&[0, 0, 0, 1]) + u8::from(depth == TOP) {
            let (source, aliases) = self.source(depth);
            scope.extend(aliases);
            let kind = self.pick(&["", "", "", "", "", "CROSS", "LEFT", "LEFT", "RIGHT", "FULL"]);
            from += &match self.random.u8(..14) {
                0 => format!(" NATURAL {} JOIN {source}", kind.replace("CROSS", "")),
                1 | 2 => format!(" {kind} JOIN {source} USING ({})", self.pick(&COLUMNS)),
                3 => format!(", {source}"),
                4 | 5 => format!(" {kind} JOIN {source} ON {}", self.condition(0, &scope)),
                _ => {
                    let (earlier, last) = scope.split_at(scope.len() - 1);
                    let (left, right) = (self.column(earlier), self.column(last));
                    format!(" {kind} JOIN {source} ON {left} = {right}")
                }
            };
        }
        (from, scope)
    }

    fn source(&mut self, depth: u8) -> (String, Vec<String>) {
        let source = match self.random.u8(..12) {
            0..3 if depth > 0 => format!("({})", self.select(depth - 1, &[])),
            3 if depth > 0 => {
                let (from, scope) = self.from(depth - 1);
                return (format!("({from})"), scope);
            }
            4 => self.pick(&["swapped", "joined"]).to_owned(),
            5..9 if self.has_cte => "cte".to_owned(),
            _ => self.pick(&TABLES).to_owned(),
        };
        self.aliases += 1;
        let alias = format!("s{}", self.aliases);
        (format!("{source} AS {alias}"), vec![alias])
    }

    fn column(&mut self, scope: &[String]) -> String {
        let column = self.pick(&["id", "id", "a", "a", "b", "c"]);
        match self.random.u8(..30) {
            0 | 1 => column.to_owned(),
            2 => format!("+{}.{column}", self.pick(scope)),
            3 => format!("{}.{column} COLLATE NOCASE", self.pick(scope)),
            _ => format!("{}.{column}", self.pick(scope)),
        }
    }

    fn condition(&mut self, depth: u8, scope: &[String]) -> String {
        let column = self.column(scope);
        let key = self.pick(&["?1", "?1", "?2", "1", "2", "'1'"]);
        let not = self.pick(&["", "", "NOT"]);
        match self.random.u8(..16) {
            14 | 15 => {
                let one = [self.pick(scope)];
                format!(
                    "({} OR {})",
                    self.condition(depth, &one),
                    self.condition(0, &one)
                )
            }
            0..3 => format!("{column} = {}", self.column(scope)),
            3 => format!("{column} {not} IN ({key}, ?2)"),
            4 => format!("({column} = {key} OR {})", self.condition(0, scope)),
            5 => format!("{column} IS {not} NULL"),
            6 | 7 if depth > 0 => {
                let (from, inner) = self.from(depth - 1);
                let (result, both) = (self.column(&inner), [scope, &inner].concat());
                let rest = format!("FROM {from} WHERE {}", self.condition(0, &both));
                let limit = format!("ORDER BY quote({}) LIMIT 1", self.column(&inner));
                let limit = self.pick(&["", "", &limit]);
                format!("{column} {not} IN (SELECT {result} {rest} {limit})")
            }
            8 if depth > 0 => format!("{not} EXISTS ({})", self.select(depth - 1, scope)),
            _ => format!("{column} = {key}"),
        }
    }
}
