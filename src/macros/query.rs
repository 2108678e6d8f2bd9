//! `query!`, whose docs are the reference for the SQL that resq takes.

/// A statement that SQLite has checked against the crate's schema at compile time.
///
/// ```text
/// query!([schema = "name",] [RowType,] "SQL" | file = "path.sql" [, argument]* [, name = argument]*)
/// ```
///
/// It gives a [`Query`](crate::Query), which does nothing until you run it.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// use resq::query;
///
/// // `:name` captures a variable, as `format!` does.
/// let name = "Ada";
/// query!("INSERT INTO users (name) VALUES (:name)").execute(&db).await?;
///
/// // With no row type, each column is a field of a generated struct.
/// let user = query!("SELECT id, name FROM users WHERE id = ?", 1).fetch_one(&db).await?;
/// assert_eq!((user.id, user.name.as_str()), (1, "Ada"));
///
/// // A row type is a single value, a tuple, or a struct that derives `Row`.
/// let count = query!(i64, "SELECT count(*) FROM users").fetch_one(&db).await?;
/// assert_eq!(count, 1);
/// # Ok(()) }
/// ```
///
/// [Queries](manual/queries/index.html) and [Types](manual/types/index.html) in the manual are the
/// introduction. The rest of this page is for looking things up.
///
/// | Spelling | Meaning |
/// |---|---|
/// | `?`, `?1`, `:name` | [An argument](#arguments) |
/// | `IN (:ids)` | [A list](#lists) |
/// | `WHERE {team = :team}` | [A filter that `None` drops](#optional-filters) |
/// | `SET {name = :name}` | [An assignment that `None` drops](#partial-updates) |
/// | `ORDER BY {order}` | [A choice of sort orders](#sort-orders) |
/// | `{name}` | [A fragment from `resq.toml`](#fragments) |
/// | `{SELECT ...} AS name` | [A `Vec` of children](#children) |
/// | `AS "n!"`, `AS "n?"`, `AS "n: u32"` | [Another type for a column](#overrides) |
///
/// # What does not compile
///
/// SQL that SQLite refuses is a compile error, as is an argument or a row type that does not fit.
///
/// ```compile_fail
/// let users = resq::query!("SELECT nmae FROM users"); // no column `nmae` in `users`; did you mean `name`?
/// ```
///
/// - The SQL is one statement. Run several in a transaction, or with
///   [`execute_script`](crate::Database::execute_script).
/// - It is a string literal or a file. `concat!` and constants are not read. A file's path starts at
///   the crate's `Cargo.toml`; it can hold everything that a literal can, and an error gives its line.
/// - A double-quoted word that names nothing is an error, although SQLite would take it for a string.
///   Views, triggers and scripts may still rely on that.
/// - SQLite's own limits apply, such as 2,000 columns, 32,766 placeholders and expressions 1,000 deep.
///
/// # Row types
///
/// A row type is anything that implements [`Row`](trait@crate::Row). It can be `Self` or generic.
///
/// Without one, resq generates a struct that is `Debug`, `Clone`, `PartialEq` and `Serialize`, as far
/// as its fields are. Each field has its column's name in snake_case, so `ArtistId` is `artist_id` and
/// `type` is `r#type`. The columns then need distinct names, and an expression needs `AS`.
///
/// # Arguments
///
/// | Placeholder | Takes |
/// |---|---|
/// | `:name`, `@name`, `$name` | The argument `name = ...`, or else the variable `name` |
/// | `?` | The argument after the highest position used so far |
/// | `?2`, `$2` | The second argument |
///
/// As in `format!`, unnamed arguments come first, an unused argument is an error, and variables are
/// captured from where the SQL is written. Arguments are evaluated once, from left to right, and
/// captured variables are read last. The query keeps copies, so nothing is moved.
///
/// A placeholder's type also reaches it through common tables, VALUES, USING and compounds. If its
/// uses conflict, it takes any value but [a time or a UUID](crate::Encodings#placeholders). An integer
/// placeholder takes any integer type. A placeholder takes `None` only in these places:
///
/// - It is stored in a nullable column, or inserted as a rowid.
/// - It is tested with `IS`, or is the other half of `? IS NULL OR name = ?`.
/// - It is an argument of `coalesce` or `ifnull` other than the last.
///
/// An argument of the wrong type is an error, with two exceptions where it gets the warning
/// `argument_type`: in a statement that uses an attached table, and for a placeholder that only USING
/// or NATURAL gives a type. A string literal with no digit is still refused in a comparison
/// with a column of numbers.
///
/// ## Searching by prefix
///
/// `name LIKE :prefix` reads the whole table. resq prepares a statement once for all arguments, so
/// SQLite cannot know that the pattern starts with plain text. A range does use an index on the
/// column, and `%` and `_` mean nothing special in it.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams (name) VALUES ('red'), ('blue')").await?;
/// let prefix = "re";
/// let found = resq::query!(String, "SELECT name FROM teams WHERE name BETWEEN :prefix AND :prefix || x'ffff'");
/// assert_eq!(found.fetch_all(&db).await?, ["red"]);
/// # Ok(()) }
/// ```
///
/// The bytes `ff ff` sort after every character. The search heeds letter case, unless the column is
/// declared `COLLATE NOCASE`.
///
/// # Lists
///
/// A placeholder that stands alone in `IN (...)` takes a slice, an array, a `Vec`, a `VecDeque` or a
/// set. Only the SQL decides that, so `IN (?, ?)` and `IN (:id, 0)` take single values.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let ids = vec![2, 3, 4];
/// let names = resq::query!(String, "SELECT name FROM users WHERE id IN (:ids)");
/// assert_eq!(names.fetch_all(&db).await?, ["Bo"]);
/// # Ok(()) }
/// ```
///
/// A list of any length runs as one prepared statement, and can use an index on the column. Nothing
/// is `IN` an empty list, and everything is `NOT IN` it, NULL included.
///
/// # Optional filters
///
/// A condition in braces is dropped when its argument is `None`. One that ends with `IF :flag` is
/// dropped when that `bool` is false.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let names = |name: Option<&str>, only_free: bool| {
///     resq::query!(String, "SELECT name FROM users WHERE {name = :name} AND {team IS NULL IF :only_free}")
/// };
/// assert_eq!(names(None, false).fetch_all(&db).await?, ["Ada", "Bo"]);
/// assert_eq!(names(Some("Ada"), false).fetch_all(&db).await?, ["Ada"]);
/// assert_eq!(names(None, true).fetch_all(&db).await?, ["Bo"]);
/// # Ok(()) }
/// ```
///
/// Each combination is a statement of its own, so SQLite picks the best index for it. It cannot do
/// that for `:team IS NULL OR team = :team`.
///
/// - A filter is a whole condition of WHERE, ON or HAVING, joined to any others by AND. Put NOT and OR
///   inside the braces, as in `{name = :who OR email = :who}`. Filters do not nest.
/// - A filter with several placeholders is kept when all of them are `Some`.
/// - A placeholder that also stands outside braces takes a plain value, and drops nothing. So does one
///   in braces that have a flag.
/// - Column types hold for every combination. `WHERE email = :email` makes `email` a `String`, but
///   `WHERE {email = :email}` leaves it an `Option`.
/// - An UPDATE or DELETE whose filters are all dropped changes every row.
///
/// # Partial updates
///
/// An assignment in braces is dropped by the same rules, in an UPDATE or in an upsert's
/// `DO UPDATE SET`. Streams that read only the dropped columns stay asleep.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let (name, team) = (None::<&str>, Some(None::<i64>));
/// let update = resq::query!("UPDATE users SET {name = :name}, {team = :team} WHERE id = 1 RETURNING name, team");
/// let user = update.fetch_one(&db).await?;
/// assert_eq!((user.name.as_str(), user.team), ("Ada", None));
/// # Ok(()) }
/// ```
///
/// - Plain assignments can stand beside optional ones.
/// - Several in one pair of braces go together, so they must share their optional arguments, as in
///   `{name = :name, edited = unixepoch()}`, or a flag. `{name = :name, team = :team}` does not compile.
/// - A plain `Option<T>` for a column that can be NULL also compiles. `None` then leaves it alone.
/// - When every assignment is dropped, no row is updated and no trigger runs. `rows_affected` is 0, and
///   RETURNING gives no rows. A table's [patch](crate::Table#patches) tells that from a missing row.
///
/// # Sort orders
///
/// `{name}` in an ORDER BY stands for one or more whole terms. Its argument is a `match` or an `if`.
/// Each branch is a string literal, or another such choice, or returns or panics. So no text from run
/// time can reach the SQL.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let descending = true;
/// let names = resq::query!(
///     String,
///     "SELECT name FROM users ORDER BY {order}, id",
///     order = if descending { "name DESC" } else { "name" },
/// );
/// assert_eq!(names.fetch_all(&db).await?, ["Bo", "Ada"]);
/// # Ok(()) }
/// ```
///
/// A sort order cannot hold a placeholder or a fragment. Select such an expression under a name, and
/// sort by that name.
///
/// # Fragments
///
/// `{name}` elsewhere stands for the SQL of that name under `[fragments]` in `resq.toml`. The query is
/// then checked as a whole.
///
/// - A fragment that is one expression gets parentheses.
/// - Its placeholders must have names, and take their values from the query that uses it.
/// - It can hold optional parts and other fragments, up to 500 uses in one query.
/// - To make a fragment optional, write `{{visible_post} IF :is_guest}`.
///
/// # Children
///
/// A SELECT in braces gives each row a `Vec`. It can name the columns of the row around it, and can
/// have its own ORDER BY, LIMIT, arguments, filters, overrides and children.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let team = resq::query!("SELECT t.name, {SELECT u.name FROM users u WHERE u.team = t.id} AS members FROM teams t");
/// let team = team.fetch_one(&db).await?;
/// assert_eq!((team.name.as_str(), team.members[0].name.as_str()), ("red", "Ada"));
/// # Ok(()) }
/// ```
///
/// - With no row type, each child is a generated struct, even if it has one column.
/// - The braces are a whole result column with `AS name`. They stand in the outermost SELECT, in
///   RETURNING or in another pair of braces, but not in a compound.
/// - Lists side by side do not multiply each other's rows, and the outer LIMIT counts parents.
/// - The child runs as a subquery, whose rows the function `resq_children` packs into one cell. Errors
///   and [`Query::sql`](crate::Query::sql) show that SQL. An error names a child's column after its
///   list, as in `members.name`.
/// - One parent's children must fit in one SQLite value, which is 1 GB by default. A child has at
///   most 1,000 columns.
///
/// # Overrides
///
/// | Alias | Meaning |
/// |---|---|
/// | `AS "n!"` | It is never NULL. A NULL is then an error that names the column. |
/// | `AS "n?"` | It is an `Option`. |
/// | `AS "n: u32"` | It is a `u32`, or an `Option<u32>` if the column can be NULL. |
/// | `AS "n!: u32"`, `AS "n?: u32"` | Both apply. |
/// | `AS "n: _"` | The row type's field decides, even if the column is mapped. |
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let row = resq::query!(r#"SELECT max(id) AS "last!", count(*) AS "n: u32" FROM users"#).fetch_one(&db).await?;
/// assert_eq!((row.last, row.n), (2_i64, 2_u32));
/// # Ok(()) }
/// ```
///
/// SQLite never sees the suffix, so `ORDER BY n` works. Overrides count only in the list that names
/// the statement's columns: the outermost SELECT, the first SELECT of a compound, or RETURNING. In a
/// subquery, such an alias is only a name.
///
/// # Inferred types
///
/// These rules add to [the common ones](manual/types/index.html). *Dynamic* means
/// [`Value`](enum@crate::Value).
///
/// ## Columns
///
/// - A view has the types of its query, and a generated column those of its declaration.
/// - CHECK constraints and foreign keys never remove an `Option`.
/// - `INTEGER PRIMARY KEY DESC` is not a rowid, and so is an `Option`.
/// - A column with a `stored` [encoding](crate::Encodings) has the type of that form, such as `i64`
///   for `unix_ms` and `Vec<u8>` for `bytes`.
/// - To type an attached database, write `ATTACH ':memory:' AS extra` in the schema's `sql_file`, and
///   then `CREATE TABLE extra.words (...)`. The program attaches the real file with
///   [`Builder::attach`](crate::Builder::attach).
///
/// | Virtual table | Types |
/// |---|---|
/// | FTS5 | Columns are `Option<String>`, and UNINDEXED ones are dynamic. With external content, they are `Option`s of the content table's types. `bm25()` is `f64`, as is `rank` under MATCH. `snippet()` and `highlight()` are `Option<String>`. |
/// | R-Tree | The id is `i64`, and coordinates are `f64`, or `i64` in `rtree_i32`. Auxiliary columns are dynamic. |
/// | `json_each`, `json_tree` | `type`, `fullkey` and `path` are `String`, `id` is `i64`, and `parent` is `Option<i64>`. The rest are dynamic. |
///
/// ## Expressions
///
/// Where an expression gives one of several values, it has their *common type*. That of integers and
/// reals is `f64`, that of `bool` and the literals 0 and 1 is `bool`, and any other mixture is dynamic.
///
/// | Expression | Type | It is an `Option` if |
/// |---|---|---|
/// | `abs` | `i64` for an integer, else `f64` | The argument is. |
/// | `CAST(x AS t)` | By the affinity of `t`, so `AS DATE` gives a number | `x` is. |
/// | VALUES | The common type | One of the values is. |
/// | `total`, `json_group_array` | `f64`, `String` | Never |
/// | `sum`, `avg`, `min`, `max`, `group_concat` | By the argument | The argument is, or there may be no rows: with no GROUP BY, with a FILTER, or in a frame without the current row. |
/// | `lag`, `lead` | The common type of value and default | Either is, or there is no default. |
/// | Date functions | `String`. `julianday` is `f64`. `unixepoch` is `i64`, or `f64` with `'subsec'`. | The input is not a valid constant, such as `'now', '-7 days'`. |
/// | `->` | `String` | Always |
/// | `substr` of a blob | `Vec<u8>` | Always, since an empty blob gives NULL |
///
/// Every other built-in function has its own signature, and a function that `resq.toml` declares has
/// the one stated there.
///
/// EXCEPT has the types of its left side, and INTERSECT is an `Option` only if both sides are. Inside a
/// subquery or a view both have the common type, since SQLite may convert the left side's values to
/// the type of the right.
///
/// ## Math functions
///
/// Every connection has SQLite's [math functions](https://sqlite.org/lang_mathfunc.html). A function of
/// the same name that the program registers takes their place. They give NULL for an argument that is
/// not a number, and outside their domain.
///
/// | Function | Type | For numbers, it is an `Option` if |
/// |---|---|---|
/// | `ceil`, `ceiling`, `floor`, `trunc` | `i64` for an integer, else `f64` | Never |
/// | `exp`, `sin`, `cos`, `tan`, `atan`, `atan2`, `sinh`, `cosh`, `tanh`, `asinh`, `degrees`, `radians`, `pi` | `f64` | Never |
/// | `sqrt`, `ln`, `log`, `log2`, `log10`, `asin`, `acos`, `acosh`, `atanh` | `f64` | An argument is not a constant in the domain. |
/// | `pow`, `power` | `f64` | The exponent may have a fraction, and the base may be negative. |
/// | `mod` | `f64` | The divisor may be zero. |
///
/// ## What adds an `Option`
///
/// - The optional side of a LEFT, RIGHT or FULL JOIN.
/// - A plain column beside an aggregate with no GROUP BY. `SELECT name, max(age) FROM users` gives a
///   row even for an empty table.
/// - RETURNING from an insert into a view or a virtual table, or from an update of a view. It shows
///   what was given, and not what was stored.
///
/// ## What removes one
///
/// | SQL | Effect |
/// |---|---|
/// | `WHERE age IS NOT NULL`, `WHERE age > 3`, an inner join's ON or USING | `age` is not NULL. With OR, every branch must show it. |
/// | `LEFT JOIN orders o ... WHERE o.total > 0` | The join is inner, so every NOT NULL column of `o` is present. This works through views too. |
/// | `HAVING sum(tip) > 0`, `HAVING count(tip) > 0` | `sum(tip)` and `max(tip)` are not NULL. |
/// | `CASE WHEN age IS NULL THEN 0 ELSE age END`, `iif` | Each branch knows which conditions held. |
/// | `WHERE qty > 0`, `x / max(qty, 1)`, `x / count(*)` with GROUP BY | The divisor is not zero. |
/// | `(SELECT count(*) FROM t)` | An aggregate with no GROUP BY, HAVING or OFFSET always gives a row. |
/// | `SET shipped = datetime('now') RETURNING shipped` | The value just stored is not NULL. |
///
/// ## Mapped types
///
/// A type that `resq.toml` [gives to a column](manual/values/index.html#mapping-columns-to-types)
/// follows it through views, common tables, joins, compounds, `min`, `max`, `coalesce`, CASE and any
/// number of foreign keys. It reaches the placeholders that are compared with the column or stored in
/// it. A declared type is mapped by its name without a size, such as `VARCHAR`.
///
/// Arithmetic, CAST, other functions and mixing with a column of another type drop the mapping. A LIKE
/// pattern is always a `String`. Mixing with a literal keeps the mapping, so in
/// `coalesce(status, 'new')` the literal must be a valid value of that type.
///
/// In the package's tests, examples and binaries, `crate::UserId` means the library's type, unless
/// that crate has a `UserId` at its own root. The library's type must then be public. rust-analyzer
/// does not tell macros which crate it is in, so for the editor's sake add `use my_app::UserId;` at
/// the root of such a crate.
///
/// ## Where inference falls short
///
/// A value that contradicts its type is an error that names the column. Besides
/// [data that breaks the schema](manual/types/index.html#limits), these can cause one:
///
/// - SQLite turns NaN into NULL. That affects infinity minus infinity, and the sine of infinity.
/// - A declared function is trusted to return what its signature says, also for NULL arguments and
///   empty groups.
/// - `unixepoch` is typed `i64` when `'subsec'` reaches it through a placeholder or a column.
///
/// Some statements compile although resq cannot follow them: PRAGMA, EXPLAIN, and those with temporary
/// tables, a built-in function whose signature resq lacks, or recursive common tables nested many
/// levels deep. There, a column that SQLite traces to a table is an `Option` of its declared type, and
/// other columns and all placeholders are dynamic. If such a statement or one of its views has a
/// compound or VALUES, every column is dynamic.
///
/// # The schema
///
/// The schema is what the files `migrations/NNNN_name.sql` beside the crate's `Cargo.toml` create,
/// unless [`resq.toml`](manual/configuration/index.html) names another source. resq builds it in memory
/// once for each build, and needs no environment variable, running database or cache file.
///
/// - A statement in a migration is stopped at compile time after 100 million steps of SQLite's virtual
///   machine.
/// - A function that `resq.toml` only declares gives a migration NULL, zero or an empty value at
///   compile time.
/// - A broken migration is reported once for all queries, with its file and line, but the location
///   under that message is in resq. `migrations!` and `stream!` each report it again.
/// - Editing a schema file or a query's file rebuilds the crate. So does changing a `database`, unless
///   it is over 64 MiB or the change is still in its write-ahead log. Then touch a source file.
/// - Virtual tables from loadable extensions are unknown at compile time, and a `database` is read
///   without them. Query them with [`sql`](crate::sql).
#[macro_export]
macro_rules! query {
    ($($input:tt)*) => {
        $crate::__private::query!($crate, $($input)*)
    };
}
