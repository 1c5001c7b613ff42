//! Parses a source into a syntax tree, and reports an error for each line that is wrong in itself.

use super::advice::{self, Context};
use super::comments::{self, Blanked};
use super::line_parser::LineParser;
use super::syntax::{Form, Statement, Tree};
use super::{Options, directive, lints};
use crate::diagnostic::{RawDiagnostic, RawDiagnostics, check_length};
use crate::limits::STATEMENTS;
use crate::lines::lines;
use crate::wrong_format;

pub struct Parsed<'a> {
    pub tree: Tree<'a>,
    pub errors: RawDiagnostics<'a>,
    pub warnings: RawDiagnostics<'a>,
    /// If the file is not assembly at all, a single error that replaces all the others.
    pub wrong_format: Option<RawDiagnostic<'a>>,
}

pub fn parse<'a>(source: &'a str, options: &Options) -> Parsed<'a> {
    let profile = options.profile;
    let Blanked {
        text: blanked,
        unclosed,
    } = comments::blank_blocks(source);
    let mut parser = LineParser::new(&blanked, profile);
    let line_ends = memchr::memchr_iter(b'\n', source.as_bytes()).count();
    let mut statements = Vec::with_capacity(STATEMENTS.min(line_ends + 1));
    let mut errors = RawDiagnostics::default();
    let mut wrong = Vec::new();
    for (line, text) in (1..).zip(lines(&blanked)) {
        let (code, is_in_comment) = comments::code(text);
        let fits = match check_length(text) {
            Ok(()) => true,
            Err(diagnostic) => {
                errors.push(diagnostic);
                false
            }
        };
        if code.len() < text.len() && !is_in_comment && !options.ignores_directives {
            parser
                .warnings
                .extend(lints::directive_in_comment(text, code));
        }
        if code.is_empty() || is_ignored(code, is_in_comment, options) {
            continue;
        } else if statements.len() == STATEMENTS {
            errors.push(RawDiagnostic::new(
                code,
                format!("the file has more than {STATEMENTS} lines of code"),
            ));
            break;
        }
        let form = if fits {
            parser.form(code, is_in_comment)
        } else {
            Form::Invalid
        };
        if parser.diagnostic.is_some() || (fits && matches!(form, Form::Invalid)) {
            wrong.push((statements.len(), parser.diagnostic.take()));
        }
        statements.push(Statement {
            line,
            span: parser.span(code),
            form,
        });
    }
    wrong.retain(|(index, _)| !parser.loads_loose_label(&statements[*index]));
    parser.name_loose_labels(&mut statements);

    let mut wrong_format = None;
    if !wrong.is_empty() {
        let context = Context::new(&blanked, &statements, profile);
        let is_mostly_wrong = wrong.len() * 2 > statements.len() && wrong.len() > 1;
        wrong_format = wrong_format::not_plain_text(&blanked);
        if wrong_format.is_none() && is_mostly_wrong {
            wrong_format =
                wrong_format::other_language(wrong.iter().map(|(index, _)| context.code(*index)));
        }
        // Finding advice is slow. `extend` stops at the limit on errors, so no advice is computed
        // for errors that will not be shown.
        errors.extend(
            wrong
                .into_iter()
                .map(|(index, found)| advice::explain(&context, index, found)),
        );
    }
    let mut errors = errors.rebase(&blanked, source);
    errors.extend(unclosed.map(|start| comments::never_closed(source, start)));
    let warnings = parser.warnings.rebase(&blanked, source);
    let wrong_format = wrong_format.map(|diagnostic| diagnostic.rebase(&blanked, source));
    Parsed {
        tree: Tree {
            source,
            blanked,
            statements,
        },
        errors,
        warnings,
        wrong_format,
    }
}

/// Returns whether `code` is a directive that the options say to ignore. Under `standard`, a
/// directive outside a comment is still parsed, so that it can be refused.
fn is_ignored(code: &str, is_in_comment: bool, options: &Options) -> bool {
    let is_check = || {
        directive::NAMES.contains(&directive::split(code).0) && !code.starts_with(directive::WORD)
    };
    options.ignores_directives && (is_in_comment || (!options.standard && is_check()))
}
