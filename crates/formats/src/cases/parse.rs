//! Parses the text of a case, which has the form `["NAME"] INPUTS => CHECKS`.

use std::collections::BTreeSet;

use super::expression::{self, STEPS};
use super::{Case, Check, Input};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::lines::offset_in;
use crate::manifest::{NameUse, Names, Reading, Subject, Target, comparison, number};
use crate::profile::Profile;
use crate::state::Variable;

const EXAMPLE: &str = "for example `.case \"six sevens\" R0 = 6, R1 = 7 => R2 == 42`";

/// Splits `text` into the case's name, if there is one, and the rest.
pub fn split_name(text: &str) -> Result<(Option<&str>, &str), RawDiagnostic<'_>> {
    if text.starts_with(['\'', '“', '”', '„', '‘']) {
        let quote = &text[..text.ceil_char_boundary(1)];
        let diagnostic = RawDiagnostic::new(quote, "a name stands between plain double quotes");
        return Err(diagnostic.hint(EXAMPLE));
    }
    let Some(rest) = text.strip_prefix('"') else {
        return Ok((None, text));
    };
    let Some((name, rest)) = rest.split_once('"') else {
        let diagnostic = RawDiagnostic::new(text, "the name has no closing `\"`");
        return Err(diagnostic.hint("a name cannot hold `//`"));
    };
    Ok((Some(name), rest.trim_start()))
}

pub fn parse<'a>(text: &'a str, profile: Profile, names: Names) -> Result<Case, RawDiagnostic<'a>> {
    let (_, rest) = split_name(text)?;
    let Some((inputs, checks)) = rest.split_once("=>") else {
        return Err(RawDiagnostic::new(rest, "expected `INPUTS => CHECKS`").hint(EXAMPLE));
    };
    if checks.trim().is_empty() {
        return Err(RawDiagnostic::new(checks, "the case checks nothing").hint(EXAMPLE));
    }
    let mut case = Case {
        inputs: Vec::new(),
        checks: Vec::new(),
    };
    let mut singles = BTreeSet::new();
    for item in items(inputs) {
        let input = input(item, profile, names)?;
        if !matches!(input.target, Target::Range(..))
            && !singles.insert(Variable::first_of(input.target))
        {
            return Err(RawDiagnostic::new(
                item,
                format!("{} is set twice", quoted(&input.name)),
            ));
        }
        case.inputs.push(input);
    }
    for item in items(checks) {
        case.checks.push(check(item, &case.inputs, names)?);
    }
    Ok(case)
}

/// Splits `list` at the commas that are outside parentheses.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let separates = move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth <= 0
    };
    list.split(separates)
        .map(str::trim)
        .filter(|_| !list.trim().is_empty())
}

/// Parses an input, which has the form `TARGET = VALUE` or `TARGET in FIRST..LAST`.
pub fn input<'a>(
    text: &'a str,
    profile: Profile,
    names: Names,
) -> Result<Input, RawDiagnostic<'a>> {
    let keyword = text.split_whitespace().skip(1).find(|word| *word == "in");
    let Some(sign) = text
        .matches("==")
        .next()
        .or(text.matches('=').next())
        .or(keyword)
    else {
        let diagnostic =
            RawDiagnostic::new(text, "expected `TARGET = VALUE` or `TARGET in FIRST..LAST`");
        return Err(diagnostic.hint("for example `R0 = 6` or `R0 in 0..180`"));
    };
    let start = offset_in(text, sign);
    let name = text[..start].trim_end();
    let values = text[start + sign.len()..].trim_start();
    let (target, plain_name) = Target::parse(name, names)?;
    let allowed = Subject {
        target,
        reading: Reading::Bits,
        name: plain_name,
    }
    .range(profile);
    let value = |text: &'a str| number(text.trim(), allowed.clone(), NameUse::Value, names);
    let values = match (sign, values.split_once("..")) {
        ("=", None) => value(values).map(|value| value..=value)?,
        ("in", Some((first, last))) => value(first)?..=value(last)?,
        ("in", None) => {
            return Err(RawDiagnostic::new(
                values,
                "expected a range such as `0..180`",
            ));
        }
        ("=", Some(_)) => {
            return Err(
                RawDiagnostic::new(sign, "a range follows `in`").hint("for example `R0 in 0..180`")
            );
        }
        _ => return Err(RawDiagnostic::new(sign, "an input is set with `=`").fix(sign, "=")),
    };
    if values.is_empty() {
        return Err(RawDiagnostic::new(
            text,
            format!(
                "the range is empty: {} is after {}",
                values.start(),
                values.end()
            ),
        ));
    }
    Ok(Input {
        target,
        name: name.into(),
        values,
    })
}

fn check<'a>(text: &'a str, inputs: &[Input], names: Names) -> Result<Check, RawDiagnostic<'a>> {
    let malformed = || {
        RawDiagnostic::new(text, "expected `TARGET OP EXPRESSION`")
            .hint("for example `R2 == old(R0) + 1`")
    };
    let (spelling, op, expected) = comparison(text)?.ok_or_else(malformed)?;
    if spelling.contains(['+', '-', '*', '/', '%', '&', '|']) || spelling.starts_with("old(") {
        return Err(
            RawDiagnostic::new(spelling, "a check starts with one target")
                .hint("put the arithmetic on the right"),
        );
    }
    let (target, reading) = if spelling == STEPS {
        (None, Reading::Unsigned)
    } else {
        let subject = Subject::parse(spelling, names)?;
        subject.check(op, spelling)?;
        (Some(subject.target), subject.reading)
    };
    let name = spelling
        .split_once('(')
        .map_or(spelling, |(_, inner)| inner.trim_end_matches(')').trim());
    let expected = expression::parse(expected, inputs, names)?;
    Ok(Check {
        written: text.into(),
        target,
        name: name.into(),
        reading,
        op,
        expected,
    })
}
