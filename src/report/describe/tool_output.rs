//! Quotes what a tool printed.

use hackbuild_pipeline::result::ToolOutput;

/// Returns `heading`, followed by each line of `output` on a line of its own.
pub(super) fn with_output(heading: &str, output: &ToolOutput) -> String {
    let mut text = heading.to_owned();
    for line in &output.lines {
        text.push('\n');
        text.push_str(line);
    }
    text
}
