//! Finds the plan of a statement, and keeps the programs that are made from plans.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use resq_base::patch::{Piece, Plan, Plans, Slot, filter_marks};

use super::explain::query_plan;
use super::link::link;
use super::program::Program;
use super::{Attempt, Maintainer, refuse};
use crate::connection::Connection;
use crate::connection::config::Patching;
use crate::deps::Source;

/// Optional filters can make very many statements of one `stream!`.
const MOST_STATEMENTS: usize = 1024;

#[derive(Default)]
pub(super) struct Programs(Mutex<HashMap<Address, Attempt<Arc<Statement>>>>);

/// That of the descriptor, and the SQL.
type Address = (usize, Box<str>);

/// The plan of one combination of optional filters and sort orders.
pub(super) struct Statement {
    pub plan: Plan,
    /// The index of each optional filter among the pieces, and whether it is kept.
    filters: Vec<(usize, bool)>,
    /// Without folding, and with it.
    programs: Mutex<[Option<Linked>; 2]>,
}

struct Linked {
    /// A program rests on the schema, and on the plan that SQLite has for the user's statement.
    basis: (i64, Vec<(i64, i64, String)>),
    program: Attempt<Arc<Program>>,
}

impl Maintainer {
    /// What can be told without a connection.
    pub(super) fn statement(&self, source: &Source) -> Attempt<Arc<Statement>> {
        if self.patching == Patching::Never {
            return refuse("patching is turned off");
        }
        let Some(descriptor) = source.descriptor() else {
            return refuse("its SQL is made at run time; write it in `stream!`");
        };
        let key = (std::ptr::from_ref(descriptor).addr(), source.sql().into());
        let mut statements = self.programs.0.lock();
        if statements.len() >= MOST_STATEMENTS {
            statements.clear();
        }
        let read = || Statement::read(descriptor.patch, source.sql()).map(Arc::new);
        statements.entry(key).or_insert_with(read).clone()
    }

    /// The program for the snapshot that `connection` is in.
    pub(super) fn program(
        &self,
        connection: &mut Connection,
        source: &Source,
        may_fold: bool,
    ) -> Attempt<Arc<Program>> {
        let statement = self.statement(source)?;
        let basis = (
            connection.schema_version()?,
            query_plan(connection, source.sql())?,
        );
        let known = &mut statement.programs.lock()[usize::from(may_fold)];
        if let Some(known) = known.as_ref().filter(|known| known.basis == basis) {
            return known.program.clone();
        }
        let may_scan = self.patching == Patching::Always;
        let program = link(connection, source, &statement, may_fold, may_scan).map(Arc::new);
        // It may only have been interrupted.
        if !matches!(program, Err(super::Refusal::Failed(_))) {
            let program = program.clone();
            *known = Some(Linked { basis, program });
        }
        program
    }
}

impl Statement {
    fn read(json: &str, sql: &str) -> Attempt<Self> {
        let Ok(Plans { pieces, mut plans }) = serde_json::from_str(json) else {
            return refuse("it has no patch plan; write it in `stream!`");
        };
        let choices = if pieces.is_empty() {
            Vec::new()
        } else if let Some(choices) = choices(&pieces, sql) {
            choices
        } else {
            return refuse("its SQL is not what its patch plan was made for");
        };
        let (mut plan, mut filters) = (0, Vec::new());
        for (index, (piece, choice)) in pieces.iter().zip(choices).enumerate() {
            match piece {
                Piece::Fixed(_) => {}
                Piece::Filter(_) => filters.push((index, choice == 0)),
                Piece::Sort(all) => plan = plan * all.len() + choice,
            }
        }
        Ok(Self {
            plan: plans.swap_remove(plan).or_else(refuse)?,
            filters,
            programs: Mutex::default(),
        })
    }

    /// A whole statement from `body`, which is put together from the plan's SQL.
    pub(super) fn complete(&self, body: &str) -> String {
        let mut sql = format!("{} {body}", self.plan.with);
        for &(piece, is_kept) in &self.filters {
            let [open, close] = filter_marks(piece);
            while let Some((before, rest)) = sql.split_once(&open)
                && let Some((filter, after)) = rest.split_once(&close)
            {
                sql = format!("{before}({}){after}", if is_kept { filter } else { "1" });
            }
        }
        sql
    }

    /// Whether it only counts a whole table. SQLite does that in one instruction, however large.
    pub(super) fn counts_table(&self) -> bool {
        self.plan.parts.iter().any(|part| {
            let only_counts = (part.fold.as_ref()).is_some_and(|fold| fold.slots == [Slot::Rows]);
            only_counts && part.keys.is_empty() && !part.inputs[0].whole.contains(" WHERE ")
        })
    }
}

/// Which text each piece has in `sql`.
fn choices(pieces: &[Piece], sql: &str) -> Option<Vec<usize>> {
    let Some((piece, later)) = pieces.split_first() else {
        return sql.is_empty().then(Vec::new);
    };
    let texts = match piece {
        Piece::Fixed(text) => std::slice::from_ref(text),
        Piece::Filter(texts) => texts,
        Piece::Sort(texts) => &texts[..],
    };
    texts.iter().enumerate().find_map(|(choice, text)| {
        let mut all = choices(later, sql.strip_prefix(text)?)?;
        all.insert(0, choice);
        Some(all)
    })
}
