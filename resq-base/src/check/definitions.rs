//! The differences between the objects that a schema defines and those that a database has.

use super::{Finding, FindingKind};
use crate::objects::{Object, TableParts};

const PENDING: &str = "apply the pending migrations, if there are any; otherwise";
const ADOPT: &str = "apply the pending migrations, if there are any; otherwise add it to the \
                     schema in a migration, or drop it from the database";
const ALIGN: &str = "apply the pending migrations, if there are any; otherwise rebuild it in a \
                     migration, so that every database agrees";

pub(super) fn compare(expected: &[Object], found: &[Object]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for wanted in expected {
        match wanted.namesake(found) {
            Some(actual) if actual.is_same_as(wanted) => {}
            Some(actual) => findings.extend(differences(wanted, actual)),
            None if lacks_table_of(wanted, found) => {}
            None => findings.push(Finding::new(
                FindingKind::Missing,
                &wanted.name,
                format!(
                    "is not in the database, which should have this {}",
                    wanted.kind
                ),
                format!("{PENDING} run: {};", wanted.sql),
            )),
        }
    }
    for actual in found {
        if actual.namesake(expected).is_none() && !lacks_table_of(actual, expected) {
            let problem = format!(
                "is not in the schema, but the database has this {}",
                actual.kind
            );
            findings.push(Finding::new(
                FindingKind::Unexpected,
                &actual.name,
                problem,
                ADOPT,
            ));
        }
    }
    findings
}

/// An index or a trigger needs no finding of its own when its table has one.
fn lacks_table_of(object: &Object, all: &[Object]) -> bool {
    matches!(&*object.kind, "index" | "trigger")
        && !all
            .iter()
            .any(|other| other.name.eq_ignore_ascii_case(&object.table))
}

fn differences(wanted: &Object, actual: &Object) -> Vec<Finding> {
    let by_column = (wanted.parts().zip(actual.parts()))
        .map(|(expected, found)| column_differences(&wanted.name, &expected, &found));
    by_column.filter(|all| !all.is_empty()).unwrap_or_else(|| {
        let problem = contrast(&wanted.sql, &actual.sql);
        vec![Finding::new(
            FindingKind::Different,
            &wanted.name,
            problem,
            ALIGN,
        )]
    })
}

fn column_differences(table: &str, expected: &TableParts, found: &TableParts) -> Vec<Finding> {
    let about = |column: &str, kind, problem: String, fix: String| Finding {
        column: Some(column.to_owned()),
        ..Finding::new(kind, table, problem, fix)
    };
    let mut findings = Vec::new();
    for wanted in &expected.columns {
        match found.column(&wanted.name) {
            Some(actual) if actual == wanted => {}
            Some(actual) => {
                let problem = contrast(&wanted.clause.sql, &actual.clause.sql);
                findings.push(about(
                    &wanted.name,
                    FindingKind::Different,
                    problem,
                    ALIGN.into(),
                ));
            }
            None => {
                let fix = format!("{PENDING} add the column `{}`", wanted.clause.sql);
                let problem = "is not in the database".to_owned();
                findings.push(about(&wanted.name, FindingKind::Missing, problem, fix));
            }
        }
    }
    for actual in found
        .columns
        .iter()
        .filter(|c| expected.column(&c.name).is_none())
    {
        let problem = "is not in the schema, but the database has this column".to_owned();
        findings.push(about(
            &actual.name,
            FindingKind::Unexpected,
            problem,
            ADOPT.into(),
        ));
    }
    findings
}

fn contrast(wanted: &str, actual: &str) -> String {
    let on_one_line = |sql: &str| sql.split_whitespace().collect::<Vec<_>>().join(" ");
    let (wanted, actual) = (on_one_line(wanted), on_one_line(actual));
    format!("is `{actual}` in the database, and `{wanted}` in the schema")
}
