//! One line of the results: samples, a peer's samples, and a target.

use serde::{Deserialize, Serialize};

use crate::samples::Samples;

pub const HEADER: &str = "| case | hackbuild | against | its figure | ratio | target | result | samples |\n\
                          |---|---|---|---|---|---|---|---|";

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub title: String,
    unit: Unit,
    own: Vec<f64>,
    pub peer: Option<(String, Vec<f64>)>,
    target: Target,
}

/// The samples of one thing, and a row for each target that they have been set against.
pub struct Measured {
    title: String,
    unit: Unit,
    samples: Samples,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Unit {
    Seconds,
    Bytes,
    StepsPerSecond,
    Files,
}

/// What hackbuild's median must be. All but `Under` are relative to the peer's.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// At most one part in this many.
    Fraction(u32),
    /// At least this many times as fast.
    AsFast(f64),
    Under(f64),
}

impl Measured {
    pub fn seconds(title: impl Into<String>, samples: Samples) -> Self {
        Self {
            title: title.into(),
            unit: Unit::Seconds,
            samples,
            rows: Vec::new(),
        }
    }

    pub fn bytes(title: impl Into<String>, samples: Samples) -> Self {
        Self {
            unit: Unit::Bytes,
            ..Self::seconds(title, samples)
        }
    }

    pub fn rate(title: impl Into<String>, samples: Samples) -> Self {
        Self {
            unit: Unit::StepsPerSecond,
            ..Self::seconds(title, samples)
        }
    }

    pub fn files(title: impl Into<String>, samples: Samples) -> Self {
        Self {
            unit: Unit::Files,
            ..Self::seconds(title, samples)
        }
    }

    /// A peer that was left out has no samples, and gets no row.
    pub fn against(self, peer: &str, samples: Vec<f64>, target: Target) -> Self {
        if samples.is_empty() {
            self
        } else {
            self.with_row(Some((peer.into(), samples)), target)
        }
    }

    pub fn under(self, limit: f64) -> Self {
        self.with_row(None, Target::Under(limit))
    }

    /// Returns the rows. If there is a baseline, the last row is the comparison with it.
    pub fn into_rows(self) -> Vec<Row> {
        let target = match self.unit {
            Unit::Seconds | Unit::Bytes | Unit::Files => Target::AtMost(1.1),
            Unit::StepsPerSecond => Target::AtLeast(0.91),
        };
        let baseline = self.samples.baseline.clone().unwrap_or_default();
        self.against("baseline", baseline, target).rows
    }

    fn with_row(mut self, peer: Option<(String, Vec<f64>)>, target: Target) -> Self {
        self.rows.push(Row {
            title: self.title.clone(),
            unit: self.unit,
            own: self.samples.own.clone(),
            peer,
            target,
        });
        self
    }
}

impl Row {
    /// How many times better than its target the result is: below 1, the target is missed.
    pub fn margin(&self) -> f64 {
        match self.target {
            Target::AtMost(most) | Target::Under(most) => most / self.value(),
            Target::AtLeast(least) => self.value() / least,
            Target::Fraction(parts) => 1.0 / self.value() / f64::from(parts),
            Target::AsFast(times) => 1.0 / self.value() / times,
        }
    }

    pub fn is_met(&self) -> bool {
        self.margin() >= 1.0
    }

    /// The result, in the terms of the target.
    pub fn result(&self) -> String {
        match self.target {
            Target::AtMost(_) | Target::AtLeast(_) => format!("{} ×", digits(self.value())),
            Target::Fraction(_) => format!("1/{}", digits(1.0 / self.value())),
            Target::AsFast(_) => format!("{} × as fast", digits(1.0 / self.value())),
            Target::Under(_) => self.unit.show(self.value()),
        }
    }

    pub fn target(&self) -> String {
        match self.target {
            Target::AtMost(most) => format!("≤ {most} ×"),
            Target::AtLeast(least) => format!("≥ {least} ×"),
            Target::Fraction(parts) => format!("≤ 1/{parts}"),
            Target::AsFast(times) => format!("≥ {times} × as fast"),
            Target::Under(limit) => {
                let (scale, symbol) = self.unit.scale(limit);
                format!("< {} {symbol}", limit / scale)
            }
        }
    }

    pub fn markdown(&self) -> String {
        let [peer, figure, ratio, samples] = match &self.peer {
            Some((name, samples)) => [
                name.clone(),
                self.unit.spread(samples),
                self.result(),
                format!("{}, {}", self.own.len(), samples.len()),
            ],
            None => [
                String::new(),
                String::new(),
                String::new(),
                self.own.len().to_string(),
            ],
        };
        let (own, met) = (
            self.unit.spread(&self.own),
            if self.is_met() { "met" } else { "**missed**" },
        );
        format!(
            "| {} | {own} | {peer} | {figure} | {ratio} | {} | {met} | {samples} |",
            self.title,
            self.target()
        )
    }

    /// hackbuild's median, over the peer's if there is one.
    fn value(&self) -> f64 {
        median(&self.own)
            / self
                .peer
                .as_ref()
                .map_or(1.0, |(_, samples)| median(samples))
    }
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        let (scale, symbol) = self.scale(value);
        format!("{} {symbol}", digits(value / scale))
    }

    /// The median, then the least and the greatest sample.
    pub fn spread(self, samples: &[f64]) -> String {
        let middle = median(samples);
        let end = |pick: fn(f64, f64) -> f64| {
            digits(samples.iter().copied().fold(middle, pick) / self.scale(middle).0)
        };
        match samples.len() {
            1 => self.show(middle),
            _ => format!(
                "{} ({}–{})",
                self.show(middle),
                end(f64::min),
                end(f64::max)
            ),
        }
    }

    fn scale(self, value: f64) -> (f64, &'static str) {
        match self {
            Self::Seconds if value < 1.0 => (1e-3, "ms"),
            Self::Seconds => (1.0, "s"),
            Self::Bytes => (1e6, "MB"),
            Self::StepsPerSecond => (1e6, "M/s"),
            Self::Files => (1.0, "files"),
        }
    }
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
}

/// About three significant digits.
fn digits(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

/// As in `1 program` and `27,000 words`.
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        0..1000 => format!("{count} {noun}s"),
        _ => format!("{},{:03} {noun}s", count / 1000, count % 1000),
    }
}
