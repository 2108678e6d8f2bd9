//! Decides which column each part of a row type reads. These are all the rules.
//!
//! A *source* is an item of the FROM clause, with the columns that are selected from it.
//!
//! 1. A field reads the column of its name. A value in a tuple reads the next column that no
//!    struct has taken.
//! 2. If a row type nests, each struct takes one source: that of its `table`, or else the next in
//!    the select list, as soon as one of its fields is there. A field that is not in that source
//!    reads an expression or a renamed column. In the outermost struct it reads any column.
//! 3. A `Vec` reads a SELECT in braces as rule 1 finds it. Any other `Vec`, and an `Option` of a
//!    struct, is empty where the source of its contents found no row.
//! 4. A row that could be read in two ways is refused; `ambiguity` has the cases.
//!
//! The code is `const`, so that rustc runs it for a checked query and the engine for any query.

/// A `for` loop over a slice or a range, which a `const fn` cannot have.
macro_rules! for_each {
    ($index:ident in $start:expr, $end:expr => $body:block) => {{
        let (mut next, end) = ($start, $end);
        while next < end {
            let $index = next;
            next += 1;
            $body
        }
    }};
    ($item:ident in $slice:expr => $body:block) => {{
        let mut rest: &[_] = $slice;
        while let [$item, after @ ..] = rest {
            rest = after;
            $body
        }
    }};
}

mod ambiguity;
mod lists;
mod mismatch;
mod shape;
mod sources;
mod text;
mod types;

pub(super) use self::lists::{IN_BRACES, Lists};
use self::mismatch::Problem;
pub(super) use self::mismatch::{Mismatch, Subject};
pub use self::shape::{ColumnShape, Field, Role, Shape, Struct};
pub use self::types::SameType;

/// What the row type has made of one column.
#[derive(Clone, Copy)]
pub(super) struct Usage<'a> {
    /// The value or `Vec` that reads it, with its shape.
    pub(super) reader: Option<(Subject<'a>, &'a Shape)>,
    /// Whether `reader` is a part of the outermost struct.
    is_read_by_outermost: bool,
    /// The struct that has taken its source.
    pub(super) taker: Option<Subject<'a>>,
    /// That struct must be there whenever an `Option` or a `Vec` around it is not empty.
    pub(super) is_required: bool,
    /// It is the first column of a source that an enclosing `Option` or `Vec` has tested.
    is_present: bool,
    /// A bit for each list whose elements it tells apart. List 0 is the result itself.
    pub(super) identifies: u128,
}

impl Usage<'_> {
    pub(super) const NONE: Self = Self {
        reader: None,
        is_read_by_outermost: false,
        taker: None,
        is_required: false,
        is_present: false,
        identifies: 0,
    };

    const fn is_free(&self) -> bool {
        self.reader.is_none() && self.taker.is_none()
    }
}

/// When the matcher runs.
pub(super) enum Mode<'out> {
    /// Types are checked. The number is that of the values before these, in a whole row type.
    Compiling(usize),
    /// The plan is written to the slice. Decoding will check each cell.
    Planning(&'out mut [usize]),
}

/// Walks a row type once, in the order of its fields. It goes on after a mismatch, and keeps the
/// first.
pub(super) struct Matcher<'a, 'out> {
    row: &'a Shape,
    columns: &'a [ColumnShape<'a>],
    /// One for each column. At compile time, room for the columns of children follows.
    usage: &'out mut [Usage<'a>],
    mode: Mode<'out>,
    nests: bool,
    step_count: usize,
    /// How many structs that name a table have been entered.
    table_struct_count: usize,
    /// Whether a struct or a join takes sources, so that columns may be left over.
    allows_spare_columns: bool,
    lists: Lists,
    /// Where a value in a tuple starts to look.
    position: usize,
    /// The column after the last one that a value in a tuple took.
    after_values: usize,
    scope: Scope<'a>,
    mismatch: Option<Mismatch<'a>>,
    /// A second reading, which counts only if some source is left unread.
    doubt: Option<Mismatch<'a>>,
}

/// The struct, tuple, `Option` or `Vec` whose parts are being matched.
#[derive(Clone, Copy)]
struct Scope<'a> {
    subject: Subject<'a>,
    record: Option<&'a Struct>,
    /// 1 for the outermost.
    depth: usize,
    /// The source that it has taken.
    source: Option<usize>,
    /// The number of the innermost list.
    list: usize,
    /// Whether it is inside an `Option` or a `Vec` that a join fills.
    is_joined: bool,
}

impl<'a, 'out> Matcher<'a, 'out> {
    /// Matches `row`, which errors call `subject`, and fills in `usage`.
    pub(super) const fn run(
        subject: Subject<'a>,
        row: &'a Shape,
        columns: &'a [ColumnShape<'a>],
        usage: &'out mut [Usage<'a>],
        mode: Mode<'out>,
    ) -> Result<Lists, Mismatch<'a>> {
        let mut matcher = Self {
            row,
            columns,
            usage,
            mode,
            nests: row.nests(),
            step_count: 0,
            table_struct_count: 0,
            allows_spare_columns: false,
            lists: Lists::RESULT,
            position: 0,
            after_values: 0,
            scope: Scope {
                subject,
                record: None,
                depth: 0,
                source: None,
                list: 0,
                is_joined: false,
            },
            mismatch: None,
            doubt: None,
        };
        matcher.part(row, subject);
        if !matcher.allows_spare_columns && matcher.position < columns.len() {
            matcher.fail(subject, Problem::SpareColumn(&columns[matcher.position]));
        }
        matcher.settle_doubt();
        match matcher.mismatch {
            Some(mismatch) => Err(mismatch),
            None => Ok(matcher.lists),
        }
    }

    const fn part(&mut self, shape: &'a Shape, subject: Subject<'a>) {
        if shape.is_value() {
            return self.value(shape, subject);
        }
        if self.read_braces(shape, subject) {
            return;
        }
        let outer = self.scope;
        self.scope = Scope {
            subject,
            record: None,
            depth: outer.depth + 1,
            source: None,
            ..outer
        };
        self.allows_spare_columns |= outer.depth > 0 || !matches!(shape, Shape::Tuple(_));
        match shape {
            Shape::Struct(record) => self.record(record),
            Shape::Tuple(elements) => for_each!(index in 0, elements.len() => {
                self.part(elements[index], subject.element(index));
            }),
            Shape::Option(inner) => self.joined(inner, false),
            Shape::Vec(child) => self.joined(child, true),
            Shape::Value { .. } | Shape::Unknown => {}
        }
        self.scope = outer;
    }

    const fn record(&mut self, record: &'a Struct) {
        self.scope.record = Some(record);
        if let Some(source) = self.source_of_table(record) {
            self.take_source(source);
        }
        self.table_struct_count += record.table.is_some() as usize;
        self.fields(record);
        if self.scope.depth == 1 {
            self.check_borrowed_columns(record);
        }
    }

    const fn fields(&mut self, record: &'a Struct) {
        for_each!(field in record.fields => {
            let subject = Subject::field(record, field);
            match (&field.role, field.shape) {
                (Role::Flattened, Shape::Struct(inner)) => self.fields(inner),
                (Role::Defaulted, shape) if !shape.is_value() => self.nested_default(shape, subject),
                (_, shape) => self.part(shape, subject),
            }
        });
    }

    /// Rule 1.
    const fn value(&mut self, shape: &'a Shape, subject: Subject<'a>) {
        let (found, is_defaulted) = match subject.named_field() {
            Some(field) => (
                self.column_named(field, subject),
                matches!(field.role, Role::Defaulted),
            ),
            None => (self.take_next_column(), false),
        };
        if is_defaulted {
            self.push(found.is_some() as usize);
        }
        match found {
            Some(column) if self.columns[column].children.is_some() => {
                self.fail(subject, Problem::NotAList(&self.columns[column]));
            }
            Some(column) => {
                self.push(column);
                self.note_read(column, subject, shape);
                self.check_type(shape, subject, &self.columns[column]);
            }
            None if is_defaulted => self.push(0),
            None => self.fail(subject, Problem::NoColumn),
        }
        self.count_values(1);
    }

    const fn next_column(&self) -> Option<usize> {
        for_each!(column in self.position, self.columns.len() => {
            if self.usage[column].is_free() {
                return Some(column);
            }
        });
        None
    }

    const fn take_next_column(&mut self) -> Option<usize> {
        let next = self.next_column();
        if let Some(column) = next {
            (self.position, self.after_values) = (column + 1, column + 1);
        }
        next
    }

    const fn note_read(&mut self, column: usize, subject: Subject<'a>, shape: &'a Shape) {
        let usage = &mut self.usage[column];
        if !usage.is_read_by_outermost {
            (usage.reader, usage.is_read_by_outermost) =
                (Some((subject, shape)), self.scope.depth == 1);
        }
        self.identify_by(column);
    }

    /// Each list needs a source, and SQLite joins at most 64.
    const fn identify_by(&mut self, column: usize) {
        self.usage[column].identifies |= 1 << self.scope.list;
    }

    const fn count_values(&mut self, more: usize) {
        if let Mode::Compiling(count) = &mut self.mode {
            *count += more;
        }
    }

    const fn push(&mut self, step: usize) {
        if let Mode::Planning(steps) = &mut self.mode {
            steps[self.step_count] = step;
        }
        self.step_count += 1;
    }

    const fn fail(&mut self, subject: Subject<'a>, problem: Problem<'a>) {
        if self.mismatch.is_none() {
            self.mismatch = Some(Mismatch { subject, problem });
        }
    }
}
