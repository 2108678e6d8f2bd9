//! FROM clauses: which of their items may lack a row.
//!
//! Each item and each join has a term that says it has a row. A join adds rules between those
//! terms and its condition, so that a test in WHERE can turn an outer join into an inner one.

use std::rc::Rc;

use super::Analysis;
use super::domain::Class;
use super::facts::{Facts, Rule, Term, Terms};
use super::relation::SEARCHED;
use super::scope::{Column, Scope};
use crate::bind::{Expr, ExprKind, FromItem, Join, Joins, Literal, ScopeId, SourceId, with_stack};

/// One item, or several that are joined.
#[derive(Clone, Copy)]
pub(super) struct Side {
    /// The term that says it has a row.
    pub row: Term,
    pub never_empty: bool,
}

/// The state of one FROM clause.
struct Builder {
    scope: ScopeId,
    rules: Vec<Rc<Rule>>,
    /// The position of the next source.
    position: usize,
}

impl<'q> Analysis<'q, '_> {
    /// The rows of the FROM clause of the SELECT `scope`, and the rules that hold for them.
    pub(super) fn from(
        &mut self,
        from: Option<&'q Joins>,
        scope: ScopeId,
        outer: &Scope,
    ) -> Option<(Side, Vec<Rc<Rule>>)> {
        let mut builder = Builder {
            scope,
            rules: Vec::new(),
            position: 0,
        };
        let side = match from {
            Some(joins) => self.joins(joins, &mut builder, outer)?,
            None => Side {
                row: self.fresh_term(),
                never_empty: true,
            },
        };
        Some((side, builder.rules))
    }

    fn joins(&mut self, joins: &'q Joins, builder: &mut Builder, outer: &Scope) -> Option<Side> {
        let (first, rest) = joins.items.split_first().filter(|_| !joins.is_uncertain)?;
        let mut left = self.side(&first.item, builder, outer)?;
        let mut conditions = Vec::new();
        for join in rest {
            let right = self.side(&join.item, builder, outer)?;
            conditions.extend(join.on.as_ref().map(|on| (on, [left.row, right.row])));
            left = self.join(left, right, join, &mut builder.rules)?;
        }
        // Conditions and arguments can read any item, so they come after all the items.
        let scope = self.enter(builder.scope, outer);
        for (condition, rows) in conditions {
            let holds = self.filter(Some(condition), &scope)?;
            builder.rules.push(Rule::given_both(rows, holds));
        }
        for join in &joins.items {
            if let FromItem::Source(id) = join.item {
                builder.rules.extend(self.table_arguments(id, &scope)?);
            }
        }
        Some(left)
    }

    fn side(&mut self, item: &'q FromItem, builder: &mut Builder, outer: &Scope) -> Option<Side> {
        let id = match item {
            FromItem::Source(id) => *id,
            FromItem::Nested(joins) => return with_stack(|| self.joins(joins, builder, outer)),
        };
        let relation = self.relation(id, outer)?;
        builder.position += 1;
        Some(Side {
            never_empty: relation.never_empty,
            row: self.open(id, relation, builder.position - 1)?,
        })
    }

    /// Types the arguments of a table-valued function by the hidden columns that take them.
    /// Returns a rule for each one that searches a full-text table.
    pub(super) fn table_arguments(&mut self, id: SourceId, scope: &Scope) -> Option<Vec<Rc<Rule>>> {
        let source = &self.tree.sources[id];
        let hidden = (0..source.columns.len()).filter(|index| source.columns[*index].hidden);
        let mut rules = Vec::new();
        for (argument, index) in source.arguments.iter().zip(hidden) {
            let column = self.column(id.column(index))?;
            // The untyped arguments of SQLite's own functions are JSON, paths and names.
            let class = Some(column.domain.class).filter(|class| *class != Class::Any);
            self.operand(argument, class.unwrap_or(Class::Text), scope)?;
            if column.is_search {
                rules.push(Rule::new(column.row, column.row.with(SEARCHED)));
            }
        }
        Some(rules)
    }

    fn join(
        &mut self,
        left: Side,
        right: Side,
        join: &Join,
        rules: &mut Vec<Rc<Rule>>,
    ) -> Option<Side> {
        let row = self.fresh_term();
        let sides = [left.row, right.row];
        let mut equal = Terms::default();
        let mut coalesced = Vec::new();
        for [ours, theirs] in &join.using {
            let (ours, theirs) = (self.column(*ours)?, self.column(*theirs)?);
            self.parameters.join(&ours.domain, &theirs.domain);
            self.suspect_comparison(&ours.domain, &theirs.domain);
            self.place_suspicion(join.span);
            for column in [&ours, &theirs].into_iter().filter(|c| !c.volatile) {
                equal.insert(column.term);
                equal.add(&column.present);
            }
            if join.coalesced.is_some() {
                coalesced.push(self.coalesced([&ours, &theirs], sides, row, rules));
            }
        }
        if let Some(id) = join.coalesced {
            self.columns[id.0] = coalesced;
        }

        let always_matches = join.using.is_empty() && join.on.as_ref().is_none_or(is_true);
        let (keeps_left, keeps_right) =
            (join.kind.right_is_nullable(), join.kind.left_is_nullable());
        let never_empty = (left.never_empty && keeps_left)
            || (right.never_empty && keeps_right)
            || (left.never_empty && right.never_empty && always_matches);
        let may_lack_left = keeps_right && !(always_matches && left.never_empty);
        let may_lack_right = keeps_left && !(always_matches && right.never_empty);
        let required = match (may_lack_left, may_lack_right) {
            (false, false) => Terms::from_iter(sides),
            (false, true) => left.row.into(),
            (true, false) => right.row.into(),
            (true, true) => (given(left.row, rules).known()).or(given(right.row, rules).known()),
        };
        rules.extend([
            Rule::new(row, required),
            Rule::new(left.row, row),
            Rule::new(right.row, row),
            Rule::given_both(sides, equal),
        ]);
        Some(Side { row, never_empty })
    }

    /// The column that FULL JOIN makes of two that USING names.
    fn coalesced(
        &mut self,
        [left, right]: [&Column; 2],
        sides: [Term; 2],
        row: Term,
        rules: &mut Vec<Rc<Rule>>,
    ) -> Rc<Column> {
        let term = self.fresh_term();
        let premises = [left.term, left.witness, right.term, right.witness];
        rules.extend(premises.map(|premise| Rule::new(premise, term)));
        if (sides.iter()).all(|&side| given(side, rules).knows(term)) {
            rules.push(Rule::new(row, term));
        }
        let mut domain = left.domain.clone();
        domain.include(&right.domain);
        Rc::new(Column {
            domain,
            is_search: false,
            volatile: left.volatile || right.volatile,
            term,
            row,
            witness: term,
            present: row.into(),
            position: None,
        })
    }
}

/// What holds wherever `side` has a row.
fn given(side: Term, rules: &[Rc<Rule>]) -> Facts {
    Facts::default().extend(rules, &side.into())
}

fn is_true(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Literal(Literal::Boolean(truth)) => *truth,
        ExprKind::Literal(Literal::Number(digits)) => digits == "1",
        _ => false,
    }
}
