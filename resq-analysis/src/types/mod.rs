//! Infers the types of a statement's columns and parameters from the schema alone.
//!
//! A walk over the bound tree gives each expression a [`value::Value`]: the values that it can
//! take, and what its outcome shows about the row. WHERE, ON and CASE turn the latter into
//! [`facts::Facts`], which rule out NULL further on. A parameter takes its type from the places
//! where it is used, and results depend on that type, so the walk is repeated once it is known.
//!
//! A method gives `None` for SQL that it cannot follow. The statement then gets the safe types of
//! [`fallback`].

mod aggregates;
mod calls;
mod children;
mod choices;
mod conditions;
mod dates;
mod domain;
mod expression;
mod facts;
mod fallback;
mod joins;
mod math;
mod origin;
mod parameters;
mod query;
mod relation;
mod result;
mod scope;
mod select;
mod signatures;
mod value;
mod writes;

use std::collections::HashMap;
use std::rc::Rc;

use resq_base::is_numbered;
use rusqlite::Statement;

use facts::{Facts, Term};
pub use origin::Origin;
use parameters::Parameters;
use relation::Relation;
pub use result::{Mixed, ResultColumn, StatementTypes, Usage};
pub(crate) use result::{Suspicion, SuspicionKind};
use scope::{Column, Scope};

use crate::bind::{self, Output, SourceId, Span, Tree, bind_in_any_database, bind_view};
use crate::schema::{Schema, Table, Type};

/// How often parameters may be typed by others that were typed in the walk before.
const PARAMETER_WALKS: usize = 3;

/// The types of `statement`, which SQLite prepared from `sql`. Every placeholder must be `?N`.
pub fn infer(schema: &Schema, statement: &Statement<'_>, sql: &str) -> StatementTypes {
    follow(schema, statement, sql).unwrap_or_else(|| fallback::fallback(schema, statement, sql))
}

/// The types of the columns of a view.
pub(crate) fn view_types(schema: &Schema, view: &Table) -> Vec<Type> {
    let body = bind_view(schema, view).and_then(|tree| match &tree.statement {
        bind::Statement::Query(body) => {
            Analysis::new(schema, &tree, &mut Parameters::default()).query(body, &Scope::default())
        }
        bind::Statement::Write(_) => None,
    });
    let relation = Relation::of_view(schema, view, body.map(|rows| rows.relation));
    relation.fields.iter().map(|f| f.domain.to_type()).collect()
}

fn follow(schema: &Schema, statement: &Statement<'_>, sql: &str) -> Option<StatementTypes> {
    let tree = bind_in_any_database(schema, sql)?;
    let mut parameters = Parameters::new(statement.parameter_count());
    let mut walks = 0;
    let (fields, suspicions, subqueries) = loop {
        let mut analysis = Analysis::new(schema, &tree, &mut parameters);
        let fields = match &tree.statement {
            bind::Statement::Query(query) => {
                analysis.query(query, &Scope::default())?.relation.fields
            }
            bind::Statement::Write(write) => analysis.write(write)?,
        };
        let (suspicions, subqueries) = (analysis.suspicions, analysis.subqueries);
        if parameters.all_settled() {
            break (fields, suspicions, subqueries);
        }
        walks += 1;
        parameters.settle(
            walks == PARAMETER_WALKS,
            schema.declarations().encodings.schema,
        );
    };
    if fields.len() != statement.column_count() {
        return None;
    }
    let outputs = tree.outputs();
    let origin = |index| match &tree.statement {
        bind::Statement::Query(query) => {
            origin::of(&tree, Some(query.as_select()?), outputs, index)
        }
        bind::Statement::Write(_) => origin::of(&tree, None, outputs, index),
    };
    let columns = statement.column_names().zip(fields).enumerate();
    let columns = columns.map(|(index, (name, field))| {
        let output = outputs.get(index);
        // In a join in parentheses, SQLite numbers a repeated name even if it is selected alone.
        let unnumbered = output
            .map(Output::name)
            .filter(|own| is_numbered(name, own));
        ResultColumn {
            name: unnumbered.unwrap_or(name).to_owned(),
            is_renamed: output.is_some_and(|o| !o.name().eq_ignore_ascii_case(&o.column_name)),
            ty: field.domain.to_type(),
            source: field.source.map(|(source, _)| source),
            present_with_source: field.source.is_some_and(|(_, is_present)| is_present),
            origin: origin(index),
            children: output.and_then(|output| children::columns(&tree, output, &subqueries)),
        }
    });
    let mut tables = tree.sources.iter().filter_map(|(_, source)| source.table());
    let has_attached_table = tables.any(|table| schema.database_of(table).is_some());
    Some(StatementTypes {
        columns: columns.collect(),
        usages: parameters.usages(has_attached_table),
        parameters: parameters.into_types(),
        suspicions,
    })
}

/// One walk over a tree. Its methods are spread over this folder's files, by job.
struct Analysis<'q, 'p> {
    schema: &'q Schema,
    tree: &'q Tree<'q>,
    parameters: &'p mut Parameters,
    /// The columns of each source, from the last time that the walk entered it.
    columns: Vec<Vec<Rc<Column>>>,
    /// What holds at each WITH clause, and so wherever its tables are used.
    with_facts: HashMap<Span, Facts>,
    /// What the recursive terms of each common table are taken to read.
    assumed: HashMap<SourceId, Relation>,
    /// The rows of each subquery in FROM.
    subqueries: HashMap<SourceId, Relation>,
    term_count: u64,
    /// Counts the reads of things that may differ each time, such as `random()`.
    volatile_count: u64,
    /// The work left. Aliases and recursive tables repeat work, without bound when nested.
    fuel: usize,
    /// Whether the walk is inside a WHERE, ON, HAVING or FILTER clause.
    is_in_filter: bool,
    /// What is wrong with the expression that is being finished.
    suspected: Option<SuspicionKind>,
    suspicions: Vec<Suspicion>,
}

impl<'q, 'p> Analysis<'q, 'p> {
    fn new(schema: &'q Schema, tree: &'q Tree<'q>, parameters: &'p mut Parameters) -> Self {
        let sizes = (tree.sources.iter()).map(|(_, source)| {
            source.columns.len() + source.body().map_or(0, |body| body.span.range().len())
        });
        Self {
            schema,
            tree,
            parameters,
            columns: vec![Vec::new(); sizes.len()],
            with_facts: HashMap::new(),
            assumed: HashMap::new(),
            subqueries: HashMap::new(),
            term_count: 0,
            volatile_count: 0,
            is_in_filter: false,
            suspected: None,
            suspicions: Vec::new(),
            fuel: 20_000 + 8 * tree.texts[0].len() + 2 * sizes.sum::<usize>(),
        }
    }

    fn spend(&mut self, work: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(work)?;
        Some(())
    }

    /// Records what was just suspected, as being about `span`. A view's text is not the caller's.
    fn place_suspicion(&mut self, span: Span) {
        if let Some(kind) = self.suspected.take().filter(|_| span.text == 0) {
            let range = span.range();
            let suspicion = Suspicion { kind, range };
            if !self.suspicions.contains(&suspicion) {
                self.suspicions.push(suspicion);
            }
        }
    }

    fn fresh_term(&mut self) -> Term {
        self.term_count += 1;
        Term::numbered(self.term_count)
    }

    fn volatile_term(&mut self) -> Term {
        self.volatile_count += 1;
        self.fresh_term()
    }
}
