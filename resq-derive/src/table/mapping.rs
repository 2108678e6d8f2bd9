//! Pairs a struct's fields with a table's columns.

use resq_analysis::{Column, Schema, SqlType, Table, TableKind, did_you_mean, one_of};
use resq_base::{field_key, field_name};
use syn::ext::IdentExt;
use syn::{Error, Ident, LitStr};

use super::unique::Key;
use crate::row::{Field, Model, Role};

pub(super) struct Mapping<'a> {
    pub(super) table: &'a Table,
    /// In the struct's order.
    pub(super) pairs: Vec<Pair<'a>>,
    /// The column that `version` names.
    pub(super) version: Option<&'a Column>,
}

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) field: &'a Field<'a>,
    pub(super) column: &'a Column,
    /// The column's position in the table.
    pub(super) index: usize,
}

/// Why a method cannot be generated.
#[derive(Clone, Copy)]
pub(super) enum Lack<'a> {
    PrimaryKey,
    Field(&'a Column),
}

impl<'a> Mapping<'a> {
    pub(super) fn new(model: &'a Model, name: &LitStr, schema: &'a Schema) -> syn::Result<Self> {
        let generics = &model.input.generics;
        let may_borrow = model.options.returns.is_some();
        if generics.params.len() > generics.lifetimes().filter(|_| may_borrow).count() {
            let message =
                "a table's struct cannot be generic; only one with `returns` can have lifetimes";
            return Err(Error::new_spanned(generics, message));
        }
        let mut mapping = Self {
            table: find_table(name, schema)?,
            pairs: Vec::new(),
            version: None,
        };
        for field in model.read_fields() {
            let reason = "hides columns from the table's methods; list them in this struct";
            field.options.refuse("flatten", reason)?;
            mapping.add(field)?;
        }
        model
            .read_fields()
            .try_for_each(|field| mapping.refuse_misspelt(field))?;
        if mapping.is_view() {
            model
                .options
                .refuse("returns", "is for inserting, but this is a view")?;
        }
        mapping.apply_options(model)?;
        let message = match (&model.options.returns, mapping.inserted()) {
            (Some(_), Err(Lack::Field(column))) => {
                let name = &column.name;
                format!("no field for the column `{name}`, which a new row needs")
            }
            (None, _) if mapping.pairs.is_empty() => "no field holds a column".to_owned(),
            _ => return Ok(mapping),
        };
        Err(Error::new(model.input.ident.span(), message))
    }

    /// Checks `version` and `patch`.
    fn apply_options(&mut self, Model { options, .. }: &Model) -> syn::Result<()> {
        options.exclude("returns", &["patch"])?;
        if options.returns.is_none() && self.key().is_err() {
            for option in ["patch", "version"] {
                options.refuse(
                    option,
                    "needs a table with a primary key, and fields for that key",
                )?;
            }
        }
        let Some(name) = &options.version else {
            return Ok(());
        };
        // A struct for inserting may leave the first version to the column's default.
        let key = field_key(&name.unraw().to_string());
        let by_column =
            (self.table.columns.iter()).position(|column| field_key(&column.name) == key);
        let index = match (self.pair_named(name), by_column) {
            (Err(_), Some(index)) if options.returns.is_some() => index,
            (pair, _) => pair?.index,
        };
        let column = &self.table.columns[index];
        let is_counter = column.ty.base == SqlType::Integer && !column.ty.nullable;
        if !is_counter || column.generated || self.table.primary_key.contains(&index) {
            let message = format!(
                "`{}` cannot be a version; that is a column of its own, such as \
                 `version INTEGER NOT NULL DEFAULT 1`",
                column.name
            );
            return Err(Error::new(name.span(), message));
        }
        self.version = Some(column);
        Ok(())
    }

    /// The field that an option names.
    pub(super) fn pair_named(&self, name: &Ident) -> syn::Result<Pair<'a>> {
        let wanted = name.unraw().to_string();
        let names: Vec<_> = (self
            .pairs
            .iter()
            .map(|pair| pair.field.ident.unraw().to_string()))
        .collect();
        let Some(position) = names.iter().position(|name| *name == wanted) else {
            let way_out = did_you_mean(&wanted, &names)
                .unwrap_or_else(|| format!("expected {}", one_of(&names)));
            let message = format!("no field `{wanted}` holds a column; {way_out}");
            return Err(Error::new(name.span(), message));
        };
        Ok(self.pairs[position])
    }

    fn add(&mut self, field: &'a Field) -> syn::Result<()> {
        let error = |message: String| Err(Error::new(field.ident.span(), message));
        let columns = self.table.columns.iter().enumerate();
        // snake_case drops symbols, and `Price (€)` must not be written to `Price ($)`.
        let has_symbols =
            (field.column).contains(|c: char| !c.is_alphanumeric() && !"_- ".contains(c));
        let mut matches = columns.filter(|(_, column)| {
            field_key(&column.name) == field.key()
                && (!has_symbols || column.name.eq_ignore_ascii_case(&field.column))
        });
        let (index, column) = match (matches.next(), matches.next()) {
            (Some(found), None) => found,
            (Some((_, first)), Some((_, second))) => {
                let (first, second) = (&first.name, &second.name);
                return error(format!(
                    "the columns `{first}` and `{second}` are the same in snake_case"
                ));
            }
            (None, _) if field.role == Role::Defaulted => return Ok(()),
            (None, _) => return error(self.no_column(field)),
        };
        if let Some(earlier) = self.pair_at(index) {
            let (earlier, column) = (earlier.field.ident, &column.name);
            return error(format!(
                "the field `{earlier}` already holds the column `{column}`"
            ));
        }
        self.pairs.push(Pair {
            field,
            column,
            index,
        });
        Ok(())
    }

    /// A `default` field needs no column, but one that all but names a spare one would lose writes.
    fn refuse_misspelt(&self, field: &Field) -> syn::Result<()> {
        if self
            .pairs
            .iter()
            .any(|pair| pair.field.ident == field.ident)
        {
            return Ok(());
        }
        let columns = self.table.columns.iter().enumerate();
        let spare = columns.filter(|(index, _)| self.pair_at(*index).is_none());
        match did_you_mean(
            &field.column,
            spare.map(|(_, column)| field_name(&column.name)),
        ) {
            Some(_) => Err(Error::new(field.ident.span(), self.no_column(field))),
            None => Ok(()),
        }
    }

    fn no_column(&self, field: &Field) -> String {
        let names: Vec<_> = (self
            .table
            .columns
            .iter()
            .map(|column| field_name(&column.name)))
        .collect();
        let way_out = did_you_mean(&field.column, &names)
            .unwrap_or_else(|| format!("name it {}, or mark it `#[resq(skip)]`", one_of(&names)));
        format!(
            "`{}` has no column `{}`; {way_out}",
            self.table.name, field.column
        )
    }

    fn pair_at(&self, index: usize) -> Option<Pair<'a>> {
        self.pairs.iter().copied().find(|pair| pair.index == index)
    }

    pub(super) fn ignores_conflicts(&self) -> bool {
        let words = resq_base::lexer::tokens(&self.table.sql);
        (words.clone().zip(words.skip(1)))
            .any(|(a, b)| a.is_word("CONFLICT") && b.is_word("IGNORE"))
    }

    pub(super) fn is_view(&self) -> bool {
        self.table.kind == TableKind::View
    }

    pub(super) fn is_key(&self, pair: &Pair) -> bool {
        self.table.primary_key.contains(&pair.index)
    }

    /// Whether SQLite picks a value for it in place of NULL.
    pub(super) fn is_rowid(&self, pair: &Pair) -> bool {
        self.table.rowid_alias == Some(pair.index)
    }

    /// The fields of the primary key, in the key's order.
    pub(super) fn key(&self) -> Result<Key<'a>, Lack<'a>> {
        if self.table.primary_key.is_empty() {
            return Err(Lack::PrimaryKey);
        }
        let pair =
            |&index: &usize| (self.pair_at(index)).ok_or(Lack::Field(&self.table.columns[index]));
        let pairs: Result<_, _> = self.table.primary_key.iter().map(pair).collect();
        pairs.map(|pairs| Key::primary(self, pairs))
    }

    /// The field that holds the version.
    pub(super) fn version_pair(&self) -> Option<Pair<'a>> {
        self.pairs
            .iter()
            .copied()
            .find(|pair| self.is_version(pair))
    }

    fn is_version(&self, pair: &Pair) -> bool {
        self.version
            .is_some_and(|version| version.name == pair.column.name)
    }

    /// The fields whose values an update writes.
    pub(super) fn settable(&self) -> Vec<Pair<'a>> {
        let mut settable = self.written();
        settable.retain(|pair| !self.is_key(pair) && !self.is_version(pair));
        settable
    }

    /// The fields that can be written.
    pub(super) fn written(&self) -> Vec<Pair<'a>> {
        let is_written =
            |pair: &Pair| !self.is_view() && !pair.column.generated && !pair.column.hidden;
        self.pairs.iter().copied().filter(is_written).collect()
    }

    /// The fields that can be written, if they are enough for a new row.
    pub(super) fn inserted(&self) -> Result<Vec<Pair<'a>>, Lack<'a>> {
        let is_missing = |&(index, column): &(usize, &Column)| {
            let is_rowid = self.table.rowid_alias == Some(index);
            let is_filled = is_rowid || column.default.is_some() || column.generated;
            let is_required = !column.ty.nullable || self.table.primary_key.contains(&index);
            is_required && !is_filled && self.pair_at(index).is_none()
        };
        match self.table.columns.iter().enumerate().find(is_missing) {
            Some((_, column)) if self.table.module().is_none() => Err(Lack::Field(column)),
            _ => Ok(self.written()),
        }
    }
}

pub(super) fn find_table<'a>(name: &LitStr, schema: &'a Schema) -> syn::Result<&'a Table> {
    let wanted = name.value();
    schema.table(&wanted).ok_or_else(|| {
        let names: Vec<_> = schema.tables().map(|table| &table.name).collect();
        let way_out = did_you_mean(&wanted, &names).unwrap_or_else(|| match names.as_slice() {
            [] => "the schema is empty".to_owned(),
            names => format!("expected {}", one_of(names)),
        });
        Error::new(name.span(), format!("no table `{wanted}`; {way_out}"))
    })
}
