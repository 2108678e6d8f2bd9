//! Cuts a template into the pieces that are put together at run time.

use std::ops::Range;

use super::Template;
use super::assignments::SetList;
use super::braces::{Braces, Optional, Role};
use super::render::{NO_FILTER, Variant};

/// A piece of SQL that is put together at run time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    /// Always the same.
    Fixed(String),
    /// An optional filter or assignment, or what makes an UPDATE with no assignment do nothing.
    Optional {
        /// What must all be on for it to be kept.
        switches: Vec<Switch>,
        /// Its SQL when it is kept.
        kept: String,
        /// Its SQL when it is dropped.
        dropped: String,
    },
    /// The start of an assignment in a SET list that has optional ones. If the assignment is kept,
    /// this is a comma unless it is the first, and [`Switch::Assigned`] is on from here.
    Separator {
        /// The index of the SET list.
        list: usize,
        /// What must all be on for the assignment to be kept.
        switches: Vec<Switch>,
    },
    /// A sort order.
    Sort {
        /// The index of the argument that chooses.
        argument: usize,
        /// The SQL of each choice.
        choices: Vec<String>,
    },
}

/// Something that is on or off at run time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    /// The argument of the placeholder with this number is `Some`.
    Given(usize),
    /// The flag with this number is true.
    Flag(usize),
    /// The SET list with this index has kept an assignment so far.
    Assigned(usize),
}

/// A segment, and the bytes of the user's text that it replaces.
type Hole = (Range<usize>, Segment);

impl Template<'_> {
    /// The pieces to put together at run time; none if the SQL never varies.
    pub(crate) fn segments(&self) -> Vec<Segment> {
        let braces = self.braces.iter();
        let mut holes: Vec<Hole> = (braces.map(|b| (b.range().clone(), self.segment(b)))).collect();
        for (index, list) in self.set_lists.iter().enumerate() {
            holes.extend(self.set_list_holes(index, list));
        }
        holes.sort_by_key(|(range, _)| (range.start, range.end));

        let (mut segments, mut position) = (Vec::new(), 0);
        for (range, segment) in holes {
            if position < range.start {
                segments.push(Segment::Fixed(self.spell(position..range.start, None)));
            }
            segments.push(segment);
            position = range.end;
        }
        if position > 0 && position < self.sql.len() {
            segments.push(Segment::Fixed(self.spell(position..self.sql.len(), None)));
        }
        segments
    }

    pub(super) fn segment(&self, braces: &Braces) -> Segment {
        match braces {
            Braces::Optional(optional) => Segment::Optional {
                switches: optional.switches.clone(),
                kept: self.spell(optional.range.clone(), None),
                dropped: match optional.role {
                    Role::Filter => NO_FILTER.to_owned(),
                    Role::Assignment { .. } => " ".to_owned(),
                },
            },
            Braces::Sort { range, argument } => Segment::Sort {
                argument: *argument,
                choices: (0..self.arguments[*argument].choices.len())
                    .map(|choice| self.spell(range.clone(), Some((*argument, choice))))
                    .collect(),
            },
        }
    }

    fn set_list_holes(&self, index: usize, list: &SetList) -> Vec<Hole> {
        let optionals: Vec<_> = (list.items.iter())
            .map(|item| self.optionals().find(|each| each.range == item.range))
            .collect();
        if optionals.iter().all(Option::is_none) {
            return Vec::new();
        }
        let mut holes = Vec::new();
        for (item, optional) in list.items.iter().zip(&optionals) {
            let switches = optional.map_or_else(Vec::new, |each| each.switches.clone());
            let list = index;
            holes.push((item.comma.clone(), Segment::Separator { list, switches }));
        }
        if let Some(all) = optionals.into_iter().collect::<Option<Vec<_>>>() {
            holes.extend(guard(index, list, all[0]));
        }
        holes
    }

    pub(super) fn spell(&self, range: Range<usize>, choice: Option<(usize, usize)>) -> String {
        let variant = Variant {
            choice,
            ..Variant::AT_RUN_TIME
        };
        self.render_range(range, variant).sql
    }
}

/// SQL has no empty SET list. So when every assignment is dropped, the statement gets one that
/// stands in, and a condition that no row meets.
fn guard(index: usize, list: &SetList, first: &Optional) -> Vec<Hole> {
    let when_empty = |at: usize, sql: &str| {
        let segment = Segment::Optional {
            switches: vec![Switch::Assigned(index)],
            kept: String::new(),
            dropped: sql.to_owned(),
        };
        (at..at, segment)
    };
    let stand_in = when_empty(list.end, &first.role.unknown());
    match list.after_where {
        Some(start) => vec![
            stand_in,
            when_empty(start, " 0 AND ("),
            when_empty(list.condition_end, ")"),
        ],
        None => vec![stand_in, when_empty(list.condition_end, " WHERE 0 ")],
    }
}
