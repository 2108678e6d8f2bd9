//! A struct as a row: its model, and the code that reads it.

mod model;
pub(crate) mod read;
pub(crate) mod shape;

pub(crate) use model::{
    FIELD_OPTIONS, Field, Model, Role, STRUCT_OPTIONS, last_segment_is, option_argument,
};
