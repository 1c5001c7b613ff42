//! Looks through a course folder for the user's VM translator and assembler.

use std::cmp::Reverse;
use std::path::Path;

use hackbuild_engine::files::relative;
use hackbuild_engine::text::decode;

const DEEPEST: usize = 7;
const MOST_FILES: usize = 2_000;
const MOST_BYTES: u64 = 1 << 20;

/// Other people's code, and what was built.
const PASSED_OVER: [&str; 5] = [
    "__pycache__",
    "node_modules",
    "site-packages",
    "target",
    "venv",
];

const SIGNS_OF_A_COPY: [&str; 5] = ["backup", "bak", "copy", "old", "orig"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    C,
    Cpp,
    Go,
    Java,
    JavaScript,
    Python,
    Rust,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    Translator,
    Assembler,
}

pub struct CodeFile {
    /// From the course folder.
    pub path: String,
    pub language: Language,
    pub text: String,
}

impl Language {
    fn of(extension: &str) -> Option<Self> {
        Some(match extension {
            "c" => Self::C,
            "cc" | "cpp" | "cxx" => Self::Cpp,
            "go" => Self::Go,
            "java" => Self::Java,
            "cjs" | "js" | "mjs" => Self::JavaScript,
            "py" => Self::Python,
            "rs" => Self::Rust,
            _ => return None,
        })
    }

    /// Text that marks the file from which a program starts.
    fn signs_of_main(self) -> &'static [&'static str] {
        match self {
            Self::C | Self::Cpp => &[" main(", " main (", "\nmain(", "\nmain ("],
            Self::Go => &["func main("],
            Self::Java => &["void main(", "void main ("],
            Self::JavaScript => &["process.argv"],
            Self::Python => &["argv", "argparse"],
            Self::Rust => &["fn main("],
        }
    }
}

impl CodeFile {
    /// Empty, or with a `/` at its end.
    pub fn folder(&self) -> &str {
        self.path.trim_end_matches(|c| c != '/')
    }

    pub fn stem(&self) -> &str {
        let name = &self.path[self.folder().len()..];
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    pub fn is_main(&self) -> bool {
        let is_test = self.stem().starts_with("test_")
            || self.stem().ends_with("_test")
            || self.stem().ends_with("Test");
        !is_test
            && self
                .language
                .signs_of_main()
                .iter()
                .any(|sign| self.text.contains(sign))
    }

    fn job_by_name(&self) -> Option<Job> {
        let name = self.stem().to_lowercase();
        match name.contains("translator") {
            true => Some(Job::Translator),
            false => (name.contains("assembler") && !name.contains("disassembler"))
                .then_some(Job::Assembler),
        }
    }

    /// For a main file: by its name, else by the files that it speaks of, else by the words in the code around it.
    fn job(&self, all: &[CodeFile]) -> Option<Job> {
        let around = || {
            all.iter().filter(|file| {
                file.path.starts_with(self.folder()) && file.language == self.language
            })
        };
        let has = |words: &[&str]| {
            words
                .iter()
                .all(|word| around().any(|file| file.text.contains(word)))
        };
        match self.job_by_name() {
            Some(job) => Some(job),
            None if self.text.contains(".jack") => None,
            None if self.text.contains(".hack") => Some(Job::Assembler),
            None if self.text.contains(".vm") && has(&[".asm"]) => Some(Job::Translator),
            None if has(&["push", "argument", "SP"]) => Some(Job::Translator),
            None => has(&["JGE", "D|M"]).then_some(Job::Assembler),
        }
    }
}

/// In the order of their paths.
pub fn code_files(root: &Path) -> Vec<CodeFile> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !PASSED_OVER.contains(&&*name)
    };
    let entries = walkdir::WalkDir::new(root)
        .max_depth(DEEPEST)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted);
    let read = |entry: walkdir::DirEntry| {
        let language = Language::of(entry.path().extension()?.to_str()?)?;
        entry
            .metadata()
            .ok()
            .filter(|metadata| metadata.is_file() && metadata.len() <= MOST_BYTES)?;
        let text = decode(&std::fs::read(entry.path()).ok()?).into_owned();
        Some(CodeFile {
            path: relative(root, entry.path()),
            language,
            text,
        })
    };
    entries
        .flatten()
        .filter_map(read)
        .take(MOST_FILES)
        .collect()
}

/// The main files of the programs that do `job`, the likeliest last: one that is no spare copy, one that is named for
/// the job, and then the one in the later folder, since project 8 extends project 7.
pub fn candidates(files: &[CodeFile], job: Job) -> Vec<&CodeFile> {
    let mut found: Vec<_> = files
        .iter()
        .filter(|file| file.is_main() && file.job(files) == Some(job))
        .collect();
    found.sort_by_key(|file| {
        let (path, stem) = (file.path.to_lowercase(), file.stem().to_lowercase());
        let is_copy = path
            .split(|c: char| !c.is_alphabetic())
            .any(|word| SIGNS_OF_A_COPY.contains(&word));
        let has_usual_name =
            ["vmtranslator", "assembler", "hackassembler", "main"].contains(&&*stem);
        (
            !is_copy,
            has_usual_name,
            file.job_by_name().is_some(),
            Reverse(path.matches('/').count()),
            path,
        )
    });
    found
}
