//! The methods of a struct with `#[resq(table = "...")]`.

mod calls;
mod mapping;
mod methods;
mod sql;

use proc_macro2::TokenStream;
use resq_analysis::Project;
use syn::{Error, LitStr, Result};

use self::mapping::Mapping;
use crate::header::Header;
use crate::row::Model;

pub(crate) fn expand(model: &Model, header: &Header, resq: &TokenStream) -> Result<TokenStream> {
    let Some(name) = &model.options.table else {
        return Ok(TokenStream::new());
    };
    let schema = model.options.schema.as_ref();
    let span = schema.unwrap_or(name).span();
    let project = Project::current_root()
        .and_then(|root| Project::load(&root, schema.map(LitStr::value).as_deref()))
        .map_err(|error| Error::new(span, error))?;
    let mapping = Mapping::new(model, name, project.schema())?;
    Ok(methods::expand(model, &mapping, header, resq))
}
