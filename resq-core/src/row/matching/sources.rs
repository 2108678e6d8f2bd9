//! Rule 2: which source a struct takes, and which columns its fields then see.

use super::mismatch::{Problem, Subject};
use super::{Field, Matcher, Role, Shape, Struct};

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

impl<'a> Matcher<'a, '_> {
    pub(super) const fn column_named(
        &mut self,
        field: &Field,
        subject: Subject<'a>,
    ) -> Option<usize> {
        let source = match self.scope.source {
            None if self.nests => self.next_source(0),
            taken => taken,
        };
        let (mut own, mut other) = (Found::None, Found::None);
        for_each!(index in 0, self.columns.len() => {
            let column = &self.columns[index];
            if column.key != field.key || !field.has_name_of(column) {
                continue;
            }
            // Without a source, a renamed column could tie the struct's presence to the wrong join.
            let is_shared =
                column.source.is_none() || (column.is_renamed && self.scope.source.is_some());
            // Where nothing nests, an alias is as likely to be meant as the table's own column.
            if matches!(source, Some(source) if column.is_of(source)) || (is_shared && !self.nests) {
                own = own.and(index);
            } else if is_shared || self.scope.depth == 1 {
                other = other.and(index);
            }
        });
        match (own, other, source) {
            (Found::One(column), _, Some(source)) if self.columns[column].is_of(source) => {
                self.take_source(source);
                Some(column)
            }
            (Found::One(column), Found::None, _) | (Found::None, Found::One(column), _) => {
                Some(column)
            }
            (Found::None, Found::None, _) => None,
            _ => {
                self.fail(subject, Problem::SeveralColumns);
                None
            }
        }
    }

    pub(super) const fn take_source(&mut self, source: usize) {
        if self.scope.source.replace(source).is_some() {
            return;
        }
        self.move_to(source);
        let is_required = self.scope.is_joined && !self.usage[source].is_present;
        for_each!(column in source, self.columns.len() => {
            if self.columns[column].is_of(source) {
                self.usage[column].taker = Some(self.scope.subject);
                self.usage[column].is_required = is_required;
                // A selected key tells two parents apart even if no field reads it.
                self.identify_by(column);
            }
        });
        self.doubt_if_shared_with_values(source);
    }

    pub(super) const fn move_to(&mut self, source: usize) {
        if self.position < source {
            self.position = source;
        }
    }

    /// The source that the contents of an `Option` or a `Vec` will take first.
    pub(super) const fn source_for(&mut self, shape: &Shape) -> Option<usize> {
        match shape {
            Shape::Option(inner) | Shape::Vec(inner) | &Shape::Tuple([inner, ..]) => {
                self.source_for(inner)
            }
            Shape::Struct(record) => match self.source_of_table(record) {
                None => self.next_source(0),
                own => own,
            },
            _ => self.next_source(0),
        }
    }

    /// The first source from the column `start` on that is free, and that no later struct needs
    /// as its table.
    pub(super) const fn next_source(&self, start: usize) -> Option<usize> {
        for_each!(source in start, self.columns.len() => {
            if self.is_free_source(source) {
                let table = self.columns[source].table;
                let demand = self.demand(table);
                if demand == 0 || demand != self.supply(table) {
                    return Some(source);
                }
            }
        });
        None
    }

    /// The source of the table that `record` names. There is none if the query has too few, as when
    /// it reads a view or a copy of the table; the struct then takes the next source like any other.
    pub(super) const fn source_of_table(&mut self, record: &Struct) -> Option<usize> {
        let Some(table) = record.table else {
            return None;
        };
        let Some(source) = self.next_source_of(table, 0) else {
            return None;
        };
        let (supply, demand) = (self.supply(table), self.demand(table));
        if supply < demand || !self.has_a_field_of(record, source) || (supply > 1 && !self.nests) {
            return None;
        }
        if supply > demand {
            self.check_order_decides(record, source);
        }
        Some(source)
    }

    pub(super) const fn next_source_of(&self, table: &str, start: usize) -> Option<usize> {
        for_each!(source in start, self.columns.len() => {
            if self.is_free_source(source) && self.columns[source].table.eq_ignore_ascii_case(table) {
                return Some(source);
            }
        });
        None
    }

    /// Values in a tuple use a source up once they have read the columns that stand together at
    /// its start.
    const fn is_free_source(&self, source: usize) -> bool {
        if !self.columns[source].is_of(source) || self.usage[source].taker.is_some() {
            return false;
        }
        for_each!(column in source, self.after_values + 1 => {
            if column == self.columns.len() || !self.columns[column].is_of(source) {
                return false;
            }
        });
        true
    }

    /// How many free sources are of `table`.
    const fn supply(&self, table: &str) -> usize {
        let (mut count, mut start) = (0, 0);
        while let Some(source) = self.next_source_of(table, start) {
            (count, start) = (count + 1, source + 1);
        }
        count
    }

    /// How many structs that name `table` are still to come.
    const fn demand(&self, table: &str) -> usize {
        let mut entered = self.table_struct_count;
        self.demand_in(self.row, table, &mut entered)
    }

    const fn demand_in(&self, shape: &Shape, table: &str, entered: &mut usize) -> usize {
        let mut count = 0;
        match shape {
            Shape::Struct(record) => {
                match record.table {
                    Some(_) if *entered > 0 => *entered -= 1,
                    Some(own) => count += own.eq_ignore_ascii_case(table) as usize,
                    None => {}
                }
                count += self.demand_of_fields(record, table, entered);
            }
            Shape::Tuple(elements) => for_each!(element in elements => {
                if !matches!(element, Shape::Vec(_)) || !self.has_braces() {
                    count += self.demand_in(element, table, entered);
                }
            }),
            Shape::Option(inner) | Shape::Vec(inner) => {
                count = self.demand_in(inner, table, entered)
            }
            Shape::Value { .. } | Shape::Unknown => {}
        }
        count
    }

    const fn demand_of_fields(&self, record: &Struct, table: &str, entered: &mut usize) -> usize {
        let mut count = 0;
        for_each!(field in record.fields => {
            count += match (&field.role, field.shape) {
                (_, Shape::Value { .. }) | (Role::Defaulted, _) => 0,
                (Role::Flattened, Shape::Struct(inner)) => self.demand_of_fields(inner, table, entered),
                (_, Shape::Vec(_)) if self.braces_named(field).is_some() => 0,
                (_, shape) => self.demand_in(shape, table, entered),
            };
        });
        count
    }

    const fn has_a_field_of(&self, record: &Struct, source: usize) -> bool {
        for_each!(field in record.fields => {
            if self.has_column(source, field) {
                return true;
            }
        });
        false
    }

    /// Whether `source` has a column for each value that `record` cannot do without.
    pub(super) const fn could_fill(&self, record: &Struct, source: usize) -> bool {
        for_each!(field in record.fields => {
            let is_filled = match (&field.role, field.shape) {
                (Role::Flattened, Shape::Struct(inner)) => self.could_fill(inner, source),
                (Role::Plain, shape) if shape.is_value() => self.has_column(source, field),
                _ => true,
            };
            if !is_filled {
                return false;
            }
        });
        true
    }

    const fn has_column(&self, source: usize, field: &Field) -> bool {
        for_each!(column in self.columns => {
            if column.key == field.key && column.is_of(source) && field.has_name_of(column) {
                return true;
            }
        });
        false
    }
}
