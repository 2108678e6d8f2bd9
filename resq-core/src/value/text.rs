//! Paths and URLs, which are stored as text.

use std::path::{Path, PathBuf};

use super::{Decode, Encode, SqlType, Value, ValueRef};
use crate::error::BoxError;

impl SqlType for Path {
    type Stored = String;
}

impl Encode for Path {
    fn encode(&self) -> Result<Value, BoxError> {
        self.to_str().ok_or("the path is not UTF-8")?.encode()
    }
}

impl SqlType for PathBuf {
    type Stored = String;
}

impl Encode for PathBuf {
    fn encode(&self) -> Result<Value, BoxError> {
        self.as_path().encode()
    }
}

impl Decode for PathBuf {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        value.as_str().map(Self::from)
    }
}

#[cfg(feature = "url")]
impl SqlType for url::Url {
    type Stored = String;
}

#[cfg(feature = "url")]
impl Encode for url::Url {
    fn encode(&self) -> Result<Value, BoxError> {
        self.as_str().encode()
    }
}

#[cfg(feature = "url")]
impl Decode for url::Url {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        Self::parse(value.as_str()?).map_err(|error| format!("not a URL: {error}").into())
    }
}
