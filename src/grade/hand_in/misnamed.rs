//! Finds the files that may hold a student's work under a name that the suite does not ask for.
//!
//! These files are never graded. They only decide whether a mark of 0 is certain, or needs the
//! teacher's review.

use hackbuild_formats::asm;
use hackbuild_formats::profile::Profile;

use super::OpenHandIn;
use super::choice::{MOST_CANDIDATES, is_course_program};
use super::files::File;
use super::program::name_before_renaming;
use crate::grade::download::stored::extension;

/// The course's tests, their output, and work for its other projects.
pub const COURSE_FILES: [&str; 7] = ["cmp", "hdl", "jack", "out", "tst", "vm", "xml"];
const NOTES: [&str; 2] = ["md", "txt"];

/// What Canvas and Moodle put in a download when a student pastes text or a link.
const PASTED_ENTRIES: [&str; 3] = ["link.html", "text.html", "onlinetext.html"];

/// Documents whose text hackbuild cannot search.
const DOCUMENTS: [&str; 6] = ["doc", "docx", "odt", "pages", "pdf", "rtf"];

impl OpenHandIn<'_> {
    /// The assembly files whose names resemble `stem.asm`, such as `Mult_v2.asm` and `Mult.txt`,
    /// and those in the program's own `folder` that are not named after any known program, such as
    /// `final.asm`.
    pub fn other_versions(&self, stem: &str, folder: &str) -> Vec<&File> {
        let is_text = |file: &&File| ["asm", "txt"].contains(&&*extension(file.name()));
        let is_a_neighbour = |file: &File| {
            let is_another_program = self
                .context
                .programs
                .iter()
                .any(|program| resembles(file.name(), program));
            file.folder() == folder && extension(file.name()) == "asm" && !is_another_program
        };
        let is_similar = |file: &&File| resembles(file.name(), stem) || is_a_neighbour(file);
        let similar = self.unclaimed(stem).filter(is_text).filter(is_similar);
        similar
            .filter(|file| self.may_be_assembly(file))
            .take(MOST_CANDIDATES)
            .collect()
    }

    /// The files that may be the program `stem`, in a hand-in that has no program of that name. The
    /// likeliest come first.
    pub fn possible_programs(&self, stem: &str) -> Vec<&File> {
        // An empty template does not show that the student handed in the work as assembly files.
        let is_assembly =
            |file: &File| extension(file.name()) == "asm" && self.may_be_assembly(file);
        let has_assembly = self.contents.files.iter().any(is_assembly);
        let may_be_program = |file: &&File| {
            let extension = extension(file.name());
            if extension == "asm" || NOTES.contains(&&*extension) {
                return self.may_be_assembly(file);
            }
            let is_pasted = PASTED_ENTRIES.contains(&file.name());
            !COURSE_FILES.contains(&&*extension)
                && (resembles(file.name(), stem) || is_pasted || !has_assembly)
        };
        let (mut files, others): (Vec<_>, Vec<_>) = self
            .unclaimed(stem)
            .partition(|file| resembles(file.name(), stem));
        files.extend(others);
        files
            .into_iter()
            .filter(may_be_program)
            .take(MOST_CANDIDATES)
            .collect()
    }

    /// The files that may hold the chip or class `name`, in a hand-in that has no finished file of
    /// that name. `keyword` starts a declaration in the language whose extension is `language`.
    /// `is_skeleton` says whether a text is only the course's template.
    pub fn possible_sources(
        &self,
        keyword: &str,
        name: &str,
        language: &str,
        is_skeleton: impl Fn(&str) -> bool,
    ) -> Vec<&File> {
        let files = &self.contents.files;
        let uses_language = files.iter().any(|file| extension(file.name()) == language);
        let own_name = format!("{name}.{language}");
        let may_hold_work = |file: &&File| {
            let extension = extension(file.name());
            if PASTED_ENTRIES.contains(&file.name()) || DOCUMENTS.contains(&&*extension) {
                return !uses_language || resembles(file.name(), name);
            }
            let is_text = extension == language || NOTES.contains(&&*extension);
            if !is_text || file.name().eq_ignore_ascii_case(&own_name) {
                return false;
            }
            let Ok(source) = self.source(file) else {
                return true;
            };
            let text = source.blob.text();
            declares(&text, keyword, name) && !is_skeleton(&text)
        };
        files
            .iter()
            .filter(may_hold_work)
            .take(MOST_CANDIDATES)
            .collect()
    }

    /// The files that may be part of a translator or an assembler, in a hand-in that fits none of
    /// the suite's frontends.
    pub fn possible_tools(&self) -> Vec<&File> {
        let may_be_source = |file: &&File| {
            let extension = extension(file.name());
            if NOTES.contains(&&*extension) {
                let source = self.source(file);
                return source.map_or(true, |source| looks_like_code(&source.blob.text()));
            }
            !COURSE_FILES.contains(&&*extension) && !["asm", "hack"].contains(&&*extension)
        };
        self.contents
            .files
            .iter()
            .filter(may_be_source)
            .take(MOST_CANDIDATES)
            .collect()
    }

    /// The files that are neither called `stem.asm`, nor taken for another program that the suite
    /// or the course knows.
    fn unclaimed(&self, stem: &str) -> impl Iterator<Item = &File> {
        let stem = stem.to_lowercase();
        let is_known =
            |program: &str| self.context.programs.contains(program) || is_course_program(program);
        self.contents.files.iter().filter(move |file| {
            let name = file.name().to_lowercase();
            match name_before_renaming(&name) {
                Some(program) => program == stem || !is_known(program),
                None => !name.strip_suffix(".asm").is_some_and(is_known),
            }
        })
    }

    /// Returns false only if the file is known to hold no program. Prose is not a program, but
    /// assembly with a mistake is.
    fn may_be_assembly(&self, file: &File) -> bool {
        let Ok(source) = self.source(file) else {
            return true;
        };
        let text = source.blob.text();
        if !asm::has_instructions(&text) {
            return false;
        }
        extension(file.name()) == "asm"
            || hackbuild_formats::lines(&text).any(|line| line.trim_start().starts_with('@'))
            || asm::assemble(&text, &asm::Options::plain(Profile::COURSE)).is_ok()
    }
}

/// Whether a file's name contains `stem`, or misspells it by one letter.
pub fn resembles(name: &str, stem: &str) -> bool {
    let name = name.to_lowercase();
    let stem = stem.to_lowercase();
    let own = name.split('.').next().unwrap_or_default();
    if stem.chars().count() > 2 {
        own.contains(&stem) || strsim::osa_distance(own, &stem) == 1
    } else {
        own.split(|c: char| !c.is_alphanumeric())
            .any(|word| word == stem)
    }
}

/// Returns whether a text file may be a program, as `VMTranslator.py.txt` may. Prose has few lines
/// that end in the way that statements do.
fn looks_like_code(text: &str) -> bool {
    const LEAST_STATEMENTS: usize = 5;
    let is_statement = |line: &&str| line.trim_end().ends_with(['{', '}', ';', ')', ':']);
    text.lines().filter(is_statement).count() >= LEAST_STATEMENTS
}

/// Returns whether `text` has a declaration such as `CHIP And {`.
fn declares(text: &str, keyword: &str, name: &str) -> bool {
    text.match_indices(keyword).any(|(start, _)| {
        let after_name = text[start + keyword.len()..]
            .trim_start()
            .strip_prefix(name);
        after_name.is_some_and(|rest| rest.trim_start().starts_with(['{', '/']))
    })
}
