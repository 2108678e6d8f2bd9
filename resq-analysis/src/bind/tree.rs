//! The bound tree: a statement in which every name has been resolved.

use std::ops::Index;
use std::rc::Rc;

use crate::parse::{
    Clauses, JoinKind, Limit, Literal, Operator, OrderTerm, SetOperator, Span, Window,
};
use crate::schema::Table;

/// One statement, with the views and common tables that it uses expanded at each use.
#[derive(Debug)]
pub struct Tree<'a> {
    /// The statement itself.
    pub statement: Statement,
    /// Every use of a table, view, common table or subquery, at any depth. Index it by [`SourceId`].
    pub sources: Sources<'a>,
    /// What [`Span::text`] counts: the statement, then a `CREATE VIEW` for each use of a view.
    pub texts: Vec<&'a str>,
}

/// The sources of a [`Tree`]. `sources[id]` is a [`Source`], and `sources[column]` a [`Column`].
#[derive(Debug, Default)]
pub struct Sources<'a>(pub(super) Vec<Source<'a>>);

/// Identifies one use of a relation. A table that is used twice has two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(pub usize);

/// Identifies one SELECT, or one part of a write. An inner scope has a greater id than its outer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(pub usize);

/// A column of a source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnRef {
    /// The source.
    pub source: SourceId,
    /// An index into its [`Source::columns`].
    pub index: usize,
}

/// One use of a relation: in FROM, after IN, or as the target of a write.
#[derive(Debug)]
pub struct Source<'a> {
    /// The whole item, with its alias and any INDEXED BY.
    pub span: Span,
    /// Only the name and arguments, or the subquery in its parentheses.
    pub relation_span: Span,
    /// What qualifies its columns: its alias, or else the relation's name.
    pub name: Option<String>,
    /// The SELECT whose FROM clause holds it.
    pub scope: ScopeId,
    /// Where its rows come from.
    pub relation: Relation<'a>,
    /// The relation's columns in order. A rowid that has no alias follows them, hidden.
    pub columns: Vec<Column>,
    /// The index of the column that `rowid` means.
    pub rowid: Option<usize>,
    /// The arguments of a table-valued function.
    pub arguments: Vec<Expr>,
}

/// Where the rows of a [`Source`] come from.
#[derive(Debug)]
pub enum Relation<'a> {
    /// An ordinary or virtual table, or a table-valued function.
    Table(&'a Table),
    /// A view and its body, whose spans are in the view's own text. `None` if that is unreadable.
    View(&'a Table, Option<Box<Query>>),
    /// A common table. Each use has its own copy of the body, with the same spans.
    Common {
        /// The WITH clause that defines it.
        with: Span,
        /// Its definition: `name (columns) AS (body)`.
        definition: Span,
        /// Its query.
        body: Box<Query>,
    },
    /// A common table's reference to itself. The id is that of the use being defined.
    Recursive(SourceId),
    /// A subquery in FROM.
    Subquery(Box<Query>),
    /// The columns that `FULL JOIN ... USING` makes, one from each pair in [`Join::using`].
    Coalesced,
}

/// A column of a [`Source`].
#[derive(Debug, Clone)]
pub struct Column {
    /// Its name. Empty for an expression that has no alias.
    pub name: String,
    /// Whether `*` leaves it out.
    pub hidden: bool,
    /// The name that SQLite gives it instead, if it has none or is called `true` or `false`.
    pub(super) generated_name: Option<String>,
}

/// What a [`Tree`] does.
#[derive(Debug)]
pub enum Statement {
    /// SELECT or VALUES.
    Query(Box<Query>),
    /// INSERT, UPDATE or DELETE.
    Write(Box<Write>),
}

/// A SELECT or a compound, with its WITH, ORDER BY and LIMIT.
///
/// The span of a clause includes its keywords. An absent clause has an empty span, at the place
/// where it could be inserted.
#[derive(Debug)]
pub struct Query {
    /// All of it, without any parentheses around it.
    pub span: Span,
    /// The WITH clause. Its tables appear where they are used, as [`Relation::Common`].
    pub with_clause: Span,
    /// Its terms, combined from left to right. The first comes with `UnionAll`.
    pub terms: Vec<(SetOperator, QueryTerm)>,
    /// In a compound, each key is an [`ExprKind::Output`] of the first term, or is unknown.
    pub order_by: Vec<OrderTerm<Expr>>,
    /// The ORDER BY clause.
    pub order_clause: Span,
    /// LIMIT and OFFSET.
    pub limit: Option<Limit<Expr>>,
    /// The LIMIT clause, with its OFFSET.
    pub limit_clause: Span,
    /// Each name in it, at any depth, that belongs to an enclosing query. Empty if uncorrelated.
    pub outer_references: Vec<Expr>,
}

/// One term of a compound, or the only term of a simple query.
#[derive(Debug)]
pub enum QueryTerm {
    /// A SELECT.
    Select(Box<Select>),
    /// The rows of a VALUES clause.
    Values(ScopeId, Vec<Vec<Expr>>),
}

/// One SELECT, up to its ORDER BY.
#[derive(Debug)]
pub struct Select {
    /// From the word SELECT to the end of its last clause.
    pub span: Span,
    /// Where each clause is, or would be.
    pub clauses: Clauses,
    /// What its sources and aggregates name as their owner.
    pub scope: ScopeId,
    /// Whether it is SELECT DISTINCT.
    pub distinct: bool,
    /// Its result columns, with each `*` expanded.
    pub outputs: Vec<Output>,
    /// FROM.
    pub from: Option<Joins>,
    /// WHERE.
    pub filter: Option<Expr>,
    /// GROUP BY. A position or an alias is an [`ExprKind::Output`].
    pub group_by: Vec<Expr>,
    /// HAVING.
    pub having: Option<Expr>,
    /// Whether it has GROUP BY or owns an aggregate, perhaps one that is written in a subquery.
    pub is_aggregate: bool,
    /// Whether it, or the ORDER BY of its query, calls a window function.
    pub has_window: bool,
}

/// A result column.
#[derive(Debug)]
pub struct Output {
    /// The item of the list, with its alias.
    pub span: Span,
    /// Its value. For a column of `*` or `t.*`, this has the span of the star's whole item.
    pub expr: Rc<Expr>,
    /// Whether it comes from `*` or `t.*`.
    pub is_from_star: bool,
    /// The name of the column that it merely repeats. Empty for any other expression.
    pub column_name: String,
    /// The name after AS.
    pub alias: Option<String>,
}

/// A FROM clause, or a join in parentheses: its items, joined from left to right.
#[derive(Debug)]
pub struct Joins {
    /// The items, without the word FROM or the parentheses around them all.
    pub span: Span,
    /// The first has no join before it, and counts as an inner join with no condition.
    pub items: Vec<Join>,
    /// Whether NATURAL or USING meets names that SQLite generates. Then `using` and the expansion
    /// of `*` may be wrong, and an analysis must conclude nothing from the statement's columns.
    pub is_uncertain: bool,
}

/// An item of a FROM clause, and how it is joined to those before it.
#[derive(Debug)]
pub struct Join {
    /// From the comma or the join's first keyword to the end of its condition.
    pub span: Span,
    /// A comma and CROSS JOIN are `Inner`.
    pub kind: JoinKind,
    /// What is joined.
    pub item: FromItem,
    /// ON.
    pub on: Option<Expr>,
    /// The left and right column of each equality that USING or NATURAL stands for.
    pub using: Vec<[ColumnRef; 2]>,
    /// For a FULL JOIN with such equalities, the [`Relation::Coalesced`] of their merged columns.
    pub coalesced: Option<SourceId>,
}

/// An operand of a join.
#[derive(Debug)]
pub enum FromItem {
    /// A table, view, common table or subquery.
    Source(SourceId),
    /// A join in parentheses. Its conditions see only its own items.
    Nested(Joins),
}

/// An expression.
#[derive(Debug, Clone)]
pub struct Expr {
    /// Its text. Parentheses around it are left out, unless it is a subquery or a row value.
    pub span: Span,
    /// What it is.
    pub kind: ExprKind,
}

/// The kinds of [`Expr`].
#[derive(Debug, Clone)]
pub enum ExprKind {
    /// A literal.
    Literal(Literal),
    /// `?N`, counted from zero.
    Parameter(usize),
    /// A column of a source of this query or of an enclosing one.
    Column(ColumnRef),
    /// A result column, by its alias or its position.
    Output {
        /// The SELECT that has it.
        scope: ScopeId,
        /// An index into its [`Select::outputs`].
        index: usize,
        /// That output's expression.
        expr: Rc<Expr>,
    },
    /// A name that SQLite generated for a column, or a double-quoted string in a view.
    Unknown,
    /// An operator and its operands, in the order of the text.
    Operation(Operator, Vec<Expr>),
    /// A call of a function. `CURRENT_DATE` and its kin are calls too.
    Call(Rc<Call>),
    /// A query in parentheses: a value, a row, or the operand of EXISTS or IN.
    Subquery(Rc<Query>),
    /// The table in `x IN table`.
    Table(SourceId),
}

/// A call of a function.
#[derive(Debug)]
pub struct Call {
    /// In lower case.
    pub name: String,
    /// Whether it is scalar, an aggregate or a window function.
    pub kind: CallKind,
    /// Whether DISTINCT stands before the arguments.
    pub distinct: bool,
    /// Empty for `count(*)`.
    pub arguments: Vec<Expr>,
    /// The ORDER BY among the arguments of an aggregate.
    pub order_by: Vec<OrderTerm<Expr>>,
    /// The condition of FILTER.
    pub filter: Option<Expr>,
}

/// How a [`Call`] is evaluated.
#[derive(Debug)]
pub enum CallKind {
    /// Once for each row.
    Scalar,
    /// Over the groups of this SELECT: the innermost whose columns it reads, or else its own.
    Aggregate(ScopeId),
    /// Over a window, which includes the terms of any named window that it extends.
    Window(Window<Expr>),
}

/// An INSERT, UPDATE or DELETE.
#[derive(Debug)]
pub struct Write {
    /// The WITH clause.
    pub with_clause: Span,
    /// The table or view that it writes, as RETURNING sees it.
    pub target: SourceId,
    /// What it does.
    pub action: Action,
    /// RETURNING.
    pub returning: Vec<Output>,
}

/// What a [`Write`] does. Columns of the target are indexes into its [`Source::columns`].
#[derive(Debug)]
pub enum Action {
    /// INSERT or REPLACE.
    Insert {
        /// The column that each value goes to.
        columns: Vec<usize>,
        /// `None` for DEFAULT VALUES.
        rows: Option<Box<Query>>,
        /// Each ON CONFLICT ... DO UPDATE, with the source that it calls `excluded`.
        upserts: Vec<(SourceId, Change)>,
    },
    /// UPDATE.
    Update(Change),
    /// DELETE, which has no assignments.
    Delete(Change),
}

/// Which stored rows a write changes, and how.
#[derive(Debug)]
pub struct Change {
    /// The row before the change.
    pub row: SourceId,
    /// The FROM clause of an UPDATE, and its scope.
    pub from: Option<(ScopeId, Joins)>,
    /// The columns that each assignment sets, and the value or row of values.
    pub assignments: Vec<(Vec<usize>, Expr)>,
    /// WHERE.
    pub filter: Option<Expr>,
}

impl<'a> Tree<'a> {
    /// The text that `span` covers.
    pub fn sql(&self, span: Span) -> &'a str {
        &self.texts[span.text][span.range()]
    }
}

impl<'a> Sources<'a> {
    /// All of them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (SourceId, &Source<'a>)> + Clone {
        (self.0.iter().enumerate()).map(|(index, source)| (SourceId(index), source))
    }
}

impl<'a> Index<SourceId> for Sources<'a> {
    type Output = Source<'a>;

    fn index(&self, id: SourceId) -> &Source<'a> {
        &self.0[id.0]
    }
}

impl Index<ColumnRef> for Sources<'_> {
    type Output = Column;

    fn index(&self, column: ColumnRef) -> &Column {
        &self[column.source].columns[column.index]
    }
}

impl SourceId {
    /// Its column with this index.
    pub fn column(self, index: usize) -> ColumnRef {
        ColumnRef {
            source: self,
            index,
        }
    }
}
