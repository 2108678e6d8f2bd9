//! What the macros tell the engine about each column of a result.
//!
//! It travels as one string literal, which costs rustc far less to check than a constant for each
//! column. The text is read by the same build of resq that wrote it, and never stored.

use crate::encoding::Format;

/// One column of a checked query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ColumnFacts<'a> {
    /// SQLite's name for it, which has no NUL.
    pub name: &'a str,
    /// Whether AS gives it another name than it had.
    pub is_renamed: bool,
    /// What it holds.
    pub content: Content,
    /// How it stores times, UUIDs and JSON.
    pub format: Format,
    /// When it is NULL.
    pub nulls: Nulls,
    /// The item of the FROM clause that it comes from, or `None` for an expression.
    pub source: Option<usize>,
    /// The table that it is stored in, or nothing.
    pub table: &'a str,
    /// Whether it is part of that table's primary key.
    pub is_primary_key: bool,
    /// For a SELECT in braces, the columns of its children, packed.
    pub children: Option<&'a str>,
}

/// What a column holds, which decides how it is written as JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Integers.
    Integer,
    /// Numbers.
    Real,
    /// Text.
    Text,
    /// Blobs.
    Blob,
    /// 0 and 1.
    Boolean,
    /// JSON documents.
    Json,
    /// Anything.
    Any,
    /// Anything, where 0 and 1 mean false and true.
    DeclaredBoolean,
}

/// When a column is NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// Never.
    Never,
    /// Exactly when an outer join found no row of its source.
    IfUnmatched,
    /// In any row.
    Possible,
    /// Not known, as in run-time SQL.
    Unknown,
}

impl Content {
    const ALL: [Self; 8] = [
        Self::Integer,
        Self::Real,
        Self::Text,
        Self::Blob,
        Self::Boolean,
        Self::Json,
        Self::Any,
        Self::DeclaredBoolean,
    ];
}

impl Nulls {
    const ALL: [Self; 4] = [
        Self::Never,
        Self::IfUnmatched,
        Self::Possible,
        Self::Unknown,
    ];
}

impl<'a> ColumnFacts<'a> {
    /// The text that [`Self::unpack`] reads.
    pub fn pack(columns: impl IntoIterator<Item = Self>) -> String {
        let one = |column: Self| {
            let (content, nulls) = (column.content as usize, column.nulls as usize);
            let optional =
                |number: Option<usize>| number.map(|n| n.to_string()).unwrap_or_default();
            let (source, length) = (
                optional(column.source),
                optional(column.children.map(str::len)),
            );
            let (is_renamed, is_key) =
                (u8::from(column.is_renamed), u8::from(column.is_primary_key));
            let (format, children) = (column.format.code(), column.children.unwrap_or_default());
            let Self { name, table, .. } = column;
            format!(
                "{format},{content},{nulls},{source},{is_renamed},{is_key},{length},{name}\0{table}\0{children}"
            )
        };
        columns.into_iter().map(one).collect()
    }

    /// The columns that [`Self::pack`] was given.
    pub fn unpack(mut packed: &'a str) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            (!packed.is_empty()).then(|| Self::take(&mut packed).expect("`pack` wrote it"))
        })
    }

    fn take(packed: &mut &'a str) -> Option<Self> {
        let (text, rest) = packed.split_once('\0')?;
        let (table, rest) = rest.split_once('\0')?;
        let mut parts = text.splitn(8, ',');
        let mut number = || parts.next()?.parse::<usize>().ok();
        let column = Self {
            format: Format::from_code(number()? as u8),
            content: *Content::ALL.get(number()?)?,
            nulls: *Nulls::ALL.get(number()?)?,
            source: number(),
            is_renamed: number()? == 1,
            is_primary_key: number()? == 1,
            children: number().and_then(|length| rest.get(..length)),
            name: parts.next()?,
            table,
        };
        *packed = &rest[column.children.map_or(0, str::len)..];
        Some(column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_survives_packing() {
        let mut columns = Vec::new();
        for (content, name) in Content::ALL
            .into_iter()
            .zip(["", "f(a, b)", "é\n"].iter().cycle())
        {
            for (nulls, source) in Nulls::ALL.into_iter().zip([None, Some(0), Some(63)]) {
                columns.push(ColumnFacts {
                    name,
                    is_renamed: source == Some(0),
                    content,
                    format: Format::from_code(content as u8 * 8 + nulls as u8),
                    nulls,
                    source,
                    table: name,
                    is_primary_key: source.is_none(),
                    children: source.map(|_| "0,0,0,,0,0,,é\0\0"),
                });
            }
        }
        let packed = ColumnFacts::pack(columns.iter().copied());
        assert_eq!(ColumnFacts::unpack(&packed).collect::<Vec<_>>(), columns);
        assert_eq!(ColumnFacts::unpack("").count(), 0);
    }
}
