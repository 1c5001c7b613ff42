//! The class grid: the result of each student on each test, and the points that it earns.

mod row;
mod scoring;

use std::sync::Arc;

use hackbuild_project::verdict::Verdict;

pub(super) use self::row::{Cell, Row, Status};
use self::scoring::missing_package;
use super::class::Class;
use super::decision::Decision;
use super::hand_in::HandIn;
use super::refusal::Reason;
use super::student::Student;
use crate::report::{Annotation, DescribedResult, Details, ErrorCause};

/// How much of a failure's report is kept for each test, so that a large class takes little memory.
const REPORT_LINES: usize = 60;
const LINE_BYTES: usize = 400;

pub struct Marks {
    hand_ins: Vec<Arc<HandIn>>,
    /// Whether the student at each index is excused from the assignment.
    excused: Vec<bool>,
    pub(super) columns: Vec<Column>,
    /// The cells of the first student, then those of the next student, and so on.
    cells: Vec<Cell>,
    /// Notes on the suite and the download that concern no single student.
    pub(super) notes: Vec<String>,
    /// The share of the points that a late hand-in loses.
    pub(super) late_penalty: f64,
}

pub(super) struct Column {
    id: String,
    pub name: String,
    /// The path of the test's file in the suite.
    pub file: String,
    pub points: f64,
    /// Whether students are not shown the details of this test.
    pub is_hidden: bool,
    rows: Option<usize>,
    has_frontend: bool,
}

/// Four decimals are kept, so that a total is the sum of the numbers that the reports show.
fn rounded(points: f64) -> f64 {
    (points * 1e4).round() / 1e4
}

/// Returns points as people are shown them, with at most two decimals.
pub(super) fn shown(points: f64) -> String {
    ((points * 100.0).round() / 100.0).to_string()
}

impl Marks {
    pub(super) fn new(class: &Class) -> Self {
        let mut columns = Vec::new();
        for exercise in &class.exercises {
            columns.push(Column {
                id: exercise.id().into(),
                name: exercise.name().into(),
                file: exercise.file().into(),
                points: exercise.points,
                is_hidden: exercise.is_hidden,
                rows: exercise.rows,
                has_frontend: exercise.has_frontend(),
            });
        }
        let blank = Cell {
            verdict: Verdict::Lost,
            reason: None,
            points: None,
            message: String::new(),
            symptom: String::new(),
            cause: String::new(),
            remarks: Vec::new(),
            remedy: None,
            is_given: false,
            steps: None,
            words: None,
        };
        let cells = vec![blank; class.hand_ins.len() * columns.len()];
        Self {
            hand_ins: class.hand_ins.clone(),
            excused: vec![false; class.hand_ins.len()],
            columns,
            cells,
            notes: class.notes.clone(),
            late_penalty: class.rules.late_penalty,
        }
    }

    /// Records which students are excused from the assignment.
    pub(super) fn excuse(&mut self, is_excused: impl Fn(&Student) -> bool) {
        let students = self.hand_ins.iter().map(|hand_in| &hand_in.student);
        self.excused = students.map(is_excused).collect();
    }

    fn at(&self, position: usize) -> (&HandIn, &Column) {
        (
            &self.hand_ins[position / self.columns.len()],
            &self.columns[position % self.columns.len()],
        )
    }

    /// Records the mark for the test at `position`. Returns the result as reports may show it. A
    /// problem in a file that is not the student's own loses its quoted source line and its
    /// suggested fix, and is dropped altogether unless it is an error.
    pub(super) fn record(
        &mut self,
        position: usize,
        described: &DescribedResult,
    ) -> DescribedResult {
        let (hand_in, column) = self.at(position);
        let is_own = |file: &str| hand_in.owns(file, &column.file);
        let mut findings = hand_in.findings(&column.file);
        let reason = column.reason_for(described, findings.refusal);
        if reason == Some(Reason::NotInstalled)
            && let Some(line) = missing_package(described)
        {
            findings.remarks.push(format!(
                "the tool may need a package that this machine lacks: {}",
                line.trim()
            ));
        }
        if findings.has_unchecked_table && described.reason == Some(ErrorCause::MissingFile) {
            findings.remarks.push(
                "the tool cannot find a file, which it may have on the student's machine".into(),
            );
            findings.is_in_doubt = true;
        }
        if described.reason == Some(ErrorCause::LibraryDiffers) {
            let remark = "it may pass with the desktop emulator's built-in OS; try it there";
            findings.remarks.push(remark.into());
            // No choice of files settles this doubt.
            findings.remedy.take_if(|_| !findings.is_in_doubt);
            findings.is_in_doubt = true;
        }
        let given_points = &hand_in.student.given_points;
        let given = given_points
            .get(position % self.columns.len())
            .copied()
            .flatten();
        if given.is_some() {
            findings
                .remarks
                .push("[student] gives points by hand".into());
        }
        let points = given.or_else(|| column.points_for(described, reason, findings.is_in_doubt));
        // Another choice of files does not help if the machine or hackbuild is at fault.
        let is_about_choice = findings.refusal.is_some() || findings.is_in_doubt;
        let mut described = DescribedResult {
            repeat: None,
            ..described.clone()
        };
        described
            .problems
            .retain(|problem| problem.is_error() || is_own(&problem.file));
        for problem in described
            .problems
            .iter_mut()
            .filter(|problem| !is_own(&problem.file))
        {
            problem.diagnostic.source_line.clear();
            problem.diagnostic.fix = None;
        }
        let cause = Details::default().whole(&described);
        described.notes.extend(findings.remarks.iter().cloned());
        let own_folder = format!("{}/", hand_in.student.name);
        let symptom = described.symptom().replace(&own_folder, "");
        let lines = cause
            .lines()
            .take(REPORT_LINES)
            .map(|line| &line[..line.floor_char_boundary(LINE_BYTES)]);
        self.cells[position] = Cell {
            verdict: described.verdict,
            reason,
            points,
            is_given: given.is_some(),
            remedy: findings
                .remedy
                .filter(|_| points.is_none() && is_about_choice),
            message: described.in_brief().into(),
            symptom,
            cause: lines.flat_map(|line| [line, "\n"]).collect(),
            remarks: findings.remarks,
            steps: described.steps,
            words: described.words,
        };
        described
    }

    pub(super) fn test_at(&self, position: usize) -> &str {
        &self.at(position).1.id
    }

    /// Returns what the events of a test's nodes say in addition: whose test it is.
    pub(super) fn node_annotation(&self, position: usize) -> Annotation<'_> {
        let name = self.at(position).0.student.name.as_str();
        Annotation {
            group: name,
            fields: vec![("student", name.into())],
            ..Annotation::default()
        }
    }

    /// Returns what the event of a test's verdict says in addition: the student and the mark.
    pub(super) fn verdict_annotation(&self, position: usize) -> Annotation<'_> {
        let (hand_in, column) = self.at(position);
        let student = &hand_in.student;
        let cell = &self.cells[position];
        let mut annotation = self.node_annotation(position);
        annotation.needs_review = cell.points.is_none();

        let fields = &mut annotation.fields;
        fields.extend(student.id.as_deref().map(|id| ("id", id.into())));
        fields.extend(student.is_late.map(|is_late| ("late", is_late.into())));
        if student.is_late == Some(true) && self.late_penalty > 0.0 {
            fields.push(("late_penalty", self.late_penalty.into()));
        }
        fields.push(("status", cell.status().name().into()));
        fields.extend(cell.points.map(|points| ("points", points.into())));
        fields.push(("out_of", column.points.into()));
        fields.extend(cell.reason.map(|reason| ("reason", reason.name().into())));
        fields.extend(cell.words.map(|words| ("words", words.into())));

        // The status is final in the student's last verdict, which overrides the earlier ones.
        let properties = &mut annotation.group_properties;
        properties.extend(student.id.clone().map(|id| ("id", id)));
        properties.extend(student.is_late.map(|is_late| ("late", is_late.to_string())));
        if let Some(row) = self.rows().nth(position / self.columns.len()) {
            properties.push(("status", row.status().name().into()));
        }
        annotation
    }

    pub(super) fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.hand_ins
            .iter()
            .zip(self.cells.chunks(self.columns.len()))
            .zip(&self.excused)
            .map(|((hand_in, cells), &is_excused)| {
                let student = &hand_in.student;
                Row {
                    name: &student.name,
                    id: student.id.as_deref(),
                    is_late: student.is_late,
                    is_excused,
                    penalty_share: if student.is_late == Some(true) {
                        self.late_penalty
                    } else {
                        0.0
                    },
                    cells,
                    student,
                }
            })
    }

    pub(super) fn out_of(&self) -> f64 {
        rounded(self.columns.iter().map(|column| column.points).sum())
    }

    /// Returns how many students passed the test in this column.
    pub(super) fn passed(&self, column: usize) -> usize {
        self.rows()
            .filter(|row| row.cells[column].verdict == Verdict::Pass)
            .count()
    }

    /// Returns a sentence that counts the students who need review, if there are any.
    pub(super) fn review_count(&self) -> Option<String> {
        match self
            .rows()
            .filter(|row| row.status() == Status::Review)
            .count()
        {
            0 => None,
            1 => Some("1 student needs review, and has no mark yet".into()),
            count => Some(format!(
                "{count} students need review, and have no mark yet"
            )),
        }
    }

    /// Returns how many students have less than `percent` of the points, or have no mark yet.
    /// Excused students are not counted.
    pub(super) fn count_under(&self, percent: f64) -> usize {
        let needed = rounded(self.out_of() * percent / 100.0);
        let is_under = |row: &Row| row.total().is_none_or(|total| total < needed);
        self.rows()
            .filter(|row| !row.is_excused && is_under(row))
            .count()
    }

    /// Returns the tables that would settle each review, for the teacher to check and to paste into
    /// the suite's `hackbuild.toml`. The text is empty if no student needs review.
    pub(super) fn proposed_decisions(&self) -> String {
        let mut tables = Vec::new();
        for row in self.rows().filter(|row| row.status() == Status::Review) {
            let mut decision = Decision::default();
            for (column, cell) in self.columns.iter().zip(row.cells) {
                match (&cell.remedy, cell.points) {
                    (_, Some(_)) => {}
                    (Some(remedy), None) => decision.add(remedy),
                    (None, None) => drop(decision.points.insert(column.name.clone(), 0.0)),
                }
            }
            if decision.points.len() == self.columns.len() && self.columns.len() > 1 {
                decision.points = [("**".into(), 0.0)].into();
            }
            let mut table = decision.to_toml(row.name);
            if !decision.frontend.is_empty() {
                table.insert_str(
                    0,
                    "# A tool that fails under this table gets 0, even if the table or this machine is at fault.\n",
                );
            }
            if !row.student.decision.is_empty() {
                table.insert_str(
                    0,
                    "# This student has a table already. Correct that table, or replace it.\n",
                );
            }
            tables.push(table);
        }
        tables.join("\n")
    }

    /// Returns the entries of "To look at". An entry that is about one student comes with that
    /// student's name.
    pub(super) fn to_look_at(&self) -> Vec<(Option<&str>, &str)> {
        let mut entries: Vec<_> = self
            .notes
            .iter()
            .map(|note| (None, note.as_str()))
            .collect();
        for row in self.rows() {
            entries.extend(row.notes().into_iter().map(|note| (Some(row.name), note)));
        }
        entries
    }
}
