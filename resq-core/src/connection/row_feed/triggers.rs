//! The TEMP table that logs changed rows, and the TEMP triggers that fill it.

use resq_base::definition::{Index, ROWID_NAMES, Table, TableKind};
use resq_base::lexer::{Token, tokens};
use resq_base::quote_identifier;

/// The log's name, and the start of each trigger's.
pub(super) const LOG: &str = "_resq_feed";
/// The log keeps about this many of its last entries, which bounds what a huge commit costs.
const LOG_ENTRIES: usize = 50_000;
const MOST_KEY_COLUMNS: usize = 16;

/// What an entry of the log says about its row.
pub(super) const INSERTED: i64 = 0;
pub(super) const UPDATED: i64 = 1;
pub(super) const DELETED: i64 = 2;
/// The row conflicts with one that is about to be written. REPLACE would remove it without
/// firing a trigger.
pub(super) const AT_RISK: i64 = 3;

/// Makes the log, or empties it. It trims itself, so reading it needs no further commit.
pub(super) fn reset_log() -> String {
    format!(
        "CREATE TEMP TABLE IF NOT EXISTS {LOG} (entry INTEGER PRIMARY KEY, source, action, {keys});
         DELETE FROM temp.{LOG};
         CREATE TEMP TRIGGER {LOG}_trim AFTER INSERT ON {LOG} WHEN new.entry % 1024 = 0 BEGIN
             DELETE FROM {LOG} WHERE entry < new.entry - {LOG_ENTRIES};
         END;",
        keys = log_keys(MOST_KEY_COLUMNS),
    )
}

fn log_keys(count: usize) -> String {
    join((0..count).map(|n| format!("key{n}")), ", ")
}

/// A table whose changes are logged.
pub(super) struct Followed {
    pub table: Table,
    /// The quoted names of its key's columns.
    pub key: Vec<String>,
}

impl Followed {
    /// The error completes a sentence about the table.
    pub(super) fn new(table: Table) -> Result<Self, String> {
        let key: Vec<_> = match &table.primary_key[..] {
            [] => rowid_name(&table).into_iter().collect(),
            columns => (columns.iter())
                .map(|&n| quote_identifier(&table.columns[n].name))
                .collect(),
        };
        if table.kind != TableKind::Ordinary || table.name.starts_with("sqlite_") {
            return Err("is not an ordinary table".into());
        }
        if !(1..=MOST_KEY_COLUMNS).contains(&key.len()) {
            return Err(format!("needs a key of 1 to {MOST_KEY_COLUMNS} columns"));
        }
        Ok(Self { table, key })
    }

    fn name(&self) -> String {
        format!("main.{}", quote_identifier(&self.table.name))
    }

    fn each_key(&self, separator: &str, part: impl Fn(&str) -> String) -> String {
        join(self.key.iter().map(|column| part(column)), separator)
    }

    /// Asks whether a row has exactly the bound key.
    pub(super) fn has_row(&self) -> String {
        // The first comparison lets SQLite use an index with another collation.
        let matches = (self.key.iter().zip(1..))
            .map(|(column, n)| format!("{column} = ?{n} AND {column} = ?{n} COLLATE BINARY"));
        format!(
            "SELECT 1 FROM {} WHERE {}",
            self.name(),
            join(matches, " AND ")
        )
    }

    /// Creates the triggers, whose entries have `source` in place of the table's name.
    pub(super) fn triggers(&self, source: usize) -> String {
        let (table, keys) = (self.name(), log_keys(self.key.len()));
        let log = format!("INSERT INTO {LOG} (source, action, {keys}) SELECT {source},");
        let [old, new, own] =
            ["old.", "new.", ""].map(|row| self.each_key(", ", |key| format!("{row}{key}")));
        let key_stays = self.each_key(" AND ", |key| {
            format!("old.{key} IS new.{key} COLLATE BINARY")
        });
        let is_old_row = self.each_key(" AND ", |key| format!("{key} IS old.{key} COLLATE BINARY"));
        let at_risk = |also: &str| {
            let select = |conflict| {
                format!("{log} {AT_RISK}, {own} FROM {table} AS t WHERE {conflict} {also};")
            };
            join(self.conflicts().map(select), " ")
        };
        let bodies = [
            ("BEFORE INSERT", at_risk("")),
            ("BEFORE UPDATE", at_risk(&format!("AND NOT ({is_old_row})"))),
            ("AFTER INSERT", format!("{log} {INSERTED}, {new};")),
            ("AFTER DELETE", format!("{log} {DELETED}, {old};")),
            (
                "AFTER UPDATE",
                format!(
                    "{log} {DELETED}, {old} WHERE NOT ({key_stays});
                     {log} CASE WHEN {key_stays} THEN {UPDATED} ELSE {INSERTED} END, {new};"
                ),
            ),
        ];
        let create = |(n, (event, body))| {
            format!("CREATE TEMP TRIGGER {LOG}_{source}_{n} {event} ON {table} BEGIN {body} END;")
        };
        join(bodies.into_iter().enumerate().map(create), "\n")
    }

    /// For each way in which the table's rows are unique, the condition that one clashes with `new`.
    fn conflicts(&self) -> impl Iterator<Item = String> {
        let rowid = rowid_name(&self.table).map(|rowid| format!("{rowid} = new.{rowid}"));
        let unique = self.table.indexes.iter().filter(|index| index.is_unique);
        rowid
            .into_iter()
            .chain(unique.map(|index| self.conflict_in(index)))
    }

    fn conflict_in(&self, index: &Index) -> String {
        let (expressions, filter) = index_text(&index.sql);
        let is_named =
            |name: &str| tokens(&index.sql).any(|t| t.unquoted().eq_ignore_ascii_case(name));
        let named = self
            .table
            .columns
            .iter()
            .filter(|column| is_named(&column.name));
        let new_row = named.map(|column| format!("new.{0} AS {0}", quote_identifier(&column.name)));
        let new_row = join(new_row.chain(["NULL".into()]), ", ");
        let terms = index.terms.iter().enumerate().map(|(n, term)| {
            let collation = quote_identifier(&term.collation);
            let Some(column) = term.column.map(|column| &self.table.columns[column]) else {
                let term = &expressions[n];
                return format!("({term}) = (SELECT {term} FROM (SELECT {new_row}) WHERE {filter}) COLLATE {collation}");
            };
            let name = quote_identifier(&column.name);
            // REPLACE puts the default in place of a NULL, after this trigger has run.
            let default = column.default.as_ref().filter(|_| column.not_null);
            let default = default.map_or("NULL".into(), |default| format!("({default}\n)"));
            format!("{name} = coalesce(new.{name}, {default}) COLLATE {collation}")
        });
        format!("{} AND ({filter})", join(terms, " AND "))
    }
}

/// The SQL of each term of a `CREATE INDEX` statement, and that of its condition.
fn index_text(sql: &str) -> (Vec<String>, String) {
    let (mut terms, mut filter, mut depth) = (Vec::<Vec<Token<'_>>>::new(), Vec::new(), 0);
    let mut all = tokens(sql).skip_while(|token| !token.is_symbol('('));
    for token in all.by_ref() {
        depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
        match terms.last_mut() {
            _ if depth == 0 => break,
            _ if depth == 1 && (token.is_symbol('(') || token.is_symbol(',')) => {
                terms.push(Vec::new())
            }
            Some(term) => term.push(token),
            None => {}
        }
    }
    // The condition may name the table, which the trigger's SELECT calls otherwise.
    for token in all.skip(1) {
        if token.is_symbol('.') {
            _ = filter.pop()
        } else {
            filter.push(token)
        }
    }
    let text = |tokens: &[Token<'_>]| {
        let mut end = 0;
        let spaced = |token: &Token<'_>| {
            let gap = if token.start > std::mem::replace(&mut end, token.start + token.text.len()) {
                " "
            } else {
                ""
            };
            format!("{gap}{}", token.text)
        };
        tokens.iter().map(spaced).collect::<String>()
    };
    let term_text = |term: &mut Vec<Token<'_>>| {
        term.pop_if(|last| last.is_word("ASC") || last.is_word("DESC"));
        text(term)
    };
    let filter = if filter.is_empty() {
        "1".into()
    } else {
        text(&filter)
    };
    (terms.iter_mut().map(term_text).collect(), filter)
}

fn rowid_name(table: &Table) -> Option<String> {
    if let Some(alias) = table.rowid_alias {
        return Some(quote_identifier(&table.columns[alias].name));
    }
    let is_free = |name: &&str| table.has_rowid() && table.column(name).is_none();
    ROWID_NAMES.into_iter().find(is_free).map(str::to_owned)
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
