//! What SQLite's scalar functions take and give.

use super::domain::Class::{self, Any, Blob, Boolean, Integer, Real, Text};

/// When a function gives NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Nulls {
    Never,
    /// Exactly when its first argument is NULL.
    IfFirst,
    /// Exactly when an argument is NULL.
    IfAny,
    /// When an argument is NULL, and for some other input.
    Sometimes,
    /// For reasons of its own.
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Signature {
    /// The classes of the first arguments. `Any` says nothing about a parameter.
    leading: &'static [Class],
    /// The classes of the remaining arguments, over and over.
    repeating: &'static [Class],
    pub result: Class,
    pub nulls: Nulls,
}

impl Signature {
    pub fn argument_classes(&self) -> impl Iterator<Item = Class> {
        (self.leading.iter().chain(self.repeating.iter().cycle())).copied()
    }
}

/// The signature of the built-in function `name` when called with `count` arguments.
#[rustfmt::skip]
pub(super) fn signature(name: &str, count: usize) -> Option<Signature> {
    use Nulls::*;
    let (leading, repeating, result, nulls): (&[Class], &[Class], _, _) = match (name, count) {
        // Text and blobs.
        ("lower" | "upper" | "trim" | "ltrim" | "rtrim" | "unistr", _) => (&[], &[Text], Text, IfAny),
        ("replace", _) => (&[], &[Text], Text, IfAny),
        ("substr" | "substring", _) => (&[Text], &[Integer], Text, IfAny),
        ("length" | "octet_length" | "instr", _) => (&[], &[Text], Integer, IfAny),
        ("like" | "glob", _) => (&[], &[Text], Boolean, IfAny),
        ("unicode", _) => (&[Text], &[], Integer, Sometimes),
        ("char", _) => (&[], &[Integer], Text, Never),
        ("concat" | "soundex", _) => (&[], &[Text], Text, Never),
        ("concat_ws", _) => (&[], &[Text], Text, IfFirst),
        ("printf" | "format", 1..) => (&[Text], &[], Text, IfFirst),
        ("printf" | "format", 0) => (&[], &[], Text, Unknown),
        ("hex" | "quote" | "unistr_quote" | "typeof", _) => (&[], &[], Text, Never),
        ("unhex", _) => (&[], &[Text], Blob, Sometimes),
        ("zeroblob" | "randomblob", _) => (&[Integer], &[], Blob, Never),

        // Numbers.
        ("abs", _) => (&[], &[], Real, IfAny),
        ("round", _) => (&[Real, Integer], &[], Real, IfAny),
        ("sign", _) => (&[], &[], Integer, Sometimes),
        // `math` finds the calls that are sure to give a number.
        ("pi", _) => (&[], &[], Real, Never),
        (
            "acos" | "acosh" | "asin" | "asinh" | "atan" | "atan2" | "atanh" | "ceil" | "ceiling"
            | "cos" | "cosh" | "degrees" | "exp" | "floor" | "ln" | "log" | "log10" | "log2" | "mod"
            | "pow" | "power" | "radians" | "sin" | "sinh" | "sqrt" | "tan" | "tanh" | "trunc",
            _,
        ) => (&[], &[Real], Real, Sometimes),
        ("random" | "subtype", _) => (&[], &[], Integer, Never),

        // Dates. Those that are sure to be valid are found in `dates`.
        ("date" | "time" | "datetime" | "strftime" | "timediff", _) => (&[], &[Text], Text, Sometimes),
        ("julianday", _) => (&[], &[Text], Real, Sometimes),
        ("unixepoch", _) => (&[], &[Text], Integer, Sometimes),
        ("current_date" | "current_time" | "current_timestamp", _) => (&[], &[], Text, Never),

        // JSON. Malformed input is an error, not NULL.
        ("json" | "json_patch", _) | ("json_type", 1) => (&[], &[Text], Text, IfAny),
        ("json_type", _) => (&[], &[Text], Text, Sometimes),
        ("json_pretty", _) => (&[], &[Text], Text, IfFirst),
        ("json_array" | "json_quote", _) => (&[], &[], Text, Never),
        ("json_object", _) => (&[], &[Text, Any], Text, Never),
        ("json_array_length", 1) | ("json_error_position", _) => (&[Text], &[], Integer, IfAny),
        ("json_array_length", _) => (&[], &[Text], Integer, Sometimes),
        ("json_valid", _) => (&[Text, Integer], &[], Boolean, IfFirst),
        ("json_extract", 3..) | ("json_remove", 1..) => (&[], &[Text], Text, Sometimes),
        ("json_extract", 2) => (&[], &[Text], Any, Sometimes),
        ("json_set" | "json_insert" | "json_replace" | "json_array_insert", 1..) => {
            (&[Text], &[Text, Any], Text, IfFirst)
        }
        (
            "json_extract" | "json_remove" | "json_set" | "json_insert" | "json_replace"
            | "json_array_insert",
            _,
        ) => (&[], &[], Text, Unknown),
        _ if name.starts_with("jsonb") => return binary_json(name, count),

        // Full-text search and R-Tree. The first argument of most is the table.
        ("bm25", _) => (&[Any], &[Real], Real, Never),
        ("highlight", _) => (&[Any, Integer], &[Text], Text, Unknown),
        ("snippet", 6) => (&[Any, Integer, Text, Text, Text, Integer], &[], Text, Unknown),
        ("snippet", _) => (&[Any, Text, Text, Text], &[Integer], Text, Unknown),
        ("fts5_get_locale", _) => (&[Any, Integer], &[], Text, Unknown),
        ("offsets" | "optimize" | "rtreenode", _) => (&[], &[], Text, Unknown),
        ("matchinfo", _) => (&[Any, Text], &[], Blob, Unknown),
        ("rtreecheck", _) => (&[], &[Text], Text, Unknown),
        ("rtreedepth", _) => (&[Blob], &[], Integer, Unknown),
        ("fts5_locale" | "fts5_insttoken" | "fts3_tokenizer", _) => (&[], &[Text], Any, Unknown),

        // The library and the connection.
        ("changes" | "total_changes" | "last_insert_rowid", _) => (&[], &[], Integer, Never),
        ("sqlite_version" | "sqlite_source_id" | "fts5_source_id", _) => (&[], &[], Text, Never),
        ("sqlite_compileoption_get", _) => (&[Integer], &[], Text, Unknown),
        ("sqlite_compileoption_used", _) => (&[Text], &[], Boolean, IfAny),
        ("fts5" | "match" | "load_extension" | "sqlite_log", _) => (&[], &[], Any, Unknown),
        _ => return None,
    };
    Some(Signature { leading, repeating, result, nulls })
}

/// A `jsonb` function is its `json` twin with a blob for a result.
fn binary_json(name: &str, count: usize) -> Option<Signature> {
    let twin = signature(&name.replacen("jsonb", "json", 1), count)?;
    Some(Signature {
        result: if twin.result == Text { Blob } else { Any },
        ..twin
    })
}

/// The class of each value that a `printf` format takes.
pub(super) fn format_classes(format: &str) -> Vec<Class> {
    let mut classes = Vec::new();
    for specification in format.replace("%%", "").split('%').skip(1) {
        for character in specification.chars() {
            classes.push(match character {
                '*' | 'd' | 'i' | 'u' | 'o' | 'x' | 'X' | 'r' | 'p' => Integer,
                'f' | 'e' | 'E' | 'g' | 'G' => Real,
                's' | 'z' | 'q' | 'Q' | 'w' | 'c' => Text,
                _ => continue,
            });
            if character != '*' {
                break;
            }
        }
    }
    classes
}

/// Whether two calls with the same arguments, in one row, can differ.
pub(super) fn is_volatile(name: &str) -> bool {
    matches!(
        name,
        "random" | "randomblob" | "changes" | "total_changes" | "last_insert_rowid"
    )
}
