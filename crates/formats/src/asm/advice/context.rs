//! What the rest of a file says about a wrong line: which names the file uses, and which registers
//! the following lines still need.

use std::collections::{HashMap, HashSet};

use crate::asm::compute::Fields;
use crate::asm::syntax::{Effect, Form, Instruction, Statement, Value};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::lines::{line_break, offset_in};
use crate::profile::Profile;
use crate::symbol::is_predefined;

/// The number of statements that are examined to decide whether a register is still needed. Beyond
/// this limit, the register is assumed to be needed.
const MAX_VISITS: usize = 2000;

/// A parsed file, with the facts about it that advice is based on.
pub struct Context<'s, 'a> {
    /// The text that the spans of the statements refer to.
    pub text: &'a str,
    pub statements: &'s [Statement],
    pub profile: Profile,
    pub has_hack_plus: bool,
    /// The index of the statement that defines each label.
    pub label_statements: HashMap<&'a str, usize>,
    loaded: HashSet<&'a str>,
    /// Whether some jump goes to a numeric address. Inserting an instruction could then move the
    /// target, so no fix that adds instructions is offered.
    jumps_by_number: bool,
}

/// What an instruction does with one register, judging by the instruction's text.
enum Use {
    Needs,
    Overwrites,
    Neither,
}

impl<'s, 'a> Context<'s, 'a> {
    pub fn new(text: &'a str, statements: &'s [Statement], profile: Profile) -> Self {
        let mut label_statements = HashMap::new();
        let mut loaded = HashSet::new();
        for (index, statement) in statements.iter().enumerate() {
            match &statement.form {
                Form::Label(name) => _ = label_statements.insert(&text[name.range()], index),
                Form::Load(operand) => _ = loaded.insert(&text[operand.span.range()]),
                Form::Pseudo(pseudo) => {
                    loaded.extend(pseudo.operands.iter().map(|each| &text[each.span.range()]))
                }
                _ => {}
            }
        }
        let jumps_by_number =
            statements
                .array_windows()
                .any(|[load, jump]| match (&load.form, &jump.form) {
                    (Form::Load(operand), Form::Compute(jump)) => {
                        matches!(operand.value, Value::Number(1..)) && jump.jump != 0
                    }
                    _ => false,
                });
        let has_hack_plus = statements
            .iter()
            .any(|statement| matches!(statement.form, Form::Pseudo(_)));
        Self {
            text,
            statements,
            profile,
            has_hack_plus,
            label_statements,
            loaded,
            jumps_by_number,
        }
    }

    /// Returns the code of the statement at `index`.
    pub fn code(&self, index: usize) -> &'a str {
        &self.text[self.statements[index].span.range()]
    }

    /// Returns whether `name` is a symbol that the file loads, or a predefined symbol.
    pub fn is_known(&self, name: &str) -> bool {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit());
        is_name && (self.loaded.contains(name) || is_predefined(name))
    }

    /// Returns whether some instruction uses M directly after `@name`.
    pub fn is_used_as_cell(&self, name: &str) -> bool {
        self.statements
            .array_windows()
            .any(|[load, next]| match (&load.form, &next.form) {
                (Form::Load(operand), Form::Compute(next)) => {
                    &self.text[operand.span.range()] == name
                        && (next.reads('M') || next.writes('M'))
                }
                _ => false,
            })
    }

    /// Returns whether the statement before `index` is an A-instruction.
    pub fn follows_load(&self, index: usize) -> bool {
        index > 0 && matches!(self.statements[index - 1].form, Form::Load(_))
    }

    /// Suggests replacing the statement at `index` with `lines`. The hint starts with `why`.
    pub fn replace(
        &self,
        diagnostic: RawDiagnostic<'a>,
        index: usize,
        why: &str,
        lines: &[String],
    ) -> RawDiagnostic<'a> {
        let hint = format!("{why}write {}", listed(lines));
        self.inserting(
            diagnostic.hint(hint),
            self.code(index),
            lines.join(&self.line_break(index)),
        )
    }

    /// Suggests replacing the statement at `index` with `line`, and inserting the lines `earlier`
    /// before the A-instruction that precedes that statement.
    pub fn replace_after_load(
        &self,
        diagnostic: RawDiagnostic<'a>,
        index: usize,
        why: &str,
        earlier: &[String],
        line: &str,
    ) -> RawDiagnostic<'a> {
        let load = self.code(index - 1);
        let code = self.code(index);
        let hint = format!(
            "{why}write {} before the {}, and {} here",
            listed(earlier),
            quoted(load),
            quoted(line)
        );
        let start = offset_in(self.text, load);
        let middle = offset_in(self.text, code);
        let line_break = self.line_break(index - 1);
        let new = [
            &earlier.join(&line_break),
            &line_break,
            &self.text[start..middle],
            line,
        ]
        .concat();
        self.inserting(
            diagnostic.hint(hint),
            &self.text[start..middle + code.len()],
            new,
        )
    }

    /// Adds a fix that inserts instructions, unless that could move the target of a numeric jump.
    fn inserting(
        &self,
        diagnostic: RawDiagnostic<'a>,
        old: &'a str,
        new: String,
    ) -> RawDiagnostic<'a> {
        if self.jumps_by_number {
            diagnostic
        } else {
            diagnostic.fix(old, new)
        }
    }

    fn line_break(&self, index: usize) -> String {
        line_break(self.text, self.code(index))
    }

    /// Returns whether the program may use the value that `register` has after the statement at
    /// `index`. If that cannot be decided, the answer is true.
    pub fn is_needed_after(&self, index: usize, register: char) -> bool {
        let mut next = Vec::new();
        !self.successors(index, &mut next) || self.is_needed_from(next, register)
    }

    /// Returns whether the program may use the value that `register` has on reaching any of the
    /// `pending` statements. If that cannot be decided, the answer is true.
    pub fn is_needed_from(&self, mut pending: Vec<usize>, register: char) -> bool {
        let mut visited = HashSet::new();
        while let Some(next) = pending.pop() {
            if next == self.statements.len() || !visited.insert(next) {
                continue;
            }
            if visited.len() > MAX_VISITS {
                return true;
            }
            match self.use_in(next, register) {
                Use::Needs => return true,
                Use::Overwrites => {}
                Use::Neither => {
                    if !self.successors(next, &mut pending) {
                        return true;
                    }
                }
            }
        }
        self.is_checked(register)
    }

    /// Adds to `pending` the statements that can run directly after the statement at `index`.
    /// Returns false if the target of a jump is unknown.
    fn successors(&self, index: usize, pending: &mut Vec<usize>) -> bool {
        let (jump, target) = match &self.statements[index].form {
            Form::Compute(_) | Form::Custom(..) | Form::Invalid => {
                let target = if self.follows_load(index) {
                    Some(self.code(index - 1)[1..].trim_start())
                } else {
                    None
                };
                (Fields::of(self.code(index)).jump, target)
            }
            Form::Pseudo(pseudo) => match pseudo.instructions[..] {
                [Instruction::LoadOwnAddress, _] => return true,
                [.., Instruction::Load(label, _), Instruction::Compute(last)] => {
                    (Fields::of(last).jump, Some(&self.text[label.span.range()]))
                }
                _ => (None, None),
            },
            _ => (None, None),
        };
        if jump != Some("JMP") {
            pending.push(index + 1);
        }
        if jump.is_none() {
            return true;
        }
        let Some(&place) = target.and_then(|target| self.label_statements.get(target)) else {
            return false;
        };
        pending.push(place);
        true
    }

    /// Returns what the statement at `index` does with `register`.
    fn use_in(&self, index: usize, register: char) -> Use {
        let of_load = || {
            if register == 'A' {
                Use::Overwrites
            } else {
                Use::Neither
            }
        };
        match &self.statements[index].form {
            Form::Load(_) => of_load(),
            Form::Compute(_) | Form::Invalid => use_by(self.code(index), register),
            Form::Pseudo(pseudo) => {
                let mut uses = pseudo
                    .instructions
                    .iter()
                    .map(|instruction| match instruction {
                        Instruction::Compute(code) => use_by(code, register),
                        _ => of_load(),
                    });
                uses.find(|found| !matches!(found, Use::Neither))
                    .unwrap_or(Use::Neither)
            }
            Form::Directive(directive) if matches!(directive.effect, Some(Effect::Word(_))) => {
                Use::Needs
            }
            Form::Custom(..) => Use::Needs,
            Form::Label(_) | Form::Directive(_) => Use::Neither,
        }
    }

    /// Returns whether a directive, such as an assertion, mentions `register`.
    fn is_checked(&self, register: char) -> bool {
        let directives = (0..self.statements.len())
            .filter(|&at| matches!(self.statements[at].form, Form::Directive(_)));
        let mut words =
            directives.flat_map(|at| self.code(at).split(|c: char| !c.is_alphanumeric()));
        words.any(|word| word.chars().eq([register]))
    }
}

/// Returns what `code` does with `register`. This looks only at the letters in the line, so that it
/// also works on a line that does not parse.
fn use_by(code: &str, register: char) -> Use {
    let code = code.to_ascii_uppercase();
    let Fields {
        destination,
        computation,
        jump,
    } = Fields::of(&code);
    let stored = destination.filter(|letters| letters.chars().all(|c| "ADM".contains(c)));
    let reads = |name: &str| {
        computation
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| word == name)
    };
    let uses_address =
        reads("M") || stored.is_some_and(|letters| letters.contains('M')) || jump.is_some();
    if reads(&register.to_string())
        || (register == 'A' && uses_address)
        || (destination.is_some() && stored.is_none() && code.contains(register))
    {
        Use::Needs
    } else if stored.is_some_and(|letters| letters.contains(register)) {
        Use::Overwrites
    } else {
        Use::Neither
    }
}

/// Quotes each of `lines` and joins them with commas, for use in a hint.
pub fn listed(lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| quoted(line))
        .collect::<Vec<_>>()
        .join(", ")
}
