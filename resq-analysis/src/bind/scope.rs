//! Scopes, and what a name means in one.

use std::cell::Cell;
use std::rc::Rc;

use resq_base::is_numbered;

use super::Binder;
use super::tree::*;
use crate::parse::{Span, syntax};

/// What a query can see of the statement around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Context<'s> {
    pub scope: Option<&'s Scope<'s>>,
    pub with: Option<&'s WithScope<'s>>,
}

/// The tables of one WITH clause, which can all name each other.
pub(super) struct WithScope<'s> {
    pub clause: &'s syntax::With,
    pub outer: Option<&'s WithScope<'s>>,
}

/// The names that one SELECT, or one part of a write, offers to its expressions.
pub(super) struct Scope<'s> {
    pub id: ScopeId,
    pub outer: Context<'s>,
    pub names: &'s Names,
    /// The result columns, where their aliases can be used.
    pub outputs: &'s [Output],
    pub windows: &'s [(String, syntax::WindowSpec)],
    pub has_aggregate: Cell<bool>,
    pub has_window: Cell<bool>,
}

/// The names that a FROM clause offers.
#[derive(Default)]
pub(super) struct Names {
    pub sources: Vec<SourceId>,
    /// The alias of each join in parentheses, with its columns.
    pub nested: Vec<(String, Vec<ColumnRef>)>,
    /// What a name without a table can mean. USING leaves one column of each pair.
    pub columns: Vec<ColumnRef>,
    /// What `*` gives.
    pub star: Vec<ColumnRef>,
}

pub(super) fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

pub(super) fn is_rowid(name: &str) -> bool {
    same_name(name, "rowid") || same_name(name, "oid") || same_name(name, "_rowid_")
}

impl<'s> Context<'s> {
    /// The common table called `name`, and the clause that defines it.
    pub fn common_table(self, name: &str) -> Option<(&'s syntax::CommonTable, &'s WithScope<'s>)> {
        std::iter::successors(self.with, |with| with.outer).find_map(|with| {
            let mut tables = with.clause.tables.iter();
            Some((tables.find(|table| same_name(&table.name, name))?, with))
        })
    }
}

impl<'s> Scope<'s> {
    pub fn new(id: ScopeId, outer: Context<'s>, names: &'s Names) -> Self {
        Self {
            id,
            outer,
            names,
            outputs: &[],
            windows: &[],
            has_aggregate: Cell::new(false),
            has_window: Cell::new(false),
        }
    }

    /// What a subquery of its expressions sees.
    pub fn inside(&self) -> Context<'_> {
        Context {
            scope: Some(self),
            with: self.outer.with,
        }
    }

    /// This scope and those around it, innermost first.
    pub fn levels(&self) -> impl Iterator<Item = &Scope<'_>> {
        std::iter::successors(Some(self), |scope| scope.outer.scope)
    }

    pub fn output(&self, index: usize) -> Option<ExprKind> {
        Some(ExprKind::Output {
            scope: self.id,
            index,
            expr: Rc::clone(&self.outputs.get(index)?.expr),
        })
    }

    pub fn alias(&self, name: &str) -> Option<ExprKind> {
        // SQLite gives each column of `*` its own name as an alias.
        let is_it = |output: &Output| {
            (output.alias.is_some() || output.is_from_star) && same_name(output.name(), name)
        };
        self.output(self.outputs.iter().position(is_it)?)
    }
}

impl Sources<'_> {
    /// The columns of a source that have names of their own, which leaves out a bare rowid.
    pub(super) fn named_columns(&self, id: SourceId) -> Vec<ColumnRef> {
        let source = &self[id];
        let count = (source.table()).map_or(source.columns.len(), |table| table.columns.len());
        (0..count).map(|index| id.column(index)).collect()
    }

    /// The first of `columns` that is called `name`.
    pub(super) fn find(&self, columns: &[ColumnRef], name: &str) -> Option<ColumnRef> {
        (columns.iter().copied()).find(|column| same_name(&self[*column].name, name))
    }

    pub(super) fn shown(&self, columns: &[ColumnRef]) -> Vec<ColumnRef> {
        Vec::from_iter(columns.iter().copied().filter(|c| !self[*c].hidden))
    }
}

impl Names {
    pub fn single(sources: &Sources, id: SourceId) -> Self {
        let columns = sources.named_columns(id);
        Self {
            sources: vec![id],
            star: sources.shown(&columns),
            columns,
            ..Self::default()
        }
    }

    /// What `*` or `table.*` gives.
    pub fn expand(&self, sources: &Sources, table: &Option<String>) -> Vec<ColumnRef> {
        match table {
            None => self.star.clone(),
            Some(_) => sources.shown(&self.qualified(sources, table.as_slice()).0),
        }
    }

    /// The columns that can follow `qualifiers`, and the sources that these name.
    fn qualified(
        &self,
        sources: &Sources,
        qualifiers: &[String],
    ) -> (Vec<ColumnRef>, Vec<SourceId>) {
        let Some((table, database)) = qualifiers.split_last() else {
            return (self.columns.clone(), self.sources.clone());
        };
        // After a database's name, it passes over a subquery that has a table's name.
        let is_meant = |id: &SourceId| {
            (sources[*id].name.as_ref()).is_some_and(|name| same_name(name, table))
                && (database.is_empty() || sources[*id].table().is_some())
        };
        let meant: Vec<_> = self.sources.iter().copied().filter(is_meant).collect();
        let mut columns = Vec::from_iter(meant.iter().flat_map(|id| sources.named_columns(*id)));
        for (_, nested) in self.nested.iter().filter(|(n, _)| same_name(n, table)) {
            columns.extend(nested);
        }
        (columns, meant)
    }
}

impl Binder<'_> {
    /// What a name means, if anything. At each level columns come first, then the rowid, then aliases.
    pub(super) fn resolve(&mut self, parts: &[String], span: Span, scope: &Scope) -> Option<Expr> {
        let (name, qualifiers) = parts.split_last()?;
        let (level, kind) = scope.levels().find_map(|level| {
            let column = self.column_in(level.names, qualifiers, name);
            let alias = || qualifiers.is_empty().then(|| level.alias(name))?;
            Some((level.id, column.or_else(alias)?))
        })?;
        let expr = Expr { span, kind };
        self.references.push((level, expr.clone()));
        Some(expr)
    }

    fn column_in(&self, names: &Names, qualifiers: &[String], name: &str) -> Option<ExprKind> {
        let sources = &self.sources;
        let (columns, meant) = names.qualified(sources, qualifiers);
        let rowid = || {
            let mut candidates = meant.iter().filter(|_| is_rowid(name));
            candidates.find_map(|id| Some(id.column(sources[*id].rowid?)))
        };
        // SQLite renames a repeated column `name:1`, and generates other names too.
        let may_be_generated = |column: &ColumnRef| {
            let column = &sources[*column];
            is_numbered(name, &column.name)
                || (column.generated_name.as_ref()).is_some_and(|own| same_name(own, name))
        };
        match sources.find(&columns, name).or_else(rowid) {
            Some(column) if sources[column].generated_name.is_some() => Some(ExprKind::Unknown),
            Some(column) => Some(ExprKind::Column(column)),
            None => (columns.iter().any(may_be_generated)).then_some(ExprKind::Unknown),
        }
    }
}
