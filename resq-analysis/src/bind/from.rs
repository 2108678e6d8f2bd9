//! Binds FROM clauses, and expands the views and common tables that they name.

use super::Binder;
use super::scope::{Context, Names, Scope};
use super::tree::*;
use super::using::{Operand, nested_star, shared_names, star};
use crate::parse::{JoinKind, Span, parse_view, syntax, with_stack};
use crate::schema::{Table, TableKind};

/// Views and common tables are expanded at each use, which can double their number at every level.
const MAX_SOURCES: usize = 50_000;

impl<'a> Binder<'a> {
    /// Binds the items. Their conditions can name later items and aliases, so those wait for
    /// [`Self::join_conditions`].
    pub(super) fn joins(
        &mut self,
        from: &syntax::Joins,
        is_nested: bool,
        scope: ScopeId,
        outer: Context,
    ) -> Option<(Joins, Names)> {
        let mut names = Names::default();
        let (mut items, mut operands) = (Vec::new(), Vec::new());
        let mut is_uncertain = false;
        for join in &from.items {
            let (item, mut right) = self.operand(&join.item, scope, outer)?;
            let shared = match join.natural {
                true => shared_names(&self.sources, &names, &right, &mut is_uncertain),
                false => join.using.clone(),
            };
            let mut bound = Join {
                span: join.span,
                kind: join.kind,
                item,
                on: None,
                using: Vec::new(),
                coalesced: None,
            };
            for name in &shared {
                is_uncertain |= (self.merge(name, &mut bound, &mut names, &mut right)).is_none();
            }
            items.push(bound);
            operands.push(Operand {
                star: right.star,
                using: shared,
                left_is_nullable: join.kind.left_is_nullable(),
            });
            names.sources.append(&mut right.sources);
            names.nested.append(&mut right.nested);
            names.columns.append(&mut right.columns);
        }
        let expand = if is_nested { nested_star } else { star };
        let expanded = expand(&self.sources, &names.columns, &operands);
        let joins = Joins {
            span: from.span,
            items,
            is_uncertain: is_uncertain || expanded.is_none(),
        };
        names.star = expanded.unwrap_or_else(|| self.sources.shown(&names.columns));
        Some((joins, names))
    }

    pub(super) fn join_conditions(
        &mut self,
        bound: &mut Joins,
        from: &syntax::Joins,
        scope: &Scope,
    ) -> Option<()> {
        for (bound, join) in bound.items.iter_mut().zip(&from.items) {
            bound.on = self.optional(&join.on, scope)?;
            if let FromItem::Source(id) = bound.item {
                self.table_arguments(id, &join.item, scope)?;
            }
        }
        Some(())
    }

    pub(super) fn table_arguments(
        &mut self,
        id: SourceId,
        item: &syntax::Item,
        scope: &Scope,
    ) -> Option<()> {
        if let syntax::Relation::Named(_, arguments) = &item.relation {
            self.sources.0[id.0].arguments = self.exprs(arguments, scope)?;
        }
        Some(())
    }

    fn operand(
        &mut self,
        item: &syntax::Item,
        scope: ScopeId,
        outer: Context,
    ) -> Option<(FromItem, Names)> {
        let syntax::Relation::Nested(from) = &item.relation else {
            let id = self.source(item, scope, outer)?;
            return Some((FromItem::Source(id), Names::single(&self.sources, id)));
        };
        let (mut joins, mut names) = with_stack(|| self.joins(from, true, scope, outer))?;
        self.join_conditions(&mut joins, from, &Scope::new(scope, outer, &names))?;
        let alias = item.alias.clone();
        (names.nested).extend(alias.map(|alias| (alias, names.columns.clone())));
        Some((FromItem::Nested(joins), names))
    }

    /// Joins on one name of USING or NATURAL, and leaves that name one meaning.
    fn merge(
        &mut self,
        name: &str,
        join: &mut Join,
        left: &mut Names,
        right: &mut Names,
    ) -> Option<()> {
        let ours = self.sources.find(&left.columns, name)?;
        let theirs = self.sources.find(&right.columns, name)?;
        let merged = match join.kind {
            JoinKind::Inner | JoinKind::Left => ours,
            JoinKind::Right => theirs,
            JoinKind::Full => {
                let scope = self.sources[ours.source].scope;
                let id = join
                    .coalesced
                    .or_else(|| self.add_source(join.span, scope))?;
                join.coalesced = Some(id);
                let column = Column {
                    hidden: false,
                    ..self.sources[ours].clone()
                };
                self.sources.0[id.0].columns.push(column);
                id.column(join.using.len())
            }
        };
        join.using.push([ours, theirs]);
        right.columns.retain(|column| *column != theirs);
        *left.columns.iter_mut().find(|column| **column == ours)? = merged;
        Some(())
    }

    /// A source with no columns yet. It is [`Relation::Coalesced`] until it is given a relation.
    fn add_source(&mut self, span: Span, scope: ScopeId) -> Option<SourceId> {
        let id = SourceId(self.sources.0.len());
        self.sources.0.push(Source {
            span,
            relation_span: span,
            name: None,
            scope,
            relation: Relation::Coalesced,
            columns: Vec::new(),
            rowid: None,
            arguments: Vec::new(),
        });
        (id.0 < MAX_SOURCES).then_some(id)
    }

    /// Binds one table, view, common table or subquery, but not its arguments.
    pub(super) fn source(
        &mut self,
        item: &syntax::Item,
        scope: ScopeId,
        outer: Context,
    ) -> Option<SourceId> {
        let id = self.add_source(item.span, scope)?;
        let (relation, name) = match &item.relation {
            syntax::Relation::Named(name, _) => (self.named(name, id, outer)?, name.last()),
            syntax::Relation::Subquery(query) => {
                let query = self.query(query, outer, Some((id, &[])))?;
                (Relation::Subquery(Box::new(query)), None)
            }
            syntax::Relation::Nested(_) => return None,
        };
        let source = &mut self.sources.0[id.0];
        source.relation = relation;
        source.relation_span = item.relation_span;
        source.name = item.alias.as_ref().or(name).cloned();
        Some(id)
    }

    fn named(&mut self, name: &[String], id: SourceId, outer: Context) -> Option<Relation<'a>> {
        let (table, with) = match name {
            [name] => match outer.common_table(name) {
                Some(found) => found,
                None => {
                    // The table-valued functions belong to every database.
                    let built_in = || self.schema.table(name).filter(|table| table.sql.is_empty());
                    return self
                        .stored(self.schema.table_in(self.home, name).or_else(built_in)?, id);
                }
            },
            [database, name] => {
                return self.stored(self.schema.table_in(Some(database), name)?, id);
            }
            _ => return None,
        };
        let mut open = self.open_common_tables.iter();
        if let Some(&(_, defined)) = open.find(|(span, _)| *span == table.span) {
            self.sources.0[id.0].columns = self.sources[defined].columns.clone();
            return Some(Relation::Recursive(defined));
        }
        // As in SQLite, the body sees the queries around this use, and the tables of its own clause.
        let outer = Context {
            with: Some(with),
            ..outer
        };
        self.open_common_tables.push((table.span, id));
        let body = self.query(&table.body, outer, Some((id, &table.columns)));
        self.open_common_tables.pop();
        Some(Relation::Common {
            with: with.clause.span,
            definition: table.span,
            body: Box::new(body?),
        })
    }

    fn stored(&mut self, table: &'a Table, id: SourceId) -> Option<Relation<'a>> {
        // SQLite describes no circular view, so this check also ends the recursion.
        if table.columns.is_empty() {
            return None;
        }
        let column = |name: &str, hidden| Column {
            name: name.to_owned(),
            hidden,
            generated_name: None,
        };
        let mut columns = Vec::from_iter(table.columns.iter().map(|c| column(&c.name, c.hidden)));
        let mut rowid = table.rowid_alias;
        if rowid.is_none() && table.has_rowid() {
            rowid = Some(columns.len());
            columns.push(column("rowid", true));
        }
        let relation = match table.kind {
            TableKind::View => Relation::View(table, self.view_body(table, id)),
            _ => Relation::Table(table),
        };
        let source = &mut self.sources.0[id.0];
        (source.columns, source.rowid) = (columns, rowid);
        Some(relation)
    }

    fn view_body(&mut self, view: &'a Table, id: SourceId) -> Option<Box<Query>> {
        self.texts.push(&view.sql);
        let body = parse_view(&view.sql, self.texts.len() - 1)?;
        let outer_home = std::mem::replace(&mut self.home, self.schema.database_of(view));
        let body = self.query(&body, Context::default(), Some((id, &[])));
        self.home = outer_home;
        let body = body?;
        (self.sources[id].columns.len() == view.columns.len()).then(|| Box::new(body))
    }
}
