//! What the name of a file or folder at the top of a download says about its student.

use chrono::NaiveDateTime;

use crate::grade::download::{archive, blackboard, brightspace};

#[derive(Clone, Debug, PartialEq)]
pub struct Label<'a> {
    pub student: &'a str,
    pub platform: Platform<'a>,
    /// The student's own name for the file. It is empty if the file or folder stands for the whole
    /// hand-in.
    pub name: String,
    pub attempt: Attempt,
}

/// The course platform whose naming scheme a name follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform<'a> {
    None,
    Moodle {
        participant: &'a str,
    },
    /// Canvas numbers all uploads in the order in which they arrive.
    Canvas {
        /// The student's number, or the student's anonymous id if `is_anonymous`.
        user: &'a str,
        upload: u64,
        is_anonymous: bool,
    },
    Blackboard {
        /// Whether the file is the text in which Blackboard describes an attempt.
        is_receipt: bool,
    },
    Brightspace {
        user: &'a str,
    },
}

/// Of two attempts, the greater was handed in later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attempt {
    pub is_late: bool,
    pub repeat: Repeat,
    /// When the attempt was handed in, by the platform's clock, whose time zone is not stated.
    pub date: Option<NaiveDateTime>,
}

/// What Canvas added to a file's name because the student had uploaded a file of that name before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repeat {
    #[default]
    First,
    /// `-1`, `-2` and so on.
    Numbered(u32),
    /// After `-7`, Canvas adds a random UUID. Only the number of the upload gives the order of
    /// these.
    Uuid { upload: u64 },
}

impl<'a> Label<'a> {
    /// Returns `None` for a loose file that belongs to no student.
    pub fn of(name: &'a str, is_folder: bool) -> Option<Self> {
        Self::of_platform(name, is_folder).or_else(|| Self::plain(name, is_folder))
    }

    /// Canvas's scheme is tried last, because it is the least distinctive.
    fn of_platform(name: &'a str, is_folder: bool) -> Option<Self> {
        moodle(name)
            .or_else(|| brightspace::label(name))
            .or_else(|| blackboard::label(name))
            .or_else(|| anonymous_canvas(name))
            .or_else(|| canvas(name, is_folder))
    }

    /// The label of a folder or an archive that is named after its student.
    pub fn plain(name: &'a str, is_folder: bool) -> Option<Self> {
        let student = if is_folder {
            name
        } else {
            archive::split_name(name)?.0
        };
        Some(Self {
            student,
            platform: Platform::None,
            name: String::new(),
            attempt: Attempt::default(),
        })
    }

    /// The platform's number for the student.
    pub fn number(&self) -> Option<&'a str> {
        match self.platform {
            Platform::None
            | Platform::Blackboard { .. }
            | Platform::Canvas {
                is_anonymous: true, ..
            } => None,
            Platform::Moodle {
                participant: number,
            }
            | Platform::Brightspace { user: number }
            | Platform::Canvas { user: number, .. } => Some(number),
        }
    }
}

pub fn follows_a_platform(name: &str) -> bool {
    Label::of_platform(name, !name.contains('.')).is_some()
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Reads `First Last_123456_assignsubmission_file_`. The file's own name follows if Moodle made no
/// folder.
fn moodle(name: &str) -> Option<Label<'_>> {
    let (who, rest) = name.split_once("_assignsubmission_")?;
    let (student, participant) = who
        .rsplit_once('_')
        .filter(|(_, number)| is_number(number))?;
    let own = rest.split_once('_').map_or("", |(_, own)| own);
    Some(Label {
        student,
        platform: Platform::Moodle { participant },
        name: own.into(),
        attempt: Attempt::default(),
    })
}

/// Reads `lastfirst_LATE_123_456_Name-1.ext`, in which `LATE` and `-1` are optional.
fn canvas(name: &str, is_folder: bool) -> Option<Label<'_>> {
    let (student, user, upload, own) = name.match_indices('_').find_map(|(at, _)| {
        let (user, rest) = name[at + 1..]
            .split_once('_')
            .filter(|(user, _)| is_number(user))?;
        let (upload, own) = split_upload(rest)?;
        Some((&name[..at], user, upload, own))
    })?;
    // A folder such as `team_1_2_final` follows the teacher's own naming.
    if is_folder && upload.len() < 4 {
        return None;
    }
    let late_student = student
        .strip_suffix("_LATE")
        .or(student.strip_suffix("_late"));
    let student = late_student.unwrap_or(student);
    canvas_label(student, user, upload, own, late_student.is_some())
}

/// Reads `LATE_anon_Xk3pQ_456_Name-1.ext`, in which `LATE` and `-1` are optional. The student's
/// name is `anon_Xk3pQ`.
fn anonymous_canvas(name: &str) -> Option<Label<'_>> {
    const ID_BYTES: usize = 5;
    let late_name = name.strip_prefix("LATE_").or(name.strip_prefix("late_"));
    let name = late_name.unwrap_or(name);
    let (id, rest) = name.strip_prefix(ANONYMOUS_PREFIX)?.split_once('_')?;
    if id.len() != ID_BYTES || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return None;
    }
    let (upload, own) = split_upload(rest)?;
    let student = &name[..ANONYMOUS_PREFIX.len() + ID_BYTES];
    canvas_label(student, id, upload, own, late_name.is_some())
}

/// What Canvas puts before a student's anonymous id.
pub const ANONYMOUS_PREFIX: &str = "anon_";

/// Splits the end of a Canvas name into the number of the upload and the file's own name.
fn split_upload(rest: &str) -> Option<(&str, &str)> {
    // A link or a text entry has no upload number.
    if ["link.html", "text.html"].contains(&rest) {
        return Some(("0", rest));
    }
    rest.split_once('_').filter(|(upload, _)| is_number(upload))
}

fn canvas_label<'a>(
    student: &'a str,
    user: &'a str,
    upload: &str,
    own: &str,
    is_late: bool,
) -> Option<Label<'a>> {
    let upload = upload.parse().ok()?;
    let (first_name, repeat) = split_repeat(own, upload);
    Some(Label {
        student,
        platform: Platform::Canvas {
            user,
            upload,
            is_anonymous: student.strip_prefix(ANONYMOUS_PREFIX) == Some(user),
        },
        // An archive keeps its name, because the number in `project-4.zip` may not count attempts.
        name: if archive::is_archive(own) {
            own.into()
        } else {
            first_name
        },
        attempt: Attempt {
            is_late,
            repeat,
            date: None,
        },
    })
}

/// Splits a file name into the name as first uploaded, and what Canvas added before the extensions.
pub fn split_repeat(name: &str, upload: u64) -> (String, Repeat) {
    const UUID_BYTES: usize = 36;
    let is_uuid = |text: &str| {
        text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
    };
    // There may be several extensions, as in `work-1.tar.gz`.
    let mut stem = name;
    while let Some((rest, extension)) = stem.rsplit_once('.')
        && extension.chars().all(|c| c.is_ascii_alphanumeric())
    {
        stem = rest;
    }
    let extensions = &name[stem.len()..];
    if let Some((before, uuid)) = stem.split_at_checked(stem.len().saturating_sub(UUID_BYTES))
        && let Some(first) = before.strip_suffix('-')
        && is_uuid(uuid)
    {
        return (format!("{first}{extensions}"), Repeat::Uuid { upload });
    }
    if let Some((first, number)) = stem.rsplit_once('-')
        && let Ok(number) = number.parse()
    {
        return (format!("{first}{extensions}"), Repeat::Numbered(number));
    }
    (name.into(), Repeat::First)
}
