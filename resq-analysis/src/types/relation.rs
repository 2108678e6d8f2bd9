//! The rows of a table or a query, as seen from outside.

use super::Analysis;
use super::domain::{Class, Domain, Mapping};
use super::facts::{Term, Terms};
use super::scope::Scope;
use crate::bind::{self, SourceId};
use crate::schema::{Affinity, Column, Schema, SqlType, Table, base_under};

/// Within a full-text table: it is being searched, so its rows have a rank.
pub(super) const SEARCHED: Term = Term::numbered(0);

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Relation {
    pub fields: Vec<Field>,
    pub never_empty: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Field {
    pub domain: Domain,
    /// Whether it is the hidden column that has the name of its full-text table.
    pub is_search: bool,
    /// Whether two reads may differ. SQLite can copy a subquery's `random()` to each use.
    pub volatile: bool,
    /// A term within the relation that shows it is not NULL, such as that an outer join matched.
    pub witness: Option<Term>,
    /// The witnesses of the relation's fields that hold if this one is not NULL.
    pub present: Terms,
    /// The FROM item that it is read from, and whether it is NULL only where that has no row.
    pub source: Option<(usize, bool)>,
}

impl Field {
    pub fn new(domain: Domain) -> Self {
        Self {
            domain,
            is_search: false,
            volatile: false,
            witness: None,
            present: Terms::default(),
            source: None,
        }
    }
}

impl Relation {
    fn of_table(table: &Table) -> Self {
        let field = |column: &Column| {
            let is_search = column.hidden && column.name == table.name && !table.sql.is_empty();
            let is_rank = column.hidden && !is_search && table.module() == Some("fts5");
            let domain = Domain {
                hides_integers: column.affinity == Affinity::Numeric
                    && column.ty.base == SqlType::Real,
                ..Domain::from(&column.ty)
            };
            Field {
                is_search,
                witness: is_rank.then_some(SEARCHED),
                ..Field::new(domain)
            }
        };
        let mut fields: Vec<_> = table.columns.iter().map(field).collect();
        if table.has_rowid() && table.rowid_alias.is_none() {
            fields.push(Field::new(Domain::of(Class::Integer)));
        }
        Self {
            fields,
            never_empty: false,
        }
    }

    /// A view's columns can hold anything if its `body` could not be followed.
    pub fn of_view(schema: &Schema, view: &Table, body: Option<Self>) -> Self {
        let count = view.columns.len();
        let mut relation =
            (body.filter(|body| body.fields.len() == count)).unwrap_or_else(|| Self {
                fields: vec![Field::new(Domain::unknown()); count],
                never_empty: false,
            });
        for (field, column) in relation.fields.iter_mut().zip(&view.columns) {
            if let Some(mapped) = schema.named_mapping(view, column) {
                field.domain.mapping = Mapping::Mapped(mapped.into());
            }
            if let stated @ Some(_) = schema.named_encoding(view, column) {
                field.domain.encoding = stated;
                field.domain.class = base_under(stated, field.domain.class.base()).into();
            }
        }
        relation
    }
}

impl Analysis<'_, '_> {
    /// The rows of a source of a query that stands in `outer`.
    pub(super) fn relation(&mut self, id: SourceId, outer: &Scope) -> Option<Relation> {
        Some(match &self.tree.sources[id].relation {
            bind::Relation::Table(table) => Relation::of_table(table),
            bind::Relation::View(view, body) => {
                let rows = (body.as_ref()).and_then(|body| self.query(body, &Scope::default()));
                Relation::of_view(self.schema, view, rows.map(|rows| rows.relation))
            }
            bind::Relation::Common { with, body, .. } => {
                let scope = outer.given(self.with_facts.get(with)?);
                self.recursive_query(body, Some(id), &scope)?.relation
            }
            bind::Relation::Recursive(defined) => Relation {
                never_empty: false,
                ..self.assumed.get(defined)?.clone()
            },
            bind::Relation::Subquery(body) => {
                let relation = self.query(body, outer)?.relation;
                self.subqueries.insert(id, relation.clone());
                relation
            }
            bind::Relation::Coalesced => return None,
        })
    }
}
