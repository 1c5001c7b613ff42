//! `--gradescope`: the `results.json` of an autograder, which the student reads.

use hackbuild_engine::text::decode;
use hackbuild_project::verdict::Verdict;
use serde_json::{Value, json};

use super::feedback::lateness_sentence;
use crate::grade::marks::{Cell, Column, Marks};

/// Only the start of a large file is given, so the file cannot be parsed.
pub(super) fn is_results(start: &[u8]) -> bool {
    let text = decode(start);
    text.starts_with('{') && text.contains("\"tests\": [") && text.contains("\"max_score\": ")
}

/// If a test needs review, neither that test nor the whole hand-in has a `score`.
pub(super) fn results(marks: &Marks) -> Value {
    let row = marks.rows().next().expect("a class has a student");
    let tests: Vec<_> = marks.columns.iter().zip(row.cells).map(test).collect();
    let student = json!({
        "student": row.name,
        "id": row.id,
        "late": row.is_late,
        "status": row.status().name(),
    });
    let mut results = json!({"tests": tests, "extra_data": student});
    let mut output = Vec::new();
    match row.total() {
        Some(total) => results["score"] = total.into(),
        None => {
            output.push("The score is incomplete, and needs the teacher's review:".to_owned());
            let notes = row.notes_on(|index| !marks.columns[index].is_hidden);
            output.extend(notes.into_iter().map(str::to_owned));
            let mut results = marks.columns.iter().zip(row.cells);
            if results.any(|(column, cell)| column.is_hidden && cell.points.is_none()) {
                output.push("a hidden test could not be graded".into());
            }
        }
    }
    output.extend(lateness_sentence(&row));
    if !output.is_empty() {
        results["output"] = output.join("\n").into();
        results["output_format"] = "text".into();
    }
    results
}

/// Gradescope shows a hidden test to teachers only.
fn test((column, cell): (&Column, &Cell)) -> Value {
    let mut output = cell.report();
    let mut test = json!({
        "name": column.name,
        "max_score": column.points,
        "output_format": "text",
        "visibility": if column.is_hidden { "hidden" } else { "visible" },
    });
    match cell.points {
        Some(points) => {
            let has_passed = cell.verdict == Verdict::Pass;
            test["score"] = points.into();
            test["status"] = if has_passed { "passed" } else { "failed" }.into();
        }
        None => output.insert_str(
            0,
            "This test has no score yet, and needs the teacher's review.\n",
        ),
    }
    test["output"] = output.trim_end().into();
    test
}
