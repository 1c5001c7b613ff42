//! Loads a chip's `.hdl` file together with the files of its parts.

use std::collections::BTreeMap;

use hackbuild_chips::{Rules, hdl, standard};
use serde::Serialize;

use crate::load_error::{LoadError, SkipReason};
use crate::source::Source;

const MOST_FILES: usize = 1_000;

#[derive(Clone, Serialize)]
pub struct ChipFiles {
    /// The name of the chip under test.
    pub name: String,
    /// The file of that chip and of each part that has a file, by the chip's name. There are no files
    /// while the chip is yet to be supplied.
    pub sources: BTreeMap<String, Source>,
    /// The programs that the script puts into ROM, by the argument of `ROM32K load`.
    pub roms: BTreeMap<String, Source>,
    pub rules: Rules,
}

impl ChipFiles {
    /// Names a chip whose files have not been read yet.
    pub(crate) fn named(name: &str) -> Result<Self, LoadError> {
        if standard::named(name).is_some_and(|chip| chip.is_given()) {
            return Err(built_in());
        }
        Ok(Self {
            name: name.into(),
            sources: BTreeMap::new(),
            roms: BTreeMap::new(),
            rules: Rules::Simulator,
        })
    }

    /// Adds the chip's own file, and the files of its parts at any depth. `read` returns the file of this
    /// name in the chip's folder, if there is such a file.
    pub fn add_sources<E>(
        &mut self,
        own: Source,
        mut read: impl FnMut(&str) -> Result<Option<Source>, E>,
    ) -> Result<(), E> {
        let mut wanted = vec![self.name.clone()];
        let mut own = Some(own);
        let mut position = 0;
        while let Some(name) = wanted.get(position).cloned() {
            position += 1;
            let source = match own.take() {
                Some(own) => Some(own),
                None => read(&format!("{name}.hdl"))?,
            };
            let Some(source) = source else { continue };
            if let Ok((chip, _)) = hdl::parse(&source.blob.text()) {
                // A file whose name only resembles the part's may hold another chip.
                if position > 1 && chip.name != name && source.stem() != name {
                    continue;
                }
                for part in chip.parts {
                    if wanted.len() < MOST_FILES && !wanted.contains(&part.chip) {
                        wanted.push(part.chip);
                    }
                }
            }
            self.sources.insert(name, source);
        }
        Ok(())
    }

    pub fn own_source(&self) -> Option<&Source> {
        self.sources.get(&self.name)
    }

    fn own_chip(&self) -> Option<hdl::Chip> {
        Some(hdl::parse(&self.own_source()?.blob.text()).ok()?.0)
    }

    /// Refuses a chip whose test would say nothing about the user's work.
    pub(crate) fn check(&self) -> Result<(), LoadError> {
        match self.own_chip().zip(self.own_source()) {
            Some((chip, source)) if chip.is_skeleton() => {
                let line = hackbuild_formats::lines(&source.blob.text()[..chip.span.end]).count();
                let problem = source.problem(line as u32, format!("{} has no parts", source.path));
                Err(LoadError::EmptyProgram(problem.into()))
            }
            Some((chip, _)) if chip.built_in.is_some() => Err(built_in()),
            _ => Ok(()),
        }
    }

    /// Returns the width of each pin, as the course or else the chip's own file declares it.
    pub(crate) fn pin_widths(&self) -> BTreeMap<String, usize> {
        let pins = match standard::named(&self.name) {
            Some(chip) => [&chip.inputs[..], &chip.outputs].concat(),
            None => self
                .own_chip()
                .map(|chip| [chip.inputs, chip.outputs].concat())
                .unwrap_or_default(),
        };
        pins.into_iter().map(|pin| (pin.name, pin.width)).collect()
    }
}

fn built_in() -> LoadError {
    LoadError::Skipped(SkipReason::UnsupportedScript(
        "it tests a built-in chip".into(),
    ))
}
