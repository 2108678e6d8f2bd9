//! The tables that random statements use. Values come from small sets, so that they collide.

use fastrand::Rng;

#[derive(Clone, Copy)]
pub enum Domain {
    Id,
    Key,
    Price,
    Word,
    Any,
}

use Domain::*;

pub const WORDS: [&str; 6] = ["a", "A", "a ", "b", "c", "1"];

pub struct Table {
    pub name: &'static str,
    /// The first is the primary key, or the rowid.
    pub columns: &'static [(&'static str, Domain)],
}

const fn table(name: &'static str, columns: &'static [(&'static str, Domain)]) -> Table {
    Table { name, columns }
}

const MAIL: &[(&str, Domain)] = &[("id", Id), ("owner", Key), ("body", Word)];

/// Parents come before their children.
pub const TABLES: [Table; 13] = [
    table("teams", &[("id", Key), ("name", Word)]),
    table(
        "users",
        &[
            ("id", Id),
            ("name", Word),
            ("handle", Word),
            ("team", Key),
            ("bio", Word),
        ],
    ),
    table(
        "messages",
        &[
            ("id", Id),
            ("room", Key),
            ("author", Key),
            ("body", Word),
            ("seen", Key),
        ],
    ),
    table("rooms", &[("rowid", Id), ("room", Key), ("topic", Word)]),
    table(
        "items",
        &[
            ("id", Id),
            ("shelf", Key),
            ("weight", Id),
            ("label", Word),
            ("price", Price),
            ("size", Id),
        ],
    ),
    table("settings", &[("name", Word), ("owner", Key), ("value", Id)]),
    table(
        "shares",
        &[
            ("folder", Key),
            ("name", Word),
            ("owner", Key),
            ("token", Id),
        ],
    ),
    table("seats", &[("id", Id), ("code", Id), ("owner", Key)]),
    table(
        "cells",
        &[
            ("id", Id),
            ("whole", Any),
            ("fraction", Any),
            ("word", Any),
            ("folded", Word),
            ("padded", Word),
            ("loose", Any),
        ],
    ),
    table("inbox", MAIL),
    table("outbox", MAIL),
    table("side.inbox", MAIL),
    table("pages", &[("id", Id), ("body", Word)]),
];

pub fn pick<'a, T>(random: &mut Rng, options: &'a [T]) -> &'a T {
    &options[random.usize(..options.len())]
}

impl Domain {
    pub fn literal(self, random: &mut Rng) -> String {
        match self {
            Id => random.u8(1..=8).to_string(),
            Key => random.u8(1..=3).to_string(),
            Price => random.u8(10..40).to_string(),
            Word => format!("'{}'", pick(random, &WORDS)),
            Any => pick(
                random,
                &[
                    "1", "1.0", "'1'", "2", "'2.0'", "2.5", "'a'", "x'61'", "NULL",
                ],
            )
            .to_string(),
        }
    }
}

impl Table {
    pub fn column(&self, random: &mut Rng) -> &'static str {
        pick(random, self.columns).0
    }

    /// `column = value`, for a WHERE or a SET.
    pub fn equation(&self, random: &mut Rng) -> String {
        let (column, domain) = pick(random, self.columns);
        format!("{column} = {}", domain.literal(random))
    }

    /// `(columns) VALUES (row), ...`
    pub fn rows(&self, random: &mut Rng, count: usize) -> String {
        let names: Vec<_> = self.columns.iter().map(|(name, _)| *name).collect();
        let row = |_| {
            let values: Vec<_> = self
                .columns
                .iter()
                .map(|(_, domain)| domain.literal(random))
                .collect();
            format!("({})", values.join(", "))
        };
        let rows: Vec<_> = (0..count).map(row).collect();
        format!("({}) VALUES {}", names.join(", "), rows.join(", "))
    }
}
