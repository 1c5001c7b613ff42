//! Labels and variables: their addresses, and the warnings about names that are probably slips.

use std::borrow::Cow;
use std::collections::HashMap;

use super::operand::{Role, SYMBOL_RULE, is_symbol};
use crate::hack::diagnostic::{Complaint, Complaints, quoted};
use crate::hack::limits::SUGGESTION_COMPARISONS;
use crate::hack::profile::Profile;

const REGISTERS: [&str; 16] =
    ["R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"];
const NAMED: [(&str, u32); 7] =
    [("SP", 0), ("LCL", 1), ("ARG", 2), ("THIS", 3), ("THAT", 4), ("SCREEN", 16384), ("KBD", 24576)];
const FIRST_VARIABLE: u32 = 16;

fn predefined() -> impl Iterator<Item = (&'static str, u32)> {
    REGISTERS.into_iter().zip(0..).chain(NAMED)
}

#[derive(Clone, Copy)]
enum Kind {
    Predefined,
    Label { line: u32 },
    Variable { warned: bool },
}

/// A word that waits for the value of a symbol.
struct Reference<'a> {
    name: &'a str,
    address: usize,
    role: Role,
    is_jump_target: bool,
}

pub struct Symbols<'a> {
    table: HashMap<Cow<'a, str>, (u32, Kind)>,
    /// The source's own labels in its order, so that suggestions do not depend on the order of the table.
    labels: Vec<&'a str>,
    references: Vec<Reference<'a>>,
    /// Warnings or errors: only the whole file tells which.
    pub redefinitions: Complaints<'a>,
}

impl<'a> Symbols<'a> {
    pub fn new() -> Self {
        let table = predefined().map(|(name, value)| (name.into(), (value, Kind::Predefined))).collect();
        Self { table, labels: Vec::new(), references: Vec::new(), redefinitions: Complaints::default() }
    }

    /// Defines the label of the line `(NAME)`.
    pub fn label(&mut self, code: &'a str, address: usize, line: u32) -> Result<(), Complaint<'a>> {
        let Some((name, rest)) = code[1..].split_once(')').map(|(name, rest)| (name.trim(), rest.trim())) else {
            return Err(Complaint::new(code, "this label has no closing `)`"));
        };
        if !is_symbol(name) {
            let message = if name.is_empty() {
                "the label is missing".into()
            } else {
                format!("{} cannot be a label", quoted(name))
            };
            return Err(Complaint::new(name, message).hint(SYMBOL_RULE));
        }
        if let Some((value, Kind::Predefined)) = self.table.get(name) {
            return Err(Complaint::new(name, format!("`{name}` is predefined as {value} and cannot be a label")));
        }
        self.labels.push(name);
        self.define(name.into(), name, address, line);
        if !rest.is_empty() {
            return Err(Complaint::new(rest, "a label needs a line of its own"));
        }
        Ok(())
    }

    pub fn define(&mut self, name: Cow<'a, str>, at: &'a str, address: usize, line: u32) {
        if let Some((_, Kind::Label { line: earlier })) =
            self.table.insert(name.clone(), (address as u32, Kind::Label { line }))
            && !self.redefinitions.is_full()
        {
            let message = format!("label {} is defined on line {earlier} and again on line {line}", quoted(&name));
            self.redefinitions.push(Complaint::new(at, message).hint("rename one: a name can stand for only the last"));
        }
    }

    pub fn refer(&mut self, name: &'a str, address: usize, role: Role) {
        self.references.push(Reference { name, address, role, is_jump_target: false });
    }

    /// Notes that the instruction at `address` jumps, to whatever the one before it loaded.
    pub fn jump_at(&mut self, address: usize) {
        if let Some(last) = self.references.last_mut().filter(|last| last.address + 1 == address) {
            last.is_jump_target = true;
        }
    }

    /// Fills in each word that names a symbol. Returns the errors and the warnings.
    pub fn resolve(mut self, words: &mut [u32], profile: Profile) -> (Complaints<'a>, Complaints<'a>) {
        let (mut errors, mut warnings) = (Complaints::default(), Complaints::default());
        let mut next_variable = FIRST_VARIABLE;
        let mut comparisons_left = SUGGESTION_COMPARISONS;
        for Reference { name, address, role, is_jump_target } in self.references {
            let (value, kind) = self.table.entry(name.into()).or_insert_with(|| {
                next_variable += 1;
                (next_variable - 1, Kind::Variable { warned: false })
            });
            words[address] = *value;
            let role = if matches!(kind, Kind::Variable { .. }) { Role::Address } else { role };
            if *value > role.largest(profile) {
                errors.push(Complaint::new(
                    name,
                    format!("{} would be {value}, but {}", quoted(name), role.rule(profile)),
                ));
            }
            let Kind::Variable { warned: warned @ false } = kind else { continue };
            if let Some((meant, _)) = predefined().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
                let message = format!("`{name}` is a new variable at RAM[{value}], since letter case matters");
                warnings.push(Complaint::new(name, message).suggest([meant]));
                *warned = true;
            } else if is_jump_target {
                let message =
                    format!("there is no label {}, so this jumps to a variable's address, {value}", quoted(name));
                let candidates = &self.labels[..self.labels.len().min(comparisons_left)];
                comparisons_left -= candidates.len();
                warnings.push(Complaint::new(name, message).suggest(candidates.iter().copied()));
                *warned = true;
            }
        }
        (errors, warnings)
    }
}
