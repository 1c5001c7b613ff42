//! Checks where the translated code went after a command that jumps. A wrong jump leaves memory as
//! it should be, so only the labels of the assembly can show it.

use std::collections::BTreeMap;

use hackbuild_formats::vm::Command;

use super::CpuStep;
use crate::assemble::Assembled;
use crate::result::WrongEffect;
use crate::vm::LinkedVm;

pub(super) struct Labels<'a> {
    vm: &'a LinkedVm,
    /// The labels of the assembly, in lower case, with their addresses.
    all: Vec<(u16, String)>,
    /// The VM's functions, by the ROM address of their labels.
    functions: BTreeMap<u16, &'a str>,
}

pub(super) enum JumpCheck {
    Right,
    /// The assembly has no label that shows whether the jump was right.
    Unknown,
    /// The jump seems to be wrong, and is to blame if memory soon differs.
    Suspect(WrongEffect),
    Wrong(WrongEffect),
}

impl<'a> Labels<'a> {
    pub fn of(program: &Assembled, vm: &'a LinkedVm) -> Self {
        let labels = program.names().labels.iter();
        let all: Vec<_> = labels
            .map(|(address, name)| (*address, name.to_lowercase()))
            .collect();
        // Translators often change the punctuation of a function's name.
        let letters = |name: &str| {
            name.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        let by_letters: BTreeMap<_, _> = all
            .iter()
            .map(|(address, name)| (letters(name), *address))
            .collect();
        let mut functions = BTreeMap::new();
        for placed in &vm.program.commands {
            if let Command::Function(name, _) = &placed.command {
                let mut spellings = ["", "function", "func"].into_iter();
                let found = spellings
                    .find_map(|start| by_letters.get(&(start.to_owned() + &letters(name))));
                functions.extend(found.map(|&address| (address, name.as_str())));
            }
        }
        Self { vm, all, functions }
    }

    /// Returns the VM's function whose translated code contains `rom_address`.
    pub fn function_around(&self, rom_address: u16) -> Option<&str> {
        let (_, name) = self.functions.range(..=rom_address).next_back()?;
        Some(name)
    }

    /// Returns the ROM address of the label of the VM's function `name`.
    pub fn start_of(&self, name: &str) -> Option<u16> {
        let mut functions = self.functions.iter();
        functions.find_map(|(&address, &function)| (function == name).then_some(address))
    }

    /// Returns the ROM addresses of the labels that may stand for the VM's label `name`.
    fn of_label(&self, name: &str) -> Vec<u16> {
        let name = name.to_lowercase();
        let is_named = |label: &str| {
            let before = label.strip_suffix(&name);
            before.is_some_and(|before| !before.ends_with(char::is_alphanumeric))
        };
        let labels = self.all.iter().filter(|(_, label)| is_named(label));
        labels.map(|&(address, _)| address).collect()
    }

    fn has_label(&self, function: &str, name: &str) -> bool {
        let program = &self.vm.program;
        (0..).zip(&program.commands).any(|(address, placed)| {
            matches!(&placed.command, Command::Label(label) if label == name)
                && program.function_at(address) == Some(function)
        })
    }

    /// Checks the `goto`, `if-goto` or `call` at `address`, after which the VM went to `next`. `path`
    /// is what the CPU did from the start of that command until it next changed the VM's memory.
    pub fn check(&self, address: u16, next: u16, path: &[CpuStep]) -> JumpCheck {
        let program = &self.vm.program;
        let placed = &program.commands[usize::from(address)];
        let reaches = |target: u16| path.iter().any(|step| step.next_pc == target);
        let jumps_to = |target: u16| {
            path.iter()
                .any(|step| step.next_pc == target && step.pc + 1 != target)
        };
        let verdict = |is_right| match is_right {
            true => JumpCheck::Right,
            false => JumpCheck::Suspect(WrongEffect::MissedTarget(self.vm.site(next))),
        };
        let name = match &placed.command {
            Command::Call(name, _) => {
                return self
                    .start_of(name)
                    .map_or(JumpCheck::Unknown, |entry| verdict(reaches(entry)));
            }
            Command::Goto(name) | Command::IfGoto(name) => name,
            _ => return JumpCheck::Right,
        };
        let function = program.function_at(address);
        let (own, others): (Vec<_>, Vec<_>) = self
            .of_label(name)
            .into_iter()
            .partition(|&label| function.is_none() || self.function_around(label) == function);
        let is_taken = next == placed.target;
        if own.iter().any(|&label| {
            if is_taken {
                reaches(label)
            } else {
                jumps_to(label)
            }
        }) {
            return verdict(is_taken);
        }
        let strayed_into = others
            .into_iter()
            .filter(|&label| jumps_to(label))
            .find_map(|label| {
                self.function_around(label)
                    .filter(|other| self.has_label(other, name))
            });
        match strayed_into {
            Some(other) if is_taken => {
                JumpCheck::Wrong(WrongEffect::LabelOfOtherFunction(other.into()))
            }
            _ if own.is_empty() && (is_taken || self.of_label(name).is_empty()) => {
                JumpCheck::Unknown
            }
            _ => verdict(!is_taken),
        }
    }
}
