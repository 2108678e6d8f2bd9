//! Whole statements, and the three that write.

use super::parser::Parser;
use super::syntax::{Action, Change, Expr, Statement, Write};

impl Parser<'_> {
    pub fn statement(&mut self) -> Option<Statement> {
        let with = self.with()?;
        if self.at_query(0) {
            return Some(Statement::Query(Box::new(self.query_after(0, with)?)));
        }
        let action: fn(&mut Self) -> Option<Action> = match &*self.next()?.key {
            "INSERT" | "REPLACE" => Self::insert,
            "UPDATE" => |this| this.change().map(Action::Update),
            "DELETE" => |this| this.change().map(Action::Delete),
            _ => return None,
        };
        if self.eat("OR") {
            self.next();
        }
        _ = self.eat("INTO") || self.eat("FROM");
        let start = self.position;
        let mut target = self.named_item(false)?;
        target.alias = self.alias();
        self.index_hint();
        target.span = self.span_from(start);
        Some(Statement::Write(Box::new(Write {
            with,
            target,
            action: action(self)?,
            returning: self.clause(&["RETURNING"], Self::outputs)?.1,
        })))
    }

    fn insert(&mut self) -> Option<Action> {
        let columns = self.column_names()?;
        let rows = match self.eat_all(&["DEFAULT", "VALUES"]) {
            true => None,
            false => Some(Box::new(self.query()?)),
        };
        let mut upserts = Vec::new();
        while self.eat_all(&["ON", "CONFLICT"]) {
            // The conflict target only names an index.
            while !self.eat_all(&["DO", "NOTHING"]) {
                if self.eat_all(&["DO", "UPDATE"]) {
                    upserts.push(self.change()?);
                    break;
                }
                self.next()?;
            }
        }
        Some(Action::Insert {
            columns,
            rows,
            upserts,
        })
    }

    fn change(&mut self) -> Option<Change> {
        Some(Change {
            assignments: self.clause(&["SET"], |this| this.list(Self::assignment))?.1,
            from: self.from()?.1,
            filter: self.clause(&["WHERE"], Self::condition)?.1,
        })
    }

    fn assignment(&mut self) -> Option<(Vec<String>, Expr)> {
        let columns = match self.name() {
            Some(name) => vec![name],
            None => self.column_names()?,
        };
        self.next();
        Some((columns, self.expr()?))
    }
}
