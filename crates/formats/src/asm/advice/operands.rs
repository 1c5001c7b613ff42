//! Advice for an instruction that names a number or a cell where only a register is allowed.

use super::Context;
use crate::asm::compute::{self, Fields};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::encoding::largest_immediate;
use crate::symbol::{is_symbol, is_symbol_character, register};

const NUMBER_RULE: &str = "only 0, 1 and -1 are built in, and any other number comes through A";
const CELL_RULE: &str = "a name can only follow `@`, and M is then its cell";
const THROUGH_D: &str = "one operand must go through D first";

pub enum Advice {
    Rule(String),
    /// The rule, and the lines that replace the wrong line.
    Lines(&'static str, Vec<String>),
    /// The rule, two lines to insert before the preceding A-instruction, and the line that replaces
    /// the wrong line.
    AroundLoad(&'static str, [String; 2], String),
}

impl Advice {
    pub fn add_to<'a>(
        self,
        diagnostic: RawDiagnostic<'a>,
        context: &Context<'_, 'a>,
        index: usize,
    ) -> RawDiagnostic<'a> {
        match self {
            Self::Rule(rule) => diagnostic.hint(rule),
            Self::Lines(rule, lines) => {
                context.replace(diagnostic, index, &format!("{rule}; "), &lines)
            }
            Self::AroundLoad(rule, earlier, line) => {
                context.replace_after_load(diagnostic, index, &format!("{rule}; "), &earlier, &line)
            }
        }
    }
}

/// A number or a cell that an instruction names.
#[derive(Clone, Copy, PartialEq)]
struct Operand<'a> {
    /// The text that follows `@` in the instruction that loads the operand.
    loaded: &'a str,
    /// The register that holds the operand after that load: `A` for a number, `M` for a cell.
    register: &'static str,
}

impl Operand<'_> {
    fn load(self) -> String {
        format!("@{}", self.loaded)
    }

    fn load_into_d(self) -> [String; 2] {
        [self.load(), format!("D={}", self.register)]
    }
}

/// A wrong instruction, split into its fields and words.
struct Line<'c, 's, 'a> {
    context: &'c Context<'s, 'a>,
    index: usize,
    fields: &'c Fields<'a>,
    /// The words of the computation, other than registers, 0 and 1.
    words: Vec<&'a str>,
}

/// Returns advice for the statement at `index`, or `None` if that statement names no number or
/// cell.
pub fn explain<'a>(context: &Context<'_, 'a>, index: usize, fields: &Fields<'a>) -> Option<Advice> {
    let all = words(fields.computation);
    let words: Vec<_> = all
        .iter()
        .copied()
        .filter(|word| !["A", "D", "M", "0", "1"].contains(word))
        .collect();
    let is_registers = |text: &&str| text.chars().all(|c| "ADM".contains(c) || c.is_whitespace());
    let stored = fields.destination.filter(|text| !is_registers(text));
    let is_number = |word: &&str| word.bytes().all(|byte| byte.is_ascii_digit());

    if let Some(name) = stored.filter(|name| is_symbol(name) && register(name).is_none())
        && let Ok(number) = fields.computation.parse::<u16>()
        && !context.is_used_as_cell(name)
    {
        let number = quoted(&format!("@{number}"));
        let name = quoted(&format!("@{name}"));
        return Some(Advice::Rule(format!(
            "there are no named constants; write {number} where the number is needed. A variable is set with {name}, then `M=D`"
        )));
    }
    let line = Line {
        context,
        index,
        fields,
        words,
    };
    let stores_in_cell = stored.is_some_and(|name| context.is_known(name) || name.contains('['));
    if stored.is_some() && !stores_in_cell {
        return None;
    }
    if stored.is_none() && line.words.is_empty() {
        let is_pair = all.len() == 2 && all.iter().all(|word| ["A", "M"].contains(word));
        if !is_pair {
            return None;
        }
        let rule = format!("{THROUGH_D}: an operation takes D, and either A or M");
        return Some(Advice::Rule(rule));
    }
    if fields.destination.is_none()
        && fields.jump.is_none()
        && !fields.computation.contains(['+', '-', '&', '|'])
    {
        let is_operand = is_number(&fields.computation) || context.is_known(fields.computation);
        if !is_operand {
            return None;
        }
        let rule = "a number or a name is loaded with `@` before it";
        return Some(Advice::Rule(rule.into()));
    }
    let has_memory_operand = all.len() > 1 && (all.contains(&"M") || line.words.len() > 1);
    let rule = if has_memory_operand && stored.is_none() {
        THROUGH_D
    } else if stored.is_none() && line.words.iter().all(is_number) {
        NUMBER_RULE
    } else {
        CELL_RULE
    };
    let advice = match stored {
        Some(cell) => line.storing_in(cell, rule),
        None if line.needs_a() => line.keeping_a(rule),
        None => line.through_a(rule),
    };
    Some(advice.unwrap_or_else(|| {
        Advice::Rule(format!(
            "{rule}. Loading it overwrites A, so save what is needed first"
        ))
    }))
}

impl<'a> Line<'_, '_, 'a> {
    /// Interprets `word` as an operand. Returns `None` if the word could mean either an address or
    /// the content of that address.
    fn operand(&self, word: &'a str) -> Option<Operand<'a>> {
        let is_number = |text: &str| {
            text.parse()
                .is_ok_and(|n: u32| n <= largest_immediate(self.context.profile))
        };
        let after_bracket = word.strip_prefix("RAM[").or(word.strip_prefix("M["));
        let index = after_bracket.and_then(|rest| rest.strip_suffix(']'));
        let is_address =
            self.context.label_statements.contains_key(word) || ["SCREEN", "KBD"].contains(&word);
        let (loaded, register) = match index {
            // In the course's slides, `RAM[SP]` means the cell that SP points at. So only an index
            // that is a number or one of `R0` to `R15` is unambiguous.
            Some(index) if is_number(index) || register(index).is_some() => (index, "M"),
            None if is_number(word) => (word, "A"),
            None if self.context.is_known(word) && !is_address => (word, "M"),
            _ => return None,
        };
        Some(Operand { loaded, register })
    }

    fn reads(&self, register: &str) -> bool {
        words(self.fields.computation).contains(&register)
    }

    fn writes(&self, register: char) -> bool {
        self.fields
            .destination
            .is_some_and(|text| compute::destination(text).is_some() && text.contains(register))
    }

    fn needs_a(&self) -> bool {
        self.reads("A") || self.reads("M") || self.writes('M') || self.fields.jump.is_some()
    }

    fn may_overwrite(&self, register: char) -> bool {
        self.writes(register) || !self.context.is_needed_after(self.index, register)
    }

    /// Returns the instruction with the given words replaced by registers, if the result is legal.
    fn with(&self, replacements: &[(&str, &str)]) -> Option<String> {
        let code = self.context.code(self.index);
        let replaced = |piece: &'a str| {
            let word = piece.trim_end_matches(|c| !is_in_word(c));
            let new = replacements
                .iter()
                .find(|(old, _)| *old == word)
                .map_or(word, |(_, new)| new);
            [new, piece[word.len()..].trim()].concat()
        };
        let line: String = code
            .split_inclusive(|c| !is_in_word(c))
            .map(replaced)
            .collect();
        compute::parse(&line).map(|_| line)
    }

    /// Rewrites a line such as `D=D-5`, where the operand can be loaded into A first.
    fn through_a(&self, rule: &'static str) -> Option<Advice> {
        let [word] = self.words[..] else { return None };
        let operand = self.operand(word)?;
        if !self.may_overwrite('A') {
            return None;
        }
        let line = self.with(&[(word, operand.register)])?;
        let mut lines = vec![operand.load()];
        if line != "A=A" {
            lines.push(line);
        }
        Some(Advice::Lines(rule, lines))
    }

    /// Rewrites a line such as `M=7` that follows an A-instruction. The line needs A, so the
    /// operand goes through D.
    fn keeping_a(&self, rule: &'static str) -> Option<Advice> {
        let [word] = self.words[..] else { return None };
        if !self.context.follows_load(self.index) || self.reads("D") || !self.may_overwrite('D') {
            return None;
        }
        let earlier = self.operand(word)?.load_into_d();
        let line = self.with(&[(word, "D")])?;
        Some(Advice::AroundLoad(rule, earlier, line))
    }

    /// Rewrites a line such as `sum=sum+i`, whose destination is a named cell.
    fn storing_in(&self, cell: &'a str, rule: &'static str) -> Option<Advice> {
        let target = self.operand(cell)?;
        if self.needs_a() || !self.may_overwrite('A') {
            return None;
        }
        let others: Vec<_> = self
            .words
            .iter()
            .copied()
            .filter(|&word| word != cell)
            .collect();
        let lines = match others[..] {
            [] => vec![target.load(), self.with(&[(cell, "M")])?],
            [other] if !self.reads("D") && self.may_overwrite('D') => {
                let stored = [target.load(), self.with(&[(cell, "M"), (other, "D")])?];
                [self.operand(other)?.load_into_d(), stored].concat()
            }
            _ => return None,
        };
        Some(Advice::Lines(rule, lines))
    }
}

fn is_in_word(c: char) -> bool {
    is_symbol_character(c) || matches!(c, '[' | ']')
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c| !is_in_word(c))
        .filter(|word| !word.is_empty())
        .collect()
}
