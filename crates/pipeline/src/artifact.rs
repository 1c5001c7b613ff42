//! The files that stages make on the way to a verdict. They reach the session even if a later stage
//! fails.

use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::publish::{BUILD, Closure, File};
use hackbuild_project::{Origin, Source, TestSpec};

use crate::cc::Executable;
use crate::destination::{Destination, publishable};
use crate::kinds::program::Driver;
use crate::result::Tested;
use crate::sail::CSources;

#[derive(Clone)]
pub enum Artifact {
    /// What a frontend made. It is published whatever the verdict is, because reports point into
    /// it.
    Generated(Arc<Closure>),
    /// A program's image, with the name of its source less the extension.
    Image {
        stem: String,
        image: Blob,
    },
    Driver(Driver),
    /// The C headers of the model that a driver was compiled with.
    ModelHeaders(Vec<File>),
    DriverC(CSources),
    DriverExecutable(Executable),
}

/// Returns what frontends made, by the paths at which those files are published.
pub fn generated_sources<'a>(artifacts: impl Iterator<Item = &'a Artifact>) -> Vec<Source> {
    let mut sources = Vec::new();
    for artifact in artifacts {
        if let Artifact::Generated(closure) = artifact {
            for file in &closure.files {
                let path = format!("{BUILD}/{}/{}", closure.folder, file.name);
                sources.push(Source::new(Origin::Generated, path, file.blob.clone()));
            }
        }
    }
    sources
}

/// Returns the files for `--emit`: everything that the stages made, up to the verdict or up to the
/// stage that stopped.
pub fn files_to_emit<'a>(
    test: &TestSpec,
    artifacts: impl Iterator<Item = &'a Artifact>,
    tested: Option<&Tested>,
) -> Vec<File> {
    let mut files = Vec::new();
    let mut images = Vec::new();
    let mut driver = None;
    let mut c = None;
    let mut executable = None;
    for artifact in artifacts {
        match artifact {
            Artifact::Generated(closure) => files.extend(closure.files.clone()),
            Artifact::Image { stem, image } => {
                images.push(File::plain(publishable(stem) + ".hack", image.clone()))
            }
            Artifact::Driver(made) => driver = Some(made),
            Artifact::ModelHeaders(headers) => files.extend(headers.clone()),
            Artifact::DriverC(made) => c = Some(made),
            Artifact::DriverExecutable(made) => executable = Some(made),
        }
    }
    match driver {
        Some(driver) => files.extend(Destination::of(test).full_build_files(driver, c, executable)),
        None => files.extend(images),
    }
    if let Some(closure) = tested.and_then(|tested| tested.closure.as_ref()) {
        files.extend(closure.files.clone());
    }
    files.sort_by(|first, second| first.name.cmp(&second.name));
    files.dedup_by(|first, second| first.name == second.name);
    files
}
