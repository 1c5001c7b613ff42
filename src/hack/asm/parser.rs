//! From a source to its syntax tree, and a complaint for each line that is wrong by itself.

use super::comments::{self, Blanked};
use super::operand::{self, SYMBOL_RULE, is_symbol};
use super::syntax::{Directive, Form, Operand, Pseudo, Role, Span, Statement, Tree, Value};
use super::{attempt, compute, directive, hackplus};
use crate::hack::diagnostic::{Complaint, Complaints, check_length, quoted};
use crate::hack::limits::STATEMENTS;
use crate::hack::lines::lines;
use crate::hack::profile::Profile;

pub fn parse(source: &str, profile: Profile) -> (Tree<'_>, Complaints<'_>) {
    let Blanked { text: blanked, unclosed } = comments::blank_blocks(source);
    let mut parser = Parser { text: &blanked, profile, complaint: None, explains: true };
    let line_ends = memchr::memchr_iter(b'\n', source.as_bytes()).count();
    let mut statements = Vec::with_capacity(STATEMENTS.min(line_ends + 1));
    let mut errors = Complaints::default();
    for (line, text) in (1..).zip(lines(&blanked)) {
        let (code, _) = comments::split(text);
        let fits = parser.accept(check_length(text)).is_some();
        if !code.is_empty() {
            if statements.len() == STATEMENTS {
                errors.push(Complaint::new(code, format!("the file has more than {STATEMENTS} lines of code")));
                break;
            }
            let form = if fits { parser.form(code, line) } else { Form::Invalid };
            statements.push(Statement { line, span: parser.span(code), form });
        }
        if let Some(complaint) = parser.complaint.take()
            && parser.explains
        {
            errors.push(attempt::at_assertion(code).unwrap_or(complaint));
            parser.explains = !errors.is_full();
        }
    }
    let mut errors = errors.moved(&blanked, source);
    if let Some(start) = unclosed {
        errors.push(comments::never_closed(source, start));
    }
    (Tree { source, blanked, statements }, errors)
}

/// Whether the code of one line is wrong by itself.
pub fn refuses(code: &str, profile: Profile) -> bool {
    let mut parser = Parser { text: code, profile, complaint: None, explains: true };
    parser.form(code, 1);
    parser.complaint.is_some()
}

struct Parser<'a> {
    /// What spans count from.
    text: &'a str,
    profile: Profile,
    /// The first about the current line.
    complaint: Option<Complaint<'a>>,
    /// False once no more errors will be shown, since finding advice is slow.
    explains: bool,
}

impl<'a> Parser<'a> {
    fn form(&mut self, code: &'a str, line: u32) -> Form {
        if let Some(text) = code.strip_prefix('@') {
            Form::Load(self.operand(text.trim_start(), Role::Value))
        } else if code.starts_with('(') {
            self.label(code)
        } else if code.starts_with('.') {
            let (name, argument) = directive::split(code);
            let effect = self.accept(directive::effect(name, argument, line, self.profile));
            Form::Directive(Box::new(Directive { name: self.span(name), argument: self.span(argument), effect }))
        } else if let Some(instruction) = compute::parse(code) {
            Form::Compute(instruction)
        } else if let Some(pseudo) = self.pseudo(code) {
            Form::Pseudo(Box::new(pseudo))
        } else {
            if self.explains {
                self.complain(compute::explain(code));
            }
            Form::Invalid
        }
    }

    fn label(&mut self, code: &'a str) -> Form {
        let (name, rest) = code[1..].split_once(')').unwrap_or_else(|| {
            self.complain(Complaint::new(code, "this label has no closing `)`"));
            (&code[1..], "")
        });
        let (name, rest) = (name.trim(), rest.trim());
        if !is_symbol(name) {
            let message = match name {
                "" => "the label is missing".into(),
                _ => format!("{} cannot be a label", quoted(name)),
            };
            self.complain(Complaint::new(name, message).hint(SYMBOL_RULE));
            return Form::Invalid;
        }
        if !rest.is_empty() {
            self.complain(Complaint::new(rest, "a label needs a line of its own"));
        }
        Form::Label(self.span(name))
    }

    /// `None` if `code` does not start with a mnemonic.
    fn pseudo(&mut self, code: &'a str) -> Option<Pseudo> {
        let (mnemonic, rest) = code.split_once(char::is_whitespace).unwrap_or((code, ""));
        let lowering = hackplus::find(mnemonic)?;
        let written: Vec<_> = if rest.is_empty() { Vec::new() } else { rest.split(',').map(str::trim).collect() };
        self.accept(lowering.check_count(code, written.len()));
        let operands: Vec<_> =
            written.into_iter().zip(lowering.roles()).map(|(text, role)| self.operand(text, role)).collect();
        Some(Pseudo { mnemonic: self.span(mnemonic), instructions: lowering.instructions(&operands), operands })
    }

    fn operand(&mut self, text: &'a str, role: Role) -> Operand {
        let value = self.accept(operand::parse(text, role, self.profile)).unwrap_or(Value::Invalid);
        Operand { span: self.span(text), value }
    }

    fn accept<T>(&mut self, result: Result<T, Complaint<'a>>) -> Option<T> {
        result.map_err(|complaint| self.complain(complaint)).ok()
    }

    fn complain(&mut self, complaint: Complaint<'a>) {
        self.complaint.get_or_insert(complaint);
    }

    fn span(&self, part: &str) -> Span {
        Span::of(self.text, part)
    }
}
