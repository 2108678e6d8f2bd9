//! Tells a `-- Down` that starts a way back from one that is a remark, as above a table of votes.

use std::borrow::Cow;
use std::ops::Range;

use super::Action;
use super::script::{statements, with_unix_line_ends};
use super::sections::{Direction, DownSection, comments, down_sections, without_down_sections};
use crate::lexer::{Token, tokens};

/// Each plain `-- Down` of a file that may be a remark, since what it skips does not look like a
/// way back. The ranges are bytes of the file's [runnable text](super::runnable_text).
pub fn doubtful_downs(sql: &str) -> Vec<Range<usize>> {
    let whole = with_unix_line_ends(sql);
    let sections = down_sections(&whole);
    if sections.is_empty() {
        return Vec::new();
    }
    let running = without_down_sections(Cow::Borrowed(&whole));
    let done: Vec<_> = statements(&running)
        .filter_map(|s| Effect::of(s.sql))
        .collect();
    let has_up = (comments(&whole).iter()).any(|c| c.opens(&whole) == Some(Direction::Up));
    let is_doubtful = |section: &DownSection<'_>| {
        let skipped = statements(&whole[section.body.clone()]).filter_map(|s| Effect::of(s.sql));
        let undoing: Vec<_> = skipped
            .map(|effect| done.iter().any(|done| effect.undoes(done, has_up)))
            .collect();
        // With an `-- Up` to match, one statement that undoes another is proof enough.
        section.marker.text.eq_ignore_ascii_case("down")
            && undoing.contains(&false)
            && !(has_up && undoing.contains(&true))
    };
    (sections.iter().zip(down_sections(&running)))
        .filter(|(section, _)| is_doubtful(section))
        .map(|(_, DownSection { marker, .. })| marker.start..marker.end)
        .collect()
}

/// What a statement does to the thing with this name, in lower case. A table's name with a dot
/// after it stands for one of its columns or constraints.
#[derive(PartialEq, Eq)]
enum Effect {
    Creates(String),
    Drops(String),
    Alters(String),
    Inserts(String),
    Deletes(String),
    Updates(String),
    Renames { from: String, to: String },
}

impl Effect {
    fn of(sql: &str) -> Option<Self> {
        let key = |name: Token<'_>| name.unquoted().to_ascii_lowercase();
        let name = || {
            let is_kind = |t: &Token<'_>| {
                ["TABLE", "INDEX", "VIEW", "TRIGGER"]
                    .iter()
                    .any(|k| t.is_word(k))
            };
            let mut rest = tokens(sql).skip_while(|token| !is_kind(token)).skip(1);
            rest.find(|t| !["IF", "NOT", "EXISTS"].iter().any(|word| t.is_word(word)))
                .map(key)
        };
        let first = tokens(sql).next()?;
        Some(match Action::of(sql) {
            Action::Insert(table) => Self::Inserts(key(table)),
            Action::Delete(table) => Self::Deletes(key(table)),
            Action::Update(table) => Self::Updates(key(table)),
            Action::RenameTable { table, to } => Self::Renames {
                from: key(table),
                to: key(to),
            },
            _ if first.is_word("CREATE") => Self::Creates(name()?),
            _ if first.is_word("DROP") => Self::Drops(name()?),
            _ if first.is_word("ALTER") && tokens(sql).any(|t| t.is_word("ADD")) => {
                Self::Creates(name()? + ".")
            }
            _ if first.is_word("ALTER") && tokens(sql).any(|t| t.is_word("DROP")) => {
                Self::Drops(name()? + ".")
            }
            _ if first.is_word("ALTER") => Self::Alters(name()?),
            _ => return None,
        })
    }

    /// A second change of the same table may as well go on from the first, so it counts only in a
    /// file that `has_up`.
    fn undoes(&self, done: &Self, has_up: bool) -> bool {
        match (done, self) {
            (Self::Creates(a), Self::Drops(b))
            | (Self::Drops(a), Self::Creates(b))
            | (Self::Inserts(a), Self::Deletes(b))
            | (Self::Deletes(a), Self::Inserts(b))
                if a == b =>
            {
                true
            }
            (Self::Renames { to, .. }, Self::Renames { from, .. }) if to == from => true,
            // A rebuild undoes what ALTER TABLE did, or another rebuild.
            (Self::Creates(a) | Self::Drops(a) | Self::Alters(a), Self::Drops(b)) => {
                has_up && a.trim_end_matches('.') == b
            }
            (Self::Alters(_) | Self::Updates(_), _) => has_up && done == self,
            _ => false,
        }
    }
}
