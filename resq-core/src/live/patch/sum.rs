//! A sum that terms can be taken out of again, and that rounds as SQLite's does.
//!
//! SQLite adds reals in the order of the rows, with a second number that collects the rounding
//! errors. That nearly always gives the exact sum, rounded once. This keeps the exact sum, and
//! answers only when it can prove that SQLite gets there in every order.

use smallvec::SmallVec;

use crate::sqlite::{Number, ValueRef};

/// Half the distance from 1 to the next double.
const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;
/// No number of terms below this can overflow.
const LARGEST_TERM: f64 = 1e270;

#[derive(Default)]
pub(super) struct Sum {
    terms: i64,
    integers: i128,
    integer_magnitudes: i128,
    /// `None` while every term is an integer.
    reals: Option<Box<Reals>>,
}

struct Reals {
    terms: i64,
    /// How many are too large to follow. They are not in `exact`.
    huge_terms: i64,
    exact: Expansion,
    /// The sum of the magnitudes of all that were ever added.
    magnitudes: f64,
    /// A power of two, at most 1, that divides all that were ever added.
    grain: f64,
}

/// An exact sum, as doubles of rising magnitude whose bits do not overlap.
#[derive(Default, Clone)]
struct Expansion(SmallVec<[f64; 4]>);

impl Sum {
    /// Adds a term if `sign` is 1, and takes one away if it is -1.
    #[inline]
    pub(super) fn change(&mut self, term: Number, sign: i64) {
        self.terms += sign;
        match term {
            Number::Integer(integer) => {
                self.integers += i128::from(integer) * i128::from(sign);
                self.integer_magnitudes += i128::from(integer).abs() * i128::from(sign);
            }
            Number::Real(real) => {
                self.reals.get_or_insert_with(Reals::new).change(real, sign);
                self.reals.take_if(|reals| reals.terms == 0);
            }
        }
    }

    /// Each of these three is `None` if SQLite's answer depends on the order of the rows.
    pub(super) fn sum(&self) -> Option<ValueRef<'static>> {
        match &self.reals {
            _ if self.terms == 0 => Some(ValueRef::Null),
            _ if self.may_overflow() => None,
            None => Some(ValueRef::Integer(self.integers as i64)),
            Some(_) => self.total(),
        }
    }

    pub(super) fn total(&self) -> Option<ValueRef<'static>> {
        self.rounded().map(ValueRef::Real)
    }

    pub(super) fn average(&self) -> Option<ValueRef<'static>> {
        match self.terms {
            0 => Some(ValueRef::Null),
            terms => Some(ValueRef::Real(self.rounded()? / terms as f64)),
        }
    }

    /// Whether the integers could overflow in some order, which is an error in `sum`.
    fn may_overflow(&self) -> bool {
        self.integer_magnitudes > i128::from(i64::MAX)
    }

    fn rounded(&self) -> Option<f64> {
        let (mut exact, real_magnitudes, grain) = match self.reals.as_deref() {
            None if !self.may_overflow() => return Some(self.integers as f64),
            None => (Expansion::default(), 0.0, 1.0),
            Some(reals) if reals.huge_terms > 0 => return None,
            Some(reals) => (reals.exact.clone(), reals.magnitudes, reals.grain),
        };
        let mut rest = self.integers;
        while rest != 0 {
            let part = rest as f64;
            exact.add(part);
            rest -= part as i128;
        }
        // SQLite adds a large integer as two terms. The magnitudes are doubled to cover their own
        // rounding, and that of these bounds.
        let spread = (2 * self.terms) as f64 * UNIT_ROUNDOFF;
        let magnitudes = 2.0 * (real_magnitudes + self.integer_magnitudes as f64);
        let collected_errors = spread * magnitudes;
        // The errors are multiples of the grain, so a small enough sum of them is itself exact.
        if collected_errors < grain / UNIT_ROUNDOFF {
            return Some(exact.rounded());
        }
        let doubt = spread * collected_errors + f64::MIN_POSITIVE;
        let [low, high] = [-doubt, doubt].map(|shift| {
            let mut shifted = exact.clone();
            shifted.add(shift);
            shifted.rounded()
        });
        (low == high).then_some(low)
    }
}

impl Reals {
    fn new() -> Box<Self> {
        Box::new(Self {
            terms: 0,
            huge_terms: 0,
            exact: Expansion::default(),
            magnitudes: 0.0,
            grain: 1.0,
        })
    }

    #[inline]
    fn change(&mut self, term: f64, sign: i64) {
        self.terms += sign;
        let magnitude = term.abs();
        if magnitude > LARGEST_TERM {
            self.huge_terms += sign;
        } else if magnitude > 0.0 {
            self.exact.add(term * sign as f64);
            if sign > 0 {
                self.magnitudes += magnitude;
                self.grain = self.grain.min(magnitude - magnitude.next_down());
            }
        }
    }
}

/// The rounded sum of two doubles, and exactly what the rounding lost.
#[inline]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

impl Expansion {
    #[inline]
    fn add(&mut self, mut carry: f64) {
        let (parts, mut kept) = (self.0.as_mut_slice(), 0);
        for index in 0..parts.len() {
            let lost;
            (carry, lost) = two_sum(carry, parts[index]);
            parts[kept] = lost;
            kept += usize::from(lost != 0.0);
        }
        self.0.truncate(kept);
        if carry != 0.0 {
            self.0.push(carry);
        }
    }

    /// The nearest double, or the even one of two.
    fn rounded(&self) -> f64 {
        let (mut parts, mut sum) = (self.0.iter().rev(), 0.0);
        while let Some(&part) = parts.next() {
            let lost;
            (sum, lost) = two_sum(sum, part);
            if lost != 0.0 {
                // If that was a tie, the parts that remain decide it.
                let neighbour = sum + 2.0 * lost;
                let was_tie = neighbour - sum == 2.0 * lost;
                let leans_over = parts
                    .next()
                    .is_some_and(|rest| rest.signum() == lost.signum());
                return if was_tie && leans_over {
                    neighbour
                } else {
                    sum
                };
            }
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::patch::order::is_identical;
    use crate::sqlite::{Argument, Keep, Statement, Value, register_list_function};

    fn term(random: &mut fastrand::Rng, kinds: u32) -> Number {
        match random.u32(..kinds) {
            0 => Number::Real(f64::from(random.i32(-100_000..100_000)) / 100.0),
            1 => Number::Integer(random.i64(-1000..1000)),
            2 => Number::Real((random.f64() - 0.5) * 10f64.powi(random.i32(-30..30))),
            3 => Number::Real(2f64.powi(random.i32(-3..3) * 53) * f64::from(random.i8(-1..=1))),
            _ => Number::Integer(random.i64(..) >> random.u32(..12)),
        }
    }

    #[test]
    fn an_answer_is_sqlites_to_the_bit_and_prices_always_get_one() {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        register_list_function(&connection).unwrap();
        let sql = "SELECT sum(value), total(value), avg(value) FROM resq_list(?1)";
        let mut statement = Statement::prepare(&connection, sql, Keep::Briefly)
            .unwrap()
            .0
            .unwrap();
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let kinds = random.u32(1..=5);
            let mut terms: Vec<_> = (0..random.usize(..40))
                .map(|_| term(&mut random, kinds))
                .collect();
            let mut sum = Sum::default();
            terms.iter().for_each(|term| sum.change(*term, 1));
            random.shuffle(&mut terms);
            (terms.drain(terms.len() / 2..)).for_each(|term| sum.change(term, -1));

            let values = terms.iter().map(|term| match *term {
                Number::Integer(integer) => Value::Integer(integer),
                Number::Real(real) => Value::Real(real),
            });
            let arguments = [Argument::List(values.collect())];
            let mut row = statement.bind(&arguments).unwrap();
            if row.step().is_err() {
                assert_eq!(sum.sum(), None, "seed {seed} overflows");
                continue;
            }
            for (index, answer) in [sum.sum(), sum.total(), sum.average()].iter().enumerate() {
                match answer {
                    Some(answer) => assert!(is_identical(*answer, row.cell(index)), "seed {seed}"),
                    None => assert!(kinds > 2, "seed {seed} has no answer"),
                }
            }
        }
    }

    #[test]
    fn an_infinite_term_leaves_no_trace() {
        let mut sum = Sum::default();
        sum.change(Number::Real(0.5), 1);
        sum.change(Number::Real(f64::INFINITY), 1);
        assert_eq!(sum.sum(), None);
        sum.change(Number::Real(f64::INFINITY), -1);
        assert_eq!(sum.sum(), Some(ValueRef::Real(0.5)));
    }
}
