//! Assertions about the final state of the machine: their parts, which combinations of parts are
//! legal, and how they are shown in a report.

use std::ops::RangeInclusive;

use crate::diagnostic::{RawDiagnostic, quoted};
use crate::integer;
use crate::limits::TARGET_BYTES;
use crate::profile::{MEMORY_WORDS, Profile};
use crate::symbol::{is_symbol, register};

const LAST_ADDRESS: i64 = MEMORY_WORDS as i64 - 1;

/// The register or the cells that an assertion or a check is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    A,
    D,
    Pc,
    Ram(u16),
    /// Every cell from the first address to the last, inclusive.
    Range(u16, u16),
}

pub const TARGETS: &str = "the targets are A, D, PC, R0..R15, a variable, RAM[i] and RAM[a..b]";

/// The role in which an assertion uses a symbol.
#[derive(Clone, Copy, PartialEq)]
pub enum NameUse {
    Cell,
    /// The last cell of a range.
    LastCell,
    Value,
}

/// Resolves a symbol to the number that it stands for.
pub(crate) type Names<'n> = &'n dyn for<'a> Fn(&'a str, NameUse) -> Result<i64, RawDiagnostic<'a>>;

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Op {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Op {
    pub const ALL: [Self; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Le, Self::Gt, Self::Ge];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        }
    }

    pub(super) fn manifest_symbol(self) -> &'static str {
        if self == Self::Eq { "=" } else { self.symbol() }
    }
}

/// How the word in the target is interpreted. Equality compares bits, and the ordering comparisons
/// need a signed or an unsigned number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Bits,
    Signed,
    Unsigned,
}

impl Reading {
    /// Returns the name of the function that selects this reading in a source, as in `signed(D)`.
    pub(super) fn wrapper(self) -> Option<&'static str> {
        match self {
            Self::Bits => None,
            Self::Signed => Some("signed"),
            Self::Unsigned => Some("unsigned"),
        }
    }

    pub(crate) fn of_wrapper(name: &str) -> Option<Self> {
        [Self::Signed, Self::Unsigned]
            .into_iter()
            .find(|reading| reading.wrapper() == Some(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assertion {
    pub target: Target,
    pub reading: Reading,
    pub op: Op,
    /// The value that the target is compared with. It can be negative only under `Reading::Signed`.
    pub value: i64,
    pub line: u32,
    /// The canonical name of the target. `R2` and `RAM[2]` are the same target, but each keeps its
    /// own name.
    pub name: String,
    /// The target and its wrapper as the source spells them, if that differs from the canonical
    /// spelling.
    pub display_target: Option<String>,
}

impl Assertion {
    /// Parses `TARGET OP N` from its three parts. `spelling` is the target as the source spells it.
    pub(crate) fn parse<'a>(
        spelling: &'a str,
        op: Op,
        value: &'a str,
        line: u32,
        profile: Profile,
        names: Names,
    ) -> Result<Self, RawDiagnostic<'a>> {
        let subject = Subject::parse(spelling, names)?;
        subject.check(op, spelling)?;
        let value = number(value, subject.range(profile), NameUse::Value, names)?;
        let value = if subject.reading == Reading::Bits {
            value & i64::from(profile.word_mask())
        } else {
            value
        };
        let display_target = if spelling == subject.spelling() {
            None
        } else {
            Some(spelling.to_owned())
        };
        let Subject {
            target,
            reading,
            name,
        } = subject;
        Ok(Self {
            target,
            reading,
            op,
            value,
            line,
            name,
            display_target,
        })
    }

    /// Returns the target and its wrapper as the source spells them.
    pub fn spelling(&self) -> String {
        self.display_target
            .clone()
            .unwrap_or_else(|| wrapped(self.reading, &self.name))
    }

    /// Returns the text of the assertion, with its value in decimal.
    pub fn claim(&self, profile: Profile) -> String {
        let value = if self.reading == Reading::Bits {
            profile.signed(self.value as u32).into()
        } else {
            self.value
        };
        format!("{} {} {value}", self.spelling(), self.op.symbol())
    }

    /// Returns the message for a failure of this assertion. An executable prints this message, and
    /// a verdict has it as its `message`. Users' scripts rely on the exact wording.
    pub fn failure(&self, profile: Profile) -> String {
        let value = self.found(profile, self.value as u32);
        format!(
            "assertion {} {} {value} from source line {} failed",
            self.spelling(),
            self.op.symbol(),
            self.line
        )
    }

    /// Formats a value of the target in the way that the assertion reads the target.
    pub fn found(&self, profile: Profile, bits: u32) -> String {
        let bits = bits & profile.word_mask();
        match self.reading {
            Reading::Bits if self.target == Target::Pc => format!("0b{bits:015b}"),
            Reading::Bits => profile.hex(bits),
            Reading::Signed => profile.signed(bits).to_string(),
            Reading::Unsigned => bits.to_string(),
        }
    }
}

impl Target {
    /// Parses a target. Also returns the target's canonical name, in which symbols are replaced by
    /// addresses.
    pub(crate) fn parse<'a>(
        text: &'a str,
        names: Names,
    ) -> Result<(Self, String), RawDiagnostic<'a>> {
        let address = |text, wanted| {
            number(trim(text), 0..=LAST_ADDRESS, wanted, names).map(|address| address as u16)
        };
        let index = text
            .strip_prefix("RAM")
            .and_then(|rest| trim(rest).strip_prefix('[')?.strip_suffix(']'));
        let cell = match (text, index) {
            ("A", _) => return Ok((Self::A, text.into())),
            ("D", _) => return Ok((Self::D, text.into())),
            ("PC", _) => return Ok((Self::Pc, text.into())),
            (_, Some(index)) => match index.split_once("..") {
                Some((first, last)) => {
                    let first = address(first, NameUse::Cell)?;
                    let last = address(last, NameUse::LastCell)?;
                    if first > last {
                        return Err(RawDiagnostic::new(
                            index,
                            format!("the range is empty: {first} is after {last}"),
                        ));
                    }
                    return Ok((Self::Range(first, last), format!("RAM[{first}..{last}]")));
                }
                None => address(index, NameUse::Cell)?,
            },
            _ => match register(text) {
                Some(number) => return Ok((Self::Ram(number), text.into())),
                None if is_symbol(text) => address(text, NameUse::Cell)?,
                None => {
                    let diagnostic =
                        RawDiagnostic::new(text, format!("unknown target {}", quoted(text)));
                    return Err(diagnostic.hint(TARGETS));
                }
            },
        };
        Ok((Self::Ram(cell), format!("RAM[{cell}]")))
    }
}

/// Splits `text` into the left side, the comparison operator and the right side. Returns `None` if
/// there is no operator.
pub(crate) fn comparison(text: &str) -> Result<Option<(&str, Op, &str)>, RawDiagnostic<'_>> {
    const SIGNS: [char; 4] = ['=', '!', '<', '>'];
    let Some(start) = text.find(SIGNS).filter(|&start| start > 0) else {
        return Ok(None);
    };
    let value = text[start..].trim_start_matches(SIGNS);
    let symbol = &text[start..text.len() - value.len()];
    let Some(op) = Op::ALL.into_iter().find(|op| op.symbol() == symbol) else {
        let diagnostic =
            RawDiagnostic::new(symbol, format!("unknown comparison {}", quoted(symbol)));
        let diagnostic = diagnostic.hint(format!(
            "the comparisons are {}",
            Op::ALL.map(Op::symbol).join(" ")
        ));
        return Err(if symbol == "=" {
            diagnostic.fix(symbol, "==")
        } else {
            diagnostic
        });
    };
    Ok(Some((text[..start].trim_end(), op, value.trim_start())))
}

/// Parses an integer or a symbol, whose value must be in `range`.
pub(crate) fn number<'a>(
    text: &'a str,
    range: RangeInclusive<i64>,
    wanted: NameUse,
    names: Names,
) -> Result<i64, RawDiagnostic<'a>> {
    let what = if wanted == NameUse::Value {
        "the value"
    } else {
        "a RAM address"
    };
    if !is_symbol(text) {
        return integer::parse(text, range, what);
    }
    let value = names(text, wanted)?;
    let message = || {
        format!(
            "{} is {value}, but {what} must be in {}..{}",
            quoted(text),
            range.start(),
            range.end()
        )
    };
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(RawDiagnostic::new(text, message()))
    }
}

/// The left side of an assertion.
#[derive(PartialEq)]
pub(crate) struct Subject {
    pub target: Target,
    pub reading: Reading,
    pub name: String,
}

impl Subject {
    pub fn parse<'a>(spelling: &'a str, names: Names) -> Result<Self, RawDiagnostic<'a>> {
        if spelling.len() > TARGET_BYTES {
            return Err(RawDiagnostic::new(
                spelling,
                format!("the target is longer than {TARGET_BYTES} bytes"),
            ));
        }
        let (reading, inner) = match spelling
            .strip_suffix(')')
            .and_then(|open| open.split_once('('))
        {
            None => (Reading::Bits, spelling),
            Some((wrapper, inner)) => {
                let wrapper = trim(wrapper);
                let unknown = || {
                    RawDiagnostic::new(wrapper, format!("unknown wrapper {}", quoted(wrapper)))
                        .hint("the wrappers are `signed(...)` and `unsigned(...)`")
                };
                (
                    Reading::of_wrapper(wrapper).ok_or_else(unknown)?,
                    trim(inner),
                )
            }
        };
        let (target, name) = Target::parse(inner, names)?;
        Ok(Self {
            target,
            reading,
            name,
        })
    }

    pub fn spelling(&self) -> String {
        wrapped(self.reading, &self.name)
    }

    /// Checks that `op` can be applied to this subject. An error points at `at`.
    pub fn check<'a>(&self, op: Op, at: &'a str) -> Result<(), RawDiagnostic<'a>> {
        let unwrapped = at
            .strip_suffix(')')
            .and_then(|open| open.split_once('('))
            .map(|(_, inner)| trim(inner));
        let name = unwrapped.unwrap_or(at);
        let symbol = op.symbol();
        let (message, hint) = match (self.reading, matches!(op, Op::Eq | Op::Ne)) {
            (Reading::Signed | Reading::Unsigned, true) => (
                format!("`{symbol}` compares bits and takes no wrapper"),
                format!("write `{name}` alone"),
            ),
            (Reading::Bits | Reading::Signed, false) if self.target == Target::Pc => (
                format!("`{symbol}` can only read PC as unsigned"),
                "write `unsigned(PC)`".to_owned(),
            ),
            (Reading::Bits, false) => (
                format!("`{symbol}` needs to know whether {name} is signed"),
                format!("write `signed({name})` or `unsigned({name})`"),
            ),
            _ => return Ok(()),
        };
        Err(RawDiagnostic::new(at, message).hint(hint))
    }

    /// Returns the values that a source may compare this subject with.
    pub fn range(&self, profile: Profile) -> RangeInclusive<i64> {
        let (least, most) = integer::word_range(profile).into_inner();
        match self.reading {
            _ if self.target == Target::Pc => 0..=LAST_ADDRESS,
            Reading::Bits => least..=most,
            Reading::Signed => least..=-least - 1,
            Reading::Unsigned => 0..=most,
        }
    }
}

fn wrapped(reading: Reading, name: &str) -> String {
    reading
        .wrapper()
        .map_or_else(|| name.to_owned(), |wrapper| format!("{wrapper}({name})"))
}

/// Trims only spaces and tabs. The spelling of a target ends up in messages and in the driver,
/// where other whitespace could end a line, so other whitespace must cause an error.
fn trim(text: &str) -> &str {
    text.trim_matches([' ', '\t'])
}
