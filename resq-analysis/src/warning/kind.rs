//! The names of the warnings.

macro_rules! warning_kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// What a warning is about. Users write its name in comments and in `resq.toml`, so a
        /// released name never changes. `docs/warnings.md` lists them all.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum WarningKind {
            $($(#[$doc])* $variant,)*
        }

        impl WarningKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that users know it by.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

warning_kinds! {
    // Migrations.
    /// A new column that existing rows cannot be given.
    AddColumn = "add_column",
    /// A copy with `*` into columns that are in another order.
    ColumnOrder = "column_order",
    /// A foreign key to a table that a migration has dropped.
    DanglingReference = "dangling_reference",
    /// A rebuild that forgets the highest id given out.
    LostAutoincrement = "lost_autoincrement",
    /// A rebuild that leaves rows or a column's values behind.
    LostData = "lost_data",
    /// A rebuild that does not create an index again.
    LostIndex = "lost_index",
    /// A rebuild that does not create a trigger again.
    LostTrigger = "lost_trigger",
    /// A write that counts on a foreign key's action while foreign keys are off.
    MissingCascade = "missing_cascade",
    /// A `-- Down` line that skips SQL which undoes nothing.
    SkippedSql = "skipped_sql",
    /// A comment that allows a warning which does not exist.
    UnknownWarning = "unknown_warning",

    // The schema.
    /// A type such as STRING or UUID, which turns text into numbers.
    NumericAffinity = "numeric_affinity",
    /// A default that is not of its column's type.
    DefaultType = "default_type",
    /// A no-break space or its like, which SQLite reads as part of a name.
    OddSpace = "odd_space",

    // Queries.
    /// A division of NUMERIC values that drops the fraction when both are whole.
    IntegerDivision = "integer_division",
    /// A comparison of a value from JSON with a blob.
    JsonWithBlob = "json_with_blob",
    /// A value that is compared with or stored in a column of another encoding.
    MixedEncodings = "mixed_encodings",
    /// An argument of another type than its placeholder, where that is no error.
    ArgumentType = "argument_type",

    // Rows.
    /// A comment in a schema's file that a carriage return does not end.
    LoneCarriageReturn = "lone_carriage_return",
    /// `fetch_json` on a query whose row type leaves out some of its columns.
    JsonIgnoresRowType = "json_ignores_row_type",
}

impl WarningKind {
    /// The kind called `name`, or else a message that says what may be meant.
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|kind| kind.name() == name);
        found.copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
            let way_out = crate::diagnostic::did_you_mean(name, &names)
                .unwrap_or_else(|| "each warning gives its name in its last line".to_owned());
            format!("there is no warning `{name}`; {way_out}")
        })
    }
}
