//! `resq check`.

use std::path::Path;

use resq_analysis::Project;
use resq_base::check::{Finding, check};
use serde_json::json;

use super::open_to_read;
use crate::outcome::{Context, Outcome, Result};
use crate::progress::Progress;

pub fn run(project: &Project, file: &Path) -> Result<Outcome> {
    let (connection, progress) = (open_to_read(file)?, Progress::start());
    let on_table = &mut |table: &str| progress.show(format!("reading {table}"));
    let findings = check(&connection, &project.expected()?, on_table)
        .context(format_args!("cannot read `{}`", file.display()))?;

    let summary = match findings.len() {
        0 => "The database fits the schema.".to_owned(),
        count => format!("{count} problem(s)."),
    };
    let lines = findings.iter().map(|finding| format!("{finding}\n"));
    let json = json!({ "findings": findings.iter().map(describe).collect::<Vec<_>>() });
    Ok(Outcome::new(lines.chain([summary]), json).differing_if(!findings.is_empty()))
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
