//! The rules of <https://sqlite.org/datatype3.html#determination_of_column_affinity>.

/// The storage class that a column prefers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Affinity {
    /// As `Numeric`, except in a CAST.
    Integer,
    /// Numbers become text.
    Text,
    /// Nothing is converted.
    Blob,
    /// Integers and numeric text become reals.
    Real,
    /// Numeric text becomes a number.
    Numeric,
}

impl Affinity {
    /// The affinity of a type's name, in a CAST or an ordinary table.
    pub fn of(declared_type: &str) -> Self {
        let name = declared_type.to_ascii_uppercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if has(&["INT"]) {
            Self::Integer
        } else if has(&["CHAR", "CLOB", "TEXT"]) {
            Self::Text
        } else if has(&["BLOB"]) || name.is_empty() {
            Self::Blob
        } else if has(&["REAL", "FLOA", "DOUB"]) {
            Self::Real
        } else {
            Self::Numeric
        }
    }

    /// The affinity of a column, whose table may be STRICT.
    pub fn of_column(declared_type: &str, is_strict: bool) -> Self {
        if is_strict && declared_type.eq_ignore_ascii_case("ANY") {
            Self::Blob
        } else {
            Self::of(declared_type)
        }
    }
}
