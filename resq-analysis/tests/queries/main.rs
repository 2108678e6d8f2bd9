//! Loading schemas and checking queries, without a compiler in the way.

mod diagnostics;
mod encodings;
mod fragments;
mod hazards;
mod likely_mistakes;
mod projects;
mod templates;
mod warnings;

use std::fs;
use std::sync::Arc;

use resq_analysis::{Argument, CheckedQuery, Diagnostic, Project, Request, check};
use tempfile::TempDir;

const SCHEMA: &str = r#"
    CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, "group" TEXT);
    CREATE TABLE posts (id INTEGER PRIMARY KEY, author INTEGER NOT NULL, title TEXT NOT NULL);
    CREATE VIEW legacy AS SELECT id FROM users WHERE name = "Ada";
"#;

/// The folder of a crate.
struct Crate(TempDir);

impl Crate {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn load(&self) -> Arc<Project> {
        Project::load(self.0.path(), None).unwrap()
    }

    fn refusal(&self) -> String {
        let error = Project::load(self.0.path(), None).err();
        error.expect("the schema loads").to_string()
    }
}

fn project() -> Arc<Project> {
    Crate::with(&[("migrations/1_schema.sql", SCHEMA)]).load()
}

fn request<'a>(sql: &'a str, arguments: &'a [Argument]) -> Request<'a> {
    Request {
        sql,
        arguments,
        has_row_type: false,
        is_live: false,
    }
}

fn checked(project: &Project, sql: &str) -> Result<CheckedQuery, Diagnostic> {
    check(project, request(sql, &[]))
}

fn named(name: &str, choices: &[&str]) -> Argument {
    Argument {
        name: Some(name.to_owned()),
        choices: choices.iter().map(|choice| choice.to_string()).collect(),
    }
}
