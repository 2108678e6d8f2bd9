//! The encodings of a schema, for SQL that the macros do not see.

use std::borrow::Cow;
use std::collections::HashSet;

use parking_lot::Mutex;
use resq_base::encoding::{Class, Encoding, Format};
use resq_base::lexer::tokens;

use super::{Argument, Undecided, Value};

/// What `resq.toml` says of how a schema stores times, UUIDs and JSON. `encodings!()` makes one.
///
/// Give it to [`Builder::encodings`](crate::Builder::encodings). The macro has an example.
#[derive(Debug, Clone, Copy, Default)]
pub struct Encodings {
    schema: Option<Encoding>,
    /// `table.column` and the code of its format, for each column that differs from the schema.
    columns: &'static [(&'static str, u8)],
}

/// What `encodings!()` expands to. The numbers are codes of formats.
pub const fn encodings(schema: u8, columns: &'static [(&'static str, u8)]) -> Encodings {
    Encodings {
        schema: Format::from_code(schema).encoding,
        columns,
    }
}

impl Encodings {
    pub(crate) fn is_empty(&self) -> bool {
        self.schema.is_none() && self.columns.is_empty()
    }

    /// The encoding of `table.column`, or of a value that belongs to no column.
    pub(crate) fn of(&self, column: Option<&str>) -> Option<Encoding> {
        let is_named = |name: &str| column.is_some_and(|column| column.eq_ignore_ascii_case(name));
        match self.columns.iter().find(|(name, _)| is_named(name)) {
            Some((_, code)) => Format::from_code(*code).encoding,
            None => self.schema,
        }
    }

    /// The columns with a format of their own that `sql` may use: it names the table, and either
    /// the column or, as an INSERT need not, no column at all.
    fn used_by(&self, sql: &str) -> Vec<(&'static str, Format)> {
        if self.columns.is_empty() {
            return Vec::new();
        }
        let words: Vec<_> = tokens(sql).map(|token| token.unquoted()).collect();
        let is_named = |name: &str| words.iter().any(|word| word.eq_ignore_ascii_case(name));
        let fills_every_column = |table: &str| {
            let is_start = |pair: &[String]| {
                pair[0].eq_ignore_ascii_case(table) && pair[1].eq_ignore_ascii_case("VALUES")
            };
            words.windows(2).any(is_start)
        };
        let is_used = |name: &str| {
            (name.split_once('.')).is_some_and(|(table, column)| {
                is_named(table) && (is_named(column) || fills_every_column(table))
            })
        };
        let used = self.columns.iter().filter(|(name, _)| is_used(name));
        used.map(|&(name, code)| (name, Format::from_code(code)))
            .collect()
    }
}

/// The encodings of one open database, and what it has warned about.
#[derive(Debug, Default)]
pub(crate) struct DatabaseEncodings {
    pub stated: Encodings,
    /// It holds names of columns, so the schema bounds it.
    warned: Mutex<HashSet<String>>,
}

impl DatabaseEncodings {
    pub(crate) fn new(stated: Encodings) -> Self {
        Self {
            stated,
            warned: Mutex::default(),
        }
    }

    /// The arguments of `sql`, with the `undecided` ones in the form that the whole schema has.
    #[inline]
    pub(crate) fn decide<'a>(
        &self,
        sql: &str,
        arguments: &'a [Argument],
        undecided: &[Undecided],
    ) -> Cow<'a, [Argument]> {
        if undecided.is_empty() || self.stated.is_empty() {
            return arguments.into();
        }
        self.encode_again(sql, arguments.to_vec(), undecided).into()
    }

    fn encode_again(
        &self,
        sql: &str,
        mut arguments: Vec<Argument>,
        undecided: &[Undecided],
    ) -> Vec<Argument> {
        let format = Format::of_column(Class::Other, self.stated.schema);
        let columns = self.stated.used_by(sql);
        for each in undecided {
            // What has a default form has every other, since no class is known here.
            let Ok(encoded) = each.value.clone().encode(format) else {
                continue;
            };
            for &(column, own) in &columns {
                self.warn_if_other_form(each, &encoded, column, own);
            }
            match &mut arguments[each.argument] {
                Argument::One(value) => *value = encoded,
                Argument::List(values) => values[each.element] = encoded,
            }
        }
        arguments
    }

    /// Nothing says which column a placeholder of run-time SQL is for, so the user must.
    fn warn_if_other_form(&self, bound: &Undecided, encoded: &Value, column: &str, own: Format) {
        let holds_such = (bound.value.kind())
            .is_some_and(|kind| own.encoding.is_some_and(|encoding| kind.takes(encoding)));
        if holds_such
            && (bound.value.clone().encode(own)).is_ok_and(|other| other != *encoded)
            && self.is_first_warning(&format!("bound for {column}"))
        {
            tracing::warn!(
                target: "resq",
                column,
                "run-time SQL uses `{column}`, but argument {} is not in that column's encoding; \
                 if it is meant for it, bind `resq::for_column!(\"{column}\", value)`",
                bound.argument + 1
            );
        }
    }

    pub(super) fn is_first_warning(&self, subject: &str) -> bool {
        self.warned.lock().insert(subject.to_owned())
    }
}
