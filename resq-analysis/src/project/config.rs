//! Reads `resq.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{ProjectError, not_null, type_settings};
use crate::diagnostic::did_you_mean;
use crate::schema::{Declarations, FunctionKind, FunctionSignature, SqlType, Type};
use crate::warning::AllowList;

/// What `resq.toml` says of one schema.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Settings {
    pub(super) source: Source,
    pub(super) declarations: Declarations,
    pub(super) fragments: BTreeMap<String, String>,
    pub(super) collations: Vec<String>,
    pub(super) allowed: AllowList,
    /// The versions of the migrations that run with foreign keys on.
    pub(super) with_foreign_keys: Vec<i64>,
}

/// Where a schema comes from, relative to the crate's `Cargo.toml`.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Source {
    /// Nothing is configured: the folder `migrations`, which may be absent.
    Default,
    Migrations(PathBuf),
    SqlFile(PathBuf),
    Database(PathBuf),
}

impl Source {
    pub(super) fn path(&self) -> &Path {
        match self {
            Self::Default => Path::new("migrations"),
            Self::Migrations(path) | Self::SqlFile(path) | Self::Database(path) => path,
        }
    }

    /// The path of the migration `file_name`, as messages show it.
    pub(super) fn path_of(&self, file_name: &str) -> String {
        let folder = self.path().to_string_lossy();
        format!("{}/{file_name}", folder.trim_end_matches('/'))
    }
}

/// The top of the file, or one `[schemas.NAME]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    migrations: Option<PathBuf>,
    sql_file: Option<PathBuf>,
    database: Option<PathBuf>,
    #[serde(default)]
    types: toml::Table,
    encodings: Option<String>,
    #[serde(default)]
    not_null: Vec<String>,
    #[serde(default)]
    fragments: BTreeMap<String, String>,
    #[serde(default)]
    functions: Vec<Function>,
    #[serde(default)]
    collations: Vec<String>,
    #[serde(default)]
    allow: AllowList,
    #[serde(default)]
    migrate_with_foreign_keys: Vec<i64>,
    #[serde(default)]
    schemas: BTreeMap<String, Section>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Function {
    name: String,
    arguments: Vec<TypeName>,
    returns: TypeName,
    #[serde(default)]
    aggregate: bool,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct TypeName(Type);

impl TryFrom<String> for TypeName {
    type Error = String;

    fn try_from(spelling: String) -> Result<Self, String> {
        let name = spelling.strip_suffix('?');
        let base = match name.unwrap_or(&spelling).to_ascii_uppercase().as_str() {
            "INTEGER" => SqlType::Integer,
            "REAL" => SqlType::Real,
            "TEXT" => SqlType::Text,
            "BLOB" => SqlType::Blob,
            "BOOLEAN" => SqlType::Boolean,
            "ANY" => SqlType::Dynamic,
            _ => {
                return Err(format!(
                    "unknown type `{spelling}`; write INTEGER, REAL, TEXT, BLOB, BOOLEAN or ANY, \
                     with `?` after it if it can be NULL"
                ));
            }
        };
        Ok(Self(Type {
            base,
            mapped: None,
            encoding: None,
            nullable: name.is_some(),
        }))
    }
}

/// A no-break space looks like a plain one in the parser's message, so it is named.
pub(super) fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let message = error.to_string().trim().to_owned();
        let at_fault = (error.span()).and_then(|span| text.get(span.start..)?.chars().next());
        match at_fault.filter(|c| c.is_whitespace() && !c.is_ascii()) {
            Some(space) => format!(
                "{message}; replace the special space (U+{:04X}) there with a plain one",
                u32::from(space)
            ),
            None => message,
        }
    })
}

impl Settings {
    /// The settings of the schema `name`, or of the default one, in the text of a `resq.toml`.
    pub(super) fn parse(text: &str, name: Option<&str>) -> Result<Self, ProjectError> {
        let mut top: Section = parse_toml(text).map_err(ProjectError::config)?;
        let Some(name) = name else {
            return top.into_settings();
        };
        let Some(section) = top.schemas.remove(name) else {
            let way_out = did_you_mean(name, top.schemas.keys())
                .unwrap_or_else(|| format!("add a `[schemas.{name}]` section"));
            return Err(ProjectError::UnknownSchema(format!(
                "no schema `{name}` in resq.toml; {way_out}"
            )));
        };
        if !section.schemas.is_empty() {
            return Err(ProjectError::config(format!(
                "`[schemas.{name}]` holds schemas of its own; move them to the top level"
            )));
        }
        let mut settings = section.into_settings()?;
        settings.allowed.schema = Some(name.to_owned());
        if settings.source == Source::Default {
            return Err(ProjectError::config(format!(
                "`[schemas.{name}]` needs one of `migrations`, `sql_file` and `database`"
            )));
        }
        Ok(settings)
    }
}

impl Section {
    fn into_settings(self) -> Result<Settings, ProjectError> {
        let source = match (self.migrations, self.sql_file, self.database) {
            (None, None, None) => Source::Default,
            (Some(folder), None, None) => Source::Migrations(folder),
            (None, Some(file), None) => Source::SqlFile(file),
            (None, None, Some(file)) => Source::Database(file),
            _ => {
                return Err(ProjectError::config(
                    "a schema has one source; keep one of `migrations`, `sql_file` and `database`",
                ));
            }
        };
        let mut declarations = Declarations::default();
        type_settings::declare(&mut declarations, self.types, self.encodings.as_deref())?;
        declarations.not_null = not_null::parse(&self.not_null)?;
        for function in self.functions {
            declare_function(&mut declarations.functions, function)?;
        }
        Ok(Settings {
            source,
            declarations,
            fragments: self.fragments,
            collations: self.collations,
            allowed: self.allow,
            with_foreign_keys: self.migrate_with_foreign_keys,
        })
    }
}

fn declare_function(all: &mut Vec<FunctionSignature>, new: Function) -> Result<(), ProjectError> {
    let name = new.name.to_ascii_lowercase();
    let count = new.arguments.len();
    if (all.iter()).any(|other| other.name == name && other.arguments.len() == count) {
        return Err(ProjectError::config(format!(
            "the function `{name}` is declared twice with the same number of arguments"
        )));
    }
    all.push(FunctionSignature {
        name,
        kind: if new.aggregate {
            FunctionKind::Aggregate
        } else {
            FunctionKind::Scalar
        },
        arguments: new.arguments.into_iter().map(|name| name.0).collect(),
        returns: new.returns.0,
    });
    Ok(())
}
