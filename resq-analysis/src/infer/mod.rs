//! Infers the types of a statement's columns and parameters from the schema alone.
//!
//! One walk over the tree gives each expression a [`value::Value`]: the values it can take, and
//! what its outcome reveals about the row. Filters and CASE turn the latter into
//! [`facts::Facts`], which rule out NULL further on. Results depend on the types of parameters and
//! those on their surroundings, so a statement with parameters is walked again once they are known.

mod aggregates;
mod calls;
mod choices;
mod conditions;
mod cte;
mod dates;
mod domain;
mod expression;
mod facts;
mod fallback;
mod joins;
mod parameters;
mod query;
mod relation;
mod scope;
mod select;
mod signatures;
mod using;
mod value;
mod writes;

use resq_base::is_numbered;
use rusqlite::Statement;
use sqlparser::ast::{ObjectName, SetExpr};

use facts::{Term, Terms};
use parameters::Parameters;
pub(crate) use relation::Relation;

use crate::parse::parse_statement;
use crate::schema::{Schema, Table};
use crate::types::{ResultColumn, StatementTypes, Type};

/// `None` where the analysis cannot follow the SQL, which then gets the safe fallback.
type Followed<T> = Option<T>;

/// How often parameters may be typed by others that were typed in the walk before.
const PARAMETER_WALKS: usize = 3;

/// The types of `statement`, which SQLite prepared from `sql`. Every placeholder must be `?N`.
pub fn infer(schema: &Schema, statement: &Statement<'_>, sql: &str) -> StatementTypes {
    follow(schema, statement, sql).unwrap_or_else(|| fallback::fallback(schema, statement, sql))
}

/// The types of the columns of a view.
pub(crate) fn view_types(schema: &Schema, view: &Table) -> Vec<Type> {
    let relation = Relation::of(schema, view);
    relation.fields.iter().map(|f| f.domain.to_type()).collect()
}

fn follow(schema: &Schema, statement: &Statement<'_>, sql: &str) -> Followed<StatementTypes> {
    let tree = parse_statement(sql)?;
    let mut parameters = Parameters::new(statement.parameter_count());
    let mut walks = 0;
    let fields = loop {
        let fields = Analysis::new(schema, &mut parameters, sql.len()).statement(&tree)?;
        if parameters.all_settled() {
            break fields;
        }
        walks += 1;
        parameters.settle(walks == PARAMETER_WALKS);
    };
    if fields.len() != statement.column_count() {
        return None;
    }
    let columns = statement.column_names().zip(fields);
    let columns = columns.map(|(name, field)| ResultColumn {
        // In a join in parentheses, SQLite numbers a repeated name even if it is selected alone.
        name: if is_numbered(name, &field.name) {
            field.name.to_string()
        } else {
            name.to_owned()
        },
        is_renamed: field.is_renamed,
        ty: field.domain.to_type(),
        source: field.source.map(|(source, _)| source),
        present_with_source: field.source.is_some_and(|(_, is_present)| is_present),
    });
    Some(StatementTypes {
        columns: columns.collect(),
        mixed_parameters: parameters.mixed(),
        parameters: parameters.into_types(),
    })
}

/// One walk over a tree. Its methods are spread over this module's files, by job.
struct Analysis<'q, 'p> {
    schema: &'q Schema,
    parameters: &'p mut Parameters,
    /// The body of the statement itself, if it is a query.
    outermost: Option<&'q SetExpr>,
    term_count: u64,
    /// Counts the reads of things that may differ each time, such as `random()`.
    volatile_count: u64,
    /// The SELECTs found to aggregate without GROUP BY, so that each is retried only once.
    total_aggregates: Terms,
    /// The work left. Aliases and correlated or recursive tables repeat work, without bound
    /// when nested.
    fuel: usize,
}

impl<'q, 'p> Analysis<'q, 'p> {
    fn new(schema: &'q Schema, parameters: &'p mut Parameters, sql_length: usize) -> Self {
        Self {
            schema,
            parameters,
            outermost: None,
            term_count: 0,
            volatile_count: 0,
            total_aggregates: Terms::default(),
            fuel: 20_000 + 8 * sql_length,
        }
    }

    fn spend(&mut self, work: usize) -> Followed<()> {
        self.fuel = self.fuel.checked_sub(work)?;
        Some(())
    }

    fn fresh_term(&mut self) -> Term {
        self.term_count += 1;
        Term::numbered(self.term_count)
    }

    fn volatile_term(&mut self) -> Term {
        self.volatile_count += 1;
        self.fresh_term()
    }

    /// The table or view of the main database called `name`.
    fn table(&self, name: &ObjectName) -> Followed<&'q Table> {
        if let [database, _] = &name.0[..]
            && !scope::same_name(&database.as_ident()?.value, "main")
        {
            return None;
        }
        let table = self.schema.table(scope::unqualified(name)?)?;
        (!table.columns.is_empty()).then_some(table)
    }
}
