//! `resq check`.

use std::path::Path;

use resq_analysis::Project;
use resq_base::check::{Finding, FindingKind, check};
use resq_base::migrate::{Plan, Policy};
use rusqlite::Connection;
use serde_json::json;

use super::open_to_read;
use crate::outcome::{Context, Outcome, Result};
use crate::progress::Progress;

pub fn run(project: &Project, file: &Path) -> Result<Outcome> {
    let (connection, progress) = (open_to_read(file)?, Progress::start());
    let on_table = &mut |table: &str| progress.show(format!("reading {table}"));
    let mut findings = check(&connection, &project.expected()?, on_table)
        .context(format_args!("cannot read `{}`", file.display()))?;

    let pending = pending_names(project, &connection);
    let mut summary = match findings.len() {
        0 => "The database fits the schema.".to_owned(),
        count => format!("{count} problem(s)."),
    };
    let mut lead = None;
    match pending.as_deref() {
        Some([]) if !findings.is_empty() => summary += " No migration is pending.",
        None | Some([]) => {}
        Some(names) => {
            lead = Some(format!(
                "{} migration(s) are pending: {}\nRun `resq migrate`, and check again. What \
                 follows is judged by the schema that they lead to.\n",
                names.len(),
                names.join(", ")
            ));
            findings.iter_mut().for_each(defer_fix);
        }
    }
    let lines = (lead.into_iter()).chain(findings.iter().map(|finding| format!("{finding}\n")));
    let described: Vec<_> = findings.iter().map(describe).collect();
    let json = json!({ "findings": described, "pending": pending.map(|names| names.len()) });
    Ok(Outcome::new(lines.chain([summary]), json).differing_if(!findings.is_empty()))
}

/// `None` if the schema has no migrations, or the database has yet to be adopted at a baseline.
fn pending_names<'a>(project: &'a Project, connection: &Connection) -> Option<Vec<&'a str>> {
    let (_, migrations) = project.migrations()?;
    let plan = Plan::survey(connection, migrations, &Policy::default()).ok()?;
    Some(plan.pending.iter().map(|each| &*each.file_name).collect())
}

/// A pending migration may mend it, and a change by hand could lose data or stop that migration.
fn defer_fix(finding: &mut Finding) {
    use FindingKind::{Different, Missing, Unexpected};
    finding.fix = match finding.kind {
        Missing | Unexpected | Different => "apply the pending migrations".to_owned(),
        _ => format!("if it outlasts the pending migrations, {}", finding.fix),
    };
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
