//! Tests of the assembler, and the helpers that they share.

mod diagnostics;
mod directives;
mod instructions;
mod limits;
mod outline;
mod random;

use crate::asm::assemble;
use crate::diagnostic::Severity;
use crate::image::{LoadedHack, load};
use crate::manifest::Comments;
use crate::profile::Profile;
use crate::tests::{brief, options};

fn build(source: &str, profile: Profile, comments: Comments) -> LoadedHack {
    load(&assemble(source, &options(profile, comments)).unwrap().image).unwrap()
}

fn words(source: &str) -> Vec<u32> {
    build(source, Profile::COURSE, Comments::None).words
}

fn errors_in(profile: Profile, source: &str) -> String {
    brief(&assemble(source, &options(profile, Comments::None)).unwrap_err())
}

fn errors(source: &str) -> String {
    errors_in(Profile::COURSE, source)
}

fn warnings(source: &str) -> String {
    let warnings = assemble(source, &options(Profile::COURSE, Comments::None))
        .unwrap()
        .warnings;
    assert!(
        warnings
            .iter()
            .all(|warning| warning.severity == Severity::Warning)
    );
    brief(&warnings)
}
