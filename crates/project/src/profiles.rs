//! A project's profiles: the standard ones, and those that `hackbuild.toml` defines.

use std::collections::BTreeMap;

use hackbuild_formats::asm;
use hackbuild_formats::encoding::DESTINATION_AND_JUMP_BITS;
use hackbuild_formats::profile::{ALL, BOTH, Mnemonics, Profile};
use serde::Deserialize;
use toml::Spanned;

use super::usage::Usage;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileConfig {
    layout: Spanned<String>,
    #[serde(default)]
    computations: BTreeMap<Spanned<String>, String>,
    #[serde(default)]
    words: BTreeMap<Spanned<String>, u32>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptsConfig {
    profile: Spanned<String>,
}

#[derive(Clone, PartialEq)]
pub struct Profiles {
    /// The standard profiles, followed by those of `hackbuild.toml`.
    pub all: Vec<Profile>,
    /// The profile for scripts and other files of the course, unless the user names another
    /// profile.
    pub for_scripts: Profile,
}

/// A byte offset in `hackbuild.toml`, and the message about the error there.
type ErrorAtOffset = (usize, String);

impl Default for Profiles {
    fn default() -> Self {
        Self {
            all: Profile::STANDARD.into(),
            for_scripts: Profile::COURSE,
        }
    }
}

impl Profiles {
    pub(super) fn read(
        tables: &BTreeMap<Spanned<String>, ProfileConfig>,
        scripts: Option<&ScriptsConfig>,
    ) -> Result<Self, ErrorAtOffset> {
        let mut profiles = Self::default();
        for (name, table) in tables {
            profiles.all.push(table.define(name)?);
        }
        if let Some(ScriptsConfig { profile: name }) = scripts {
            profiles.for_scripts = profiles
                .named(name.get_ref())
                .map_err(|why| (name.span().start, why))?;
            if !profiles.for_scripts.has_course_layout() {
                return Err((
                    name.span().start,
                    format!(
                        "scripts need a profile with the layout of {}",
                        Profile::COURSE
                    ),
                ));
            }
        }
        Ok(profiles)
    }

    pub fn named(&self, name: &str) -> Result<Profile, String> {
        self.all
            .iter()
            .copied()
            .find(|profile| profile.name() == name)
            .ok_or_else(|| {
                let known: Vec<_> = self.all.iter().map(|profile| profile.name()).collect();
                format!(
                    "there is no profile `{name}`; there are {}",
                    known.join(", ")
                )
            })
    }

    /// Returns the profiles that the arguments of `--profile` select. If `names` is empty, all
    /// profiles are selected.
    pub fn select(&self, names: &[String]) -> Result<Vec<Profile>, Usage> {
        let mut selected = if names.is_empty() {
            self.all.clone()
        } else {
            Vec::new()
        };
        for name in names {
            match name.as_str() {
                ALL => selected.extend(&self.all),
                BOTH => selected.extend(Profile::STANDARD),
                _ => selected.push(
                    self.named(name)
                        .map_err(|why| Usage(format!("{why}, {BOTH}, {ALL}")))?,
                ),
            }
        }
        selected.sort();
        selected.dedup();
        Ok(selected)
    }

    /// Returns the profile in which to read a source that is not part of a particular test.
    pub fn for_source(&self, source: &str) -> Profile {
        let named = asm::profile_line(source)
            .into_iter()
            .flat_map(|line| line.names);
        named
            .filter_map(|name| self.named(&name).ok())
            .next()
            .unwrap_or(self.for_scripts)
    }
}

impl ProfileConfig {
    fn define(&self, name: &Spanned<String>) -> Result<Profile, ErrorAtOffset> {
        let refuse = |at: &Spanned<String>, why: String| (at.span().start, why);
        if Profile::standard(name.get_ref()).is_some() {
            return Err(refuse(
                name,
                format!(
                    "{} is a standard profile; give yours another name",
                    name.get_ref()
                ),
            ));
        } else if !Profile::is_name(name.get_ref()) {
            let rule = "a small letter, then up to 31 small letters, digits or `_`";
            return Err(refuse(
                name,
                format!("a profile's name is {rule}, and is not `{BOTH}` or `{ALL}`"),
            ));
        }
        let layouts = Profile::STANDARD.map(Profile::name).join(" or ");
        let layout = Profile::standard(self.layout.get_ref());
        let layout =
            layout.ok_or_else(|| refuse(&self.layout, format!("a layout is {layouts}")))?;
        for mnemonic in self.computations.keys().chain(self.words.keys()) {
            let is_computation = self.computations.contains_key(mnemonic);
            asm::check_mnemonic(mnemonic.get_ref(), is_computation)
                .map_err(|why| refuse(mnemonic, why))?;
        }

        let mut mnemonics = Mnemonics::default();
        let width = layout.word_bits() - DESTINATION_AND_JUMP_BITS;
        for (mnemonic, bits) in &self.computations {
            let digits = bits.replace([' ', '_'], "");
            let is_whole = digits.len() == width as usize && digits.starts_with(['0', '1']);
            let bits = u32::from_str_radix(&digits, 2).ok().filter(|_| is_whole);
            let bits = bits.ok_or_else(|| {
                refuse(
                    mnemonic,
                    format!("expected the {width} bits before dest and jump"),
                )
            })?;
            mnemonics.computations.push((
                mnemonic.get_ref().clone(),
                bits << DESTINATION_AND_JUMP_BITS,
            ));
        }
        for (mnemonic, &word) in &self.words {
            if word > layout.word_mask() {
                return Err(refuse(
                    mnemonic,
                    format!("{word:#X} does not fit in {} bits", layout.word_bits()),
                ));
            } else if self.computations.contains_key(mnemonic) {
                return Err(refuse(
                    mnemonic,
                    format!("`{}` is a computation too", mnemonic.get_ref()),
                ));
            }
            mnemonics.words.push((mnemonic.get_ref().clone(), word));
        }
        Ok(Profile::define(name.get_ref(), layout, mnemonics))
    }

    /// Returns the byte offset in `hackbuild.toml` at which `mnemonic` is defined.
    pub(super) fn place_of(&self, mnemonic: &str) -> Option<usize> {
        let mut all = self.computations.keys().chain(self.words.keys());
        all.find(|known| known.get_ref() == mnemonic)
            .map(|known| known.span().start)
    }
}
