//! Coverage as an lcov file, and as what is worth telling of it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde::Serialize;

use super::Details;
use hackbuild_formats::text::printable;
use hackbuild_pipeline::publish::FileKind;
use hackbuild_pipeline::{Coverage, LineCount};

pub const LCOV_FILE: FileKind = FileKind {
    name: "an lcov file",
    recognizes: is_lcov,
};

/// How many places are listed for one file. The lcov file has them all.
const LISTED: usize = 20;

/// What the tests did not reach in one file.
#[derive(Serialize)]
pub struct Gaps<'a> {
    file: &'a str,
    /// How many have code.
    lines: usize,
    /// The first and last line of each stretch.
    never_run: Vec<[u32; 2]>,
    lines_run: usize,
    always_jumps: Vec<u32>,
    never_jumps: Vec<u32>,
}

impl<'a> Gaps<'a> {
    pub fn of(file: &'a str, lines: &BTreeMap<u32, LineCount>) -> Self {
        let all: Vec<_> = lines
            .iter()
            .map(|(&line, count)| (line, count.runs > 0))
            .collect();
        let stretches = all
            .chunk_by(|a, b| a.1 == b.1)
            .filter(|stretch| !stretch[0].1);
        let only = |way: usize| {
            let is_only = |count: &LineCount| {
                count
                    .ways
                    .is_some_and(|ways| ways[way] > 0 && ways[1 - way] == 0)
            };
            lines
                .iter()
                .filter(|(_, count)| is_only(count))
                .map(|(&line, _)| line)
                .collect()
        };
        Self {
            file,
            lines: lines.len(),
            never_run: stretches
                .map(|stretch| [stretch[0].0, stretch[stretch.len() - 1].0])
                .collect(),
            lines_run: all.iter().filter(|(_, has_run)| *has_run).count(),
            always_jumps: only(0),
            never_jumps: only(1),
        }
    }

    pub(super) fn text(&self, details: &Details) -> String {
        let file = printable(&details.path_to(self.file)).into_owned();
        let stretch = |&[first, last]: &[u32; 2]| match first == last {
            true => (first, "never run".to_owned()),
            false => (first, format!("never run, up to line {last}")),
        };
        let mut places: Vec<_> = self.never_run.iter().map(stretch).collect();
        places.extend(
            self.always_jumps
                .iter()
                .map(|&line| (line, "this jump was always taken".into())),
        );
        places.extend(
            self.never_jumps
                .iter()
                .map(|&line| (line, "this jump was never taken".into())),
        );
        places.sort();
        let mut text = format!(
            "coverage of {file}: {} of {} lines\n",
            self.lines_run, self.lines
        );
        places
            .iter()
            .take(LISTED)
            .for_each(|(line, what)| _ = writeln!(text, "  {file}:{line}: {what}"));
        if places.len() > LISTED {
            let _ = writeln!(text, "  and {} more", places.len() - LISTED);
        }
        text
    }
}

/// The paths are absolute, so that `genhtml` finds the sources from any folder.
pub fn lcov(coverage: &Coverage, root: &Path) -> String {
    let mut text = String::new();
    for (file, lines) in &coverage.0 {
        let _ = writeln!(
            text,
            "TN:\nSF:{}",
            printable(&root.join(file).to_string_lossy())
        );
        let (mut ways, mut ways_taken) = (0, 0);
        for (line, count) in lines {
            for (way, &times) in count.ways.iter().flatten().enumerate() {
                let shown = if count.runs == 0 {
                    "-".into()
                } else {
                    times.to_string()
                };
                let _ = writeln!(text, "BRDA:{line},0,{way},{shown}");
                ways += 1;
                ways_taken += usize::from(times > 0);
            }
        }
        let _ = writeln!(text, "BRF:{ways}\nBRH:{ways_taken}");
        lines
            .iter()
            .for_each(|(line, count)| _ = writeln!(text, "DA:{line},{}", count.runs));
        let lines_run = lines.values().filter(|count| count.runs > 0).count();
        let _ = writeln!(text, "LF:{}\nLH:{lines_run}\nend_of_record", lines.len());
    }
    text
}

/// Each record starts with the name of a test, which is optional, and then the name of a source file.
fn is_lcov(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    text.lines()
        .find(|line| !line.starts_with("TN:"))
        .is_some_and(|line| line.starts_with("SF:"))
}
