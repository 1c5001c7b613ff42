//! `--html`: one page that needs no other file.

use hackbuild_engine::text::decode;
use hackbuild_formats::text::printable;
use serde_json::json;

use crate::grade::marks::{Cell, Column, Marks, Row};

pub(super) fn is_page(start: &[u8]) -> bool {
    let text = decode(start);
    text.starts_with("<!doctype html>")
        && text.contains("<title>Marks</title>")
        && text.contains("#grid thead th")
}

pub(super) fn html(marks: &Marks) -> Result<String, minijinja::Error> {
    let count = marks.rows().len();
    let test = |(index, column): (usize, &Column)| {
        let passed = marks.passed(index);
        json!({
            "name": printable(&column.name),
            "points": column.points.to_string(),
            "passed": passed,
            "percent": passed * 100 / count,
        })
    };
    let result = |(column, cell): (&Column, &Cell)| {
        json!({
            "test": printable(&column.name),
            "word": cell.word(),
            "verdict": cell.verdict,
            "points": cell.points.map(|points| points.to_string()),
            "message": printable(&cell.message),
            "report": cell.report,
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
            "points": row.total().map(|points| points.to_string()),
            "results": results,
        })
    };
    let totals: Vec<_> = marks.rows().filter_map(|row| row.total()).collect();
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

    let mut templates = minijinja::Environment::new();
    templates.set_auto_escape_callback(|_| minijinja::AutoEscape::Html);
    templates.render_str(
        include_str!("page.html"),
        minijinja::value::Serde(json!({
            "out_of": marks.out_of().to_string(),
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
