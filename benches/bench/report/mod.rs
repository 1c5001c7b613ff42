//! Collects the rows, prints them as Markdown, and writes them into the docs.

mod chart;
mod machine;
mod row;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use row::{Measured, Row, Target, counted};

use self::row::{HEADER, Unit, median};
use crate::cases;
use crate::lab::Lab;
use crate::peers::Floor;

const OPENING: &str = "<!-- results -->";
const CLOSING: &str = "<!-- /results -->";

pub struct Report {
    /// The latest rows of each case. With `--keep`, these include the ones from earlier runs of the same form.
    rows: BTreeMap<String, Vec<Row>>,
    file: PathBuf,
    measured: Vec<&'static str>,
    form: &'static str,
    notes: String,
}

impl Report {
    pub fn new(lab: &Lab, floor: Option<&Floor>) -> Result<Self> {
        let file = lab.root.join(format!("results-{}.json", lab.sizes.form));
        let rows = fs_err::read(&file)
            .ok()
            .and_then(|kept| serde_json::from_slice(&kept).ok())
            .unwrap_or_default();
        let notes = floor.map(describe_floor).unwrap_or_default() + &machine::describe(lab)?;
        println!("{notes}\n\n{HEADER}");
        Ok(Self {
            rows,
            file,
            measured: Vec::new(),
            form: lab.sizes.form,
            notes,
        })
    }

    pub fn add(&mut self, case: &'static str, measured: Vec<Measured>) -> Result<()> {
        let rows: Vec<_> = measured.into_iter().flat_map(Measured::into_rows).collect();
        for row in &rows {
            println!("{}", row.markdown());
        }
        self.measured.push(case);
        self.rows.insert(case.into(), rows);
        Ok(fs_err::write(&self.file, serde_json::to_vec(&self.rows)?)?)
    }

    pub fn markdown(&self) -> String {
        let table: String = self
            .in_order()
            .iter()
            .map(|row| row.markdown() + "\n")
            .collect();
        let mut text = format!(
            "{HEADER}\n{table}\n- Figures are medians, with the least and the greatest sample in brackets. \
             The samples are hackbuild's, then the peer's.\n- This is the {} form of the benchmark.\n{}\n",
            self.form, self.notes
        );
        let earlier: Vec<_> = self
            .rows
            .keys()
            .map(String::as_str)
            .filter(|case| !self.measured.contains(case))
            .collect();
        if !earlier.is_empty() {
            text += &format!(
                "- Measured in an earlier run, with their peers: `{}`.\n",
                earlier.join("`, `")
            );
        }
        text
    }

    pub fn write(&self) -> Result<()> {
        let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
        fs_err::write(docs.join("performance.svg"), chart::svg(&self.in_order()))?;
        let page = docs.join("benchmark-results.md");
        let text = fs_err::read_to_string(&page)?;
        let parts = text
            .split_once(OPENING)
            .and_then(|(before, rest)| Some((before, rest.split_once(CLOSING)?.1)));
        let (before, after) =
            parts.with_context(|| format!("{} needs {OPENING} and {CLOSING}", page.display()))?;
        Ok(fs_err::write(
            page,
            format!("{before}{OPENING}\n\n{}\n{CLOSING}{after}", self.markdown()),
        )?)
    }

    fn in_order(&self) -> Vec<&Row> {
        cases::ALL
            .iter()
            .filter_map(|case| self.rows.get(case.name))
            .flatten()
            .collect()
    }
}

fn describe_floor(floor: &Floor) -> String {
    let step = |step: usize| {
        median(
            &floor
                .first
                .iter()
                .map(|steps| steps[step])
                .collect::<Vec<_>>(),
        )
    };
    let [sail, cc, run] = [0, 1, 2].map(|index| Unit::Seconds.show(step(index)));
    let total = Unit::Seconds.spread(&floor.first_totals());
    format!(
        "- The floor, before the first case: {total}, of which Sail {sail}, the C compiler {cc}, the executable {run}.\n"
    )
}
