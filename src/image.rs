//! The `.hack` file: a program's words, with the manifest that hackbuild writes or bare as the
//! course writes them.
//!
//! ```
//! use hackbuild::assembler::{Options, assemble};
//! use hackbuild::image::Image;
//!
//! let text = assemble(".description Loads two\n@2\nD=A", &Options::default()).image.unwrap();
//! let image: Image = text.parse()?;
//! assert_eq!((image.profile(), image.description()), ("hack16", Some("Loads two")));
//! assert_eq!(image.words().collect::<Vec<_>>(), [2, 0xEC10]);
//! assert_eq!(image.to_plain(), "0000000000000010\n1110110000010000\n");
//! # Ok::<(), hackbuild::image::ParseError>(())
//! ```

use std::fmt;
use std::str::FromStr;

use hackbuild_formats::asm;
use hackbuild_formats::diagnostic::Diagnostic;
use hackbuild_formats::image::{self, LoadedHack};
use hackbuild_formats::profile::Profile;

/// A `.hack` file that has been read and found sound. A manifest is read strictly. Without one, the
/// width of the words gives the profile.
///
/// ```
/// use hackbuild::image::Image;
///
/// let image: Image = format!("{:032b}\n", 70_000).parse().unwrap();
/// assert_eq!((image.profile(), image.description()), ("hack32", None));
/// ```
#[derive(Clone, Debug)]
pub struct Image(LoadedHack);

impl Image {
    /// Returns the name of the profile that the image is for.
    pub fn profile(&self) -> &str {
        self.0.manifest.profile.name()
    }

    /// Returns the text of the source's `.description`.
    pub fn description(&self) -> Option<&str> {
        self.0.manifest.description.as_deref()
    }

    /// Returns the words of ROM, starting at address 0. Each word is in the low bits of its number.
    pub fn words(&self) -> impl ExactSizeIterator<Item = u64> {
        self.0.words.iter().map(|&word| word.into())
    }

    /// Returns only the words, one on each line, in the form that the course's tools read.
    pub fn to_plain(&self) -> String {
        image::plain(&self.0)
    }
}

impl FromStr for Image {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let profile = image::profile_of(text).unwrap_or(Profile::COURSE);
        asm::load_any(text, profile)
            .map(Self)
            .map_err(|mut errors| {
                let Diagnostic {
                    line,
                    column,
                    message,
                    ..
                } = errors.swap_remove(0);
                ParseError {
                    line: line as usize,
                    column: column as usize,
                    message,
                }
            })
    }
}

/// The first thing that is wrong with a `.hack` file. It is displayed as `LINE:COLUMN: MESSAGE`.
///
/// ```
/// use hackbuild::image::Image;
///
/// let error = "0000000000000010\n101\n".parse::<Image>().unwrap_err();
/// assert_eq!(error.to_string(), "2:1: this word has 3 bits, but a hack16 word has 16");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseError {
    /// The line number, starting at 1.
    pub line: usize,
    /// The column in characters, starting at 1.
    pub column: usize,
    /// What is wrong. The message is meant for people, and its wording may change.
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ParseError {}
