//! What a reading statement depends on.

use std::sync::Arc;

use super::catalog::Catalog;
use super::descriptor::{RowFilter, WatchPlan};
use super::program::{Access, Program};
use super::request::{Request, Source};
use super::row_filter::{Filter, Key, Route};
use super::table::{ColumnSet, Table, TableKind};

#[derive(Debug, Default)]
pub(crate) struct ReadSet {
    pub tables: Vec<TableRead>,
    /// It reads something whose changes cannot be followed.
    pub follows_every_commit: bool,
    /// Its result depends on the database alone, and not on the time or on chance.
    pub is_deterministic: bool,
    /// It was planned at compile time, so that knowing which rows changed can save it work.
    pub is_planned: bool,
}

#[derive(Debug)]
pub(crate) struct TableRead {
    pub table: Arc<Table>,
    pub columns: ColumnSet,
    /// A row matters only if it passes one of them. Empty if every row does.
    filters: Vec<Filter>,
    /// A virtual table reads it too, which a filter knows nothing of.
    is_content: bool,
}

impl TableRead {
    /// Each route on which `request` waits in this table, with its keys. `None` if any row matters.
    pub(crate) fn keys(&self, request: &Request) -> Option<Vec<(&Arc<Route>, Vec<Key>)>> {
        let arguments = request.arguments.encoded().ok()?;
        let filters = self.filters.iter();
        let routes = filters.map(|filter| Some((&filter.route, filter.keys(&arguments)?)));
        routes
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
    }

    /// Adds the columns that it does not read, but whose values can decide the order of its rows.
    fn add_ordering_columns(&mut self, program: &Program, catalog: &Catalog) {
        let table = &self.table;
        // With statistics, another connection may choose any index that serves a column.
        let plan_may_vary = catalog.table(table.id.schema(), "sqlite_stat1").is_some();
        let (read, mut beyond_key) = (self.columns, self.columns);
        beyond_key.remove(table.identity());
        for index in &table.indexes {
            let is_usable = index.columns.overlaps(read) || beyond_key == ColumnSet::NONE;
            if (plan_may_vary && is_usable)
                || (program.scanned).contains(&(table.id.clone(), index.root_page))
            {
                self.columns |= index.columns;
            }
        }
    }
}

/// Table-valued functions that read only their arguments.
const PURE_TABLES: [&str; 5] = [
    "json_each",
    "json_tree",
    "jsonb_each",
    "jsonb_tree",
    "resq_list",
];

impl ReadSet {
    pub(crate) fn unknown() -> Arc<Self> {
        Arc::new(Self {
            follows_every_commit: true,
            ..Self::default()
        })
    }

    /// Whether a result stays right for as long as its tables are untouched.
    pub(crate) fn can_be_kept(&self) -> bool {
        self.is_deterministic && !self.follows_every_commit
    }

    pub(crate) fn of(source: &Source, program: &Program, catalog: &Catalog) -> Self {
        let modules = &program.modules;
        let still_holds = |plan: &&WatchPlan| {
            plan.definitions
                .iter()
                .all(|(name, print)| catalog.defines(name, *print))
        };
        let plan = source
            .descriptor()
            .and_then(|descriptor| descriptor.watch)
            .filter(still_holds);

        let mut reads = Self {
            is_deterministic: program.is_deterministic,
            is_planned: plan.is_some(),
            ..Self::default()
        };
        for access in &program.accesses {
            if let Access::Read { table, column } = access {
                let schema = table.schema.as_deref();
                reads.add_named(catalog, modules, schema, &table.name, column);
            }
        }
        for (table, columns) in plan.iter().flat_map(|plan| plan.reads) {
            for column in columns.iter().chain(&[""]) {
                reads.add_named(catalog, modules, Some("main"), table, column);
            }
        }
        // The authorizer is silent on the columns of such a join, and on a table used only there.
        let has_hidden_reads = plan.is_none() && catalog.joins_by_name(source.sql());
        reads.add_opened(catalog, program, has_hidden_reads);
        for read in &mut reads.tables {
            let id = &read.table.id;
            let is_unordered =
                |plan: &WatchPlan| id.schema() == "main" && plan.unordered.contains(&id.name());
            if !plan.is_some_and(is_unordered) {
                read.add_ordering_columns(program, catalog);
            }
            // The key of a WITHOUT ROWID table stands in for the rowid.
            for (position, _) in &read.table.key {
                read.columns |= ColumnSet::of(*position);
            }
        }
        if let Some(plan) = plan {
            let case = (plan.cases.iter()).find(|case| source.sql().contains(case.marker));
            reads.add_filters(case.map_or(plan.filters, |case| case.filters), catalog);
        }
        reads
    }

    fn add_named(
        &mut self,
        catalog: &Catalog,
        modules: &[String],
        schema: Option<&str>,
        name: &str,
        column: &str,
    ) {
        let mut is_known = catalog.is_view(name) || PURE_TABLES.contains(&name);
        for table in catalog.tables(schema, name) {
            is_known = true;
            self.add(catalog, table, table.column_set(column));
        }
        // Otherwise it is a CTE, or a table that exists without being declared, such as `dbstat`.
        let is_module = modules.iter().any(|module| module == name);
        self.follows_every_commit |= !is_known && (is_module || name.starts_with("sqlite_"));
    }

    fn add_opened(&mut self, catalog: &Catalog, program: &Program, has_hidden_reads: bool) {
        self.follows_every_commit |= has_hidden_reads && program.opens_virtual_table;
        for table in &program.opened {
            match table {
                None => self.follows_every_commit = true,
                Some(table)
                    if has_hidden_reads
                        || !self.tables.iter().any(|read| read.table.id == table.id) =>
                {
                    self.add(catalog, table, ColumnSet::ALL);
                }
                Some(_) => {}
            }
        }
    }

    fn add(&mut self, catalog: &Catalog, table: &Arc<Table>, columns: ColumnSet) {
        let sibling = |name| catalog.table(table.id.schema(), name);
        match &table.kind {
            TableKind::Ordinary { .. } => self.entry(table).columns |= columns,
            TableKind::Index { content } => {
                self.entry(table).columns = ColumnSet::ALL;
                match content.as_deref().map(sibling) {
                    None => {}
                    Some(Some(content)) if matches!(content.kind, TableKind::Ordinary { .. }) => {
                        let read = self.entry(content);
                        (read.columns, read.is_content) = (ColumnSet::ALL, true);
                    }
                    Some(_) => self.follows_every_commit = true,
                }
            }
            TableKind::Shadow { owner } => match sibling(owner) {
                Some(owner) => self.add(catalog, owner, columns),
                None => self.follows_every_commit = true,
            },
            TableKind::Opaque => self.follows_every_commit = true,
        }
    }

    fn entry(&mut self, table: &Arc<Table>) -> &mut TableRead {
        let known = self
            .tables
            .iter()
            .position(|read| read.table.id == table.id);
        let position = known.unwrap_or_else(|| {
            let table = Arc::clone(table);
            self.tables.push(TableRead {
                table,
                columns: ColumnSet::ROWS,
                filters: Vec::new(),
                is_content: false,
            });
            self.tables.len() - 1
        });
        &mut self.tables[position]
    }

    fn add_filters(&mut self, filters: &'static [RowFilter], catalog: &Catalog) {
        let in_main = |read: &&mut TableRead| read.table.id.schema() == "main" && !read.is_content;
        for read in self.tables.iter_mut().filter(in_main) {
            let own = filters.iter().filter(|f| f.table == read.table.id.name());
            let own = own.map(|filter| Filter::new(filter, &read.table, catalog));
            read.filters = own.collect::<Option<_>>().unwrap_or_default();
        }
    }
}
