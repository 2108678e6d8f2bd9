//! Makes a [`Program`] from a plan, with what only the open file can tell: which indexes there
//! are, how SQLite runs the user's statement, and what its functions and columns are.

use resq_base::patch::{self as plan, Path, Plan, Slot, position_in};

use super::explain::{Block, Explained, LoopOrder};
use super::program::{Input, Method, Part, Program, Reach};
use super::programs::Statement;
use super::{Attempt, refuse, ties};
use crate::connection::Connection;
use crate::deps::{Source, TableId};
use crate::error::Error;
use crate::live::patch::{PartOrder, RowOrder};

pub(super) struct Linker<'a> {
    pub connection: &'a mut Connection,
    pub statement: &'a Statement,
    pub plan: &'a Plan,
    pub original: &'a Explained,
    /// Whether a patch may read a whole table.
    pub may_scan: bool,
    pub seeds_in_order: bool,
    has_open_ties: bool,
    pub exceptions: Vec<String>,
}

/// A part of the plan, and how the user's statement runs it.
pub(super) struct Planned<'a> {
    pub part: &'a plan::Part,
    /// `None` if SQLite's plan cannot be matched with the parts.
    pub block: Option<&'a Block<'a>>,
    pub loops: LoopOrder,
}

pub(super) fn link(
    connection: &mut Connection,
    source: &Source,
    statement: &Statement,
    may_fold: bool,
    may_scan: bool,
) -> Attempt<Program> {
    let plan = &statement.plan;
    let catalog = connection.refresh_dependencies()?;
    let definitions = source.descriptor().and_then(|descriptor| descriptor.watch);
    let holds = |(name, print): &(&str, u64)| catalog.defines(name, *print);
    let is_as_compiled = definitions.is_some_and(|watch| watch.definitions.iter().all(holds));
    let Some(columns) = connection.columns_of(source)?.filter(|_| is_as_compiled) else {
        return refuse(
            "the file defines a table or a view of it otherwise than the schema that it was compiled with",
        );
    };
    let reads = connection.read_set(source);
    if reads.follows_every_commit {
        return refuse("it reads something whose changes cannot be followed");
    }
    check_connection(connection.raw(), plan).map_err(Error::from_rusqlite)??;

    let original = Explained::of(connection, source.sql())?;
    let blocks = original.blocks();
    // Groups over a UNION ALL are one part, and each of its blocks tells how they are sorted.
    let is_matched = blocks.len() == plan.parts.len() || plan.parts[0].inputs.len() > 1;
    let follows_loops = plan.ties_follow_loops && is_matched;
    let mut linker = Linker {
        connection,
        statement,
        plan,
        original: &original,
        may_scan,
        seeds_in_order: false,
        has_open_ties: plan.parts.len() > 1 && !follows_loops,
        exceptions: Vec::new(),
    };
    let mut order = RowOrder {
        terms: plan.order.clone(),
        parts: Vec::new(),
        parts_break_ties: follows_loops,
    };
    let mut parts = Vec::new();
    for (index, part) in plan.parts.iter().enumerate() {
        let block = blocks.get(index).filter(|_| follows_loops);
        let (part, part_order) = linker.part(part, block, may_fold)?;
        parts.push(part);
        order.parts.push(part_order);
    }
    if linker.has_open_ties {
        let exception =
            "a changed row that ties with another runs it again; end ORDER BY with a unique key";
        linker.exceptions.push(exception.into());
    }
    let window = plan.limit.as_ref().map(|limit| {
        let offset = plan.offset.as_deref().unwrap_or("0");
        linker.source(&format!("SELECT {limit}, {offset}"))
    });
    Ok(Program {
        parts,
        order,
        columns,
        window,
        seeds_in_order: linker.seeds_in_order,
        has_open_ties: linker.has_open_ties,
        reads: (reads.tables.iter())
            .map(|read| (read.table.id.clone(), read.columns))
            .collect(),
        exceptions: linker.exceptions,
    })
}

/// Refuses what the program's own set-up of its connections may have made untrue.
fn check_connection(
    connection: &rusqlite::Connection,
    plan: &Plan,
) -> rusqlite::Result<Attempt<()>> {
    if connection.pragma_query_value(None, "encoding", |row| row.get::<_, String>(0))? != "UTF-8" {
        return Ok(refuse("the file's text is not UTF-8"));
    }
    if connection.pragma_query_value(None, "threads", |row| row.get::<_, i64>(0))? > 0 {
        return Ok(refuse(
            "under `PRAGMA threads` SQLite may give ties in any order",
        ));
    }
    if plan.functions.is_empty() {
        return Ok(Ok(()));
    }
    let impure = "SELECT min(name) FROM pragma_function_list
        WHERE name IN (SELECT value FROM json_each(?1)) AND iif(type = 's', NOT flags & ?2,
            NOT builtin AND (NOT flags & ?2 OR name IN ('count', 'sum', 'total', 'avg', 'min', 'max')))
            AND name NOT GLOB 'resq_*'";
    let names = serde_json::Value::from(&plan.functions[..]).to_string();
    let arguments = (names, rusqlite::ffi::SQLITE_DETERMINISTIC);
    let name: Option<String> = connection.query_one(impure, arguments, |row| row.get(0))?;
    Ok(name.map_or(Ok(()), |name| {
        refuse(format!(
            "it calls `{name}`, which is not marked as deterministic"
        ))
    }))
}

impl Linker<'_> {
    pub(super) fn source(&self, body: &str) -> Source {
        Source::run_time(&self.statement.complete(body))
    }

    pub(super) fn explain(&mut self, source: &Source) -> Attempt<Explained> {
        Ok(Explained::of(self.connection, source.sql())?)
    }

    fn part(
        &mut self,
        part: &plan::Part,
        block: Option<&Block<'_>>,
        may_fold: bool,
    ) -> Attempt<(Part, PartOrder)> {
        let inputs = part.inputs.iter().map(|input| self.input(input));
        let inputs = inputs.collect::<Attempt<_>>()?;
        let loops = match (block, &part.inputs[..]) {
            (Some(block), [input]) => self.original.row_order(self.connection, block, input)?,
            _ => LoopOrder::default(),
        };
        let planned = Planned { part, block, loops };
        // The user's statement reads only its first groups, and a fold would read them all.
        let stops_early = self.plan.limit.is_some()
            && block.is_some_and(|block| !block.sorts_groups && !block.sorts_result);
        // Reading a group again spares it a copy of the group's values.
        let is_light = |fold: &plan::Fold| {
            !(fold.slots.iter()).any(|slot| matches!(slot, Slot::CountDistinct(..)))
        };
        let prefers_fold = may_fold && !stops_early && part.fold.as_ref().is_some_and(is_light);
        let reread = match &part.select {
            Some(select) if select.is_by_root || !prefers_fold => self.reread(&planned, select),
            _ => refuse(
                "which row a group takes a value from is up to SQLite; aggregate the value, or group by it",
            ),
        };
        let (method, columns, ties) = match (reread, part.fold.as_ref().filter(|_| may_fold)) {
            (Err(_), Some(fold)) => self.fold(&planned, fold)?,
            (reread, _) => reread?,
        };
        self.check_grouped_tables(part, &method)?;
        self.check_ordered_tables(&method)?;
        self.note_scans(part, &method)?;
        self.has_open_ties |= !ties::are_settled(&planned, &method, &columns, &ties);
        let part = Part {
            inputs,
            method,
            width: columns.sql.len(),
        };
        let order = PartOrder {
            terms: columns.sort,
            tie_breaks: ties,
        };
        Ok((part, order))
    }

    /// A scan of a small table does no harm, so this refuses nothing.
    fn note_scans(&mut self, part: &plan::Part, method: &Method) -> Attempt<()> {
        for (input, statement) in part.inputs.iter().zip(method.statements_of_roots()) {
            let explained = self.explain(statement)?;
            for lookup in (input.lookups.iter()).filter(|lookup| explained.scans(&lookup.alias)) {
                let mut exception = format!(
                    "a patch may read all of `{}`, and runs it again if that takes long",
                    lookup.table
                );
                exception.extend(
                    (lookup.columns.iter()).map(|columns| format!(": no index on {columns}")),
                );
                position_in(&mut self.exceptions, exception);
            }
        }
        Ok(())
    }

    fn check_grouped_tables(&mut self, part: &plan::Part, method: &Method) -> Attempt<()> {
        for (table, keys) in part.inputs.iter().flat_map(|input| &input.grouped_tables) {
            let keys = Vec::from_iter(keys.iter().map(|key| (0, key.clone())));
            let wanted = self.original.order_of(self.connection, table)?;
            for statement in method.statements() {
                let explained = self.explain(statement)?;
                // It may be in an optional filter that is dropped.
                let is_read = explained.reads(&table.name) || self.original.reads(&table.name);
                let order = explained.order_of(self.connection, table)?;
                if is_read && !ties::is_same_row_order(&wanted, &order, &keys) {
                    return refuse(ties::OTHER_ROW_ORDER);
                }
            }
        }
        Ok(())
    }

    fn check_ordered_tables(&mut self, method: &Method) -> Attempt<()> {
        let tables = &self.plan.ordered_tables;
        for statement in method
            .statements()
            .into_iter()
            .filter(|_| !tables.is_empty())
        {
            let explained = self.explain(statement)?;
            for table in tables {
                let plans = explained.plans_reading(table);
                if !plans.is_empty() && plans != self.original.plans_reading(table) {
                    return refuse(format!(
                        "a subquery depends on the order of its rows, and a patch would read `{}` in another order; index the columns that it searches",
                        table.name
                    ));
                }
            }
        }
        Ok(())
    }

    fn reach(
        &mut self,
        sql: &str,
        groups: Option<&(String, usize)>,
        searches: &[(String, String)],
    ) -> Attempt<Reach> {
        let roots = self.source(sql);
        let groups = groups.map(|(sql, width)| (self.source(sql), *width));
        for source in groups.iter().map(|(source, _)| source).chain([&roots]) {
            let explained = self.explain(source)?;
            let scanned = searches.iter().find(|(alias, _)| explained.scans(alias));
            if let Some((_, columns)) = scanned.filter(|_| !self.may_scan) {
                return Ok(Reach::Missing(format!("no index on {columns}")));
            }
        }
        Ok(match groups {
            Some((groups, width)) => Reach::ThroughGroups {
                groups,
                width,
                roots,
            },
            None => Reach::Query(roots),
        })
    }

    fn input(&mut self, input: &plan::Input) -> Attempt<Input> {
        let mut reaches = Vec::new();
        for plan::Reach { table, path } in &input.reaches {
            let reach = match path {
                Path::Root => Reach::Root,
                Path::Missing(reason) => Reach::Missing(reason.clone()),
                Path::Query {
                    sql,
                    groups,
                    searches,
                } => self.reach(sql, groups.as_ref(), searches)?,
            };
            if let Reach::Missing(reason) = &reach {
                let exception = format!("a change to `{table}` runs it again: {reason}");
                position_in(&mut self.exceptions, exception);
            }
            reaches.push((TableId::new("main", table), reach));
        }
        Ok(Input {
            collations: input.root_key.iter().map(|key| key.1).collect(),
            reaches,
        })
    }
}
