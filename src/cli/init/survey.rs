//! Looks through a course folder for the user's VM translator and assembler.

use std::cmp::Reverse;
use std::path::Path;

use hackbuild_engine::files::relative;
use hackbuild_engine::text::decode;

const MAX_DEPTH: usize = 7;
const MAX_FILES: usize = 2_000;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// These folders hold other people's code or build outputs.
const IGNORED_FOLDERS: [&str; 5] = [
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
pub enum ToolKind {
    Translator,
    Assembler,
}

pub struct CodeFile {
    /// The path relative to the course folder.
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

    /// Returns the pieces of text that mark a file as a program's entry point.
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
    /// Returns the file's folder, which is either empty or ends with `/`.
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

    fn kind_by_name(&self) -> Option<ToolKind> {
        let name = self.stem().to_lowercase();
        if name.contains("translator") {
            Some(ToolKind::Translator)
        } else if name.contains("assembler") && !name.contains("disassembler") {
            Some(ToolKind::Assembler)
        } else {
            None
        }
    }

    /// Guesses which tool starts from this file. The file's name is tried first, then the
    /// extensions that the file mentions, and then the words in the nearby code.
    fn kind(&self, all: &[CodeFile]) -> Option<ToolKind> {
        let nearby_files = || {
            all.iter().filter(|file| {
                file.path.starts_with(self.folder()) && file.language == self.language
            })
        };
        let has = |words: &[&str]| {
            words
                .iter()
                .all(|word| nearby_files().any(|file| file.text.contains(word)))
        };
        match self.kind_by_name() {
            Some(kind) => Some(kind),
            None if self.text.contains(".jack") => None,
            None if self.text.contains(".hack") => Some(ToolKind::Assembler),
            None if self.text.contains(".vm") && has(&[".asm"]) => Some(ToolKind::Translator),
            None if has(&["push", "argument", "SP"]) => Some(ToolKind::Translator),
            None if has(&["JGE", "D|M"]) => Some(ToolKind::Assembler),
            None => None,
        }
    }
}

/// Reads the source files below `root`, in the order of their paths.
pub fn code_files(root: &Path) -> Vec<CodeFile> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !IGNORED_FOLDERS.contains(&&*name)
    };
    let entries = walkdir::WalkDir::new(root)
        .max_depth(MAX_DEPTH)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted);
    let read = |entry: walkdir::DirEntry| {
        let language = Language::of(entry.path().extension()?.to_str()?)?;
        entry
            .metadata()
            .ok()
            .filter(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)?;
        let text = decode(&std::fs::read(entry.path()).ok()?).into_owned();
        Some(CodeFile {
            path: relative(root, entry.path()),
            language,
            text,
        })
    };
    entries.flatten().filter_map(read).take(MAX_FILES).collect()
}

/// Returns the main file of each tool of this kind, with the most likely candidate last. A file
/// that is not a backup is preferred, then a file that is named after the tool, then a file nearer
/// the root, and then the file in the later folder, because the course's project 8 extends project
/// 7.
pub fn candidates(files: &[CodeFile], kind: ToolKind) -> Vec<&CodeFile> {
    let mut found: Vec<_> = files
        .iter()
        .filter(|file| file.is_main() && file.kind(files) == Some(kind))
        .collect();
    found.sort_by_key(|file| {
        let path = file.path.to_lowercase();
        let stem = file.stem().to_lowercase();
        let is_copy = path
            .split(|c: char| !c.is_alphabetic())
            .any(|word| SIGNS_OF_A_COPY.contains(&word));
        let has_usual_name =
            ["vmtranslator", "assembler", "hackassembler", "main"].contains(&&*stem);
        (
            !is_copy,
            has_usual_name,
            file.kind_by_name().is_some(),
            Reverse(path.matches('/').count()),
            path,
        )
    });
    found
}
