//! Runs the matcher once for each prepared statement, and keeps its answer.

use std::any::type_name;
use std::sync::{Arc, OnceLock};

use resq_base::Nulls;

use super::Row;
use super::column::{self, Column};
use super::matching::{ColumnShape, Lists, Matcher, Mode, Shape, Subject, Usage};
use crate::error::Result;

/// What a `Reader` follows.
pub(super) struct Plan {
    /// A value has one step, its column. A `default` field has one before that, which is 1 if it
    /// has a column. An `Option` of a struct has its source, and a `Vec` its source and its list,
    /// or `IN_BRACES` and its column.
    pub(super) steps: Vec<usize>,
    /// For each source, the columns that are all NULL exactly when its join found no row.
    pub(super) witnesses: Vec<Vec<usize>>,
    /// For each list, the columns that tell its elements apart. List 0 is the result itself.
    pub(super) identities: Vec<Vec<usize>>,
    /// Whether two lists stand side by side, so that each repeats the other's rows.
    pub(super) rows_repeat: bool,
    pub(super) lists: Lists,
    /// The columns of the structs that a child cannot lack, each with its source and that struct.
    pub(super) required: Vec<(usize, usize, String)>,
    /// What each `DynamicRow` shares.
    pub(super) shared_columns: OnceLock<Arc<[Column]>>,
}

/// The plan of a statement's last row type, for as long as its columns stay the same.
pub(crate) struct KeptPlan {
    /// Stands for the row type. Two types share this address only if they plan alike.
    made_by: MakePlan,
    pub(super) plan: Plan,
}

type MakePlan = fn(&[Column]) -> Result<Plan>;

impl KeptPlan {
    /// `kept` if it is for `T`, or else a new one.
    #[inline]
    pub(super) fn renew<T: Row>(kept: Option<Box<Self>>, columns: &[Column]) -> Result<Box<Self>> {
        let made_by: MakePlan = |columns| Plan::new(type_name::<T>(), T::SHAPE, columns);
        match kept.filter(|kept| std::ptr::fn_addr_eq(kept.made_by, made_by)) {
            Some(kept) => Ok(kept),
            None => made_by(columns).map(|plan| Box::new(Self { made_by, plan })),
        }
    }
}

impl Plan {
    fn new(name: &str, shape: &Shape, columns: &[Column]) -> Result<Self> {
        let columns = column::shapes(columns);
        let (steps, usage, lists) = run_matcher(name, shape, &columns)?;
        let identity = |list: usize| {
            let identifies = |&column: &usize| usage[column].identifies >> list & 1 == 1;
            (0..columns.len()).filter(identifies).collect()
        };
        let required = |(index, usage): (usize, &Usage<'_>)| {
            let holder = usage.taker.filter(|_| usage.is_required)?.describe();
            Some((index, columns[index].source?, holder.as_str().to_owned()))
        };
        Ok(Self {
            steps,
            witnesses: witnesses(&columns),
            identities: (0..lists.count).map(identity).collect(),
            rows_repeat: (1..lists.count)
                .filter(|&list| !lists.is_parent(list))
                .count()
                > 1,
            lists,
            required: usage.iter().enumerate().filter_map(required).collect(),
            shared_columns: OnceLock::new(),
        })
    }
}

/// The steps of a plan, what it makes of each column, and its lists.
pub(super) fn run_matcher<'a>(
    name: &'a str,
    shape: &'a Shape,
    columns: &'a [ColumnShape<'a>],
) -> Result<(Vec<usize>, Vec<Usage<'a>>, Lists)> {
    let (mut steps, mut usage) = (vec![0; shape.steps()], vec![Usage::NONE; columns.len()]);
    match Matcher::run(
        Subject::row(name),
        shape,
        columns,
        &mut usage,
        Mode::Planning(&mut steps),
    ) {
        Ok(lists) => Ok((steps, usage, lists)),
        Err(mismatch) => Err(mismatch.into_error()),
    }
}

/// One NOT NULL column is enough. Run-time SQL has none that is known, and tests them all.
fn witnesses(columns: &[ColumnShape<'_>]) -> Vec<Vec<usize>> {
    let mut witnesses = vec![Vec::new(); columns.len()];
    for (index, column) in columns.iter().enumerate() {
        let Some(source) = column.source else {
            continue;
        };
        match column.nulls {
            Nulls::Never | Nulls::IfUnmatched => witnesses[source] = vec![index],
            Nulls::Unknown => witnesses[source].push(index),
            Nulls::Possible => {}
        }
    }
    witnesses
}
