//! A file to be tested, and a test: that file under one profile.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::source::has_extension;
use super::{Project, SailFiles, ScriptFiles, Source};
use crate::digest::Digest;
use crate::hack::profile::Profile;
use crate::hack::{asm, image};

pub(super) const PROGRAMS: &str = "programs";
pub(super) const CONFORMANCE: &str = "tests/sail";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `programs/*.asm`: it has a name, and must have a description.
    Program,
    /// Any other `.asm` file.
    Assembly,
    Image,
    Script,
    /// A `.sail` file, which has one profile if it is in that profile's folder.
    Conformance(Option<Profile>),
}

pub struct Target {
    pub path: PathBuf,
    /// `path` from the project root.
    pub shown: String,
    pub kind: Kind,
    root: Arc<Path>,
    /// The folder that the user named to reach it.
    folder: Arc<Path>,
    /// Whether it was found rather than named, so that a link must not lead elsewhere.
    found: bool,
    inputs: OnceLock<Result<Inputs, String>>,
}

pub enum Inputs {
    Program(Source),
    Script(ScriptFiles),
    Conformance(SailFiles),
}

/// Where a search started.
#[derive(Clone)]
pub(super) struct Origin {
    pub root: Arc<Path>,
    pub folder: Arc<Path>,
    pub found: bool,
}

impl Target {
    /// `None` if hackbuild has no use for such a file.
    pub(super) fn new(project: &Project, path: PathBuf, origin: &Origin) -> Option<Self> {
        let shown = project.shown(&path);
        let folder = shown.rsplit_once('/').map_or("", |(folder, _)| folder);
        let plain_name = path.file_name()?.to_str().is_some_and(|name| !name.starts_with('.'));
        let kind = if has_extension(&path, "asm") {
            if folder == PROGRAMS && plain_name { Kind::Program } else { Kind::Assembly }
        } else if has_extension(&path, "hack") {
            Kind::Image
        } else if has_extension(&path, "tst") {
            Kind::Script
        } else if has_extension(&path, "sail") {
            Kind::Conformance(Profile::ALL.into_iter().find(|profile| folder == format!("{CONFORMANCE}/{profile}")))
        } else {
            return None;
        };
        let Origin { root, folder, found } = origin.clone();
        Some(Self { path, shown, kind, root, folder, found, inputs: OnceLock::new() })
    }

    /// The same target, with nothing read yet.
    pub fn afresh(&self) -> Self {
        let (root, folder) = (self.root.clone(), self.folder.clone());
        Self { path: self.path.clone(), shown: self.shown.clone(), root, folder, inputs: OnceLock::new(), ..*self }
    }

    /// The file's name without its extension.
    pub fn stem(&self) -> &str {
        let name = self.shown.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// Its files as they were when first asked for, so that every profile and both engines see the same bytes.
    pub fn inputs(&self) -> Result<&Inputs, &str> {
        let read = || {
            let allowed = [&*self.root, &*self.folder];
            let source = || Source::read(&self.path, self.shown.clone(), self.found.then_some(&allowed));
            Ok(match self.kind {
                Kind::Program | Kind::Assembly | Kind::Image => Inputs::Program(source()?),
                Kind::Script => Inputs::Script(ScriptFiles::read(source()?, &self.path, &self.root, &allowed)),
                Kind::Conformance(_) => Inputs::Conformance(SailFiles::on_disk(&self.root, &self.shown)?),
            })
        };
        self.inputs.get_or_init(read).as_ref().map_err(String::as_str)
    }

    /// The name and digest of each input, or why there are none to build from.
    fn digests(&self) -> Result<Vec<(&String, Digest)>, &str> {
        fn named(source: &Source) -> (&String, Digest) {
            (&source.path, source.blob.digest())
        }
        match self.inputs()? {
            Inputs::Program(source) => Ok(vec![named(source)]),
            Inputs::Script(files) => Ok(files.sources().into_iter().map(named).collect()),
            Inputs::Conformance(files) => Ok(files.digests().collect()),
        }
    }

    /// Changes whenever anything that was read does, or the order in which a script reads its files.
    pub fn fingerprint(&self) -> Digest {
        let refusal = match self.inputs() {
            Ok(Inputs::Script(files)) => files.runnable.as_ref().err(),
            _ => None,
        };
        Digest::of_value(&(self.digests(), refusal))
    }

    /// False for an `.asm` file that a search found and that has no assertion. One that cannot be read might have had
    /// some, so it stays, and is an error.
    pub fn is_a_test(&self) -> bool {
        match (self.kind == Kind::Assembly && self.found).then(|| self.inputs()) {
            Some(Ok(Inputs::Program(source))) => asm::outline(&source.blob.text()).has_assertions,
            _ => true,
        }
    }

    /// The paths at which a change could alter its inputs.
    pub fn paths(&self) -> Vec<PathBuf> {
        let others = match self.inputs() {
            Ok(Inputs::Script(files)) => files.paths.clone(),
            Ok(Inputs::Conformance(files)) => files.looked_at.iter().map(|name| self.root.join(name)).collect(),
            _ => Vec::new(),
        };
        others.into_iter().chain([self.path.clone()]).collect()
    }

    /// The one profile that it can run under, if it is tied to one.
    pub fn only_profile(&self) -> Option<Profile> {
        match self.kind {
            Kind::Program | Kind::Assembly => None,
            Kind::Script => Some(Profile::Hack16),
            Kind::Conformance(profile) => profile,
            Kind::Image => match self.inputs() {
                Ok(Inputs::Program(source)) => image::profile_of(&source.blob.text()),
                _ => None,
            },
        }
    }

    /// A test for each of `profiles` that applies. If none does there is one test, which will be skipped.
    pub fn tests(self: &Arc<Self>, profiles: &[Profile]) -> Vec<Test> {
        let test = |&profile: &Profile| {
            let name = match self.kind {
                Kind::Program if self.shown.ends_with(".asm") => self.stem().to_owned(),
                Kind::Conformance(Some(_)) if self.shown.ends_with(".sail") => format!("sail/{}", self.stem()),
                _ => self.shown.clone(),
            };
            Test { id: format!("{profile}/{name}"), profile, target: self.clone() }
        };
        match self.only_profile() {
            Some(only) if profiles.contains(&only) => vec![test(&only)],
            Some(_) => profiles.iter().take(1).map(test).collect(),
            None => profiles.iter().map(test).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Test {
    /// Such as `hack16/gcd`.
    pub id: String,
    pub profile: Profile,
    pub target: Arc<Target>,
}
