//! Checks and measures a case from its text alone, before there is a program to give the symbols
//! their values. Placeholders stand in for the symbols.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::symbols::Symbols;
use crate::cases::{Case, Read, Runs, input, parse};
use crate::diagnostic::RawDiagnostic;
use crate::manifest::NameUse;
use crate::profile::{KEYBOARD, MEMORY_WORDS, Profile};
use crate::state::Variable;
use crate::symbol::{is_predefined, is_symbol_character};

/// What a register or a cell holds at the start of a run if the case does not set it.
#[derive(Clone, Copy, PartialEq)]
pub enum InitialState {
    /// The bundled model starts with zero everywhere.
    Zero,
    /// A project's own model may start with any values.
    Unknown,
}

/// Fails if no program could pass the case in `text`.
pub(super) fn check(
    text: &str,
    profile: Profile,
    initial: InitialState,
) -> Result<(), RawDiagnostic<'_>> {
    let placeholders = Placeholders::default();
    let case = match parse(text, profile, &|name, wanted| {
        placeholders.resolve(name, wanted)
    }) {
        Ok(case) => case,
        Err(diagnostic) if placeholders.appear_in(diagnostic.subject()) => return Ok(()),
        Err(diagnostic) => return Err(diagnostic),
    };
    let runs = Runs::new(case, profile).map_err(|limit| RawDiagnostic::new(text, limit))?;
    let fallible: Vec<_> = runs
        .checks
        .iter()
        .filter(|check| check.expected.can_fail())
        .collect();
    if fallible.is_empty() {
        return Ok(());
    }

    let positions: BTreeMap<_, _> = runs
        .cells
        .iter()
        .enumerate()
        .map(|(at, cell)| (cell.variable, at))
        .collect();
    for run in 0..runs.count {
        let inputs = runs.inputs(run);
        let known = |read: Read| {
            let word = match positions.get(&read.variable) {
                _ if !read.is_old => return None,
                Some(&position) => inputs[position] as u32 & profile.word_mask(),
                None if initial == InitialState::Zero && !placeholders.stand_for(read.variable) => {
                    0
                }
                None => return None,
            };
            Some(if read.is_unsigned {
                word.into()
            } else {
                profile.signed(word).into()
            })
        };
        for check in &fallible {
            if check.expected.evaluate(None, known).is_err() {
                let mut message = check.has_no_value(&runs.with_inputs(&inputs));
                message += ", whatever the program does";
                return Err(RawDiagnostic::new(text, message));
            }
        }
    }
    Ok(())
}

/// Parses the case in `text`, with a guessed value for each of the program's symbols.
pub(super) fn parse_without_program(
    text: &str,
    profile: Profile,
) -> Result<Case, RawDiagnostic<'_>> {
    let placeholders = Placeholders::default();
    parse(text, profile, &|name, wanted| {
        placeholders.guess(name, wanted)
    })
}

/// Estimates the runs of the case in `text`, with the inputs `sets` added, so that the work can be
/// divided before the program has been assembled. Returns `None` if the case is wrong.
pub(super) fn estimate(text: &str, sets: &[String], profile: Profile) -> Option<Runs> {
    let placeholders = Placeholders::default();
    let mut case = parse(text, profile, &|name, wanted| {
        placeholders.guess(name, wanted)
    })
    .ok()?;
    for set in sets {
        case.inputs.push(
            input(set.trim(), profile, &|name, wanted| {
                placeholders.guess(name, wanted)
            })
            .ok()?,
        );
    }
    Runs::new(case, profile).ok()
}

/// Stands in for a program's symbols. Each name that is not predefined gets its own cell at an
/// address above the keyboard.
#[derive(Default)]
struct Placeholders {
    addresses: RefCell<BTreeMap<String, u16>>,
}

impl Placeholders {
    /// Resolves a name that is used for a single cell. Any other use fails, because it depends on
    /// the symbol's real value.
    fn resolve<'a>(&self, name: &'a str, wanted: NameUse) -> Result<i64, RawDiagnostic<'a>> {
        if is_predefined(name) {
            return Symbols::new().value_for(name, wanted);
        }
        let address = self.address_of(name);
        if wanted == NameUse::Cell {
            Ok(address.into())
        } else {
            Err(RawDiagnostic::new(name, "it needs the program"))
        }
    }

    /// Resolves any use of a name. A label is taken to be 0, and the end of a range is taken to be
    /// the name's own cell.
    fn guess<'a>(&self, name: &'a str, wanted: NameUse) -> Result<i64, RawDiagnostic<'a>> {
        match wanted {
            _ if is_predefined(name) => self.resolve(name, wanted),
            NameUse::Value => Ok(0),
            NameUse::Cell | NameUse::LastCell => self.resolve(name, NameUse::Cell),
        }
    }

    fn address_of(&self, name: &str) -> u16 {
        const FIRST: usize = KEYBOARD as usize + 1;
        let mut addresses = self.addresses.borrow_mut();
        let next = FIRST + addresses.len() % (MEMORY_WORDS - FIRST);
        *addresses.entry(name.to_owned()).or_insert(next as u16)
    }

    /// Returns whether `text` mentions a name that has been given a placeholder.
    fn appear_in(&self, text: &str) -> bool {
        let mut words = text
            .split(|c| !is_symbol_character(c))
            .flat_map(|word| word.split(".."));
        words.any(|word| self.addresses.borrow().contains_key(word))
    }

    /// Returns whether `variable` is one of the placeholder cells.
    fn stand_for(&self, variable: Variable) -> bool {
        self.addresses
            .borrow()
            .values()
            .any(|&address| variable == Variable::Ram(address))
    }
}
