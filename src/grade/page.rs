//! `--html`: one page that needs no other file.

use serde_json::json;

use super::marks::{Cell, Column, Marks, total};
use crate::text::printable;

pub(super) fn html(marks: &Marks) -> Result<String, minijinja::Error> {
    let count = marks.students.len();
    let test = |(index, column): (usize, &Column)| {
        let passed = marks.passed(index);
        json!({"name": printable(&column.name), "points": column.points.to_string(), "passed": passed, "percent": passed * 100 / count})
    };
    let result = |(column, cell): (&Column, &Cell)| {
        json!({
            "test": printable(&column.name), "word": cell.word(), "verdict": cell.verdict, "points": cell.points.to_string(),
            "message": printable(&cell.message), "report": cell.report, "steps": cell.steps, "words": cell.words,
        })
    };
    let student = |(name, cells): (&str, &[Cell])| {
        let results: Vec<_> = marks.columns.iter().zip(cells).map(result).collect();
        json!({"name": printable(name), "points": total(cells).to_string(), "results": results})
    };
    let mean = marks.rows().map(|(_, cells)| total(cells)).sum::<f64>() / count as f64;
    let doubts: Vec<_> =
        marks.doubts().into_iter().map(|(student, text)| [printable(student), printable(text)]).collect();

    let mut templates = minijinja::Environment::new();
    templates.set_auto_escape_callback(|_| minijinja::AutoEscape::Html);
    templates.render_str(
        include_str!("page.html"),
        minijinja::value::Serde(json!({
            "out_of": marks.out_of().to_string(),
            "mean": format!("{mean:.1}"),
            "tests": marks.columns.iter().enumerate().map(test).collect::<Vec<_>>(),
            "students": marks.rows().map(student).collect::<Vec<_>>(),
            "doubts": doubts,
        })),
    )
}
