//! Words the advice about an edited model.

use hackbuild_pipeline::result::ModelAdvice;

/// Returns a note for each slow piece of a model, followed by advice on how to make them fast.
pub(super) fn advice(slow_code: &[ModelAdvice]) -> Vec<String> {
    let mut slow_code: Vec<_> = slow_code.iter().collect();
    slow_code.sort_by_key(|code| (&code.file, code.line));
    let mut notes = Vec::new();
    for code in slow_code {
        let function = match &code.constructor {
            Some(constructor) => format!("{}({constructor})", code.function),
            None => code.function.clone(),
        };
        notes.push(format!(
            "note: {}:{}: `{function}` is slow, because it uses arbitrary-precision integers ({})",
            code.file,
            code.line,
            code.operations.join(", ")
        ));
    }
    if !notes.is_empty() {
        let advice =
            "  use bit vectors of a fixed width, such as `PC + 0b000_0000_0000_0001` for `PC + 1`";
        notes.push(advice.into());
    }
    notes
}

#[test]
fn the_notes_are_in_the_order_of_their_lines() {
    let at = |line| ModelAdvice {
        file: "core.sail".into(),
        line,
        function: "step".into(),
        constructor: None,
        operations: Vec::new(),
    };
    assert!(advice(&[at(100), at(64)])[0].starts_with("note: core.sail:64:"));
}
