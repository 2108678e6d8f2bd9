//! The methods of a struct with `#[resq(table = "...")]`.

mod calls;
pub(crate) mod declare;
mod mapping;
mod methods;
mod patch;
mod sql;
mod statements;
mod unique;

use std::sync::Arc;

use proc_macro2::TokenStream;
use quote::quote;
use resq_analysis::Project;
use syn::{Error, LitStr, Result};

use self::calls::Calls;
use self::mapping::Mapping;
use crate::attributes::Options;
use crate::header::Header;
use crate::row::Model;

pub(crate) fn expand(model: &Model, header: &Header, resq: &TokenStream) -> Result<TokenStream> {
    let Some(name) = &model.options.table else {
        return Ok(TokenStream::new());
    };
    let project = load_project(&model.options, name)?;
    let mapping = Mapping::new(model, name, project.schema())?;
    let calls = Calls::new(model, &mapping, resq);
    let methods = methods::expand(model, &calls, header)?;
    let statements = statements::expand(model, &calls, header);
    let patch = (model.options.patch.as_ref()).map(|patch| patch::expand(model, &calls, patch));
    Ok(quote!(#methods #statements #patch))
}

fn load_project(options: &Options, table: &LitStr) -> Result<Arc<Project>> {
    let schema = options.schema.as_ref();
    Project::current_root()
        .and_then(|root| Project::load(&root, schema.map(LitStr::value).as_deref()))
        .map_err(|error| Error::new(schema.unwrap_or(table).span(), error))
}
