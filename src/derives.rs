//! The derives, with their documentation.

/// Reads a struct from a row, matching each field to the column of the same name.
///
/// ```
/// #[derive(resq::Row, Debug, PartialEq)]
/// struct Member {
///     id: i64,
///     #[resq(rename = "name")]
///     label: String,
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let member = resq::query!(Member, "SELECT * FROM users WHERE id = 1").fetch_one(&db).await?;
/// assert_eq!(member, Member { id: 1, label: "Ada".into() });
/// # Ok(()) }
/// ```
///
/// Names are compared in snake_case, and columns that no field reads are ignored.
/// [Rows](manual/rows/index.html) in the manual is the introduction.
///
/// # What does not compile
///
/// With [`query!`](crate::query) and [`stream!`](crate::stream), a field whose column is missing or
/// repeated, has another type, or can be NULL while the field is no `Option`.
///
/// ```compile_fail
/// #[derive(resq::Row)]
/// struct Contact { email: String }
///
/// let contacts = resq::query!(Contact, "SELECT email FROM users"); // `email` can be NULL
/// ```
///
/// Run-time SQL, and a row type that is a type parameter, are checked when the query runs instead. A
/// mismatch is then an error of kind [`Decode`](crate::ErrorKind::Decode).
///
/// # Options of fields
///
/// | `#[resq(..)]` | The field |
/// |---|---|
/// | `rename = "name"` | Reads that column. A name with symbols, such as `"Price (€)"`, must be spelled as the column is. |
/// | `skip` | Is neither read nor written, and is `Default::default()`. |
/// | `default` | Is `Default::default()` if the result has no such column. A column that is there is checked as usual, NULL included. |
/// | `default = "path"` | Calls that function for its default, also with `skip`. |
/// | `flatten` | Is a derived struct, whose fields are read as if they were this one's. |
/// | `json` | Is stored as JSON, through serde. In an `Option`, `None` is NULL. |
/// | `try_from = "Type"` | Is read as a `Type` and converted. In an `Option`, `None` is NULL. A table's struct clones the field and converts it back to write it. |
///
/// ```
/// #[derive(resq::Row)]
/// struct Name { name: String }
///
/// #[derive(resq::Row)]
/// struct Profile {
///     #[resq(flatten)]
///     who: Name,
///     #[resq(json)]
///     tags: Vec<String>,
///     #[resq(default)]
///     score: f64,
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let profile = resq::query!(Profile, r#"SELECT name, '["new"]' AS tags FROM users"#).fetch_one(&db).await?;
/// assert_eq!((profile.who.name.as_str(), profile.tags[0].as_str(), profile.score), ("Ada", "new", 0.0));
/// # Ok(()) }
/// ```
///
/// # Options of the struct
///
/// | `#[resq(..)]` | Meaning |
/// |---|---|
/// | `rename_all = "camelCase"` | Renames every field. It takes serde's names for cases, but splits words as sqlx does, so `HTTPError` is `http_error`. |
/// | `table = "name"` | Checks the struct against that table, and adds methods such as `find` and `insert`. |
///
/// [`Table`](crate::Table) describes those methods, and the options that go with `table`: `returns`,
/// `patch`, `unique`, `version` and `schema`. [`macro@table`] writes the fields for you.
///
/// # Children
///
/// A `Vec` field reads the [SELECT in braces](crate::query#children) that has its name, and a `Vec` in
/// a tuple reads the one in its position. Mark the field `default` to use the struct also in queries
/// that do not select it.
///
/// ```
/// #[derive(resq::Row)]
/// struct Team {
///     name: String,
///     #[resq(default)]
///     members: Vec<String>,
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let full = resq::query!(Team, "SELECT t.name, {SELECT name FROM users WHERE team = t.id} AS members FROM teams t");
/// assert_eq!(full.fetch_one(&db).await?.members, ["Ada"]);
///
/// let plain = resq::query!(Team, "SELECT name FROM teams");
/// assert!(plain.fetch_one(&db).await?.members.is_empty());
/// # Ok(()) }
/// ```
///
/// A child is a derived struct, a tuple or a single value. `Vec<u8>` is a blob and not a list, so for
/// children that are `u8`, write `Vec<(u8,)>`. Do the same for a type that implements `Decode` or `Row`
/// by hand.
///
/// # Structs from joins
///
/// A derived struct can be an element of a tuple or a field of another struct. It then reads one table
/// of the join.
///
/// ```
/// use resq::{Row, query};
///
/// #[derive(Row)]
/// struct User { id: i64, name: String }
/// #[derive(Row)]
/// struct Team { id: i64, name: String }
/// #[derive(Row)]
/// struct Roster { name: String, members: Vec<User> }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let pairs = query!((User, Option<Team>), "SELECT u.*, t.* FROM users u LEFT JOIN teams t ON t.id = u.team ORDER BY u.id");
/// let pairs = pairs.fetch_all(&db).await?;
/// assert_eq!((pairs[0].1.is_some(), pairs[1].1.is_some()), (true, false));
///
/// let sizes = query!((Team, i64), "SELECT t.*, count(*) FROM teams t JOIN users u ON u.team = t.id GROUP BY t.id");
/// assert_eq!(sizes.fetch_one(&db).await?.1, 1);
///
/// let roster = query!(Roster, "SELECT t.*, u.* FROM teams t LEFT JOIN users u ON u.team = t.id");
/// assert_eq!(roster.fetch_one(&db).await?.members[0].name, "Ada");
/// # Ok(()) }
/// ```
///
/// ## Which table a struct reads
///
/// A struct with the option `table` reads that table. Any other struct takes the next table in the
/// select list, and so does one whose table the query lacks, as when it reads a view. A struct takes
/// its table at the first of its fields that is found there, so declare fields in the order of their
/// tables.
///
/// A field that is not in its struct's table can read a named expression, or a column that `AS`
/// renames. A field of the outermost struct can read any column whose name is unique. A plain value in
/// a tuple reads the next column that no struct has taken.
///
/// A row that could be read in two ways does not compile, and the error names both. That happens in
/// three cases:
///
/// - A parent's field would read its children's primary key. Or it would read a nested struct's
///   column, because its own table's column of that name is not selected.
/// - A struct follows a plain value from the same table, and the next table fits it too. An example is
///   `(i64, Team)` from `u.id, u.name, t.*`.
/// - A struct's table is selected more often than it is needed, and not in the order of the structs.
///
/// ## An `Option` of a struct
///
/// It is `None` exactly when the join found no row, so inside it, NOT NULL columns need no `Option`.
/// Select at least one NOT NULL column of that table. No field has to read it.
///
/// A struct inside an `Option` or a child, such as a comment's author, needs no `Option` of its own.
/// If its join finds no row, reading is an error that names the field.
///
/// ## A `Vec` from a join
///
/// A `Vec` that has no SELECT in braces gathers a parent's children from all its joined rows, adjacent
/// or not. Parents and children keep the order of their first rows. Such lists can nest.
///
/// Select the parent's key. Two rows count as one parent if they agree in every selected column of its
/// table, and in its other fields. If two lists stand side by side, select the children's keys too,
/// since the lists repeat each other's rows and equal children then count once.
///
/// The whole result is read before the first parent is given, even by `fetch_one` and `fetch`. LIMIT
/// counts joined rows, so to page through parents, use a SELECT in braces or limit a subquery.
///
/// ## Joins in run-time SQL
///
/// There resq knows only which table each column comes from. The second side of a self-join starts at
/// the first repeated name, an `Option` is `None` when all its table's selected columns are NULL, and
/// columns that are not selected play no part.
pub use resq_derive::Row;

/// Gives a struct a field for each column of a table, and derives [`derive@Row`] for that table.
///
/// ```
/// #[resq::table("users")]
/// #[derive(Debug, PartialEq)]
/// pub struct User;
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let ada = User { id: 1, name: "Ada".into(), email: None, team: None };
/// assert_eq!(ada.insert(&db).await?, ada);
/// # Ok(()) }
/// ```
///
/// Write it above any `derive`. Each field has its column's name in snake_case, and the visibility of
/// the struct. Its type is the one that `resq.toml` maps, or else the plain one.
///
/// After the table's name come any of the options that [`Table`](crate::Table) describes. With
/// `returns`, the struct leaves out what the table fills in: an INTEGER PRIMARY KEY, generated columns
/// and columns with defaults.
///
/// # Choosing the fields
///
/// `omit(a, b)` leaves columns out. A field that you declare takes the place of the generated one, or
/// brings back one that `returns` left out.
///
/// ```
/// #[resq::table("posts", omit(body, created_at))]
/// #[derive(serde::Serialize)]
/// pub struct Summary {
///     #[serde(skip)]
///     pub author: u32,
/// }
///
/// let summary = Summary { id: 1, author: 7, title: "Hello".into(), published: true };
/// assert_eq!(serde_json::to_string(&summary)?, r#"{"id":1,"title":"Hello","published":true}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
///
/// # What does not compile
///
/// An unknown table or column, and a field whose type does not fit its column. If a column's name
/// makes no Rust name, declare its field yourself, with `#[resq(rename = "...")]`.
pub use resq_derive::table;

/// Stores a newtype or an enum in one column, by implementing [`SqlType`](crate::SqlType),
/// [`Encode`](crate::Encode) and [`Decode`](crate::Decode).
///
/// ```
/// #[derive(resq::Value)]
/// struct UserId(i64);
///
/// #[derive(resq::Value)]
/// #[resq(rename_all = "snake_case")]
/// enum Status { Open, OnHold }
///
/// #[derive(resq::Value)]
/// enum Priority { Low = 1, High = 2 }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::open_temporary().await?;
/// let stored = resq::sql("SELECT ?, ?, ?").bind(UserId(7)).bind(Status::OnHold).bind(Priority::High);
/// assert_eq!(stored.fetch_one::<(i64, String, i64)>(&db).await?, (7, "on_hold".into(), 2));
/// # Ok(()) }
/// ```
///
/// A newtype is stored as its field is, in its column's [encoding](crate::Encodings). An enum is stored
/// as integers if it has a `repr` or a discriminant, and otherwise as the names of its variants.
///
/// | `#[resq(..)]` | Meaning |
/// |---|---|
/// | `text`, `integer` | Says how an enum is stored. |
/// | `rename_all = "snake_case"` | Renames every variant. |
/// | `rename = "name"` | Renames the variant that it is on. |
/// | `try_from = "Type"` | Stores any `Clone` type as `Type`, through `TryFrom` both ways. Use it to validate what is read. |
///
/// # Errors
///
/// Reading a value that is no variant, or that `TryFrom` refuses, is an error of kind
/// [`Decode`](crate::ErrorKind::Decode). Without `try_from`, a struct with several fields and an enum
/// with fields do not compile. Store those as [`Json`](crate::Json).
pub use resq_derive::Value;
