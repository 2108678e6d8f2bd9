//! Scopes, and what a name means in one.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use sqlparser::ast::{Expr, Ident, NamedWindowDefinition, ObjectName, SelectItem};

use super::cte::Ctes;
use super::domain::Domain;
use super::facts::{Facts, Term, Terms};
use super::relation::{Field, Relation, Rowid, Visibility};
use super::value::Value;
use super::{Analysis, Followed};

/// A column of one FROM item.
#[derive(Debug)]
pub(super) struct Column {
    pub name: Arc<str>,
    /// Nullable unless `witness` is known.
    pub domain: Domain,
    pub visibility: Visibility,
    pub volatile: bool,
    pub term: Term,
    /// The term that says its item has a row.
    pub row: Term,
    /// A term that shows it is not NULL: `row`, for a NOT NULL column.
    pub witness: Term,
    /// What holds if it is not NULL.
    pub present: Terms,
    /// The number of its item. A column merged by FULL JOIN has none.
    pub source: Option<usize>,
}

pub(super) type Columns = Vec<Rc<Column>>;

/// A table, view or subquery in a FROM clause.
#[derive(Debug, Default)]
pub(super) struct Item {
    pub name: Option<String>,
    pub columns: Columns,
    pub rowid: Option<Rc<Column>>,
}

/// The names that a FROM clause offers.
#[derive(Debug, Default)]
pub(super) struct Sources {
    pub items: Vec<Item>,
    /// What a name without a table can mean. USING leaves one column of each pair.
    pub columns: Columns,
    /// What `*` gives.
    pub star: Columns,
}

/// One SELECT, or the table of a write.
pub(super) struct Block<'q> {
    outer: Scope<'q>,
    pub id: Term,
    pub sources: Rc<Sources>,
    pub windows: &'q [NamedWindowDefinition],
    /// Counts references to its columns, which tell whose an aggregate is.
    reads: Cell<u64>,
    pub has_aggregate: Cell<bool>,
}

/// Everything that bears on an expression at one place in a statement.
#[derive(Clone, Default)]
pub(super) struct Scope<'q> {
    pub block: Option<Rc<Block<'q>>>,
    pub ctes: Option<Rc<Ctes<'q>>>,
    /// The result columns, where their aliases can be used.
    pub aliases: &'q [SelectItem],
    pub facts: Facts,
    /// What holds for every row that an aggregate sees.
    pub row_facts: Facts,
    /// What holds for every row that a window function sees.
    pub window_facts: Facts,
    /// Whether this is the one result of an aggregate that may have seen no rows.
    pub may_lack_row: bool,
}

pub(super) fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

pub(super) fn is_rowid(name: &str) -> bool {
    ["rowid", "oid", "_rowid_"]
        .iter()
        .any(|r| same_name(r, name))
}

/// The last part of `name`.
pub(super) fn unqualified(name: &ObjectName) -> Followed<&str> {
    Some(&name.0.last()?.as_ident()?.value)
}

pub(super) fn find<'a>(columns: &'a [Rc<Column>], name: &str) -> Option<&'a Rc<Column>> {
    columns.iter().find(|column| same_name(&column.name, name))
}

impl Column {
    pub fn is_shown(&self) -> bool {
        self.visibility == Visibility::Shown
    }
}

impl Item {
    /// What `name.*` gives.
    pub fn shown(&self) -> impl Iterator<Item = &Rc<Column>> {
        self.columns.iter().filter(|column| column.is_shown())
    }
}

impl Sources {
    pub fn single(item: Item) -> Self {
        Self {
            columns: item.columns.clone(),
            star: item.shown().cloned().collect(),
            items: vec![item],
        }
    }

    pub fn items_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Item> {
        (self.items.iter()).filter(|item| item.name.as_ref().is_some_and(|n| same_name(n, name)))
    }

    fn resolve<'a>(&'a self, table: Option<&'a str>, name: &str) -> Option<&'a Rc<Column>> {
        let rowid = |item: &'a Item| item.rowid.as_ref().filter(|_| is_rowid(name));
        match table {
            None => find(&self.columns, name).or_else(|| self.items.iter().find_map(rowid)),
            Some(table) => (self.items_named(table))
                .find_map(|item| find(&item.columns, name))
                .or_else(|| self.items_named(table).find_map(rowid)),
        }
    }
}

impl<'q> Scope<'q> {
    pub fn assume(&self, terms: &Terms) -> Self {
        self.given(&self.facts.assume(terms))
    }

    pub fn given(&self, facts: &Facts) -> Self {
        Self {
            facts: facts.clone(),
            ..self.clone()
        }
    }

    /// This scope and those around it, innermost first.
    pub fn levels(&self) -> impl Iterator<Item = (&Self, &Block<'q>)> {
        let scopes = std::iter::successors(Some(self), |scope| Some(&scope.block.as_ref()?.outer));
        scopes.filter_map(|scope| Some((scope, scope.block.as_deref()?)))
    }

    /// How often the columns of each level have been read.
    pub fn reads(&self) -> Vec<u64> {
        self.levels().map(|(_, block)| block.reads.get()).collect()
    }

    /// A term for `node` in this one analysis of its SELECT.
    pub fn term_at<T>(&self, node: &T) -> Term {
        let node = Term::at(node);
        (self.block.as_ref()).map_or(node.with(node), |block| block.id.with(node))
    }

    fn alias(&self, name: &str) -> Option<&'q Expr> {
        self.aliases.iter().find_map(|item| match item {
            SelectItem::ExprWithAlias { expr, alias } if same_name(&alias.value, name) => {
                Some(expr)
            }
            _ => None,
        })
    }
}

impl<'q> Analysis<'q, '_> {
    /// The scope of a SELECT inside `outer`.
    pub(super) fn enter(
        &mut self,
        outer: &Scope<'q>,
        sources: Rc<Sources>,
        windows: &'q [NamedWindowDefinition],
    ) -> Scope<'q> {
        let block = Block {
            outer: outer.clone(),
            id: self.fresh_term(),
            sources,
            windows,
            reads: Cell::new(0),
            has_aggregate: Cell::new(false),
        };
        Scope {
            block: Some(Rc::new(block)),
            ctes: outer.ctes.clone(),
            aliases: &[],
            facts: outer.facts.clone(),
            row_facts: outer.facts.clone(),
            window_facts: outer.facts.clone(),
            may_lack_row: false,
        }
    }

    /// One use of `relation` as FROM item number `source`. `row` says that it has a row.
    pub(super) fn item(
        &mut self,
        name: Option<&str>,
        relation: &Relation,
        row: Term,
        source: usize,
    ) -> Followed<Item> {
        self.spend(relation.fields.len())?;
        let mut column = |field: &Field| {
            let term = self.fresh_term();
            let inner = field.present.iter().map(|inner| row.with(inner));
            Rc::new(Column {
                name: Arc::clone(&field.name),
                domain: Domain {
                    nullable: true,
                    ..field.domain.clone()
                },
                visibility: field.visibility,
                volatile: field.volatile,
                term,
                row,
                witness: match field.witness {
                    _ if !field.domain.nullable => row,
                    Some(inner) => row.with(inner),
                    None => term,
                },
                present: inner.chain([row]).collect(),
                source: Some(source),
            })
        };
        let columns: Columns = relation.fields.iter().map(&mut column).collect();
        Some(Item {
            name: name.map(str::to_owned),
            rowid: match relation.rowid {
                Rowid::Absent => None,
                Rowid::Unnamed => Some(column(&Field::rowid())),
                Rowid::Alias(index) => Some(Rc::clone(&columns[index])),
            },
            columns,
        })
    }

    /// What `column` or `table.column` means. At each level, columns come before aliases.
    pub(super) fn name(&mut self, parts: &[Ident], scope: &Scope<'q>) -> Followed<Value<'q>> {
        let (name, qualifiers) = parts.split_last()?;
        let table = qualifiers.last().map(|table| table.value.as_str());
        for (level, block) in scope.levels() {
            if let Some(column) = block.sources.resolve(table, &name.value) {
                block.reads.set(block.reads.get() + 1);
                return Some(self.read(column, level));
            }
            if let (None, Some(expr)) = (table, level.alias(&name.value)) {
                let mut level = level.given(&scope.facts);
                level.aliases = &[];
                return self.expr(expr, &level);
            }
        }
        // A name that SQLite made up for an expression, or a view's double-quoted string.
        Some(Value::new(self.fresh_term(), Domain::unknown()))
    }

    /// The value of `column`, which belongs to `level`, before any narrowing.
    pub(super) fn read(&mut self, column: &Rc<Column>, level: &Scope<'q>) -> Value<'q> {
        let term = if column.volatile {
            self.volatile_term()
        } else {
            column.term
        };
        let mut value = Value::new(term, column.domain.clone());
        // With no rows a subquery's constant may still show, so it proves nothing.
        if !level.may_lack_row {
            value.present = column.present.clone();
        }
        value.column = Some(Rc::clone(column));
        value
    }
}
