//! A project's schema, in the form that a real database is checked against.

use resq_base::check::{ColumnType, Expected};
use resq_base::migrate::is_bookkeeping;
use resq_base::objects::objects;

use super::{Project, ProjectError};
use crate::schema::{SqlType, TableKind};

impl Project {
    /// Its objects, and the types that the columns of its tables are read as.
    pub fn expected(&self) -> Result<Expected, ProjectError> {
        let tables = (self.schema.tables())
            .filter(|table| table.kind == TableKind::Ordinary && !is_bookkeeping(&table.name));
        let columns = tables.flat_map(|table| {
            table.columns.iter().map(|column| ColumnType {
                table: table.name.clone(),
                column: column.name.clone(),
                inferred: match column.ty.base {
                    SqlType::Integer => "i64",
                    SqlType::Real => "f64",
                    SqlType::Text => "String",
                    SqlType::Blob => "Vec<u8>",
                    SqlType::Boolean => "bool",
                    SqlType::Dynamic => "resq::Value",
                },
                mapped: column.ty.mapped.clone(),
                nullable: column.ty.nullable,
                format: column.format(),
                decoder: None,
            })
        });
        Ok(Expected {
            objects: objects(&self.connection())?,
            columns: columns.collect(),
        })
    }
}
