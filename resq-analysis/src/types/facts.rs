//! What is known about the current row, and what follows from it.
//!
//! Take `a LEFT JOIN b ON b.x = a.y WHERE b.z > 0`. The WHERE clause gives the [`Term`] "`b.z` is
//! not NULL", and with it "`b` has a row". The join has left a [`Rule`]: where `a` and `b` both have
//! rows, the ON condition holds. So the [`Facts`] of the result columns say that `a.y` is not NULL.

use std::rc::Rc;

/// A statement about the current row.
///
/// The term of an expression says that it is not NULL; expressions that must be equal share one.
/// Other terms say that a FROM item has a row, or that a group is not empty. A compound term is a
/// 64-bit hash of its parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term(u64);

impl Term {
    pub const fn numbered(number: u64) -> Self {
        Self(number)
    }

    pub fn named(name: &str) -> Self {
        (name.bytes()).fold(Self(u64::MAX), |term, byte| term.with(Self(byte.into())))
    }

    /// A term for one node of the tree.
    pub fn at<T>(node: &T) -> Self {
        Self(std::ptr::from_ref(node).addr() as u64)
    }

    pub fn with(self, part: Self) -> Self {
        Self(scramble(scramble(self.0).wrapping_add(part.0)))
    }

    /// The term that says this expression is neither NULL nor zero.
    pub fn nonzero(self) -> Self {
        self.with(Self(u64::MAX))
    }

    /// The term that says at least one of the two holds.
    pub fn or(self, other: Self) -> Self {
        Self(0).with(self.min(other)).with(self.max(other))
    }
}

fn scramble(bits: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let bits = bits.wrapping_add(ODD);
    let bits = (bits ^ (bits >> 32)).wrapping_mul(ODD);
    let bits = (bits ^ (bits >> 29)).wrapping_mul(ODD);
    bits ^ (bits >> 32)
}

/// Terms that all hold. Leaving one out is always sound.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Terms(Vec<Term>);

impl Terms {
    /// Bounds the work on each node of a long chain of operators.
    const LIMIT: usize = 64;

    pub fn contains(&self, term: Term) -> bool {
        self.0.binary_search(&term).is_ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = Term> {
        self.0.iter().copied()
    }

    pub fn insert(&mut self, term: Term) {
        if let Err(position) = self.0.binary_search(&term) {
            self.0.insert(position, term);
        }
    }

    pub fn add(&mut self, other: &Self) {
        if self.0.is_empty() {
            return self.0.clone_from(&other.0);
        }
        for &term in &other.0 {
            self.insert(term);
        }
    }

    /// What holds if both do.
    pub fn and(mut self, other: &Self) -> Self {
        self.add(other);
        self
    }

    /// What holds if one of the two does.
    pub fn common(&self, other: &Self) -> Self {
        Self(other.iter().filter(|&term| self.contains(term)).collect())
    }

    /// As [`common`](Self::common), and remembering the alternatives while they are few.
    pub fn or(&self, other: &Self) -> Self {
        let mut terms = self.common(other);
        if self.0.len() * other.0.len() <= Self::LIMIT {
            for ours in self.iter() {
                other
                    .iter()
                    .for_each(|theirs| terms.insert(ours.or(theirs)));
            }
        }
        terms
    }

    /// Forgets hashed terms first: the numbered ones, which stand for columns, are the smallest.
    pub fn bound(&mut self) {
        self.0.truncate(Self::LIMIT);
    }
}

impl FromIterator<Term> for Terms {
    fn from_iter<I: IntoIterator<Item = Term>>(terms: I) -> Self {
        let mut set = Self::default();
        terms.into_iter().for_each(|term| set.insert(term));
        set
    }
}

impl From<Term> for Terms {
    fn from(term: Term) -> Self {
        Self(vec![term])
    }
}

/// Where both premises hold, so do the conclusions.
#[derive(Debug)]
pub(super) struct Rule {
    premises: [Term; 2],
    conclusions: Terms,
}

impl Rule {
    pub fn new(premise: Term, conclusions: impl Into<Terms>) -> Rc<Self> {
        Self::given_both([premise; 2], conclusions.into())
    }

    pub fn given_both(premises: [Term; 2], conclusions: Terms) -> Rc<Self> {
        Rc::new(Self {
            premises,
            conclusions,
        })
    }
}

/// Everything known at one place in a statement.
#[derive(Debug, Clone, Default)]
pub(super) struct Facts {
    known: Rc<Terms>,
    /// The rules whose premises are not yet known.
    waiting: Rc<[Rc<Rule>]>,
}

impl Facts {
    pub fn knows(&self, term: Term) -> bool {
        self.known.contains(term)
    }

    pub fn known(&self) -> &Terms {
        &self.known
    }

    pub fn assume(&self, terms: &Terms) -> Self {
        if terms.iter().all(|term| self.knows(term)) {
            return self.clone();
        }
        self.extend(&[], terms)
    }

    /// These facts, `terms`, and all that follows with `rules`.
    pub fn extend(&self, rules: &[Rc<Rule>], terms: &Terms) -> Self {
        let mut known = Terms::clone(&self.known).and(terms);
        let mut waiting = [&self.waiting, rules].concat();
        loop {
            let before = waiting.len();
            waiting.retain(|rule| {
                let applies = known.contains(rule.premises[0]) && known.contains(rule.premises[1]);
                if applies {
                    known.add(&rule.conclusions);
                }
                !applies
            });
            if waiting.len() == before {
                return Self {
                    known: Rc::new(known),
                    waiting: waiting.into(),
                };
            }
        }
    }
}
