//! A crate's schema: found through `resq.toml`, built in memory, and kept while it is current.

mod config;
mod content;
mod crate_paths;
mod database;
mod declarations;
mod expected;
mod hazards;
mod not_null;
mod schema;
mod stand_ins;
mod type_settings;
mod warnings;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use resq_base::migrate::{Migration, MigrationError};
use rusqlite::{Connection, OpenFlags};

use crate::schema::Schema;
use crate::warning::Warning;
use config::{Settings, Source};
use content::Content;
pub use database::open_untouched;

const CONFIG_FILE: &str = "resq.toml";
/// A schema that takes more steps of SQLite's virtual machine than this is taken never to end.
const MAX_STEPS: i32 = 100_000_000;

/// One schema of one crate, ready to check queries against.
pub struct Project {
    schema: Schema,
    connection: Mutex<Connection>,
    recipe: Arc<Recipe>,
    is_tracked: AtomicBool,
    has_warned: AtomicBool,
    /// The warnings about its migrations.
    hazards: Vec<Warning>,
}

/// Why a schema cannot be loaded. Its text names the file at fault.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ProjectError {
    /// `resq.toml` has no schema of the name asked for.
    UnknownSchema(String),
    /// `resq.toml` or the schema's own files are at fault.
    Broken(String),
}

/// Everything that a [`Project`] is made from.
struct Recipe {
    root: PathBuf,
    config: Option<String>,
    settings: Settings,
    content: Content,
}

type Loaded = Result<Arc<Project>, ProjectError>;
type CrateAndSchema = (PathBuf, Option<String>);

/// rust-analyzer keeps one process for many crates and through many edits, so an entry is used
/// only while its recipe matches the files.
static CACHE: Mutex<BTreeMap<CrateAndSchema, (Arc<Recipe>, Loaded)>> = Mutex::new(BTreeMap::new());

/// Whether this process is a compiler, which ends with its crate. It need not read the files again
/// for each query, which with a hundred migrations costs more than the query does.
static IS_ONE_BUILD: LazyLock<bool> = LazyLock::new(|| {
    let program = std::env::current_exe().unwrap_or_default();
    let name = program.file_stem().unwrap_or_default();
    name == "rustc" || name == "clippy-driver" || name == "rustdoc"
});

impl Project {
    /// The folder of the `Cargo.toml` of the crate being compiled.
    pub fn current_root() -> Result<PathBuf, ProjectError> {
        let message = "CARGO_MANIFEST_DIR is not set; outside Cargo, set it to the crate's folder";
        let folder = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
        folder.ok_or_else(|| ProjectError::Broken(message.to_owned()))
    }

    /// The schema called `name`, or the default one, of the crate whose `Cargo.toml` is in `root`.
    pub fn load(root: &Path, name: Option<&str>) -> Result<Arc<Self>, ProjectError> {
        let key = (root.to_owned(), name.map(str::to_owned));
        let cached = lock(&CACHE).get(&key).cloned();
        if let Some((recipe, loaded)) = cached
            && (*IS_ONE_BUILD || recipe.is_current()?)
        {
            return loaded;
        }
        let config = read_config(root)?;
        let mut settings = Settings::parse(config.as_deref().unwrap_or_default(), name)?;
        let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
        crate_paths::resolve(&mut settings.declarations, root, &Vec::from_iter(arguments));
        let recipe = Arc::new(Recipe {
            root: root.to_owned(),
            content: Content::read(root, &settings)?,
            config,
            settings,
        });
        let loaded = Self::build(Arc::clone(&recipe)).map(Arc::new);
        lock(&CACHE).insert(key, (recipe, loaded.clone()));
        loaded
    }

    /// Its tables and views.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// An in-memory database that holds the schema. It is shared: prepare, but change nothing.
    pub fn connection(&self) -> MutexGuard<'_, Connection> {
        lock(&self.connection)
    }

    /// The folder of migrations and what it holds, if the schema comes from one.
    pub fn migrations(&self) -> Option<(&Path, &[Migration])> {
        match &self.recipe.content {
            Content::Migrations { folder, migrations } => Some((folder, migrations)),
            _ => None,
        }
    }

    /// The files that a macro must pass to `include_bytes!`, so that editing one rebuilds the
    /// crate. Only the first call gives any: rustc compiles one crate in a process, and including
    /// every migration for every query would be slow.
    pub fn take_untracked_files(&self) -> Vec<PathBuf> {
        if self.is_tracked.swap(true, Ordering::Relaxed) {
            return Vec::new();
        }
        let Recipe { root, config, .. } = &*self.recipe;
        let mut files = self.recipe.content.files();
        files.extend(config.as_ref().map(|_| root.join(CONFIG_FILE)));
        files
    }

    /// The SQL of each fragment that queries can name.
    pub(crate) fn fragments(&self) -> &BTreeMap<String, String> {
        &self.recipe.settings.fragments
    }

    /// Whether the crate has neither a `migrations` folder nor a source in `resq.toml`.
    pub fn is_absent(&self) -> bool {
        self.recipe.content == Content::Absent
    }

    /// A database like [`Self::connection`], for the caller alone.
    pub fn scratch_connection(&self) -> Result<Connection, ProjectError> {
        Ok(self.recipe.connect()?.0)
    }

    /// A database in memory with the schema in the file `path` instead of the project's. It has
    /// the project's functions and collations.
    pub fn connection_to_file(&self, path: &Path) -> Result<Connection, ProjectError> {
        let mut settings = self.recipe.settings.clone();
        settings.source = Source::SqlFile(path.to_owned());
        let recipe = Recipe {
            content: Content::read(Path::new(""), &settings)?,
            root: PathBuf::new(),
            config: None,
            settings,
        };
        Ok(recipe.connect()?.0)
    }

    fn build(recipe: Arc<Recipe>) -> Result<Self, ProjectError> {
        let (connection, hazards) = recipe.connect()?;
        let declarations = &recipe.settings.declarations;
        type_settings::check_columns(&connection, declarations)?;
        let schema = Schema::read(&connection, declarations.clone())?;
        type_settings::check_affinities(&schema)?;
        not_null::check(&schema, declarations)?;
        Ok(Self {
            schema,
            connection: Mutex::new(connection),
            recipe,
            is_tracked: AtomicBool::new(false),
            has_warned: AtomicBool::new(false),
            hazards,
        })
    }
}

impl Recipe {
    fn is_current(&self) -> Result<bool, ProjectError> {
        Ok(self.config == read_config(&self.root)?
            && self.content == Content::read(&self.root, &self.settings)?)
    }

    /// A database with the schema, and the warnings that building it gave.
    fn connect(&self) -> Result<(Connection, Vec<Warning>), ProjectError> {
        // The flag also keeps whatever a schema attaches off the disk.
        let flags = OpenFlags::default() | OpenFlags::SQLITE_OPEN_MEMORY;
        let mut connection = Connection::open_in_memory_with_flags(flags)?;
        stand_ins::register(&connection, &self.settings).map_err(|error| {
            ProjectError::config(format!("cannot declare a function or collation: {error}"))
        })?;
        connection.progress_handler(MAX_STEPS, Some(|| true))?;
        let warnings = self.content.apply(&connection, &self.settings.source)?;
        connection.progress_handler(0, None::<fn() -> bool>)?;
        Ok((connection, warnings))
    }
}

fn read_config(root: &Path) -> Result<Option<String>, ProjectError> {
    let path = root.join(CONFIG_FILE);
    let exists = path.try_exists().map_err(ProjectError::config)?;
    (exists
        .then(|| resq_base::migrate::read_file(&path))
        .transpose())
    .map_err(|error| ProjectError::Broken(error.to_string()))
}

/// Nothing behind these locks is left half-changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ProjectError {
    fn config(message: impl fmt::Display) -> Self {
        Self::Broken(format!("in {CONFIG_FILE}: {message}"))
    }

    /// `sql` is the text of the file at fault, if it is at hand.
    fn in_schema(source: &Source, error: &MigrationError, sql: Option<&str>) -> Self {
        let mut place = source.path().to_string_lossy().into_owned();
        if let (Source::Default | Source::Migrations(_), Some(file)) = (source, error.file()) {
            place = source.path_of(file);
        }
        let mut message = explain(error.message());
        if let Some(hint) = sql.and_then(resq_base::OddSpace::hint) {
            message = format!("{message}; {hint}");
        }
        if let Some(number) = error.line() {
            place = format!("{place}:{number}");
            if let Some(line) = sql.and_then(|sql| sql.lines().nth(number - 1)) {
                let line = crate::diagnostic::shorten(line.trim_start_matches('\u{feff}').trim());
                message = format!("{message}\n{number} | {line}");
            }
        }
        Self::Broken(format!("in {place}: {message}"))
    }
}

/// SQLite's `message`, with the way out where it is particular to compile time.
fn explain(message: &str) -> String {
    let advice = if message.contains("no such function") {
        "if the program registers it, declare it under `[[functions]]` in resq.toml"
    } else if message.contains("no such collation") {
        "if the program registers it, list it under `collations` in resq.toml"
    } else if message == "interrupted" {
        return format!("this statement was stopped after {MAX_STEPS} steps; does it ever end?");
    } else {
        return message.to_owned();
    };
    format!("{message}; {advice}")
}

impl From<rusqlite::Error> for ProjectError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Broken(format!("cannot load the schema: {error}"))
    }
}

impl fmt::Display for ProjectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::UnknownSchema(message) | Self::Broken(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for ProjectError {}
