//! Words the advice about an edited model.

use hackbuild_pipeline::result::ModelAdvice;

/// Returns a note for each slow piece of a model, followed by advice on how to make them fast.
pub(super) fn advice(slow_code: &[ModelAdvice]) -> Vec<String> {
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
    // The notes are sorted as text, so line 100 of a file comes before line 64.
    notes.sort();
    if !notes.is_empty() {
        let advice =
            "  use bit vectors of a fixed width, such as `PC + 0b000_0000_0000_0001` for `PC + 1`";
        notes.push(advice.into());
    }
    notes
}
