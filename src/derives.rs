//! The derives, with their documentation.

/// Reads a struct from a row, matching each field to the column of the same name in snake_case.
///
/// ```
/// #[derive(resq::Row)]
/// struct Named {
///     id: i64,
///     #[resq(rename = "name")]
///     label: String,
/// }
///
/// let query = resq::query!(Named, "SELECT * FROM users");
/// ```
///
/// With [`query!`](crate::query) and [`stream!`](crate::stream), a missing column, a wrong type or
/// a nullable column without an `Option` does not compile. Other columns are ignored.
///
/// | On a field | Meaning |
/// |---|---|
/// | `rename = "name"` | Reads that column. |
/// | `default`, `default = "path"` | Takes a default if the result has no such column. |
/// | `skip` | Reads nothing, and takes a default. |
/// | `flatten` | Reads the fields of another derived struct as its own. |
/// | `json` | Is stored as JSON, through serde. |
/// | `try_from = "Type"` | Is read as `Type` and converted. |
///
/// | On the struct | Meaning |
/// |---|---|
/// | `rename_all = "camelCase"` | Renames every field. |
/// | `table = "name"` | Checks the struct against that table, and adds the methods below. |
/// | `schema = "name"` | Looks for the table in that schema of `resq.toml`. |
/// | `returns = Type` | Makes this a struct for inserting only. It may borrow, and its methods give the stored row as `Type`. |
/// | `unique(email)` | Adds `find_by_email`, `live_find_by_email`, `upsert_by_email` and `upsert_all_by_email`. |
/// | `version = field` | Refuses to update or delete a row whose version has moved, and counts each update. |
/// | `patch = Name` | Declares a struct of `Option`s, whose `apply(on, key)` writes those that are `Some`. |
///
/// # Nested rows
///
/// A `Vec` field holds the children of `{SELECT ...} AS field`. A field that is itself a derived
/// struct takes the columns of its `table`, or else of the next table in the select list. An
/// `Option` of one is `None` where an outer join found no row, and a `Vec` that has no SELECT in
/// braces gathers a parent's children from all its joined rows.
///
/// # Tables
///
/// Each method but the live ones takes `&db` or `&mut tx`, and returns a [`Call`](crate::Call).
///
/// | Method | Gives |
/// |---|---|
/// | `T::find(on, key)` | `Option<T>`. A key of several columns is a tuple. |
/// | `T::all(on)` | `Vec<T>`, in the order of the key. |
/// | `T::live_find(&db, key)`, `T::live_all(&db)` | A subscription to the same. |
/// | `row.insert(on)`, `row.upsert(on)` | The row as it was stored. |
/// | `T::insert_all(on, rows)`, `T::insert_all_returning(on, rows)` | `Done`, or the stored rows. All are inserted or none. |
/// | `row.update(on)`, `row.delete(on)` | `()`, or an error of kind `NoRows`. |
///
/// The trait [`Table`](crate::Table) has more, and [`macro@table`] writes the fields for you.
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
/// Write it above any `derive`. Each field has its column's name in snake_case, the type that
/// `resq.toml` maps or else the plain one, and the visibility of the struct. A field that you
/// declare yourself takes the place of the generated one.
///
/// After the table's name come any options of the derive, and `omit(a, b)` to leave columns out.
/// With `returns`, the columns that the table fills in are left out too.
///
/// An unknown table or column is a compile error.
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
/// enum Status { Open, OnHold } // 'open' and 'on_hold'
///
/// #[derive(resq::Value)]
/// enum Priority { Low = 1, High = 2 } // 1 and 2
/// ```
///
/// A newtype is stored as its field is. An enum is stored as integers if it has a `repr` or a
/// discriminant, and otherwise as the names of its variants. Reading any other value is an error.
///
/// | Option | Meaning |
/// |---|---|
/// | `text`, `integer` | Says how an enum is stored. |
/// | `rename_all = "snake_case"` | Renames every variant. |
/// | `rename = "name"` | Renames the variant that it is on. |
/// | `try_from = "Type"` | Stores any `Clone` type as `Type`, through `TryFrom` both ways. |
pub use resq_derive::Value;
