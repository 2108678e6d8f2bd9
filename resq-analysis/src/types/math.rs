//! When the math functions give NULL: for what is not a number, and outside their domain.

use super::domain::{Class, Domain};
use super::value::Value;

/// Narrows `result`, which its signature makes a real that may be NULL.
pub(super) fn refine(name: &str, arguments: &[Value<'_>], result: &mut Domain) {
    let is_number = |value: &Value<'_>| value.domain.class.is_number();
    let is = |value: &Value<'_>, test: fn(f64) -> bool| value.number().is_some_and(test);
    let is_in_domain = match (name, arguments) {
        ("ceil" | "ceiling" | "floor" | "trunc", [x]) => {
            if x.domain.class.numeric() == Class::Integer {
                result.class = Class::Integer;
            }
            true
        }
        // Infinity has no sine either, which is one of the limits that `query!` documents.
        (
            "asinh" | "atan" | "atan2" | "cos" | "cosh" | "degrees" | "exp" | "radians" | "sin"
            | "sinh" | "tan" | "tanh",
            _,
        ) => true,
        ("sqrt", [x]) => is(x, |x| x >= 0.0),
        ("ln" | "log" | "log10" | "log2", [x]) => is(x, |x| x > 0.0),
        ("log", [base, x]) => is(base, |base| base > 1.0) && is(x, |x| x > 0.0),
        ("acos" | "asin" | "atanh", [x]) => is(x, |x| x.abs() <= 1.0),
        ("acosh", [x]) => is(x, |x| x >= 1.0),
        ("mod", [_, divisor]) => divisor.domain.nonzero,
        ("pow" | "power", [base, exponent]) => {
            is(base, |base| base >= 0.0)
                || exponent.domain.class.is_integer()
                || is(exponent, |exponent| exponent.fract() == 0.0)
        }
        _ => return,
    };
    if is_in_domain && arguments.iter().all(is_number) {
        result.nullable = arguments.iter().any(|argument| argument.domain.nullable);
    }
}
