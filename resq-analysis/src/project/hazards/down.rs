//! A `-- Down` line that is prose, and skips SQL which was meant to run.

use crate::warning::{SourceFile, Warning, WarningKind};

pub(in crate::project) fn skipped_by_remarks(file: &SourceFile) -> Vec<Warning> {
    let warning = |marker: &std::ops::Range<usize>| {
        Warning::new(
            WarningKind::SkippedSql,
            file.place(marker.clone()),
            "this line starts a down section, so the SQL after it never runs; but that SQL does \
             not seem to undo the rest of the file",
            "if the line is a remark, reword it, and put that SQL in a new migration if this one \
             has already run; if it does start the way back, write `-- migrate:down`",
        )
    };
    file.doubtful_downs.iter().map(warning).collect()
}
