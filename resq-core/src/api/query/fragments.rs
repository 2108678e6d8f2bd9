//! Builds run-time SQL from fragments, each with its own arguments.

use super::run_time::{Sql, sql};

const LONGEST_CHAIN: usize = 32;

impl Sql {
    /// Adds a piece of SQL to the end, with the arguments that it has.
    ///
    /// A piece is a [`Sql`] or a string literal. A `String` does not compile, so that a user's text
    /// cannot become SQL by accident. Bind it, or quote it with [`identifier`](Self::identifier).
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// use resq::sql;
    ///
    /// let mut select = sql("SELECT name FROM users");
    /// if let Some(team) = Some(1) {
    ///     select = select.push(sql("WHERE team = ?").bind(team));
    /// }
    /// let names: Vec<String> = select.push("LIMIT ?").bind(10).fetch_all(&db).await?;
    /// assert_eq!(names, ["Ada"]);
    /// # Ok(()) }
    /// ```
    ///
    /// Pieces are set apart by white space. Each numbers its own placeholders from `?1`, and two can
    /// bind one name to different values. [`bind`](Self::bind) afterwards fills the first placeholder
    /// of the whole statement that has no value.
    ///
    /// # Errors
    ///
    /// If a piece leaves a quote or a comment open, the statement fails when it runs, with
    /// [`Misuse`](crate::ErrorKind::Misuse).
    pub fn push(mut self, fragment: impl Into<Sql>) -> Self {
        let mut fragment = fragment.into();
        let (text, count) = (std::mem::take(fragment.draft()), self.arguments().len());
        self.draft().append(text, count);
        self.arguments()
            .append(std::mem::take(fragment.arguments()));
        self
    }

    /// The name of a table or a column, quoted so that any text is only a name.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// use resq::{Sql, sql};
    ///
    /// let (table, column) = ("teams", "name"); // from the user
    /// let select = sql("SELECT").push(Sql::identifier(column)).push("FROM").push(Sql::identifier(table));
    /// assert_eq!(select.fetch_all::<String>(&db).await?, ["red"]);
    /// # Ok(()) }
    /// ```
    ///
    /// It gives one name, so write `users.name` as
    /// `Sql::identifier(table).push(".").push(Sql::identifier(column))`. Quoting does not decide which
    /// tables and columns a user may see, so check the name against a list of your own.
    ///
    /// # Errors
    ///
    /// A name that the schema lacks fails the statement when it runs. It is never taken for a string.
    pub fn identifier(name: impl AsRef<str>) -> Self {
        // Unlike double quotes, backticks never make a string of an unknown name.
        let mut quoted = sql(format!("`{}`", name.as_ref().replace('`', "``")));
        if name.as_ref().contains('\0') {
            quoted
                .draft()
                .fail("a name cannot hold a NUL character".into());
        }
        quoted
    }

    /// The fragments, with `separator` between each two.
    ///
    /// ```
    /// use resq::{Sql, sql};
    ///
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let (header, record) = (["name", "email"], ["Ada", "ada@example.org"]);
    /// let insert = sql("INSERT INTO users (")
    ///     .push(Sql::join(",", header.map(Sql::identifier)))
    ///     .push(") VALUES (")
    ///     .push(Sql::join(",", record.map(|cell| sql("?").bind(cell))))
    ///     .push(")");
    /// assert_eq!(insert.execute(&db).await?.rows_affected, 1);
    /// # Ok(()) }
    /// ```
    pub fn join(separator: &'static str, fragments: impl IntoIterator<Item: Into<Sql>>) -> Self {
        let fragments = fragments.into_iter().map(Into::into);
        let joined = fragments.reduce(|joined: Sql, next| joined.push(separator).push(next));
        joined.unwrap_or_else(|| sql(""))
    }

    /// A condition that holds when all of `conditions` do, and so always if there is none. Each is
    /// put in parentheses.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// use resq::{Sql, sql};
    ///
    /// let conditions = [sql("team = ?").bind(1), sql("name = 'Ada' OR name = 'Bo'")];
    /// let select = sql("SELECT id FROM users WHERE").push(Sql::all(conditions));
    /// assert_eq!(select.fetch_all::<i64>(&db).await?, [1]);
    /// # Ok(()) }
    /// ```
    pub fn all(conditions: impl IntoIterator<Item: Into<Sql>>) -> Self {
        connect("AND", "1", conditions)
    }

    /// A condition that holds when any of `conditions` does, and so never if there is none. Each is
    /// put in parentheses.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// use resq::{Sql, sql};
    ///
    /// let conditions = ["B%", "C%"].map(|pattern| sql("name LIKE ?").bind(pattern));
    /// let select = sql("SELECT id FROM users WHERE").push(Sql::any(conditions));
    /// assert_eq!(select.fetch_all::<i64>(&db).await?, [2]);
    /// # Ok(()) }
    /// ```
    pub fn any(conditions: impl IntoIterator<Item: Into<Sql>>) -> Self {
        connect("OR", "0", conditions)
    }
}

fn connect(
    operator: &'static str,
    if_empty: &'static str,
    conditions: impl IntoIterator<Item: Into<Sql>>,
) -> Sql {
    let mut level: Vec<_> = conditions.into_iter().map(parenthesized).collect();
    // SQLite refuses an expression that is 1,000 deep, as one long chain would be.
    while level.len() > 1 {
        let (groups, mut rest) = (level.len().div_ceil(LONGEST_CHAIN), level.into_iter());
        let chain = |_| parenthesized(Sql::join(operator, rest.by_ref().take(LONGEST_CHAIN)));
        level = (0..groups).map(chain).collect();
    }
    level.pop().unwrap_or_else(|| sql(if_empty))
}

fn parenthesized(fragment: impl Into<Sql>) -> Sql {
    sql("(").push(fragment).push(")")
}

/// A string literal as a fragment.
impl From<&'static str> for Sql {
    fn from(text: &'static str) -> Self {
        sql(text)
    }
}
