//! Figures, their targets, and Markdown tables.

use std::fmt::{self, Display};

/// How far two equal things may measure apart, where a target is "no cost" or "no faster than".
pub const NOISE: f64 = 1.05;

#[derive(Clone, Copy)]
pub enum Unit {
    Ratio,
    Seconds,
    Bytes,
    Share,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        let (value, unit) = match (self, value.abs()) {
            (Self::Ratio, _) => (value, "×"),
            (Self::Share, _) => (value * 100.0, "%"),
            (Self::Seconds, ..1e-6) => (value * 1e9, " ns"),
            (Self::Seconds, ..1e-3) => (value * 1e6, " µs"),
            (Self::Seconds, ..1.0) => (value * 1e3, " ms"),
            (Self::Seconds, _) => (value, " s"),
            (Self::Bytes, ..1e3) => (value, " B"),
            (Self::Bytes, ..1e6) => (value / 1e3, " KB"),
            (Self::Bytes, _) => (value / 1e6, " MB"),
        };
        let decimals = [100.0, 10.0, 1.0]
            .iter()
            .filter(|step| value.abs() < **step)
            .count();
        format!("{value:.decimals$}{unit}")
    }
}

#[derive(Clone, Copy)]
pub enum Limit {
    AtMost(f64),
    AtLeast(f64),
}

pub struct Figure {
    what: String,
    value: f64,
    unit: Unit,
    limit: Option<Limit>,
}

impl Figure {
    pub const HEADER: [&str; 5] = ["Lane", "Figure", "Measured", "Target", "Met"];

    pub fn new(what: impl Into<String>, value: f64, unit: Unit) -> Self {
        Self {
            what: what.into(),
            value,
            unit,
            limit: None,
        }
    }

    pub fn target(self, limit: Limit) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    pub fn is_met(&self) -> Option<bool> {
        self.limit.map(|limit| match limit {
            Limit::AtMost(limit) => self.value <= limit,
            Limit::AtLeast(limit) => self.value >= limit,
        })
    }

    pub fn cells(&self, lane: &str) -> [String; 5] {
        let target = match self.limit {
            Some(Limit::AtMost(limit)) => format!("≤ {}", self.unit.show(limit)),
            Some(Limit::AtLeast(limit)) => format!("≥ {}", self.unit.show(limit)),
            None => String::new(),
        };
        let met = self
            .is_met()
            .map_or("", |is_met| if is_met { "yes" } else { "NO" });
        [
            lane.into(),
            self.what.clone(),
            self.unit.show(self.value),
            target,
            met.into(),
        ]
    }
}

pub struct Table<const N: usize> {
    pub header: [&'static str; N],
    pub rows: Vec<[String; N]>,
}

impl<const N: usize> Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = self.header.map(String::from);
        let widths: [usize; N] = std::array::from_fn(|column| {
            let widths = self.rows.iter().map(|row| row[column].chars().count());
            widths.fold(header[column].chars().count(), usize::max)
        });
        let rule = widths.map(|width| "-".repeat(width));
        for row in [&header, &rule].into_iter().chain(&self.rows) {
            for (cell, width) in row.iter().zip(widths) {
                write!(f, "| {cell:width$} ")?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}
