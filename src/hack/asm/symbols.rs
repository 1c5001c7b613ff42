//! Labels and variables: their addresses, and the warnings about names that are probably slips.

use std::borrow::Cow;
use std::collections::HashMap;

use super::syntax::Role;
use crate::hack::diagnostic::{Complaint, Complaints, quoted};
use crate::hack::limits::SUGGESTION_COMPARISONS;
use crate::hack::profile::{KEYBOARD, Profile, SCREEN};

const REGISTERS: [&str; 16] =
    ["R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"];
const NAMED: [(&str, u32); 7] =
    [("SP", 0), ("LCL", 1), ("ARG", 2), ("THIS", 3), ("THAT", 4), ("SCREEN", SCREEN as u32), ("KBD", KEYBOARD as u32)];
const FIRST_VARIABLE: u32 = 16;

fn predefined() -> impl Iterator<Item = (&'static str, u32)> {
    REGISTERS.into_iter().zip(0..).chain(NAMED)
}

/// How a name got its value.
#[derive(Clone, Copy)]
pub enum Binding {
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
    table: HashMap<Cow<'a, str>, (u32, Binding)>,
    /// The source's own labels in its order, so that suggestions do not depend on the order of the table.
    labels: Vec<&'a str>,
    references: Vec<Reference<'a>>,
    /// Warnings or errors: only the whole file tells which.
    pub(super) redefinitions: Complaints<'a>,
}

impl<'a> Symbols<'a> {
    pub(super) fn new() -> Self {
        let table = predefined().map(|(name, value)| (name.into(), (value, Binding::Predefined))).collect();
        Self { table, labels: Vec::new(), references: Vec::new(), redefinitions: Complaints::default() }
    }

    /// The value and the binding of a name.
    pub fn get(&self, name: &str) -> Option<(u32, Binding)> {
        self.table.get(name).copied()
    }

    /// Defines the label of the line `(NAME)`.
    pub(super) fn label(&mut self, name: &'a str, address: usize, line: u32) -> Result<(), Complaint<'a>> {
        if let Some((value, Binding::Predefined)) = self.table.get(name) {
            return Err(Complaint::new(name, format!("`{name}` is predefined as {value} and cannot be a label")));
        }
        self.labels.push(name);
        self.define(name.into(), name, address, line);
        Ok(())
    }

    pub(super) fn define(&mut self, name: Cow<'a, str>, at: &'a str, address: usize, line: u32) {
        if let Some((_, Binding::Label { line: earlier })) =
            self.table.insert(name.clone(), (address as u32, Binding::Label { line }))
            && !self.redefinitions.is_full()
        {
            let message = format!("label {} is defined on line {earlier} and again on line {line}", quoted(&name));
            self.redefinitions.push(Complaint::new(at, message).hint("rename one: a name can stand for only the last"));
        }
    }

    pub(super) fn refer(&mut self, name: &'a str, address: usize, role: Role) {
        self.references.push(Reference { name, address, role, is_jump_target: false });
    }

    /// Notes that the instruction at `address` jumps, to whatever the one before it loaded.
    pub(super) fn jump_at(&mut self, address: usize) {
        if let Some(last) = self.references.last_mut().filter(|last| last.address + 1 == address) {
            last.is_jump_target = true;
        }
    }

    /// Fills in each word that names a symbol. Returns the errors and the warnings.
    pub(super) fn resolve(&mut self, words: &mut [u32], profile: Profile) -> (Complaints<'a>, Complaints<'a>) {
        let (mut errors, mut warnings) = (Complaints::default(), Complaints::default());
        let mut next_variable = FIRST_VARIABLE;
        let mut comparisons_left = SUGGESTION_COMPARISONS;
        for Reference { name, address, role, is_jump_target } in std::mem::take(&mut self.references) {
            let (value, binding) = self.table.entry(name.into()).or_insert_with(|| {
                next_variable += 1;
                (next_variable - 1, Binding::Variable { warned: false })
            });
            if let Some(word) = words.get_mut(address) {
                *word = *value;
            }
            let role = if matches!(binding, Binding::Variable { .. }) { Role::Address } else { role };
            if *value > role.largest(profile) {
                errors.push(Complaint::new(
                    name,
                    format!("{} would be {value}, but {}", quoted(name), role.rule(profile)),
                ));
            }
            let Binding::Variable { warned: warned @ false } = binding else { continue };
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
