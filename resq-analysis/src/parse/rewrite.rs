//! Respells the clauses that `sqlparser` refuses or misreads and that no dialect hook reaches.

use std::ops::Range;

use sqlparser::keywords::Keyword::{self, *};
use sqlparser::tokenizer::Token;

use super::tokens::{is_join_word, is_word, keyword};

/// The placeholder that stands for an EXCLUDE clause. No SQL can spell it.
pub(super) const EXCLUDE_MARKER: &str = "EXCLUDE";

/// What has been seen inside one pair of parentheses.
#[derive(Default)]
struct Level {
    /// Where its opening parenthesis is in the output.
    start: usize,
    /// The part of the output that the last parentheses inside it cover.
    last_inner: Range<usize>,
    in_from: bool,
    /// Whether a PARTITION BY or an ORDER BY has begun.
    has_terms: bool,
    /// Where the last ROWS, RANGE or GROUPS is in the output.
    frame: Option<usize>,
}

#[derive(Default)]
struct Rewriter {
    output: Vec<Token>,
    level: Level,
    outer_levels: Vec<Level>,
}

/// `tokens` with joins, frames and REPLACE in the spelling that `sqlparser` reads correctly.
pub(super) fn rewrite(tokens: Vec<Token>) -> Vec<Token> {
    let mut rewriter = Rewriter::default();
    for token in tokens {
        rewriter.push(token);
    }
    rewriter.output
}

/// Removes the ON CONFLICT clauses of an INSERT and returns them.
pub(super) fn take_upserts(tokens: &mut Vec<Token>) -> Vec<Token> {
    let Some(start) = tokens.windows(3).position(|next| {
        (keyword(&next[0]), keyword(&next[1])) == (ON, CONFLICT)
            && (next[2] == Token::LParen || keyword(&next[2]) == DO)
    }) else {
        return Vec::new();
    };
    let returning = tokens.iter().rposition(|token| keyword(token) == RETURNING);
    let end = returning.unwrap_or(tokens.len()).max(start);
    tokens.drain(start..end).collect()
}

impl Rewriter {
    fn push(&mut self, token: Token) {
        match &token {
            Token::Comma if self.level.in_from => return self.push_keywords(&["JOIN"]),
            Token::LParen => self.open(),
            Token::RParen => return self.close(),
            Token::Word(word) => self.before_keyword(word.keyword),
            _ => {}
        }
        self.output.push(token);
    }

    fn push_keywords(&mut self, keywords: &[&str]) {
        (self.output).extend(keywords.iter().map(|word| Token::make_keyword(word)));
    }

    /// The keyword `distance` tokens before the one being pushed.
    fn previous(&self, distance: usize) -> Keyword {
        (self.output.iter().nth_back(distance - 1)).map_or(NoKeyword, keyword)
    }

    fn open(&mut self) {
        let starts_item =
            matches!(self.previous(1), FROM | JOIN) || self.output.last() == Some(&Token::LParen);
        let inner = Level {
            start: self.output.len(),
            in_from: self.level.in_from && starts_item && self.previous(2) != DISTINCT,
            ..Level::default()
        };
        (self.outer_levels).push(std::mem::replace(&mut self.level, inner));
    }

    fn close(&mut self) {
        if let Some(frame) = self.level.frame {
            self.replace_exclude(frame);
        }
        let start = self.level.start;
        // Doubled parentheses in FROM mean nothing, and each pair would be parsed over again.
        if self.level.in_from && self.level.last_inner == (start + 1..self.output.len()) {
            self.output.remove(start);
        } else {
            self.output.push(Token::RParen);
        }
        self.level = self.outer_levels.pop().unwrap_or_default();
        self.level.last_inner = start..self.output.len();
    }

    fn before_keyword(&mut self, current: Keyword) {
        match current {
            FROM if self.previous(1) != DISTINCT => self.level.in_from = true,
            SELECT | VALUES | WHERE | GROUP | HAVING | ORDER | LIMIT | RETURNING | SET => {
                self.level.in_from = false;
            }
            WITH if self.output.last() == Some(&Token::LParen) => self.level.in_from = false,
            AS if self.previous(2) == WINDOW => self.level.in_from = false,
            BY => self.level.has_terms = true,
            ROWS | RANGE | GROUPS => self.level.frame = Some(self.output.len()),
            JOIN => self.respell_join(),
            INTO if self.previous(1) == REPLACE && self.previous(2) != OR => {
                self.output.pop();
                self.push_keywords(&["INSERT", "OR", "REPLACE"]);
            }
            _ => {}
        }
    }

    /// SQLite takes the words before JOIN in any order, and `LEFT RIGHT` for FULL.
    fn respell_join(&mut self) {
        let mut words = Vec::new();
        while is_join_word(self.previous(1))
            && self.previous(2) != AS
            && self.output.iter().nth_back(1) != Some(&Token::Period)
        {
            words.push(self.previous(1));
            self.output.pop();
        }
        let has = |word| words.contains(&word);
        if has(NATURAL) {
            self.push_keywords(&["NATURAL"]);
        }
        match (has(LEFT) || has(FULL), has(RIGHT) || has(FULL)) {
            (true, true) => self.push_keywords(&["FULL"]),
            (true, false) => self.push_keywords(&["LEFT"]),
            (false, true) => self.push_keywords(&["RIGHT"]),
            (false, false) => {}
        }
    }

    /// Drops an EXCLUDE clause that ends the output, and leaves a marker if it can empty the frame.
    fn replace_exclude(&mut self, frame: usize) {
        let clauses: [(&[&str], bool); 4] = [
            (&["EXCLUDE", "CURRENT", "ROW"], true),
            (&["EXCLUDE", "GROUP"], true),
            (&["EXCLUDE", "TIES"], false),
            (&["EXCLUDE", "NO", "OTHERS"], false),
        ];
        for (words, excludes_current_row) in clauses {
            let Some(start) = self.output.len().checked_sub(words.len()) else {
                continue;
            };
            let mut pairs = self.output[start..].iter().zip(words);
            let follows_bound =
                matches!(self.previous(words.len() + 1), ROW | PRECEDING | FOLLOWING);
            if follows_bound && pairs.all(|(token, word)| is_word(token, word)) {
                self.output.truncate(start);
                if excludes_current_row {
                    self.insert_marker(frame);
                }
                return;
            }
        }
    }

    fn insert_marker(&mut self, frame: usize) {
        let frame = self.output.split_off(frame);
        if self.level.has_terms {
            self.output.push(Token::Comma);
        } else {
            self.push_keywords(&["ORDER", "BY"]);
        }
        (self.output).push(Token::Placeholder(EXCLUDE_MARKER.to_owned()));
        self.output.extend(frame);
    }
}
