//! Parses the tokens of a script into statements. After an error, parsing resumes at the next
//! command, so that all errors are reported.

use super::argument::Vocabulary;
use super::lexer::{Lexer, Token, TokenKind};
use super::{ChipCommand, Command, Emulator, Place, Script, Statement, argument};
use crate::diagnostic::{RawDiagnostic, RawDiagnostics, quoted};
use crate::limits::{OUTPUT_ITEMS, SCRIPT_NESTING, SCRIPT_NODES};
use crate::lines::offset_in;

/// The name of each command, and the syntax of what follows the name.
const USAGE: [(&str, &str); 19] = [
    ("eval", ";"),
    ("tick", ";"),
    ("tock", ";"),
    ("ROM32K", " load FILE,"),
    ("load", " FILE,"),
    ("output-file", " FILE,"),
    ("compare-to", " FILE,"),
    ("output-list", " ITEM...;"),
    ("output", ";"),
    ("set", " VARIABLE VALUE,"),
    ("resetRam", ";"),
    ("ticktock", ";"),
    ("vmstep", ";"),
    ("repeat", " COUNT {"),
    ("while", " X OP Y {"),
    ("echo", " \"TEXT\";"),
    ("clear-echo", ";"),
    ("breakpoint", " VARIABLE VALUE,"),
    ("clear-breakpoints", ";"),
];

/// Parses a script. Also returns whether the script is interactive, which means that it has a
/// `repeat` with no count.
pub fn parse(text: &str, emulator: Emulator) -> Result<(Script, bool), RawDiagnostics<'_>> {
    let mut parser = Parser {
        text,
        vocabulary: Vocabulary {
            emulator,
            names: Default::default(),
        },
        tokens: Lexer::new(text),
        errors: RawDiagnostics::default(),
        nodes: 0,
        has_list: false,
        interactive: false,
        first_pause: None,
    };
    match parser.block(None, 0) {
        Ok(statements) if parser.errors.is_empty() => {
            let warning = |at| {
                let diagnostic = RawDiagnostic::new(
                    at,
                    "the course's desktop emulator stops at `!`, and compares no more",
                );
                diagnostic.hint("write `;`").fix(at, ";").into_warning(text)
            };
            let warnings = parser.first_pause.map(warning).into_iter().collect();
            return Ok((
                Script {
                    emulator,
                    statements,
                    names: parser.vocabulary.names.take(),
                    warnings,
                },
                parser.interactive,
            ));
        }
        Ok(_) => {}
        Err(fatal) => parser.errors.push(fatal),
    }
    Err(parser.errors)
}

struct Parser<'a> {
    text: &'a str,
    vocabulary: Vocabulary,
    tokens: Lexer<'a>,
    errors: RawDiagnostics<'a>,
    nodes: usize,
    has_list: bool,
    interactive: bool,
    /// The first `!` terminator, at which the desktop emulator pauses.
    first_pause: Option<&'a str>,
}

impl<'a> Parser<'a> {
    /// Parses the statements up to the `}` that matches `opener`, or up to the end of the text. An
    /// `Err` is a fatal error that ends the parse. Other errors are collected in `self.errors`.
    fn block(
        &mut self,
        opener: Option<&'a str>,
        depth: usize,
    ) -> Result<Vec<Statement>, RawDiagnostic<'a>> {
        let mut statements = Vec::new();
        while !self.errors.is_full() {
            let (words, end) = self.words();
            if let Some(end) = end
                && end.text == "!"
            {
                self.first_pause.get_or_insert(end.text);
            }
            let unended = words.last().map(|last| {
                let end = &last.text[last.text.len()..];
                RawDiagnostic::new(end, "this command does not end")
                    .hint("add `,` or `;`")
                    .fix(end, ";")
            });
            match (end.map(|end| (end.kind, end.text)), unended) {
                (Some((TokenKind::UnclosedComment, at)), _) => {
                    return Err(RawDiagnostic::new(&at[..2], "this comment is never closed"));
                }
                (Some((TokenKind::UnclosedQuote, at)), _) => self
                    .errors
                    .push(RawDiagnostic::new(at, "this string is never closed")),
                (Some((TokenKind::Open, at)), _) if depth == SCRIPT_NESTING => {
                    return Err(RawDiagnostic::new(
                        at,
                        format!("blocks nest deeper than {SCRIPT_NESTING}"),
                    ));
                }
                (Some((TokenKind::Open, at)), _) => {
                    let command = self
                        .loop_head(&words, at)
                        .map_err(|diagnostic| self.errors.push(diagnostic));
                    let inner = self.block(Some(at), depth + 1)?;
                    if let Ok(mut command) = command {
                        if let Command::Repeat(_, body) | Command::While(.., body) = &mut command {
                            *body = inner;
                        }
                        statements.push(self.statement(&words, command)?);
                    }
                }
                (Some((TokenKind::Terminator, at)), None) => {
                    let diagnostic = RawDiagnostic::new(at, format!("`{at}` ends no command"));
                    self.errors.push(
                        diagnostic
                            .hint("remove it; nothing follows `{` or `}`")
                            .fix(at, ""),
                    );
                }
                (Some((TokenKind::Terminator, _)), Some(_)) => {
                    match self.command(&words[0], &words[1..]) {
                        Ok(Some(command)) => statements.push(self.statement(&words, command)?),
                        Ok(None) => {}
                        Err(diagnostic) => self.errors.push(diagnostic),
                    }
                }
                (closer, unended) => {
                    if let Some(diagnostic) = unended {
                        self.errors.push(diagnostic);
                    }
                    match (opener, closer) {
                        (Some(at), None) => {
                            return Err(RawDiagnostic::new(at, "this `{` is never closed"));
                        }
                        (None, Some((_, at))) => self
                            .errors
                            .push(RawDiagnostic::new(at, "this `}` closes nothing")),
                        _ => break,
                    }
                }
            }
        }
        Ok(statements)
    }

    /// Returns the words of the next command, and the token after them. If there are too many
    /// words, only enough are kept to show that the limit is exceeded.
    fn words(&mut self) -> (Vec<Token<'a>>, Option<Token<'a>>) {
        let mut words = Vec::new();
        for token in self.tokens.by_ref() {
            if !token.is_argument() {
                return (words, Some(token));
            }
            words.truncate(OUTPUT_ITEMS + 1);
            words.push(token);
        }
        (words, None)
    }

    fn statement(
        &mut self,
        words: &[Token<'a>],
        command: Command,
    ) -> Result<Statement, RawDiagnostic<'a>> {
        self.nodes += 1 + if let Command::OutputList(items) = &command {
            items.len()
        } else {
            0
        };
        if self.nodes > SCRIPT_NODES {
            return Err(RawDiagnostic::new(
                words[0].text,
                format!("the script has more than {SCRIPT_NODES} commands and items"),
            ));
        }
        let first = words[0].place;
        let last = words
            .iter()
            .map(|word| word.place)
            .rfind(|place| place.line == first.line)
            .unwrap_or(first);
        Ok(Statement {
            place: Place {
                width: last.column + last.width - first.column,
                ..first
            },
            command,
        })
    }

    /// Parses the words before a `{` as a loop, whose body is left empty.
    fn loop_head(
        &mut self,
        words: &[Token<'a>],
        opener: &'a str,
    ) -> Result<Command, RawDiagnostic<'a>> {
        let Some((name, arguments)) = words.split_first() else {
            return Err(RawDiagnostic::new(
                opener,
                "a block needs `repeat` or `while` before it",
            ));
        };
        match (name.text, arguments) {
            ("repeat", []) => {
                self.interactive = true;
                Ok(Command::Repeat(0, Vec::new()))
            }
            ("repeat", [count]) => Ok(Command::Repeat(
                argument::count(count.content())?,
                Vec::new(),
            )),
            ("while", _) => {
                let (left, op, right) = argument::condition(
                    name.text,
                    arguments.iter().map(Token::content),
                    &self.vocabulary,
                )?;
                Ok(Command::While(left, op, right, Vec::new()))
            }
            _ => Err(misuse(name, arguments, self.vocabulary.emulator)),
        }
    }

    /// Parses a command that is not a loop. Returns `None` for a command that has no effect on the
    /// verdict.
    fn command(
        &mut self,
        name: &Token<'a>,
        arguments: &[Token<'a>],
    ) -> Result<Option<Command>, RawDiagnostic<'a>> {
        let is_for_chip = self.vocabulary.emulator == Emulator::Chip;
        Ok(Some(match (name.text, arguments) {
            ("eval", []) if is_for_chip => Command::Chip(ChipCommand::Eval),
            ("tick", []) if is_for_chip => Command::Chip(ChipCommand::Tick),
            ("tock", []) if is_for_chip => Command::Chip(ChipCommand::Tock),
            ("ROM32K", [load, file]) if is_for_chip && load.text == "load" => {
                Command::Chip(ChipCommand::LoadRom(file_name(file)?))
            }
            ("load", []) => Command::Load(None),
            ("load", [file]) => Command::Load(Some(file_name(file)?)),
            ("output-file", [file]) => Command::OutputFile(file_name(file)?),
            ("compare-to", [file]) => Command::CompareTo(file_name(file)?),
            ("output-list", [_, ..]) => {
                self.has_list = true;
                if arguments.len() > OUTPUT_ITEMS {
                    return Err(RawDiagnostic::new(
                        name.text,
                        format!("an output list has at most {OUTPUT_ITEMS} items"),
                    ));
                }
                if let Some([item, format]) = arguments
                    .array_windows()
                    .find(|[_, word]| word.text.starts_with('%'))
                {
                    let end = offset_in(self.text, item.text) + item.text.len();
                    let gap = &self.text[end..offset_in(self.text, format.text)];
                    let diagnostic =
                        RawDiagnostic::new(format.text, "there is a space before this format");
                    let diagnostic = diagnostic
                        .hint("a format follows its variable directly, as in `RAM[0]%D1.6.1`");
                    return Err(if item.text.contains('%') || !gap.trim().is_empty() {
                        diagnostic
                    } else {
                        diagnostic.fix(gap, "")
                    });
                }
                let items = arguments.iter().map(|word| {
                    argument::item(word.content(), &self.vocabulary)
                        .map_err(|diagnostic| run_on(arguments).unwrap_or(diagnostic))
                });
                Command::OutputList(items.collect::<Result<_, _>>()?)
            }
            ("output", []) if !self.has_list => {
                return Err(RawDiagnostic::new(
                    name.text,
                    "`output` comes before any `output-list`",
                ));
            }
            ("output", []) => Command::Output,
            ("set", [variable, value]) => {
                let (variable, value) =
                    argument::assignment(variable.content(), value.content(), &self.vocabulary)?;
                Command::Set(variable, value)
            }
            ("resetRam", []) if !is_for_chip => Command::ResetRam,
            ("ticktock", []) if self.vocabulary.emulator == Emulator::Cpu => Command::Tick,
            ("vmstep", []) if self.vocabulary.emulator == Emulator::Vm => Command::Tick,
            // The value of a VM's breakpoint may be the name of a function.
            ("breakpoint", [variable, _]) if self.vocabulary.emulator == Emulator::Vm => {
                return argument::variable(variable.content(), &self.vocabulary).map(|_| None);
            }
            ("breakpoint", [variable, value]) => {
                argument::variable(variable.content(), &self.vocabulary)?;
                return argument::value(value.content()).map(|_| None);
            }
            ("echo", [_]) | ("clear-echo" | "clear-breakpoints", []) => return Ok(None),
            _ => return Err(misuse(name, arguments, self.vocabulary.emulator)),
        }))
    }
}

fn file_name<'a>(word: &Token<'a>) -> Result<String, RawDiagnostic<'a>> {
    match word.content() {
        "" => Err(RawDiagnostic::new(word.text, "the file name is empty")),
        name => Ok(name.to_owned()),
    }
}

/// Returns the error for a command that is unknown, or that cannot take these arguments.
fn misuse<'a>(name: &Token<'a>, arguments: &[Token<'a>], emulator: Emulator) -> RawDiagnostic<'a> {
    let name = name.text;
    let unknown = RawDiagnostic::new(name, format!("unknown command {}", quoted(name)));
    match (name, emulator) {
        ("tick" | "tock" | "eval" | "vmstep", Emulator::Cpu) => {
            return unknown.hint("a CPU script runs an instruction with `ticktock`");
        }
        ("tick" | "tock" | "eval" | "ticktock", Emulator::Vm) => {
            return unknown.hint("a VM script runs a command with `vmstep`");
        }
        ("ticktock" | "vmstep" | "resetRam", Emulator::Chip) => {
            return unknown.hint("a chip's script has `eval`, `tick` and `tock`");
        }
        _ => {}
    }
    match USAGE.iter().find(|&&(known, _)| known == name) {
        Some((_, rest)) => run_on(arguments)
            .unwrap_or_else(|| RawDiagnostic::new(name, format!("expected `{name}{rest}`"))),
        None => unknown.suggest(USAGE.map(|(known, _)| known)),
    }
}

/// Returns an error if the name of a command occurs among `arguments`, which means that a
/// terminator was forgotten.
fn run_on<'a>(arguments: &[Token<'a>]) -> Option<RawDiagnostic<'a>> {
    let next = arguments
        .iter()
        .find(|word| USAGE.iter().any(|&(known, _)| known == word.text))?
        .text;
    Some(
        RawDiagnostic::new(next, format!("the command before `{next}` does not end"))
            .hint("add `,` or `;` after it"),
    )
}
