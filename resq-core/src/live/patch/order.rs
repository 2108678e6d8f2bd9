//! SQLite's order of values, and keys that are equal when SQLite finds their values equal.

use std::cmp::Ordering;

use resq_base::patch::{Collation, SortOrder};
use smallvec::SmallVec;

use crate::sqlite::ValueRef;

/// Some values, spelled so that equal bytes mean equal values under their collations.
pub(crate) type Key = SmallVec<[u8; 16]>;

/// NULL, then numbers, then text, then blobs.
#[inline]
pub(crate) fn compare(a: ValueRef<'_>, b: ValueRef<'_>, collation: Collation) -> Ordering {
    use ValueRef::{Blob, Integer, Null, Real, Text};
    let class = |value| match value {
        Null => 0,
        Integer(_) | Real(_) => 1,
        Text(_) => 2,
        Blob(_) => 3,
    };
    match (a, b) {
        (Integer(a), Integer(b)) => a.cmp(&b),
        // SQLite has no NaN.
        (Real(a), Real(b)) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
        (Integer(a), Real(b)) => compare_exactly(a, b),
        (Real(a), Integer(b)) => compare_exactly(b, a).reverse(),
        (Text(a), Text(b)) => compare_text(a, b, collation),
        (Blob(a), Blob(b)) => a.cmp(b),
        _ => class(a).cmp(&class(b)),
    }
}

/// `Less` if `a` comes first.
#[inline]
pub(crate) fn sort(a: ValueRef<'_>, b: ValueRef<'_>, order: SortOrder) -> Ordering {
    let has_null = matches!(a, ValueRef::Null) || matches!(b, ValueRef::Null);
    let is_reversed = if has_null {
        !order.nulls_first
    } else {
        order.descending
    };
    let ordering = compare(a, b, order.collation);
    if is_reversed {
        ordering.reverse()
    } else {
        ordering
    }
}

/// Whether no program could tell them apart. Equal values may differ, as 1 and 1.0 do.
#[inline]
pub(crate) fn is_identical(a: ValueRef<'_>, b: ValueRef<'_>) -> bool {
    match (a, b) {
        (ValueRef::Real(a), ValueRef::Real(b)) => a.to_bits() == b.to_bits(),
        _ => a == b,
    }
}

/// Neither type holds all values of the other, but `i128` holds the whole part of both.
fn compare_exactly(integer: i64, real: f64) -> Ordering {
    let fraction = || 0.0.partial_cmp(&real.fract()).unwrap_or(Ordering::Equal);
    i128::from(integer).cmp(&(real as i128)).then_with(fraction)
}

fn compare_text(a: &[u8], b: &[u8], collation: Collation) -> Ordering {
    match collation {
        Collation::Binary => a.cmp(b),
        Collation::RTrim => without_spaces(a).cmp(without_spaces(b)),
        Collation::NoCase => folded(a).cmp(folded(b)),
    }
}

fn without_spaces(text: &[u8]) -> &[u8] {
    let last = text.iter().rposition(|&byte| byte != b' ');
    &text[..last.map_or(0, |last| last + 1)]
}

/// NOCASE stops reading at a NUL, and then compares lengths.
fn folded(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().scan(false, |has_ended, byte| {
        *has_ended |= *byte == 0;
        Some(if *has_ended {
            0
        } else {
            byte.to_ascii_lowercase()
        })
    })
}

/// Adds one value to `key`.
#[inline]
pub(crate) fn extend_key(key: &mut Key, value: ValueRef<'_>, collation: Collation) {
    let mut head = |class: u8, word: u64| {
        let mut bytes = [class; 9];
        bytes[1..].copy_from_slice(&word.to_be_bytes());
        key.extend_from_slice(&bytes);
    };
    match value {
        ValueRef::Null => head(0, 0),
        ValueRef::Integer(integer) => head(1, integer.cast_unsigned()),
        ValueRef::Real(real) if compare_exactly(real as i64, real).is_eq() => {
            head(1, (real as i64).cast_unsigned());
        }
        ValueRef::Real(real) => head(2, real.to_bits()),
        ValueRef::Text(text) if collation == Collation::NoCase => {
            head(3, text.len() as u64);
            key.extend(folded(text));
        }
        ValueRef::Text(text) => {
            let text = match collation {
                Collation::RTrim => without_spaces(text),
                _ => text,
            };
            head(3, text.len() as u64);
            key.extend_from_slice(text);
        }
        ValueRef::Blob(bytes) => {
            head(4, bytes.len() as u64);
            key.extend_from_slice(bytes);
        }
    }
}

pub(crate) fn key_of<'a>(values: impl IntoIterator<Item = (ValueRef<'a>, Collation)>) -> Key {
    let mut key = Key::new();
    for (value, collation) in values {
        extend_key(&mut key, value, collation);
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sqlite::{Keep, Statement};

    const VALUES: &str = "VALUES (NULL), (0), (0.0), (-0.0), (1), (1.0), (1.5), (-1), (-1.5),
        (9007199254740992), (9007199254740993), (9007199254740992.0), (9223372036854775807),
        (9223372036854775808.0), (-9223372036854775808), (-9223372036854775808.0), (1e300), (9e999),
        (-9e999), (''), (' '), ('a'), ('A'), ('a '), ('a' || char(9)), ('_'), ('é'), ('É'), ('1'),
        ('a' || char(0)), ('a' || char(0) || 'b'), ('A' || char(0) || 'c'), ('a' || char(0) || 'ab'),
        ('ab'), (x''), (x'00'), (x'61'), (x'41')";

    #[test]
    fn values_compare_and_make_keys_as_sqlite_compares_them() {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        for collation in [Collation::Binary, Collation::NoCase, Collation::RTrim] {
            let b = format!("b.v COLLATE {}", collation.name());
            let sql = format!(
                "WITH t(v) AS ({VALUES}) SELECT a.v, b.v,
                    CASE WHEN a.v IS {b} THEN 0 WHEN a.v IS NULL OR a.v < {b} THEN -1 ELSE 1 END
                 FROM t a, t b"
            );
            let mut statement = Statement::prepare(&connection, &sql, Keep::Briefly)
                .unwrap()
                .0
                .unwrap();
            let mut pairs = statement.bind(&[]).unwrap();
            while pairs.step().unwrap() {
                let (a, b) = (pairs.cell(0), pairs.cell(1));
                let ordering = compare(a, b, collation);
                let case = format!("{a:?} {b:?} {collation:?}");
                assert_eq!(ValueRef::Integer(ordering as i64), pairs.cell(2), "{case}");
                let is_same_key = key_of([(a, collation)]) == key_of([(b, collation)]);
                assert_eq!(is_same_key, ordering.is_eq(), "{case}");
            }
        }
    }
}
