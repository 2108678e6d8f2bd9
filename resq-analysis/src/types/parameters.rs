//! Types each parameter from all the places where it is used.

use resq_base::encoding::time::have_same_forms;
use resq_base::encoding::uuid::UuidForm;
use resq_base::encoding::{Encoding, Format};

use super::domain::{Class, Domain, Flow, Mapping, Path};
use super::result::{Mixed, Usage};
use crate::schema::{SqlType, Type};

/// How much a use says about a parameter. Only the strongest uses decide its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// Matched by USING or a NATURAL join.
    Joined,
    /// Beside a literal, or given to an operator or a function that converts it anyway.
    Hint,
    /// Beside something read from a table.
    Compared,
    Stored,
}

#[derive(Debug, Clone)]
struct Use {
    strength: Strength,
    base: SqlType,
    mapping: Mapping,
    encoding: Option<Encoding>,
    /// Whether something is computed from it first.
    is_computed: bool,
    /// Whether no form of a time is known to suit it.
    has_no_form: bool,
}

#[derive(Debug, Clone, Default)]
struct Parameter {
    uses: Vec<Use>,
    /// The encodings of the places of no known type where it is used, such as JSON.
    untyped_uses: Vec<Option<Encoding>>,
    nullable: bool,
    usage: Usage,
    /// Fixed once set, since result types are inferred from it.
    settled: Option<Type>,
}

#[derive(Debug, Default)]
pub(super) struct Parameters(Vec<Parameter>);

impl Parameters {
    pub fn new(count: usize) -> Self {
        Self(vec![Parameter::default(); count])
    }

    /// What parameter `index` can hold, as far as is settled.
    pub fn domain(&self, index: usize) -> Option<Domain> {
        let mut domain = Domain::neutral(Class::Empty);
        let parameter = self.0.get(index)?;
        if let Some(ty) = &parameter.settled {
            let any = Type {
                encoding: ty.encoding,
                ..Type::DYNAMIC
            };
            let ty = if parameter.usage.is_lenient { &any } else { ty };
            domain = Domain::from(ty);
            if ty.mapped.is_none() {
                domain.mapping = Mapping::Neutral;
            }
        }
        domain.flows = vec![Flow {
            parameter: index,
            path: Path::Direct,
        }];
        Some(domain)
    }

    /// Notes that `value` is converted to `class`.
    pub fn hint(&mut self, value: &Domain, class: Class) {
        self.record(value, &Domain::of(class), Strength::Hint);
    }

    /// Notes that `value` is compared with `other`, or stands as an alternative to it.
    pub fn relate(&mut self, value: &Domain, other: &Domain) {
        let strength = if other.is_neutral() {
            Strength::Hint
        } else {
            Strength::Compared
        };
        self.record(value, other, strength);
    }

    /// Notes that USING or a NATURAL join matches two columns.
    pub fn join(&mut self, left: &Domain, right: &Domain) {
        self.record(left, right, Strength::Joined);
        self.record(right, left, Strength::Joined);
    }

    /// Notes that `value` is put where only `target` is allowed.
    pub fn store(&mut self, value: &Domain, target: &Domain) {
        self.record(value, target, Strength::Stored);
        if target.nullable {
            self.allow_null(value);
        }
    }

    /// Notes that `value` is put into a JSON document.
    pub fn put_in_json(&mut self, value: &Domain) {
        self.record(value, &Domain::of(Class::Any).in_json(), Strength::Stored);
    }

    pub fn allow_null(&mut self, value: &Domain) {
        for flow in value.flows.iter().filter(|flow| flow.path == Path::Direct) {
            self.0[flow.parameter].nullable = true;
        }
    }

    fn record(&mut self, value: &Domain, target: &Domain, strength: Strength) {
        let base = target.class.base();
        let is_untyped = base == SqlType::Dynamic && target.mapping.name().is_none();
        let says_how = strength != Strength::Hint || target.encoding.is_some();
        for flow in &value.flows {
            let parameter = &mut self.0[flow.parameter];
            let (base, mapping, encoding) = match (flow.path, target.class) {
                _ if parameter.settled.is_some() => continue,
                (Path::Direct, _) if is_untyped => {
                    parameter
                        .untyped_uses
                        .extend(says_how.then_some(target.encoding));
                    continue;
                }
                (Path::Direct, _) => (base, target.mapping.clone(), target.encoding),
                (path, class) if class.is_number() => (
                    class.numeric().base(),
                    Mapping::Plain,
                    target.through(path).encoding,
                ),
                _ => continue,
            };
            parameter.uses.push(Use {
                strength,
                base,
                mapping,
                encoding,
                is_computed: flow.path != Path::Direct,
                has_no_form: target.lost_encoding || target.class == Class::Digits,
            });
        }
    }

    pub fn all_settled(&self) -> bool {
        self.0.iter().all(|parameter| parameter.settled.is_some())
    }

    /// Fixes the type of each parameter that has a use. If none has, the rest never will, and
    /// `is_last` says not to try: both make them dynamic. One of which nothing is known then gets
    /// the encoding of the whole schema.
    pub fn settle(&mut self, is_last: bool, of_schema: Option<Encoding>) {
        let is_last = is_last || self.0.iter().all(|parameter| parameter.uses.is_empty());
        for parameter in self.0.iter_mut().filter(|p| p.settled.is_none()) {
            parameter.settled = (parameter.decide()).or(is_last.then_some(Type::DYNAMIC));
            let strength = parameter.strength();
            parameter.usage.is_lenient = strength == Some(Strength::Joined);
            parameter.usage.is_compared = strength == Some(Strength::Compared);
            parameter.settle_encoding(of_schema);
            parameter.uses.clear();
            parameter.untyped_uses.clear();
        }
    }

    pub fn usages(&self, are_lenient: bool) -> Vec<Usage> {
        let usage = |Parameter { usage, .. }: &Parameter| Usage {
            is_lenient: usage.is_lenient || are_lenient,
            ..*usage
        };
        self.0.iter().map(usage).collect()
    }

    pub fn into_types(self) -> Vec<Type> {
        let types = self.0.into_iter().map(|parameter| parameter.settled);
        types.map(|ty| ty.unwrap_or(Type::DYNAMIC)).collect()
    }
}

impl Parameter {
    fn strength(&self) -> Option<Strength> {
        self.uses.iter().map(|usage| usage.strength).max()
    }

    /// Gives the settled type the encoding of its uses, and notes whether they disagree.
    fn settle_encoding(&mut self, of_schema: Option<Encoding>) {
        let Some(ty) = &mut self.settled else { return };
        let format = |class, encoding| Format { class, encoding };
        let says_how = |usage: &&Use| usage.strength != Strength::Hint || usage.encoding.is_some();
        let own_class = ty.format().class;
        let of_use = |usage: &Use| match usage.is_computed {
            true => format(own_class, usage.encoding),
            false => format(usage.base.class(), usage.encoding),
        };
        let mut needed: Vec<_> = self.uses.iter().filter(says_how).map(of_use).collect();
        if needed.is_empty() {
            needed.extend(self.untyped_uses.iter().map(|&e| format(own_class, e)));
        }
        ty.encoding = match needed.first() {
            Some(first) => first.encoding,
            None => of_schema.filter(|_| self.uses.is_empty()),
        };

        let (own, uuid) = (ty.format(), UuidForm::under(ty.format()));
        let follows_base =
            |usage: &&Use| !usage.is_computed && usage.encoding != Some(Encoding::Untyped);
        let is_in_json = self.untyped_uses.contains(&Some(Encoding::Text));
        self.usage.mixed = if differ(
            self.uses
                .iter()
                .filter(follows_base)
                .map(|usage| usage.base),
        ) || self.uses.iter().any(|usage| usage.has_no_form)
            || needed.iter().any(|&other| !have_same_forms(own, other))
        {
            Some(Mixed::TimesAndUuids)
        } else {
            let differs = needed.iter().any(|&other| UuidForm::under(other) != uuid);
            let takes_uuid = matches!(ty.base, SqlType::Text | SqlType::Blob | SqlType::Dynamic);
            (takes_uuid && (differs || (is_in_json && uuid == UuidForm::Bytes)))
                .then_some(Mixed::Uuids)
        };
    }

    fn decide(&self) -> Option<Type> {
        let strength = self.strength()?;
        let strongest = self.uses.iter().filter(|usage| usage.strength == strength);
        let base = (strongest.map(|usage| usage.base)).reduce(|a, b| reconcile(a, b, strength))?;
        let counts =
            |usage: &&Use| usage.strength != Strength::Joined || usage.strength == strength;
        let agreeing = self
            .uses
            .iter()
            .filter(counts)
            .filter(|usage| usage.base == base);
        let mut names = agreeing.filter_map(|usage| usage.mapping.name());
        let mapped = names
            .next()
            .filter(|first| names.all(|name| name == *first));
        if base == SqlType::Dynamic && mapped.is_none() {
            return Some(Type::DYNAMIC);
        }
        Some(Type {
            base,
            mapped: mapped.map(str::to_owned),
            encoding: None,
            nullable: self.nullable,
        })
    }
}

fn differ(mut items: impl Iterator<Item: PartialEq>) -> bool {
    (items.next()).is_some_and(|first| items.any(|item| item != first))
}

fn reconcile(a: SqlType, b: SqlType, strength: Strength) -> SqlType {
    match Class::from(a).union(b.into()) {
        // An integer suits both an INTEGER column and a REAL one.
        Class::Real if a != b && strength > Strength::Hint => SqlType::Integer,
        class => class.base(),
    }
}
