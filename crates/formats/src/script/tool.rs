//! Tells from a script's words alone, without parsing it, which of the course's tools the script is
//! for and which program it loads.

use super::lexer::Lexer;
use crate::lines::offset_in;

/// The course's tool that a script is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emulator {
    Cpu,
    Vm,
    /// The hardware simulator.
    Chip,
}

const VM_VARIABLES: [&str; 6] = ["sp", "local", "argument", "this", "that", "temp"];

/// Returns each word of the script as the name of its command, its position in that command, and
/// its text. The command's name has position 0.
fn words(text: &str) -> impl Iterator<Item = (&str, usize, &str)> {
    let mut command = "";
    let mut next_position = 0;
    Lexer::new(text).filter_map(move |token| {
        if !token.is_argument() {
            next_position = 0;
            return None;
        }
        let position = next_position;
        next_position += 1;
        if position == 0 {
            command = token.content();
        }
        Some((command, position, token.content()))
    })
}

/// Returns the emulator that the script is for.
///
/// A script that loads a Hack program and has a `ticktock` is for the CPU emulator, so that a stray
/// `tick` or `vmstep` is reported as an error. The scripts of the course's web edition may load
/// nothing, and then their commands decide.
pub fn emulator_of(text: &str) -> Emulator {
    let mut loads_program = false;
    let mut has_vm_words = false;
    let mut by_commands = None;
    for word in words(text) {
        match word {
            (_, 0, "ticktock") if loads_program => return Emulator::Cpu,
            (_, 0, "vmstep") => {
                has_vm_words = true;
                by_commands.get_or_insert(Emulator::Vm);
            }
            ("set", 1, variable) => {
                let name = variable.split('[').next().unwrap_or_default();
                has_vm_words |= VM_VARIABLES.contains(&name);
            }
            (_, 0, "eval" | "tick" | "tock" | "ROM32K") => {
                by_commands.get_or_insert(Emulator::Chip);
            }
            ("load", 1, file) if !loads_program => {
                let extension = file
                    .rsplit_once('.')
                    .map(|(_, end)| end.to_ascii_lowercase());
                match extension.as_deref() {
                    Some("asm" | "hack") => loads_program = true,
                    Some("hdl") => return Emulator::Chip,
                    Some("vm" | "jack") => return Emulator::Vm,
                    _ => {}
                }
            }
            _ => {}
        }
    }
    match by_commands {
        Some(decided) if !loads_program => decided,
        _ if loads_program && has_vm_words => Emulator::Vm,
        _ => Emulator::Cpu,
    }
}

/// Returns whether the script called `name` loads `program` from the same folder. Both names are
/// given without an extension. The script does not have to be valid.
pub fn loads(text: &str, name: &str, program: &str, emulator: Emulator) -> bool {
    let files = words(text).filter(|&(command, position, _)| command == "load" && position == 1);
    let mut stems: Vec<_> = files
        .map(|(.., file)| file.rsplit_once('.').map_or(file, |(stem, _)| stem))
        .collect();
    if stems.is_empty() {
        stems.push(if emulator == Emulator::Chip {
            implied_chip(name)
        } else {
            name
        });
    }
    let is_program =
        |stem: &&str| stem.trim_start_matches("./").to_lowercase() == program.to_lowercase();
    stems.iter().any(is_program) && emulator_of(text) == emulator
}

/// Returns the chip that a script without a `load` tests. `ALU-basic.tst` tests the ALU.
pub fn implied_chip(script_name: &str) -> &str {
    script_name.split('-').next().unwrap_or_default()
}

/// Returns the range of bytes of the argument of each `load` and `compare-to`.
pub fn file_names(text: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let names = words(text).filter(|&(command, position, _)| {
        ["load", "compare-to"].contains(&command) && position == 1
    });
    names.map(|(.., name)| {
        let start = offset_in(text, name);
        start..start + name.len()
    })
}
