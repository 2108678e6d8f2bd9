//! The command, run as a user runs it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;

const USERS: &str = "
CREATE TABLE users (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT);
CREATE UNIQUE INDEX users_name ON users (name);
CREATE TRIGGER users_trim AFTER INSERT ON users BEGIN UPDATE users SET name = trim(name); END;
CREATE VIEW names AS SELECT name FROM users;";

/// The folder of a crate, with `app.db` in it.
struct Crate(TempDir);

impl Crate {
    fn with(first_migration: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("migrations/0001_first.sql", first_migration);
        folder.succeed("migrate app.db");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn execute(&self, sql: &str) {
        Connection::open(self.path("app.db"))
            .unwrap()
            .execute_batch(sql)
            .unwrap();
    }

    fn select(&self, sql: &str) -> String {
        let connection = Connection::open(self.path("app.db")).unwrap();
        connection.query_row(sql, [], |row| row.get(0)).unwrap()
    }

    /// The exit code, and what was printed: on standard error after a failure without `--json`.
    fn run(&self, arguments: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_resq"));
        let output = command
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .output()
            .unwrap();
        let printed = if output.stdout.is_empty() {
            output.stderr
        } else {
            output.stdout
        };
        (
            output.status.code().unwrap(),
            String::from_utf8(printed).unwrap(),
        )
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        self.expect(arguments, 0, &[])
    }

    #[track_caller]
    fn expect(&self, arguments: &str, code: i32, parts: &[&str]) -> String {
        let (exit, printed) = self.run(arguments);
        assert_eq!(exit, code, "{printed}");
        for part in parts {
            assert!(printed.contains(part), "no `{part}` in: {printed}");
        }
        printed
    }

    #[track_caller]
    fn json(&self, arguments: &str, code: i32) -> Value {
        serde_json::from_str(&self.expect(&format!("{arguments} --json"), code, &[])).unwrap()
    }

    /// The migration that would give `schema`.
    #[track_caller]
    fn draft(&self, schema: &str, options: &str) -> String {
        self.write("schema.sql", schema);
        let draft = self.json(&format!("new next --to schema.sql --dry-run {options}"), 0);
        draft["sql"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn migrate_to(&self, schema: &str, options: &str) {
        self.write("schema.sql", schema);
        self.succeed(&format!("new next --to schema.sql {options}"));
        self.succeed("migrate app.db");
        self.expect("new again --to schema.sql", 0, &["already give"]);
    }
}

#[test]
fn new_adds_the_next_file_and_marks_one_that_cargo_watches() {
    let folder = Crate(TempDir::new().unwrap());
    folder.write("Cargo.toml", "");
    folder.expect("new add-users", 0, &["0001_add_users.sql", "build.rs"]);
    let first = fs::File::options()
        .write(true)
        .open(folder.path("migrations/0001_add_users.sql"))
        .unwrap();
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    first.set_modified(long_ago).unwrap();
    folder.succeed("new ../posts.sql");
    assert_eq!(folder.read("migrations/0002_posts.sql"), "");
    assert!(first.metadata().unwrap().modified().unwrap() > long_ago);
}

#[test]
fn a_generated_rebuild_keeps_the_index_the_trigger_the_view_and_the_next_id() {
    let folder = Crate::with(USERS);
    folder.execute(
        "INSERT INTO users (name) VALUES ('Ada'), ('Bob'); DELETE FROM users WHERE id = 2",
    );
    let wanted = folder
        .succeed("schema")
        .replace("name TEXT", "name TEXT COLLATE NOCASE");
    folder.migrate_to(&wanted, "");
    folder.execute("INSERT INTO users (name) VALUES (' Cy '); INSERT OR IGNORE INTO users (name) VALUES ('ADA')");
    assert_eq!(
        folder.select("SELECT group_concat(id || name, ' ' ORDER BY id) FROM users"),
        "1Ada 3Cy"
    );
    assert_eq!(folder.select("SELECT min(name) FROM names"), "Ada");
    folder.succeed("check app.db");
}

#[test]
fn the_manuals_rebuild_loses_nothing_and_gives_no_warning() {
    let page = fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/migrations.md"
    ))
    .unwrap();
    let recipe = page
        .split("```sql")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let folder = Crate::with(USERS);
    folder.execute(
        "INSERT INTO users (name) VALUES ('Ada'), ('Bob'); DELETE FROM users WHERE id = 2",
    );
    folder.write("migrations/0002_rebuild.sql", recipe);
    folder.succeed("migrate app.db");
    folder.execute("INSERT INTO users (name) VALUES (' Cy '); INSERT OR IGNORE INTO users (name) VALUES ('Ada')");
    assert_eq!(
        folder.select("SELECT group_concat(id || name, ' ' ORDER BY id) FROM users"),
        "1Ada 3Cy"
    );
    assert_eq!(
        resq_analysis::Project::load(folder.0.path(), None)
            .unwrap()
            .warnings(),
        []
    );
}

#[test]
fn alter_table_is_used_where_it_works_on_rows() {
    let folder = Crate::with("CREATE TABLE t (a TEXT, b)");
    for (columns, options, alteration) in [
        (
            "a TEXT, b, c INT NOT NULL DEFAULT 0",
            "",
            "ADD COLUMN c INT NOT NULL DEFAULT 0",
        ),
        ("a TEXT", "--drop t.b", "DROP COLUMN b"),
        (
            "a TEXT, \"order\"",
            "--rename t.b=order",
            "RENAME COLUMN b TO \"order\"",
        ),
        ("a TEXT NOT NULL, b", "", "ALTER COLUMN a SET NOT NULL"),
        ("a TEXT, b, CHECK (b > 0)", "", "ADD CHECK (b > 0)"),
    ] {
        let sql = folder.draft(&format!("CREATE TABLE t ({columns})"), options);
        assert_eq!(sql, format!("ALTER TABLE t {alteration};\n"));
    }
    assert_eq!(
        folder.draft("create table \"t\" (\r\n  [a] text, -- why\r\n  b\r\n)", ""),
        ""
    );
    folder.execute("INSERT INTO t VALUES ('x', 2)");
    folder.migrate_to(
        "CREATE TABLE t (a TEXT, b, at TEXT DEFAULT CURRENT_DATE, c AS (b * 2) STORED)",
        "",
    );
    assert_eq!(folder.select("SELECT a || c || length(at) FROM t"), "x410");
}

#[test]
fn data_is_neither_renamed_nor_dropped_nor_made_up_unless_that_is_asked() {
    let folder = Crate::with("CREATE TABLE t (a, b); CREATE TABLE gone (x)");
    folder.execute("INSERT INTO t VALUES (NULL, 2)");
    let wanted = "CREATE TABLE t (a NOT NULL, c, d NOT NULL)";
    folder.write("schema.sql", wanted);
    folder.expect(
        "new next --to schema.sql",
        3,
        &["--rename t.b=NEW", "--drop gone", "--fill t.d=SQL"],
    );
    folder.expect(
        "new next --to schema.sql --drop gome",
        2,
        &["did you mean `gone`?"],
    );
    folder.expect(
        "new next --to schema.sql --fill t.d=1;",
        2,
        &["one SQL expression"],
    );
    assert!(!folder.path("migrations/0002_next.sql").exists());
    let options = "--rename t.b=c --drop gone --fill t.d=c*10";
    folder.expect(
        &format!("new next --to schema.sql --dry-run {options}"),
        0,
        &["`t.a` becomes NOT NULL"],
    );
    folder.migrate_to(wanted, &format!("{options} --fill t.a='none'"));
    assert_eq!(
        folder.select("SELECT concat_ws(' ', a, c, d) FROM t"),
        "none 2 20"
    );
}

#[test]
fn full_text_tables_keep_or_get_their_rows() {
    let tables = "CREATE TABLE posts (title, body); CREATE VIRTUAL TABLE notes USING fts5";
    let folder = Crate::with(&format!("{tables}(text)"));
    folder.execute("INSERT INTO posts VALUES ('roof', 'leaks'); INSERT INTO notes (rowid, text) VALUES (7, 'running')");
    let with_index = |columns| {
        format!(
            "{tables}(text, tokenize = porter); CREATE VIRTUAL TABLE search USING fts5({columns}, content = posts)"
        )
    };
    folder.migrate_to(&with_index("title"), "");
    assert_eq!(
        folder.select("SELECT rowid || text FROM notes('run')"),
        "7running"
    );
    assert_eq!(folder.select("SELECT title FROM search('roof')"), "roof");
    folder.migrate_to(&with_index("body"), "");
    assert_eq!(folder.select("SELECT body FROM search('leaks')"), "leaks");
}

#[test]
fn status_and_migrate_follow_a_database_through_its_versions() {
    let folder = Crate::with("CREATE TABLE t (a)");
    folder.write("migrations/0002_b.sql", "CREATE TABLE b (x)");
    folder.write("migrations/0003_c.sql", "CREATE TABLE c (x)");
    folder.succeed("migrate app.db --up-to 2");
    let expected = "applied       0001_first.sql\napplied       0002_b.sql\npending       0003_c.sql\n1 pending.\n";
    assert_eq!(folder.expect("status app.db", 1, &[]), expected);

    folder.write("migrations/0002_b.sql", "CREATE TABLE b (x ANY)");
    let status = folder.json("status app.db", 1);
    assert_eq!(status["migrations"][1]["state"], "edited");
    let refusal = folder.expect("migrate app.db", 3, &[]);
    let option = refusal
        .split('`')
        .find(|part| part.starts_with("--accept-edit"))
        .unwrap();
    assert_eq!(
        folder.json(&format!("migrate app.db {option}"), 0)["applied"][0]["version"],
        3
    );
    folder.expect(&format!("status app.db {option}"), 0, &["Up to date"]);
}

#[test]
fn a_trial_a_status_and_a_check_leave_the_file_and_its_folder_as_they_were() {
    let folder = Crate::with("CREATE TABLE t (a)");
    folder.execute("INSERT INTO t VALUES (1), (1), (2); PRAGMA journal_mode = WAL");
    let before = fs::read(folder.path("app.db")).unwrap();
    folder.write("migrations/0002_prune.sql", "DELETE FROM t WHERE a = 2");
    let trial = folder.json("migrate app.db --trial", 0);
    assert_eq!(
        trial["row_counts"],
        json!([{ "table": "t", "before": 3, "after": 2 }])
    );
    folder.write(
        "migrations/0003_unique.sql",
        "\nCREATE UNIQUE INDEX t_a ON t (a)",
    );
    folder.expect(
        "migrate app.db --trial",
        3,
        &["`0003_unique.sql`, line 2", "not changed"],
    );
    folder.expect("status app.db", 1, &["2 pending"]);
    folder.expect(
        "check app.db",
        1,
        &["`t_a` is not in the database", "2 migration(s) are pending"],
    );
    assert_eq!(fs::read(folder.path("app.db")).unwrap(), before);
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn what_only_the_program_can_do_is_left_to_it() {
    let folder = Crate::with("CREATE TABLE t (a)");
    folder.write(
        "resq.toml",
        "functions = [{ name = 'slug', arguments = ['ANY'], returns = 'TEXT' }]",
    );
    folder.write("migrations/0002_slugs.sql", "UPDATE t SET a = slug(a)");
    folder.write("migrations/0003_hash.sql", "-- resq: step hash");
    folder.expect("migrate app.db", 3, &["the step `hash`", "`--up-to 2`"]);
    folder.expect(
        "migrate app.db --up-to 2",
        3,
        &["slug", "let the program apply"],
    );
    folder.expect("status app.db", 1, &["2 pending"]);
}

#[test]
fn check_leads_a_file_from_sqlx_to_its_setting() {
    let folder = Crate::with(
        "CREATE TABLE devices (id TEXT PRIMARY KEY NOT NULL, seen DATETIME, note TEXT)",
    );
    folder.execute(
        "INSERT INTO devices VALUES (x'00000000000000000000000000000001', '2024-05-06T01:00:00+00:00', 'prose'),
                                    (x'00000000000000000000000000000002', NULL, '2024-05-06T01:00:00+00:00')",
    );
    let mapped =
        "types = { 'devices.id' = 'uuid::Uuid', DATETIME = 'chrono::DateTime<chrono::Utc>' }";
    for types in ["", mapped] {
        folder.write("resq.toml", types);
        let report = folder.json("check app.db", 1);
        let findings = report["findings"].as_array().unwrap();
        let summary: Vec<_> = findings
            .iter()
            .map(|f| json!([f["kind"], f["column"], f["rows"]]))
            .collect();
        assert_eq!(
            summary,
            [
                json!(["unmatched", "id", 2]),
                json!(["unmatched", "seen", 1])
            ]
        );
        assert_eq!(
            findings[1]["sample_key"],
            "id = x'00000000000000000000000000000001'"
        );
        assert!(
            findings
                .iter()
                .all(|f| f["fix"].as_str().unwrap().contains("encodings = \"sqlx\""))
        );
        folder.write("resq.toml", &format!("encodings = 'sqlx'\n{types}"));
        folder.succeed("check app.db");
    }
    folder.execute("UPDATE devices SET seen = '2024-05-06 07:08:09' WHERE seen IS NULL");
    folder.expect("check app.db", 1, &["no setting suits them all"]);
}

#[test]
fn check_finds_unreadable_cells_broken_references_and_other_definitions() {
    let folder = Crate::with(
        "CREATE TABLE t (n INTEGER, small INTEGER, done BOOLEAN, up REFERENCES u); CREATE TABLE u (id PRIMARY KEY)",
    );
    folder.write("resq.toml", "types = { 't.small' = 'u8' }");
    folder.execute(
        "PRAGMA foreign_keys = OFF; ALTER TABLE u ADD extra;
         INSERT INTO t VALUES (1, 255, 1, NULL), ('', 256, 2, 9), (1.5, -1, NULL, NULL)",
    );
    let report = folder.json("check app.db", 1);
    let findings = report["findings"].as_array().unwrap().iter();
    let summary: Vec<_> = findings
        .map(|f| json!([f["kind"], f["column"], f["rows"], f["sample_key"]]))
        .collect();
    let expected = json!([
        ["unexpected", "extra", 0, null],
        ["unreadable", "n", 2, "rowid = 2"],
        ["unreadable", "small", 2, "rowid = 2"],
        ["unreadable", "done", 1, "rowid = 2"],
        ["broken_reference", "up", 1, "rowid = 2"],
    ]);
    assert_eq!(json!(summary), expected);
}

#[test]
fn mistakes_have_their_own_exit_codes_and_name_their_cause() {
    let folder = Crate::with("-- Nothing yet.");
    folder.succeed("new empty");
    folder.write(
        "notes.txt",
        "This is long enough to be taken for the start of a database.",
    );
    for (arguments, code, part) in [
        ("", 2, "give a command"),
        ("stauts app.db", 2, "did you mean `status`?"),
        ("status", 2, "needs the path"),
        ("status app.db --trial", 2, "--trial"),
        ("migrate app.db --up-to x", 2, "resq migrate --help"),
        (
            "migrate app.db --up-to 77",
            2,
            "no migration has that number",
        ),
        ("new a --drop t", 2, "need `--to FILE`"),
        ("new a --to absent.sql", 3, "no file `absent.sql`"),
        ("migrate app.db", 3, "still empty"),
        ("check absent.db", 3, "no such file"),
        ("migrate notes.txt", 3, "not a database"),
        ("schema --schema other", 3, "no schema `other`"),
    ] {
        folder.expect(arguments, code, &[part]);
        assert!(
            folder.json(arguments, code)["error"]
                .as_str()
                .unwrap()
                .contains(part)
        );
    }
    folder.expect(
        "migrate --help",
        0,
        &["--trial", "--allow-out-of-order", "Exit codes"],
    );
}

#[test]
fn a_name_can_pass_from_one_table_or_column_to_another() {
    let tables = "CREATE TABLE t (a, b); CREATE TABLE u (a, b)";
    let folder = Crate::with(tables);
    folder.execute("INSERT INTO t VALUES (1, 2); INSERT INTO u VALUES (3, 4)");
    folder.migrate_to(tables, "--rename t.a=b --rename t.b=a");
    assert_eq!(folder.select("SELECT a || b FROM t"), "21");
    folder.write("schema.sql", "CREATE TABLE t (b)");
    let options = "--rename u=t --rename u.a=b --drop u.b";
    folder.expect(
        &format!("new next --to schema.sql {options}"),
        2,
        &["`--drop t`"],
    );
    folder.migrate_to("CREATE TABLE t (b)", &format!("{options} --drop t"));
    assert_eq!(folder.select("SELECT group_concat(b) FROM t"), "3");
}

#[test]
fn new_tells_of_what_the_wanted_schema_will_not_do() {
    let folder = Crate::with("CREATE TABLE t (a)");
    folder.write("schema.sql", "CREATE TABLE t (a, b NOT NULL)");
    folder.expect(
        "new next --to schema.sql --fill t.b=text",
        2,
        &["its own quotes"],
    );
    folder.write(
        "schema.sql",
        "CREATE TABLE t (a, b TEXT\u{a0}NOT\u{a0}NULL); INSERT INTO t VALUES (1, 2);
         CREATE VIEW v AS SELECT absent FROM t",
    );
    let parts = ["puts rows in `t`", "`v` cannot be read", "allow(odd_space)"];
    folder.expect("new next --to schema.sql", 0, &parts);
    folder.write("resq.toml", "types = { 't.a' = 'u8' }");
    folder.write("schema.sql", "CREATE TABLE u (a)");
    folder.expect(
        "new next --to schema.sql --drop t",
        0,
        &["mend this: in resq.toml"],
    );
}

#[test]
fn a_full_text_index_follows_a_rebuild_that_changes_its_content() {
    let schema = |key| {
        format!(
            "CREATE TABLE d (k {key}, a TEXT); CREATE VIRTUAL TABLE f USING fts5(a, content = d)"
        )
    };
    let folder = Crate::with(&schema("INT"));
    folder.execute("INSERT INTO d VALUES (50, NULL); INSERT INTO f (f) VALUES ('rebuild')");
    folder.write("schema.sql", &schema("INT"));
    folder.expect(
        "new next --to schema.sql --fill d.a=\"typo\"",
        2,
        &["no such column"],
    );
    folder.migrate_to(&schema("INTEGER PRIMARY KEY"), "--fill d.a='untitled'");
    assert_eq!(
        folder.select("SELECT rowid || a FROM f('untitled')"),
        "50untitled"
    );
}

#[test]
fn a_generated_rebuild_keeps_or_refuses_what_only_the_file_has() {
    let schema = |ty| format!("CREATE TABLE t (a {ty}, b); CREATE VIEW v AS SELECT a FROM t");
    let folder = Crate::with(&schema("TEXT"));
    folder.execute(
        "ALTER TABLE t ADD z; CREATE INDEX mine ON t (a);
         CREATE TRIGGER through INSTEAD OF INSERT ON v BEGIN INSERT INTO t (a) VALUES (new.a); END",
    );
    folder.write("schema.sql", &schema("TEXT COLLATE NOCASE"));
    folder.succeed("new next --to schema.sql");
    folder.write(
        "migrations/0003_x.sql",
        "ALTER TABLE t ADD x TEXT NOT NULL; ALTER TABLE t DROP b",
    );
    for command in ["migrate app.db --trial", "migrate app.db"] {
        folder.expect(command, 3, &["`t` has the column(s) `z`"]);
    }
    folder.execute("ALTER TABLE t DROP z");
    let parts = ["removed or renamed: column t.b", "allow(add_column)"];
    folder.expect("migrate app.db --trial", 0, &parts);
    folder.succeed("migrate app.db --up-to 2");
    folder.execute("INSERT INTO v VALUES ('x')");
    assert_eq!(
        folder.select("SELECT a FROM t INDEXED BY mine WHERE a = 'X'"),
        "x"
    );
}

#[test]
fn files_in_utf16_give_the_same_schema_and_checksum() {
    let schema = "CREATE TABLE größen (a DEFAULT '€');\r\n";
    let folder = Crate::with(schema);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        for (name, text) in [
            ("resq.toml", "migrations = 'migrations'"),
            ("migrations/0001_first.sql", schema),
            ("schema.sql", schema),
        ] {
            let marked = format!("\u{feff}{text}");
            let bytes = Vec::from_iter(marked.encode_utf16().flat_map(to_bytes));
            fs::write(folder.path(name), bytes).unwrap();
        }
        folder.succeed("status app.db");
        folder.expect("new next --to schema.sql", 0, &["already give"]);
    }
}

#[test]
fn diesels_metadata_is_read_in_utf16_too() {
    let folder = Crate::with("CREATE TABLE t (a)");
    let migration = folder.path("diesel/2024-03-01-000000_compact");
    fs::create_dir_all(&migration).unwrap();
    fs::write(migration.join("up.sql"), "VACUUM").unwrap();
    folder.write("resq.toml", "migrations = 'diesel'");
    let marked = "\u{feff}run_in_transaction = false\r\n".encode_utf16();
    let bytes = Vec::from_iter(marked.flat_map(u16::to_le_bytes));
    fs::write(migration.join("metadata.toml"), bytes).unwrap();
    folder.succeed("schema");
}

#[test]
fn a_name_in_an_option_may_hold_dots_and_equals_signs() {
    let folder = Crate::with(r#"CREATE TABLE "a.b" ("x=y")"#);
    folder.execute(r#"INSERT INTO "a.b" VALUES (1)"#);
    folder.migrate_to(
        r#"CREATE TABLE "a.b" (z, "p=q" NOT NULL)"#,
        "--rename a.b.x=y=z --fill a.b.p=q=z=1",
    );
    assert_eq!(folder.select(r#"SELECT z || "p=q" FROM "a.b""#), "11");
}

#[test]
fn notes_tell_only_of_what_can_happen() {
    let folder = Crate::with("CREATE TABLE t (z ANY) STRICT");
    folder.write(
        "schema.sql",
        "CREATE TABLE t (id INTEGER PRIMARY KEY, z ANY, code UNIQUE)",
    );
    let notes = &folder.json("new next --to schema.sql --dry-run", 0)["notes"];
    assert!(notes[0].as_str().unwrap().contains("no longer STRICT"));
    assert!(notes[1].as_str().unwrap().contains("--trial"), "{notes}");
    folder.write(
        "schema.sql",
        "CREATE TABLE t (z ANY) STRICT;\n-- Down\nCREATE TABLE u (a)",
    );
    folder.expect("new next --to schema.sql", 3, &["`schema.sql`, line 2"]);
}

#[test]
fn foreign_keys_are_neither_offered_nor_allowed_where_they_would_do_harm() {
    let folder = Crate::with(
        "CREATE TABLE lists (id INTEGER PRIMARY KEY); CREATE TABLE tasks (list REFERENCES lists ON DELETE CASCADE)",
    );
    folder.execute("INSERT INTO lists VALUES (1); INSERT INTO tasks VALUES (1)");
    folder.write("migrations/0002_b.sql", "UPDATE tasks SET list = 98");
    assert!(
        !folder
            .expect("migrate app.db", 3, &["no row of `lists`"])
            .contains("with_foreign_keys")
    );
    folder.write("resq.toml", "migrate_with_foreign_keys = [2]");
    folder.write(
        "migrations/0002_b.sql",
        "CREATE TABLE n (id INTEGER PRIMARY KEY); INSERT INTO n SELECT id FROM lists;
         DROP TABLE lists; ALTER TABLE n RENAME TO lists",
    );
    folder.expect("migrate app.db", 3, &["line 2", "the rows of `tasks`"]);
    folder.write("resq.toml", "");
    folder.succeed("migrate app.db");
    assert_eq!(folder.select("SELECT group_concat(list) FROM tasks"), "1");
}

#[test]
fn a_change_of_rows_that_user_version_counts_is_not_repeated() {
    let folder = Crate(TempDir::new().unwrap());
    folder.write("migrations/1_a.sql", "CREATE TABLE IF NOT EXISTS t (cents)");
    folder.write("migrations/2_b.sql", "UPDATE t SET cents = cents * 100");
    folder.execute("CREATE TABLE t AS SELECT 100 AS cents; PRAGMA user_version = 2");
    folder.expect(
        "migrate app.db",
        3,
        &["`--baseline-from-user-version`", "`--baseline 0`"],
    );
    folder.succeed("migrate app.db --baseline-from-user-version");
    assert_eq!(folder.select("SELECT group_concat(cents) FROM t"), "100");
}

#[test]
fn a_reference_that_was_already_broken_does_not_stop_the_command() {
    let folder = Crate::with(
        "CREATE TABLE lists (id PRIMARY KEY); CREATE TABLE tasks (list REFERENCES lists, n)",
    );
    folder.execute("PRAGMA foreign_keys = OFF; INSERT INTO tasks VALUES (99, 1)");
    folder.write("migrations/0002_b.sql", "UPDATE tasks SET n = n + 1");
    folder.expect("migrate app.db", 0, &["1 applied."]);
    assert_eq!(folder.select("SELECT group_concat(n) FROM tasks"), "2");
}

#[test]
fn a_fill_that_cannot_apply_is_refused_and_the_conversion_that_it_names_works() {
    for (rule, name, options) in [
        ("NOT NULL", "cents", "--rename lines.price=cents"),
        ("", "cents", "--rename lines.price=cents"),
        ("NOT NULL", "price", ""),
        ("", "price", ""),
    ] {
        let folder = Crate::with(&format!("CREATE TABLE lines (price REAL {rule})"));
        folder.execute("INSERT INTO lines VALUES (1.5)");
        let wanted = format!("CREATE TABLE lines ({name} INTEGER {rule})");
        folder.write("schema.sql", &wanted);
        let fix = format!("--drop lines.price --fill \"lines.{name}=round(price*100)\"");
        let fill = format!("--fill lines.{name}=round({name}*100)");
        let command = format!("new tidy --to schema.sql {options} {fill}");
        folder.expect(&command, 2, &[&fix]);
        folder.migrate_to(&wanted, &fix.replace('"', ""));
        let stored = folder.select(&format!("SELECT quote({name}) FROM lines"));
        assert_eq!(stored, "150");
    }
}

#[test]
fn a_fill_is_refused_only_if_it_would_be_ignored() {
    let schema =
        "CREATE TABLE t (a, b NOT NULL); CREATE VIRTUAL TABLE f USING fts5(a, content = t)";
    let folder = Crate::with(schema);
    folder.execute("INSERT INTO t VALUES (5, 0), (NULL, 0)");
    folder.write("schema.sql", schema);
    for (options, part) in [
        ("--fill t.b=1", "never NULL"),
        ("--fill t.a=rowid+t.a", "only that NULL"),
        ("--fill t.a=(SELECT(a))", "only that NULL"),
        ("--fill t.a=1 --fill T.A=2", "twice"),
        ("--drop t --fill t.a=1", "no rows are copied"),
        ("--fill f.a=1", "no rows are copied"),
    ] {
        folder.expect(&format!("new next --to schema.sql {options}"), 2, &[part]);
    }
    folder.migrate_to(schema, "--fill t.a=rowid+t.b+(SELECT(max(a))FROM[t])");
    assert_eq!(folder.select("SELECT group_concat(a) FROM t"), "5,7");
}

#[test]
fn a_fill_is_told_the_name_that_a_column_goes_by() {
    let folder = Crate::with("CREATE TABLE t (price, b)");
    folder.write("schema.sql", "CREATE TABLE u (cents, b, c, d)");
    let command = "new next --to schema.sql --rename t=u --rename t.price=cents --fill u.c";
    for (sql, part) in [
        ("price", "write `cents`"),
        ("u.price", "write `cents`"),
        ("t.b", "a table goes by its new name"),
        ("d", "that column is new"),
    ] {
        let error = folder.expect(&format!("{command}={sql}"), 2, &[part]);
        assert!(!error.contains("quotes"), "{error}");
    }
    folder.succeed(&format!("{command}=cents+u.b"));
}

#[test]
fn a_second_try_is_told_to_delete_the_first() {
    for (name, rename) in [("a", ""), ("b", "--rename t.a=b")] {
        let folder = Crate::with("CREATE TABLE t (a)");
        folder.write("schema.sql", &format!("CREATE TABLE t ({name} NOT NULL)"));
        let first = format!("new tidy --to schema.sql {rename}");
        let dry_run = folder.expect(&format!("{first} --dry-run"), 0, &["--fill"]);
        assert!(!dry_run.contains("Delete"), "{dry_run}");
        folder.expect(&first, 0, &["--fill", "0002_tidy.sql` first"]);
        let second = format!("{first} --fill t.{name}=0");
        folder.expect(&second, 2, &["`0002_tidy.sql` is already", "delete it"]);
        fs::remove_file(folder.path("migrations/0002_tidy.sql")).unwrap();
        folder.succeed(&second);
    }
}

#[test]
fn check_leads_with_pending_migrations_and_advises_no_change_by_hand() {
    let folder = Crate::with("CREATE TABLE t (a, n INTEGER); CREATE TABLE old (x)");
    folder.execute("INSERT INTO t VALUES (1, 'x')");
    folder.write(
        "migrations/0002_names.sql",
        "ALTER TABLE t RENAME a TO b; ALTER TABLE old RENAME TO new",
    );
    let report = folder.expect("check app.db", 1, &["`t.a`", "`old`", "if it outlasts"]);
    assert!(report.starts_with("1 migration(s) are pending: 0002_names.sql\n"));
    for report in [report, folder.json("check app.db", 1).to_string()] {
        assert!(!report.contains("drop"), "{report}");
        assert!(!report.contains("CREATE"), "{report}");
    }
    folder.succeed("migrate app.db");
    folder.execute("ALTER TABLE t ADD z");
    folder.expect("check app.db", 1, &["drop it", "No migration is pending"]);
}
