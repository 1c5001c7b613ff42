//! Checks the names that look like Canvas's against the rest of the download.
//!
//! A teacher's own `cs101_2024_10001_cy.zip` has the same shape as Canvas's
//! `kingada_12_3456_work.zip`. If such a name were read as Canvas's, the whole class would become
//! one student called `cs101`.

use std::collections::{BTreeMap, BTreeSet};

use crate::grade::download::Item;
use crate::grade::download::archive::is_archive;
use crate::grade::download::label::{ANONYMOUS_PREFIX, Label, Platform, Repeat, split_repeat};

impl Item<'_> {
    fn upload(&self) -> u64 {
        if let Platform::Canvas { upload, .. } = self.label.platform {
            upload
        } else {
            0
        }
    }

    fn holds_files(&self) -> bool {
        self.is_folder || is_archive(self.name)
    }

    /// The name of the file without what Canvas added for a later attempt.
    fn first_name(&self) -> String {
        if self.holds_files() && self.label.attempt.repeat != Repeat::First {
            split_repeat(&self.label.name, 0).0
        } else {
            self.label.name.clone()
        }
    }

    /// Makes the item a hand-in of its own, under its whole name.
    fn separate(&mut self) {
        let label = Label::plain(self.name, self.is_folder);
        let loose = || Label {
            student: self.name,
            platform: Platform::None,
            ..self.label.clone()
        };
        self.label = label.unwrap_or_else(loose);
    }
}

/// Relabels the items for which there is no evidence that they are one student's uploads to Canvas.
pub fn verify(items: &mut [Item]) {
    let mut groups = BTreeMap::<_, Vec<&mut Item>>::new();
    let mut names_by_user = BTreeMap::<_, BTreeSet<_>>::new();
    for item in items {
        if let Platform::Canvas { user, .. } = item.label.platform {
            names_by_user
                .entry(user)
                .or_default()
                .insert(item.label.student);
            groups
                .entry((item.label.student, user))
                .or_default()
                .push(item);
        }
    }
    for group in groups.values_mut() {
        keep_true_attempts(group);
    }
    let has_trait_of_canvas =
        |item: &&mut Item| !item.holds_files() || item.label.attempt != Default::default();
    let is_from_canvas = groups
        .values()
        .any(|group| !may_be_several(group) && group.iter().any(has_trait_of_canvas));

    for ((student, user), mut group) in groups {
        // A teacher's own names do not look like those of anonymous grading.
        if student.strip_prefix(ANONYMOUS_PREFIX) == Some(user) {
            continue;
        }
        // Canvas gives each student a number of their own, and it makes no folders.
        let has_shared_number = names_by_user[user].len() > 1;
        let is_like_a_code = student.contains(|c: char| c.is_ascii_digit());
        let has_folder = group.iter().any(|item| item.is_folder);
        let is_several = may_be_several(&group);
        let is_refuted = (has_shared_number && group.iter().all(|item| item.holds_files()))
            || (has_folder && (is_several || is_like_a_code));
        let is_unconfirmed = is_several && (!is_from_canvas || is_like_a_code || has_shared_number);
        if !is_refuted && !is_unconfirmed {
            continue;
        }
        for item in &mut group {
            item.separate();
            if !is_refuted {
                item.doubt = Some(format!(
                    "the files named {student}_{user}_… are graded separately, because nothing shows that they are one \
                     student's; if they are, put them in one folder"
                ));
            }
        }
    }
}

/// Whether items with the same name and number could be the hand-ins of several students. That is
/// so if two of them are archives or folders, or have the same name, and neither is a later
/// attempt.
fn may_be_several(group: &[&mut Item]) -> bool {
    let mut uploads = BTreeMap::new();
    group.iter().any(|item| {
        let name = if item.holds_files() {
            ""
        } else {
            &item.label.name
        };
        // An archive and the folder that it was unpacked into have the same upload number.
        *uploads
            .entry((name, item.label.attempt))
            .or_insert(item.upload())
            != item.upload()
    })
}

/// Ignores each `-N` suffix that the student chose, because such a suffix does not count attempts.
fn keep_true_attempts(group: &mut [&mut Item]) {
    for index in 0..group.len() {
        let item = &group[index];
        let attempt = item.label.attempt;
        if !matches!(attempt.repeat, Repeat::Numbered(_)) {
            continue;
        }
        let first_name = item.first_name();
        let has_first_attempt =
            !item.holds_files() || group.iter().any(|other| other.label.name == first_name);
        let is_contradicted = group.iter().any(|other| {
            let may_be_the_same_work =
                other.label.name == first_name || other.holds_files() || item.holds_files();
            may_be_the_same_work && other.label.attempt < attempt && other.upload() > item.upload()
        });
        if !has_first_attempt || is_contradicted {
            group[index].label.attempt.repeat = Repeat::First;
        }
    }
}
