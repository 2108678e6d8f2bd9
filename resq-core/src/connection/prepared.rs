//! A prepared statement, with what has been worked out about it.

use std::borrow::Cow;
use std::sync::Arc;

use resq_base::StatementKind;
use resq_base::lexer::tokens;

use super::authorizer::Authorizer;
use super::layout::Layout;
use super::numbering::warn_of_dollar_numbers;
use super::schema;
use crate::deps::{Access, ReadSet, Source, WriteSet};
use crate::error::{Error, Result};
use crate::row::{Cursor, KeptPlan};
use crate::sqlite::{Bindings, Keep, Statement};
use crate::value::DatabaseEncodings;

pub(super) struct Prepared {
    pub statement: Statement,
    pub traits: Traits,
    pub cached: Cached,
}

#[derive(Default, Clone, Copy)]
pub(super) struct Traits {
    pub controls_transaction: bool,
    pub attaches: bool,
    /// It calls a function whose answer is the connection's own, such as `changes()`.
    pub asks_connection: bool,
    /// SQLite would go on running it after another connection had changed what it reads.
    pub misses_schema_changes: bool,
    /// It may make this connection differ from the others.
    pub is_local: bool,
    /// For the bulk form of an INSERT, whether it means what its rows would singly.
    pub may_take_rows: Option<bool>,
    optimizes: bool,
}

/// What holds until SQLite compiles the statement again.
#[derive(Default)]
pub(super) struct Cached {
    recompilations: i32,
    layout: Option<Layout>,
    plan: Option<Box<KeptPlan>>,
    /// The layout and the plan are another statement's, and have yet to be compared with this one.
    is_inherited: bool,
    pub reads: Option<Arc<ReadSet>>,
    pub writes: Option<WriteSet>,
}

impl Prepared {
    /// Prepares the first statement of `sql`, if it has one, and returns the text after it.
    pub(super) fn first<'s>(
        connection: &rusqlite::Connection,
        authorizer: &Authorizer,
        sql: &'s str,
        keep: Keep,
    ) -> Result<(Option<Self>, &'s str)> {
        let prepare = || {
            let (prepared, accesses) =
                authorizer.observe_tables(|| Statement::prepare(connection, sql, keep));
            prepared.map(|prepared| (prepared, accesses))
        };
        let ((statement, rest), accesses) = prepare().or_else(|error| {
            let may_be_outdated = error.sqlite_code() == Some(rusqlite::ffi::SQLITE_ERROR);
            if may_be_outdated && schema::reload(connection).is_ok() {
                return prepare();
            }
            Err(error)
        })?;
        let Some(statement) = statement else {
            return Ok((None, rest));
        };
        let prepared = Self {
            statement,
            traits: Traits::of(connection, &sql[..sql.len() - rest.len()], &accesses)?,
            cached: Cached::default(),
        };
        Ok((Some(prepared), rest))
    }

    pub(super) fn only(
        connection: &rusqlite::Connection,
        authorizer: &Authorizer,
        source: &Source,
        keep: Keep,
    ) -> Result<Self> {
        refuse_nul(source.sql())?;
        let sql = match source.kind() {
            // DDL is stored as it is written.
            StatementKind::Pragma | StatementKind::Other => source.sql().into(),
            _ => without_double_quotes(source.sql()),
        };
        let (prepared, rest) = Self::first(connection, authorizer, &sql, keep)?;
        if tokens(rest).any(|token| !token.is_symbol(';')) {
            return Err(Error::misuse(
                "a query is one statement; use `execute_script` for several",
            ));
        }
        if let Source::RunTime(..) = source {
            warn_of_dollar_numbers(source.sql());
        }
        prepared.ok_or_else(|| Error::misuse("the SQL holds no statement"))
    }

    pub(super) fn may_write(&self) -> bool {
        !self.statement.is_read_only() || self.traits.optimizes
    }

    /// Runs the statement to its end.
    #[inline]
    pub(super) fn execute(&mut self, arguments: Bindings<'_>) -> Result<()> {
        let mut bound = self.statement.bind_any(arguments)?;
        while bound.step()? {}
        Ok(())
    }

    /// Starts the statement. A checked one names its `expected` columns.
    #[inline]
    pub(super) fn query<'a>(
        &'a mut self,
        arguments: Bindings<'a>,
        expected: Option<&str>,
        encodings: &Arc<DatabaseEncodings>,
    ) -> Result<Cursor<'a>> {
        let mut bound = self.statement.bind_any(arguments)?;
        let has_row = bound.step()?;
        self.cached.expire(bound.statement());
        let differs = |layout: &Layout| !bound.statement().has_columns(&layout.reported);
        if std::mem::take(&mut self.cached.is_inherited)
            && self.cached.layout.as_ref().is_some_and(differs)
        {
            (self.cached.layout, self.cached.plan) = (None, None);
        }
        let layout = match &mut self.cached.layout {
            Some(layout) => layout,
            unknown => {
                let reported = bound.statement().columns();
                unknown.insert(Layout::of(reported, expected, encodings)?)
            }
        };
        let (columns, positions) = (&layout.columns, layout.positions.as_deref());
        let plan = &mut self.cached.plan;
        Ok(Cursor::new(bound, has_row, columns, positions, plan))
    }
}

/// SQLite would take it for the end of the text.
pub(super) fn refuse_nul(sql: &str) -> Result<()> {
    if sql.contains('\0') {
        return Err(Error::misuse("the SQL contains a NUL character"));
    }
    Ok(())
}

/// A misspelt `"name"` must be an error, not a string. SQLite's own switch for that would also break
/// the views and triggers that rely on such strings.
pub(super) fn without_double_quotes(sql: &str) -> Cow<'_, str> {
    if !sql.contains('"') {
        return sql.into();
    }
    let (mut strict, mut copied) = (String::new(), 0);
    for token in tokens(sql) {
        if let Some(name) = token.in_backticks() {
            strict.extend([&sql[copied..token.start], " ", &name]);
            copied = token.range().end;
        }
    }
    (strict + &sql[copied..]).into()
}

impl Cached {
    /// SQL that is built at run time often differs from the last only in its conditions. Both
    /// statements must be of run-time SQL.
    pub(super) fn inherit_columns(&mut self, from: Self) {
        (self.layout, self.plan, self.is_inherited) = (from.layout, from.plan, true);
    }

    /// Forgets everything if the statement has been compiled again.
    #[inline]
    pub(super) fn expire(&mut self, statement: &Statement) {
        let recompilations = statement.recompilations();
        if recompilations != self.recompilations {
            *self = Self {
                recompilations,
                ..Self::default()
            };
        }
    }
}

impl Traits {
    fn of(connection: &rusqlite::Connection, sql: &str, accesses: &[Access]) -> Result<Self> {
        let mut traits = Self {
            misses_schema_changes: StatementKind::of(sql) == StatementKind::Read
                && schema::is_unchecked_by(connection, sql, accesses)?,
            ..Self::default()
        };
        for access in accesses {
            match access {
                Access::TransactionControl => traits.controls_transaction = true,
                Access::Attachment => (traits.attaches, traits.is_local) = (true, true),
                Access::Local => traits.is_local = true,
                Access::Optimize => traits.optimizes = true,
                // The authorizer cannot tell a CTE's call from that of a view or a trigger.
                Access::Function { name } => {
                    traits.asks_connection |=
                        matches!(&**name, "last_insert_rowid" | "changes" | "total_changes")
                            && calls(sql, name);
                }
                _ => {}
            }
        }
        Ok(traits)
    }
}

fn calls(sql: &str, function: &str) -> bool {
    let mut pairs = tokens(sql).zip(tokens(sql).skip(1));
    pairs.any(|(name, next)| next.is_symbol('(') && name.unquoted().eq_ignore_ascii_case(function))
}
