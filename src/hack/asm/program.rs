//! The pass over a source: each line becomes words, a label or a part of the manifest.

use super::annotate::{self, Line, Part};
use super::comments::{self, Blanked};
use super::hackplus::{self, Step};
use super::operand::{self, Operand, Role};
use super::symbols::Symbols;
use super::{compute, directive};
use crate::hack::diagnostic::{Complaint, Complaints, check_length};
use crate::hack::encoding::Compute;
use crate::hack::lines::{lines, offset_in};
use crate::hack::manifest::Manifest;
use crate::hack::profile::MEMORY_WORDS;
use crate::hack::source_map::SourceMap;

pub struct Program {
    pub manifest: Manifest,
    pub words: Vec<u32>,
    /// Empty under `Comments::None`.
    pub comments: Vec<Option<String>>,
    pub map: SourceMap,
}

impl Program {
    /// The program with its warnings, or the errors. Both point into `blanked`.
    pub fn read<'a>(
        source: &'a str,
        blanked: &'a Blanked,
        manifest: Manifest,
    ) -> Result<(Self, Complaints<'a>), Complaints<'a>> {
        let program = Self { manifest, words: Vec::new(), comments: Vec::new(), map: SourceMap::default() };
        let mut reader = Reader { program, symbols: Symbols::new(), extended: false, overflowed: false };
        let mut errors = Complaints::default();
        let written = |part: &str| &source[offset_in(&blanked.text, part)..][..part.len()];
        for (number, text) in (1..).zip(lines(&blanked.text)) {
            let (code, remark) = comments::split(text);
            let result = check_length(text).and_then(|()| match code {
                "" => Ok(()),
                _ => reader.statement(code, Line { number, text: written(text), code: written(code), remark }),
            });
            if let Err(complaint) = result {
                errors.push(complaint);
                if errors.is_full() {
                    break;
                }
            }
        }
        if let Some(start) = blanked.unclosed {
            errors.push(
                Complaint::new(&blanked.text[start..start + 2], "this comment is never closed")
                    .hint("end it with `*/`"),
            );
        }

        let Reader { mut program, mut symbols, extended, overflowed } = reader;
        let redefinitions = std::mem::take(&mut symbols.redefinitions);
        let (unresolved, mut warnings) = symbols.resolve(&mut program.words, program.manifest.profile);
        if !overflowed {
            errors.merge(unresolved);
        }
        // The course's tools let the last definition win, and people's files rely on it. A file that those tools
        // cannot read has no such excuse.
        if extended { &mut errors } else { &mut warnings }.merge(redefinitions);
        if errors.is_empty() { Ok((program, warnings)) } else { Err(errors) }
    }
}

struct Reader<'a> {
    program: Program,
    symbols: Symbols<'a>,
    /// Whether there was a directive or a Hack+ line.
    extended: bool,
    overflowed: bool,
}

impl<'a> Reader<'a> {
    fn statement(&mut self, code: &'a str, line: Line) -> Result<(), Complaint<'a>> {
        let profile = self.program.manifest.profile;
        let had_room = !self.overflowed;
        if let Some(text) = code.strip_prefix('@') {
            self.load(operand::parse(text.trim_start(), Role::Value, profile)?, Role::Value, line, None);
        } else if code.starts_with('(') {
            self.symbols.label(code, self.address(), line.number)?;
        } else if code.starts_with('.') {
            self.extended = true;
            if let Some(word) = directive::apply(code, line.number, &mut self.program.manifest)? {
                self.emit(word, line, None);
            }
        } else if let Some(instruction) = compute::parse(code) {
            self.compute(instruction, line, None);
        } else {
            let steps = hackplus::lower(code, profile)?.ok_or_else(|| compute::explain(code))?;
            self.extended = true;
            self.lowered(&steps, code, line);
        }
        if had_room && self.overflowed {
            return Err(Complaint::new(code, format!("the program does not fit the {MEMORY_WORDS} words of ROM")));
        }
        Ok(())
    }

    fn lowered(&mut self, steps: &[Step<'a>], code: &'a str, line: Line) {
        for (index, step) in (1..).zip(steps) {
            let part = |text| Some(Part { index, count: steps.len(), text });
            match *step {
                Step::Load { text, operand, role } => self.load(operand, role, line, part(&format!("@{text}"))),
                Step::Compute(text) => {
                    self.compute(compute::parse(text).expect("lowerings hold legal instructions"), line, part(text));
                }
                Step::Halt => {
                    let (address, halts) = (self.address(), &mut self.program.manifest.halts);
                    let label = format!("__HACKPLUS_HALT_{}", halts.len());
                    halts.push(address as u16);
                    self.emit(address as u32, line, part(&format!("@{label}")));
                    self.symbols.define(label.into(), code, address, line.number);
                }
            }
        }
    }

    fn load(&mut self, operand: Operand<'a>, role: Role, line: Line, part: Option<Part>) {
        match operand {
            Operand::Number(number) => self.emit(number, line, part),
            Operand::Symbol(name) => {
                self.emit(0, line, part);
                if !self.overflowed {
                    self.symbols.refer(name, self.address() - 1, role);
                }
            }
        }
    }

    fn compute(&mut self, instruction: Compute, line: Line, part: Option<Part>) {
        if instruction.jump != 0 {
            self.symbols.jump_at(self.address());
        }
        self.emit(instruction.word(self.program.manifest.profile), line, part);
    }

    /// Words past the end of ROM are dropped: the rest of the file is then read only for its errors.
    fn emit(&mut self, word: u32, line: Line, part: Option<Part>) {
        let address = self.address();
        if address == MEMORY_WORDS {
            self.overflowed = true;
            return;
        }
        let program = &mut self.program;
        program.words.push(word);
        program.map.push(line.number);
        program.comments.extend(annotate::word(program.manifest.comments, address, line, part).map(Some));
    }

    fn address(&self) -> usize {
        self.program.words.len()
    }
}
