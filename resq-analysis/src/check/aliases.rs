//! Explains the errors that an alias causes, which SQLite lays at another token.

use resq_base::lexer::{Token, TokenKind};

use super::explain::{Explanation, Refusal};

impl Refusal<'_> {
    /// A syntax error at an alias that needs quotes, or a missing column whose alias has an override.
    pub(super) fn bad_alias(&self) -> Option<Explanation> {
        if let Some(missing) = self.message.strip_prefix("no such column: ") {
            let name = missing.rsplit('.').next()?;
            let overrides = |alias: &&Token<'_>| {
                let text = alias.unquoted();
                let suffix = text.strip_prefix(name).unwrap_or_default();
                alias.kind == TokenKind::QuotedName && suffix.starts_with(['!', '?', ':'])
            };
            let aliases = self.tokens.windows(2).filter(|two| two[0].is_word("AS"));
            let alias = aliases.map(|two| &two[1]).find(overrides)?;
            let message = format!(
                "no column `{missing}`; an override works only in the outermost SELECT, so write \
                 `AS {name}` here and move it there"
            );
            return Some((message, alias.range()));
        }
        let at = self.pointed_at()?;
        let is_syntax =
            self.message.starts_with("near ") || self.message.starts_with("unrecognized");
        match self.tokens[..=at] {
            [.., keyword, alias, suffix]
                if is_syntax
                    && keyword.is_word("AS")
                    && suffix.start == alias.range().end
                    && suffix.text.starts_with(['!', ':']) =>
            {
                let message = format!(
                    "an override stands in double quotes, as in `AS \"{0}!\"` or `AS \"{0}: u32\"`",
                    alias.unquoted()
                );
                Some((message, alias.start..suffix.range().end))
            }
            [.., keyword, alias]
                if is_syntax
                    && keyword.is_word("AS")
                    && alias.kind == TokenKind::Word
                    && self
                        .tokens
                        .get(at + 1)
                        .is_none_or(|next| next.is_symbol(',') || next.is_word("FROM")) =>
            {
                let message = format!(
                    "syntax error; `{0}` is a keyword, so write \"{0}\"",
                    alias.text
                );
                Some((message, alias.range()))
            }
            _ => None,
        }
    }
}
