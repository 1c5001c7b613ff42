//! The names in a download from Brightspace.
//!
//! Each attempt is a folder such as `101-777 - Ada King - Jan 31, 2027 1159 PM`, or that name is
//! the prefix of each file, followed by ` - Mult.asm`. `101` is the student's number, and `777` is
//! the assignment's.

use chrono::NaiveDateTime;

use super::archive;
use super::label::{Attempt, Label, Platform, is_number};

pub fn label(name: &str) -> Option<Label<'_>> {
    let (numbers, rest) = name.split_once(" - ")?;
    let (user, assignment) = numbers.split_once('-')?;
    if !is_number(user) || !is_number(assignment) {
        return None;
    }
    // A name can have a dash in it too, and some sites write no space between the name and the
    // dash that follows it.
    rest.match_indices("- ").find_map(|(at, dash)| {
        let after = &rest[at + dash.len()..];
        let (date, own) = match after.split_once(" - ") {
            Some(parts) => parts,
            None => (
                archive::split_name(after).map_or(after, |(stem, _)| stem),
                "",
            ),
        };
        if !may_be_date(date) {
            return None;
        }
        Some(Label {
            student: rest[..at].trim_end(),
            platform: Platform::Brightspace { user },
            name: own.into(),
            attempt: Attempt {
                date: parse_date(date),
                ..Attempt::default()
            },
        })
    })
}

/// In any language, a date has a year and at least two more numbers.
fn may_be_date(text: &str) -> bool {
    let numbers = || {
        text.split(|c: char| !c.is_ascii_digit())
            .filter(|number| !number.is_empty())
    };
    numbers().count() >= 3 && numbers().any(|number| number.len() == 4 && number.starts_with("20"))
}

/// Returns `None` unless the month has its English name or the year comes first. Any other order of
/// numbers would need a guess.
fn parse_date(text: &str) -> Option<NaiveDateTime> {
    // A file name cannot have the time's colon in it, so the colon is absent or has been replaced.
    let text = text.replace([':', '_', ',', '.'], "");
    let mut words: Vec<_> = text.split_whitespace().map(str::to_owned).collect();
    let time = words.iter_mut().rfind(|word| is_number(word))?;
    *time = format!("{time:0>4}");
    let text = words.join(" ");
    for day in ["%B %d %Y", "%d %B %Y", "%Y-%m-%d"] {
        for time in ["%I%M %p", "%H%M"] {
            if let Ok(date) = NaiveDateTime::parse_from_str(&text, &format!("{day} {time}")) {
                return Some(date);
            }
        }
    }
    None
}
