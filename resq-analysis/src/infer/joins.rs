//! FROM clauses: which names they offer, and which items may lack a row.
//!
//! Each item and each join has a term that says it has a row. A join adds rules between those
//! terms and its condition, so that a test in WHERE can turn an outer join into an inner one.

use std::rc::Rc;
use std::sync::Arc;

use sqlparser::ast::{
    Expr, FunctionArg, Join, JoinConstraint, JoinOperator, ObjectName, SelectItem, TableAlias,
    TableFactor, TableWithJoins, Value as Literal,
};

use super::calls::argument;
use super::domain::Class;
use super::facts::{Facts, Rule, Term, Terms};
use super::relation::{Relation, SEARCHED, Visibility};
use super::scope::{Column, Item, Scope, Sources, same_name, unqualified};
use super::using::{Operand, nested_star, shared_names, star};
use super::{Analysis, Followed};
use crate::parse::with_stack;

/// An analysed FROM clause.
pub(super) struct Joined {
    pub sources: Rc<Sources>,
    /// The term that says it has a row.
    pub row: Term,
    pub rules: Vec<Rc<Rule>>,
    pub never_empty: bool,
}

/// One item, or several that are joined.
struct Side {
    sources: Sources,
    row: Term,
    never_empty: bool,
}

/// Which sides of a join may lack a row.
#[derive(Clone, Copy, Default)]
struct Optional {
    left: bool,
    right: bool,
}

/// The state of one FROM clause or one pair of parentheses in it.
#[derive(Default)]
struct Builder<'q> {
    rules: Vec<Rc<Rule>>,
    /// Each ON condition, and the sides that have rows where it holds. Like the arguments below
    /// it may name any item, so it waits until all are known.
    conditions: Vec<(&'q Expr, [Term; 2])>,
    /// Each argument of a table-valued function, and the hidden column that takes it.
    arguments: Vec<(&'q Expr, Rc<Column>)>,
    /// The number of the next item.
    next_source: usize,
}

impl<'q> Analysis<'q, '_> {
    pub(super) fn joined(
        &mut self,
        from: &'q [TableWithJoins],
        aliases: &'q [SelectItem],
        outer: &Scope<'q>,
    ) -> Followed<Joined> {
        let mut builder = Builder::default();
        let side = match from {
            [] => Side {
                sources: Sources::default(),
                row: self.fresh_term(),
                never_empty: true,
            },
            [tables] => self.join_all(tables, false, &mut builder, outer)?,
            _ => return None,
        };
        let sources = Rc::new(side.sources);
        self.add_conditions(&mut builder, &sources, aliases, outer)?;
        Some(Joined {
            sources,
            row: side.row,
            rules: builder.rules,
            never_empty: side.never_empty,
        })
    }

    fn add_conditions(
        &mut self,
        builder: &mut Builder<'q>,
        sources: &Rc<Sources>,
        aliases: &'q [SelectItem],
        outer: &Scope<'q>,
    ) -> Followed<()> {
        let mut scope = self.enter(outer, Rc::clone(sources), &[]);
        scope.aliases = aliases;
        for (condition, rows) in builder.conditions.drain(..) {
            let holds = self.filter(Some(condition), &scope)?;
            builder.rules.push(Rule::given_both(rows, holds));
        }
        for (argument, column) in builder.arguments.drain(..) {
            self.table_argument(argument, column.domain.class, &scope)?;
            if column.visibility == Visibility::Search {
                (builder.rules).push(Rule::new(column.row, column.row.with(SEARCHED)));
            }
        }
        Some(())
    }

    /// The untyped arguments of SQLite's table-valued functions are JSON, paths and names.
    pub(super) fn table_argument(
        &mut self,
        argument: &'q Expr,
        class: Class,
        scope: &Scope<'q>,
    ) -> Followed<()> {
        let class = match class {
            Class::Any => Class::Text,
            class => class,
        };
        self.operand(argument, class, scope).map(drop)
    }

    fn join_all(
        &mut self,
        tables: &'q TableWithJoins,
        is_nested: bool,
        builder: &mut Builder<'q>,
        outer: &Scope<'q>,
    ) -> Followed<Side> {
        let (first, joins) = flatten(tables);
        let mut left = self.side(first, builder, outer)?;
        let mut operands = vec![Operand {
            star: std::mem::take(&mut left.sources.star),
            ..Operand::default()
        }];
        for join in joins {
            let (optional, constraint) = classify(&join.join_operator)?;
            let mut right = self.side(&join.relation, builder, outer)?;
            let using = shared_names(constraint, &left.sources, &right.sources)?;
            let star = std::mem::take(&mut right.sources.star);
            left = self.join(left, right, optional, constraint, &using, builder)?;
            operands.push(Operand {
                star,
                using,
                left_is_optional: optional.left,
            });
        }
        let expand = if is_nested { nested_star } else { star };
        left.sources.star = expand(&left.sources.columns, &operands)?;
        Some(left)
    }

    fn side(
        &mut self,
        factor: &'q TableFactor,
        builder: &mut Builder<'q>,
        outer: &Scope<'q>,
    ) -> Followed<Side> {
        let (relation, name, arguments) = match factor {
            TableFactor::Table {
                name, alias, args, ..
            } => (
                self.named_relation(name, outer)?,
                alias_name(alias).or(unqualified(name)),
                args.as_ref().map_or(&[][..], |args| &args.args),
            ),
            TableFactor::Derived {
                subquery, alias, ..
            } => {
                let relation = Arc::new(self.query(subquery, outer)?.relation);
                (relation, alias_name(alias), &[] as &[FunctionArg])
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => {
                let name = alias_name(alias);
                return with_stack(|| self.nested(table_with_joins, name, builder, outer));
            }
            _ => return None,
        };
        let row = self.fresh_term();
        let item = self.item(name, &relation, row, builder.next_source)?;
        builder.next_source += 1;
        let hidden = (item.columns.iter()).filter(|column| !column.is_shown());
        for (given, column) in arguments.iter().zip(hidden) {
            (builder.arguments).push((argument(given)?, Rc::clone(column)));
        }
        Some(Side {
            sources: Sources::single(item),
            row,
            never_empty: relation.never_empty,
        })
    }

    /// The common table, table or view called `name`.
    pub(super) fn named_relation(
        &mut self,
        name: &ObjectName,
        scope: &Scope<'q>,
    ) -> Followed<Arc<Relation>> {
        let relation = match scope.cte(name) {
            Some(cte) => self.cte_relation(&cte, scope)?,
            None => Relation::of(self.schema, self.table(name)?),
        };
        self.volatile_count += u64::from(relation.volatile);
        Some(relation)
    }

    /// A join in parentheses, whose conditions see only its own items.
    fn nested(
        &mut self,
        tables: &'q TableWithJoins,
        name: Option<&str>,
        builder: &mut Builder<'q>,
        outer: &Scope<'q>,
    ) -> Followed<Side> {
        let mut inner = Builder {
            next_source: builder.next_source,
            ..Builder::default()
        };
        let mut side = self.join_all(tables, true, &mut inner, outer)?;
        let sources = Rc::new(side.sources);
        self.add_conditions(&mut inner, &sources, &[], outer)?;
        side.sources = Rc::into_inner(sources)?;
        side.sources.items.push(Item {
            name: name.map(str::to_owned),
            columns: side.sources.columns.clone(),
            rowid: None,
        });
        builder.rules.append(&mut inner.rules);
        builder.next_source = inner.next_source;
        Some(side)
    }

    fn join(
        &mut self,
        mut left: Side,
        mut right: Side,
        mut optional: Optional,
        constraint: &'q JoinConstraint,
        using: &[Arc<str>],
        builder: &mut Builder<'q>,
    ) -> Followed<Side> {
        let row = self.fresh_term();
        let sides = [left.row, right.row];
        let mut equal = Terms::default();
        for name in using {
            let ours = position(&left.sources.columns, name)?;
            let theirs = position(&right.sources.columns, name)?;
            let (ours, theirs) = (
                &mut left.sources.columns[ours],
                right.sources.columns.remove(theirs),
            );
            for column in [&*ours, &theirs].into_iter().filter(|c| !c.volatile) {
                equal.insert(column.term);
                equal.add(&column.present);
            }
            if optional.left && optional.right {
                *ours = self.coalesced([ours, &theirs], sides, row, &mut builder.rules);
            } else if optional.left {
                *ours = theirs;
            }
        }
        if let JoinConstraint::On(condition) = constraint {
            builder.conditions.push((condition, sides));
        }

        let always_matches = using.is_empty() && is_unconditional(constraint);
        let never_empty = (left.never_empty && optional.right)
            || (right.never_empty && optional.left)
            || (left.never_empty && right.never_empty && always_matches);
        optional.left &= !(always_matches && left.never_empty);
        optional.right &= !(always_matches && right.never_empty);
        let required = required_rows(sides, optional, &builder.rules);
        builder.rules.extend([
            Rule::new(row, required),
            Rule::new(left.row, row),
            Rule::new(right.row, row),
            Rule::given_both(sides, equal),
        ]);
        left.sources.items.append(&mut right.sources.items);
        left.sources.columns.append(&mut right.sources.columns);
        Some(Side {
            sources: left.sources,
            row,
            never_empty,
        })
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
            name: Arc::clone(&left.name),
            domain,
            visibility: Visibility::Shown,
            volatile: left.volatile || right.volatile,
            term,
            row,
            witness: term,
            present: row.into(),
            source: None,
        })
    }
}

/// What holds wherever `side` has a row.
fn given(side: Term, rules: &[Rc<Rule>]) -> Facts {
    Facts::default().extend(rules, &side.into())
}

/// What holds wherever a join has a row.
fn required_rows([left, right]: [Term; 2], optional: Optional, rules: &[Rc<Rule>]) -> Terms {
    match (optional.left, optional.right) {
        (false, false) => Terms::from_iter([left, right]),
        (false, true) => left.into(),
        (true, false) => right.into(),
        (true, true) => given(left, rules).known().or(given(right, rules).known()),
    }
}

/// SQLite ignores parentheses around the first operand.
fn flatten(tables: &TableWithJoins) -> (&TableFactor, Vec<&Join>) {
    let mut first = &tables.relation;
    let mut joins: Vec<_> = tables.joins.iter().collect();
    while let TableFactor::NestedJoin {
        table_with_joins: inner,
        alias: None,
    } = first
    {
        joins.splice(0..0, &inner.joins);
        first = &inner.relation;
    }
    (first, joins)
}

fn classify(operator: &JoinOperator) -> Followed<(Optional, &JoinConstraint)> {
    let (left, right, constraint) = match operator {
        JoinOperator::Join(constraint) => (false, false, constraint),
        JoinOperator::Left(constraint) => (false, true, constraint),
        JoinOperator::Right(constraint) => (true, false, constraint),
        JoinOperator::FullOuter(constraint) => (true, true, constraint),
        _ => return None,
    };
    Some((Optional { left, right }, constraint))
}

fn is_unconditional(constraint: &JoinConstraint) -> bool {
    match constraint {
        JoinConstraint::On(Expr::Value(literal)) => match &literal.value {
            Literal::Boolean(value) => *value,
            Literal::Number(digits, _) => digits == "1",
            _ => false,
        },
        JoinConstraint::On(_) => false,
        _ => true,
    }
}

pub(super) fn alias_name(alias: &Option<TableAlias>) -> Option<&str> {
    alias.as_ref().map(|alias| alias.name.value.as_str())
}

fn position(columns: &[Rc<Column>], name: &str) -> Option<usize> {
    columns
        .iter()
        .position(|column| same_name(&column.name, name))
}
