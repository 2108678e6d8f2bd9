//! Resolves every name of a statement, once, for all the analyses.
//!
//! [`bind`] gives a [`Tree`] in which each name has become the column, the result column or the
//! relation that SQLite takes it for. Each part has the [`Span`] of its text, so that new SQL can be
//! made by cutting and joining the user's own.

mod comparison;
mod expression;
mod from;
mod query;
mod scope;
mod tree;
mod using;
mod walk;
mod write;

pub use comparison::Comparison;
pub use tree::*;

pub(crate) use crate::parse::with_stack;
pub use crate::parse::{
    Clauses, Comparator, JoinKind, Limit, Literal, Operator, OrderTerm, SetOperator, Span, Test,
    Window,
};
use crate::parse::{parse_statement, parse_view, syntax};
use crate::schema::{Schema, Table};
use scope::Context;

/// The tree of a statement that SQLite has accepted, with only `?N` for placeholders.
///
/// `None` for what is not a query or a write, or names a table outside the main database.
pub fn bind<'a>(schema: &'a Schema, sql: &'a str) -> Option<Tree<'a>> {
    let is_attached = |table: &Table| schema.database_of(table).is_some();
    bind_in_any_database(schema, sql)
        .filter(|tree| !stored_tables(tree).any(|(_, table)| is_attached(table)))
}

/// As [`bind`], but with the tables of attached databases too, which nothing can watch by row.
pub(crate) fn bind_in_any_database<'a>(schema: &'a Schema, sql: &'a str) -> Option<Tree<'a>> {
    let tree = Binder::new(schema, sql).finish(&parse_statement(sql)?)?;
    // `extra.t.x` is resolved by `t` alone, which is not enough if `main.t` is there too.
    let has_namesake = |(source, table): (&Source, &Table)| {
        schema.database_of(table).is_some()
            && stored_tables(&tree).any(|(other, its_table)| {
                let names = source.name.as_ref().zip(other.name.as_ref());
                !std::ptr::eq(table, its_table)
                    && names.is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
            })
    };
    let is_ambiguous = stored_tables(&tree).any(has_namesake);
    (!is_ambiguous).then_some(tree)
}

fn stored_tables<'t, 'a>(tree: &'t Tree<'a>) -> impl Iterator<Item = (&'t Source<'a>, &'a Table)> {
    tree.sources
        .iter()
        .filter_map(|(_, source)| match source.relation {
            Relation::Table(table) | Relation::View(table, _) => Some((source, table)),
            _ => None,
        })
}

/// The tree of the body of a view.
pub(crate) fn bind_view<'a>(schema: &'a Schema, view: &'a Table) -> Option<Tree<'a>> {
    let body = Box::new(parse_view(&view.sql, 0)?);
    Binder::new(schema, &view.sql).finish(&syntax::Statement::Query(body))
}

/// The state of binding one statement. Its methods give `None` for what they cannot follow.
struct Binder<'a> {
    schema: &'a Schema,
    sources: Sources<'a>,
    texts: Vec<&'a str>,
    scope_count: usize,
    /// The attached database of the view that is being bound, whose names mean its own tables.
    home: Option<&'a str>,
    /// Each name resolved so far, with the scope in which it was found.
    references: Vec<(ScopeId, Expr)>,
    /// The common tables whose bodies are being bound, by the span of their definition.
    open_common_tables: Vec<(Span, SourceId)>,
}

impl<'a> Binder<'a> {
    fn new(schema: &'a Schema, sql: &'a str) -> Self {
        Self {
            schema,
            sources: Sources::default(),
            texts: vec![sql],
            scope_count: 0,
            home: None,
            references: Vec::new(),
            open_common_tables: Vec::new(),
        }
    }

    fn finish(mut self, statement: &syntax::Statement) -> Option<Tree<'a>> {
        let statement = match statement {
            syntax::Statement::Query(query) => {
                Statement::Query(Box::new(self.query(query, Context::default(), None)?))
            }
            syntax::Statement::Write(write) => Statement::Write(Box::new(self.write(write)?)),
        };
        Some(Tree {
            statement,
            sources: self.sources,
            texts: self.texts,
        })
    }

    fn new_scope_id(&mut self) -> ScopeId {
        self.scope_count += 1;
        ScopeId(self.scope_count - 1)
    }
}
