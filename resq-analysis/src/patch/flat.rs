//! One term of a statement, with the views and subqueries of its FROM clause merged into it.

use std::collections::HashMap;

use resq_base::lexer::tokens;
use resq_base::patch::{Collation, SortOrder};

use super::render::{is_aggregate, is_subquery};
use super::survey::Survey;
use super::{Planned, decline};
use crate::bind::*;
use crate::schema::{Table, TableKind};

const MOST_TERMS: usize = 16;

pub(super) struct Flat<'t> {
    pub tree: &'t Tree<'t>,
    pub survey: &'t Survey,
    pub query: &'t Query,
    /// How many placeholders the user's SQL has.
    pub arguments: usize,
    /// The SELECT that gives the result's columns.
    pub top: &'t Select,
    /// The sources that are merged in, each with the SELECT that its columns stand for.
    pub merged: HashMap<SourceId, &'t Select>,
    pub items: Vec<Item<'t>>,
    /// What WHERE and the inner joins ask for.
    pub filters: Vec<Condition<'t>>,
    /// The SELECT that has the aggregates or DISTINCT.
    pub grouped: Option<&'t Select>,
    pub having: Vec<Condition<'t>>,
    pub order: &'t [OrderTerm<Expr>],
    /// Whether `order` is written in the query of `grouped`, and not around it.
    pub is_sorted_with_groups: bool,
    pub limit: Option<&'t Limit<Expr>>,
    /// A subquery has an ORDER BY that SQLite may or may not heed.
    pub has_inner_order: bool,
    pub unites_below_groups: bool,
    /// The one UNION ALL that is taken apart, and the term of it that this stands for.
    pub union: Option<(&'t Query, &'t Select)>,
    term: usize,
}

/// A table, or a subquery that cannot be merged.
pub(super) struct Item<'t> {
    pub source: SourceId,
    /// The conditions of its LEFT JOIN.
    pub on: Option<Vec<Condition<'t>>>,
    pub is_cross_joined: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Condition<'t> {
    Written(&'t Expr),
    /// From USING or NATURAL.
    Equal([ColumnRef; 2]),
}

impl<'t> Condition<'t> {
    /// The conjuncts of a clause.
    pub(super) fn of(clause: &'t Option<Expr>) -> Vec<Self> {
        (clause.iter().flat_map(Expr::conjuncts).map(Self::Written)).collect()
    }

    pub(super) fn of_join(join: &'t Join) -> Vec<Self> {
        [
            Self::of(&join.on),
            join.using.iter().copied().map(Self::Equal).collect(),
        ]
        .concat()
    }

    /// Its two sides, if it says that one column equals another.
    pub(super) fn equal_columns(self) -> Option<[ColumnRef; 2]> {
        match self {
            Self::Equal(columns) => Some(columns),
            Self::Written(expr) => match &expr.kind {
                ExprKind::Operation(Operator::Compare(Comparator::Eq), sides) => {
                    Some([sides[0].column()?, sides[1].column()?])
                }
                _ => None,
            },
        }
    }
}

impl<'t> Flat<'t> {
    /// One for each term of the statement's UNION ALL, or just one.
    pub(super) fn all(
        tree: &'t Tree<'t>,
        survey: &'t Survey,
        query: &'t Query,
        arguments: usize,
    ) -> Planned<Vec<Self>> {
        if !is_union_all(query) {
            return decline(
                "it has UNION, INTERSECT, EXCEPT or VALUES; UNION ALL and EXISTS can be patched",
            );
        }
        let of_term = |term| {
            let mut flat = Self {
                tree,
                survey,
                query,
                arguments,
                top: query.selects().next().expect("a query has a term"),
                merged: HashMap::new(),
                items: Vec::new(),
                filters: Vec::new(),
                grouped: None,
                having: Vec::new(),
                order: &query.order_by,
                is_sorted_with_groups: true,
                limit: query.limit.as_ref(),
                has_inner_order: false,
                unites_below_groups: false,
                union: None,
                term,
            };
            flat.top = flat.choose_term(query);
            flat.descend(flat.top)?;
            flat.filter_keys_early();
            Ok(flat)
        };
        let first = of_term(0)?;
        let terms = first.union.map_or(1, |(union, _)| union.terms.len());
        if terms > MOST_TERMS {
            return decline("its UNION ALL has more than 16 terms");
        }
        std::iter::once(Ok(first))
            .chain((1..terms).map(of_term))
            .collect()
    }

    /// Goes down through the SELECTs that only filter and rearrange the rows of one subquery.
    fn descend(&mut self, select: &'t Select) -> Planned<()> {
        if select.is_aggregate || select.distinct {
            if select.is_aggregate && select.distinct {
                return decline("it has both DISTINCT and an aggregate");
            }
            self.grouped = Some(select);
            self.having = std::mem::take(&mut self.filters);
            self.having.extend(Condition::of(&select.having));
            return self.add_from(select);
        }
        let only = match select.from.as_ref().map(|from| &from.items[..]) {
            Some(
                [
                    Join {
                        item: FromItem::Source(id),
                        ..
                    },
                ],
            ) => self.body(*id).map(|body| (*id, body)),
            _ => None,
        };
        let is_untouched = self.filters.is_empty()
            && select.filter.is_none()
            && self.order.is_empty()
            && self.limit.is_none()
            && self.union.is_none();
        let Some((id, body)) = only.filter(|(_, body)| body.limit.is_none() || is_untouched) else {
            return self.add_from(select);
        };
        if self.order.is_empty() && self.union.is_none() {
            (self.order, self.is_sorted_with_groups) = (&body.order_by, true);
        } else {
            self.has_inner_order |= !body.order_by.is_empty();
            self.is_sorted_with_groups = false;
        }
        self.limit = self.limit.or(body.limit.as_ref());
        self.filters.extend(Condition::of(&select.filter));
        let inner = self.merge(id, body);
        self.descend(inner)
    }

    /// A condition on the keys alone leaves out whole groups, so their rows need not be read.
    fn filter_keys_early(&mut self) {
        let keys = self.group_keys();
        let is_other = |part: &Expr| match &part.kind {
            ExprKind::Column(_) => !(keys.iter()).any(|key| {
                self.has_one_spelling(key) && self.stored_column(key) == self.stored_column(part)
            }),
            _ => is_aggregate(part) || is_subquery(part),
        };
        let is_on_keys = |condition: &Condition<'_>| matches!(condition, Condition::Written(expr) if !keys.is_empty() && !self.contains(expr, &is_other));
        let (early, late): (Vec<_>, _) = self.having.iter().copied().partition(is_on_keys);
        self.filters.extend(early);
        self.having = late;
    }

    fn add_from(&mut self, select: &'t Select) -> Planned<()> {
        let Some(from) = &select.from else {
            return decline(
                "a SELECT of it has no FROM clause; subscribe to its subqueries as a tuple",
            );
        };
        self.filters.extend(Condition::of(&select.filter));
        for join in &from.items {
            let FromItem::Source(id) = join.item else {
                return decline("it has a join in parentheses; write the joins one after another");
            };
            let source = &self.tree.sources[id];
            if matches!(source.relation, Relation::Table(_)) && self.table(id).is_none() {
                return decline(
                    "it joins a table-valued function; that can be patched inside EXISTS or a subquery",
                );
            }
            self.has_inner_order |= source.body().is_some_and(|body| !body.order_by.is_empty());
            let is_plain =
                |select: &Select| !select.is_aggregate && !select.distinct && select.from.is_some();
            let is_left = join.kind == JoinKind::Left;
            match self
                .body(id)
                .filter(|body| !is_left && body.limit.is_none() && body.selects().all(is_plain))
            {
                Some(body) => {
                    self.unites_below_groups |= self.grouped.is_some() && body.terms.len() > 1;
                    let inner = self.merge(id, body);
                    self.add_from(inner)?;
                }
                None => self.items.push(Item {
                    source: id,
                    on: is_left.then(|| Condition::of_join(join)),
                    is_cross_joined: (tokens(self.tree.sql(join.span)).next())
                        .is_some_and(|word| word.is_word("CROSS")),
                }),
            }
            if !is_left {
                self.filters.extend(Condition::of_join(join));
            }
        }
        Ok(())
    }

    /// The query of a source, if its terms can be taken apart.
    fn body(&self, id: SourceId) -> Option<&'t Query> {
        let source = &self.tree.sources[id];
        let body = source.body().filter(|body| is_union_all(body))?;
        // Where the terms disagree, SQLite's plan decides how their values are converted.
        let agrees = |index| self.tree.column_comparison(id.column(index)).is_some();
        (body.terms.len() == 1 || self.union.is_none() && (0..source.columns.len()).all(agrees))
            .then_some(body)
    }

    fn merge(&mut self, id: SourceId, body: &'t Query) -> &'t Select {
        let select = self.choose_term(body);
        self.merged.insert(id, select);
        select
    }

    fn choose_term(&mut self, query: &'t Query) -> &'t Select {
        query.as_select().unwrap_or_else(|| {
            let select = query
                .selects()
                .nth(self.term)
                .expect("the terms were counted");
            self.union = Some((query, select));
            select
        })
    }

    /// The ordinary table that a source is.
    pub(super) fn table(&self, id: SourceId) -> Option<&'t Table> {
        (self.tree.sources[id].table()).filter(|table| table.kind == TableKind::Ordinary)
    }

    /// What `expr` stands for, if it is an alias or a column of a merged source.
    pub(super) fn meaning<'e>(&self, expr: &'e Expr) -> Option<&'e Expr>
    where
        't: 'e,
    {
        match &expr.kind {
            ExprKind::Column(column) => self.column_meaning(*column),
            // The ORDER BY of a compound names the columns of its first term.
            ExprKind::Output { scope, index, expr } => Some(match self.union {
                Some((union, term))
                    if union
                        .selects()
                        .next()
                        .is_some_and(|first| first.scope == *scope) =>
                {
                    &term.outputs[*index].expr
                }
                _ => expr,
            }),
            _ => None,
        }
    }

    pub(super) fn column_meaning(&self, column: ColumnRef) -> Option<&'t Expr> {
        Some(&self.merged.get(&column.source)?.outputs[column.index].expr)
    }

    /// `expr`, with every [`meaning`](Self::meaning) followed.
    pub(super) fn resolved<'e>(&self, mut expr: &'e Expr) -> &'e Expr
    where
        't: 'e,
    {
        while let Some(inner) = self.meaning(expr) {
            expr = inner;
        }
        expr
    }

    /// Whether `test` holds for `expr` or anything in it, with meanings followed. It enters no subquery.
    pub(super) fn contains(&self, expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
        expr.descendants().any(|part| match self.meaning(part) {
            Some(inner) => self.contains(inner, test),
            None => test(part),
        })
    }

    /// The column of an ordinary table that `column` merely repeats, through merged sources.
    pub(super) fn stored(&self, column: ColumnRef) -> Option<ColumnRef> {
        match self.column_meaning(column) {
            Some(inner) => self.stored(inner.column()?),
            None => self.table(column.source).map(|_| column),
        }
    }

    pub(super) fn stored_column(&self, expr: &Expr) -> Option<ColumnRef> {
        self.stored(self.resolved(expr).column()?)
    }

    pub(super) fn collation(&self, expr: &Expr) -> Planned<Collation> {
        let expr = if matches!(expr.kind, ExprKind::Output { .. }) {
            self.meaning(expr).unwrap_or(expr)
        } else {
            expr
        };
        let Some(comparison) = self.tree.comparison(expr) else {
            return decline("it sorts or groups by a value whose collation cannot be told");
        };
        built_in(comparison.collation)
    }

    pub(super) fn sort_orders(&self) -> Planned<Vec<SortOrder>> {
        let order = |term: &OrderTerm<Expr>| {
            Ok(SortOrder {
                collation: self.collation(&term.expr)?,
                descending: term.descending,
                nulls_first: term.nulls_first,
            })
        };
        self.order.iter().map(order).collect()
    }

    /// What the rows are grouped by.
    pub(super) fn group_keys(&self) -> Vec<&'t Expr> {
        self.grouped.map(group_keys).unwrap_or_default()
    }
}

pub(super) fn group_keys(select: &Select) -> Vec<&Expr> {
    if select.is_aggregate || !select.distinct {
        return select.group_by.iter().collect();
    }
    select.outputs.iter().map(|output| &*output.expr).collect()
}

pub(super) fn built_in(collation: Option<&str>) -> Planned<Collation> {
    let name = collation.unwrap_or("BINARY");
    Collation::named(name)
        .ok_or_else(|| format!("it compares by the program's own collation `{name}`"))
}

fn is_union_all(query: &Query) -> bool {
    (query.terms.iter()).all(|term| matches!(term, (SetOperator::UnionAll, QueryTerm::Select(_))))
}
