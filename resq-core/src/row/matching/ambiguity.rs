//! Rule 4: the rows that could be read in two ways.

use super::mismatch::{Mismatch, Problem};
use super::{Matcher, Struct};

impl<'a> Matcher<'a, '_> {
    /// The outermost struct may read a column of a nested struct's source, but not as a stand-in
    /// for a column of its own that is not selected.
    pub(super) const fn check_borrowed_columns(&mut self, record: &Struct) {
        if !self.nests && record.table.is_none() {
            return;
        }
        for_each!(index in 0, self.columns.len() => {
            let (column, usage) = (&self.columns[index], self.usage[index]);
            let Some((reader, _)) = usage.reader else { continue };
            let is_own = matches!(self.scope.source, Some(own) if column.is_of(own));
            if is_own || column.is_renamed || !usage.is_read_by_outermost {
                continue;
            }
            let is_in_list = usage.identifies > 1;
            if let Some(children) = usage.taker && is_in_list && column.primary_key.is_some() {
                self.fail(reader, Problem::KeyOfChildren(column, children));
            }
            for_each!(rival in column.rivals => {
                let is_contested = usage.taker.is_some() || record.table.is_some();
                if is_contested && matches!(self.scope.source, Some(own) if own == *rival) {
                    self.fail(reader, Problem::UnselectedRival(self.columns[*rival].table, column));
                }
            });
        });
    }

    /// A struct has more sources of its table than it needs. It takes the first only if that is
    /// also the next in the select list.
    pub(super) const fn check_order_decides(&mut self, record: &Struct, first: usize) {
        let is_next =
            matches!(self.next_source(0), Some(next) if next == first && first >= self.position);
        if let Some(second) = self.next_source_of(self.columns[first].table, first + 1)
            && !is_next
            && self.could_fill(record, second)
        {
            self.fail(self.scope.subject, self.two_sources(first, second, false));
        }
    }

    /// A struct has taken a source from which a plain value was read, as the `Team` of `(i64, Team)`
    /// does from `u.id, u.name, t.*`. The next source may be the one that was meant.
    pub(super) const fn doubt_if_shared_with_values(&mut self, source: usize) {
        if source < self.after_values
            && let Some(record) = self.scope.record
            && !matches!(record.table, Some(own) if own.eq_ignore_ascii_case(self.columns[source].table))
            && let Some(next) = self.next_source(source + 1)
            && self.could_fill(record, next)
        {
            let problem = self.two_sources(source, next, true);
            self.doubt = Some(Mismatch {
                subject: self.scope.subject,
                problem,
            });
        }
    }

    pub(super) const fn settle_doubt(&mut self) {
        let Some(doubt) = self.doubt else { return };
        for_each!(source in 0, self.columns.len() => {
            let mut is_unread = self.columns[source].is_of(source);
            for_each!(column in source, self.columns.len() => {
                is_unread &= !self.columns[column].is_of(source) || self.usage[column].is_free();
            });
            if is_unread {
                self.fail(doubt.subject, doubt.problem);
            }
        });
    }

    const fn two_sources(&self, first: usize, second: usize, follows_value: bool) -> Problem<'a> {
        Problem::TwoSources {
            sources: [
                (self.columns[first].table, first),
                (self.columns[second].table, second),
            ],
            follows_value,
        }
    }
}
