//! Compares an open database with the schema that the program was compiled for.

use std::fmt;

use resq_base::StatementKind;
use resq_base::check::{self, ColumnType, Decoder, Expected, Finding};
use resq_base::encoding::Format;
use resq_base::objects::Object;

use super::call::Call;
use super::database::Database;
use super::executor::IntoTarget;
use crate::connection::Connection;
use crate::driver::pool::operation;
use crate::error::Error;
use crate::value::{Decode, StoredColumn, ValueRef};

/// The kind, name, table and SQL of an [`Object`].
type EmbeddedObject = [&'static str; 4];
/// The table, name, inferred and mapped types of a column; whether it is nullable; the code of its
/// format; and the mapped type's way to read.
type EmbeddedColumn = ([&'static str; 4], bool, u8, Option<Decoder>);

/// The schema that a program's queries were checked against. `schema!()` embeds it, for
/// [`Database::check`].
///
/// ```
/// let schema: resq::Schema = resq::schema!();
/// let db = resq::Database::open_temporary().wait()?;
/// // No migration has run, so the tables are missing.
/// assert_eq!(db.check(schema).wait()?[0].kind, resq::FindingKind::Missing);
/// # Ok::<(), resq::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Schema {
    objects: &'static [EmbeddedObject],
    columns: &'static [EmbeddedColumn],
}

/// What `schema!()` expands to.
pub fn schema(objects: &'static [EmbeddedObject], columns: &'static [EmbeddedColumn]) -> Schema {
    Schema { objects, columns }
}

/// The [`Decoder`] of a mapped type.
pub fn try_decode<T: Decode>(
    cell: rusqlite::types::ValueRef<'_>,
    format: Format,
) -> Result<(), String> {
    use rusqlite::types::ValueRef as Cell;
    let cell = match cell {
        Cell::Null => ValueRef::Null,
        Cell::Integer(integer) => ValueRef::Integer(integer),
        Cell::Real(real) => ValueRef::Real(real),
        Cell::Text(text) => ValueRef::Text(text),
        Cell::Blob(bytes) => ValueRef::Blob(bytes),
    };
    let decoded = T::decode_in(cell, Some(&StoredColumn::new(format)));
    decoded.map(drop).map_err(|error| error.to_string())
}

impl Database {
    /// Compares the database with `schema`, and reads every cell to find those that the inferred
    /// or mapped types cannot read or match. It gives nothing if all is well.
    ///
    /// It runs on a reader, sees one committed state and writes nothing. Dropping the call abandons
    /// it. A column that is mapped to no type is judged as times or UUIDs when all its text looks
    /// like them.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// db.execute_script("INSERT INTO users (id, name) VALUES (7, x'00')").await?;
    ///
    /// let findings = db.check(resq::schema!()).await?;
    /// assert_eq!(findings[0].kind, resq::FindingKind::Unreadable);
    /// assert_eq!(findings[0].column.as_deref(), Some("name"));
    /// assert_eq!(findings[0].sample_key.as_deref(), Some("id = 7"));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// A [`Finding`] is no error. It fails only as any read can, such as on a damaged file.
    pub fn check(&self, schema: Schema) -> Call<'static, Vec<Finding>> {
        let work = operation("check", move |reader: &mut Connection| {
            check::check(reader.raw(), &schema.expected(), &mut |_| {})
                .map_err(Error::from_rusqlite)
        });
        self.into_target()
            .statement(StatementKind::Read, None, work)
    }
}

impl Schema {
    fn expected(self) -> Expected {
        let object = |parts: &EmbeddedObject| {
            let [kind, name, table, sql] = parts.map(str::to_owned);
            Object {
                kind,
                name,
                table,
                sql,
            }
        };
        let column =
            |&([table, column, inferred, mapped], nullable, format, decoder): &EmbeddedColumn| {
                ColumnType {
                    table: table.to_owned(),
                    column: column.to_owned(),
                    inferred,
                    mapped: decoder.map(|_| mapped.to_owned()),
                    nullable,
                    format: Format::from_code(format),
                    decoder,
                }
            };
        Expected {
            objects: self.objects.iter().map(object).collect(),
            columns: self.columns.iter().map(column).collect(),
        }
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.objects.iter().map(|[_, name, ..]| name).collect();
        f.debug_tuple("Schema").field(&names).finish()
    }
}
