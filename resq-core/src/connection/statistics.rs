//! The query planner's statistics.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;

use resq_base::quote_identifier;

use super::config::schemas;
use super::{Connection, schema};
use crate::deps::Source;
use crate::error::{Error, Result};

/// `PRAGMA optimize`: analyze what needs it, with a limit on the work, among all tables and not
/// only those that this connection has queried.
const OPTIMIZE: u32 = 0x10012;
/// Only list what it would do.
const DRY_RUN: u32 = 1;

/// A hash of the statistics of each schema that has any.
pub(super) type Fingerprints = BTreeMap<String, u64>;

impl Connection {
    /// SQLite ignores an interruption while it reads its statistics, and from then on plans without
    /// them. So this follows all work that may have been interrupted. It waits for the end of a
    /// transaction, in which a full-text table would lose the terms that it has not yet written.
    #[inline]
    pub(super) fn restore_statistics(&mut self) {
        if self.interrupt.has_fired.load(Relaxed) && self.raw.is_autocommit() && !self.raw.is_busy()
        {
            let has_failed = self.load_statistics().is_err();
            self.interrupt.has_fired.store(has_failed, Relaxed);
        }
    }

    /// Leaves the connection with the statistics that a new one would read. After its own DROP
    /// INDEX, for one, it still has that index's estimate of the table's size.
    #[cold]
    pub(crate) fn load_statistics(&mut self) -> Result<()> {
        self.interrupt.suspended(|| {
            schema::reload(&self.raw)?;
            if self.raw.table_exists(None, "sqlite_stat1") != Ok(true) {
                return Ok(());
            }
            let versions = schema::versions(&self.raw).map_err(Error::from_rusqlite)?;
            if versions != self.statistics_of {
                // A write that SQLite compiles again by itself would count as changing everything.
                self.statements.clear();
                (self.raw.execute_batch("PRAGMA writable_schema = RESET"))
                    .map_err(Error::from_rusqlite)?;
                schema::reload(&self.raw)?;
                self.statistics_of = versions;
            }
            Ok(())
        })
    }

    /// Other connections read statistics only with the schema, so the schema is made to change.
    pub(super) fn announce_statistics(&mut self, schema: &str) -> Result<()> {
        let view = format!("{}._resq_statistics", quote_identifier(schema));
        let touch = format!("CREATE VIEW {view} AS SELECT 1; DROP VIEW {view}");
        self.atomically(|writer| {
            (writer.run_with_unknown_changes(true, |raw| raw.execute_batch(&touch)))
                .map_err(Error::from_rusqlite)
        })?;
        if let Some(announced) = &mut self.announced_statistics {
            announced.extend(fingerprint(&self.raw, schema.to_owned())?);
        }
        Ok(())
    }

    /// SQLite tells no connection of another's `ANALYZE`.
    fn announce_foreign_statistics(&mut self) -> Result<()> {
        let mut current = Fingerprints::new();
        for schema in schemas(&self.raw)? {
            current.extend(fingerprint(&self.raw, schema)?);
        }
        let announced = self
            .announced_statistics
            .get_or_insert_with(|| current.clone());
        current.retain(|schema, hash| announced.get(schema) != Some(hash));
        for schema in current.keys() {
            self.announce_statistics(schema)?;
            self.load_statistics()?;
        }
        Ok(())
    }

    /// Renews the statistics that are missing or far out of date. It asks first, since a real run
    /// makes every stream run again.
    pub(crate) fn optimize(&mut self) -> Result<()> {
        self.announce_foreign_statistics()?;
        let is_needed = self
            .run_with_unknown_changes(false, |raw| {
                raw.prepare(&format!("PRAGMA optimize = {}", OPTIMIZE | DRY_RUN))?
                    .exists([])
            })
            .map_err(Error::from_rusqlite)?;
        if is_needed {
            let was_customised = self.is_customised;
            self.execute(
                &Source::run_time(&format!("PRAGMA optimize = {OPTIMIZE}")),
                &[],
            )?;
            self.is_customised = was_customised;
        }
        Ok(())
    }
}

fn fingerprint(raw: &rusqlite::Connection, schema: String) -> Result<Option<(String, u64)>> {
    if raw.table_exists(Some(&*schema), "sqlite_stat1") != Ok(true) {
        return Ok(None);
    }
    let sql = format!(
        "SELECT group_concat(quote(tbl) || quote(idx) || quote(stat)) FROM {}.sqlite_stat1",
        quote_identifier(&schema)
    );
    let text: Option<String> =
        (raw.query_one(&sql, [], |row| row.get(0))).map_err(Error::from_rusqlite)?;
    let hash = foldhash::quality::FixedState::default().hash_one(text);
    Ok(Some((schema, hash)))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Instant;

    use super::*;
    use crate::connection::config::Config;

    /// Without statistics SQLite takes both tables for equally large, and scans `big`.
    const JOIN: &str = "SELECT * FROM big JOIN small ON big.id = small.id";
    const TABLES: &str = "
        CREATE TABLE big (id INTEGER PRIMARY KEY, x);
        CREATE TABLE small (id INTEGER PRIMARY KEY, x);
        CREATE INDEX by_x ON small (x);
        WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 1000)
            INSERT INTO big SELECT i, i FROM n;
        INSERT INTO small VALUES (1, 1);
        ANALYZE;";

    fn outer_loop(connection: &Connection) -> String {
        let plan = format!("EXPLAIN QUERY PLAN {JOIN}");
        (connection.raw.query_row(&plan, [], |row| row.get(3))).unwrap()
    }

    #[test]
    fn an_interruption_while_they_are_read_loses_none() {
        let folder = tempfile::tempdir().unwrap();
        let config = Arc::new(Config {
            path: folder.path().join("app.db"),
            ..Config::default()
        });
        let writer = config.open_writer().unwrap();
        let mut reader = Connection::reader(&config, &Arc::default()).unwrap();
        writer.execute_batch(TABLES).unwrap();
        // So many rows come first that the deadline is met among them.
        let crowd = "UPDATE sqlite_stat1 SET rowid = rowid + 5000;
            INSERT INTO sqlite_stat1 (rowid, tbl, stat) SELECT id, 'gone', '1' FROM big";
        writer.execute_batch(crowd).unwrap();
        reader.with_deadline(Some(Instant::now()), |reader| {
            let _ = reader.raw.prepare(JOIN);
        });
        assert!(outer_loop(&reader).starts_with("SCAN small"));
    }

    #[test]
    fn a_dropped_index_leaves_no_estimate_behind() {
        let mut connection = Connection::in_memory();
        connection.raw.execute_batch(TABLES).unwrap();
        connection.load_schema(0);
        assert!(outer_loop(&connection).starts_with("SCAN small"));
        connection.raw.execute_batch("DROP INDEX by_x").unwrap();
        connection.load_schema(1);
        assert_eq!(outer_loop(&connection), "SCAN big");
    }
}
