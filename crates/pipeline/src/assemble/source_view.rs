//! A program in its author's terms: its lines, its comments, and its names for cells and places.

use crate::assemble::Assembled;
use hackbuild_formats::script::Variable;
use hackbuild_formats::{asm, lines};
use hackbuild_project::verdict::Problem;

/// How many lines above an instruction a VM command's comment may be, with other comments in between.
const COMMAND_LINES: usize = 200;

/// They are worked out when first wanted, so a pass pays nothing for them.
#[derive(Default)]
pub struct Names {
    /// Each by address.
    pub cells: Vec<(u16, String)>,
    pub labels: Vec<(u16, String)>,
    /// The conditional jumps.
    pub branches: Vec<u16>,
    lines: std::sync::OnceLock<Vec<String>>,
}

/// The line that a word comes from.
pub struct Site {
    pub line: u32,
    pub source: String,
    pub label: Option<String>,
    /// The nearest above, and the VM command above that, if the nearest is none.
    pub comment: Option<String>,
    command: Option<String>,
}

impl Site {
    /// The comments, as they stand in the source.
    pub fn comments(&self) -> String {
        let comments = self.command.iter().chain(&self.comment);
        comments
            .map(|text| format!("// {}", &text[..text.floor_char_boundary(60)]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// For the middle of a sentence.
    pub fn described(&self) -> String {
        match self.comments() {
            comments if comments.is_empty() => format!("line {}", self.line),
            comments => format!("line {}, under `{comments}`", self.line),
        }
    }
}

impl Assembled {
    pub fn names(&self) -> &Names {
        self.names.get_or_init(|| {
            self.with_analysis(|asm::Analysis { symbols, code, .. }| {
                let mut labels: Vec<_> = symbols
                    .labels()
                    .map(|(address, name)| (address as u16, name.into()))
                    .collect();
                labels.sort_by_key(|&(address, _)| address);
                let cells = symbols
                    .cells()
                    .into_iter()
                    .map(|(address, name)| (address, name.into()))
                    .collect();
                Names {
                    cells,
                    labels,
                    branches: code.branches,
                    ..Names::default()
                }
            })
        })
    }

    /// An image is taken for an empty source, which has the predefined symbols.
    fn with_analysis<T>(&self, read: impl FnOnce(asm::Analysis) -> T) -> T {
        let text = if self.source.is_image() {
            "".into()
        } else {
            self.source.blob.text()
        };
        let options = asm::Options {
            ignores_directives: self.ignores_directives,
            ..asm::Options::plain(self.loaded.manifest.profile)
        };
        read(asm::analyze(&text, &options).expect("it has been assembled"))
    }

    pub fn with_symbols<T>(&self, read: impl FnOnce(&asm::Symbols) -> T) -> T {
        self.with_analysis(|analysis| read(&analysis.symbols))
    }

    /// Its warnings, less those that nothing writes a variable which is `given` as an input.
    pub(crate) fn warnings_given(&self, given: impl IntoIterator<Item = Variable>) -> Vec<Problem> {
        let mut warnings = self.warnings.clone();
        for variable in given.into_iter().take_while(|_| !self.warnings.is_empty()) {
            if let Variable::Ram(address) = variable
                && let Some(name) = self.own_name(address)
            {
                let answered = asm::never_written(name, address.into());
                warnings.retain(|warning| warning.diagnostic.message != answered);
            }
        }
        warnings
    }

    pub fn own_name(&self, address: u16) -> Option<&str> {
        self.names()
            .cells
            .iter()
            .find(|(cell, _)| *cell == address)
            .map(|(_, name)| name.as_str())
    }

    /// Such as `sum (RAM[17])`.
    pub fn cell_name(&self, address: u16) -> String {
        self.own_name(address).map_or_else(
            || format!("RAM[{address}]"),
            |name| format!("{name} (RAM[{address}])"),
        )
    }

    /// An error at the source line of `address`, or at the first line if it has none.
    pub(crate) fn problem_at(&self, address: Option<u16>, message: String) -> Problem {
        self.source.problem(
            address
                .and_then(|address| self.map.line_of(address))
                .unwrap_or(1),
            message,
        )
    }

    /// The site of each address. One outside the program is taken for its last word.
    pub(crate) fn sites(&self, addresses: impl IntoIterator<Item = u16>) -> Vec<Site> {
        let site = |address: u16| {
            let address = address.min((self.loaded.words.len() as u16).saturating_sub(1));
            let line = self.map.line_of(address).unwrap_or(1);
            let (above, own) = self.lines().split_at(line as usize - 1);
            let comment = above
                .iter()
                .rev()
                .find_map(|line| comment_of(line.strip_prefix("//")?));
            let near = own
                .iter()
                .take(1)
                .chain(above.iter().rev().take(COMMAND_LINES));
            let command = near
                .filter_map(|line| comment_of(line.split_once("//")?.1))
                .find(|text| is_vm_command(text));
            let labels = &self.names().labels;
            let label = labels[..labels.partition_point(|&(at, _)| at <= address)].last();
            Site {
                line,
                source: own.first().cloned().unwrap_or_default(),
                label: label.map(|(_, name)| name.clone()),
                command: command
                    .filter(|_| command != comment && self.own_name(0).is_some())
                    .map(str::to_owned),
                comment: comment.map(str::to_owned),
            }
        };
        addresses.into_iter().map(site).collect()
    }

    pub fn site(&self, address: u16) -> Site {
        self.sites([address]).remove(0)
    }

    pub fn source_line(&self, number: u32) -> &str {
        &self.lines()[number as usize - 1]
    }

    /// Trimmed. They are found once, since a live run asks for one with every frame.
    fn lines(&self) -> &[String] {
        self.names().lines.get_or_init(|| {
            lines(&self.source.blob.text())
                .map(|line| line.trim().into())
                .collect()
        })
    }

    /// The lines of these numbers, under `heading`.
    pub(crate) fn listing(&self, heading: &str, numbers: &[u32]) -> Vec<String> {
        let listed = numbers
            .iter()
            .map(|&number| format!("{number:>6} | {}", self.source_line(number)));
        numbers
            .first()
            .map(|_| heading.to_owned())
            .into_iter()
            .chain(listed)
            .collect()
    }
}

/// What follows a `//`, unless that is a directive or has no words.
fn comment_of(text: &str) -> Option<&str> {
    Some(text.trim_start_matches('/').trim())
        .filter(|words| !text.starts_with('!') && words.contains(char::is_alphanumeric))
}

fn is_vm_command(comment: &str) -> bool {
    let words: Vec<_> = comment.split_whitespace().take(4).collect();
    let operands = match words[0] {
        "push" | "pop" | "function" | "call" => 2,
        "label" | "goto" | "if-goto" => 1,
        "add" | "sub" | "neg" | "eq" | "gt" | "lt" | "and" | "or" | "not" | "return" => 0,
        _ => return false,
    };
    words.len() == 1 + operands
}
