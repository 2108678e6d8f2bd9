//! Queries: WITH, compounds, SELECT and FROM.

use super::parser::{JOIN_WORDS, Parser};
use super::parts::{Clauses, JoinKind, Limit, OrderTerm, SetOperator, Span};
use super::syntax::*;
use super::with_stack;

impl Parser<'_> {
    pub fn query(&mut self) -> Option<Query> {
        with_stack(|| {
            let start = self.position;
            let with = self.with()?;
            self.query_after(start, with)
        })
    }

    pub fn with(&mut self) -> Option<With> {
        let (span, tables) = self.clause(&["WITH"], |this| {
            this.eat("RECURSIVE");
            this.list(Self::common_table)
        })?;
        Some(With { span, tables })
    }

    fn common_table(&mut self) -> Option<CommonTable> {
        let start = self.position;
        let (name, columns) = (self.name()?, self.column_names()?);
        self.expect("AS")?;
        self.eat("NOT");
        self.eat("MATERIALIZED");
        Some(CommonTable {
            body: self.in_parentheses(Self::query)?,
            span: self.span_from(start),
            name,
            columns,
        })
    }

    /// The rest of the query that began at `start`, whose WITH clause has been read.
    pub fn query_after(&mut self, start: usize, with: With) -> Option<Query> {
        let mut terms = vec![(SetOperator::UnionAll, self.query_term()?)];
        loop {
            let operator = match () {
                () if self.eat_all(&["UNION", "ALL"]) => SetOperator::UnionAll,
                () if self.eat("UNION") => SetOperator::Union,
                () if self.eat("INTERSECT") => SetOperator::Intersect,
                () if self.eat("EXCEPT") => SetOperator::Except,
                () => break,
            };
            terms.push((operator, self.query_term()?));
        }
        let (order_clause, order_by) = self.order_by()?;
        let (limit_clause, limit) = self.clause(&["LIMIT"], |this| this.limit().map(Some))?;
        Some(Query {
            span: self.span_from(start),
            with,
            terms,
            order_by,
            order_clause,
            limit,
            limit_clause,
        })
    }

    pub fn order_by(&mut self) -> Option<(Span, Vec<OrderTerm<Expr>>)> {
        self.clause(&["ORDER", "BY"], |this| this.list(Self::order_term))
    }

    fn order_term(&mut self) -> Option<OrderTerm<Expr>> {
        let start = self.position;
        let expr = self.expr()?;
        let descending = !self.eat("ASC") && self.eat("DESC");
        let nulls_first = match self.eat("NULLS") {
            true => self.next()?.key == "FIRST",
            false => !descending,
        };
        Some(OrderTerm {
            span: self.span_from(start),
            expr,
            descending,
            nulls_first,
        })
    }

    fn limit(&mut self) -> Option<Limit<Expr>> {
        let first = self.expr()?;
        let (count, offset) = match self.eat(",") {
            true => (self.expr()?, Some(first)),
            false => (first, self.clause(&["OFFSET"], Self::condition)?.1),
        };
        Some(Limit { count, offset })
    }

    fn query_term(&mut self) -> Option<QueryTerm> {
        if self.eat("VALUES") {
            return self.list(Self::expr_list).map(QueryTerm::Values);
        }
        let start = self.position;
        self.expect("SELECT")?;
        let distinct = !self.eat("ALL") && self.eat("DISTINCT");
        let outputs = self.spanned(Self::outputs)?;
        let from = self.from()?;
        let filter = self.clause(&["WHERE"], Self::condition)?;
        let group_by = self.clause(&["GROUP", "BY"], |this| this.list(Self::expr))?;
        let having = self.clause(&["HAVING"], Self::condition)?;
        let windows = self.clause(&["WINDOW"], |this| {
            this.list(|this| Some((this.name()?, this.expect("AS").and(this.window())?)))
        })?;
        Some(QueryTerm::Select(Box::new(Select {
            span: self.span_from(start),
            clauses: Clauses {
                outputs: outputs.0,
                from: from.0,
                filter: filter.0,
                group_by: group_by.0,
                having: having.0,
                windows: windows.0,
            },
            distinct,
            outputs: outputs.1,
            from: from.1,
            filter: filter.1,
            group_by: group_by.1,
            having: having.1,
            windows: windows.1,
        })))
    }

    pub fn outputs(&mut self) -> Option<Vec<(Span, Output)>> {
        self.list(|this| this.spanned(Self::output))
    }

    fn output(&mut self) -> Option<Output> {
        if self.eat("*") {
            Some(Output::Star(None))
        } else if (self.peek(1), self.peek(2)) == (".", "*") {
            let table = self.name();
            self.position += 2;
            Some(Output::Star(table))
        } else {
            Some(Output::Expr(self.expr()?, self.alias()))
        }
    }

    pub fn from(&mut self) -> Option<(Span, Option<Joins>)> {
        self.clause(&["FROM"], |this| this.joins().map(Some))
    }

    fn joins(&mut self) -> Option<Joins> {
        let start = self.position;
        let mut items = match self.join(start, JoinKind::Inner, false)? {
            // SQLite ignores parentheses around the first item.
            Join {
                item:
                    Item {
                        alias: None,
                        relation: Relation::Nested(inner),
                        ..
                    },
                ..
            } => inner.items,
            first => vec![first],
        };
        loop {
            // SQLite takes the words before JOIN in any order, and `LEFT RIGHT` for FULL.
            let join_start = self.position;
            let (mut left, mut right, mut natural) = (false, false, false);
            while JOIN_WORDS.contains(&self.peek(0)) {
                let word = &*self.next()?.key;
                left |= matches!(word, "LEFT" | "FULL");
                right |= matches!(word, "RIGHT" | "FULL");
                natural |= word == "NATURAL";
            }
            if !self.eat(",") && !self.eat("JOIN") {
                let span = self.span_from(start);
                return Some(Joins { span, items });
            }
            let kind = match (left, right) {
                (false, false) => JoinKind::Inner,
                (true, false) => JoinKind::Left,
                (false, true) => JoinKind::Right,
                (true, true) => JoinKind::Full,
            };
            items.push(self.join(join_start, kind, natural)?);
        }
    }

    fn join(&mut self, start: usize, kind: JoinKind, natural: bool) -> Option<Join> {
        let is_first = self.position == start;
        Some(Join {
            item: self.item(is_first)?,
            on: self.clause(&["ON"], Self::condition)?.1,
            using: self.clause(&["USING"], Self::column_names)?.1,
            span: self.span_from(start),
            kind,
            natural,
        })
    }

    fn item(&mut self, is_first: bool) -> Option<Item> {
        let start = self.position;
        let mut item = match self.peek(0) {
            "(" => self.unaliased(|this| {
                this.in_parentheses(|this| match this.at_query(0) {
                    true => Some(Relation::Subquery(Box::new(this.query()?))),
                    false => with_stack(|| this.joins()).map(Relation::Nested),
                })
            })?,
            _ => self.named_item(true)?,
        };
        let alias = self.alias();
        // One item in parentheses is that item, and it loses its own alias.
        if let Relation::Nested(inner) = &mut item.relation
            && inner.items.len() == 1
            && (alias.is_some() || !is_first)
        {
            item = inner.items.pop()?.item;
        }
        self.index_hint();
        Some(Item {
            span: self.span_from(start),
            alias,
            ..item
        })
    }

    /// A table's name, and its arguments where it `may_be_function`.
    pub fn named_item(&mut self, may_be_function: bool) -> Option<Item> {
        self.unaliased(|this| {
            let name = this.qualified_name()?;
            let arguments = match may_be_function && this.peek(0) == "(" {
                true => this.expr_list()?,
                false => Vec::new(),
            };
            Some(Relation::Named(name, arguments))
        })
    }

    fn unaliased(&mut self, rule: impl FnOnce(&mut Self) -> Option<Relation>) -> Option<Item> {
        let (span, relation) = self.spanned(rule)?;
        Some(Item {
            span,
            relation_span: span,
            alias: None,
            relation,
        })
    }

    pub fn index_hint(&mut self) {
        if !self.eat_all(&["NOT", "INDEXED"]) && self.eat_all(&["INDEXED", "BY"]) {
            self.next();
        }
    }
}
