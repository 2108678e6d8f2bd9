//! Has SQLite judge a query, then types it.

mod aliases;
mod children;
mod columns;
mod explain;
mod field_names;
mod foreign_functions;
mod prepare;
mod suspicions;

use resq_base::StatementKind;
use resq_base::lexer::tokens;
use rusqlite::{Connection, Statement};

use crate::diagnostic::{Diagnostic, Subject};
use crate::project::Project;
use crate::schema::Type;
use crate::template::{Argument, Expansion, Filters, Input, Override, Segment, Template, Variant};
use crate::types::{ResultColumn, StatementTypes, Usage, infer};
use crate::warning::Warning;
use crate::watch::{self, KeptFilter, WatchPlan};
use prepare::Judge;

/// A call of `query!` or `stream!`.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// The statement as the user wrote it.
    pub sql: &'a str,
    /// What follows the statement.
    pub arguments: &'a [Argument],
    /// Whether the call names a row type. If not, every column must make a field name.
    pub has_row_type: bool,
    /// Whether the statement is to be watched, and so must only read.
    pub is_live: bool,
}

/// A statement that SQLite accepts in every combination of its filters and sort orders.
#[derive(Debug, Clone)]
pub struct CheckedQuery {
    /// The text to run, with every optional filter kept and the first of each sort order.
    pub sql: String,
    /// The pieces of the text to run; none if it is always `sql`.
    pub segments: Vec<Segment>,
    /// What it does.
    pub kind: StatementKind,
    /// What the generated code evaluates, in order.
    pub inputs: Vec<Input>,
    /// The types of `?1`, `?2` and so on; for a list, that of an element.
    pub parameters: Vec<Type>,
    /// How each of those is used.
    pub usages: Vec<Usage>,
    /// Its result, with types that hold in every combination.
    pub columns: Vec<CheckedColumn>,
    /// With every optional filter kept, one text for each sort order. Lists are `IN (?1)` here.
    pub filtered_sql: Vec<String>,
    /// The first of `filtered_sql` with every optional filter dropped.
    pub unfiltered_sql: String,
    /// For a stream, the statement with each optional filter kept by itself.
    kept_filters: Vec<KeptFilter>,
    /// What is legal in it and almost surely a mistake.
    pub warnings: Vec<Warning>,
}

/// A result column. A `!` or `?` in its alias has been applied.
#[derive(Debug, Clone)]
pub struct CheckedColumn {
    /// Its name and type.
    pub column: ResultColumn,
    /// What the suffix of its alias asks for.
    pub overriding: Option<Override>,
    /// For a SELECT in braces, the columns of its children.
    pub children: Option<Vec<Self>>,
}

impl CheckedQuery {
    /// The plan that holds for every combination of its optional filters and sort orders.
    pub fn watch_plan(&self, project: &Project) -> Option<WatchPlan> {
        let all = std::iter::once(&self.unfiltered_sql).chain(&self.filtered_sql);
        let mut variants: Vec<_> = all.map(String::as_str).collect();
        variants.dedup();
        watch::plan(
            project.schema(),
            &mut project.connection(),
            &variants,
            &self.kept_filters,
        )
    }
}

/// Puts the fragments of `project` into `sql`, whose text is then ready for [`check`].
pub fn expand_fragments(
    project: &Project,
    sql: &mut Expansion,
    arguments: &[Argument],
) -> Result<(), Diagnostic> {
    sql.expand(project.fragments(), arguments, &project.connection())
}

/// Checks and types one statement against the schema of `project`.
pub fn check(project: &Project, request: Request<'_>) -> Result<CheckedQuery, Diagnostic> {
    let template = Template::parse(request.sql, request.arguments, project.schema())?;
    let run = |connection: &Connection| {
        let judge = Judge {
            project,
            connection,
        };
        check_template(judge, template, request)
    };
    // A pragma acts when it is prepared, even under EXPLAIN.
    if (tokens(request.sql).filter(|t| !t.is_symbol(';')).take(4)).any(|t| t.is_word("PRAGMA")) {
        run(&prepare::connection_for_pragma(project)?)
    } else {
        run(&project.connection())
    }
}

fn check_template(
    judge: Judge<'_>,
    mut template: Template<'_>,
    request: Request<'_>,
) -> Result<CheckedQuery, Diagnostic> {
    let kind = StatementKind::of(request.sql);
    let mut full = template.render(Variant::FULL);
    let mut statement = (judge.prepare_strictly(&full))
        .map_err(|mistake| blame_first_choice(judge, &template, mistake))?;
    check_use(&statement, kind, request)?;
    if !template.children.is_empty() {
        children::name_columns(judge, &mut template, &full)?;
        full = template.render(Variant::FULL);
        statement = judge.prepare(&full)?;
    }
    let mut names = column_names(&statement);
    if !request.has_row_type {
        field_names::check(&template, &template.result_lists, &names)?;
    } else if template.name_varying_columns(&names) {
        full = template.render(Variant::FULL);
        statement = judge.prepare(&full)?;
        names = column_names(&statement);
    }
    let overrides = template.result_lists.overrides(&names)?;

    let mut types = infer(judge.project.schema(), &statement, &full.sql);
    let warnings = suspicions::warnings(request.sql, &full, &types.suspicions);
    let unfiltered_sql = if template.has_optional_parts() {
        check_without_filters(judge, &template, &mut types)?
    } else {
        full.sql.clone()
    };
    let mut filtered_sql = vec![full.sql.clone()];
    for choice in template.other_choices() {
        filtered_sql.push(check_choice(judge, &template, choice)?);
        allow_for_choice(judge, &template, choice, &mut types.columns)?;
    }
    let (mut sql, mut segments) = (
        template.render(Variant::AT_RUN_TIME).sql,
        template.segments(),
    );
    // A stream is patched by its own plan, which needs the statement as it was written.
    if !template.children.is_empty() && !request.is_live {
        (sql, segments) =
            children::page_first(judge, &mut template, &full, &names).unwrap_or((sql, segments));
    }
    let kept_filters = request
        .is_live
        .then(|| template.kept_filters())
        .into_iter()
        .flatten();
    Ok(CheckedQuery {
        kept_filters: kept_filters
            .map(|(marker, sql)| KeptFilter { marker, sql })
            .collect(),
        sql,
        segments,
        columns: columns::with_overrides(
            &template,
            types.columns,
            overrides,
            request.has_row_type,
        )?,
        kind,
        inputs: template.inputs,
        parameters: types.parameters,
        usages: types.usages,
        filtered_sql,
        unfiltered_sql,
        warnings,
    })
}

fn column_names(statement: &Statement<'_>) -> Vec<String> {
    statement.column_names().map(str::to_owned).collect()
}

/// Refuses a valid statement that the macro call cannot use.
fn check_use(
    statement: &Statement<'_>,
    kind: StatementKind,
    request: Request<'_>,
) -> Result<(), Diagnostic> {
    let message = if request.is_live && kind != StatementKind::Read {
        "`stream!` takes a SELECT, since it runs its statement again after every change; run this \
         one with `query!`"
    } else if request.has_row_type && statement.column_count() == 0 {
        "a row type is given, but the statement returns no columns; remove the type, or add \
         RETURNING"
    } else {
        return Ok(());
    };
    let first = tokens(request.sql).next();
    Err(Diagnostic::at(first.map_or(0..0, |t| t.range()), message))
}

/// Returns the SQL with every filter dropped, and undoes what filters did to the column types.
fn check_without_filters(
    judge: Judge<'_>,
    template: &Template<'_>,
    types: &mut StatementTypes,
) -> Result<String, Diagnostic> {
    let prepare = |filters| {
        let rendered = template.render(Variant {
            filters,
            ..Variant::FULL
        });
        let statement = judge.prepare(&rendered).map_err(|mistake| Diagnostic {
            message: format!("with its optional filters dropped: {}", mistake.message),
            ..mistake
        })?;
        Ok((statement, rendered.sql))
    };
    let (_, unfiltered) = prepare(Filters::Dropped)?;
    let (statement, sql) = prepare(Filters::Unknown)?;
    types.columns = infer(judge.project.schema(), &statement, &sql).columns;
    Ok(unfiltered)
}

/// Returns the SQL with the given sort order.
fn check_choice(
    judge: Judge<'_>,
    template: &Template<'_>,
    (argument, choice): (usize, usize),
) -> Result<String, Diagnostic> {
    let rendered = template.render(Variant {
        choice: Some((argument, choice)),
        ..Variant::FULL
    });
    // The first choice passed, so this one is at fault wherever SQLite points.
    match judge.prepare_strictly(&rendered) {
        Ok(_) => Ok(rendered.sql),
        Err(mistake) => Err(mistake.moved_to(Subject::Choice { argument, choice })),
    }
}

/// Widens the types of `columns`, since a window's order can bring a frame or an aggregate with it.
fn allow_for_choice(
    judge: Judge<'_>,
    template: &Template<'_>,
    choice: (usize, usize),
    columns: &mut [ResultColumn],
) -> Result<(), Diagnostic> {
    let rendered = template.render(Variant {
        choice: Some(choice),
        filters: Filters::Unknown,
        ..Variant::FULL
    });
    let statement = judge.prepare(&rendered)?;
    let types = infer(judge.project.schema(), &statement, &rendered.sql);
    columns::widen(columns, types.columns);
    Ok(())
}

/// Moves `mistake` to the first choice of a sort order, if the statement is valid without that.
fn blame_first_choice(
    judge: Judge<'_>,
    template: &Template<'_>,
    mistake: Diagnostic,
) -> Diagnostic {
    let is_at_fault = |argument: &usize| {
        let rendered = template.render(Variant {
            unsorted: Some(*argument),
            ..Variant::FULL
        });
        judge.prepare_strictly(&rendered).is_ok()
    };
    match template.sorts().find(is_at_fault) {
        Some(argument) => mistake.moved_to(Subject::Choice {
            argument,
            choice: 0,
        }),
        None => mistake,
    }
}
