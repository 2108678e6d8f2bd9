//! The types of `uuid`.

use resq_base::encoding::uuid::UuidForm;
use resq_base::encoding::{Format, ValueKind};
use uuid::Uuid;
use uuid::fmt::{Hyphenated, Simple};

use super::storage::TextOrBlob;
use super::{Decode, Encode, Logical, SqlType, StoredColumn, Value, ValueRef, encode_by_default};
use crate::error::BoxError;

impl SqlType for Uuid {
    type Stored = TextOrBlob;
}

impl Encode for Uuid {
    fn encode(&self) -> Result<Value, BoxError> {
        encode_by_default(self)
    }

    #[inline]
    fn logical(&self) -> Result<Logical, BoxError> {
        Ok(Logical::Uuid(*self))
    }
}

pub(super) fn encode(uuid: Uuid, format: Format) -> Result<Value, BoxError> {
    match UuidForm::under(format) {
        UuidForm::Bytes => uuid.as_bytes().encode(),
        UuidForm::Hyphenated => uuid.hyphenated().encode(),
        UuidForm::Simple => uuid.simple().encode(),
    }
}

impl Decode for Uuid {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        match value {
            ValueRef::Blob(_) => Decode::decode(value).map(Self::from_bytes),
            ValueRef::Text(text) => {
                Self::try_parse_ascii(text).map_err(|_| "the text is not a UUID".into())
            }
            other => Err(other.mismatch("a UUID")),
        }
    }

    #[inline]
    fn decode_in(value: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Self, BoxError> {
        let uuid = Self::decode(value)?;
        if !UuidForm::under(StoredColumn::format(column)).is_form_of(value.to_base()) {
            StoredColumn::warn_unmatched(column, ValueKind::Uuid, value);
        }
        Ok(uuid)
    }
}

macro_rules! always_text {
    ($($form:ident),*) => {$(
        impl SqlType for $form {
            type Stored = String;
        }

        impl Encode for $form {
            fn encode(&self) -> Result<Value, BoxError> {
                Ok(Value::Text(self.to_string()))
            }
        }

        impl Decode for $form {
            fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
                Uuid::decode(value).map(Self::from_uuid)
            }

            #[inline]
            fn decode_in(value: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Self, BoxError> {
                let uuid = Self::decode(value)?;
                if !UuidForm::$form.is_form_of(value.to_base()) {
                    StoredColumn::warn_unmatched(column, ValueKind::UuidAs(UuidForm::$form), value);
                }
                Ok(uuid)
            }
        }
    )*};
}
always_text!(Hyphenated, Simple);
