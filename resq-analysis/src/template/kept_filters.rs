//! Spells a statement once for each optional filter, so that streams can rely on one that is kept.

use super::Template;
use super::braces::Optional;
use super::render::{Filters, NO_FILTER, Variant};

impl Template<'_> {
    /// For each optional filter whose text shows at run time that it is kept: that text, and the
    /// statement with the filter kept and as many others dropped as can be.
    pub(crate) fn kept_filters(&self) -> Vec<(String, String)> {
        let text = |optional: &Optional| {
            (self.render_range(optional.range.clone(), Variant::AT_RUN_TIME)).sql
        };
        let mut kept: Vec<(String, String)> = Vec::new();
        for (index, optional) in self.optionals().enumerate() {
            let marker = text(optional);
            let is_twin =
                |other: &&Optional| other.switches == optional.switches && text(other) == marker;
            let twins = self.optionals().filter(is_twin).count();
            let mut choices = [None].into_iter().chain(self.other_choices().map(Some));
            let is_unmistakable = choices.all(|choice| {
                let whole = self.render(Variant {
                    choice,
                    ..Variant::AT_RUN_TIME
                });
                whole.sql.matches(&marker).count() == twins
            });
            // Dropping another filter could complete a marker that holds its stand-in.
            if is_unmistakable
                && !marker.contains(NO_FILTER)
                && kept.iter().all(|(own, _)| *own != marker)
            {
                let variant = Variant {
                    filters: Filters::KeptWith(index),
                    ..Variant::FULL
                };
                kept.push((marker, self.render(variant).sql));
            }
        }
        kept
    }

    pub(super) fn is_kept_with(&self, optional: &Optional, index: usize) -> bool {
        (self.optionals().nth(index)).is_some_and(|kept| {
            optional
                .switches
                .iter()
                .all(|on| kept.switches.contains(on))
        })
    }
}
