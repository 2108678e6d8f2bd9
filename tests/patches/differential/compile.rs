//! Does at run time what `stream!` does at compile time, so that queries can be generated.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use resq::__private::{self as private, Arguments, Cursor, Descriptor, ReadRows};
use resq::{LiveQuery, ValueRef};
use resq_analysis::{Argument, Project, Request, watch};
use resq_base::encoding::Format;
use resq_base::{ColumnFacts, Content, Nulls};

/// A row, with each cell spelled so that only identical values are equal.
pub type Cells = Vec<String>;

/// The value of `?1`.
pub const ARGUMENTS: [i64; 1] = [3];

/// How many queries can be followed at once.
pub const PLACES: usize = 8;

/// A subscriber skips items when commits come quickly, so each result is noted as it is decoded.
struct Place {
    width: usize,
    results: Vec<Vec<Cells>>,
}

static DECODED: [Mutex<Place>; PLACES] = [const {
    Mutex::new(Place {
        width: 0,
        results: Vec::new(),
    })
}; PLACES];

static IS_SLOW: AtomicBool = AtomicBool::new(false);

/// Slow decoding keeps the streams behind the writer.
pub fn set_slow(is_slow: bool) {
    IS_SLOW.store(is_slow, Ordering::Relaxed);
}

/// The results that the query in `place` has had since the last call.
pub fn take_results(place: usize) -> Vec<Vec<Cells>> {
    std::mem::take(&mut DECODED[place].lock().unwrap().results)
}

pub struct Compiler(Arc<Project>);

impl Compiler {
    pub fn new() -> Self {
        Self(Project::load(env!("CARGO_MANIFEST_DIR").as_ref(), Some("patches")).unwrap())
    }

    pub fn compile(&self, sql: &str, place: usize) -> LiveQuery<Cells> {
        let given = &ARGUMENTS[..usize::from(sql.contains("?1"))];
        let unnamed = |_| Argument {
            name: None,
            choices: Vec::new(),
        };
        let request = Request {
            sql,
            arguments: &Vec::from_iter(given.iter().map(unnamed)),
            has_row_type: true,
            is_live: true,
        };
        let checked = resq_analysis::check(&self.0, request)
            .unwrap_or_else(|mistake| panic!("{}\n{sql}", mistake.message));
        let columns = checked.columns.iter().map(|checked| ColumnFacts {
            name: &checked.column.name,
            is_renamed: false,
            content: Content::Any,
            format: Format::UNKNOWN,
            nulls: Nulls::Possible,
            source: None,
            table: "",
            is_primary_key: false,
            children: None,
        });
        let (columns, watch) = (
            ColumnFacts::pack(columns).leak(),
            checked.watch_plan(&self.0).map(leak_plan),
        );
        let descriptor = Descriptor {
            sql: checked.sql.clone().leak(),
            columns,
            watch,
            patch: checked.patch_plans(&self.0).leak(),
            ..Descriptor::READ
        };
        let add = |arguments: Arguments, value| arguments.with("?1", Format::UNKNOWN.code(), value);
        let arguments = given.iter().fold(Arguments::default(), add);
        let readers: [ReadRows<Cells>; PLACES] = [
            read::<0>, read::<1>, read::<2>, read::<3>, read::<4>, read::<5>, read::<6>, read::<7>,
        ];
        DECODED[place].lock().unwrap().width = checked.columns.len();
        private::live(private::query(
            Box::leak(Box::new(descriptor)),
            arguments,
            readers[place],
        ))
    }
}

fn read<const PLACE: usize>(cursor: &mut Cursor<'_>, limit: usize) -> resq::Result<Vec<Cells>> {
    let (width, mut rows) = (DECODED[PLACE].lock().unwrap().width, Vec::new());
    while rows.len() < limit && cursor.advance()? {
        rows.push((0..width).map(|index| spell(cursor.cell(index))).collect());
    }
    DECODED[PLACE].lock().unwrap().results.push(rows.clone());
    if IS_SLOW.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(rows)
}

pub fn spell(cell: ValueRef<'_>) -> String {
    match cell {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => format!("{real:?}"),
        ValueRef::Text(text) => format!("'{}'", text.escape_ascii()),
        ValueRef::Blob(bytes) => format!("x'{}'", bytes.escape_ascii()),
    }
}

fn leak<T, U>(items: impl IntoIterator<Item = T>, convert: impl Fn(T) -> U) -> &'static [U] {
    Vec::from_iter(items.into_iter().map(convert)).leak()
}

fn leak_plan(plan: watch::WatchPlan) -> &'static private::WatchPlan {
    let text = |text: String| &*text.leak();
    let filter = |filter: watch::RowFilter| private::RowFilter {
        table: text(filter.table),
        column: text(filter.column),
        joins: leak(filter.joins, |join| private::Join {
            table: text(join.table),
            on: text(join.on),
            next: text(join.next),
        }),
        keys: leak(filter.keys, |key| match key {
            watch::FilterKey::Argument(index) => private::FilterKey::Argument(index),
            watch::FilterKey::Integer(integer) => private::FilterKey::Integer(integer),
            watch::FilterKey::Text(literal) => private::FilterKey::Text(text(literal)),
        }),
    };
    Box::leak(Box::new(private::WatchPlan {
        definitions: leak(plan.definitions, |(name, print)| (text(name), print)),
        reads: leak(plan.reads, |(table, columns)| {
            (text(table), leak(columns, text))
        }),
        unordered: leak(plan.unordered, text),
        filters: leak(plan.filters, filter),
        cases: &[],
    }))
}
