//! What Gradescope says about hand-ins, in its export and in an autograder's container.
//!
//! An export has a folder such as `submission_123` for each hand-in. Only the file [`METADATA`]
//! beside those folders says whose they are.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use chrono::{DateTime, FixedOffset};
use hackbuild_engine::text::decode;
use hackbuild_project::Reader;
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::archive::Member;
use super::{Attempt, Part, Place, TopLevel};
use crate::grade::lateness::Arrival;
use crate::grade::student::Student;

pub const METADATA: &str = "submission_metadata.yml";

/// The metadata also holds the autograder's output for every hand-in, so it can be large.
const METADATA_BYTES: usize = 256 << 20;

/// If `top_level` is an export, removes the hand-ins that its metadata describes, and returns their
/// students. Each member of a group gets the group's hand-in.
pub fn take_students(top_level: &mut TopLevel) -> io::Result<Vec<Student>> {
    let Some(contents) = top_level.remove(&(METADATA.into(), false)) else {
        return Ok(Vec::new());
    };
    let fault = |why: &dyn ToString| io::Error::other(format!("{METADATA}: {}", why.to_string()));
    let [(_, Place::Listed(Member::File(file)))] = &contents[..] else {
        return Err(fault(&"it is not a regular file"));
    };
    let bytes = file.read_up_to(METADATA_BYTES).map_err(|why| fault(&why))?;
    // Real exports can consist of several YAML documents.
    let documents = YamlLoader::load_from_str(&decode(&bytes)).map_err(|why| fault(&why))?;
    let submissions = documents.iter().filter_map(Yaml::as_hash).flatten();

    let mut students = BTreeMap::new();
    for (name, submission) in submissions {
        let submitters = submission[":submitters"].as_vec();
        let (Some(name), Some(submitters)) =
            (as_text(name), submitters.filter(|list| !list.is_empty()))
        else {
            continue;
        };
        let (own_name, contents) = match top_level.remove(&(name.clone(), true)) {
            Some(contents) => ("", contents),
            None => (
                &*name,
                top_level.remove(&(name.clone(), false)).unwrap_or_default(),
            ),
        };
        let date = submission[":created_at"].as_str().and_then(parse_date);
        for submitter in submitters {
            let [full_name, id, email] =
                [":name", ":sid", ":email"].map(|key| as_text(&submitter[key]));
            let shown = full_name
                .or(email.clone())
                .or(id.clone())
                .unwrap_or(name.clone());
            // Namesakes who have neither an id nor an address must not become one student.
            let identity = email.clone().or(id.clone()).unwrap_or(name.clone());
            let student = students
                .entry((shown.clone(), identity))
                .or_insert_with(|| {
                    let mut student = Student::new(&shown, id.as_deref());
                    student.known_as = email.iter().chain(&id).cloned().collect();
                    student.id = id.or(email);
                    student
                });
            student.arrival = student
                .arrival
                .max(date.map_or(Arrival::Unknown, Arrival::At));
            if contents.is_empty() {
                student.doubts.push(format!(
                    "{METADATA} lists {name}, which is not in the download"
                ));
            }
            student
                .parts
                .extend(contents.iter().map(|(below, place)| Part {
                    origin: name.clone(),
                    name: format!("{own_name}{below}"),
                    attempt: Attempt {
                        date: date.map(|date| date.naive_utc()),
                        ..Attempt::default()
                    },
                    place: place.clone(),
                }));
        }
    }
    if students.is_empty() {
        return Err(fault(&"it names no student"));
    }
    Ok(students.into_values().collect())
}

fn as_text(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) if !text.is_empty() => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Reads a date such as `2027-01-31 17:34:00.861687000 Z` or `2027-01-31T09:34:00-08:00`.
fn parse_date(text: &str) -> Option<DateTime<FixedOffset>> {
    text.parse().ok()
}

/// In an autograder's container, a file beside the folder `submission` has the date of the hand-in,
/// and the student's own deadline, which includes any extension.
pub fn arrival_in_autograder(reader: &Reader, submission: &Path) -> Option<Arrival> {
    let path = submission.with_file_name("submission_metadata.json");
    let metadata: Value = reader.file_system().read(&path).ok()?.text().parse().ok()?;
    let date_at = |value: &Value| value.as_str().and_then(parse_date);
    let date = date_at(&metadata["created_at"])?;
    let users = metadata["users"].as_array().into_iter().flatten();
    let own_deadlines = users.filter_map(|user| date_at(&user["assignment"]["due_date"]));
    Some(
        match own_deadlines
            .max()
            .or(date_at(&metadata["assignment"]["due_date"]))
        {
            Some(due) => Arrival::Marked {
                is_late: date > due,
            },
            None => Arrival::At(date),
        },
    )
}
