//! Reports the coverage of programs, as an lcov file and as a list of what never ran.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use hackbuild_engine::publish::FileKind;
use hackbuild_formats::text::printable;
use hackbuild_pipeline::{Coverage, LineCount};
use serde::Serialize;

use super::Details;

pub const LCOV_FILE: FileKind = FileKind {
    name: "an lcov file",
    recognizes: is_lcov,
};

/// How many gaps the terminal lists for one file. The lcov file has all of them.
const MAX_LISTED: usize = 20;

/// What the tests did not reach in one program.
#[derive(Serialize)]
pub struct Gaps<'a> {
    file: &'a str,
    /// How many lines have an instruction.
    lines: usize,
    /// The first and the last line of each stretch of code that never ran.
    never_run: Vec<[u32; 2]>,
    lines_run: usize,
    /// The lines of the conditional jumps that ran and were always taken.
    always_jumps: Vec<u32>,
    /// The lines of the conditional jumps that ran and were never taken.
    never_jumps: Vec<u32>,
}

impl<'a> Gaps<'a> {
    /// `lines` is one file's entry in [`Coverage`].
    pub fn of(file: &'a str, lines: &BTreeMap<u32, LineCount>) -> Self {
        let mut gaps = Self {
            file,
            lines: lines.len(),
            never_run: Vec::new(),
            lines_run: 0,
            always_jumps: Vec::new(),
            never_jumps: Vec::new(),
        };
        let mut is_in_gap = false;
        for (&line, count) in lines {
            if count.runs > 0 {
                gaps.lines_run += 1;
            } else if is_in_gap && let Some([_, last]) = gaps.never_run.last_mut() {
                *last = line;
            } else {
                gaps.never_run.push([line, line]);
            }
            is_in_gap = count.runs == 0;
            match count.ways {
                Some([taken, 0]) if taken > 0 => gaps.always_jumps.push(line),
                Some([0, not_taken]) if not_taken > 0 => gaps.never_jumps.push(line),
                _ => {}
            }
        }
        gaps
    }

    pub(super) fn text(&self, details: &Details) -> String {
        let mut gaps = Vec::new();
        for &[first, last] in &self.never_run {
            if first == last {
                gaps.push((first, "never run".to_owned()));
            } else {
                gaps.push((first, format!("never run, up to line {last}")));
            }
        }
        for &line in &self.always_jumps {
            gaps.push((line, "this jump was always taken".to_owned()));
        }
        for &line in &self.never_jumps {
            gaps.push((line, "this jump was never taken".to_owned()));
        }
        gaps.sort();

        let file = printable(&details.path_to(self.file)).into_owned();
        let mut text = format!(
            "coverage of {file}: {} of {} lines\n",
            self.lines_run, self.lines
        );
        for (line, gap) in gaps.iter().take(MAX_LISTED) {
            let _ = writeln!(text, "  {file}:{line}: {gap}");
        }
        if gaps.len() > MAX_LISTED {
            let _ = writeln!(text, "  and {} more", gaps.len() - MAX_LISTED);
        }
        text
    }
}

/// Returns one lcov record for each program.
pub fn lcov(coverage: &Coverage, root: &Path) -> String {
    let mut text = String::new();
    for (file, lines) in &coverage.0 {
        text += &lcov_header(root, file);
        let mut branches = 0;
        let mut branches_taken = 0;
        for (line, count) in lines {
            for (branch, &times) in count.ways.iter().flatten().enumerate() {
                // In lcov, a dash means that the jump itself never ran.
                let shown = if count.runs == 0 {
                    "-".to_owned()
                } else {
                    times.to_string()
                };
                let _ = writeln!(text, "BRDA:{line},0,{branch},{shown}");
                branches += 1;
                branches_taken += usize::from(times > 0);
            }
        }
        let _ = writeln!(text, "BRF:{branches}\nBRH:{branches_taken}");
        for (line, count) in lines {
            let _ = writeln!(text, "DA:{line},{}", count.runs);
        }
        let lines_run = lines.values().filter(|count| count.runs > 0).count();
        let _ = writeln!(text, "LF:{}\nLH:{lines_run}\nend_of_record", lines.len());
    }
    text
}

/// Starts the record of `file`. The path is absolute, so that `genhtml` finds the source from any
/// folder.
pub(super) fn lcov_header(root: &Path, file: &str) -> String {
    let path = root.join(file);
    format!("TN:\nSF:{}\n", printable(&path.to_string_lossy()))
}

/// An lcov record starts with the name of a test, which is optional, and then the name of a source
/// file.
fn is_lcov(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    text.lines()
        .find(|line| !line.starts_with("TN:"))
        .is_some_and(|line| line.starts_with("SF:"))
}
