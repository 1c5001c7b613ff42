//! `--html`: one page that needs no other file.

use hackbuild_engine::text::decode;
use hackbuild_formats::text::printable;
use serde_json::json;

use super::{html_templates, mistakes};
use crate::grade::marks::{Cell, Column, Marks, Row, shown};

pub(super) fn is_page(start: &[u8]) -> bool {
    let text = decode(start);
    text.starts_with("<!doctype html>")
        && text.contains("<title>Marks</title>")
        && text.contains("#grid thead th")
}

/// Returns a short heading for each test: its file's name and its case's name. If two tests would
/// share a heading, they get their whole names.
fn headings(columns: &[Column]) -> Vec<&str> {
    fn short(column: &Column) -> &str {
        let folder = column.file.trim_end_matches(|c| c != '/');
        column.name.strip_prefix(folder).unwrap_or(&column.name)
    }
    let is_unique = |heading: &str| {
        columns
            .iter()
            .filter(|other| short(other) == heading)
            .count()
            == 1
    };
    let mut headings = Vec::new();
    for column in columns {
        let heading = short(column);
        headings.push(if is_unique(heading) {
            heading
        } else {
            &column.name
        });
    }
    headings
}

pub(super) fn html(marks: &Marks) -> Result<String, minijinja::Error> {
    let count = marks.rows().len();
    let headings = headings(&marks.columns);
    let passes: Vec<_> = (0..marks.columns.len())
        .map(|index| marks.passed(index))
        .collect();
    let test = |(index, column): (usize, &Column)| {
        let passed = passes[index];
        // No test stands out if all have the same number of passes.
        let is_worst = passes.iter().all(|&other| other >= passed)
            && passes.iter().any(|&other| other > passed);
        let mistakes: Vec<_> = mistakes::of_test(marks, index)
            .into_iter()
            .map(|mistake| json!({"symptom": printable(mistake.symptom), "students": mistake.students}))
            .collect();
        json!({
            "name": printable(&column.name),
            "heading": printable(headings[index]),
            "points": shown(column.points),
            "is_hidden": column.is_hidden,
            "passed": passed,
            "percent": ((passed as f64 * 1000.0 / count as f64).round() / 10.0).to_string(),
            "is_worst": is_worst,
            "mistakes": mistakes,
        })
    };
    let result = |(column, cell): (&Column, &Cell)| {
        json!({
            "test": printable(&column.name),
            "word": cell.word(),
            "verdict": cell.verdict,
            "points": cell.points.map(shown),
            "report": cell.report(),
            "steps": cell.steps,
            "words": cell.words,
        })
    };
    let student = |row: Row| {
        let results: Vec<_> = marks.columns.iter().zip(row.cells).map(result).collect();
        json!({
            "name": printable(row.name),
            "id": row.id.map(printable),
            "late": row.is_late,
            "status": row.status().name(),
            "points": row.total().map(shown),
            "penalty": row.penalty().filter(|&penalty| penalty > 0.0).map(shown),
            "results": results,
        })
    };
    let totals: Vec<_> = marks
        .rows()
        .filter(|row| !row.is_excused)
        .filter_map(|row| row.total())
        .collect();
    let mean = if totals.is_empty() {
        None
    } else {
        Some(format!(
            "{:.1}",
            totals.iter().sum::<f64>() / totals.len() as f64
        ))
    };
    let doubts: Vec<_> = marks
        .to_look_at()
        .into_iter()
        .map(|(student, text)| (student.map(printable), printable(text)))
        .collect();

    html_templates().render_str(
        include_str!("page.html"),
        minijinja::value::Serde(json!({
            "out_of": shown(marks.out_of()),
            "has_late": marks.rows().any(|row| row.is_late == Some(true)),
            "mean": mean,
            "review_count": marks.review_count(),
            "has_ids": marks.rows().any(|row| row.id.is_some()),
            "tests": marks.columns.iter().enumerate().map(test).collect::<Vec<_>>(),
            "students": marks.rows().map(student).collect::<Vec<_>>(),
            "doubts": doubts,
            "decisions": marks.proposed_decisions(),
        })),
    )
}
