//! The text of `--help`.

const OVERVIEW: &str = "\
Writes, applies and checks the migrations of a crate that uses resq.

Usage: resq COMMAND [OPTIONS]

Commands:
  new NAME        Add the next migration; with --to, write it from the schema that you want
  schema          Print the schema that the migrations give
  status FILE     List the migrations that a database has had, lacks, or had in another text
  migrate FILE    Apply the pending migrations to a database, or try them on a copy
  check FILE      Compare a database and its values with the schema

`resq COMMAND --help` tells more. `resq --version` prints the version.
";

const NEW: &str = "\
Adds the next migration, numbered and named like the last one, and has Cargo notice it.

Usage: resq new NAME [--to FILE [--rename OLD=NEW]... [--drop WHAT]... [--fill COLUMN=SQL]...]

With --to, the migration turns today's schema into the one that FILE creates. It uses ALTER TABLE
where SQLite can, and otherwise rebuilds the table with all that depends on it. It never guesses a
rename, and drops no data unless told to. A rebuild keeps rowids, and fills a full-text index of the
table again. The migration is saved only if it gives the wanted schema on a database in memory.

Its `-- resq: rebuild` comments guard what a real file has beyond the migrations: extra indexes and
triggers are kept, and a table with extra columns is refused.

White space, comments and quotes make no difference between schemas; the order of columns does.

Options:
  --to FILE                 The schema that you want, as CREATE statements
  --rename TABLE=NEW        A table has a new name
  --rename TABLE.COLUMN=NEW A column has a new name
  --drop TABLE[.COLUMN]     Its data may go; if the wanted schema still has it, it starts empty
  --fill TABLE.COLUMN=SQL   The value for existing rows of a new column, or for NULL in an old one.
                            It can read the row's other columns: a renamed one by its new name,
                            and a dropped one by its old
  --dry-run                 Print the migration, and write nothing

Example:
  resq schema > schema.sql    # then edit it
  resq new full_names --to schema.sql --rename users.name=full_name --fill \"users.role='member'\"

To convert a column's values, drop it and fill the new one from it:
  resq new cents --to schema.sql --drop lines.price --fill \"lines.cents=round(price*100)\"

A saved migration is part of today's schema, so delete it before you try other options.

JSON: path (null if nothing differs), sql, notes
";

const SCHEMA: &str = "\
Prints the schema that the migrations give, as CREATE statements. Edit a copy of it for
`resq new NAME --to FILE`.

Usage: resq schema

JSON: objects [{kind, name, table, sql}]
";

const STATUS: &str = "\
Lists each migration as applied, pending, edited, out_of_order or unknown in the database FILE, and
writes nothing. The exit code is 1 if `resq migrate` would apply one or refuse the database.

Usage: resq status FILE [OPTIONS]

JSON: migrations [{version, name, state, adopted_from}], pending, refusal
";

const MIGRATE: &str = "\
Applies the pending migrations to the database FILE, each in a transaction of its own, and creates
the file if need be. It does what opening the file in the program would, but leaves its journal mode
alone, and lists the columns, indexes, views and triggers that are gone afterwards. A migration that
needs the program's Rust steps, SQL functions or collations is left to the program.

Usage: resq migrate FILE [OPTIONS]

Options:
  --up-to VERSION   Stop after this migration
  --trial           Work on a copy in the temporary folder, say which tables gain or lose rows, and
                    leave FILE as it is

JSON: applied [{version, name, seconds}], trial, removed, warnings,
      row_counts [{table, before, after}] (null unless it is a trial)
";

const CHECK: &str = "\
Compares the database FILE with the schema, and reads every value to find those that the inferred
or mapped types cannot read or match. It writes nothing. The exit code is 1 if it finds anything.
Pending migrations are named first, since they may explain what it finds.

Usage: resq check FILE

Kinds of finding:
  missing, unexpected, different  A table, column, index, view or trigger is not as in the schema
  unreadable                      The column's Rust type cannot read some cells
  unmatched                       Times, UUIDs or JSON are in another form than resq writes, so
                                  = and ORDER BY go wrong
  broken_reference                Some rows refer to a row that does not exist

JSON: findings [{kind, object, column, rows, sample_key, problem, fix}], pending
";

const HISTORY_OPTIONS: &str = "
Options for a history that differs, which act as the library's methods of the same names do:
  --allow-out-of-order            Apply a migration although a later one has been applied
  --allow-unknown                 Accept applied migrations that the project lacks
  --accept-edit VERSION:CHECKSUM  Accept an earlier text of a migration
  --baseline VERSION              A database with no history has had the migrations up to this one
  --baseline-from-user-version    It has had as many as its PRAGMA user_version says
";

const COMMON_OPTIONS: &str = "
Options for every command:
  -C, --project FOLDER   The crate's folder; by default the nearest one from here upwards with a
                         resq.toml, a Cargo.toml or a migrations folder
  --schema NAME          One of the [schemas] in resq.toml, instead of the default one
  --json                 Print one JSON object; after a failure it is {\"error\": \"...\"}
  -h, --help             Print this text

Work that takes over a second shows its progress on standard error. Encrypted files cannot be opened.
Exit codes: 0 done, 1 the database differs, 2 a mistake in the arguments, 3 any other failure.
";

/// The help for `command`, or for all of them.
pub fn text(command: &str) -> String {
    let (own, more) = match command {
        "new" => (NEW, ""),
        "schema" => (SCHEMA, ""),
        "status" => (STATUS, HISTORY_OPTIONS),
        "migrate" => (MIGRATE, HISTORY_OPTIONS),
        "check" => (CHECK, ""),
        _ => (OVERVIEW, ""),
    };
    [own, more, COMMON_OPTIONS].concat()
}
