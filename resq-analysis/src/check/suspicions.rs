//! Words the warnings about a query that is legal and almost surely wrong.

use resq_base::OddSpace;
use resq_base::lexer::{TokenKind, tokens};

use crate::diagnostic::{Subject, shorten};
use crate::template::Rendered;
use crate::types::{Suspicion, SuspicionKind};
use crate::warning::{Place, Warning, WarningKind};

/// The warnings about `sql`, in whose plain form `rendered` inference found `suspicions`.
pub(super) fn warnings(sql: &str, rendered: &Rendered, suspicions: &[Suspicion]) -> Vec<Warning> {
    let word = |suspicion: &Suspicion| {
        let blamed = rendered.blame(&suspicion.range, String::new());
        let place = Place::Query(blamed.range.filter(|_| blamed.subject == Subject::Sql));
        let written = match &place {
            Place::Query(Some(range)) => &sql[range.clone()],
            _ => "",
        };
        match suspicion.kind {
            SuspicionKind::IntegerDivision => Warning::new(
                WarningKind::IntegerDivision,
                place,
                "a NUMERIC or DECIMAL column stores 5.0 as the integer 5, so SQLite may divide these \
                 as integers and drop the fraction",
                real_division(written),
            ),
            SuspicionKind::MixedEncodings => Warning::new(
                WarningKind::MixedEncodings,
                place,
                "a column with a `stored` encoding meets a value in another form here, and SQLite \
                 converts neither",
                "bind the value as an argument, or convert it to the column's form in the SQL",
            ),
            SuspicionKind::JsonWithBlob => Warning::new(
                WarningKind::JsonWithBlob,
                place,
                "a value from JSON is text or a number, so it never equals a blob",
                "for a UUID, turn the text into its bytes with `unhex(value, '-')`",
            ),
        }
    };
    let odd_space = OddSpace::all(sql).next().map(|odd| {
        let place = Place::Query(Some(odd.range.clone()));
        Warning::new(
            WarningKind::OddSpace,
            place,
            odd.to_string(),
            "replace it with a plain space",
        )
    });
    suspicions.iter().map(word).chain(odd_space).collect()
}

/// How to make `division` one of reals.
fn real_division(division: &str) -> String {
    match &tokens(division).collect::<Vec<_>>()[..] {
        [.., slash, divisor]
            if slash.is_symbol('/')
                && divisor.kind == TokenKind::Number
                && divisor.text.parse::<u64>().is_ok() =>
        {
            format!("divide by `{}.0`", shorten(divisor.text))
        }
        _ => "put `1.0 *` before the dividend".to_owned(),
    }
}
