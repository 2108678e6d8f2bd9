//! Walks FROM clauses: tables, views, CTEs, subqueries and their joins.

use std::ops::Range;

use resq_base::fingerprint;
use sqlparser::ast::{
    Cte, Expr, FunctionArg, Join, JoinConstraint, JoinOperator, ObjectName, TableAlias,
    TableFactor, TableWithJoins,
};

use super::facts::Origin;
use super::query::Walker;
use super::scope::{Column, Context, Scope, Source, Value, Visibility};
use crate::parse::{parse_view, with_stack};
use crate::schema::{Table, TableKind};

/// Built-in tables that read nothing but their arguments.
const PURE_FUNCTIONS: [&str; 4] = ["json_each", "json_tree", "jsonb_each", "jsonb_tree"];
/// Modules that read only their own storage and the table that their `content` option names.
const KNOWN_MODULES: [&str; 5] = ["fts3", "fts4", "fts5", "rtree", "rtree_i32"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum JoinKind {
    Inner,
    Left,
    RightOrFull,
}

/// An expression of a FROM clause, which must wait until all of its sources have names.
enum Deferred<'q> {
    /// The ON of an inner join, with the uses that it joins.
    Condition(&'q Expr, Range<usize>),
    OuterCondition(&'q Expr),
    Arguments(&'q [FunctionArg]),
}

impl<'s> Walker<'_, 's> {
    /// Gives an empty `scope` the sources of `from`.
    pub fn joined_sources(&mut self, from: &TableWithJoins, scope: &mut Scope) -> Option<()> {
        let mut deferred = Vec::new();
        self.joins(from, scope, &mut deferred)?;
        deferred.into_iter().try_for_each(|item| match item {
            Deferred::Condition(condition, uses) => self.condition(condition, scope, &uses),
            Deferred::OuterCondition(condition) => self.expression(condition, scope),
            Deferred::Arguments(arguments) => self.arguments(arguments, scope),
        })
    }

    /// The columns of the CTE, view or table called `name`.
    pub fn named(&mut self, name: &ObjectName, around: Context) -> Option<Vec<Column>> {
        let parts: Option<Vec<_>> = name.0.iter().map(|part| part.as_ident()).collect();
        match parts?[..] {
            [name] => match around.cte(&name.value) {
                Some((cte, ctes)) => self.cte(
                    cte,
                    Context {
                        ctes: Some(ctes),
                        ..around
                    },
                ),
                None => self.stored(self.schema.table(&name.value)?),
            },
            [schema, name] if schema.value.eq_ignore_ascii_case("main") => {
                self.stored(self.schema.table(&name.value)?)
            }
            _ => None,
        }
    }

    fn joins<'q>(
        &mut self,
        from: &'q TableWithJoins,
        scope: &mut Scope,
        deferred: &mut Vec<Deferred<'q>>,
    ) -> Option<()> {
        let first_use = self.facts.uses.len();
        self.factor(&from.relation, scope, deferred)?;
        for join in &from.joins {
            let left_count = scope.sources.len();
            self.factor(&join.relation, scope, deferred)?;
            let (left, right) = scope.sources.split_at_mut(left_count);
            let uses = first_use..self.facts.uses.len();
            let (kind, constraint) = join_kind(join)?;
            match constraint {
                JoinConstraint::None => {}
                JoinConstraint::On(condition) if kind == JoinKind::Inner => {
                    deferred.push(Deferred::Condition(condition, uses));
                }
                JoinConstraint::On(condition) => deferred.push(Deferred::OuterCondition(condition)),
                JoinConstraint::Using(names) => {
                    for name in names {
                        self.merge(&name.0.last()?.as_ident()?.value, left, right, kind, &uses);
                    }
                }
                JoinConstraint::Natural => self.merge_common(left, right, kind, &uses),
                JoinConstraint::UsingAlias(..) => return None,
            }
        }
        Some(())
    }

    fn factor<'q>(
        &mut self,
        factor: &'q TableFactor,
        scope: &mut Scope,
        deferred: &mut Vec<Deferred<'q>>,
    ) -> Option<()> {
        let (name, columns) = match factor {
            TableFactor::Table {
                name, alias, args, ..
            } => {
                deferred.extend(args.as_ref().map(|args| Deferred::Arguments(&args.args)));
                let own = name.0.last()?.as_ident()?.value.clone();
                (
                    alias_name(alias).or(Some(own)),
                    self.named(name, scope.around)?,
                )
            }
            TableFactor::Derived {
                subquery, alias, ..
            } => (
                alias_name(alias),
                distinctly_named(self.query(subquery, scope.around)?),
            ),
            // SQLite ignores parentheses at the start of a FROM clause.
            TableFactor::NestedJoin {
                table_with_joins,
                alias: None,
            } if scope.sources.is_empty() => {
                return with_stack(|| self.joins(table_with_joins, scope, deferred));
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => {
                return self.nested_join(table_with_joins, alias_name(alias), scope);
            }
            _ => return None,
        };
        let names = Vec::from_iter(name);
        scope.sources.push(Source { names, columns });
        Some(())
    }

    /// SQLite makes a subquery of it, with columns in an order of its own, so none is followed.
    fn nested_join(
        &mut self,
        from: &TableWithJoins,
        alias: Option<String>,
        scope: &mut Scope,
    ) -> Option<()> {
        let mut inner = Scope::empty(scope.around);
        with_stack(|| self.joined_sources(from, &mut inner))?;
        for mut source in inner.sources {
            source.names.extend(alias.clone());
            self.obscure(source.columns.iter_mut());
            scope.sources.push(source);
        }
        Some(())
    }

    fn merge_common(
        &mut self,
        left: &mut [Source],
        right: &mut [Source],
        kind: JoinKind,
        uses: &Range<usize>,
    ) {
        let names = |sources: &mut [Source]| Vec::from_iter(shown(sources).map(|c| c.name.clone()));
        let (left_names, right_names) = (names(left), names(right));
        if left_names.contains(&None) || right_names.contains(&None) {
            // There is no telling which columns are compared.
            self.obscure(shown(left).chain(shown(right)));
        }
        let common = right_names.iter().filter(|name| left_names.contains(name));
        for name in common.flatten() {
            self.merge(name, left, right, kind, uses);
        }
    }

    /// Joins on one column of a USING or NATURAL join.
    fn merge(
        &mut self,
        name: &str,
        left: &mut [Source],
        right: &mut [Source],
        kind: JoinKind,
        uses: &Range<usize>,
    ) {
        let mut lefts: Vec<_> = joinable(left, name).collect();
        let mut rights: Vec<_> = joinable(right, name).collect();
        for value in lefts
            .iter()
            .chain(&rights)
            .filter_map(|column| column.value)
        {
            self.read(value.origin);
        }
        match (&lefts[..], &rights[..], kind) {
            ([left], [right], JoinKind::Inner) => self.equate(left.value, right.value, uses),
            ([_], [_], JoinKind::Left) => {}
            // The name now stands for either side, or for a column that is not known.
            _ => self.obscure(
                lefts
                    .iter_mut()
                    .chain(&mut rights)
                    .map(|column| &mut **column),
            ),
        }
        if let Some(first) = rights
            .first_mut()
            .filter(|c| c.visibility == Visibility::Shown)
        {
            first.visibility = Visibility::Merged;
        }
    }

    /// Stops following `columns`. A later join could use them unseen, so they count as read.
    fn obscure<'c>(&mut self, columns: impl Iterator<Item = &'c mut Column>) {
        for value in columns.filter_map(|column| column.value.take()) {
            self.read(value.origin);
        }
    }

    fn cte(&mut self, cte: &Cte, around: Context) -> Option<Vec<Column>> {
        self.count_source()?;
        let names: Vec<_> = cte.alias.columns.iter().map(|c| &*c.name.value).collect();
        let columns = if self.open_ctes.contains(&std::ptr::from_ref(cte)) {
            // The recursive reference, whose tables are being counted already.
            vec![Column::new(None, None); names.len().max(1)]
        } else {
            self.open_ctes.push(cte);
            let columns = self.query(&cte.query, around)?;
            self.open_ctes.pop();
            columns
        };
        if names.is_empty() {
            Some(distinctly_named(columns))
        } else {
            renamed(columns, &names)
        }
    }

    fn stored(&mut self, table: &'s Table) -> Option<Vec<Column>> {
        self.count_source()?;
        let name = table.name.to_ascii_lowercase();
        if table.sql.is_empty() {
            return PURE_FUNCTIONS
                .contains(&&*name)
                .then(|| self.add_use(table));
        }
        self.plan
            .definitions
            .insert(name.clone(), fingerprint(&table.sql));
        match &table.kind {
            TableKind::View => {
                let columns = self.query(&*parse_view(&table.sql)?, Context::default())?;
                let names: Vec<_> = table.columns.iter().map(|c| &*c.name).collect();
                return renamed(columns, &names);
            }
            TableKind::Virtual { module } if !KNOWN_MODULES.contains(&&**module) => return None,
            TableKind::Virtual { .. } => self.external_content(table)?,
            TableKind::Ordinary | TableKind::Shadow => {}
        }
        self.plan.reads.entry(name).or_default();
        Some(self.add_use(table))
    }

    /// A full-text index may read any row of the table that holds its text.
    fn external_content(&mut self, index: &Table) -> Option<()> {
        let Some(content) = (index.content_option()).and_then(|name| self.schema.table(&name))
        else {
            return Some(());
        };
        let first_use = self.facts.uses.len();
        with_stack(|| self.stored(content))?;
        for usage in first_use..self.facts.uses.len() {
            for index in 0..self.facts.uses[usage].columns.len() {
                self.read(Origin {
                    usage,
                    column: Some(index),
                });
            }
        }
        Some(())
    }

    fn add_use(&mut self, table: &'s Table) -> Vec<Column> {
        let usage = self.facts.uses.len();
        self.facts.uses.push(table);
        let column = |name, column, visibility| {
            let origin = Origin { usage, column };
            Column {
                visibility,
                ..Column::new(
                    Some(name),
                    Some(Value {
                        origin,
                        stands_for_row: true,
                    }),
                )
            }
        };
        let declared = table.columns.iter().enumerate().map(|(index, declared)| {
            let visibility = if declared.hidden {
                Visibility::Hidden
            } else {
                Visibility::Shown
            };
            column(&declared.name, Some(index), visibility)
        });
        // A plan could not tell a nameless rowid from a column that is called `rowid`.
        let has_rowid = table.has_rowid() && table.column("rowid").is_none();
        let rowid = has_rowid.then(|| column("rowid", table.rowid_alias, Visibility::Rowid));
        declared.chain(rowid).collect()
    }
}

fn join_kind(join: &Join) -> Option<(JoinKind, &JoinConstraint)> {
    use JoinOperator as Operator;
    Some(match &join.join_operator {
        Operator::Join(constraint) => (JoinKind::Inner, constraint),
        Operator::Left(constraint) => (JoinKind::Left, constraint),
        Operator::Right(constraint) | Operator::FullOuter(constraint) => {
            (JoinKind::RightOrFull, constraint)
        }
        _ => return None,
    })
}

fn alias_name(alias: &Option<TableAlias>) -> Option<String> {
    alias.as_ref().map(|alias| alias.name.value.clone())
}

fn shown(sources: &mut [Source]) -> impl Iterator<Item = &mut Column> {
    let columns = sources.iter_mut().flat_map(|source| &mut source.columns);
    columns.filter(|column| column.visibility == Visibility::Shown)
}

fn joinable<'a>(sources: &'a mut [Source], name: &str) -> impl Iterator<Item = &'a mut Column> {
    let columns = sources.iter_mut().flat_map(|source| &mut source.columns);
    columns.filter(move |column| {
        matches!(column.visibility, Visibility::Shown | Visibility::Hidden) && column.is_named(name)
    })
}

/// `None` if the count is off, and so the positions may be.
fn renamed(columns: Vec<Column>, names: &[&str]) -> Option<Vec<Column>> {
    let rename = |(column, name): (Column, &&str)| Column::new(Some(name), column.value);
    (columns.len() == names.len())
        .then(|| distinctly_named(columns.into_iter().zip(names).map(rename).collect()))
}

/// SQLite makes up a name for a column that would repeat an earlier one, or be `true` or `false`.
fn distinctly_named(mut columns: Vec<Column>) -> Vec<Column> {
    let mut taken = std::collections::HashSet::from(["true".to_owned(), "false".to_owned()]);
    for column in &mut columns {
        column.name.take_if(|name| !taken.insert(name.clone()));
    }
    columns
}
