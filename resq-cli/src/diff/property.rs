//! For random pairs of schemas with data, the generated migration gives the wanted schema and keeps
//! every value.

use fastrand::Rng;
use resq_analysis::{Place, Project};
use resq_base::migrate::{self, Policy};
use resq_base::quote_identifier as quote;
use rusqlite::Connection;
use rusqlite::types::Value;

use super::{Instructions, generate};

const SEEDS: u64 = 60;
const ROWS: i64 = 4;
const NAMES: [&str; 6] = ["name", "order", "two words", "Größe", "a\"b", "new_t"];

#[derive(Clone)]
struct Table {
    /// It stays the same through a rename, as that of a column does.
    id: usize,
    name: String,
    key: &'static str,
    options: &'static str,
    columns: Vec<Column>,
    /// The table that the column `parent` refers to, if it does.
    parent: Option<usize>,
    has_check: bool,
    has_view: bool,
    /// The table that a trigger on this one writes to.
    trigger: Option<usize>,
}

#[derive(Clone)]
struct Column {
    id: usize,
    name: String,
    ty: &'static str,
    not_null: bool,
    rule: &'static str,
    index: Option<&'static str>,
}

struct Generator {
    rng: Rng,
    next_id: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn identity(&mut self) -> (usize, String) {
        self.next_id += 1;
        let name = self.pick(&NAMES);
        (self.next_id, format!("{name}{}", self.next_id))
    }

    fn rule(&mut self) -> &'static str {
        self.pick(&[
            "",
            "",
            "",
            "DEFAULT 7",
            "DEFAULT (random())",
            "COLLATE NOCASE",
            "UNIQUE ON CONFLICT IGNORE",
        ])
    }

    fn index(&mut self) -> Option<&'static str> {
        self.pick(&[None, None, Some("INDEX"), Some("UNIQUE INDEX")])
    }

    fn column(&mut self) -> Column {
        let (id, name) = self.identity();
        let (ty, not_null) = (
            self.pick(&["TEXT", "INTEGER", "REAL", "BLOB", ""]),
            self.one_in(3),
        );
        let (rule, index) = (self.rule(), self.index());
        Column {
            id,
            name,
            ty,
            not_null,
            rule,
            index,
        }
    }

    fn key(&mut self) -> (&'static str, &'static str) {
        self.pick(&[
            ("INTEGER PRIMARY KEY", ""),
            ("INTEGER PRIMARY KEY AUTOINCREMENT", ""),
            ("INTEGER PRIMARY KEY AUTOINCREMENT", ""),
            ("INTEGER UNIQUE", ""),
            ("INTEGER PRIMARY KEY", "WITHOUT ROWID"),
        ])
    }

    fn table(&mut self, others: &[Table]) -> Table {
        let ((id, name), (key, options)) = (self.identity(), self.key());
        let mut ids: Vec<_> = others.iter().map(|table| Some(table.id)).collect();
        ids.extend([Some(id), None]);
        Table {
            columns: (0..self.rng.usize(1..4)).map(|_| self.column()).collect(),
            parent: self.pick(&ids),
            trigger: self.pick(&ids),
            has_check: self.one_in(3),
            has_view: self.one_in(2),
            id,
            name,
            key,
            options,
        }
    }

    /// Another schema, and what a user would have to say about it.
    fn mutate(&mut self, old: &[Table]) -> (Vec<Table>, Instructions) {
        let (mut new, mut told) = (Vec::new(), Instructions::default());
        for mut table in old.iter().cloned() {
            if self.one_in(8) {
                told.drops.push(table.name);
                continue;
            }
            if self.one_in(5) {
                let name = self.identity().1;
                told.renames
                    .push((std::mem::replace(&mut table.name, name.clone()), name));
            }
            for _ in 0..self.rng.u8(..3) {
                self.change(&mut table);
            }
            let before = &old.iter().find(|old| old.id == table.id).unwrap().columns;
            let path = |column: &Column| format!("{}.{}", table.name, column.name);
            for column in before {
                match table.columns.iter().find(|new| new.id == column.id) {
                    None => told.drops.push(path(column)),
                    Some(new) if new.name != column.name => {
                        told.renames.push((path(column), new.name.clone()))
                    }
                    Some(_) => {}
                }
            }
            for column in table
                .columns
                .iter()
                .filter(|new| before.iter().all(|old| old.id != new.id))
            {
                let is_unique =
                    column.rule.starts_with("UNIQUE") || column.index == Some("UNIQUE INDEX");
                if is_unique || (column.not_null && !column.rule.starts_with("DEFAULT")) {
                    told.fills.push((path(column), "id * 10".to_owned()));
                }
            }
            new.push(table);
        }
        if self.one_in(3) {
            new.push(self.table(&new));
        }
        (new, told)
    }

    fn change(&mut self, table: &mut Table) {
        let at = self.rng.usize(..table.columns.len());
        match self.rng.u8(..13) {
            0 | 1 => table.columns.push(self.column()),
            2 => table.columns.insert(at, self.column()),
            3 if table.columns.len() > 1 => _ = table.columns.remove(at),
            3 | 4 => table.columns[at].name = self.identity().1,
            5 => table.columns[at].not_null ^= true,
            6 => table.columns[at].rule = self.rule(),
            7 => table.columns[at].index = self.index(),
            8 => table.columns.swap(0, at),
            9 => (table.key, table.options) = self.key(),
            10 => table.has_check ^= true,
            11 => (table.has_view, table.trigger) = (!table.has_view, None),
            _ => table.parent = table.parent.xor(Some(table.id)),
        }
    }
}

fn schema_sql(tables: &[Table]) -> String {
    let name_of =
        |id: Option<usize>| (tables.iter().find(|t| Some(t.id) == id)).map(|t| quote(&t.name));
    let (mut sql, mut triggers) = (String::new(), String::new());
    for table in tables {
        let (id, name, first) = (table.id, quote(&table.name), quote(&table.columns[0].name));
        let reference = name_of(table.parent)
            .map(|parent| format!("REFERENCES {parent} (id) ON DELETE CASCADE"));
        let mut parts = vec![
            format!("id {}", table.key),
            format!("parent INTEGER {}", reference.unwrap_or_default()),
        ];
        parts.extend(table.columns.iter().map(
            |Column {
                 name,
                 ty,
                 not_null,
                 rule,
                 ..
             }| {
                format!(
                    "{} {ty} {} {rule}",
                    quote(name),
                    if *not_null { "NOT NULL" } else { "" }
                )
            },
        ));
        parts.extend(
            table
                .has_check
                .then(|| format!("CONSTRAINT positive CHECK ({name}.id > 0)")),
        );
        sql += &format!(
            "CREATE TABLE {name} ({}) {};\n",
            parts.join(", "),
            table.options
        );
        for Column {
            id,
            name: column,
            index,
            ..
        } in &table.columns
        {
            sql.extend(
                index.map(|index| format!("CREATE {index} i{id} ON {name} ({});\n", quote(column))),
            );
        }
        if table.has_view {
            sql += &format!("CREATE VIEW v{id} AS SELECT id, {first} AS shown FROM {name};\n");
            sql += &format!("CREATE VIEW w{id} AS SELECT count(shown) AS n FROM v{id};\n");
            triggers +=
                &format!("CREATE TRIGGER u{id} INSTEAD OF DELETE ON w{id} BEGIN SELECT 1; END;\n");
        }
        // A migration that set it off would change `parent`.
        triggers.extend(name_of(table.trigger).map(|other| {
            format!("CREATE TRIGGER t{id} AFTER INSERT ON {name} BEGIN UPDATE {other} SET parent = NULL; END;\n")
        }));
    }
    sql + &triggers
}

/// Gives each table the ids 2, 4, 6 and 8, after 10 has been used and deleted.
fn fill(connection: &Connection, tables: &[Table]) {
    for table in tables {
        let values = table.columns.iter().map(|column| match column.ty {
            "TEXT" => "'00' || n",
            "INTEGER" => "9007199254740993 + n",
            "REAL" => "n + 0.1",
            _ => "iif(n = 1, '1.0', CAST(n AS BLOB))",
        });
        let (name, values) = (quote(&table.name), values.collect::<Vec<_>>().join(", "));
        let sql = format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < {ROWS})
             INSERT INTO {name} SELECT 10 - 2 * n, NULL, {values} FROM numbers;
             DELETE FROM {name} WHERE id = 10"
        );
        connection.execute_batch(&sql).unwrap();
    }
    for table in tables {
        let sql = format!("UPDATE {} SET parent = id", quote(&table.name));
        connection.execute_batch(&sql).unwrap();
    }
}

fn rows(connection: &Connection, sql: &str) -> Vec<Vec<Value>> {
    let mut statement = connection.prepare(sql).unwrap();
    let width = statement.column_count();
    let rows = statement.query_map([], |row| (0..width).map(|at| row.get(at)).collect());
    rows.unwrap().map(Result::unwrap).collect()
}

/// What SQLite's pragmas say of a schema, which owes nothing to the generator's own comparison.
fn description(connection: &Connection) -> Vec<Vec<Value>> {
    let own = "(SELECT * FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' AND name NOT GLOB '_resq*') AS o";
    [
        format!("SELECT type, name, tbl_name, sql LIKE '%AUTOINC%', sql LIKE '%CHECK%', sql LIKE '%WITHOUT%',
                        length(sql) - length(replace(sql, 'NOCASE', '')) FROM {own} ORDER BY name"),
        format!("SELECT o.name, c.* FROM {own}, pragma_table_xinfo(o.name) AS c ORDER BY 1, 2"),
        format!("SELECT o.name, k.* FROM {own}, pragma_foreign_key_list(o.name) AS k ORDER BY 1, 2"),
        format!("SELECT o.name, c.name, i.\"unique\", i.origin
                 FROM {own}, pragma_index_list(o.name) AS i, pragma_index_info(i.name) AS c ORDER BY 1, 2, 3, 4"),
    ]
    .iter()
    .flat_map(|sql| rows(connection, sql))
    .collect()
}

fn database(sql: &str) -> Connection {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(sql).unwrap();
    connection
}

/// The values that the table has in both schemas, as `table` names them.
fn kept_values(connection: &Connection, table: &Table, other: &Table) -> Vec<Vec<Value>> {
    let mut kept: Vec<_> = (table.columns.iter())
        .filter(|c| other.columns.iter().any(|o| o.id == c.id))
        .collect();
    kept.sort_by_key(|column| column.id);
    let mut names: String = kept
        .iter()
        .map(|column| format!(", {}", quote(&column.name)))
        .collect();
    if table.key == other.key && table.options.is_empty() && other.options.is_empty() {
        names += ", rowid";
    }
    if table.key == other.key && table.key.ends_with("AUTOINCREMENT") {
        names += &format!(
            ", (SELECT seq FROM sqlite_sequence WHERE name = '{}')",
            table.name
        );
    }
    rows(
        connection,
        &format!(
            "SELECT id, parent{names} FROM {} ORDER BY id",
            quote(&table.name)
        ),
    )
}

#[test]
fn a_generated_migration_gives_the_wanted_schema_and_keeps_every_value() {
    let seeds = std::env::var("RESQ_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let (mut rebuilds, mut alterations) = (0, 0);
    for seed in 0..seeds {
        let mut generator = Generator {
            rng: Rng::with_seed(seed),
            next_id: 0,
        };
        let mut old = Vec::new();
        for _ in 0..generator.rng.u8(1..4) {
            old.push(generator.table(&old));
        }
        let (new, instructions) = generator.mutate(&old);
        let (from, to) = (schema_sql(&old), schema_sql(&new));
        let story = format!("seed {seed}\n{from}\n{to}\n{instructions:?}\n");
        let draft = generate(&database(&from), &database(&to), &instructions);
        let sql = draft
            .unwrap_or_else(|failure| panic!("{story}{}", failure.message))
            .sql;
        let story = story + &sql;
        rebuilds += sql.matches("\n    SELECT").count();
        alterations += sql.matches(" COLUMN ").count();

        let files = [("1_from.sql", &from), ("2_to.sql", &sql)];
        let migrations = migrate::from_files(files).unwrap();
        let [before, after] = [1, 2].map(|count| {
            let connection = database("PRAGMA foreign_keys = ON");
            migrate::apply(&connection, &migrations[..1], &Policy::default()).unwrap();
            fill(&connection, &old);
            let applied = migrate::apply(&connection, &migrations[..count], &Policy::default());
            applied.map_or_else(|error| panic!("{story}{error}"), |_| connection)
        });
        assert_eq!(description(&after), description(&database(&to)), "{story}");
        for table in &new {
            if let Some(earlier) = old.iter().find(|earlier| earlier.id == table.id) {
                let values = kept_values(&after, table, earlier);
                assert_eq!(values, kept_values(&before, earlier, table), "{story}");
                assert_eq!(values.len() as i64, ROWS);
            }
        }
        let again = generate(&after, &database(&to), &Instructions::default()).unwrap();
        assert_eq!(again.sql, "", "{story}");

        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("migrations")).unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join("migrations").join(name), text).unwrap();
        }
        let mut warnings = Project::load(folder.path(), None).unwrap().warnings();
        warnings.retain(|report| matches!(report.warning.place, Place::File { .. }));
        assert_eq!(warnings, [], "{story}");
    }
    assert!(
        rebuilds > 10 && alterations > 10,
        "{rebuilds} {alterations}"
    );
}
