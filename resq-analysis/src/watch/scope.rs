//! Which column a name means. SQLite has accepted the statement, so no name is ambiguous; where
//! the answer is in doubt it is "some column", from which nothing is concluded.

use std::cell::Cell;

use sqlparser::ast::{Cte, Expr, Ident};

use super::facts::Origin;

/// A column of a table, a view or a subquery.
#[derive(Clone)]
pub(super) struct Column {
    /// In lower case. `None` where SQLite makes one up, which any name might then mean.
    pub name: Option<String>,
    pub visibility: Visibility,
    pub value: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Visibility {
    Shown,
    /// The right-hand column of a USING or NATURAL join: only its table's name reaches it.
    Merged,
    /// Left out of `*`.
    Hidden,
    /// Reached by the rowid's three names, where no column has them.
    Rowid,
}

/// A value that is NULL or comes unchanged from a table's column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Value {
    pub origin: Origin,
    /// Whether rejecting a value rejects all that its row contributes. It does not once the row
    /// has counted towards a LIMIT, a window or another row's aggregate.
    pub stands_for_row: bool,
}

/// One item of a FROM clause.
pub(super) struct Source {
    /// What may qualify its columns, in lower case.
    pub names: Vec<String>,
    pub columns: Vec<Column>,
}

/// The CTEs of one WITH clause, which see each other, and those around them.
pub(super) struct Ctes<'a> {
    pub tables: &'a [Cte],
    pub outer: Option<&'a Ctes<'a>>,
}

/// What a query can see of those around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Context<'a> {
    pub ctes: Option<&'a Ctes<'a>>,
    pub scope: Option<&'a Scope<'a>>,
}

/// The names of one SELECT, and what its expressions have turned out to hold.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub around: Context<'a>,
    pub sources: Vec<Source>,
    /// Those of its result columns, which hide the columns of outer queries.
    pub aliases: Vec<String>,
    pub has_aggregate: Cell<bool>,
    pub has_window: Cell<bool>,
    /// How many names so far may have meant a column of an outer query.
    pub outer_references: Cell<usize>,
}

enum Lookup<'a> {
    Found(&'a Column),
    InDoubt,
    Absent,
}

impl Column {
    pub fn new(name: Option<&str>, value: Option<Value>) -> Self {
        Self {
            name: name.map(str::to_ascii_lowercase),
            visibility: Visibility::Shown,
            value,
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        (self.name.as_ref()).is_some_and(|own| own.eq_ignore_ascii_case(name))
    }
}

impl Source {
    pub fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

impl<'a> Context<'a> {
    /// The CTE called `name`, with the CTEs that its body sees.
    pub fn cte(self, name: &str) -> Option<(&'a Cte, &'a Ctes<'a>)> {
        std::iter::successors(self.ctes, |ctes| ctes.outer).find_map(|ctes| {
            let mut tables = ctes.tables.iter();
            let found = tables.find(|cte| cte.alias.name.value.eq_ignore_ascii_case(name))?;
            Some((found, ctes))
        })
    }
}

impl<'a> Scope<'a> {
    /// One with no FROM clause.
    pub fn empty(around: Context<'a>) -> Self {
        Self {
            around,
            ..Self::default()
        }
    }

    /// What a subquery of its expressions sees.
    pub fn inside(&self) -> Context<'_> {
        Context {
            ctes: self.around.ctes,
            scope: Some(self),
        }
    }

    /// This one, then those around it.
    pub fn outwards(&self) -> impl Iterator<Item = &Scope<'_>> {
        std::iter::successors(Some(self), |scope| scope.around.scope)
    }

    /// The value of `expr`, if it is just a column's name.
    pub fn value(&self, expr: &Expr) -> Option<Value> {
        match self.lookup(name_parts(expr)?) {
            Lookup::Found(column) => column.value,
            Lookup::InDoubt | Lookup::Absent => None,
        }
    }

    pub fn may_have_column(&self, name: &str) -> bool {
        !matches!(self.lookup(&[Ident::new(name)]), Lookup::Absent)
    }

    /// Counts a name in every scope that it may reach out of.
    pub fn note_reference(&self, parts: &[Ident]) {
        let is_passed = |scope: &&Scope| !matches!(scope.lookup_here(parts), Lookup::Found(_));
        for scope in self.outwards().take_while(is_passed) {
            scope.outer_references.update(|count| count + 1);
        }
    }

    fn lookup(&self, parts: &[Ident]) -> Lookup<'_> {
        let mut lookups = self.outwards().map(|scope| scope.lookup_here(parts));
        (lookups.find(|lookup| !matches!(lookup, Lookup::Absent))).unwrap_or(Lookup::Absent)
    }

    fn lookup_here(&self, parts: &[Ident]) -> Lookup<'_> {
        let (table, name) = match parts {
            [name] => (None, &name.value),
            [table, name] => (Some(&table.value), &name.value),
            // With a schema, the name passes over a subquery that has a table's name.
            [_, table, name] if self.around.scope.is_none() => (Some(&table.value), &name.value),
            _ => return Lookup::InDoubt,
        };
        let is_meant = |source: &&Source| table.is_none_or(|table| source.is_named(table));
        let sources: Vec<_> = self.sources.iter().filter(is_meant).collect();
        let columns = || sources.iter().flat_map(|source| &source.columns);
        let is_reached = |column: &&Column| match column.visibility {
            Visibility::Shown | Visibility::Hidden => true,
            Visibility::Merged => table.is_some(),
            Visibility::Rowid => false,
        };
        let is_alias = || self.aliases.iter().any(|a| a.eq_ignore_ascii_case(name));
        if let Some(column) = columns().filter(is_reached).find(|c| c.is_named(name)) {
            Lookup::Found(column)
        } else if is_rowid_name(name) && !sources.is_empty() {
            let rowid = columns().find(|column| column.visibility == Visibility::Rowid);
            (rowid.filter(|_| sources.len() == 1)).map_or(Lookup::InDoubt, Lookup::Found)
        } else if columns().any(|column| column.name.is_none()) || (table.is_none() && is_alias()) {
            Lookup::InDoubt
        } else {
            Lookup::Absent
        }
    }
}

/// The parts of `expr`, if it is a column's name.
pub(super) fn name_parts(expr: &Expr) -> Option<&[Ident]> {
    match expr {
        Expr::Identifier(name) => Some(std::slice::from_ref(name)),
        Expr::CompoundIdentifier(parts) => Some(parts),
        _ => None,
    }
}

pub(super) fn is_rowid_name(name: &str) -> bool {
    ["rowid", "oid", "_rowid_"]
        .iter()
        .any(|rowid| name.eq_ignore_ascii_case(rowid))
}
