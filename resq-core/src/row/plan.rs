//! Runs the matcher once for each prepared statement, and keeps its answer.

use std::any::type_name;

use resq_base::Nulls;

use super::Row;
use super::column::{self, Column};
use super::matching::{ColumnShape, Matcher, Shape, Usage};
use crate::error::Result;

/// What a `Reader` follows.
pub(super) struct Plan {
    /// A value has one step, its column. A `default` field has one before that, which is 1 if it
    /// has a column. An `Option` of a struct has its source, and a `Vec` its source and its list.
    pub(super) steps: Vec<usize>,
    /// For each source, the columns that are all NULL exactly when its join found no row.
    pub(super) witnesses: Vec<Vec<usize>>,
    /// For each list, the columns that tell its elements apart. List 0 is the result itself.
    pub(super) identities: Vec<Vec<usize>>,
    /// Whether two lists stand side by side, so that each repeats the other's rows.
    pub(super) rows_repeat: bool,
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
        let (mut usage, mut steps) = (vec![Usage::NONE; columns.len()], vec![0; shape.steps()]);
        if let Some(mismatch) = Matcher::run((name, shape), &columns, None, &mut usage, &mut steps)
        {
            return Err(mismatch.into_error());
        }
        let identity = |list: usize| {
            let identifies = |&column: &usize| usage[column].identifies >> list & 1 == 1;
            (0..columns.len()).filter(identifies).collect()
        };
        let lists = shape.lists();
        Ok(Self {
            steps,
            witnesses: witnesses(&columns),
            identities: (0..=lists.all).map(identity).collect(),
            rows_repeat: lists.innermost > 1,
        })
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
