//! Reads a chip together with the chips that it is made of, and checks that they fit.

mod loops;
mod wiring;

use std::collections::{BTreeMap, HashMap, HashSet};

use hackbuild_formats::diagnostic::{Diagnostic, RawDiagnostic, RawDiagnostics, Severity, quoted};
use serde::Serialize;

use crate::MOST_DEPTH;
use crate::hdl::{self, Chip, Part, Pin};
use crate::standard::{self, Standard};

/// A chip and all of its parts that are not built in. Every wire in it has been checked.
#[derive(Serialize)]
pub struct Design {
    /// Each chip comes after its parts, so the chip under test is last.
    pub(crate) chips: Vec<Chip>,
}

impl Design {
    pub fn top(&self) -> &Chip {
        self.chips.last().expect("a design has a chip")
    }

    pub fn chip(&self, name: &str) -> Option<&Chip> {
        self.chips.iter().find(|chip| chip.name == name)
    }

    /// Returns the inputs and the outputs of a part.
    pub(crate) fn pins_of(&self, name: &str) -> [&[Pin]; 2] {
        match (self.chip(name), standard::built_in(name)) {
            (Some(chip), _) => [&chip.inputs, &chip.outputs],
            (None, Some(chip)) => [&chip.inputs, &chip.outputs],
            (None, None) => unreachable!("every part of a design is known"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Rules {
    /// Any built-in chip may be a part, as in the course's simulator.
    Simulator,
    /// A built-in part must come earlier in the course than the chip under test, and no file may
    /// have `BUILTIN`.
    EarlierPartsOnly,
}

/// Each diagnostic comes with the name of the chip in whose file it is.
pub struct Linked {
    pub design: Design,
    pub warnings: Vec<(String, Diagnostic)>,
}

/// Reads and checks the chip `top` and all its parts. `files` maps each chip's name to the text of
/// its file, and must include `top`.
pub fn link(
    top: &str,
    files: &BTreeMap<&str, &str>,
    rules: Rules,
) -> Result<Linked, Vec<(String, Diagnostic)>> {
    let mut linker = Linker {
        top,
        files,
        rules,
        design: Design { chips: Vec::new() },
        unclocked: HashMap::new(),
        open: Vec::new(),
        warnings: Vec::new(),
    };
    linker.add(top)?;
    Ok(Linked {
        design: linker.design,
        warnings: linker.warnings,
    })
}

struct Linker<'a> {
    top: &'a str,
    files: &'a BTreeMap<&'a str, &'a str>,
    rules: Rules,
    design: Design,
    /// For each chip that has been added, the pins that lie on a path which no clock interrupts.
    unclocked: HashMap<String, HashSet<String>>,
    /// The chips whose parts are being added, outermost first.
    open: Vec<String>,
    warnings: Vec<(String, Diagnostic)>,
}

impl Linker<'_> {
    /// Adds the chip in the file `name` to the design, after all of its parts.
    fn add(&mut self, name: &str) -> Result<(), Vec<(String, Diagnostic)>> {
        let text = self.files[name];
        let own = |found: Vec<Diagnostic>| {
            Vec::from_iter(found.into_iter().map(|each| (name.to_owned(), each)))
        };
        let refuse = |error: RawDiagnostic| own(error.into_errors(text));
        let (chip, warnings) = hdl::parse(text).map_err(own)?;
        self.warnings.extend(own(warnings));
        let heading = &text[chip.span.clone()];
        if chip.name != name {
            let message = format!("the chip must have the name of its file, {}", quoted(name));
            return Err(refuse(
                RawDiagnostic::new(heading, message).fix(heading, name),
            ));
        } else if chip.built_in.is_some() {
            return match standard::built_in(name) {
                Some(built_in) if self.rules == Rules::Simulator && name != self.top => {
                    if !is_copy_of(&chip, built_in) {
                        let message =
                            format!("this `BUILTIN` chip differs from the course's {name}");
                        return Err(refuse(RawDiagnostic::new(heading, message).hint(
                            "it must have the course's pins in their order, and name that chip after `BUILTIN`",
                        )));
                    }
                    self.add_built_in(built_in);
                    Ok(())
                }
                Some(_) => Err(refuse(RawDiagnostic::new(
                    heading,
                    "this chip is `BUILTIN`, and not made of parts",
                ))),
                None => Err(refuse(RawDiagnostic::new(
                    heading,
                    "hackbuild has no built-in chip of this name",
                ))),
            };
        }

        let mut errors = RawDiagnostics::default();
        self.open.push(chip.name.clone());
        for part in &chip.parts {
            if self.unclocked.contains_key(&part.chip) {
                continue;
            }
            match self.source_of(part, text) {
                Ok(Some(built_in)) => self.add_built_in(built_in),
                Ok(None) => self.add(&part.chip)?,
                Err(error) => errors.push(error),
            }
        }
        self.open.pop();
        if errors.is_empty() {
            let warnings;
            (errors, warnings) = wiring::check(&chip, text, &self.design);
            self.warnings
                .extend(own(warnings.locate(Severity::Warning, text)));
        }
        if !errors.is_empty() {
            return Err(own(errors.locate(Severity::Error, text)));
        }
        let unclocked =
            loops::unclocked_pins(&chip, text, &self.design, &self.unclocked).map_err(refuse)?;
        self.unclocked.insert(chip.name.clone(), unclocked);
        self.design.chips.push(chip);
        Ok(())
    }

    fn add_built_in(&mut self, chip: &Standard) {
        let inputs = chip.inputs.iter().filter(|pin| !chip.is_clocked(&pin.name));
        let pins = inputs.chain(&chip.outputs).map(|pin| pin.name.clone());
        self.unclocked.insert(chip.name.into(), pins.collect());
    }

    /// Returns the built-in chip that `part` is, or `None` if the part has a file.
    fn source_of<'t>(
        &self,
        part: &Part,
        text: &'t str,
    ) -> Result<Option<&'static Standard>, RawDiagnostic<'t>> {
        let name = part.chip.as_str();
        let error = |message: String| RawDiagnostic::new(&text[part.span.clone()], message);
        if let Some(first) = self.open.iter().position(|open| open == name) {
            let chain = self.open[first..].join(" uses ");
            return Err(error(format!(
                "{name} contains itself: {chain} uses {name}"
            )));
        } else if self.open.len() == MOST_DEPTH {
            return Err(error(format!(
                "parts are nested more than {MOST_DEPTH} deep"
            )));
        } else if self.files.contains_key(name) {
            return Ok(None);
        }
        let Some(built_in) = standard::built_in(name) else {
            let known = standard::all()
                .iter()
                .filter(|chip| chip.is_built_in())
                .map(|chip| chip.name);
            return Err(error(format!("there is no chip {}", quoted(name)))
                .hint("a part is a built-in chip, or an .hdl file in the same folder")
                .suggest(known));
        };
        let is_later =
            standard::named(self.top).is_some_and(|top| built_in.position >= top.position);
        if is_later && self.rules == Rules::EarlierPartsOnly {
            let message = format!(
                "the built-in {name} may not be a part of {}, which comes earlier in the course",
                self.top
            );
            return Err(
                error(message).hint(format!("hand in your own {name}.hdl in the same folder"))
            );
        }
        Ok(Some(built_in))
    }
}

/// Returns whether a `BUILTIN` file says what the course's file for that chip says. The desktop
/// simulator would take the behaviour of any chip that the file names, and match the pins by position.
fn is_copy_of(chip: &Chip, standard: &Standard) -> bool {
    let are_same = |own: &[Pin], wanted: &[Pin]| {
        let shape = |pin: &Pin| (pin.name.clone(), pin.width);
        own.iter().map(shape).eq(wanted.iter().map(shape))
    };
    let behaviour = match standard.name {
        "And16" => "And",
        "Or16" => "Or",
        "Mux16" => "Mux",
        name => name,
    };
    chip.built_in.as_deref() == Some(behaviour)
        && are_same(&chip.inputs, &standard.inputs)
        && are_same(&chip.outputs, &standard.outputs)
}
