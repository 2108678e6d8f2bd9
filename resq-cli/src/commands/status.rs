//! `resq status`.

use std::path::Path;

use resq_analysis::Project;
use resq_base::migrate::{Plan, Policy, Standing, State};
use serde_json::json;

use super::{migrations_for, open_to_read};
use crate::outcome::{Outcome, Result};

pub fn run(project: &Project, file: &Path, policy: &Policy) -> Result<Outcome> {
    let migrations = migrations_for(project, policy)?;
    let plan = Plan::survey(&open_to_read(file)?, migrations, policy)?;
    let refusal = plan.refusal().map(|error| error.to_string());

    let line = |row: &Standing| {
        let source = row.adopted_from.map(|source| format!("  (from {source})"));
        format!(
            "{:<14}{}{}",
            name_of(row.state),
            row.name,
            source.unwrap_or_default()
        )
    };
    let summary = match (&refusal, plan.pending.len()) {
        (Some(refusal), _) => format!("This database would be refused.\n{refusal}"),
        (None, 0) => "Up to date.".to_owned(),
        (None, count) => format!("{count} pending."),
    };
    let describe = |row: &Standing| {
        json!({
            "version": row.version,
            "name": row.name,
            "state": name_of(row.state),
            "adopted_from": row.adopted_from,
        })
    };
    let json = json!({
        "migrations": plan.standings.iter().map(describe).collect::<Vec<_>>(),
        "pending": plan.pending.len(),
        "refusal": refusal,
    });
    let outcome = Outcome::new(plan.standings.iter().map(line).chain([summary]), json);
    Ok(outcome.differing_if(refusal.is_some() || !plan.pending.is_empty()))
}

fn name_of(state: State) -> &'static str {
    match state {
        State::Applied => "applied",
        State::Edited => "edited",
        State::Pending => "pending",
        State::OutOfOrder => "out_of_order",
        State::Unknown => "unknown",
    }
}
