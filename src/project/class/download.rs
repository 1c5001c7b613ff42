//! From what a course platform lets a teacher download, to a hand-in for each student.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::path::Path;

use super::hand_in::{HandIn, Part, Place};
use super::stored::{Stored, Unzipped, is_clutter, zip_stem};
use crate::project::passed_over::listed;

/// In a zip that holds the whole class.
const MOST_ENTRIES: usize = 1_000_000;

/// What the name of a file or a folder at the top of a download says.
#[derive(Debug, PartialEq)]
pub(super) struct Label<'a> {
    pub student: &'a str,
    /// The platform's number for the student.
    pub number: Option<&'a str>,
    /// The student's own name for it. Empty if it stands for the whole hand-in.
    pub name: String,
    pub attempt: Attempt,
}

/// Of two, the greater was handed in later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Attempt {
    pub is_late: bool,
    /// How often a file of its name has been handed in before.
    pub number: u32,
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `None` for a loose file that is nobody's.
pub(super) fn label(name: &str, is_folder: bool) -> Option<Label<'_>> {
    let plain = || {
        let student = if is_folder { name } else { zip_stem(name)? };
        Some(Label { student, number: None, name: String::new(), attempt: Attempt::default() })
    };
    moodle(name).or_else(|| canvas(name, is_folder)).or_else(plain)
}

fn is_a_platforms(name: &str) -> bool {
    moodle(name).or_else(|| canvas(name, !name.contains('.'))).is_some()
}

/// `First Last_123456_assignsubmission_file_`, and after that the file's own name if there is no folder.
fn moodle(name: &str) -> Option<Label<'_>> {
    let (who, rest) = name.split_once("_assignsubmission_")?;
    let (student, number) = who.rsplit_once('_').filter(|(_, number)| is_number(number))?;
    let own = rest.split_once('_').map_or("", |(_, own)| own);
    Some(Label { student, number: Some(number), name: own.into(), attempt: Attempt::default() })
}

/// `lastfirst_LATE_123_456_Name-1.ext`, in which `LATE` and `-1` may be missing.
fn canvas(name: &str, is_folder: bool) -> Option<Label<'_>> {
    let (student, number, upload, own) = name.match_indices('_').find_map(|(at, _)| {
        let (number, rest) = name[at + 1..].split_once('_').filter(|(number, _)| is_number(number))?;
        // What was handed in as a link or as text has no number of its own.
        let (upload, own) =
            if ["link.html", "text.html"].contains(&rest) { ("0", rest) } else { rest.split_once('_')? };
        is_number(upload).then_some((&name[..at], number, upload, own))
    })?;
    let late_student = student.strip_suffix("_LATE").or(student.strip_suffix("_late"));
    // A folder such as `team_1_2_final` is likelier to be the teacher's own naming.
    if is_folder && upload.len() < 4 {
        return None;
    }
    let (stem, extension) = own.split_at(own.rfind('.').unwrap_or(own.len()));
    let again = stem.rsplit_once('-').and_then(|(stem, attempt)| Some((stem, attempt.parse().ok()?)));
    // A zip keeps its name, since that may be `project-4.zip`.
    let name = again.filter(|_| zip_stem(own).is_none()).map_or(own.into(), |(stem, _)| format!("{stem}{extension}"));
    let attempt = Attempt { is_late: late_student.is_some(), number: again.map_or(0, |(_, number)| number) };
    Some(Label { student: late_student.unwrap_or(student), number: Some(number), name, attempt })
}

/// The folder or file at `path` as the only hand-in. Nothing is taken from `suite`, which may lie in it.
pub(super) fn one(path: &Path, suite: &Path) -> io::Result<Vec<HandIn>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_folder = path.is_dir();
    let place = if is_folder { Place::Folder(path.into()) } else { Place::File(Stored::Disk(path.into())) };
    let label = label(&name, is_folder).unwrap_or(Label {
        student: "hand-in",
        number: None,
        name: name.to_string(),
        attempt: Attempt::default(),
    });
    Ok(vec![HandIn::new(
        label.student.into(),
        None,
        vec![Part { origin: name.to_string(), name: label.name, attempt: Attempt::default(), place }],
        suite,
    )])
}

/// Each student's hand-in in the folder or the zip at `path`.
pub(super) fn all(path: &Path, suite: &Path, notes: &mut Vec<String>) -> io::Result<Vec<HandIn>> {
    let mut students = BTreeMap::<_, Vec<Part>>::new();
    let mut loose = Vec::new();
    let mut add = |top: &str, below: Option<&str>, place: Place| {
        let is_folder = below.is_some()
            || matches!(place, Place::Folder(_))
            || (matches!(place, Place::Link) && zip_stem(top).is_none());
        match label(top, is_folder) {
            _ if is_clutter(top) => {}
            Some(Label { student, number, name, attempt }) => {
                let name = [&name, below.unwrap_or_default()].join("/").trim_matches('/').into();
                students.entry((student.to_owned(), number.map(str::to_owned))).or_default().push(Part {
                    origin: top.into(),
                    name,
                    attempt,
                    place,
                });
            }
            None => loose.push(top.to_owned()),
        }
    };
    if path.is_dir() {
        let mut entries = fs_err::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
        entries.retain(|entry| !is_clutter(&entry.file_name().to_string_lossy()));
        entries.sort_by_key(fs_err::DirEntry::file_name);
        if let [only] = &entries[..]
            && only.file_type()?.is_dir()
            && crate::files::entries(&only.path())?
                .iter()
                .any(|inner| is_a_platforms(&inner.file_name().to_string_lossy()))
            && !is_a_platforms(&only.file_name().to_string_lossy())
        {
            return all(&only.path(), suite, notes);
        }
        for entry in entries.iter().filter(|entry| entry.path() != suite) {
            let place = match entry.file_type()? {
                kind if kind.is_dir() => Place::Folder(entry.path()),
                kind if kind.is_file() => Place::File(Stored::Disk(entry.path())),
                _ => Place::Link,
            };
            add(&entry.file_name().to_string_lossy(), None, place);
        }
    } else {
        let Unzipped { mut files, folders, .. } = Stored::Disk(path.into()).unzip(MOST_ENTRIES)?;
        files.retain(|(name, _)| !is_clutter(name.split('/').next().unwrap_or_default()));
        // Compressing a folder puts its name before everything in it.
        let first = files.first().and_then(|(name, _)| name.split_inclusive('/').next()).unwrap_or_default().to_owned();
        let is_only =
            first.ends_with('/') && !is_a_platforms(&first) && files.iter().all(|(name, _)| name.starts_with(&first));
        let is_wrapper = is_only
            && (path.file_stem() == Some(first.trim_end_matches('/').as_ref())
                || files.iter().any(|(name, _)| name[first.len()..].split('/').next().is_some_and(is_a_platforms)));
        let prefix = if is_wrapper { &*first } else { "" };
        for top in folders.iter().filter_map(|folder| folder.strip_prefix(prefix)).filter(|top| !top.contains('/')) {
            add(top, Some(""), Place::Nothing);
        }
        for (name, file) in files {
            let name = &name[prefix.len()..];
            let (top, below) = name.split_once('/').map_or((name, None), |(top, below)| (top, Some(below)));
            add(top, below, Place::File(file));
        }
    }
    students.values_mut().for_each(|parts| keep_true_attempts(parts));
    if let [(student, _)] = Vec::from_iter(students.keys())[..] {
        notes.push(format!("there is only one hand-in, `{student}`; if that holds the class, name it as HANDINS"));
    }
    for ((student, _), parts) in students.iter().filter(|((_, number), _)| number.is_some()) {
        let zips: BTreeSet<_> = parts
            .iter()
            .filter(|part| part.attempt.number == 0 && zip_stem(&part.origin).is_some())
            .map(|part| part.origin.clone())
            .collect();
        if zips.len() > 1 {
            notes.push(format!("by their names, these are all `{student}`'s: {}", listed(zips.into_iter().collect())));
        }
    }
    if !loose.is_empty() {
        notes.push(format!("these files are in no student's folder or zip, and were left out: {}", listed(loose)));
    }
    Ok(students.into_iter().map(|((student, number), parts)| HandIn::new(student, number, parts, suite)).collect())
}

/// The number at the end of a zip's name counts attempts only beside a zip that is named without it.
fn keep_true_attempts(parts: &mut [Part]) {
    let stems: HashSet<_> = parts.iter().filter_map(|part| zip_stem(&part.name)).map(str::to_owned).collect();
    for part in parts {
        if zip_stem(&part.name).and_then(|stem| stem.rsplit_once('-')).is_some_and(|(first, _)| !stems.contains(first))
        {
            part.attempt.number = 0;
        }
    }
}

/// Sorts the hand-ins, and gives namesakes their numbers.
pub(super) fn name_apart(hand_ins: &mut [HandIn]) {
    let mut counts = HashMap::<_, usize>::new();
    hand_ins.iter().for_each(|hand_in| *counts.entry(hand_in.student.clone()).or_default() += 1);
    let mut taken = HashSet::new();
    for hand_in in hand_ins.iter_mut() {
        let name = match &hand_in.number {
            Some(number) if counts[&hand_in.student] > 1 => format!("{} ({number})", hand_in.student),
            _ => hand_in.student.clone(),
        };
        let mut names = [name.clone()].into_iter().chain((2..).map(|place| format!("{name} ({place})")));
        hand_in.student = names.find(|name| taken.insert(name.clone())).expect("there is no end to them");
    }
    hand_ins.sort_by_cached_key(|hand_in| (hand_in.student.to_lowercase(), hand_in.student.clone()));
}
