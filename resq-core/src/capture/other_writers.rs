//! Tells other connections' commits from the writer's own.

use std::sync::Arc;

use resq_base::quote_identifier;

use super::feed::Feed;
use crate::connection::config::{Config, schemas};
use crate::deps::ChangeSet;
use crate::error::Result;
use crate::sqlite::{Keep, Statement};
use crate::value::ValueRef;

pub(super) struct OtherWriters {
    /// `PRAGMA data_version` for each schema, and its last answer.
    versions: Vec<(Statement, Option<i64>)>,
    config: Arc<Config>,
    feed: Arc<Feed>,
}

impl OtherWriters {
    pub(super) fn new(
        writer: &rusqlite::Connection,
        config: &Arc<Config>,
        feed: &Arc<Feed>,
    ) -> Result<Self> {
        let mut versions = Vec::new();
        for schema in &schemas(writer)? {
            let sql = format!("PRAGMA {}.data_version", quote_identifier(schema));
            versions.extend(
                Statement::prepare(writer, &sql, Keep::Long)?
                    .0
                    .map(|pragma| (pragma, None)),
            );
        }
        feed.writer_opened();
        let (config, feed) = (Arc::clone(config), Arc::clone(feed));
        let mut others = Self {
            versions,
            config,
            feed,
        };
        others.have_committed();
        Ok(others)
    }

    /// Publishes any commit by another connection. The writer must be outside a transaction,
    /// with its own commits published.
    pub(super) fn check(&mut self) {
        self.feed.map_headers(&self.config);
        // Sampled first: a commit after the question must leave the sample out of date.
        let (sample, _) = self.feed.progress();
        if self.have_committed() {
            self.feed.publish(&mut ChangeSet::everything());
        }
        self.feed.account_for(sample);
    }

    /// Since the last call. An error counts as yes.
    fn have_committed(&mut self) -> bool {
        let mut have_committed = false;
        for (pragma, known) in &mut self.versions {
            let current = data_version(pragma);
            have_committed |= current.is_none() || current != *known;
            *known = current;
        }
        have_committed
    }
}

impl Drop for OtherWriters {
    fn drop(&mut self) {
        self.feed.writer_closed();
    }
}

fn data_version(pragma: &mut Statement) -> Option<i64> {
    let mut answer = pragma.bind(&[]).ok()?;
    match answer.step().map(|_| answer.cell(0)) {
        Ok(ValueRef::Integer(version)) => Some(version),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_while_the_writer_asks_is_found_next_time() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("app.db");
        let config = Arc::new(Config {
            path,
            ..Config::default()
        });
        let (mut writer, other) = (config.open_writer().unwrap(), config.open_writer().unwrap());
        other.execute_batch("CREATE TABLE t (x)").unwrap();
        let feed = Feed::new();
        let mut others = OtherWriters::new(&writer, &config, &feed).unwrap();
        others.check();
        assert!(feed.is_complete());

        // The last of these commits comes after `data_version` has been read.
        let commit = move || other.execute_batch("INSERT INTO t VALUES (1)").is_err();
        writer.progress_handler(1, Some(commit)).unwrap();
        others.check();
        assert!(!feed.is_complete());
    }
}
