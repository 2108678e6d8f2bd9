//! Reads from SQLite's plan the order in which a statement meets its rows.
//!
//! SQLite's sorts are stable, so that is also the order of rows which ORDER BY leaves open. Whatever
//! is not understood here ends the known order: it never becomes a guess.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use resq_base::patch::{Collation, Input, JoinedColumn, JoinedTable, OrderedTable, SortOrder};

use crate::connection::Connection;
use crate::error::{Error, Result};

/// What EXPLAIN says of one statement.
pub(super) struct Explained {
    lines: Vec<(i64, i64, String)>,
    /// The root pages of the b-trees that it steps through in each direction.
    forwards: HashSet<i64>,
    backwards: HashSet<i64>,
    /// The root pages of the b-trees that it opens more than once.
    shared: HashSet<i64>,
    ever_steps_back: bool,
}

/// One SELECT of a statement.
#[derive(Default, Clone)]
pub(super) struct Block<'a> {
    /// Its SCAN and SEARCH lines, from the outermost loop in.
    pub loops: Vec<&'a str>,
    /// If the outermost loop is an OR over several indexes, the line of each alternative.
    pub alternatives: Vec<&'a str>,
    pub sorts_groups: bool,
    pub sorts_result: bool,
}

/// The keys that nested loops visit rows by.
#[derive(Debug, Default, PartialEq)]
pub(super) struct LoopOrder {
    /// If the outermost loop takes the alternatives of an OR in turn, the keys of each. A row comes
    /// with the first alternative that it meets, and `keys` are those of the inner loops.
    pub alternatives: Vec<Vec<LoopKey>>,
    pub keys: Vec<LoopKey>,
    /// Whether no two rows are equal in all of them.
    pub is_complete: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct LoopKey {
    pub column: JoinedColumn,
    pub order: SortOrder,
    /// The loop looks it up with `=` or IN.
    pub is_looked_up: bool,
}

/// How a loop reads its table.
struct Access<'a> {
    table: usize,
    index: Option<&'a str>,
    /// As in `(a=? AND b>?)`.
    constraints: &'a str,
}

/// The lines of EXPLAIN QUERY PLAN: an id, the id of the parent, and the text.
pub(super) fn query_plan(connection: &Connection, sql: &str) -> Result<Vec<(i64, i64, String)>> {
    let mut lines = Vec::new();
    connection.explain("EXPLAIN QUERY PLAN", sql, |row| {
        lines.push((row.get(0)?, row.get(1)?, row.get(3)?));
        Ok(())
    })?;
    Ok(lines)
}

impl Explained {
    pub(super) fn of(connection: &Connection, sql: &str) -> Result<Self> {
        let mut explained = Self {
            lines: query_plan(connection, sql)?,
            forwards: HashSet::default(),
            backwards: HashSet::default(),
            shared: HashSet::default(),
            ever_steps_back: false,
        };
        let mut roots = HashMap::<i64, i64>::default();
        connection.explain("EXPLAIN", sql, |row| {
            let cursor = row.get(2)?;
            match row.get_ref(1)?.as_str()? {
                "OpenRead" | "ReopenIdx" => {
                    let root = row.get(3)?;
                    if (roots.iter()).any(|(other, its)| *other != cursor && *its == root) {
                        explained.shared.insert(root);
                    }
                    roots.insert(cursor, root);
                }
                "Next" => explained.forwards.extend(roots.get(&cursor)),
                "Prev" => {
                    explained.backwards.extend(roots.get(&cursor));
                    explained.ever_steps_back = true;
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(explained)
    }

    /// The terms of its UNION ALL, or its only term. A SELECT that only passes on the rows of a
    /// subquery is looked through.
    pub(super) fn blocks(&self) -> Vec<Block<'_>> {
        self.blocks_under(0, Block::default())
    }

    fn blocks_under<'a>(&'a self, parent: i64, outer: Block<'a>) -> Vec<Block<'a>> {
        let children = |parent| self.lines.iter().filter(move |line| line.1 == parent);
        let mut block = Block {
            loops: Vec::new(),
            alternatives: Vec::new(),
            ..outer
        };
        for (id, _, text) in children(parent) {
            match text.strip_prefix("USE TEMP B-TREE FOR ") {
                Some("GROUP BY") => block.sorts_groups = true,
                Some(purpose) => block.sorts_result |= purpose.ends_with("ORDER BY"),
                None if text == "COMPOUND QUERY" || text == "MERGE (UNION ALL)" => {
                    let terms = children(*id).map(|term| self.blocks_under(term.0, block.clone()));
                    return terms.flatten().collect();
                }
                // An EXISTS that became a loop finds one row at most.
                None if text.contains(" EXISTS USING ") || text.ends_with(" EXISTS") => {}
                None if (["SCAN ", "SEARCH ", "MULTI-INDEX", "RIGHT-JOIN"].iter())
                    .any(|start| text.starts_with(start)) =>
                {
                    if block.loops.is_empty() && text == "MULTI-INDEX OR" {
                        block.alternatives = self.alternatives_under(*id).unwrap_or_default();
                    }
                    block.loops.push(text);
                }
                None => {}
            }
        }
        let is_scanned = |(_, _, text): &&(i64, i64, String)| {
            let name = (text.strip_prefix("CO-ROUTINE ")).or(text.strip_prefix("MATERIALIZE "));
            matches!(block.loops[..], [only] if name.is_some() && only.strip_prefix("SCAN ") == name)
        };
        match children(parent).find(is_scanned) {
            Some(subquery) => self.blocks_under(subquery.0, block),
            None => vec![block],
        }
    }

    /// SQLite numbers the alternatives as they are written.
    fn alternatives_under(&self, parent: i64) -> Option<Vec<&str>> {
        let children = |parent| self.lines.iter().filter(move |line| line.1 == parent);
        let line = |((id, _, text), number): (&(i64, i64, String), usize)| {
            let [only] = Vec::from_iter(children(*id))[..] else {
                return None;
            };
            (*text == format!("INDEX {number}")).then_some(&*only.2)
        };
        children(parent).zip(1..).map(line).collect()
    }

    /// Whether it runs as `original` does, where `tables` have the user's names for them.
    pub(super) fn has_loops_of(&self, original: &Self, tables: &[JoinedTable]) -> bool {
        let rename = |word: &str| {
            let table = tables.iter().find(|table| table.alias == word);
            table.map_or(word, |table| &table.name).to_ascii_lowercase()
        };
        let steps = |explained: &Self| {
            let (mut open, mut steps) = (vec![0], Vec::new());
            for (id, parent, text) in &explained.lines {
                // A subquery in an expression has no say in the order.
                if open.contains(parent) && !text.contains("SUBQUERY") {
                    open.push(*id);
                    let words = text.split(' ').filter(|word| *word != "COVERING");
                    steps.push(Vec::from_iter(words.map(rename)).join(" "));
                }
            }
            steps
        };
        steps(self) == steps(original) && self.backwards == original.backwards
    }

    /// The different plans of the subqueries that read `table`, each as its loops and sorts.
    pub(super) fn plans_reading(&self, table: &OrderedTable) -> BTreeSet<Vec<&str>> {
        let is_of_its_kind = |text: &str| {
            text.contains(if table.is_in_list {
                "LIST SUBQUERY"
            } else {
                "SCALAR SUBQUERY"
            })
        };
        let steps_under = |subquery| {
            let (mut open, mut steps) = (vec![subquery], Vec::new());
            for (id, parent, text) in &self.lines {
                if open.contains(parent) && !text.contains("SUBQUERY") {
                    open.push(*id);
                    // Subqueries are numbered through the whole statement.
                    steps.extend(text.split("(subquery-").next());
                }
            }
            steps
        };
        (self.lines.iter().filter(|line| is_of_its_kind(&line.2)))
            .map(|line| steps_under(line.0))
            .filter(|steps| steps.iter().any(|step| is_loop_over(step, &table.name)))
            .collect()
    }

    pub(super) fn reads(&self, name: &str) -> bool {
        (self.lines.iter()).any(|(_, _, text)| is_loop_over(text, name))
    }

    /// Whether it reads all of the table called `alias`, if only to build an index.
    pub(super) fn scans(&self, alias: &str) -> bool {
        self.lines.iter().any(|(_, _, text)| {
            let mut words = text.split(' ');
            let (verb, name) = (words.next(), words.next());
            name.is_some_and(|name| name.eq_ignore_ascii_case(alias))
                && (verb == Some("SCAN") || words.any(|word| word == "AUTOMATIC"))
        })
    }

    /// The order of a block's rows. `name` gives what the statement calls each table.
    pub(super) fn loop_order(
        &self,
        connection: &Connection,
        loops: &[&str],
        (tables, root): (&[JoinedTable], usize),
        name: impl Fn(&JoinedTable) -> &str,
    ) -> Result<LoopOrder> {
        let mut order = LoopOrder::default();
        let mut has_passed_root = false;
        for line in loops {
            let mut accesses = (tables.iter().enumerate())
                .filter_map(|(index, table)| Access::parse(line, index, name(table)));
            let access = match (accesses.next(), accesses.next()) {
                (Some(only), None) => only,
                _ => return Ok(order),
            };
            let table = &tables[access.table];
            if has_passed_root && table.is_single {
                continue;
            }
            has_passed_root |= access.table == root;
            let is_known = (self.add_keys(connection.raw(), table, &access, &mut order.keys))
                .map_err(Error::from_rusqlite)?;
            if !is_known {
                return Ok(order);
            }
        }
        order.is_complete = has_passed_root;
        Ok(order)
    }

    /// The order of the rows of a block of the user's statement, which may follow an OR.
    pub(super) fn row_order(
        &self,
        connection: &Connection,
        block: &Block<'_>,
        input: &Input,
    ) -> Result<LoopOrder> {
        let order_of = |loops: &[&str]| {
            self.loop_order(connection, loops, (&input.tables, input.root), |t| &t.name)
        };
        let Some((table, _)) = (input.alternatives.as_ref())
            .filter(|(_, written)| written.len() == block.alternatives.len())
        else {
            return order_of(&block.loops);
        };
        let mut alternatives = Vec::new();
        for line in &block.alternatives {
            let (joined, mut keys) = (&input.tables[*table], Vec::new());
            let is_known = Access::parse(line, *table, &joined.name)
                .map(|access| self.add_keys(connection.raw(), joined, &access, &mut keys))
                .transpose()
                .map_err(Error::from_rusqlite)?;
            if is_known != Some(true) {
                return Ok(LoopOrder::default());
            }
            alternatives.push(keys);
        }
        let mut order = order_of(&[&block.alternatives[..1], &block.loops[1..]].concat())?;
        order.keys.retain(|key| key.column.0 != *table);
        Ok(LoopOrder {
            alternatives,
            ..order
        })
    }

    /// The order in which a subquery reads `table`, if only one loop has its name.
    pub(super) fn order_of(
        &self,
        connection: &Connection,
        table: &JoinedTable,
    ) -> Result<LoopOrder> {
        let lines = self.lines.iter().map(|(_, _, text)| &**text);
        let loops =
            Vec::from_iter(lines.filter(|line| Access::parse(line, 0, &table.name).is_some()));
        let only = if loops.len() == 1 { &loops[..] } else { &[] };
        self.loop_order(
            connection,
            only,
            (std::slice::from_ref(table), 0),
            |table| &table.name,
        )
    }

    /// Returns whether it could add all the keys of the b-tree that `access` steps through.
    fn add_keys(
        &self,
        connection: &rusqlite::Connection,
        table: &JoinedTable,
        access: &Access<'_>,
        keys: &mut Vec<LoopKey>,
    ) -> rusqlite::Result<bool> {
        let tree = access.index.unwrap_or(&table.table);
        let root_page = "SELECT (SELECT rootpage FROM main.sqlite_schema
            WHERE name = ?1 COLLATE NOCASE AND tbl_name = ?2 COLLATE NOCASE)";
        let root: Option<i64> =
            connection.query_one(root_page, [tree, &table.table], |row| row.get(0))?;
        let Some(is_backwards) = root.and_then(|root| self.is_backwards(root)) else {
            return Ok(false);
        };
        let mut columns: Vec<(Option<String>, bool, String)> = Vec::new();
        if access.index.is_none() && table.rowid.is_some() {
            columns.push((table.rowid.clone(), false, "BINARY".into()));
        } else {
            let sql = "SELECT iif(cid = -1, ?2, lower(name)), desc, coll
                FROM pragma_index_xinfo(?1, 'main') WHERE key OR ?3 ORDER BY seqno";
            let arguments = (tree, &table.rowid, access.index.is_some());
            let mut select = connection.prepare(sql)?;
            let rows = select.query_map(arguments, |row| row.try_into())?;
            columns = rows.collect::<rusqlite::Result<_>>()?;
        }
        let is_equality = |term: &&str| term.ends_with("=?") && !term.contains(['<', '>']);
        let constraints = access.constraints.trim_matches(['(', ')']).split(" AND ");
        let looked_up = constraints.take_while(is_equality).count();
        for (position, (name, is_descending, collation)) in columns.into_iter().enumerate() {
            let (Some(name), Some(collation)) = (name, Collation::named(&collation)) else {
                return Ok(false);
            };
            keys.push(LoopKey {
                column: (access.table, name),
                order: SortOrder::new(collation, is_descending != is_backwards),
                is_looked_up: position < looked_up,
            });
        }
        Ok(true)
    }

    /// `None` if it cannot be told which of several loops over the b-tree goes which way.
    fn is_backwards(&self, root: i64) -> Option<bool> {
        match (
            self.forwards.contains(&root),
            self.backwards.contains(&root),
        ) {
            (true, false) => Some(false),
            (false, true) if !self.shared.contains(&root) => Some(true),
            // It looks up single rows, perhaps for each value of an IN.
            (false, false) if !self.ever_steps_back => Some(false),
            _ => None,
        }
    }
}

fn is_loop_over(line: &str, name: &str) -> bool {
    after_table(line, name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// The rest of the line of a loop, if its table starts with `name`.
fn after_table<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = (line.strip_prefix("SCAN ")).or(line.strip_prefix("SEARCH "))?;
    let rest = rest.strip_prefix("main.").unwrap_or(rest);
    let (named, rest) = rest.split_at_checked(name.len())?;
    named.eq_ignore_ascii_case(name).then_some(rest)
}

impl<'a> Access<'a> {
    /// `None` unless `line` reads the table called `name` through a b-tree of the schema.
    fn parse(line: &'a str, table: usize, name: &str) -> Option<Self> {
        let rest = after_table(line, name)?;
        let rest = rest.strip_suffix(" LEFT-JOIN").unwrap_or(rest);
        let (how, constraints) = rest.split_once(" (").unwrap_or((rest, ""));
        let index = match how {
            "" | " USING INTEGER PRIMARY KEY" | " USING PRIMARY KEY" => None,
            _ => Some(
                (how.strip_prefix(" USING INDEX "))
                    .or(how.strip_prefix(" USING COVERING INDEX "))?,
            ),
        };
        Some(Self {
            table,
            index,
            constraints,
        })
    }
}
