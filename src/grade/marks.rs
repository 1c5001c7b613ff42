//! The class grid: what became of each student's each test, and what that earns.

use crate::project::Class;
use crate::report::{Details, Mark};
use crate::verdict::{Judgement, Reason, Verdict};

/// How much of a failure's report is kept for each test, so that a large class takes little memory.
const REPORT_LINES: usize = 60;
const LINE_BYTES: usize = 400;

pub struct Marks {
    pub(super) students: Vec<String>,
    pub(super) columns: Vec<Column>,
    /// Row after row.
    cells: Vec<Cell>,
}

pub(super) struct Column {
    id: String,
    pub name: String,
    pub points: f64,
    rows: Option<usize>,
}

#[derive(Clone)]
pub(super) struct Cell {
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    pub points: f64,
    pub message: String,
    /// As the terminal would show it.
    pub report: String,
    /// How the program was chosen, if there was a choice.
    pub remarks: Vec<String>,
    pub steps: Option<u64>,
    pub words: Option<usize>,
}

/// Four decimals are kept, so that a sum is that of what the reports show.
fn rounded(points: f64) -> f64 {
    (points * 1e4).round() / 1e4
}

impl Cell {
    /// One word for the verdict, or for its reason.
    pub fn word(&self) -> &'static str {
        self.reason.map_or(self.verdict.name(), Reason::name)
    }

    /// Whether hackbuild gave it no verdict, so that it has no mark.
    pub fn is_unmarked(&self) -> bool {
        matches!(self.verdict, Verdict::Lost | Verdict::Skip)
    }
}

impl Marks {
    pub(super) fn new(Class { students, exercises, .. }: &Class) -> Self {
        let columns: Vec<_> = exercises
            .iter()
            .map(|each| Column { id: each.id().into(), name: each.name().into(), points: each.points, rows: each.rows })
            .collect();
        let (message, report, remarks) = Default::default();
        let blank = Cell {
            verdict: Verdict::Lost,
            reason: None,
            points: 0.0,
            message,
            report,
            remarks,
            steps: None,
            words: None,
        };
        Self { students: students.clone(), cells: vec![blank; students.len() * columns.len()], columns }
    }

    /// Returns the judgement as reports may show it: quoting no file but the student's.
    pub(super) fn record(&mut self, position: usize, judgement: &Judgement) -> Judgement {
        let (student, column) =
            (&self.students[position / self.columns.len()], &self.columns[position % self.columns.len()]);
        let is_own = |file: &str| file.strip_prefix(student.as_str()).is_some_and(|rest| rest.starts_with('/'));
        let mut judgement = Judgement { repeat: None, ..judgement.clone() };
        judgement.problems.retain(|problem| problem.is_error() || is_own(&problem.file));
        for problem in judgement.problems.iter_mut().filter(|problem| !is_own(&problem.file)) {
            problem.diagnostic.source_line.clear();
            problem.diagnostic.fix = None;
        }
        let share = match (judgement.verdict, column.rows.zip(judgement.right_rows)) {
            (Verdict::Pass, _) => 1.0,
            (Verdict::Fail, Some((rows, right))) if rows > 0 => right.min(rows) as f64 / rows as f64,
            _ => 0.0,
        };
        let report = Details::default().plain(&judgement);
        let lines = report.lines().take(REPORT_LINES).map(|line| &line[..line.floor_char_boundary(LINE_BYTES)]);
        self.cells[position] = Cell {
            verdict: judgement.verdict,
            reason: judgement.reason(),
            points: rounded(column.points * share),
            message: judgement.in_brief().into(),
            report: lines.flat_map(|line| [line, "\n"]).collect(),
            remarks: judgement.remarks.clone(),
            steps: judgement.steps,
            words: judgement.words,
        };
        judgement
    }

    pub(super) fn test_at(&self, position: usize) -> &str {
        &self.columns[position % self.columns.len()].id
    }

    pub(super) fn mark_at(&self, position: usize) -> Mark<'_> {
        let Cell { points, reason, words, .. } = self.cells[position];
        let out_of = self.columns[position % self.columns.len()].points;
        Mark { student: &self.students[position / self.columns.len()], points, out_of, reason, words }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = (&str, &[Cell])> {
        self.students.iter().map(String::as_str).zip(self.cells.chunks(self.columns.len()))
    }

    pub(super) fn out_of(&self) -> f64 {
        rounded(self.columns.iter().map(|column| column.points).sum())
    }

    /// How many students passed the test in this column.
    pub(super) fn passed(&self, column: usize) -> usize {
        self.rows().filter(|(_, cells)| cells[column].verdict == Verdict::Pass).count()
    }

    /// What the teacher should look at, by student: each doubt about a program, and each choice that was made.
    pub(super) fn doubts(&self) -> Vec<(&str, &str)> {
        let mut doubts = Vec::new();
        for (student, cells) in self.rows() {
            let start = doubts.len();
            for cell in cells {
                let is_open = cell.reason == Some(Reason::Ambiguous) || cell.is_unmarked();
                for text in cell.remarks.iter().chain(is_open.then_some(&cell.message)) {
                    if !doubts[start..].contains(&(student, text.as_str())) {
                        doubts.push((student, text.as_str()));
                    }
                }
            }
        }
        doubts
    }
}

pub(super) fn total(cells: &[Cell]) -> f64 {
    rounded(cells.iter().map(|cell| cell.points).sum())
}
