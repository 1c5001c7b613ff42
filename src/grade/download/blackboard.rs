//! The names in a download from Blackboard.
//!
//! Each attempt has a receipt, `HW4_ada_attempt_2027-01-31-23-59-00.txt`, and a file such as
//! `HW4_ada_attempt_2027-01-31-23-59-00_Mult.asm` for each upload. `ada` is the student's login.

use chrono::NaiveDateTime;

use super::Item;
use super::archive::{self, Member};
use super::label::{Attempt, Label, Platform};
use super::{Contents, Place};

/// The label's `student` has the assignment's name before the login, until [`find_logins`] has run.
pub fn label(name: &str) -> Option<Label<'_>> {
    name.match_indices("_attempt_").find_map(|(at, marker)| {
        let after = &name[at + marker.len()..];
        let (date, rest) = NaiveDateTime::parse_and_remainder(after, "%Y-%m-%d-%H-%M-%S").ok()?;
        let is_receipt = rest == ".txt";
        let is_whole_attempt =
            rest.is_empty() || archive::split_name(rest).is_some_and(|(stem, _)| stem.is_empty());
        let own = if is_receipt || is_whole_attempt {
            ""
        } else {
            rest.strip_prefix('_')?
        };
        Some(Label {
            student: &name[..at],
            platform: Platform::Blackboard { is_receipt },
            name: own.into(),
            attempt: Attempt {
                date: Some(date),
                ..Attempt::default()
            },
        })
    })
}

/// Removes the assignment's name from each student's name. Both can have underscores in them. The
/// assignment's name is therefore what a receipt shows it to be, or else what all the names start
/// with.
pub fn find_logins(items: &mut [Item], contents: &[Contents]) {
    let is_own = |item: &Item| matches!(item.label.platform, Platform::Blackboard { .. });
    let Some(first) = items.iter().find(|item| is_own(item)) else {
        return;
    };
    let is_shared = |prefix: &&str| {
        let mut own_items = items.iter().filter(|item| is_own(item));
        own_items.all(|item| item.label.student.starts_with(prefix))
    };
    let name = first.label.student;
    let longest_shared = name
        .rmatch_indices('_')
        .map(|(at, _)| &name[..=at])
        .find(is_shared);
    let from_receipt = items.iter().zip(contents).find_map(|(item, contents)| {
        let login = login_in_receipt(item, contents)?;
        item.label.student.strip_suffix(&login)
    });
    let Some(prefix) = from_receipt.filter(is_shared).or(longest_shared) else {
        return;
    };
    for item in items.iter_mut().filter(|item| is_own(item)) {
        item.label.student = &item.label.student[prefix.len()..];
    }
}

/// The first line of a receipt is `Name: Ada King (ada)`, in the language of the course.
fn login_in_receipt(item: &Item, contents: &Contents) -> Option<String> {
    let [(_, Place::Listed(Member::File(file)))] = &contents[..] else {
        return None;
    };
    if !is_receipt(item) {
        return None;
    }
    let receipt = file.read().ok()?;
    let text = receipt.text();
    let (_, login) = text.lines().next()?.trim().rsplit_once('(')?;
    Some(login.strip_suffix(')')?.into())
}

pub fn is_receipt(item: &Item) -> bool {
    item.label.platform == Platform::Blackboard { is_receipt: true }
}
