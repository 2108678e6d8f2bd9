//! The encodings of a schema, for SQL that the macros do not see.

use std::collections::HashSet;

use parking_lot::Mutex;
use resq_base::encoding::{Class, Encoding, Format};
use resq_base::lexer::tokens;

use super::{Argument, Undecided, Value};
use crate::sqlite::Unpacker;

/// How a schema stores times, UUIDs and JSON, as `resq.toml` states it.
///
/// SQLite has no type for these, so each can be stored in several forms. resq reads every form, and
/// writes the one that is the column's *encoding*. [Values](manual/values/index.html#encodings) in the
/// manual is the introduction, and this page has the full rules.
///
/// Checked queries know each column's encoding. You need this type only for run-time SQL on a database
/// that is opened without `migrations!`. Make it with `encodings!`, and give it to
/// [`Builder::encodings`](crate::Builder::encodings).
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// // In resq.toml, this schema has `encodings = "sqlx"`.
/// let encodings = resq::encodings!(schema = "from_sqlx");
/// let db = resq::Database::builder().encodings(encodings).open_temporary().await?;
///
/// # #[cfg(feature = "jiff")] {
/// let stored: String = resq::sql("SELECT ?").bind(jiff::Timestamp::UNIX_EPOCH).fetch_one(&db).await?;
/// assert_eq!(stored, "1970-01-01T00:00:00+00:00");
/// # }
/// # Ok(()) }
/// ```
///
/// # The forms
///
/// | `stored` | Form | Keeps |
/// |---|---|---|
/// | `sqlite` | `2024-05-06 07:08:09`, like `CURRENT_TIMESTAMP`, then 3, 6 or 9 digits if there is a fraction | Nanoseconds |
/// | `rfc3339` | `2024-05-06T07:08:09+00:00`, with the same fraction | Nanoseconds |
/// | `rfc3339_ms` | `2024-05-06T07:08:09.000Z`, as JavaScript writes it | Milliseconds |
/// | `unix` | Seconds since 1970, as `unixepoch` gives | Seconds, or milliseconds in a REAL or NUMERIC column |
/// | `unix_ms` | Milliseconds since 1970 | Milliseconds |
/// | `julian` | A Julian day, as `julianday` gives | Milliseconds |
/// | `bytes` | A UUID as a blob of 16 bytes | |
/// | `text` | A UUID with hyphens in lower case, or JSON as text | |
/// | `jsonb` | JSON in SQLite's binary form | |
/// | `sqlx`, `diesel`, `rusqlite` | [What that library writes](#other-libraries) for the Rust type | Nanoseconds |
///
/// The first six write times in UTC, drop what is finer than they keep, and sort in time order among
/// values of the same form. As text, a date is `2024-05-06`, and a time of day is `07:08:09`.
///
/// If a file has a form that no setting writes, rewrite its cells in a migration. `SET id = lower(id)`
/// mends UUIDs in upper case. `SET at = strftime('%FT%H:%M:%fZ', at)` turns times of mixed forms into
/// `rfc3339_ms`. UUIDs of 32 digits need no rewriting if you use `uuid::fmt::Simple` for them.
///
/// # Which form a column has
///
/// The first of these that is set decides: the column's own `stored`, the `stored` of its declared
/// type, and the schema's `encodings`. With none of them, the column has its default:
///
/// | Column | A time | A `Uuid` | JSON |
/// |---|---|---|---|
/// | TEXT, DATE, DATETIME, TIMESTAMP, JSON | `sqlite` | `text` | `text` |
/// | INTEGER | `unix` | | |
/// | REAL, NUMERIC | `julian` | | |
/// | BLOB | | `bytes` | `jsonb`, but `text` if the column is mapped and its table is not STRICT |
/// | Any other, and [`sql`](crate::sql) | `sqlite` | `bytes` | `text` |
///
/// The last row also holds for every column of an attached table that is not STRICT.
///
/// An encoding holds for reads, arguments, lists, table structs and streams. It follows its column
/// through the SQL [as a mapped type does](macro.query.html#mapped-types). The unit of a time that is
/// stored as a number also survives `+`, `-`, `avg` and a CAST to a number.
///
/// # Placeholders
///
/// A placeholder takes the encoding of the column that it is compared with or stored in. Where SQLite
/// computes the other side, as in `datetime(at) > :since`, it takes the form that the function gives.
///
/// One placeholder has one form. So these do not compile with a time or a UUID:
///
/// - A placeholder that is used for two forms, as in `SET seconds = :now, created_at = :now`. Give each
///   use a placeholder of its own.
/// - A placeholder whose other side has lost its encoding, as `millis / 1000` has, or is the digits of
///   `strftime('%s')`. Bind a number there.
///
/// Inside JSON, as in `body ->> 'device' = :id`, a UUID is always text. A time there has the form
/// `sqlite`, which is not the one that serde writes. So compare times through a function, as in
/// `unixepoch(body ->> 'at') > :since`.
///
/// Run-time SQL reads each table's column in its own encoding, but binds in the one that `encodings`
/// gives the whole schema. Use [`for_column!`](macro.for_column.html) for a column that differs. resq
/// logs a warning if a statement uses a column that has a `stored`, and is given a time or a UUID in
/// another form. It cannot warn where the declared type alone decides.
///
/// # Reading times
///
/// Text can have a space or a `T`, and can leave out the seconds, the fraction or the offset. No
/// offset means UTC. A number is read as `stored` says. With no such setting, these rules apply:
///
/// - An integer is Unix seconds.
/// - An integer from 1,721,060 to 5,373,484 could also be a Julian day, since a NUMERIC column stores
///   noon as an integer. It is read as one from a column or a checked expression of reals. Where the
///   type is not known, as in an expression of run-time SQL, it is Unix seconds, and resq logs a warning.
/// - A real from 0 up to 5,373,484.5 is a Julian day, and any other is Unix seconds. So 0.0 is an
///   error, as a day long before the year 0.
///
/// A year outside 0 to 9999 is an error, in reading and in writing. That is how Unix milliseconds show
/// when they are read as seconds. A date type refuses a time of day other than midnight.
///
/// # Other libraries
///
/// sqlx, diesel and rusqlite write every time as text, whatever the column is declared as. So does the
/// setting `encodings`, except in a column of numbers that is STRICT, or whose default is a Unix time
/// or a Julian day. resq's checks compare these forms with what the libraries themselves write.
///
/// | Type | sqlx | diesel | rusqlite |
/// |---|---|---|---|
/// | `Uuid` | Bytes | As the declared type says | Bytes |
/// | `chrono::DateTime` | `…T07:08:09.120+02:00` | `… 05:08:09.120+00:00` | As diesel, but a `FixedOffset` is kept |
/// | `time::OffsetDateTime` | `…T07:08:09.12+02:00`, or `Z` in UTC | `… 05:08:09.12+00:00` | `… 07:08:09.12+02:00` |
/// | `jiff::Timestamp` | As chrono in UTC | As chrono | `…T05:08:09.12Z` |
///
/// - Some of these forms do not sort in time order, in resq or in the library itself. Those that keep
///   an offset sort and match only among times of one offset. Those that end in `Z` do not sort within
///   a second.
/// - `DEFAULT CURRENT_TIMESTAMP` does not give sqlx's form of a time with a zone. Write
///   `DEFAULT (strftime('%FT%T+00:00'))`.
/// - sqlx stores an enum by name if it has discriminants but no `repr`. resq does the same under
///   `sqlx`, unless the column holds numbers. To use such an enum with a TEXT column, map the column to
///   it or mark it `#[resq(text)]`.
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
    /// `None` if they stay as they are.
    #[inline]
    pub(crate) fn encode_undecided(
        &self,
        sql: &str,
        arguments: &Unpacker<'_>,
        undecided: &[Undecided],
    ) -> Option<Vec<Argument>> {
        let may_differ = !undecided.is_empty() && !self.stated.is_empty();
        may_differ.then(|| self.encode_again(sql, arguments.to_vec(), undecided))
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
