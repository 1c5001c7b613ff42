//! The lines that start with a dot.

use crate::hack::diagnostic::{Complaint, quoted, similar};
use crate::hack::integer;
use crate::hack::limits::{ASSERTIONS, STEPS};
use crate::hack::manifest::{Assertion, LimitOrigin, Manifest, Op, is_storable};
use crate::hack::profile::Profile;

pub const DESCRIPTION: &str = ".description";
const MAX_STEPS: &str = ".max_steps";
const ASSERT: &str = ".assert";
const WORD: &str = ".word";
const NAMES: [&str; 4] = [DESCRIPTION, MAX_STEPS, ASSERT, WORD];

/// A directive's name, and the rest of its line.
pub fn split(code: &str) -> (&str, &str) {
    let (name, rest) = code.split_at(code.find(char::is_whitespace).unwrap_or(code.len()));
    (name, rest.trim())
}

/// Whether `name` is `.assert`, or an attempt at it.
pub fn resembles_assert(name: &str) -> bool {
    name.starts_with(ASSERT) || similar(name, NAMES) == Some(ASSERT)
}

/// Records what the directive says in `manifest`. `.word` returns its word instead.
pub fn apply<'a>(code: &'a str, line: u32, manifest: &mut Manifest) -> Result<Option<u32>, Complaint<'a>> {
    let (name, rest) = split(code);
    let profile = manifest.profile;
    let repeated = || Complaint::new(name, format!("a second `{name}`")).hint("a file has at most one");
    match name {
        DESCRIPTION if manifest.description.is_some() => return Err(repeated()),
        DESCRIPTION => manifest.description = Some(description(rest)?),
        MAX_STEPS if manifest.limit_origin == LimitOrigin::Source => return Err(repeated()),
        MAX_STEPS => {
            manifest.limit_origin = LimitOrigin::Source;
            manifest.max_steps = integer::parse(rest, 1..=STEPS as i64, "the step limit")? as u64;
        }
        ASSERT => {
            manifest.assertions.push(assertion(rest, line, profile)?);
            if manifest.assertions.len() == ASSERTIONS + 1 {
                return Err(Complaint::new(name, format!("more than {ASSERTIONS} assertions")));
            }
        }
        WORD => {
            let value = integer::parse(rest, integer::word_range(profile), "the word")?;
            return Ok(Some(value as u32 & profile.word_mask()));
        }
        _ => {
            let complaint = Complaint::new(name, format!("unknown directive {}", quoted(name)));
            return Err(complaint.hint(format!("the directives are {}", NAMES.join(", "))).suggest(NAMES));
        }
    }
    Ok(None)
}

fn description(text: &str) -> Result<String, Complaint<'_>> {
    if let Some(control) = text.matches(|c| !is_storable(c)).next() {
        return Err(Complaint::new(
            control,
            format!("a description cannot hold the control character {}", quoted(control)),
        ));
    }
    if text.is_empty() {
        return Err(Complaint::new(text, "the description is missing"));
    }
    Ok(text.to_owned())
}

fn assertion(text: &str, line: u32, profile: Profile) -> Result<Assertion, Complaint<'_>> {
    const SIGNS: [char; 4] = ['=', '!', '<', '>'];
    let Some(start) = text.find(SIGNS).filter(|&start| start > 0) else {
        return Err(Complaint::new(text, "expected `TARGET OP N`").hint("for example `.assert R0 == 42`"));
    };
    let value = text[start..].trim_start_matches(SIGNS);
    let symbol = &text[start..text.len() - value.len()];
    let Some(op) = Op::ALL.into_iter().find(|op| op.symbol() == symbol) else {
        let complaint = Complaint::new(symbol, format!("unknown comparison {}", quoted(symbol)));
        return Err(complaint.hint(format!("the comparisons are {}", Op::ALL.map(Op::symbol).join(" "))));
    };
    Assertion::parse(text[..start].trim_end(), op, value.trim_start(), line, profile)
}
