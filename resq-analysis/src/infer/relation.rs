//! The rows of a table or a query, as seen from outside.

use std::sync::Arc;

use super::domain::{Class, Domain, Mapping};
use super::facts::{Term, Terms};
use super::parameters::Parameters;
use super::scope::Scope;
use super::{Analysis, Followed};
use crate::parse::parse_view;
use crate::schema::{Column, Schema, Table, TableKind};

/// Within a full-text table: it is being searched, so its rows have a rank.
pub(super) const SEARCHED: Term = Term::numbered(0);

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Relation {
    pub(super) fields: Vec<Field>,
    pub(super) rowid: Rowid,
    pub(super) never_empty: bool,
    /// Whether two runs may give different rows.
    pub(super) volatile: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Rowid {
    #[default]
    Absent,
    Unnamed,
    /// The field with this index.
    Alias(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Visibility {
    Shown,
    Hidden,
    /// The hidden column that bears the name of its full-text table.
    Search,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Field {
    /// Empty for an expression with no alias.
    pub name: Arc<str>,
    pub domain: Domain,
    pub visibility: Visibility,
    /// Whether two reads may differ. SQLite can copy a subquery's `random()` to each use.
    pub volatile: bool,
    /// A term within the relation that shows it is not NULL, such as that an outer join matched.
    pub witness: Option<Term>,
    /// The witnesses of the relation's fields that hold if this one is not NULL.
    pub present: Terms,
    /// The FROM item that it is read from, and whether it is NULL only where that has no row.
    pub source: Option<(usize, bool)>,
    /// Whether AS gives it another name than it had.
    pub is_renamed: bool,
}

impl Field {
    pub fn new(name: &str, domain: Domain) -> Self {
        Self {
            name: name.into(),
            domain,
            visibility: Visibility::Shown,
            volatile: false,
            witness: None,
            present: Terms::default(),
            source: None,
            is_renamed: false,
        }
    }

    pub fn rowid() -> Self {
        Self::new("rowid", Domain::of(Class::Integer))
    }
}

impl Relation {
    /// The relation of a table or view, worked out once for each schema.
    pub(super) fn of(schema: &Schema, table: &Table) -> Arc<Self> {
        if let Some(relation) = table.relation.get() {
            return Arc::clone(relation);
        }
        let relation = match table.kind {
            TableKind::View => Self::of_view(schema, table),
            _ => Self::of_table(table),
        };
        Arc::clone(table.relation.get_or_init(|| Arc::new(relation)))
    }

    fn of_table(table: &Table) -> Self {
        let field = |column: &Column| {
            let mut field = Field::new(&column.name, Domain::from(&column.ty));
            if column.hidden && column.name == table.name && !table.sql.is_empty() {
                field.visibility = Visibility::Search;
            } else if column.hidden {
                field.visibility = Visibility::Hidden;
                let is_rank = table.module() == Some("fts5");
                field.witness = is_rank.then_some(SEARCHED);
            }
            field
        };
        Self {
            fields: table.columns.iter().map(field).collect(),
            rowid: match table.rowid_alias {
                Some(index) => Rowid::Alias(index),
                None if table.has_rowid() => Rowid::Unnamed,
                None => Rowid::Absent,
            },
            ..Self::default()
        }
    }

    fn of_view(schema: &Schema, view: &Table) -> Self {
        let mut relation = Self::of_view_body(schema, view).unwrap_or_else(|| Self {
            fields: vec![Field::new("", Domain::unknown()); view.columns.len()],
            ..Self::default()
        });
        for (field, column) in relation.fields.iter_mut().zip(&view.columns) {
            field.name = column.name.as_str().into();
            if let Some(mapped) = schema.named_mapping(view, column) {
                field.domain.mapping = Mapping::Mapped(mapped.into());
            }
        }
        relation
    }

    fn of_view_body(schema: &Schema, view: &Table) -> Followed<Self> {
        // SQLite describes no circular view, so this check also ends the recursion.
        if view.columns.is_empty() {
            return None;
        }
        let query = parse_view(&view.sql)?;
        let mut parameters = Parameters::default();
        let mut analysis = Analysis::new(schema, &mut parameters, view.sql.len());
        let relation = analysis.query(&query, &Scope::default())?.relation;
        (relation.fields.len() == view.columns.len()).then_some(relation)
    }
}
