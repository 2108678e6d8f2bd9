//! Decides which column each part of a row type reads. These are all the rules.
//!
//! A *source* is an item of the FROM clause, with the columns that are selected from it.
//!
//! 1. A field reads the column of its name. A value in a tuple reads the next column that no
//!    struct has taken.
//! 2. If a row type nests, each struct takes one source: the next in the select list, as soon as
//!    one of its fields is there. A field that is not in that source reads an expression or a
//!    renamed column. In the outermost struct it reads any column.
//! 3. An `Option` or a `Vec` of a struct is empty where the next source found no row.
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

mod mismatch;
mod shape;
mod types;

use resq_base::Nulls;

pub(super) use self::mismatch::Mismatch;
use self::mismatch::{Problem, Subject};
pub use self::shape::{ColumnShape, Field, Role, Shape, Struct};
pub use self::types::{MappedColumn, SameType};

/// What the row type has made of one column.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// A struct has taken its source, or a field reads it.
    is_taken: bool,
    /// It is the first column of a source that a struct has taken.
    is_source_taken: bool,
    /// It is the first column of a source that an enclosing `Option` or `Vec` has tested.
    is_present: bool,
    /// A bit for each list whose elements it tells apart. List 0 is the result itself.
    pub(super) identifies: u128,
}

impl Usage {
    pub(super) const NONE: Self = Self {
        is_taken: false,
        is_source_taken: false,
        is_present: false,
        identifies: 0,
    };
}

/// Walks a row type once, in the order of its fields. It goes on after a mismatch, and keeps the
/// first.
pub(super) struct Matcher<'a, 'out> {
    columns: &'a [ColumnShape<'a>],
    /// One for each column.
    usage: &'out mut [Usage],
    /// Receives the plan. It is empty at compile time.
    steps: &'out mut [usize],
    /// Given at compile time, when types are checked. At run time, decoding checks each cell.
    mapped: Option<&'a [MappedColumn<'a>]>,
    nests: bool,
    step_count: usize,
    value_count: usize,
    list_count: usize,
    /// Where a value in a tuple starts to look.
    position: usize,
    /// The column after the last one that a value in a tuple took.
    after_values: usize,
    scope: Scope,
    mismatch: Option<Mismatch<'a>>,
}

/// The struct, tuple, `Option` or `Vec` whose parts are being matched.
#[derive(Clone, Copy)]
struct Scope {
    /// 1 for the outermost.
    depth: usize,
    /// The source that it has taken.
    source: Option<usize>,
    /// The number of the innermost list.
    list: usize,
}

impl<'a, 'out> Matcher<'a, 'out> {
    /// Matches the row type called `name`, and fills in `usage` and `steps`.
    pub(super) const fn run(
        (name, shape): (&'a str, &'a Shape),
        columns: &'a [ColumnShape<'a>],
        mapped: Option<&'a [MappedColumn<'a>]>,
        usage: &'out mut [Usage],
        steps: &'out mut [usize],
    ) -> Option<Mismatch<'a>> {
        let mut matcher = Self {
            columns,
            usage,
            steps,
            mapped,
            nests: shape.nests(),
            step_count: 0,
            value_count: 0,
            list_count: 1,
            position: 0,
            after_values: 0,
            scope: Scope {
                depth: 0,
                source: None,
                list: 0,
            },
            mismatch: None,
        };
        let row = Subject::row(name);
        matcher.part(shape, row);
        if !matcher.nests && 0 < matcher.position && matcher.position < columns.len() {
            matcher.fail(row, Problem::SpareColumn(&columns[matcher.position]));
        }
        matcher.mismatch
    }

    const fn part(&mut self, shape: &'a Shape, subject: Subject<'a>) {
        if shape.is_value() {
            return self.value(shape, subject);
        }
        let outer = self.scope;
        (self.scope.depth, self.scope.source) = (outer.depth + 1, None);
        match shape {
            Shape::Struct(record) => self.fields(record),
            Shape::Tuple(elements) => for_each!(index in 0, elements.len() => {
                self.part(elements[index], subject.element(index));
            }),
            Shape::Option(inner) => self.joined(inner, subject, false),
            Shape::Vec(child) => self.joined(child, subject, true),
            Shape::Value { .. } | Shape::Unknown => {}
        }
        self.scope = outer;
    }

    const fn fields(&mut self, record: &'a Struct) {
        for_each!(field in record.fields => {
            let subject = Subject::field(record, field);
            match (&field.role, field.shape) {
                (Role::Flattened, Shape::Struct(inner)) => self.fields(inner),
                (Role::Defaulted, shape) if !shape.is_value() => {
                    if self.mapped.is_some() {
                        self.fail(subject, Problem::NestedDefault);
                    }
                    self.push(1);
                    self.part(shape, subject);
                }
                (_, shape) => self.part(shape, subject),
            }
        });
    }

    /// Rule 1.
    const fn value(&mut self, shape: &Shape, subject: Subject<'a>) {
        let found = match subject.named_field() {
            Some(field) => self.column_named(field, subject),
            None => self.next_column(),
        };
        let is_defaulted = matches!(
            subject.named_field(),
            Some(Field {
                role: Role::Defaulted,
                ..
            })
        );
        if is_defaulted {
            self.push(found.is_some() as usize);
        }
        match found {
            Some(column) => {
                self.push(column);
                self.identify_by(column);
                self.check_type(shape, subject, column);
            }
            None if is_defaulted => self.push(0),
            None => self.fail(subject, Problem::NoColumn),
        }
        self.value_count += 1;
    }

    const fn next_column(&mut self) -> Option<usize> {
        for_each!(column in self.position, self.columns.len() => {
            if !self.usage[column].is_taken {
                (self.position, self.after_values) = (column + 1, column + 1);
                return Some(column);
            }
        });
        None
    }

    /// Rule 2.
    const fn column_named(&mut self, field: &Field, subject: Subject<'a>) -> Option<usize> {
        let source = match self.scope.source {
            None if self.nests => self.next_source(),
            taken => taken,
        };
        let (mut own, mut other) = (Found::None, Found::None);
        for_each!(index in 0, self.columns.len() => {
            let column = &self.columns[index];
            if column.key != field.key {
                continue;
            }
            // Without a source, a renamed column could tie the struct's presence to the wrong join.
            let is_shared =
                column.source.is_none() || (column.is_renamed && self.scope.source.is_some());
            if matches!(source, Some(source) if column.is_of(source)) {
                own = own.and(index);
            } else if is_shared || self.scope.depth == 1 {
                other = other.and(index);
            }
        });
        match (own, other, source) {
            (Found::One(column), _, Some(source)) => {
                self.take_source(source);
                Some(column)
            }
            (Found::None, Found::One(column), _) => {
                self.usage[column].is_taken = true;
                Some(column)
            }
            (Found::None, Found::None, _) => None,
            _ => {
                self.fail(subject, Problem::SeveralColumns);
                None
            }
        }
    }

    /// The first source that no struct has taken, and that values have not used up.
    const fn next_source(&self) -> Option<usize> {
        let mut source = None;
        // Only the columns that stand together at a source's start keep it available.
        for_each!(index in 0, self.columns.len() => {
            let column = &self.columns[index];
            if column.is_of(index) {
                source = Some(index);
            }
            match source {
                Some(first) if !column.is_of(first) => source = None,
                Some(first) if index >= self.after_values && !self.usage[first].is_source_taken => {
                    return source;
                }
                _ => {}
            }
        });
        None
    }

    const fn take_source(&mut self, source: usize) {
        if self.scope.source.replace(source).is_some() {
            return;
        }
        self.move_to(source);
        self.usage[source].is_source_taken = true;
        for_each!(column in source, self.columns.len() => {
            if self.columns[column].is_of(source) {
                self.usage[column].is_taken = true;
                // A selected key tells two parents apart even if no field reads it.
                self.identify_by(column);
            }
        });
    }

    /// Rule 3.
    const fn joined(&mut self, inner: &'a Shape, subject: Subject<'a>, is_list: bool) {
        let Some(source) = self.next_source() else {
            return self.fail(subject, Problem::NoSource);
        };
        let mut has_witness = false;
        for_each!(column in self.columns => {
            has_witness |= column.is_of(source) && !matches!(column.nulls, Nulls::Possible);
        });
        if !has_witness {
            self.fail(subject, Problem::NoWitness);
        }
        self.move_to(source);
        self.push(source);
        if is_list {
            (self.scope.list, self.list_count) = (self.list_count, self.list_count + 1);
            self.push(self.scope.list);
        }
        let was_present = std::mem::replace(&mut self.usage[source].is_present, true);
        self.part(inner, subject);
        self.usage[source].is_present = was_present;
    }

    const fn move_to(&mut self, source: usize) {
        if self.position < source {
            self.position = source;
        }
    }

    /// Each list needs a source, and SQLite joins at most 64.
    const fn identify_by(&mut self, column: usize) {
        self.usage[column].identifies |= 1 << self.scope.list;
    }

    const fn push(&mut self, step: usize) {
        if self.step_count < self.steps.len() {
            self.steps[self.step_count] = step;
        }
        self.step_count += 1;
    }

    const fn fail(&mut self, subject: Subject<'a>, problem: Problem<'a>) {
        if self.mismatch.is_none() {
            self.mismatch = Some(Mismatch { subject, problem });
        }
    }
}

/// The columns that a search has found.
#[derive(Clone, Copy)]
enum Found {
    None,
    One(usize),
    Several,
}

impl Found {
    const fn and(self, column: usize) -> Self {
        match self {
            Self::None => Self::One(column),
            Self::One(_) | Self::Several => Self::Several,
        }
    }
}
