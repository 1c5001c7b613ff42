//! Decides which files a test publishes, what they are called, and in which folder they go.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::publish::{Closure, File};
use hackbuild_engine::sys;
use hackbuild_formats::driver;
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Kind, TestSpec, Translation};
use serde::Serialize;

use crate::cc::Executable;
use crate::kinds::program::Driver;
use crate::publish::{OTHER_FILES, PROGRAMS, SCRIPTS};
use crate::result::{CompilerError, Stopped};
use crate::sail::unit::SailUnit;
use crate::sail::{CSources, HEADER_NAME};

/// This limit leaves room for `.driver.sail_project` in the 255 bytes that a file's name may have.
const NAME_BYTES: usize = 200;

#[derive(Serialize)]
pub struct Destination {
    folder: String,
    /// The name of each file, without its extension.
    name: String,
}

impl Destination {
    /// Returns the destination of a test. Outside `programs/`, the folder's name ends in a hash of
    /// the test's path, so that tests with the same name get different folders without any nesting.
    pub fn of(test: &TestSpec) -> Self {
        let profile = test.profile;
        let name = &publishable(test.stem());
        let hashed = |namespace| {
            format!(
                "{profile}/{namespace}/{name}.{}",
                Digest::of(test.path.as_bytes()).short()
            )
        };
        let folder = match test.kind {
            Kind::Program if test.path == format!("programs/{name}.asm") => {
                format!("{profile}/{PROGRAMS}/{name}")
            }
            Kind::Script => hashed(SCRIPTS),
            _ => hashed(OTHER_FILES),
        };
        Self {
            folder,
            name: name.into(),
        }
    }

    pub(crate) fn of_translation(translation: &Translation, profile: Profile) -> Self {
        let name = publishable(translation.name());
        let hash = Digest::of(translation.wanted.as_bytes()).short();
        Self {
            folder: format!("{profile}/{}/{name}.{hash}", translation.frontend.name),
            name,
        }
    }

    pub(crate) fn folder(&self) -> &str {
        &self.folder
    }

    pub(crate) fn files(&self, files: BTreeMap<String, Blob>) -> Closure {
        let files = files
            .into_iter()
            .map(|(name, blob)| File::plain(name, blob));
        Closure {
            folder: self.folder.clone(),
            files: files.collect(),
        }
    }

    pub(crate) fn one_file(&self, suffix: &str, blob: Blob) -> Closure {
        Closure {
            folder: self.folder.clone(),
            files: vec![self.file(suffix, blob)],
        }
    }

    /// Returns everything that the full build made of a program, together with the model's C
    /// headers.
    pub(crate) fn full_build(
        &self,
        driver: &Driver,
        c: &CSources,
        executable: &Executable,
        model: &SailUnit,
    ) -> Result<Closure, Stopped> {
        let mut files = self.full_build_files(driver, Some(c), Some(executable));
        for header in model.header_files() {
            let name = &header.name;
            if files
                .iter()
                .any(|file| name.split('/').next() == Some(&file.name))
            {
                return Err(CompilerError::NameClashesWithHeader(name.clone()).into());
            }
            files.push(header);
        }
        Ok(Closure {
            folder: self.folder.clone(),
            files,
        })
    }

    /// Returns the files of a full build that may have stopped before its C or its executable.
    pub(crate) fn full_build_files(
        &self,
        driver: &Driver,
        c: Option<&CSources>,
        executable: Option<&Executable>,
    ) -> Vec<File> {
        let record = format!("{}.record.sail", self.name);
        let own = format!("{}.driver.sail", self.name);
        let project = driver::project(driver.profile, &[&record, &own]);
        let mut files = vec![
            self.file(".hack", driver.image.clone()),
            self.file(".driver.sail", driver.published.clone()),
            self.file(".record.sail", driver.record.clone()),
            self.file(".driver.sail_project", Blob::new(project)),
        ];
        if let Some(c) = c
            && let (Ok(source), Ok(header)) = (c.source(), c.header())
        {
            files.push(self.file(".c", self.including_own_header(source, header)));
            files.push(self.file(".h", header.clone()));
        }
        if let Some(Ok(executable)) = executable.map(Executable::file) {
            files.push(File {
                executable: true,
                ..self.file(EXE_SUFFIX, executable.clone())
            });
        }
        files
    }

    fn file(&self, suffix: &str, blob: Blob) -> File {
        File::plain(format!("{}{suffix}", self.name), blob)
    }

    /// Makes the published C include its header by the header's published name. If that name cannot
    /// be written in an `#include` line, the header's text is inserted instead.
    fn including_own_header(&self, source: &Blob, header: &Blob) -> Blob {
        let can_be_spelled = !self
            .name
            .contains(|c: char| c.is_control() || matches!(c, '"' | '\\' | '?'));
        let include = if can_be_spelled {
            format!("#include \"{}.h\"", self.name)
        } else {
            header.text().into_owned()
        };
        Blob::new(
            source
                .text()
                .replacen(&format!("#include \"{HEADER_NAME}\""), &include, 1),
        )
    }
}

pub(crate) fn publishable(stem: &str) -> String {
    let stem = stem.trim_start_matches('.');
    sys::allowed_name(if stem.is_empty() {
        "program"
    } else {
        &stem[..stem.floor_char_boundary(NAME_BYTES)]
    })
    .into()
}
