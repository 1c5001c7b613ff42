//! Shows an assembled program in its author's terms: its lines, its comments and its names.

use std::sync::OnceLock;

use hackbuild_formats::script::Variable;
use hackbuild_formats::{asm, lines};
use hackbuild_project::Problem;

use crate::assemble::Assembled;
use crate::result::{Cell, Location, Site, SourceLine};

/// How many lines above an instruction the comment with its VM command may be. Other comments may
/// come in between.
const VM_COMMAND_DISTANCE: usize = 200;

/// The names in a program. They are found on first use, so a test that passes never pays for them.
#[derive(Default)]
pub struct Names {
    /// The cells that the program has names for, sorted by address.
    pub cells: Vec<(u16, String)>,
    /// The labels, sorted by address.
    pub labels: Vec<(u16, String)>,
    /// The addresses of the conditional jumps.
    pub branches: Vec<u16>,
    lines: OnceLock<Vec<String>>,
}

impl Assembled {
    pub fn names(&self) -> &Names {
        self.names.get_or_init(|| self.with_analysis(read_names))
    }

    /// An image is analyzed as an empty source, so that it still has the predefined symbols.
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
        read(asm::analyze(&text, &options).expect("this source has been assembled before"))
    }

    pub fn with_symbols<T>(&self, read: impl FnOnce(&asm::Symbols) -> T) -> T {
        self.with_analysis(|analysis| read(&analysis.symbols))
    }

    /// Returns the program's warnings for a test that sets `inputs`. The warning that nothing
    /// writes a variable is left out if the test sets that variable.
    pub(crate) fn warnings_given(
        &self,
        inputs: impl IntoIterator<Item = Variable>,
    ) -> Vec<Problem> {
        let mut warnings = self.warnings.clone();
        if warnings.is_empty() {
            return warnings;
        }
        for variable in inputs {
            if let Variable::Ram(address) = variable
                && let Some(name) = self.own_name(address)
            {
                let answered = asm::never_written(name, address.into());
                warnings.retain(|warning| warning.diagnostic.message != answered);
            }
        }
        warnings
    }

    /// Returns the name by which the program refers to a cell of RAM, if it has one.
    pub fn own_name(&self, address: u16) -> Option<&str> {
        let cells = &self.names().cells;
        let (_, name) = cells.iter().find(|(cell, _)| *cell == address)?;
        Some(name)
    }

    pub fn cell(&self, address: u16) -> Cell {
        Cell {
            address,
            name: self.own_name(address).map(str::to_owned),
        }
    }

    /// Returns the name of a cell together with its address, such as `sum (RAM[17])`.
    pub fn cell_name(&self, address: u16) -> String {
        self.cell(address).to_string()
    }

    /// Returns the source line of the instruction at `address`, or the first line of the file if
    /// there is no such instruction.
    pub(crate) fn location_of(&self, address: Option<u16>) -> Location {
        let line = address.and_then(|address| self.map.line_of(address));
        Location::of_line(&self.source, line.unwrap_or(1))
    }

    /// Returns where the instruction at `address` comes from. An address past the end of the
    /// program stands for the last instruction.
    pub fn site(&self, address: u16) -> Site {
        let last_address = (self.loaded.words.len() as u16).saturating_sub(1);
        let address = address.min(last_address);
        let line = self.map.line_of(address).unwrap_or(1);
        let (above, rest) = self.lines().split_at(line as usize - 1);
        let own_line = rest.first();

        let comment = if self.uses_vm_stack() {
            // The code of one VM command may have labels and blank lines in it.
            let mut lines = above.iter().rev();
            lines.find_map(|line| comment_text(line.strip_prefix("//")?))
        } else {
            let own = own_line.and_then(|line| comment_text(line.split_once("//")?.1));
            own.or_else(|| comment_of_block(above))
        };
        let mut vm_command = own_line
            .into_iter()
            .chain(above.iter().rev().take(VM_COMMAND_DISTANCE))
            .filter_map(|line| comment_text(line.split_once("//")?.1))
            .find(|text| is_vm_command(text));
        if vm_command == comment || !self.uses_vm_stack() {
            vm_command = None;
        }

        let labels = &self.names().labels;
        let labels_before = &labels[..labels.partition_point(|&(start, _)| start <= address)];
        Site {
            line,
            source: own_line.cloned().unwrap_or_default(),
            label: labels_before.last().map(|(_, name)| name.clone()),
            comment: comment.map(str::to_owned),
            vm_command: vm_command.map(str::to_owned),
        }
    }

    /// A program that refers to `RAM[0]` as `SP` is taken for the output of a VM translator.
    pub(crate) fn uses_vm_stack(&self) -> bool {
        self.own_name(0).is_some()
    }

    /// Returns a line without its indentation. The first line has the number 1.
    pub fn source_line(&self, number: u32) -> &str {
        &self.lines()[number as usize - 1]
    }

    pub(crate) fn source_lines(&self, numbers: &[u32]) -> Vec<SourceLine> {
        let line = |&number: &u32| SourceLine {
            number,
            text: self.source_line(number).to_owned(),
        };
        numbers.iter().map(line).collect()
    }

    /// The text is split into lines only once, because a live run asks for a line in every frame.
    fn lines(&self) -> &[String] {
        self.names().lines.get_or_init(|| {
            lines(&self.source.blob.text())
                .map(|line| line.trim().into())
                .collect()
        })
    }
}

fn read_names(analysis: asm::Analysis) -> Names {
    let mut names = Names::default();
    for (address, name) in analysis.symbols.labels() {
        names.labels.push((address as u16, name.into()));
    }
    names.labels.sort_by_key(|&(address, _)| address);
    for (address, name) in analysis.symbols.cells() {
        names.cells.push((address, name.into()));
    }
    names.branches = analysis.code.branches;
    names
}

/// Returns the words of a comment, given the text after its `//`. Returns `None` for a directive,
/// and for a comment that is only decoration.
fn comment_text(text: &str) -> Option<&str> {
    let words = text.trim_start_matches('/').trim();
    if text.starts_with('!') || !words.contains(char::is_alphanumeric) {
        return None;
    }
    Some(words)
}

/// Returns the nearest comment line in the block of code that ends with `above`. A block starts
/// after a blank line, or at a label together with the comments just above that label.
fn comment_of_block(above: &[String]) -> Option<&str> {
    let mut has_passed_label = false;
    for line in above.iter().rev() {
        if let Some(comment) = line.strip_prefix("//") {
            if let Some(text) = comment_text(comment) {
                return Some(text);
            }
        } else if line.starts_with('(') {
            has_passed_label = true;
        } else if line.is_empty() || has_passed_label {
            break;
        }
    }
    None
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

#[test]
fn a_comment_applies_only_to_its_own_block() {
    let comment = |text: &str| {
        let above: Vec<_> = text.split('\n').map(String::from).collect();
        comment_of_block(&above).map(str::to_owned)
    };
    assert_eq!(comment("// add\n@R0").as_deref(), Some("add"));
    assert_eq!(comment("// add\n(LOOP)\n@R0").as_deref(), Some("add"));
    assert_eq!(comment("// Put your code here.\n\n@R2"), None);
    assert_eq!(comment("// clear\nM=0\n(LOOP)\n@R0"), None);
}
