//! The one error type.

use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use resq_base::{OddSpace, with_limit};
use rusqlite::ffi;

/// The result of a resq operation.
///
/// ```
/// async fn count(db: &resq::Database) -> resq::Result<i64> {
///     resq::query!(i64, "SELECT count(*) FROM users").fetch_one(db).await
/// }
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// assert_eq!(count(&db).await?, 0);
/// # Ok(()) }
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an [`Encode`](crate::Encode) or a [`Decode`](crate::Decode) failed. Any error converts to it
/// with `?`, and so does a string with `into`.
///
/// ```
/// let error: resq::BoxError = "not a colour".into();
/// assert_eq!(error.to_string(), "not a colour");
/// ```
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// How many characters of a statement, or of SQLite's message, an error shows.
const LONGEST_SHOWN: usize = 1000;

/// What went wrong. Match on its [`kind`](Self::kind) to handle it.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let error = resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&db).await.unwrap_err();
/// assert_eq!(error.kind(), resq::ErrorKind::UniqueViolation);
/// assert!(error.to_string().contains("teams.name"));
/// # Ok(()) }
/// ```
///
/// It is safe to log. It holds the SQL, but no bound value and no cell's content, unless the error of
/// your own `TryFrom` or `Decode` quotes one. Its text shows only the start and the end of a long
/// statement, and [`sql`](Self::sql) gives all of it.
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    sql: Option<String>,
    column: Option<String>,
    sqlite_code: Option<i32>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The cause of an [`Error`]. A later release may add kinds, so a `match` needs a last arm.
///
/// ```
/// use resq::{Error, ErrorKind};
///
/// fn status(error: &Error) -> u16 {
///     match error.kind() {
///         ErrorKind::NoRows => 404,
///         ErrorKind::UniqueViolation | ErrorKind::StaleVersion => 409,
///         ErrorKind::Busy | ErrorKind::Overloaded | ErrorKind::Timeout => 503,
///         _ => 500,
///     }
/// }
///
/// assert_eq!(status(&Error::new(ErrorKind::NoRows, "no such user")), 404);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A UNIQUE or PRIMARY KEY constraint failed.
    UniqueViolation,
    /// A FOREIGN KEY constraint failed, also by `RESTRICT`.
    ForeignKeyViolation,
    /// A NOT NULL constraint failed.
    NotNullViolation,
    /// A CHECK constraint failed.
    CheckViolation,
    /// Another constraint failed: a trigger's RAISE, or the type of a STRICT column.
    ConstraintViolation,
    /// Another process held a lock, or a read held up a checkpoint, for longer than the busy
    /// timeout.
    Busy,
    /// A row was required and there was none.
    NoRows,
    /// A row was not updated or deleted, since its version is no longer the one that was read.
    StaleVersion,
    /// A column is missing, or its value does not fit the Rust type.
    Decode,
    /// An argument has no SQL value.
    Encode,
    /// The database is closed.
    Closed,
    /// A deadline passed, or an idle transaction or snapshot kept a call waiting too long.
    Timeout,
    /// Too many calls are already waiting, so this one was not run.
    Overloaded,
    /// SQLite rolled the transaction back after an earlier error.
    RolledBack,
    /// The statement cannot run this way, such as BEGIN on a pool or a write in a snapshot.
    Misuse,
    /// A migration failed, or the file's history does not match the program's migrations.
    Migration,
    /// The disk or the database is full.
    Full,
    /// The database cannot be written.
    ReadOnly,
    /// The file is damaged.
    Corrupt,
    /// The file is not a database, or it is encrypted and no key was given.
    NotADatabase,
    /// The key does not open the file.
    WrongKey,
    /// The operating system failed to open, read or write a file.
    Io,
    /// Code that the program supplied panicked on one of resq's threads.
    Panic,
    /// Any other error from SQLite, such as a syntax error in run-time SQL. A later release may
    /// give some of these a kind of their own.
    Sqlite,
}

impl Error {
    /// The cause. [`ErrorKind`] has an example.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The statement that failed, if the error came from one.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// let error = resq::sql("DELETE FROM nowhere").execute(&db).await.unwrap_err();
    /// assert_eq!(error.sql(), Some("DELETE FROM nowhere"));
    /// # Ok(()) }
    /// ```
    pub fn sql(&self) -> Option<&str> {
        self.0.sql.as_deref()
    }

    /// The column that could not be read, for an error of kind [`Decode`](ErrorKind::Decode).
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// let error = resq::query!(u8, "SELECT 300 AS age").fetch_one(&db).await.unwrap_err();
    /// assert_eq!((error.kind(), error.column()), (resq::ErrorKind::Decode, Some("age")));
    /// # Ok(()) }
    /// ```
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// SQLite's [extended result code](https://sqlite.org/rescode.html), if the error is SQLite's.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let error = resq::query!("INSERT INTO teams VALUES (1, 'blue')").execute(&db).await.unwrap_err();
    /// assert_eq!(error.sqlite_code(), Some(resq::rusqlite::ffi::SQLITE_CONSTRAINT_PRIMARYKEY));
    /// # Ok(()) }
    /// ```
    pub fn sqlite_code(&self) -> Option<i32> {
        self.0.sqlite_code
    }

    /// An error of the given kind, for testing the code that handles one.
    ///
    /// ```
    /// # use resq_core as resq;
    /// use resq::{Error, ErrorKind};
    ///
    /// let error = Error::new(ErrorKind::Busy, "the file is locked");
    /// assert_eq!((error.kind(), error.sqlite_code()), (ErrorKind::Busy, None));
    /// assert_eq!(error.to_string(), "the file is locked");
    /// ```
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details {
            kind,
            message: message.into(),
            sql: None,
            column: None,
            sqlite_code: None,
            source: None,
        }))
    }

    pub(crate) fn misuse(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Misuse, message)
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the database is closed")
    }

    pub(crate) fn no_rows() -> Self {
        Self::new(ErrorKind::NoRows, "the query returned no row")
    }

    pub(crate) fn missing_row() -> Self {
        Self::new(ErrorKind::NoRows, "no row has that key")
    }

    pub(crate) fn decode(column: &str, reason: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Decode, format!("column `{column}`: {reason}"))
            .with(|details| details.column = Some(column.to_owned()))
    }

    pub(crate) fn io(doing: impl fmt::Display, error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("{doing}: {error}")).caused_by(error)
    }

    pub(crate) fn from_code(code: i32, message: impl Into<String>) -> Self {
        let message = match code {
            ffi::SQLITE_INTERRUPT => "the query passed its deadline and was interrupted".into(),
            // SQLite quotes the token at fault, however long it is.
            _ => with_limit(&shortened(&message.into())),
        };
        // rusqlite catches a panic in an SQL function, and leaves only this message.
        let kind = if message == rusqlite::Error::UnwindingPanic.to_string() {
            ErrorKind::Panic
        } else if code == ffi::SQLITE_CONSTRAINT_TRIGGER && message.ends_with(RESTRICTED) {
            ErrorKind::ForeignKeyViolation
        } else {
            kind_of(code)
        };
        Self::new(kind, message).with(|details| details.sqlite_code = Some(code))
    }

    /// Not a `From` impl, which would tie resq's public API to rusqlite's versions.
    pub(crate) fn from_rusqlite(error: rusqlite::Error) -> Self {
        match &error {
            rusqlite::Error::SqliteFailure(code, _) => {
                Self::from_code(code.extended_code, error.to_string())
            }
            rusqlite::Error::SqlInputError {
                error, msg, sql, ..
            } => Self::from_code(error.extended_code, msg).in_sql(sql),
            rusqlite::Error::QueryReturnedNoRows => Self::no_rows(),
            _ => Self::new(ErrorKind::Sqlite, error.to_string()).caused_by(error),
        }
    }

    pub(crate) fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        let text = text.unwrap_or("no message");
        Self::new(ErrorKind::Panic, format!("panicked: {text}"))
    }

    /// Names the statement, unless one is named already.
    pub(crate) fn in_sql(self, sql: &str) -> Self {
        if self.sql().is_some() {
            return self;
        }
        let is_refusal = self.sqlite_code() == Some(ffi::SQLITE_ERROR);
        self.with(|details| {
            details.sql = Some(sql.to_owned());
            if let Some(hint) = is_refusal.then(|| OddSpace::hint(sql)).flatten() {
                details.message = format!("{}; {hint}", details.message);
            }
        })
    }

    pub(crate) fn without_sql(&self) -> Self {
        self.clone().with(|details| details.sql = None)
    }

    pub(crate) fn while_doing(self, doing: impl fmt::Display) -> Self {
        self.with(|details| details.message = format!("{doing}: {}", details.message))
    }

    pub(crate) fn caused_by(self, source: impl Into<BoxError>) -> Self {
        self.with(|details| details.source = Some(source.into().into()))
    }

    fn with(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

/// Runs `work`, and turns a panic into an error.
#[inline]
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(Error::from_panic(&*payload)))
}

/// SQLite enforces RESTRICT with a trigger of its own, which raises this.
const RESTRICTED: &str = "FOREIGN KEY constraint failed";

/// The start and the end of `text`, if it is long.
pub(crate) fn shortened(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.chars().nth(LONGEST_SHOWN).is_none() {
        return text.into();
    }
    let start = text.floor_char_boundary(LONGEST_SHOWN / 2);
    let end = text.ceil_char_boundary(text.len() - LONGEST_SHOWN / 4);
    format!(
        "{} ...{} bytes... {}",
        &text[..start],
        end - start,
        &text[end..]
    )
    .into()
}

/// Runs the program's code where nobody can be told of a failure. The panic hook still reports it.
#[inline]
pub(crate) fn contain_panic(work: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(work));
}

fn kind_of(code: i32) -> ErrorKind {
    match code {
        ffi::SQLITE_CONSTRAINT_UNIQUE
        | ffi::SQLITE_CONSTRAINT_PRIMARYKEY
        | ffi::SQLITE_CONSTRAINT_ROWID => ErrorKind::UniqueViolation,
        ffi::SQLITE_CONSTRAINT_FOREIGNKEY => ErrorKind::ForeignKeyViolation,
        ffi::SQLITE_CONSTRAINT_NOTNULL => ErrorKind::NotNullViolation,
        ffi::SQLITE_CONSTRAINT_CHECK => ErrorKind::CheckViolation,
        _ => match code & 0xff {
            ffi::SQLITE_CONSTRAINT => ErrorKind::ConstraintViolation,
            ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED => ErrorKind::Busy,
            ffi::SQLITE_INTERRUPT => ErrorKind::Timeout,
            ffi::SQLITE_FULL => ErrorKind::Full,
            ffi::SQLITE_READONLY => ErrorKind::ReadOnly,
            ffi::SQLITE_CORRUPT => ErrorKind::Corrupt,
            ffi::SQLITE_NOTADB => ErrorKind::NotADatabase,
            ffi::SQLITE_IOERR | ffi::SQLITE_CANTOPEN | ffi::SQLITE_PERM => ErrorKind::Io,
            _ => ErrorKind::Sqlite,
        },
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        match self.sql() {
            Some(sql) => write!(f, " (in `{}`)", shortened(sql)),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
