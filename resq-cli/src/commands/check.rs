//! `resq check`.

use std::path::Path;

use resq_analysis::Project;
use resq_base::check::{Finding, check};
use resq_base::migrate::{Plan, Policy};
use rusqlite::Connection;
use serde_json::json;

use super::open_to_read;
use crate::outcome::{Context, Outcome, Result};
use crate::progress::Progress;

pub fn run(project: &Project, file: &Path) -> Result<Outcome> {
    let (connection, progress) = (open_to_read(file)?, Progress::start());
    let on_table = &mut |table: &str| progress.show(format!("reading {table}"));
    let findings = check(&connection, &project.expected()?, on_table)
        .context(format_args!("cannot read `{}`", file.display()))?;

    let pending = pending_count(project, &connection);
    let mut summary = match findings.len() {
        0 => "The database fits the schema.".to_owned(),
        count => format!("{count} problem(s)."),
    };
    match pending {
        Some(0) if !findings.is_empty() => summary += " No migration is pending.",
        None | Some(0) => {}
        Some(count) => {
            summary +=
                &format!(" {count} migration(s) are pending; check again after `resq migrate`.");
        }
    }
    let lines = findings.iter().map(|finding| format!("{finding}\n"));
    let described: Vec<_> = findings.iter().map(describe).collect();
    let json = json!({ "findings": described, "pending": pending });
    Ok(Outcome::new(lines.chain([summary]), json).differing_if(!findings.is_empty()))
}

/// `None` if the schema has no migrations, or the database has yet to be adopted at a baseline.
fn pending_count(project: &Project, connection: &Connection) -> Option<usize> {
    let (_, migrations) = project.migrations()?;
    let plan = Plan::survey(connection, migrations, &Policy::default()).ok()?;
    Some(plan.pending.len())
}

fn describe(finding: &Finding) -> serde_json::Value {
    json!({
        "kind": finding.kind.name(),
        "object": finding.object,
        "column": finding.column,
        "rows": finding.rows,
        "sample_key": finding.sample_key,
        "problem": finding.problem,
        "fix": finding.fix,
    })
}
