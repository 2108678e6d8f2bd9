//! Compares a real database with the schema that a program was compiled for. The `resq check`
//! command and `Database::check` both run this.

mod cells;
mod definitions;

use std::fmt;

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use crate::definition::{self, Table, TableKind};
use crate::encoding::Format;
use crate::objects::{Object, objects};
use crate::quote_identifier;

/// A schema, and the types that its columns are read as.
#[derive(Debug, Clone)]
pub struct Expected {
    /// Its tables, indexes, views and triggers.
    pub objects: Vec<Object>,
    /// The columns of its ordinary tables.
    pub columns: Vec<ColumnType>,
}

/// Reads a cell as a Rust type, and gives the reason if it cannot.
pub type Decoder = fn(ValueRef<'_>, Format) -> Result<(), String>;

/// How a program reads one column.
#[derive(Debug, Clone)]
pub struct ColumnType {
    /// Its table.
    pub table: String,
    /// Its name.
    pub column: String,
    /// The Rust type that its declaration gives: `i64`, `f64`, `String`, `Vec<u8>`, `bool` or
    /// `resq::Value`.
    pub inferred: &'static str,
    /// The Rust type that `resq.toml` puts in place of that.
    pub mapped: Option<String>,
    /// Whether NULL can be read.
    pub nullable: bool,
    /// The form that placeholders take.
    pub format: Format,
    /// The mapped type's own way to read, which only the program has.
    pub decoder: Option<Decoder>,
}

/// One way in which a database is not what the program expects. `Display` gives the problem and
/// the fix. `Database::check` gives them.
///
/// ```
/// # mod resq { pub use resq_base::check::Finding; }
/// /// The query that shows a row at fault.
/// fn sample_query(finding: &resq::Finding) -> Option<String> {
///     let key = finding.sample_key.as_ref()?;
///     let table = finding.object.replace('"', "\"\"");
///     Some(format!("SELECT * FROM \"{table}\" WHERE {key}"))
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of problem it is.
    pub kind: FindingKind,
    /// The name of the table, index, view or trigger.
    pub object: String,
    /// The column, if it is about one.
    pub column: Option<String>,
    /// How many rows it affects. Zero if it is about a definition.
    pub rows: u64,
    /// An SQL condition that selects one of those rows by its key, such as `id = 7`.
    pub sample_key: Option<String>,
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub fix: String,
}

/// What a [`Finding`] is about.
///
/// ```
/// # use resq_base::check::FindingKind;
/// // An index that someone added by hand does the program no harm.
/// let is_serious = |kind| kind != FindingKind::Unexpected;
/// assert!(is_serious(FindingKind::Unreadable));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// The schema has an object or a column that the database lacks.
    Missing,
    /// The database has an object or a column that the schema lacks.
    Unexpected,
    /// Both have it, with different definitions.
    Different,
    /// Cells that the column's Rust type cannot read.
    Unreadable,
    /// Cells that can be read, but that `=`, `<` and ORDER BY get wrong beside what resq writes.
    Unmatched,
    /// Rows whose foreign key refers to no row.
    BrokenReference,
}

/// Reads one state of the database, and writes nothing. `on_table` is told of each table before
/// its rows are read.
pub fn check(
    connection: &Connection,
    expected: &Expected,
    on_table: &mut dyn FnMut(&str),
) -> rusqlite::Result<Vec<Finding>> {
    let _snapshot = connection.unchecked_transaction()?;
    let mut findings = definitions::compare(&expected.objects, &objects(connection)?);
    for table in definition::tables(connection, "main")? {
        let is_there = |ty: &&ColumnType| {
            ty.table.eq_ignore_ascii_case(&table.name) && table.column(&ty.column).is_some()
        };
        let columns: Vec<_> = expected.columns.iter().filter(is_there).collect();
        if table.kind == TableKind::Ordinary && !columns.is_empty() {
            on_table(&table.name);
            findings.extend(cells::scan(connection, &table, columns)?);
            findings.extend(broken_references(connection, &table)?);
        }
    }
    Ok(findings)
}

fn broken_references(connection: &Connection, table: &Table) -> rusqlite::Result<Vec<Finding>> {
    let mut statement = connection.prepare(
        "SELECT parent, count(*), min(rowid),
                (SELECT group_concat(\"from\", ', ') FROM pragma_foreign_key_list(?1, 'main') WHERE id = fkid)
         FROM pragma_foreign_key_check(?1, 'main') GROUP BY fkid",
    )?;
    let read = |row: &rusqlite::Row<'_>| {
        let (parent, count, rowid, columns): (String, i64, Option<i64>, String) = row.try_into()?;
        let key = table
            .rowid_alias
            .map_or("rowid", |at| &table.columns[at].name);
        Ok(Finding {
            column: Some(columns),
            rows: count.unsigned_abs(),
            sample_key: rowid.map(|rowid| format!("{} = {rowid}", crate::quote_if_needed(key))),
            ..Finding::new(
                FindingKind::BrokenReference,
                &table.name,
                format!("refers to no row of `{parent}`"),
                "delete those rows in a migration, or give them a parent",
            )
        })
    };
    match statement.query_map([&table.name], read)?.collect() {
        // The parent lacks the unique key. Every write to the table will say so.
        Err(error) if error.to_string().starts_with("foreign key mismatch") => {
            Ok(vec![Finding::new(
                FindingKind::BrokenReference,
                &table.name,
                "has a foreign key to columns that are not a primary or unique key",
                "add a unique index on those columns in a migration",
            )])
        }
        findings => findings,
    }
}

/// `table` in a FROM clause.
fn source(table: &Table) -> String {
    format!("main.{}", quote_identifier(&table.name))
}

impl Finding {
    fn new(
        kind: FindingKind,
        object: &str,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            object: object.to_owned(),
            column: None,
            rows: 0,
            sample_key: None,
            problem: problem.into(),
            fix: fix.into(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.column {
            Some(column) => write!(f, "`{}.{column}` {}", self.object, self.problem)?,
            None => write!(f, "`{}` {}", self.object, self.problem)?,
        }
        if self.rows > 0 {
            write!(f, "\n  rows: {}", self.rows)?;
        }
        if let Some(key) = &self.sample_key {
            write!(f, ", such as the one where {key}")?;
        }
        write!(f, "\n  fix: {}", self.fix)
    }
}

impl FindingKind {
    /// Its name in snake case, as `resq check --json` prints it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Unexpected => "unexpected",
            Self::Different => "different",
            Self::Unreadable => "unreadable",
            Self::Unmatched => "unmatched",
            Self::BrokenReference => "broken_reference",
        }
    }
}
