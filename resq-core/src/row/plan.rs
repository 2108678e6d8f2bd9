//! Decides, once for each prepared statement, which column each field is read from.

use std::any::type_name;
use std::mem;

use resq_base::Nulls;

use super::Row;
use super::column::{Column, Origin};
use super::sources;
use crate::error::{Error, ErrorKind, Result};

/// How a value finds its column.
#[derive(Clone, Copy)]
pub enum Place {
    /// By position.
    Next,
    /// By the name of the column, and that name's `field_key`.
    Named(&'static str, u64),
    /// For a struct: as if its fields were those of the struct around it.
    Flattened,
}

/// What a `Reader` follows.
#[derive(Default)]
pub(super) struct Plan {
    /// For a value, its column. For an `Option` of a struct or a `Vec`, an index into `witnesses`,
    /// and for a `Vec` then one into `lists`. For a `default` field, whether it has a column.
    pub(super) steps: Vec<usize>,
    /// Sets of columns that are all NULL when a join found no row.
    pub(super) witnesses: Vec<Vec<usize>>,
    /// The outermost list, which is the result itself, comes last.
    pub(super) lists: Vec<List>,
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
        let made_by: MakePlan = Planner::plan::<T>;
        match kept.filter(|kept| std::ptr::fn_addr_eq(kept.made_by, made_by)) {
            Some(kept) => Ok(kept),
            None => made_by(columns).map(|plan| Box::new(Self { made_by, plan })),
        }
    }
}

/// A `Vec` that rows are gathered into.
pub(super) struct List {
    /// The columns that tell its elements apart.
    pub(super) identity: Vec<usize>,
    /// Whether its elements hold lists too.
    pub(super) has_children: bool,
}

/// Makes a plan.
///
/// A type with no struct inside it sees the whole result. Otherwise each struct claims the next
/// free source as soon as one of its fields is found there. Its other fields come from that source
/// or from expressions and renamed columns, and for the outermost struct from any column.
pub struct Planner<'a> {
    columns: &'a [Column],
    plan: Plan,
    /// The columns of each source; none unless the type nests.
    sources: Vec<Vec<usize>>,
    /// The columns of the sources that structs have claimed.
    claimed: Vec<usize>,
    /// The columns that fields read from outside their struct's source.
    borrowed: Vec<usize>,
    /// The columns before this one have been taken or passed over.
    position: usize,
    /// The source that the current struct has claimed.
    own: Option<usize>,
    /// How many structs, tuples, options and lists enclose the current place.
    depth: usize,
    /// The identity of the list being planned, if the type has lists.
    identity: Option<Vec<usize>>,
}

impl<'a> Planner<'a> {
    fn plan<T: Row>(columns: &[Column]) -> Result<Plan> {
        let mut planner = Planner {
            columns,
            plan: Plan::default(),
            sources: if T::NESTS {
                sources::split(columns)
            } else {
                Vec::new()
            },
            claimed: Vec::new(),
            borrowed: Vec::new(),
            position: 0,
            own: None,
            depth: 0,
            identity: T::GATHERS.then(Vec::new),
        };
        T::plan(&mut planner, Place::Next)?;
        if !T::NESTS && (1..columns.len()).contains(&planner.position) {
            let reason = format!("`{}` has no place for it", type_name::<T>());
            return Err(Error::decode(&columns[planner.position].name, reason));
        }
        planner.finish_list::<T>(None);
        Ok(planner.plan)
    }

    /// Plans a derived struct.
    #[inline]
    pub fn record(
        &mut self,
        place: Place,
        fields: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match place {
            Place::Flattened => fields(self),
            Place::Next | Place::Named(..) => self.enclosed(fields),
        }
    }

    /// Plans a field that takes its default if its column is missing.
    pub fn or_default<T: Row>(&mut self, name: &'static str, key: u64) -> Result<()> {
        let present = !T::IS_VALUE || self.find(name, key)?.is_some();
        self.plan.steps.push(usize::from(present));
        if present {
            return T::plan(self, Place::Named(name, key));
        }
        self.plan.steps.extend(std::iter::repeat_n(0, T::STEPS));
        Ok(())
    }

    #[inline]
    pub(super) fn enclosed(&mut self, plan: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = self.own.take();
        self.depth += 1;
        plan(self)?;
        self.depth -= 1;
        self.own = outer;
        Ok(())
    }

    pub(super) fn value(&mut self, place: Place) -> Result<()> {
        let column = match place {
            Place::Next | Place::Flattened => self.take_next()?,
            Place::Named(name, key) => (self.find(name, key)?)
                .ok_or_else(|| Error::decode(name, "the result has no such column"))?,
        };
        self.plan.steps.push(column);
        if let Some(identity) = &mut self.identity {
            identity.push(column);
        }
        Ok(())
    }

    /// Plans a `T` that is there only in rows where the next source matched.
    pub(super) fn optional<T: Row>(&mut self) -> Result<()> {
        self.witness::<T>()?;
        self.enclosed(|planner| T::plan(planner, Place::Next))
    }

    /// Plans a `Vec<T>`.
    pub(super) fn list<T: Row>(&mut self) -> Result<()> {
        self.witness::<T>()?;
        let step = self.plan.steps.len();
        self.plan.steps.push(0);
        let outer = self.identity.replace(Vec::new());
        self.enclosed(|planner| T::plan(planner, Place::Next))?;
        self.plan.steps[step] = self.plan.lists.len();
        self.finish_list::<T>(outer);
        Ok(())
    }

    #[inline]
    fn finish_list<T: Row>(&mut self, outer: Option<Vec<usize>>) {
        if let Some(mut identity) = mem::replace(&mut self.identity, outer) {
            identity.sort_unstable();
            identity.dedup();
            self.plan.lists.push(List {
                identity,
                has_children: T::GATHERS,
            });
        }
    }

    fn witness<T>(&mut self) -> Result<()> {
        let name = type_name::<T>();
        let Some(source) = self.next_source() else {
            return Err(mismatch(format!(
                "no table's columns are left for `{name}`"
            )));
        };
        let own = &self.sources[source];
        self.position = self.position.max(own[0]);
        let tells = |&&index: &&usize| self.columns[index].nulls != Nulls::Possible;
        let witnesses = match (own.iter().find(tells), &self.columns[own[0]].origin) {
            (Some(&witness), _) => vec![witness],
            (None, Origin::Table(_)) => own.clone(),
            (None, _) => {
                let reason = format!("no column tells whether the join found a `{name}`");
                return Err(mismatch(reason));
            }
        };
        self.plan.steps.push(self.plan.witnesses.len());
        self.plan.witnesses.push(witnesses);
        Ok(())
    }

    fn take_next(&mut self) -> Result<usize> {
        let column = (self.position..self.columns.len())
            .find(|column| !self.claimed.contains(column) && !self.borrowed.contains(column))
            .ok_or_else(|| mismatch("the result has too few columns for the row type".into()))?;
        self.position = column + 1;
        Ok(column)
    }

    /// A source is used up once the columns that stand together at its start are.
    fn next_source(&self) -> Option<usize> {
        self.sources.iter().position(|own| {
            let together = (own[0]..)
                .zip(own)
                .take_while(|(next, column)| next == *column);
            own[0] + together.count() > self.position && !self.claimed.contains(&own[0])
        })
    }

    fn find(&mut self, name: &str, key: u64) -> Result<Option<usize>> {
        if let Some(source) = self.own.or_else(|| self.next_source())
            && let own = self.sources[source].iter().copied()
            && let Some(column) = self.only(own, name, key)?
        {
            self.claim(source);
            return Ok(Some(column));
        }
        // Before a claim, a renamed column could give a struct the presence of the wrong source.
        let visible = |&index: &usize| {
            let column = &self.columns[index];
            self.depth == 1 || column.is_expression() || (column.is_renamed && self.own.is_some())
        };
        let found = self.only((0..self.columns.len()).filter(visible), name, key)?;
        self.borrowed.extend(found);
        Ok(found)
    }

    fn claim(&mut self, source: usize) {
        if self.own.replace(source).is_none() {
            let own = &self.sources[source];
            self.position = self.position.max(own[0]);
            self.claimed.extend(own);
            // A selected key tells two parents apart even if no field reads it.
            if let Some(identity) = &mut self.identity {
                identity.extend(own);
            }
        }
    }

    fn only(
        &self,
        candidates: impl Iterator<Item = usize>,
        name: &str,
        key: u64,
    ) -> Result<Option<usize>> {
        let mut matches = candidates.filter(|&index| self.columns[index].key == key);
        match (matches.next(), matches.next()) {
            (_, Some(_)) => Err(Error::decode(name, "several columns have this name")),
            (column, None) => Ok(column),
        }
    }
}

#[cold]
fn mismatch(message: String) -> Error {
    Error::new(ErrorKind::Decode, message)
}
