//! Builds run-time SQL from fragments, each with its own arguments.

use super::run_time::{Sql, sql};

const LONGEST_CHAIN: usize = 32;

impl Sql {
    /// Adds a fragment to the end, with the arguments that it has.
    ///
    /// A fragment is a [`Sql`] or a string literal, so text from a user cannot become SQL by
    /// accident. Each numbers its placeholders from 1, and those that it leaves unbound can be
    /// bound afterwards. Fragments are set apart by white space.
    ///
    /// ```
    /// use resq::{Sql, sql};
    ///
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO users (name) VALUES ('Ada'), ('Bo')").await?;
    /// let filters = [("name", "Ada")]; // from the user
    /// let conditions = filters.map(|(column, value)| Sql::identifier(column).push("= ?").bind(value));
    /// let select = sql("SELECT id FROM users WHERE").push(Sql::all(conditions));
    /// assert_eq!(select.fetch_all::<i64>(&db).await?, [1]);
    /// # Ok(()) }
    /// ```
    ///
    /// If a fragment leaves a quote or a comment open, the statement fails when it runs, with
    /// [`ErrorKind::Misuse`](crate::ErrorKind::Misuse).
    pub fn push(mut self, fragment: impl Into<Sql>) -> Self {
        let mut fragment = fragment.into();
        let (text, count) = (std::mem::take(fragment.draft()), self.arguments().len());
        self.draft().append(text, count);
        self.arguments()
            .append(std::mem::take(fragment.arguments()));
        self
    }

    /// The name of a table or a column, quoted so that any text is only a name. See
    /// [`push`](Self::push) for an example.
    ///
    /// A name that the schema lacks fails the statement. Quoting does not decide which tables and
    /// columns a user may see, so check the name against a list of your own.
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
    /// put in parentheses. See [`push`](Self::push) for an example.
    pub fn all(conditions: impl IntoIterator<Item: Into<Sql>>) -> Self {
        connect("AND", "1", conditions)
    }

    /// As [`all`](Self::all), but it holds when any of them does, and so never if there is none.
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
