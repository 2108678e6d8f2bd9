//! Ways to step through a bound tree.

use super::tree::*;
use crate::parse::Operator;
use crate::schema::Table;

impl Tree<'_> {
    /// The result columns of the statement, or of its first term. VALUES has none.
    pub fn outputs(&self) -> &[Output] {
        match &self.statement {
            Statement::Write(write) => &write.returning,
            Statement::Query(query) => match &query.terms[0].1 {
                QueryTerm::Select(select) => &select.outputs,
                QueryTerm::Values(..) => &[],
            },
        }
    }

    /// The query in braces whose rows `output` packs, and the source that it is.
    pub fn children_of(&self, output: &Output) -> Option<(SourceId, &Query)> {
        let ExprKind::Subquery(packer) = &output.expr.kind else {
            return None;
        };
        let packer = packer.as_select()?;
        let packs = matches!(&packer.outputs.first()?.expr.kind, ExprKind::Call(call) if call.name == resq_base::children::FUNCTION);
        let source = *packer.from.as_ref().filter(|_| packs)?.sources().first()?;
        Some((source, self.sources[source].body()?))
    }

    /// Every query in a statement that reads, at any depth: the statement, the bodies of its
    /// sources, and the subqueries of their expressions.
    pub fn queries(&self) -> Vec<&Query> {
        let mut queries = Vec::new();
        if let Statement::Query(query) = &self.statement {
            queries.push(&**query);
        }
        queries.extend(self.sources.iter().filter_map(|(_, source)| source.body()));
        let mut pending = Vec::from_iter(queries.iter().flat_map(|query| query.expressions()));
        pending.extend(
            self.sources
                .iter()
                .flat_map(|(_, source)| &source.arguments),
        );
        while let Some(expr) = pending.pop() {
            pending.extend(expr.children());
            if let ExprKind::Subquery(query) = &expr.kind {
                queries.push(query);
                pending.extend(query.expressions());
            }
        }
        queries
    }
}

impl<'a> Source<'a> {
    /// The table or view that it names.
    pub fn table(&self) -> Option<&'a Table> {
        match self.relation {
            Relation::Table(table) | Relation::View(table, _) => Some(table),
            _ => None,
        }
    }

    /// The query of a view, a common table or a subquery.
    pub fn body(&self) -> Option<&Query> {
        match &self.relation {
            Relation::View(_, body) => body.as_deref(),
            Relation::Common { body, .. } | Relation::Subquery(body) => Some(body),
            Relation::Table(_) | Relation::Recursive(_) | Relation::Coalesced => None,
        }
    }
}

impl Query {
    /// Its SELECT, unless it is a compound or VALUES.
    pub fn as_select(&self) -> Option<&Select> {
        match &self.terms[..] {
            [(_, QueryTerm::Select(select))] => Some(select),
            _ => None,
        }
    }

    /// Those of its terms that are SELECTs.
    pub fn selects(&self) -> impl Iterator<Item = &Select> {
        self.terms.iter().filter_map(|(_, term)| match term {
            QueryTerm::Select(select) => Some(&**select),
            QueryTerm::Values(..) => None,
        })
    }

    /// The expressions of its own clauses, but not the arguments or bodies of its sources.
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut all = Vec::new();
        for (_, term) in &self.terms {
            match term {
                QueryTerm::Values(_, rows) => all.extend(rows.iter().flatten()),
                QueryTerm::Select(select) => {
                    all.extend(select.outputs.iter().map(|output| &*output.expr));
                    let joins = select.from.iter().flat_map(Joins::with_nested);
                    all.extend(
                        joins
                            .flat_map(|joins| &joins.items)
                            .flat_map(|join| &join.on),
                    );
                    all.extend(select.filter.iter().chain(&select.group_by));
                    all.extend(&select.having);
                }
            }
        }
        all.extend(self.order_by.iter().map(|term| &term.expr));
        if let Some(limit) = &self.limit {
            all.extend([&limit.count].into_iter().chain(&limit.offset));
        }
        all
    }
}

impl Output {
    /// Its alias, or else the name of the column that it repeats. Empty if it has neither.
    pub fn name(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.column_name)
    }
}

impl Joins {
    /// Itself, then each join in parentheses inside it.
    pub fn with_nested(&self) -> Vec<&Self> {
        let nested = self.items.iter().flat_map(|join| match &join.item {
            FromItem::Nested(joins) => joins.with_nested(),
            FromItem::Source(_) => Vec::new(),
        });
        [self].into_iter().chain(nested).collect()
    }

    /// Its sources from left to right, those in parentheses included.
    pub fn sources(&self) -> Vec<SourceId> {
        (self.items.iter().flat_map(|join| join.item.sources())).collect()
    }
}

impl FromItem {
    /// The source that it is, or those in its parentheses.
    pub fn sources(&self) -> Vec<SourceId> {
        match self {
            Self::Source(id) => vec![*id],
            Self::Nested(joins) => joins.sources(),
        }
    }
}

impl Expr {
    /// The expressions directly inside it. It enters no subquery, and follows no alias.
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Operation(_, operands) => operands.iter().collect(),
            ExprKind::Call(call) => {
                let keys = call.order_by.iter().map(|term| &term.expr);
                let mut all = Vec::from_iter(call.arguments.iter().chain(keys).chain(&call.filter));
                if let CallKind::Window(window) = &call.kind {
                    all.extend(window.keys.iter().chain(&window.offsets));
                }
                all
            }
            _ => Vec::new(),
        }
    }

    /// Itself and its [`children`](Self::children) at every depth, each before those inside it.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// The terms that it joins with AND, from left to right; or itself alone.
    pub fn conjuncts(&self) -> Vec<&Self> {
        self.chain_of(&Operator::And)
    }

    /// The terms that it joins with OR, from left to right; or itself alone.
    pub fn disjuncts(&self) -> Vec<&Self> {
        self.chain_of(&Operator::Or)
    }

    /// The parts of a row value; or itself alone.
    pub fn row(&self) -> &[Self] {
        match &self.kind {
            ExprKind::Operation(Operator::Row, parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// The expression that an alias or a position stands for; or itself.
    pub fn unaliased(&self) -> &Self {
        match &self.kind {
            ExprKind::Output { expr, .. } => expr,
            _ => self,
        }
    }

    /// The column that it merely names, perhaps through an alias.
    pub fn column(&self) -> Option<ColumnRef> {
        match self.unaliased().kind {
            ExprKind::Column(column) => Some(column),
            _ => None,
        }
    }

    fn chain_of(&self, connective: &Operator) -> Vec<&Self> {
        let (mut terms, mut pending) = (Vec::new(), vec![self]);
        while let Some(next) = pending.pop() {
            match &next.kind {
                ExprKind::Operation(operator, operands) if operator == connective => {
                    pending.extend(operands.iter().rev());
                }
                _ => terms.push(next),
            }
        }
        terms
    }
}
