//! A string that constant code can build.

pub(crate) struct Text {
    bytes: [u8; 2048],
    length: usize,
}

impl Text {
    pub(super) const EMPTY: Self = Self {
        bytes: [0; _],
        length: 0,
    };

    /// The name of a column can be a whole expression, so a long piece is left out.
    pub(super) const fn push(&mut self, pieces: &[&str]) {
        for_each!(piece in pieces => {
            let piece = if piece.len() > 200 { "…" } else { *piece };
            let (_, free) = self.bytes.split_at_mut(self.length);
            if let Some((room, _)) = free.split_at_mut_checked(piece.len()) {
                room.copy_from_slice(piece.as_bytes());
                self.length += piece.len();
            }
        });
    }

    /// `1st` for the index 0.
    pub(super) const fn push_ordinal(&mut self, index: usize) {
        let number = index + 1;
        self.push_number(number);
        self.push(&[match (number % 100, number % 10) {
            (11..=13, _) => "th",
            (_, 1) => "st",
            (_, 2) => "nd",
            (_, 3) => "rd",
            _ => "th",
        }]);
    }

    /// A source, from its table and the index of its first column.
    pub(super) const fn push_source(&mut self, (table, first): (&str, usize)) {
        if table.is_empty() {
            self.push(&["the subquery"]);
        } else {
            self.push(&["`", table, "`"]);
        }
        self.push(&[" at the "]);
        self.push_ordinal(first);
        self.push(&[" column"]);
    }

    const fn push_number(&mut self, number: usize) {
        if number >= 10 {
            self.push_number(number / 10);
        }
        self.push(&[["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"][number % 10]]);
    }

    pub(crate) const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}
