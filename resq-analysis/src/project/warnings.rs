//! Gathers the warnings about a project, and drops those that its user has silenced.

use std::sync::atomic::Ordering;

use super::{Project, declarations};
use crate::warning::{Report, SourceFile, Warning, misspelt_comments};

impl Project {
    /// The warnings about the schema and its migrations.
    pub fn warnings(&self) -> Vec<Report> {
        let files = self.source_files();
        let mut warnings = self.hazards.clone();
        warnings.extend(files.iter().flat_map(misspelt_comments));
        warnings.extend(files.iter().flat_map(crate::warning::hidden_by_comments));
        warnings.extend(files.iter().flat_map(super::hazards::skipped_by_remarks));
        warnings.extend(files.iter().filter_map(declarations::odd_space));
        warnings.extend(declarations::of_columns(self.schema(), &self.connection()));

        let allowed = &self.recipe.settings.allowed;
        (warnings.into_iter())
            .filter_map(|warning| warning.report_in_schema(&files, allowed))
            .collect()
    }

    /// [`Self::warnings`] on the first call, and none after. rustc compiles one crate in a
    /// process, so the crate's first macro call shows them and the others do not.
    pub fn take_warnings(&self) -> Vec<Report> {
        if self.has_warned.swap(true, Ordering::Relaxed) {
            return Vec::new();
        }
        self.warnings()
    }

    /// Those of `warnings` about the query `sql` that are not silenced. `file` is where `sql` is
    /// from.
    pub fn query_warnings(
        &self,
        warnings: impl IntoIterator<Item = Warning>,
        sql: &str,
        file: Option<&str>,
    ) -> Vec<Report> {
        let allowed = &self.recipe.settings.allowed;
        (warnings.into_iter())
            .filter_map(|warning| warning.report_in_query(sql, file, allowed))
            .collect()
    }

    /// The files that the schema is written in, in the order in which they run. A schema that is
    /// read from a database has none.
    pub fn source_files(&self) -> Vec<SourceFile> {
        let recipe = &self.recipe;
        recipe.content.source_files(&recipe.settings.source)
    }
}
