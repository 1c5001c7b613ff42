//! Parses one line of code into the form of a statement, without regard to the other lines.

use std::collections::HashSet;

use super::custom::CustomInstruction;
use super::operand::{self, SYMBOL_RULE, is_loose_symbol};
use super::syntax::{Directive, Form, Operand, Pseudo, Role, Span, Statement, Value};
use super::{compute, custom, directive, hackplus};
use crate::diagnostic::{RawDiagnostic, RawDiagnostics, quoted};
use crate::lines::line_break;
use crate::profile::Profile;
use crate::symbol::is_symbol;

/// Returns whether `code` is wrong in itself, whatever the other lines are.
pub fn is_invalid_line(code: &str, profile: Profile) -> bool {
    let mut parser = LineParser::new(code, profile);
    matches!(parser.form(code, false), Form::Invalid) || parser.diagnostic.is_some()
}

/// Parses lines one at a time, and collects what is wrong with them.
pub struct LineParser<'a> {
    /// The text that spans refer to.
    text: &'a str,
    profile: Profile,
    /// The first error on the current line. A line that is not recognised as any kind of statement
    /// has no error here, and `advice` explains it later.
    pub diagnostic: Option<RawDiagnostic<'a>>,
    pub warnings: RawDiagnostics<'a>,
    /// The labels that only the course's desktop tools accept as symbols.
    loose_labels: HashSet<&'a str>,
    /// The custom mnemonics seen so far, so that each is warned about only once.
    used_mnemonics: HashSet<&'static str>,
}

impl<'a> LineParser<'a> {
    pub fn new(text: &'a str, profile: Profile) -> Self {
        Self {
            text,
            profile,
            diagnostic: None,
            warnings: RawDiagnostics::default(),
            loose_labels: HashSet::new(),
            used_mnemonics: HashSet::new(),
        }
    }

    /// Parses the code of one line. `is_in_comment` says whether the code is a directive after
    /// `//!`.
    pub fn form(&mut self, code: &'a str, is_in_comment: bool) -> Form {
        if let Some(text) = code.strip_prefix('@') {
            Form::Load(self.operand(text.trim_start(), Role::Value))
        } else if code.starts_with('(') {
            self.label(code)
        } else if code.starts_with('.') {
            Form::Directive(Box::new(self.directive(code, is_in_comment)))
        } else if let Some(instruction) = compute::parse(code) {
            Form::Compute(instruction)
        } else if let Some(CustomInstruction {
            mnemonic,
            word,
            like,
        }) = custom::parse(code, self.profile)
        {
            if self.used_mnemonics.insert(mnemonic)
                && let Some(message) = custom::clash_with_standard(mnemonic, word, self.profile)
            {
                let hint = format!(
                    "give it other bits in `[profile.{}]` of hackbuild.toml",
                    self.profile
                );
                self.warnings
                    .push(RawDiagnostic::new(code, message).hint(hint));
            }
            Form::Custom(word, like)
        } else if let Some(pseudo) = self.pseudo(code) {
            Form::Pseudo(Box::new(pseudo))
        } else if let Some((instruction, mark)) = compute::parse_with_stray_mark(code) {
            let warning =
                RawDiagnostic::new(mark, format!("a jump follows a `;`, not {}", quoted(mark)));
            self.warnings.push(
                warning
                    .hint("write `;`; only the desktop tools let this pass")
                    .fix(mark, ";"),
            );
            Form::Compute(instruction)
        } else {
            Form::Invalid
        }
    }

    fn directive(&mut self, code: &'a str, is_in_comment: bool) -> Directive {
        let (name, argument) = directive::split(code);
        if is_in_comment && name == directive::WORD {
            self.report(RawDiagnostic::new(
                name,
                "`.word` cannot be in a comment: other tools would leave the word out",
            ));
        }
        let effect = self.accept(directive::effect(name, argument, self.profile));
        Directive {
            name: self.span(name),
            argument: self.span(argument),
            effect,
            is_in_comment,
        }
    }

    fn label(&mut self, code: &'a str) -> Form {
        let (name, rest) = code[1..].split_once(')').unwrap_or_else(|| {
            let diagnostic = RawDiagnostic::new(code, "this label has no closing `)`");
            self.report(if is_symbol(&code[1..]) {
                diagnostic.fix(code, format!("{code})"))
            } else {
                diagnostic
            });
            (&code[1..], "")
        });
        let name = name.trim();
        let rest = rest.trim();
        if !is_symbol(name) {
            if !is_loose_symbol(name) {
                let message = match name {
                    "" => "the label is missing".into(),
                    _ => format!("{} cannot be a label", quoted(name)),
                };
                self.report(RawDiagnostic::new(name, message).hint(SYMBOL_RULE));
                return Form::Invalid;
            }
            let message = format!(
                "{} is not a legal label, though the desktop tools let it pass",
                quoted(name)
            );
            self.warnings
                .push(RawDiagnostic::new(name, message).hint(SYMBOL_RULE));
            self.loose_labels.insert(name);
        }
        if !rest.is_empty() {
            let diagnostic = RawDiagnostic::new(rest, "a label needs a line of its own");
            let is_instruction = !rest.starts_with('(') && !is_invalid_line(rest, self.profile);
            let apart = format!("({name}){}{rest}", line_break(self.text, code));
            self.report(if is_instruction {
                diagnostic.fix(code, apart)
            } else {
                diagnostic
            });
        }
        Form::Label(self.span(name))
    }

    /// Returns whether `statement` loads a label whose name only the desktop tools accept.
    pub fn loads_loose_label(&self, statement: &Statement) -> bool {
        let Form::Load(operand) = statement.form else {
            return false;
        };
        self.loose_labels.contains(&self.text[operand.span.range()])
    }

    /// Turns each operand that names a loose label into a symbol. Without such a label, `@a-1` was
    /// more likely meant as arithmetic, so it remains an error.
    pub fn name_loose_labels(&self, statements: &mut [Statement]) {
        if self.loose_labels.is_empty() {
            return;
        }
        for statement in statements {
            if self.loads_loose_label(statement)
                && let Form::Load(operand) = &mut statement.form
            {
                operand.value = Value::Symbol;
            }
        }
    }

    /// Parses a line of Hack+. Returns `None` if `code` does not start with a Hack+ mnemonic.
    fn pseudo(&mut self, code: &'a str) -> Option<Pseudo> {
        let (mnemonic, rest) = code.split_once(char::is_whitespace).unwrap_or((code, ""));
        let mut lowering = hackplus::find(mnemonic)?;
        let mut written: Vec<_> = if rest.is_empty() {
            Vec::new()
        } else {
            rest.split(',').map(str::trim).collect()
        };
        self.accept(lowering.check_count(code, written.len()));
        if let [_, value] = &mut written[..]
            && mnemonic.eq_ignore_ascii_case("SET")
            && let Some(magnitude) = value
                .strip_prefix('-')
                .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        {
            lowering = &hackplus::SET_NEGATIVE;
            *value = magnitude;
        }
        if let Some(name) = written
            .iter()
            .find(|operand| hackplus::is_register(operand))
        {
            let warning = RawDiagnostic::new(
                name,
                format!("`{name}` is the name of a variable here, and not the register"),
            );
            self.warnings.push(warning.hint(hackplus::NO_REGISTERS));
        }
        let operands: Vec<_> = written
            .into_iter()
            .zip(lowering.roles())
            .map(|(text, role)| self.operand(text, role))
            .collect();
        Some(Pseudo {
            mnemonic: self.span(mnemonic),
            instructions: lowering.instructions(&operands),
            operands,
        })
    }

    fn operand(&mut self, text: &'a str, role: Role) -> Operand {
        let value = self
            .accept(operand::parse(text, role, self.profile))
            .unwrap_or(Value::Invalid);
        Operand {
            span: self.span(text),
            value,
        }
    }

    /// Returns the value of `result`, or records its error.
    fn accept<T>(&mut self, result: Result<T, RawDiagnostic<'a>>) -> Option<T> {
        result.map_err(|diagnostic| self.report(diagnostic)).ok()
    }

    /// Records an error, unless the current line already has one.
    fn report(&mut self, diagnostic: RawDiagnostic<'a>) {
        self.diagnostic.get_or_insert(diagnostic);
    }

    pub fn span(&self, part: &str) -> Span {
        Span::of(self.text, part)
    }
}
