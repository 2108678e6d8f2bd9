//! A mistake in a query, and how it is shown.

use std::fmt::Write;
use std::ops::Range;

/// How many characters of a long line are shown on each side of a mistake.
const CONTEXT: usize = 60;

/// One mistake, with the way out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong and what to do.
    pub message: String,
    /// The part of the macro call that is at fault.
    pub subject: Subject,
    /// The bytes of the subject's SQL to underline.
    pub range: Option<Range<usize>>,
}

/// A part of a macro call. Arguments and choices are counted from zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The statement.
    Sql,
    /// An argument.
    Argument(usize),
    /// One of the sort orders that an argument chooses from.
    Choice {
        /// The argument.
        argument: usize,
        /// The sort order.
        choice: usize,
    },
}

impl Diagnostic {
    /// A mistake at `range` of the statement.
    pub fn at(range: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            range: Some(range),
            ..Self::about(Subject::Sql, message)
        }
    }

    /// A mistake in `subject` as a whole.
    pub fn about(subject: Subject, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            subject,
            range: None,
        }
    }

    /// The same mistake, laid at `subject`.
    pub(crate) fn moved_to(self, subject: Subject) -> Self {
        Self {
            range: self.range.filter(|_| self.subject == subject),
            message: self.message,
            subject,
        }
    }

    /// The message, then the offending line of `sql` with a caret. `file` is where `sql` is from.
    pub fn render(&self, sql: &str, file: Option<&str>) -> String {
        match &self.range {
            Some(range) => format!("{}\n{}", self.message, excerpt(sql, range, file)),
            None => self.message.clone(),
        }
    }
}

/// The line of `sql` where `range` starts, with a caret. `file` is where `sql` is from.
pub fn excerpt(sql: &str, range: &Range<usize>, file: Option<&str>) -> String {
    let start = sql.floor_char_boundary(range.start);
    let (above, rest) = sql.split_at(start);
    let number = (above.matches('\n').count() + 1).to_string();
    let before = above.rsplit('\n').next().unwrap_or_default().trim_start();
    let rest = rest.lines().next().unwrap_or_default();
    let (marked, after) = rest.split_at(rest.floor_char_boundary(range.len()));

    let before = match before.char_indices().nth_back(CONTEXT) {
        Some((cut, _)) => format!("...{}", &before[cut..]),
        None => before.to_owned(),
    };
    let (marked, after) = (shorten(marked), shorten(after.trim_end()));
    let line = format!("{before}{marked}{after}").replace('\t', " ");
    let margin = " ".repeat(number.len());
    let indent = " ".repeat(before.chars().count());
    let carets = "^".repeat(marked.chars().count().max(1));

    let mut shown = String::new();
    if let Some(file) = file {
        let _ = writeln!(shown, "in {file}:");
    }
    let _ = write!(shown, "{number} | {line}\n{margin} | {indent}{carets}");
    shown
}

/// `text`, cut to a length that a message can hold.
pub(crate) fn shorten(text: &str) -> String {
    match text.char_indices().nth(CONTEXT) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

/// "did you mean `name`?", if exactly one of `known` is a slip of the finger away from `wrong`.
pub fn did_you_mean(
    wrong: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Option<String> {
    let wrong = wrong.to_lowercase();
    let near = |name: &str| Some((slips(&wrong, &name.to_lowercase())?, name.to_owned()));
    let mut near: Vec<_> = known
        .into_iter()
        .filter_map(|name| near(name.as_ref()))
        .collect();
    near.sort();
    near.dedup_by(|a, b| a.1.eq_ignore_ascii_case(&b.1));
    match &near[..] {
        [(best, _), (next, _), ..] if best == next => None,
        [(_, name), ..] => Some(format!("did you mean `{name}`?")),
        [] => None,
    }
}

/// How many slips turn `name` into `wrong`, unless `wrong` is more likely a word of its own.
fn slips(wrong: &str, name: &str) -> Option<usize> {
    let (ours, theirs): (Vec<_>, Vec<_>) = (wrong.chars().collect(), name.chars().collect());
    let allowed = if ours.len() < 8 { 1 } else { 2 };
    if ours.len().abs_diff(theirs.len()) > allowed {
        return None;
    }
    let distance = strsim::osa_distance(wrong, name);
    let only = |text: &str, keep: fn(&char) -> bool| text.chars().filter(keep).collect::<String>();
    let is_reordered = ours.len() == theirs.len() && ours.iter().all(|c| theirs.contains(c));
    let is_other_word = distance > 0
        && !is_reordered
        // As `power` and `lower`, `unsigned` and `signed`, or `ip` and `id`.
        && ((ours.first() != theirs.first() && !name.ends_with(wrong))
            || (ours.len() <= 3 && ours.len() == theirs.len())
            // As `line2` and `line1`.
            || only(wrong, char::is_ascii_digit) != only(name, char::is_ascii_digit));
    (distance <= allowed && !is_other_word).then_some(distance)
}

/// "`a`, `b` or `c`", cut short when there are many.
pub fn one_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 12;
    let quote = |name: &_| format!("`{}`", AsRef::<str>::as_ref(name));
    let mut items: Vec<_> = names.iter().take(SHOWN).map(quote).collect();
    if names.len() > SHOWN {
        items.push(format!("{} more", names.len() - SHOWN));
    }
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        return last;
    }
    format!("{} or {last}", items.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_stands_under_the_mistake() {
        let sql = "SELECT id\n\t  FROM é,\tusres\nWHERE 1";
        let start = sql.find("usres").unwrap();
        let shown = Diagnostic::at(start..start + 5, "wrong").render(sql, Some("a.sql"));
        assert_eq!(
            shown,
            "wrong\nin a.sql:\n2 | FROM é, usres\n  |         ^^^^^"
        );
    }

    #[test]
    fn a_long_line_is_cut_around_the_mistake() {
        let sql = format!("{0}X{0}", "é".repeat(5000));
        let shown = Diagnostic::at(10_000..10_001, "wrong").render(&sql, None);
        let column = |line, of| {
            let line: &str = shown.lines().nth(line).unwrap();
            line.chars().position(|c| c == of).unwrap()
        };
        assert_eq!(column(1, 'X'), column(2, '^'));
        assert!(shown.chars().count() < 250, "{shown}");
    }

    #[test]
    fn only_a_near_name_is_suggested() {
        let suggestion = did_you_mean("NMAE", ["id", "Name", "email"]);
        assert_eq!(suggestion.as_deref(), Some("did you mean `Name`?"));
        assert_eq!(did_you_mean("salary", ["id", "name"]), None);
        assert!(
            did_you_mean("anme", ["name"]).is_some() && did_you_mean("mail", ["email"]).is_some()
        );
    }

    #[test]
    fn another_word_or_a_tie_is_not_suggested() {
        let known = [
            "lower",
            "id",
            "line1",
            "created_at",
            "signed",
            "cart",
            "card",
        ];
        for wrong in ["power", "ip", "line2", "updated_at", "unsigned", "carx"] {
            assert_eq!(did_you_mean(wrong, known), None, "{wrong}");
        }
    }
}
