//! Parses the text of a `.hack` file, with or without a manifest.

use crate::diagnostic::{
    Diagnostic, RawDiagnostic, RawDiagnostics, check_length, check_size, quoted,
};
use crate::encoding::Compute;
use crate::lines::{lines, trim};
use crate::manifest::{self, Comments, MARK, Manifest};
use crate::profile::{MEMORY_WORDS, Profile};
use crate::source_map::SourceMap;
use crate::text::printable;
use crate::wrong_format;

/// The parsed content of a `.hack` file.
#[derive(Default)]
pub struct ImageFile {
    pub manifest: Option<Manifest>,
    pub words: Vec<u32>,
    pub comments: Vec<Option<String>>,
    /// Maps each address to its line in the file that was read.
    pub map: SourceMap,
}

/// Reads a `.hack` file, which must be for the profile `wanted` if that is given. If there is
/// neither a wanted profile nor a manifest, the words are not read.
pub fn read(text: &str, wanted: Option<Profile>) -> Result<ImageFile, Vec<Diagnostic>> {
    check_size(text)?;
    let head = manifest_lines(text);
    let mut contents = ImageFile::default();
    let mut halts = Vec::new();
    if !head.is_empty() {
        let (manifest, places) =
            manifest::read(&head).map_err(|diagnostic| diagnostic.into_errors(text))?;
        contents.manifest = Some(manifest);
        halts = places;
    }
    let declared = contents.manifest.as_ref().map(|manifest| manifest.profile);
    let Some(profile) = wanted.or(declared) else {
        return Ok(contents);
    };
    let of_other_width =
        || profile_by_width(text).filter(|other| other.word_bits() != profile.word_bits());
    if let Some(other) = declared
        .or_else(of_other_width)
        .filter(|&other| other != profile)
    {
        let diagnostic = RawDiagnostic::new(
            &text.trim_start()[..0],
            format!("this image is for {other}, not {profile}"),
        );
        return Err(diagnostic
            .hint(format!("use `--profile {other}`"))
            .into_errors(text));
    }

    let mut diagnostics = RawDiagnostics::default();
    for (number, line) in filled_lines(text).skip(head.len()) {
        if let Err(diagnostic) = contents.read_line(number, line, profile) {
            diagnostics.push(diagnostic);
        }
        if diagnostics.is_full() || contents.words.len() > MEMORY_WORDS {
            break;
        }
    }
    // The HALT addresses are checked only if every word was read, because a bad word shifts the
    // addresses after it.
    if diagnostics.is_empty()
        && let Some(manifest) = &contents.manifest
    {
        for (&address, at) in manifest.halts.iter().zip(halts) {
            let halt = [address.into(), Compute::GOTO.word(profile)];
            if !contents
                .words
                .get(address.into()..)
                .is_some_and(|rest| rest.starts_with(&halt))
            {
                let message =
                    format!("completion address {address} is not an `@{address}`, `0;JMP` loop");
                diagnostics.push(RawDiagnostic::new(at, message));
            }
        }
    }
    if diagnostics.is_empty() {
        return Ok(contents);
    }
    Err(wrong_format::explain(diagnostics, text))
}

impl ImageFile {
    fn read_line<'a>(
        &mut self,
        number: u32,
        line: &'a str,
        profile: Profile,
    ) -> Result<(), RawDiagnostic<'a>> {
        if is_marked(line) {
            let message = if self.manifest.is_some() {
                "a second manifest"
            } else {
                "a manifest must open the file"
            };
            return Err(RawDiagnostic::new(line, message));
        }
        check_length(line)?;
        let (digits, comment) = split_comment(line);
        if let Some(comment) = comment
            && self
                .manifest
                .as_ref()
                .is_some_and(|manifest| manifest.comments == Comments::None)
        {
            return Err(RawDiagnostic::new(
                comment,
                "a comment, though the manifest says `(comments none)`",
            ));
        }
        if digits.is_empty() {
            return Ok(());
        }
        self.words.push(word(digits, profile)?);
        if self.words.len() > MEMORY_WORDS {
            return Err(RawDiagnostic::new(
                digits,
                format!("the image has more than {MEMORY_WORDS} words"),
            ));
        }
        let comment = comment
            .map(|comment| comment["//".len()..].trim_start())
            .filter(|text| !text.is_empty());
        self.comments
            .push(comment.map(|text| printable(text).into_owned()));
        self.map.push(number);
        Ok(())
    }
}

/// Returns the profile that the manifest names, if the file has a valid manifest.
pub fn declared_profile(text: &str) -> Option<Profile> {
    let head = manifest_lines(text);
    if head.is_empty() {
        return None;
    }
    let (manifest, _) = manifest::read(&head).ok()?;
    Some(manifest.profile)
}

/// Returns the standard profile whose words are as wide as the file's first word.
pub fn profile_by_width(text: &str) -> Option<Profile> {
    let first = lines(text)
        .map(|line| split_comment(line).0)
        .find(|digits| !digits.is_empty())?;
    Profile::STANDARD
        .into_iter()
        .find(|&profile| word(first, profile).is_ok())
}

/// Returns the lines that are not blank, with their numbers.
fn filled_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    (1..)
        .zip(lines(text).map(str::trim_end))
        .filter(|(_, line)| !line.is_empty())
}

fn manifest_lines(text: &str) -> Vec<&str> {
    filled_lines(text)
        .map(|(_, line)| line)
        .take_while(|line| is_marked(line))
        .collect()
}

fn is_marked(line: &str) -> bool {
    line.trim_start().starts_with(MARK)
}

/// Splits `line` into the trimmed text before a `//` comment, and the comment including its
/// slashes.
fn split_comment(line: &str) -> (&str, Option<&str>) {
    match memchr::memchr(b'/', line.as_bytes()) {
        Some(start) if line[start..].starts_with("//") => {
            (trim(&line[..start]), Some(&line[start..]))
        }
        _ => (trim(line), None),
    }
}

fn word(digits: &str, profile: Profile) -> Result<u32, RawDiagnostic<'_>> {
    let found = digits.len();
    let bits = profile.word_bits();
    if found == bits as usize {
        let (octets, _) = digits.as_bytes().as_chunks();
        let word = octets
            .iter()
            .try_fold(0, |word, &digits| Some(word << 8 | octet(digits)?));
        if let Some(word) = word {
            return Ok(word);
        }
    }
    let message = if digits.bytes().all(|byte| matches!(byte, b'0' | b'1')) {
        format!("this word has {found} bits, but a {profile} word has {bits}")
    } else {
        format!("{} is not a word in binary", quoted(digits))
    };
    Err(RawDiagnostic::new(digits, message))
}

/// Parses eight binary digits at once. Speed matters, because a large image is read between a save
/// and its verdict.
fn octet(digits: [u8; 8]) -> Option<u32> {
    let bits = u64::from_le_bytes(digits) ^ u64::from_le_bytes([b'0'; 8]);
    if bits & u64::from_le_bytes([!1; 8]) != 0 {
        return None;
    }
    // The multiplication gathers the low bit of every byte into the top byte, with the first digit
    // as the highest bit.
    Some((bits.wrapping_mul(0x8040_2010_0804_0201) >> 56) as u32)
}
