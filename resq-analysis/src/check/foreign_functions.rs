//! Functions of other databases, which are no misspelling of one of SQLite's.

/// What to write in SQLite for the function `name`.
pub(super) fn equivalent(name: &str) -> Option<&'static str> {
    Some(match &*name.to_ascii_lowercase() {
        "now" | "getdate" | "sysdate" | "utc_timestamp" => "CURRENT_TIMESTAMP",
        "curdate" | "today" => "CURRENT_DATE",
        "unix_timestamp" => "unixepoch(...)",
        "year" | "month" | "day" | "date_part" | "datepart" | "date_format" | "to_char" => {
            "strftime(...)"
        }
        "len" | "char_length" | "character_length" => "length(...)",
        "lcase" => "lower(...)",
        "ucase" => "upper(...)",
        "left" | "right" | "mid" => "substr(...)",
        "strpos" | "locate" | "charindex" => "instr(...)",
        "chr" => "char(...)",
        "nvl" => "coalesce(...)",
        "greatest" | "bool_or" => "max(...)",
        "least" | "bool_and" => "min(...)",
        "rand" => "random()",
        "truncate" => "trunc(...)",
        "array_agg" | "json_agg" | "json_arrayagg" => "json_group_array(...)",
        "json_object_agg" | "json_objectagg" => "json_group_object(...)",
        "json_build_object" => "json_object(...)",
        "json_build_array" => "json_array(...)",
        "listagg" => "group_concat(...)",
        "starts_with" => "column BETWEEN :prefix AND :prefix || x'ffff'",
        _ => return None,
    })
}
