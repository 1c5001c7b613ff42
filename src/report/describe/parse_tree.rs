//! The words for an analyzer's XML that differs from the expected file.

use hackbuild_pipeline::result::ParseTreeFailure;

use super::DescribedResult;

pub(super) fn failure(failure: &ParseTreeFailure) -> DescribedResult {
    let ParseTreeFailure {
        expected,
        location,
        difference,
    } = failure;
    let Some((difference, found_file)) = difference else {
        let name = expected.rsplit('/').next().unwrap_or_default();
        let problem = location.error(format!("the analyzer wrote no {name}")).hint(
            "if the result has another name, say so in the table, as in `output = \"My{name}.xml\"`",
        );
        return DescribedResult::failure(vec![problem]);
    };
    let shown = |line: &Option<String>| match line.as_deref() {
        None => "the end of the file".to_owned(),
        Some("") => "a blank line".to_owned(),
        Some(text) => format!("`{text}`"),
    };
    let mut message = format!(
        "expected {}, but the analyzer wrote {}",
        shown(&difference.expected),
        shown(&difference.found)
    );
    if !difference.path.is_empty() {
        message += &format!(", in {}", difference.path.join(" > "));
    }
    let hint = format!(
        "compare line {} of {found_file} and {expected}",
        difference.line
    );
    DescribedResult::failure(vec![location.error(message).hint(hint)])
}
