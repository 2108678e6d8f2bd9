//! Orders renames so that no two things have one name at any moment.

use resq_base::quote_if_needed;

use crate::outcome::{Failure, Result};

/// The tables of a schema, or the columns of a table.
pub(super) struct Renames(Vec<Item>);

struct Item {
    original: String,
    present: String,
    wanted: Option<String>,
}

impl Renames {
    pub(super) fn of<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        let item = |name: &String| Item {
            original: name.clone(),
            present: name.clone(),
            wanted: None,
        };
        Self(names.map(item).collect())
    }

    pub(super) fn rename(&mut self, original: &str, wanted: &str) {
        for item in self
            .0
            .iter_mut()
            .filter(|item| item.original.eq_ignore_ascii_case(original))
        {
            item.wanted = Some(wanted.to_owned());
        }
    }

    pub(super) fn wanted_name<'a>(&'a self, original: &'a str) -> &'a str {
        (self.find(original).and_then(|item| item.wanted.as_deref())).unwrap_or(original)
    }

    pub(super) fn present_name<'a>(&'a self, original: &'a str) -> &'a str {
        self.find(original).map_or(original, |item| &item.present)
    }

    /// The original and present name of each that has changed.
    pub(super) fn changed(&self) -> impl Iterator<Item = [String; 2]> {
        let changed = self.0.iter().filter(|item| item.original != item.present);
        changed.map(|item| [item.original.clone(), item.present.clone()])
    }

    /// The old and new name in each rename, quoted. Whatever holds a wanted name first steps aside,
    /// if it is to be renamed too or `may_go`. `prefix` comes before a name in an option.
    pub(super) fn steps(
        &mut self,
        prefix: &str,
        may_go: impl Fn(&str) -> bool,
    ) -> Result<Vec<[String; 2]>> {
        let mut steps = Vec::new();
        for position in 0..self.0.len() {
            let Some(wanted) = self.0[position].wanted.take() else {
                continue;
            };
            if let Some(holder) = self.holder_of(&wanted) {
                let Item {
                    original,
                    present,
                    wanted: its_own,
                } = &self.0[holder];
                if holder != position && original != present {
                    return Err(Failure::usage(format!(
                        "two things are renamed to `{prefix}{wanted}`"
                    )));
                } else if holder != position && its_own.is_none() && !may_go(original) {
                    return Err(Failure::usage(format!(
                        "`{prefix}{original}` exists already: pass `--drop {prefix}{original}`, or \
                         `--rename {prefix}{original}=NEW`"
                    )));
                }
                let mut spare = format!("old_{wanted}");
                while self.holder_of(&spare).is_some() {
                    spare.push('_');
                }
                steps.push(self.step(holder, spare));
            }
            steps.push(self.step(position, wanted));
        }
        Ok(steps)
    }

    fn step(&mut self, position: usize, name: String) -> [String; 2] {
        let new = quote_if_needed(&name);
        let old = std::mem::replace(&mut self.0[position].present, name);
        [quote_if_needed(&old), new]
    }

    fn find(&self, original: &str) -> Option<&Item> {
        self.0.iter().find(|item| item.original == original)
    }

    fn holder_of(&self, name: &str) -> Option<usize> {
        (self.0.iter()).position(|item| item.present.eq_ignore_ascii_case(name))
    }
}
