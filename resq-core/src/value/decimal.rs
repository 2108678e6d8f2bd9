//! `rust_decimal::Decimal`: exact as text, and refused where a number could not hold it.

use resq_base::encoding::{Class, Format};
use rust_decimal::Decimal;

use super::storage::TextOrNumber;
use super::{Decode, Encode, Logical, SqlType, Value, ValueRef, encode_by_default};
use crate::error::BoxError;

impl SqlType for Decimal {
    type Stored = TextOrNumber;
}

impl Encode for Decimal {
    fn encode(&self) -> Result<Value, BoxError> {
        encode_by_default(self)
    }

    fn logical(&self) -> Result<Logical, BoxError> {
        Ok(Logical::Decimal(*self))
    }
}

pub(super) fn encode(decimal: Decimal, format: Format) -> Result<Value, BoxError> {
    let text = decimal.to_string();
    match format.class {
        Class::Integer if decimal.is_integer() => decimal.normalize().mantissa().encode(),
        Class::Integer => Err("the decimal has a fraction, but its column holds integers".into()),
        Class::Real => {
            let real: f64 = text.parse()?;
            // A NUMERIC column turns a whole real into the integer that it equals.
            let stored = match real as i64 {
                whole if whole as f64 == real => ValueRef::Integer(whole),
                _ => ValueRef::Real(real),
            };
            let survives = |cell| Decimal::decode(cell).is_ok_and(|read| read == decimal);
            if !survives(stored) || !survives(ValueRef::Real(real)) {
                return Err("a real holds only 15 digits exactly; declare the column TEXT".into());
            }
            Ok(Value::Real(real))
        }
        Class::Text | Class::Blob | Class::Other => Ok(Value::Text(text)),
    }
}

impl Decode for Decimal {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        let parsed = match value {
            ValueRef::Integer(integer) => Ok(integer.into()),
            // The shortest text that gives this real, so that 0.1 is read as 0.1.
            ValueRef::Real(real) => Self::from_str_exact(&real.to_string()),
            ValueRef::Text(_) => Self::from_str_exact(value.as_str()?),
            other => return Err(other.mismatch("a decimal")),
        };
        parsed.map_err(|_| "a `Decimal` cannot hold the value exactly".into())
    }
}
