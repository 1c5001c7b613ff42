//! The command line, and the sizes that follow from it.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::value_parser;

use crate::cases;

/// Measures hackbuild beside ninja, ccache, the bare tools and a C interpreter. Needs Linux.
#[derive(clap::Parser)]
#[command(bin_name = "cargo bench --")]
pub struct Options {
    /// Fewer programs and samples: a few minutes
    #[arg(long, conflicts_with = "smoke")]
    short: bool,
    /// Tiny sizes, to see that the benchmark works
    #[arg(long)]
    smoke: bool,
    /// Measure only these cases, and the floor
    #[arg(long, value_name = "CASE", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(cases::ALL.iter().map(|case| case.name)))]
    only: Vec<String>,
    /// The size of the large project
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=3000))]
    programs: Option<u16>,
    /// The number of samples in the cases that take less than a second
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1000))]
    samples: Option<u16>,
    /// Also measure this other hackbuild, in alternation, and give the ratio for every case
    #[arg(long, value_name = "PATH")]
    pub baseline: Option<PathBuf>,
    /// The course's Pong.asm, for `steps` and `long-run` to measure as well
    #[arg(long, value_name = "FILE")]
    pub pong: Option<PathBuf>,
    /// Leave out the floor, ninja, ccache and the C interpreter
    #[arg(long, conflicts_with = "write")]
    pub no_peers: bool,
    /// Keep projects, caches and results in DIR, and reuse those that are there
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    /// Rewrite the results in docs/benchmark-results.md, and docs/performance.svg
    #[arg(long)]
    pub write: bool,
    #[arg(long, hide = true)]
    bench: bool,
}

pub struct Sizes {
    pub form: &'static str,
    /// Programs in the small project, in the large one, and in the one that switches branches.
    pub few: usize,
    pub many: usize,
    pub switched: usize,
    /// What the word counts of the large programs are divided by.
    pub shrink: usize,
    /// The length of a run whose steps are timed.
    pub steps: u64,
    /// The number of samples of work that takes less than a second, a few seconds, and longer.
    pub fast: usize,
    pub slow: usize,
    pub slowest: usize,
}

const FULL: Sizes = Sizes {
    form: "full",
    few: 10,
    many: 1000,
    switched: 100,
    shrink: 1,
    steps: 300_000_000,
    fast: 15,
    slow: 3,
    slowest: 3,
};
const SHORT: Sizes = Sizes {
    form: "short",
    many: 100,
    switched: 10,
    steps: 100_000_000,
    fast: 7,
    slow: 2,
    slowest: 1,
    ..FULL
};
const SMOKE: Sizes = Sizes {
    form: "smoke",
    few: 2,
    many: 3,
    switched: 1,
    shrink: 100,
    steps: 2_000_000,
    fast: 2,
    slow: 1,
    slowest: 1,
};

impl Options {
    pub fn selects(&self, case: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| only == case)
    }

    pub fn sizes(&self) -> Sizes {
        let sizes = match (self.short, self.smoke) {
            (true, _) => SHORT,
            (_, true) => SMOKE,
            _ => FULL,
        };
        let (many, fast) = (
            self.programs.map_or(sizes.many, usize::from),
            self.samples.map_or(sizes.fast, usize::from),
        );
        Sizes {
            many,
            fast,
            ..sizes
        }
    }
}
