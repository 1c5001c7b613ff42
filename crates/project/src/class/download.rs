//! Sorts what a teacher downloaded from a course platform into one hand-in for each student.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::archive::{self, Entry, Format, Limits};
use super::canvas::{self, Item};
use super::hand_in::{Part, Place};
pub(super) use super::label::Attempt;
use super::label::{Label, Platform, follows_a_platform};
use super::stored::{Stored, is_clutter, name_as_text};
use super::student::Student;

/// For an archive that holds the whole class.
const LIMITS: Limits = Limits {
    entries: 1_000_000,
    bytes: 512 << 20,
};

#[derive(Default)]
pub(super) struct Sorted {
    pub students: Vec<Student>,
    /// The names of the files that belong to no student's hand-in.
    pub loose: Vec<String>,
}

/// What the download holds under each name at its top. The key also says whether the name is a folder's, and each value
/// has the path below that name.
type Tops = BTreeMap<(String, bool), Vec<(String, Place)>>;

/// Takes the folder or file at `path` as the only hand-in.
pub(super) fn one(path: &Path) -> Sorted {
    let origin = name_as_text(path.file_name().unwrap_or_default().as_encoded_bytes());
    let is_folder = path.is_dir();
    let place = if is_folder {
        Place::Folder(path.into())
    } else {
        file_on_disk(path)
    };
    let label = Label::of(&origin, is_folder).unwrap_or(Label {
        student: "hand-in",
        platform: Platform::None,
        name: origin.clone(),
        attempt: Attempt::default(),
    });
    let mut items = [Item {
        name: &origin,
        is_folder,
        label,
        doubt: None,
    }];
    canvas::verify(&mut items);
    let [Item { label, .. }] = items;
    let mut student = Student::new(label.student, label.number());
    student.parts.push(Part {
        origin: origin.clone(),
        name: label.name,
        attempt: label.attempt,
        place,
    });
    Sorted {
        students: vec![student],
        loose: Vec::new(),
    }
}

/// Finds each student's hand-in in the folder or archive at `path`. Nothing is taken from `suite`, which may lie in it.
pub(super) fn all(path: &Path, suite: &Path) -> io::Result<Sorted> {
    let tops = if path.is_dir() {
        tops_of_folder(path, suite)?
    } else {
        tops_of_archive(path)?
    };
    let (names, places): (Vec<_>, Vec<_>) = tops.into_iter().unzip();
    let mut loose = Vec::new();
    let mut items = Vec::new();
    let mut contents = Vec::new();
    for ((name, is_folder), places) in names.iter().zip(places) {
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
    canvas::verify(&mut items);

    let mut students = BTreeMap::new();
    for (
        Item {
            name: origin,
            label,
            doubt,
            ..
        },
        places,
    ) in items.into_iter().zip(contents)
    {
        let key = (label.student, label.number());
        let student = students
            .entry(key)
            .or_insert_with(|| Student::new(key.0, key.1));
        student.doubts.extend(doubt);
        for (below, place) in places {
            let name = [&*label.name, &below].join("/").trim_matches('/').into();
            student.parts.push(Part {
                origin: origin.into(),
                name,
                attempt: label.attempt,
                place,
            });
        }
    }
    Ok(Sorted {
        students: students.into_values().collect(),
        loose,
    })
}

fn file_on_disk(path: &Path) -> Place {
    Place::Entry(Entry::File(Stored::Disk(path.into())))
}

fn tops_of_folder(path: &Path, suite: &Path) -> io::Result<Tops> {
    let name_of = |entry: &fs_err::DirEntry| name_as_text(entry.file_name().as_encoded_bytes());
    let mut entries = fs_err::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !is_clutter(&name_of(entry)));
    // Unpacking a platform's download may put one more folder around it.
    if let [only] = &entries[..]
        && only.file_type()?.is_dir()
        && !follows_a_platform(&name_of(only))
        && hackbuild_engine::files::entries(&only.path())
            .unwrap_or_default()
            .iter()
            .any(|inner| follows_a_platform(&name_of(inner)))
    {
        return tops_of_folder(&only.path(), suite);
    }
    let mut tops = Tops::new();
    for entry in entries.iter().filter(|entry| entry.path() != suite) {
        let name = name_of(entry);
        let (is_folder, place) = match entry.file_type()? {
            kind if kind.is_dir() => (true, Place::Folder(entry.path())),
            kind if kind.is_file() => (false, file_on_disk(&entry.path())),
            _ => (Label::of(&name, false).is_none(), Place::Entry(Entry::Link)),
        };
        tops.entry((name, is_folder))
            .or_default()
            .push((String::new(), place));
    }
    Ok(tops)
}

fn tops_of_archive(path: &Path) -> io::Result<Tops> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, format) = archive::split_name(&name).unwrap_or((&name, Format::Zip));
    let mut entries = archive::list(&Stored::Disk(path.into()), format, LIMITS)?.entries;
    // A hidden name at the top of the download is not a student's.
    entries.retain(|(path, entry)| !matches!(entry, Entry::Hidden) || path.contains('/'));
    let wrapper = wrapping_folder(&entries, stem).map_or(0, |folder| folder.len() + 1);
    let mut tops = Tops::new();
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
            Entry::Hidden if below.is_empty() => continue,
            Entry::Folder => true,
            Entry::Link if below.is_empty() => Label::of(top, false).is_none(),
            _ => !below.is_empty(),
        };
        tops.entry((top.into(), is_folder))
            .or_default()
            .push((below.into(), Place::Entry(entry)));
    }
    Ok(tops)
}

/// Compressing a folder puts its name before every path. Returns that name, unless the folder may be a student's.
fn wrapping_folder<'a>(entries: &'a [(String, Entry)], archive_stem: &str) -> Option<&'a str> {
    let folder = entries.iter().find_map(|(path, _)| path.split_once('/'))?.0;
    let mut holds_a_platforms_names = false;
    for (path, _) in entries {
        let mut names = path.split('/');
        if names.next() != Some(folder) {
            return None;
        }
        holds_a_platforms_names |= names.next().is_some_and(follows_a_platform);
    }
    let is_wrapper =
        !follows_a_platform(folder) && (folder == archive_stem || holds_a_platforms_names);
    is_wrapper.then_some(folder)
}
