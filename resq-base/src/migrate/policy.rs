//! What a program, or the user of the command, asks for and accepts.

use std::fmt;

/// How migrations are to be applied. By default all of them are, and a history that differs from
/// them is refused.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// A database with tables but no history has had the migrations up to this one.
    pub baseline: Option<i64>,
    /// A database with no history has had as many migrations as its `user_version` says.
    pub baseline_from_user_version: bool,
    /// Versions, each with the checksum of an earlier text that is as good as today's.
    pub accepted_edits: Vec<(i64, String)>,
    /// The history may hold migrations that the program lacks.
    pub allow_unknown: bool,
    /// A migration may be applied after one with a higher number.
    pub allow_out_of_order: bool,
    /// The last migration to apply. With 0, none that has a higher number is.
    pub up_to: Option<i64>,
    /// Whether someone is running the `resq` command, and so can be asked. Errors then name its
    /// options, and not the library's methods.
    pub is_command: bool,
}

impl Policy {
    /// Tells the user how to turn on the setting that the library spells `method(arguments)`.
    pub(super) fn how_to(&self, method: &str, arguments: &[&dyn fmt::Display]) -> String {
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        if !self.is_command {
            return format!(
                "call `.{method}({})` on the migrations",
                arguments.join(", ")
            );
        }
        let value = arguments.join(":").replace('"', "");
        let option = format!("--{} {value}", method.replace('_', "-"));
        format!("pass `{}`", option.trim_end())
    }
}
