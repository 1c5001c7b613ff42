//! The assembler for standard Hack and Hack+. It gives a syntax tree, symbols, words and
//! diagnostics together, whether or not the source has errors.
//!
//! Every span is a range of bytes in the source, and starts and ends between characters.
//!
//! ```
//! use hackbuild::assembler::{Options, assemble};
//!
//! let source = "(AGAIN)\nINC count\nD=7\nGOTO AGAIN\n";
//! let assembly = assemble(source, &Options::default());
//!
//! // One line is wrong, so there is no image.
//! assert_eq!(assembly.image, None);
//! assert_eq!(assembly.diagnostics[0].to_string(), "3:3: error: `7` is not a computation");
//!
//! // The rest is understood all the same.
//! let symbols: Vec<_> =
//!     assembly.symbols.iter().map(|symbol| (symbol.name.as_str(), symbol.value)).collect();
//! assert_eq!(symbols, [("AGAIN", 0), ("count", 16)]);
//! assert_eq!(&source[assembly.statements[3].span.clone()], "GOTO AGAIN");
//! ```

mod diagnostic;
mod node;
mod symbol;

use std::ops::Range;

pub use diagnostic::{Diagnostic, Fix, Severity};
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::{asm, profile};
pub use node::{Node, NodeKind};
pub use symbol::{Symbol, SymbolKind};

/// A variant of the machine.
///
/// ```
/// use hackbuild::assembler::Profile;
///
/// assert_eq!(Profile::default().name(), "hack16");
/// assert_eq!(Profile::built_in("hack32").unwrap().name(), "hack32");
/// assert_eq!(Profile::built_in("z80"), None);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile(profile::Profile);

impl Profile {
    /// Returns the profile called `name` among those that come with hackbuild, such as `hack16` and
    /// `hack32`.
    pub fn built_in(name: &str) -> Option<Self> {
        profile::Profile::standard(name).map(Self)
    }

    /// Returns the profile's name, in the form that `--profile` accepts.
    pub fn name(&self) -> &str {
        self.0.name()
    }
}

impl Default for Profile {
    /// Returns `hack16`, the course's machine.
    fn default() -> Self {
        Self(profile::Profile::COURSE)
    }
}

/// How to assemble. Start from the default, and change what you need.
///
/// ```
/// use hackbuild::assembler::{Options, Profile, assemble};
///
/// let mut options = Options::default();
/// options.profile = Profile::built_in("hack32").unwrap();
/// options.path = "programs/wide.asm".into();
/// assert!(assemble("@100000", &options).image.unwrap().contains("programs/wide.asm"));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The machine to assemble for.
    pub profile: Profile,
    /// The path that the image records as its source. No file is opened.
    pub path: String,
}

/// All that is known of a source.
///
/// If there are errors, addresses are a best guess: a statement that is [`NodeKind::Invalid`] takes
/// no word, and a wrong operand loads 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembly {
    /// The syntax tree: a node for each line with code on it, in order.
    pub statements: Vec<Node>,
    /// Each symbol that the source names, in order of first appearance.
    pub symbols: Vec<Symbol>,
    /// The program. A word's index is its address.
    pub words: Vec<Word>,
    /// The errors and warnings, in source order. If there are very many, the last diagnostic says
    /// that the list is truncated.
    pub diagnostics: Vec<Diagnostic>,
    /// The text of the `.hack` file, unless there are errors.
    pub image: Option<String>,
}

/// A word of ROM.
///
/// ```
/// use hackbuild::assembler::{Options, assemble};
///
/// let assembly = assemble("@1\nCLR R2", &Options::default());
/// let second = &assembly.statements[1];
/// let expansion: Vec<_> = assembly.words.iter().filter(|word| word.span == second.span).collect();
/// assert_eq!((expansion[0].text.as_str(), expansion[0].bits), ("@R2", 2));
/// assert_eq!((expansion[1].text.as_str(), expansion[1].bits), ("M=0", 0xEA88));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Word {
    /// The word itself, in the low bits.
    pub bits: u64,
    /// The span of the statement that produced the word.
    pub span: Range<usize>,
    /// That statement without its comments. For a line of Hack+, this is the standard instruction
    /// that the word encodes.
    pub text: String,
}

/// Assembles `source`. Any mistakes in the source are reported in [`Assembly::diagnostics`].
pub fn assemble(source: &str, options: &Options) -> Assembly {
    let options = asm::Options {
        comments: Comments::Summary,
        path: &options.path,
        ..asm::Options::plain(options.profile.0)
    };
    let analysis = match asm::analyze(source, &options) {
        Ok(analysis) => analysis,
        Err(errors) => {
            return Assembly {
                diagnostics: diagnostic::all(source, errors),
                ..Assembly::default()
            };
        }
    };
    let statements = node::statements(&analysis.tree);
    Assembly {
        symbols: symbol::all(source, &statements, &analysis.symbols),
        statements,
        words: words(&analysis),
        image: analysis.image(),
        diagnostics: diagnostic::all(source, [analysis.errors, analysis.warnings].concat()),
    }
}

fn words(analysis: &asm::Analysis) -> Vec<Word> {
    let mut words = Vec::new();
    analysis.tree.for_each_word(|statement, part| {
        let Some(&bits) = analysis.code.words.get(words.len()) else {
            return;
        };
        let text = match part {
            Some(part) => part.text.into_owned(),
            None => analysis.tree.blanked[statement.span.range()].to_owned(),
        };
        words.push(Word {
            bits: bits.into(),
            span: statement.span.range(),
            text,
        });
    });
    words
}

#[cfg(test)]
mod tests;
