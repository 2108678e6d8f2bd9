//! Rule 3: children in braces, and what an outer join may leave empty.

use resq_base::Nulls;

use super::mismatch::{Problem, Subject};
use super::{Field, Matcher, Mode, Shape, Usage};

/// The first step of a `Vec` that no join fills, in place of a source.
pub(crate) const IN_BRACES: usize = usize::MAX;

/// The lists that rows are gathered into: the result itself, and each `Vec` that a join fills.
#[derive(Clone, Copy)]
pub(crate) struct Lists {
    pub(crate) count: usize,
    /// A bit for each list whose elements hold another.
    pub(crate) parents: u128,
}

impl Lists {
    pub(super) const RESULT: Self = Self {
        count: 1,
        parents: 0,
    };

    #[inline]
    pub(crate) fn is_parent(self, list: usize) -> bool {
        self.parents >> list & 1 == 1
    }
}

impl<'a> Matcher<'a, '_> {
    /// Matches `shape` with a SELECT in braces, if it is a `Vec` and has one.
    pub(super) const fn read_braces(&mut self, shape: &'a Shape, subject: Subject<'a>) -> bool {
        let Some((column, children)) = self.braces_for(subject) else {
            return false;
        };
        let Shape::Vec(child) = shape else {
            let is_misplaced = matches!(shape, Shape::Option(Shape::Vec(_)));
            if is_misplaced {
                self.fail(subject, Problem::NotAList(&self.columns[column]));
            }
            return is_misplaced;
        };
        if subject.named_field().is_none() {
            self.take_next_column();
        }
        self.note_read(column, subject, shape);
        // At run time, children get a plan of their own when they are read.
        if let Mode::Compiling(values) = self.mode {
            let (_, room) = self.usage.split_at_mut(self.columns.len());
            for_each!(index in 0, children.len() => {
                room[index] = Usage::NONE;
            });
            let mode = Mode::Compiling(values);
            if let Err(mismatch) = Matcher::run(subject.child(), child, children, room, mode) {
                self.fail(mismatch.subject, mismatch.problem);
            }
        }
        self.pass_over_children(child, column);
        true
    }

    const fn pass_over_children(&mut self, child: &Shape, column: usize) {
        self.push(IN_BRACES);
        self.push(column);
        self.step_count += child.steps();
        self.count_values(child.values());
    }

    const fn braces_for(
        &self,
        subject: Subject<'a>,
    ) -> Option<(usize, &'a [super::ColumnShape<'a>])> {
        let column = match subject.named_field() {
            Some(field) => self.braces_named(field),
            None => self.next_column(),
        };
        let Some(column) = column else { return None };
        match self.columns[column].children {
            Some(children) => Some((column, children)),
            None => None,
        }
    }

    pub(super) const fn braces_named(&self, field: &Field) -> Option<usize> {
        for_each!(index in 0, self.columns.len() => {
            let column = &self.columns[index];
            if column.key == field.key && column.children.is_some() && field.has_name_of(column) {
                return Some(index);
            }
        });
        None
    }

    pub(super) const fn has_braces(&self) -> bool {
        for_each!(column in self.columns => {
            if column.children.is_some() {
                return true;
            }
        });
        false
    }

    /// A `Vec` marked `default` may lack its SELECT in braces. A join cannot be optional so.
    pub(super) const fn nested_default(&mut self, shape: &'a Shape, subject: Subject<'a>) {
        match (shape, self.braces_for(subject)) {
            (Shape::Vec(_), Some(_)) => {}
            (Shape::Vec(child), None) if !self.has_join_for(child) => {
                self.push(0);
                return self.pass_over_children(child, 0);
            }
            _ if matches!(self.mode, Mode::Compiling(_)) => {
                self.fail(subject, Problem::NestedDefault)
            }
            _ => {}
        }
        self.push(1);
        self.part(shape, subject);
    }

    const fn has_join_for(&self, child: &Shape) -> bool {
        match (child, self.next_source(0)) {
            (Shape::Struct(record), Some(source)) => self.could_fill(record, source),
            _ => false,
        }
    }

    /// Matches the contents of an `Option` or a `Vec` that a join fills.
    pub(super) const fn joined(&mut self, inner: &'a Shape, is_list: bool) {
        let subject = self.scope.subject;
        let Some(source) = self.source_for(inner) else {
            return self.fail(subject, Problem::NoSource { is_list });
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
            self.lists.parents |= 1 << self.scope.list;
            (self.scope.list, self.lists.count) = (self.lists.count, self.lists.count + 1);
            self.push(self.scope.list);
        }
        self.scope.is_joined = true;
        let was_present = std::mem::replace(&mut self.usage[source].is_present, true);
        self.part(inner, subject);
        self.usage[source].is_present = was_present;
    }
}
