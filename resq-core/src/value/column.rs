//! What a read knows of the column that a cell comes from.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use resq_base::encoding::{Class, Encoding, Format, ValueKind, advice, time};

use super::ValueRef;
use super::encodings::DatabaseEncodings;
use crate::sqlite::ResultColumn;

/// How the values of one result column are stored.
#[derive(Debug)]
pub struct StoredColumn {
    format: Format,
    /// Whether a macro gave the format, and not the file's declared type.
    is_checked: bool,
    /// `table.column`, and its database. An expression has no placeholder that could miss it.
    origin: Option<(String, Arc<DatabaseEncodings>)>,
    /// Spares the later cells a look at the database's list of warnings.
    has_warned: AtomicBool,
}

impl Clone for StoredColumn {
    fn clone(&self) -> Self {
        Self {
            origin: self.origin.clone(),
            has_warned: AtomicBool::new(false),
            ..*self
        }
    }
}

impl StoredColumn {
    /// A column of which only the format is known.
    pub(crate) fn new(format: Format) -> Self {
        Self {
            format,
            is_checked: true,
            origin: None,
            has_warned: AtomicBool::new(false),
        }
    }

    /// A column of run-time SQL, from what SQLite reports of it.
    pub(crate) fn at_run_time(column: &ResultColumn, database: &Arc<DatabaseEncodings>) -> Self {
        let declared = Class::of_declared(column.declared_type.as_deref().unwrap_or_default());
        let origin = (column.table.as_ref().zip(column.name_in_table.as_ref()))
            .map(|(table, column)| format!("{table}.{column}"));
        let encoding = database.stated.of(origin.as_deref());
        Self {
            is_checked: false,
            origin: origin.map(|origin| (origin, Arc::clone(database))),
            ..Self::new(Format::of_column(declared, encoding))
        }
    }

    /// Takes the origin that SQLite reports for this column of a checked query.
    pub(crate) fn read_from(&mut self, reported: &Self) {
        self.origin.clone_from(&reported.origin);
    }

    /// The format of `column`, if there is one.
    #[inline]
    pub(crate) fn format(column: Option<&Self>) -> Format {
        column.map_or(Format::UNKNOWN, |column| column.format)
    }

    /// Whether sqlx wrote it, and so stored an enum with no `repr` by name.
    pub fn follows_sqlx(&self) -> bool {
        self.format.encoding == Some(Encoding::Sqlx)
    }

    /// Logs, once for the database, that a placeholder would not match `cell`.
    #[cold]
    pub(super) fn warn_unmatched(column: Option<&Self>, kind: ValueKind, cell: ValueRef<'_>) {
        let Some(this) = column else { return };
        let Some((column, database)) = &this.origin else {
            if matches!(kind, ValueKind::Time(_))
                && time::may_be_noon(this.format, cell.to_base())
                && !this.has_warned.swap(true, Ordering::Relaxed)
            {
                tracing::warn!(
                    target: "resq",
                    "an expression's integer is read as Unix seconds early in 1970, but can be the \
                     Julian day of a noon; select `datetime(x, 'unixepoch')` for the first, or \
                     `datetime(x)`"
                );
            }
            return;
        };
        // With no setting, a BLOB column takes JSONB or text by its mapping, which only a macro sees.
        let is_unsure = kind == ValueKind::Json
            && !this.is_checked
            && (this.format.class, this.format.encoding) == (Class::Blob, None);
        if is_unsure
            || this.has_warned.load(Ordering::Relaxed)
            || this.has_warned.swap(true, Ordering::Relaxed)
            || !database.is_first_warning(column)
        {
            return;
        }
        let what = match kind {
            ValueKind::Time(_) => "a time",
            ValueKind::Uuid | ValueKind::UuidAs(_) => "a UUID",
            ValueKind::Json => "JSON",
        };
        let mut advice = advice(column, &kind.encodings_for(this.format, cell.to_base()));
        if !this.is_checked && database.stated.is_empty() {
            advice +=
                "; if that is set already, open the database with `.encodings(resq::encodings!())`";
        }
        tracing::warn!(
            target: "resq",
            column,
            "`{column}` holds {what} in another form than resq writes there, so comparing or \
             sorting by it gives wrong results; {advice}"
        );
    }
}
