//! Writes the comment that an image has beside each word.

use std::fmt::Write;

use super::comments;
use super::expansion::Part;
use super::syntax::{Statement, Tree};
use crate::diagnostic::excerpt;
use crate::lines::rest_of_line;
use crate::manifest::Comments;

/// `WORD_COMMENT_BYTES` is divided between the source line and the instruction that the line was
/// lowered to, so that a long source line does not crowd out that instruction.
const SOURCE_SHARE: usize = 230;
const LOWERED_SHARE: usize = 80;

/// The initial capacity of a comment, which is enough for most. Growing each comment gradually
/// would take longer than all the rest of assembling.
const USUAL_BYTES: usize = 40;

/// Returns a comment for each word, or an empty list under `Comments::None`.
pub fn words(tree: &Tree, level: Comments) -> Vec<Option<String>> {
    let mut all = Vec::new();
    if level != Comments::None {
        tree.for_each_word(|statement, part| {
            all.push(Some(word(tree, level, all.len(), statement, part)))
        });
    }
    all
}

fn word(
    tree: &Tree,
    level: Comments,
    address: usize,
    statement: &Statement,
    part: Option<Part>,
) -> String {
    let mut comment = String::with_capacity(USUAL_BYTES);
    _ = write!(comment, "ROM[{address:04}] L{}", statement.line);
    let (position, lowered) = part.map_or_else(Default::default, |Part { index, count, text }| {
        (
            format!(" [{index}/{count}]"),
            format!(" => {}", excerpt(&text, LOWERED_SHARE)),
        )
    });
    let span = statement.span.range();
    if level == Comments::Full {
        let start = tree.source[..span.start]
            .rfind(['\n', '\r'])
            .map_or(0, |end| end + 1);
        let line = excerpt(rest_of_line(&tree.source[start..]).trim(), SOURCE_SHARE);
        comment.extend([": ", &line, &position, &lowered]);
        return comment;
    }
    let code = excerpt(tree.text(statement.span), SOURCE_SHARE);
    comment.extend([&position, " ", &code, &lowered]);
    let (_, remark) = comments::split(rest_of_line(&tree.blanked[span.end..]));
    if !remark.is_empty() {
        comment.extend([" // ", &excerpt(remark, SOURCE_SHARE - code.len())]);
    }
    comment
}
