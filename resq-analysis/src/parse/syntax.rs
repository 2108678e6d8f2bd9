//! The syntax tree, in which names are still text. Only the binder reads it.

use super::parts::*;

pub(crate) enum Statement {
    Query(Box<Query>),
    Write(Box<Write>),
}

pub(crate) struct With {
    pub span: Span,
    pub tables: Vec<CommonTable>,
}

pub(crate) struct CommonTable {
    pub span: Span,
    pub name: String,
    pub columns: Vec<String>,
    pub body: Query,
}

pub(crate) struct Query {
    pub span: Span,
    pub with: With,
    pub terms: Vec<(SetOperator, QueryTerm)>,
    pub order_by: Vec<OrderTerm<Expr>>,
    pub order_clause: Span,
    pub limit: Option<Limit<Expr>>,
    pub limit_clause: Span,
}

pub(crate) enum QueryTerm {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
}

pub(crate) struct Select {
    pub span: Span,
    pub clauses: Clauses,
    pub distinct: bool,
    pub outputs: Vec<(Span, Output)>,
    pub from: Option<Joins>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
    pub windows: Vec<(String, WindowSpec)>,
}

pub(crate) enum Output {
    /// `*`, or `table.*`.
    Star(Option<String>),
    /// An expression and its alias.
    Expr(Expr, Option<String>),
}

pub(crate) struct Joins {
    pub span: Span,
    pub items: Vec<Join>,
}

pub(crate) struct Join {
    pub span: Span,
    pub kind: JoinKind,
    pub natural: bool,
    pub item: Item,
    pub on: Option<Expr>,
    pub using: Vec<String>,
}

pub(crate) struct Item {
    pub span: Span,
    pub relation_span: Span,
    pub alias: Option<String>,
    pub relation: Relation,
}

pub(crate) enum Relation {
    /// A name, perhaps after that of a database, and any arguments.
    Named(Vec<String>, Vec<Expr>),
    Subquery(Box<Query>),
    Nested(Joins),
}

pub(crate) struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

pub(crate) enum ExprKind {
    Literal(Literal),
    Parameter(usize),
    /// `column`, `table.column` or `database.table.column`.
    Name(Vec<String>),
    Operation(Operator, Vec<Expr>),
    Call(Box<Call>),
    Subquery(Box<Query>),
    Table(Box<Item>),
}

#[derive(Default)]
pub(crate) struct Call {
    pub name: String,
    pub distinct: bool,
    pub arguments: Vec<Expr>,
    pub order_by: Vec<OrderTerm<Expr>>,
    pub filter: Option<Expr>,
    pub over: Option<WindowSpec>,
}

pub(crate) struct WindowSpec {
    /// The named window that it extends, or simply is.
    pub base: Option<String>,
    pub window: Window<Expr>,
}

pub(crate) struct Write {
    pub with: With,
    pub target: Item,
    pub action: Action,
    pub returning: Vec<(Span, Output)>,
}

pub(crate) enum Action {
    Insert {
        columns: Vec<String>,
        rows: Option<Box<Query>>,
        upserts: Vec<Change>,
    },
    Update(Change),
    Delete(Change),
}

pub(crate) struct Change {
    pub assignments: Vec<(Vec<String>, Expr)>,
    pub from: Option<Joins>,
    pub filter: Option<Expr>,
}
