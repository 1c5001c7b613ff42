//! The programs of the specification tests, each of which isolates one rule for a VM translator or
//! an assembler. The expected results are not stored here. They are computed by the models and by
//! hackbuild's assembler.

mod random;

use std::sync::LazyLock;

use crate::encoding::{COMPUTATIONS, JUMPS};

/// The name of every program, and of its only file if it has no functions.
pub const PROGRAM: &str = "Spec";

/// A VM program stores its results in these cells.
pub const RESULT_CELLS: std::ops::Range<u16> = 2048..4096;

/// A VM program ends by storing this value in this cell.
pub const END_CELL: u16 = 3199;
pub const END_VALUE: i16 = 12345;

const PROLOGUE: &str = "push constant 3000, pop pointer 1, push constant 3500, pop pointer 0";
const EPILOGUE: &str = "push constant 3000, pop pointer 1, push constant 12345, pop that 199";

/// The number of locals and of arguments that the body of a VM program may use.
const SEGMENT_CELLS: usize = 8;

pub struct Rule {
    /// The last part of the test's name.
    pub name: &'static str,
    /// The rule, as a sentence.
    pub statement: &'static str,
    /// Whether the program has commands that the course introduces in project 8.
    pub is_of_project_8: bool,
    /// Whether the course accepts a tool that breaks the rule.
    pub is_only_a_warning: bool,
    pub program: Program,
}

#[derive(Clone)]
pub struct Program {
    /// The pieces of the program's body. In each, a comma and a space stand for a line ending.
    pub parts: Vec<String>,
    /// Whether the program stays valid if any of its parts are removed.
    pub can_shrink: bool,
    /// The functions, each starting with its `function` command.
    functions: Vec<String>,
}

pub static TRANSLATOR_RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let mut rules = read_rules(include_str!("translator.txt"));
    for (name, seed, is_of_project_8) in [
        ("random-expressions-1", 1, false),
        ("random-expressions-2", 2, false),
        ("random-functions-1", 3, true),
        ("random-functions-2", 4, true),
    ] {
        let program = random::vm_program(seed, is_of_project_8);
        rules.push(random_rule(name, is_of_project_8, program));
    }
    rules
});

pub static ASSEMBLER_RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let table = |name, statement, parts: Vec<String>| Rule {
        name,
        statement,
        is_of_project_8: false,
        is_only_a_warning: false,
        program: Program::of_parts(parts, false),
    };
    let computations = COMPUTATIONS.iter().map(|(name, _)| format!("D={name}"));
    let jumps = JUMPS
        .iter()
        .flat_map(|name| [format!("D;{name}"), format!("D=D-1;{name}")]);
    let mut rules = vec![
        table(
            "computations",
            "Each of the course's 28 computations has its own bits.",
            computations.collect(),
        ),
        table(
            "jumps",
            "Each jump has its own bits, with or without a destination.",
            jumps.collect(),
        ),
    ];
    rules.extend(read_rules(include_str!("assembler.txt")));
    for (name, seed) in [("random-1", 1), ("random-2", 2)] {
        rules.push(random_rule(name, false, random::assembly(seed)));
    }
    rules
});

/// Returns the rules for a frontend that reads files with the extension `from`.
pub fn rules_for(from: &str) -> &'static [Rule] {
    match from {
        "vm" => &TRANSLATOR_RULES,
        "asm" => &ASSEMBLER_RULES,
        _ => &[],
    }
}

fn random_rule(name: &'static str, is_of_project_8: bool, program: Program) -> Rule {
    Rule {
        name,
        statement: "Any valid program is translated correctly. This random program has been shrunk.",
        is_of_project_8,
        is_only_a_warning: false,
        program,
    }
}

/// Reads a list of rules. Each rule starts with a line `# NAME: STATEMENT`, in which a `?` after
/// the name makes the rule a warning. Each further line is a part of the body, or else a whole
/// function.
fn read_rules(text: &'static str) -> Vec<Rule> {
    let mut rules = Vec::new();
    for section in text.split("# ").skip(1) {
        let mut lines = section.lines().filter(|line| !line.is_empty());
        let heading = lines.next().and_then(|line| line.split_once(": "));
        let (name, statement) = heading.expect("a rule has a heading");
        let (functions, parts): (Vec<_>, _) = lines
            .map(str::to_owned)
            .partition(|line| line.starts_with("function "));
        rules.push(Rule {
            name: name.trim_end_matches('?'),
            statement,
            is_of_project_8: !functions.is_empty()
                || parts.iter().any(|part| part.contains("goto ")),
            is_only_a_warning: name.ends_with('?'),
            program: Program {
                functions,
                ..Program::of_parts(parts, false)
            },
        });
    }
    rules
}

fn as_lines(pieces: &[&str], line_ending: &str) -> String {
    let lines = pieces.iter().flat_map(|piece| piece.split(", "));
    lines.flat_map(|line| [line, line_ending]).collect()
}

impl Program {
    fn of_parts(parts: Vec<String>, can_shrink: bool) -> Self {
        Self {
            parts,
            can_shrink,
            functions: Vec::new(),
        }
    }

    /// Returns a VM program that shows whether a translator writes a bootstrap that is not wanted.
    pub fn trial() -> Self {
        Self::of_parts(Vec::new(), false)
    }

    /// Returns the text of a program in assembly.
    pub fn assembly(&self, line_ending: &str) -> String {
        let parts: Vec<_> = self.parts.iter().map(String::as_str).collect();
        as_lines(&parts, line_ending)
    }

    pub fn has_functions(&self) -> bool {
        !self.functions.is_empty()
    }

    /// Returns the class and the text of each file of a VM program. With `has_sys_init`, the body
    /// becomes a function that `Sys.init` calls. A program that has functions needs that form.
    pub fn vm_files(&self, has_sys_init: bool, line_ending: &str) -> Vec<(&str, String)> {
        let mut body = vec![PROLOGUE];
        body.extend(self.parts.iter().map(String::as_str));
        body.push(EPILOGUE);
        if !has_sys_init {
            return vec![(PROGRAM, as_lines(&body, line_ending))];
        }
        let start = format!(
            "function Sys.init 0, {}call Sys.test {SEGMENT_CELLS}, label DONE, goto DONE, \
             function Sys.test {SEGMENT_CELLS}",
            "push constant 0, ".repeat(SEGMENT_CELLS)
        );
        let sys = [&[start.as_str()], &body[..], &["push constant 0, return"]].concat();
        let mut files = vec![("Sys", as_lines(&sys, line_ending))];
        for function in self.called_functions() {
            let class = crate::vm::class_of(name_of(function));
            let text = as_lines(&[function], line_ending);
            match files.iter_mut().find(|(known, _)| *known == class) {
                Some((_, file)) => *file += &text,
                None => files.push((class, text)),
            }
        }
        files.sort();
        files
    }

    /// Returns the functions that the body still calls, directly or not, in their original order.
    fn called_functions(&self) -> Vec<&str> {
        let mut called = vec![false; self.functions.len()];
        let mut pending: Vec<_> = self.parts.iter().collect();
        while let Some(caller) = pending.pop() {
            for (function, is_called) in self.functions.iter().zip(&mut called) {
                if !*is_called && caller.contains(&format!("call {} ", name_of(function))) {
                    *is_called = true;
                    pending.push(function);
                }
            }
        }
        let functions = self.functions.iter().zip(called);
        functions
            .filter_map(|(function, is_called)| is_called.then_some(function.as_str()))
            .collect()
    }
}

fn name_of(function: &str) -> &str {
    function.split(' ').nth(1).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;
    use crate::{asm, vm};

    #[test]
    fn every_vm_program_links_without_a_warning_in_each_form() {
        for rule in TRANSLATOR_RULES.iter() {
            for has_sys_init in [true, rule.program.has_functions()] {
                let texts = rule.program.vm_files(has_sys_init, "\r\n");
                let files: Vec<_> = texts
                    .iter()
                    .map(|(class, text)| vm::File { class, text })
                    .collect();
                let linked = vm::link(&files, &[], has_sys_init).ok().expect(rule.name);
                assert!(linked.warnings.is_empty(), "{}", rule.name);
            }
        }
    }

    #[test]
    fn every_program_for_an_assembler_is_standard() {
        let options = asm::Options {
            standard: true,
            ..asm::Options::plain(Profile::COURSE)
        };
        for rule in ASSEMBLER_RULES.iter() {
            let assembled = asm::assemble(&rule.program.assembly("\n"), &options);
            assert!(assembled.is_ok(), "{}", rule.name);
        }
    }

    #[test]
    fn a_tool_that_passes_is_started_at_most_25_times() {
        // A translator is also started once on the trial program.
        assert!(TRANSLATOR_RULES.len() < 25 && ASSEMBLER_RULES.len() <= 25);
    }
}
