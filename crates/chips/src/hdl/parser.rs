//! Parses one chip. Syntax that has a clear meaning, but that the desktop simulator refuses, is
//! accepted with a warning.

use std::ops::Range;

use hackbuild_formats::diagnostic::{
    Diagnostic, RawDiagnostic, RawDiagnostics, Severity, check_size, quoted,
};
use hackbuild_formats::wrong_format;

use super::lexer::{is_word, split_token};
use super::{Chip, Part, Pin, Side, Wire};
use crate::MOST_PARTS;

const MOST_BITS: usize = 16;
const MOST_PINS: usize = 1_000;

type Parsed<'a, T> = Result<T, RawDiagnostic<'a>>;

/// Returns the chip and the warnings, or else the errors.
pub fn parse(text: &str) -> Result<(Chip, Vec<Diagnostic>), Vec<Diagnostic>> {
    check_size(text)?;
    let (token, rest) = split_token(text);
    let mut parser = Parser {
        text,
        last: &text[..0],
        token,
        rest,
        errors: RawDiagnostics::default(),
        warnings: RawDiagnostics::default(),
    };
    match parser.chip() {
        Ok(chip) if parser.errors.is_empty() => {
            return Ok((chip, parser.warnings.locate(Severity::Warning, text)));
        }
        Ok(_) => {}
        Err(error) => parser.errors.push(error),
    }
    Err(match wrong_format::error(text) {
        Some(cause) => vec![cause],
        None => parser.errors.locate(Severity::Error, text),
    })
}

struct Parser<'a> {
    text: &'a str,
    /// The token that was taken last, the next token, and the text after that.
    last: &'a str,
    token: &'a str,
    rest: &'a str,
    errors: RawDiagnostics<'a>,
    warnings: RawDiagnostics<'a>,
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> &'a str {
        self.last = self.token;
        (self.token, self.rest) = split_token(self.rest);
        self.last
    }

    /// Takes the next token if it is `wanted`, and returns whether it did.
    fn accept(&mut self, wanted: &str) -> bool {
        self.token == wanted && !self.take().is_empty()
    }

    fn start_of(&self, token: &str) -> usize {
        token.as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// Returns the span from `first` to the token that was taken last.
    fn span_from(&self, first: &str) -> Range<usize> {
        self.start_of(first)..self.start_of(self.last) + self.last.len()
    }

    fn unexpected(&self, wanted: &str) -> RawDiagnostic<'a> {
        match self.token {
            "" => RawDiagnostic::new(
                &self.last[self.last.len()..],
                format!("expected {wanted}, but the file ends"),
            ),
            token => RawDiagnostic::new(
                token,
                format!("expected {wanted}, but found {}", quoted(token)),
            ),
        }
    }

    fn missing(&self, symbol: &str) -> RawDiagnostic<'a> {
        let end = &self.last[self.last.len()..];
        RawDiagnostic::new(end, format!("`{symbol}` is missing here")).fix(end, symbol)
    }

    fn expect(&mut self, wanted: &'static str) -> Parsed<'a, ()> {
        match self.accept(wanted) {
            true => Ok(()),
            false => Err(self
                .unexpected(&format!("`{wanted}`"))
                .suggest(Some(wanted).filter(|word| is_word(word)))),
        }
    }

    fn warn(&mut self, at: &'a str, what: &str, replacement: Option<&str>) {
        let warning =
            RawDiagnostic::new(at, format!("the course's desktop simulator refuses {what}"));
        self.warnings.push(match replacement {
            Some(text) => warning.fix(at, text),
            None => warning,
        });
    }

    fn name(&mut self, what: &str) -> Parsed<'a, &'a str> {
        if !is_word(self.token)
            || self
                .token
                .starts_with(|c: char| c.is_ascii_digit() || ".-".contains(c))
        {
            let error = self.unexpected(what);
            return Err(match self.token {
                "0" => error.hint("write `false`").fix(self.token, "false"),
                "1" => error.hint("write `true`").fix(self.token, "true"),
                _ => error,
            });
        } else if self.token.contains('_') {
            self.warn(self.token, "an underscore in a name", None);
        }
        Ok(self.take())
    }

    fn chip(&mut self) -> Parsed<'a, Chip> {
        self.expect("CHIP")?;
        let name = self.name("the chip's name")?;
        let span = self.span_from(name);
        self.expect("{")?;
        let inputs = if self.accept("IN") {
            self.pins()?
        } else {
            Vec::new()
        };
        let outputs = if self.accept("OUT") {
            self.pins()?
        } else {
            Vec::new()
        };
        let built_in = self.accept("BUILTIN").then(|| self.token.to_owned());
        let mut parts = Vec::new();
        if built_in.is_none() {
            if self.token != "PARTS" {
                return Err(self.unexpected("`PARTS:`").suggest(["PARTS", "IN", "OUT"]));
            }
            let keyword = self.take();
            self.expect(":")?;
            let written = &self.text[self.span_from(keyword)];
            if written != "PARTS:" || is_word(self.rest_after(written)) {
                self.warn(
                    written,
                    "`PARTS:` with a space inside it, or with none after it",
                    Some("PARTS: "),
                );
            }
            parts = self.parts()?;
        }
        Ok(Chip {
            name: name.into(),
            span,
            inputs,
            outputs,
            built_in,
            parts,
        })
    }

    fn rest_after(&self, piece: &str) -> &'a str {
        &self.text[self.start_of(piece) + piece.len()..]
    }

    fn pins(&mut self) -> Parsed<'a, Vec<Pin>> {
        let mut pins = Vec::new();
        while !self.accept(";") {
            let name = self.name("the name of a pin")?;
            let width = match self.subscript(name)? {
                None => 1,
                Some((text, digits)) => digits
                    .parse()
                    .ok()
                    .filter(|width| (1..=MOST_BITS).contains(width))
                    .ok_or_else(|| {
                        RawDiagnostic::new(text, format!("a pin has 1 to {MOST_BITS} bits"))
                    })?,
            };
            if pins.len() == MOST_PINS {
                return Err(RawDiagnostic::new(
                    name,
                    format!("the list has more than {MOST_PINS} pins"),
                ));
            }
            pins.push(Pin {
                name: name.into(),
                width,
                span: self.span_from(name),
            });
            if !self.accept(",") && self.token != ";" {
                let is_last = matches!(self.token, "OUT" | "PARTS" | "BUILTIN");
                return Err(if is_word(self.token) {
                    self.missing(if is_last { ";" } else { "," })
                } else {
                    self.unexpected("`,` or `;`")
                });
            }
        }
        Ok(pins)
    }

    /// Returns the subscript after `name` as it is written, and its content without any spaces.
    fn subscript(&mut self, name: &'a str) -> Parsed<'a, Option<(&'a str, String)>> {
        if !self.accept("[") {
            return Ok(None);
        }
        let mut content = String::new();
        while is_word(self.token) {
            content += self.take();
        }
        self.expect("]")?;
        let written = &self.text[self.span_from(name)][name.len()..];
        if written.len() != content.len() + "[]".len() {
            self.warn(
                written,
                "a space before or inside a subscript",
                Some(&format!("[{content}]")),
            );
        }
        Ok(Some((written, content)))
    }

    /// After an error in a part, parsing goes on with the next part.
    fn parts(&mut self) -> Parsed<'a, Vec<Part>> {
        let mut parts = Vec::new();
        while !matches!(self.token, "}" | "") && !self.errors.is_full() {
            if parts.len() == MOST_PARTS {
                return Err(RawDiagnostic::new(
                    self.token,
                    format!("the chip has more than {MOST_PARTS} parts"),
                ));
            }
            match self.part() {
                Ok(part) => parts.push(part),
                Err(error) => {
                    self.errors.push(error);
                    while !matches!(self.token, "}" | "") && self.take() != ";" {}
                }
            }
        }
        if !self.accept("}") {
            return Err(self.missing("}"));
        } else if !self.token.is_empty() {
            return Err(RawDiagnostic::new(
                self.token,
                "only comments may follow the chip's `}`",
            ));
        }
        Ok(parts)
    }

    fn part(&mut self) -> Parsed<'a, Part> {
        let chip = self.name("the name of a part")?;
        let span = self.span_from(chip);
        self.expect("(")?;
        let mut wires = Vec::new();
        loop {
            let inner = self.side()?;
            self.expect("=")?;
            wires.push(Wire {
                inner,
                outer: self.side()?,
            });
            if wires.len() > MOST_PINS {
                return Err(RawDiagnostic::new(
                    chip,
                    format!("the part has more than {MOST_PINS} wires"),
                ));
            } else if self.accept(")") {
                break;
            } else if !self.accept(",") {
                return Err(match self.token {
                    ";" => self.missing(")"),
                    token if is_word(token) => self.missing(","),
                    _ => self.unexpected("`,` or `)`"),
                });
            } else if self.token == ")" {
                self.warn(self.last, "a comma before `)`", Some(""));
                self.take();
                break;
            }
        }
        if !self.accept(";") {
            self.errors.push(self.missing(";"));
        }
        Ok(Part {
            chip: chip.into(),
            span,
            wires,
        })
    }

    fn side(&mut self) -> Parsed<'a, Side> {
        let name = self.name("the name of a pin")?;
        let mut subscript = None;
        if let Some((written, content)) = self.subscript(name)? {
            let (first, last) = content.split_once("..").unwrap_or((&content, &content));
            subscript = Some(match [first, last].map(str::parse::<u8>) {
                [Ok(first), Ok(last)] if first <= last => usize::from(first)..usize::from(last) + 1,
                [Ok(first), Ok(last)] => {
                    let hint = format!("the lower bit comes first, as in `[{last}..{first}]`");
                    return Err(RawDiagnostic::new(written, "this range is reversed").hint(hint));
                }
                _ => {
                    return Err(RawDiagnostic::new(
                        written,
                        "a subscript looks like `[3]` or `[0..7]`",
                    ));
                }
            });
        }
        Ok(Side {
            name: name.into(),
            subscript,
            span: self.span_from(name),
        })
    }
}
