//! The symbol table. It assigns addresses to labels and variables, and records how each variable
//! is used.

mod warnings;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

pub use warnings::never_written;

use super::syntax::Role;
use crate::diagnostic::{RawDiagnostic, RawDiagnostics, quoted};
use crate::encoding::Compute;
use crate::limits::SUGGESTION_COMPARISONS;
use crate::manifest::NameUse;
use crate::profile::Profile;
use crate::symbol::{NAMED, predefined};

const FIRST_VARIABLE: u32 = 16;
/// The course's stack starts at this address, so variables should stay below it.
const STACK: u32 = crate::profile::STACK as u32;

/// How a name got its value.
#[derive(Clone, Copy)]
pub enum Binding {
    Predefined,
    Label { line: u32 },
    Variable,
}

/// A word that loads a symbol, and is filled in once the symbol's value is known.
struct Reference<'a> {
    name: &'a str,
    address: usize,
    role: Role,
    uses: Uses,
}

/// What the following instructions do with an address while that address is in A.
#[derive(Clone, Copy, Default)]
struct Uses {
    jumps: bool,
    reads: bool,
    /// This is also true if the address itself is used as a value, because the cell can then be
    /// written through a pointer.
    may_write: bool,
}

/// What A holds, as far as can be told from the preceding lines.
#[derive(Clone, Copy)]
enum Loaded {
    Unknown,
    Number(u32),
    /// The symbol of the most recent reference.
    Symbol,
}

struct Variable<'a> {
    /// The first occurrence of the name in the source.
    name: &'a str,
    first_jump: Option<&'a str>,
    first_read: Option<&'a str>,
    may_be_written: bool,
    references: usize,
}

pub struct Symbols<'a> {
    table: HashMap<Cow<'a, str>, (u32, Binding)>,
    /// The labels that the source defines, in source order, so that suggestions do not depend on
    /// the order of the hash table.
    labels: Vec<&'a str>,
    references: Vec<Reference<'a>>,
    loaded: Loaded,
    /// The numeric addresses that the program or a case may write.
    written: HashSet<u32>,
    /// The variables, in the order of their addresses.
    variables: Vec<Variable<'a>>,
    /// The labels that are defined twice. Whether these are warnings or errors is known only once
    /// the whole file has been read.
    pub(super) redefinitions: RawDiagnostics<'a>,
}

impl<'a> Symbols<'a> {
    pub(crate) fn new() -> Self {
        let table = predefined()
            .map(|(name, value)| (name.into(), (value, Binding::Predefined)))
            .collect();
        Self {
            table,
            labels: Vec::new(),
            references: Vec::new(),
            loaded: Loaded::Unknown,
            written: HashSet::new(),
            variables: Vec::new(),
            redefinitions: RawDiagnostics::default(),
        }
    }

    /// Returns the value of the symbol `name`, and how the symbol got that value.
    pub fn get(&self, name: &str) -> Option<(u32, Binding)> {
        self.table.get(name).copied()
    }

    /// Defines the label of the line `(NAME)`.
    pub(super) fn label(
        &mut self,
        name: &'a str,
        address: usize,
        line: u32,
    ) -> Result<(), RawDiagnostic<'a>> {
        if let Some((value, Binding::Predefined)) = self.table.get(name) {
            return Err(RawDiagnostic::new(
                name,
                format!("`{name}` is predefined as {value} and cannot be a label"),
            ));
        }
        self.labels.push(name);
        self.define(name.into(), name, address, line);
        Ok(())
    }

    /// Gives the label `name` its address, and records a redefinition at `at` if the label already
    /// had one.
    pub(super) fn define(&mut self, name: Cow<'a, str>, at: &'a str, address: usize, line: u32) {
        if let Some((_, Binding::Label { line: earlier })) = self
            .table
            .insert(name.clone(), (address as u32, Binding::Label { line }))
            && !self.redefinitions.is_full()
        {
            let message = format!(
                "label {} is defined on line {earlier} and again on line {line}",
                quoted(&name)
            );
            self.redefinitions.push(
                RawDiagnostic::new(at, message)
                    .hint("rename one: a name can stand for only the last"),
            );
        }
    }

    /// Records that the word at `address` loads the symbol `name`.
    pub(super) fn refer(&mut self, name: &'a str, address: usize, role: Role) {
        self.references.push(Reference {
            name,
            address,
            role,
            uses: Uses::default(),
        });
        self.loaded = Loaded::Symbol;
    }

    /// Records that A now holds `number`, or an unknown value.
    pub(super) fn load_number(&mut self, number: Option<u32>) {
        self.loaded = number.map_or(Loaded::Unknown, Loaded::Number);
    }

    /// Records what the instruction at `address` does with the value that was last loaded into A.
    pub(super) fn use_loaded(&mut self, instruction: Compute, address: usize) {
        let may_write = instruction.writes('M') || instruction.reads('A');
        match (self.loaded, self.references.last_mut()) {
            (
                Loaded::Symbol,
                Some(Reference {
                    uses,
                    address: loaded_at,
                    ..
                }),
            ) => {
                uses.jumps |= instruction.jump != 0 && *loaded_at + 1 == address;
                uses.reads |= instruction.reads('M');
                uses.may_write |= may_write;
            }
            (Loaded::Number(number @ FIRST_VARIABLE..STACK), _) if instruction.writes('M') => {
                self.written.insert(number);
            }
            _ => {}
        }
        if instruction.writes('A') {
            self.loaded = Loaded::Unknown;
        }
    }

    /// Allocates the variables, and fills in each word that loads a symbol. Returns an error for
    /// each value that is out of range.
    pub(super) fn resolve(&mut self, words: &mut [u32], profile: Profile) -> RawDiagnostics<'a> {
        let mut errors = RawDiagnostics::default();
        for &Reference {
            name,
            address,
            role,
            uses,
        } in &self.references
        {
            let (value, binding) = *self.table.entry(name.into()).or_insert_with(|| {
                self.variables.push(Variable {
                    name,
                    first_jump: None,
                    first_read: None,
                    may_be_written: false,
                    references: 0,
                });
                (
                    FIRST_VARIABLE + self.variables.len() as u32 - 1,
                    Binding::Variable,
                )
            });
            if let Some(word) = words.get_mut(address) {
                *word = value;
            }
            let role = if matches!(binding, Binding::Variable) {
                Role::Address
            } else {
                role
            };
            if value > role.largest(profile) {
                let message = format!(
                    "{} would be {value}, but {}",
                    quoted(name),
                    role.rule(profile)
                );
                errors.push(RawDiagnostic::new(name, message));
            }
            if let Binding::Variable = binding {
                let variable = &mut self.variables[(value - FIRST_VARIABLE) as usize];
                if uses.jumps {
                    variable.first_jump.get_or_insert(name);
                }
                if uses.reads {
                    variable.first_read.get_or_insert(name);
                }
                variable.references += 1;
                variable.may_be_written |= uses.may_write;
            }
        }
        errors
    }

    /// Records that a case sets the cells from `first` to `last`, so that they are not reported as
    /// never written.
    pub(super) fn mark_set_by_case(&mut self, first: u16, last: u16) {
        let end = FIRST_VARIABLE + self.variables.len() as u32;
        self.written
            .extend(FIRST_VARIABLE.max(first.into())..end.min(u32::from(last) + 1));
    }

    /// Returns the number that `name` stands for in an assertion or a case.
    pub(crate) fn value_for<'t>(
        &self,
        name: &'t str,
        wanted: NameUse,
    ) -> Result<i64, RawDiagnostic<'t>> {
        let is_device = ["SCREEN", "KBD"].contains(&name);
        let why = match (self.get(name), wanted) {
            (Some((_, Binding::Label { .. })), NameUse::Cell | NameUse::LastCell) => {
                "is a label, which is no cell of RAM; PC can be compared with it"
            }
            (Some((_, Binding::Predefined | Binding::Variable)), NameUse::Value) if !is_device => {
                "is a cell, and an assertion compares with a number or a label"
            }
            (Some((value, _)), _) => return Ok(value.into()),
            (None, _) => {
                let diagnostic =
                    RawDiagnostic::new(name, format!("the program has no symbol {}", quoted(name)));
                let diagnostic = diagnostic.hint(match wanted {
                    NameUse::Value => "a value is a number or a label",
                    _ => crate::manifest::TARGETS,
                });
                let variables = self.variables.iter().map(|variable| variable.name);
                let known = self
                    .labels
                    .iter()
                    .copied()
                    .chain(variables)
                    .take(SUGGESTION_COMPARISONS / 100);
                let usual = NAMED
                    .iter()
                    .map(|(name, _)| -> &str { name })
                    .filter(|_| name.len() > 2);
                return Err(diagnostic.suggest(known.chain(usual)));
            }
        };
        Err(RawDiagnostic::new(name, format!("{} {why}", quoted(name))))
    }

    /// Returns the cells that the program has names for, sorted by address. `R0` to `R15` are left
    /// out, because they say only where a cell is and not what it is for.
    pub fn cells(&self) -> Vec<(u16, &'a str)> {
        let mut cells: Vec<(u16, &'a str)> = Vec::new();
        for (name, address) in NAMED {
            if self
                .references
                .iter()
                .any(|reference| reference.name == name)
            {
                cells.push((address as u16, name));
            }
        }
        for (address, variable) in (FIRST_VARIABLE..).zip(&self.variables) {
            cells.push((address as u16, variable.name));
        }
        cells.sort_by_key(|&(address, _)| address);
        cells
    }

    /// Returns the address and the name of each label, in source order.
    pub fn labels(&self) -> impl Iterator<Item = (u32, &'a str)> {
        self.labels
            .iter()
            .filter_map(|&name| Some((self.get(name)?.0, name)))
    }
}
