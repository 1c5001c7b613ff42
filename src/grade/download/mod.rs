//! Sorts what a teacher downloaded from a course platform into one hand-in for each student.

pub mod archive;
mod blackboard;
mod brightspace;
mod canvas;
mod gradescope;
pub mod label;
pub mod stored;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use hackbuild_project::{Entry, Reader};

use self::archive::{Format, Limits, Member};
pub use self::label::Attempt;
use self::label::{Label, Platform, follows_a_platform};
use self::stored::{ENVIRONMENT_FOLDER, StoredFile, is_clutter, name_as_text};
use super::lateness::Arrival;
use super::student::Student;

/// The limits for an archive that holds the whole class.
const LIMITS: Limits = Limits {
    entries: 1_000_000,
    bytes: 512 << 20,
};

/// One of the things in a download that make up a hand-in.
#[derive(Clone)]
pub struct Part {
    /// The name at the top of the download under which this part was found.
    pub origin: String,
    /// The part's path in the hand-in.
    pub name: String,
    pub attempt: Attempt,
    pub place: Place,
}

#[derive(Clone)]
pub enum Place {
    /// The canonical path of a folder.
    Folder(PathBuf),
    /// A single file or link, or an entry of the archive that holds the class.
    Listed(Member),
}

#[derive(Default)]
pub struct SplitDownload {
    pub students: Vec<Student>,
    /// The names of the files that belong to no student's hand-in.
    pub loose: Vec<String>,
}

/// The entries under one name at the top of the download, each with its path below that name.
type Contents = Vec<(String, Place)>;

/// The contents of the download. A key is a name at its top, and whether that name is a folder's.
type TopLevel = BTreeMap<(String, bool), Contents>;

/// A file or folder at the top of a download.
struct Item<'a> {
    name: &'a str,
    is_folder: bool,
    label: Label<'a>,
    /// Set if the item got a row of its own although it may be only a part of a student's hand-in.
    doubt: Option<String>,
}

/// Takes the folder or file at `path` as the only hand-in.
pub fn one(reader: &Reader, path: &Path) -> SplitDownload {
    let origin = name_as_text(path.file_name().unwrap_or_default().as_encoded_bytes());
    let is_folder = is_folder(reader, path);
    let place = if is_folder {
        Place::Folder(path.into())
    } else {
        plain_file(reader, path)
    };
    let label = Label::of(&origin, is_folder).unwrap_or(Label {
        student: "hand-in",
        platform: Platform::None,
        name: origin.clone(),
        attempt: Attempt::default(),
    });
    let item = Item {
        name: &origin,
        is_folder,
        label,
        doubt: None,
    };
    let mut students = sort_into_students(vec![item], vec![vec![(String::new(), place)]]);
    if let Some(arrival) = gradescope::arrival_in_autograder(reader, path) {
        students[0].arrival = arrival;
    }
    SplitDownload {
        students,
        loose: Vec::new(),
    }
}

/// Finds each student's hand-in in the folder or archive at `path`. Nothing is taken from `suite`,
/// which may lie in it.
pub fn all(reader: &Reader, path: &Path, suite: &Path) -> io::Result<SplitDownload> {
    let mut top_level = if is_folder(reader, path) {
        top_level_of_folder(reader, path, suite)?
    } else {
        top_level_of_archive(reader, path)?
    };
    let mut students = gradescope::take_students(&mut top_level)?;
    let (names, all_contents): (Vec<_>, Vec<_>) = top_level.into_iter().unzip();
    let mut loose = Vec::new();
    let mut items = Vec::new();
    let mut contents = Vec::new();
    for ((name, is_folder), places) in names.iter().zip(all_contents) {
        match Label::of(name, *is_folder) {
            Some(label) => {
                items.push(Item {
                    name,
                    is_folder: *is_folder,
                    label,
                    doubt: None,
                });
                contents.push(places);
            }
            None => loose.push(name.clone()),
        }
    }
    let is_brightspace = |item: &Item| matches!(item.label.platform, Platform::Brightspace { .. });
    if items.iter().any(is_brightspace) {
        // Brightspace adds this list of the hand-ins.
        loose.retain(|name| name != "index.html");
    }
    students.extend(sort_into_students(items, contents));
    Ok(SplitDownload { students, loose })
}

/// Puts each item, with the contents at the same index, into its student's hand-in.
fn sort_into_students(mut items: Vec<Item>, contents: Vec<Contents>) -> Vec<Student> {
    canvas::verify(&mut items);
    blackboard::find_logins(&mut items, &contents);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (item, contents) in items.into_iter().zip(contents) {
        let key = (item.label.student, item.label.number());
        groups.entry(key).or_default().push((item, contents));
    }
    groups.into_values().map(student_of).collect()
}

/// Makes a student from all the items with one name and number.
fn student_of(items: Vec<(Item, Contents)>) -> Student {
    let first = &items[0].0.label;
    let mut student = Student::new(first.student, first.number());
    if let Platform::Moodle { participant } = first.platform {
        student.moodle_participant = Some(participant.into());
    }
    // An attempt whose date cannot be read may be the latest, so then no date decides anything.
    let has_dates = items
        .iter()
        .all(|(item, _)| item.label.attempt.date.is_some());
    let (receipts, uploads): (Vec<_>, Vec<_>) = items
        .into_iter()
        .partition(|(item, _)| blackboard::is_receipt(item));

    for (
        Item {
            name: origin,
            label,
            doubt,
            ..
        },
        contents,
    ) in uploads
    {
        let attempt = Attempt {
            date: label.attempt.date.filter(|_| has_dates),
            ..label.attempt
        };
        let arrival = match (label.platform, attempt.date) {
            (Platform::Canvas { .. }, _) => Arrival::Marked {
                is_late: attempt.is_late,
            },
            (_, Some(date)) => Arrival::AtLocal(date),
            (_, None) => Arrival::Unknown,
        };
        student.arrival = student.arrival.max(arrival);
        student.doubts.extend(doubt);
        for (below, place) in contents {
            student.parts.push(Part {
                origin: origin.into(),
                name: [&*label.name, &below].join("/").trim_matches('/').into(),
                attempt,
                place,
            });
        }
    }
    let latest_upload = student.parts.iter().map(|part| part.attempt).max();
    for (receipt, _) in receipts {
        if Some(receipt.label.attempt) > latest_upload {
            student.doubts.push(format!(
                "the latest attempt has no file, so the work may be text in {}",
                receipt.name
            ));
        }
    }
    student
}

/// Whether a name inside a folder shows that the folder holds a whole download.
fn is_at_top_of_download(name: &str) -> bool {
    follows_a_platform(name) || name == gradescope::METADATA
}

fn is_folder(reader: &Reader, path: &Path) -> bool {
    matches!(reader.entry(path), Ok(Entry::Folder))
}

fn plain_file(reader: &Reader, path: &Path) -> Place {
    Place::Listed(Member::File(StoredFile::Plain(reader.clone(), path.into())))
}

/// Returns the name, the path and the kind of each entry of `folder`.
fn list_folder(reader: &Reader, folder: &Path) -> io::Result<Vec<(String, PathBuf, Entry)>> {
    let mut entries = Vec::new();
    for (name, entry) in reader.file_system().list(folder)? {
        entries.push((
            name_as_text(name.as_encoded_bytes()),
            folder.join(name),
            entry,
        ));
    }
    Ok(entries)
}

/// Returns whether `path` is a virtual environment that holds nothing but its own files.
fn is_environment(reader: &Reader, name: &str, path: &Path) -> bool {
    if name != ENVIRONMENT_FOLDER {
        return false;
    }
    let entries = list_folder(reader, path).unwrap_or_default();
    !entries.is_empty() && entries.iter().all(|(inner, ..)| is_clutter(name, inner))
}

fn top_level_of_folder(reader: &Reader, folder: &Path, suite: &Path) -> io::Result<TopLevel> {
    let mut entries = list_folder(reader, folder)?;
    entries.retain(|(name, path, _)| !is_clutter("", name) && !is_environment(reader, name, path));
    // Unpacking a platform's download may put one more folder around the students.
    if let [(name, path, Entry::Folder)] = &entries[..]
        && !follows_a_platform(name)
        && let Ok(inner) = list_folder(reader, path)
        && inner.iter().any(|(name, ..)| is_at_top_of_download(name))
    {
        return top_level_of_folder(reader, path, suite);
    }
    let mut top_level = TopLevel::new();
    for (name, path, entry) in entries {
        if path == suite {
            continue;
        }
        let (is_folder, place) = match entry {
            Entry::Folder => (true, Place::Folder(path)),
            Entry::File => (false, plain_file(reader, &path)),
            Entry::Link | Entry::Other => (
                Label::of(&name, false).is_none(),
                Place::Listed(Member::Link),
            ),
        };
        top_level
            .entry((name, is_folder))
            .or_default()
            .push((String::new(), place));
    }
    Ok(top_level)
}

fn top_level_of_archive(reader: &Reader, path: &Path) -> io::Result<TopLevel> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, format) = archive::split_name(&name).unwrap_or((&name, Format::Zip));
    let mut entries = archive::list(
        &StoredFile::Plain(reader.clone(), path.into()),
        format,
        LIMITS,
    )?
    .entries;
    // A hidden name at the top of the download is not a student's.
    entries.retain(|(path, entry)| !matches!(entry, Member::Hidden) || path.contains('/'));
    let wrapper = wrapping_folder(&entries, stem).map_or(0, |folder| folder.len() + 1);
    let mut top_level = TopLevel::new();
    for (path, entry) in entries {
        let Some(path) = path.get(wrapper..) else {
            continue;
        };
        let (top, below) = path.split_once('/').unwrap_or((path, ""));
        if top == ".." {
            return Err(io::Error::other(format!(
                "the path `{path}` starts with `..`, so it does not say whose file it is"
            )));
        }
        let is_folder = match entry {
            Member::Hidden if below.is_empty() => continue,
            Member::Folder => true,
            Member::Link if below.is_empty() => Label::of(top, false).is_none(),
            _ => !below.is_empty(),
        };
        top_level
            .entry((top.into(), is_folder))
            .or_default()
            .push((below.into(), Place::Listed(entry)));
    }
    Ok(top_level)
}

/// Compressing a folder puts its name before every path. Returns that name, unless the folder may
/// be a student's.
fn wrapping_folder<'a>(entries: &'a [(String, Member)], archive_stem: &str) -> Option<&'a str> {
    let folder = entries.iter().find_map(|(path, _)| path.split_once('/'))?.0;
    let mut holds_a_platforms_names = false;
    for (path, _) in entries {
        let mut names = path.split('/');
        if names.next() != Some(folder) {
            return None;
        }
        holds_a_platforms_names |= names.next().is_some_and(is_at_top_of_download);
    }
    let is_wrapper =
        !follows_a_platform(folder) && (folder == archive_stem || holds_a_platforms_names);
    is_wrapper.then_some(folder)
}
