//! Finds a student's own translator or assembler: which of the suite's frontends it is, and the folder that it starts in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::choice::{Candidate, Home, MOST_CANDIDATES, ambiguous, choose, identity};
use super::contents::File;
use super::hand_in::{Opened, Refusal, unreadable};
use crate::digest::{Blob, Digest};
use crate::project::frontend::{FrontendConfig, MOST_BYTES, MOST_FILES, Pattern};
use crate::project::{Frontend, Translation};
use crate::text::near_file;

/// Files of the course's tests, and what a run by hand made of them. They are never part of a tool.
const LEFT_OVER: [&str; 6] = ["asm", "cmp", "hack", "out", "tst", "vm"];

pub(super) fn find<'a>(
    opened: &Opened,
    frontends: impl Iterator<Item = &'a Arc<Frontend>>,
    wanted: &Translation,
    home: &Home,
    remarks: &mut Vec<String>,
) -> Result<Frontend, Refusal> {
    let (mut candidates, mut expected) = (Vec::new(), Vec::new());
    for frontend in frontends {
        let search = Search::new(opened, &frontend.config, wanted);
        let roots = search.roots();
        if roots.len() > MOST_CANDIDATES {
            return Err(ambiguous("the tool", roots.iter().map(|root| opened.shown(root)).collect()));
        }
        for root in roots {
            candidates.push(search.candidate(frontend, root)?);
        }
        expected.push(search.anchors.first().or(frontend.config.inputs.first()).cloned().unwrap_or_default());
    }
    if candidates.is_empty() {
        let names: Vec<_> = opened.contents.files.iter().map(File::name).collect();
        let near = expected.iter().find(|name| near_file(name, &names).is_some());
        return Err(opened.lacks(near.unwrap_or(&expected.join(" or "))));
    }
    // An empty file is a template, and a Makefile alone is no program.
    let is_code = |(path, blob): (&String, &Blob)| path != "Makefile" && !blob.bytes().trim_ascii().is_empty();
    let has_code = |each: &Candidate<Frontend>| each.value.inputs.iter().flatten().any(is_code);
    if candidates.iter().any(has_code) {
        candidates.retain(has_code);
    }
    if let Some(language) = stated_language(opened) {
        let is_in_it = |each: &Candidate<Frontend>| each.value.name == language || each.value.config.run[0] == language;
        if candidates.iter().any(is_in_it) {
            candidates.retain(is_in_it);
        }
    }
    let (frontend, remark) = choose(candidates, home).map_err(|rivals| ambiguous("the tool", rivals))?;
    remarks.extend(remark);
    for [one, other] in opened.contents.files.array_windows().filter(|[one, other]| one.path == other.path) {
        let (earlier, later) = if one.attempt > other.attempt { (other, one) } else { (one, other) };
        if frontend.inputs.iter().flatten().any(|(path, _)| later.path.ends_with(path)) {
            remarks.push(format!("{} was taken, and not {}", opened.described(later), opened.described(earlier)));
        }
    }
    Ok(frontend)
}

/// Coursera has students name it in `lang.txt`.
fn stated_language(opened: &Opened) -> Option<String> {
    let file = opened.contents.files.iter().find(|file| file.name().eq_ignore_ascii_case("lang.txt"))?;
    Some(opened.source(file).ok()?.blob.text().split_whitespace().next()?.to_lowercase())
}

struct Search<'a> {
    opened: &'a Opened,
    /// Those that can be part of a tool.
    files: Vec<&'a File>,
    patterns: Vec<Pattern>,
    /// The files that its commands name, which must all be there.
    anchors: Vec<String>,
    /// The name of the folder that the sources may be put in.
    taken: &'a str,
}

impl<'a> Search<'a> {
    fn new(opened: &'a Opened, config: &FrontendConfig, wanted: &'a Translation) -> Self {
        let is_left_over = |file: &&File| {
            let extension = file.name().rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
            extension.is_some_and(|extension| LEFT_OVER.contains(&&*extension) || extension == config.from)
        };
        let files = opened.contents.files.iter().filter(|file| !is_left_over(file)).collect();
        let patterns: Vec<_> = config.inputs.iter().filter_map(|text| Pattern::new(text).ok()).collect();
        // What `run` names may be made by `build`.
        let command = if config.build.is_empty() { &config.run } else { &config.build };
        let named = command.iter().enumerate().filter(|&(at, _)| at == 0 || command[at - 1] != "-o");
        let named = named.map(|(_, word)| if word == "make" { "Makefile" } else { word.trim_start_matches("./") });
        let is_file = |word: &&str| {
            let is_listed = config.inputs.iter().any(|input| input == word);
            is_listed
                || *word == "Makefile"
                || (word.trim_matches('.').contains('.') && !word.contains([' ', '{', '=']))
        };
        let anchors = named.filter(is_file).filter(|word| patterns.iter().any(|pattern| pattern.matches(word)));
        let anchors = anchors.map(str::to_owned).collect();
        Self { opened, files, patterns, anchors, taken: wanted.name() }
    }

    /// The folders in which the tool could start. Each is empty or ends in `/`.
    fn roots(&self) -> BTreeSet<&'a str> {
        let Some(first) = self.anchors.first() else {
            let holds_a_file = |file: &&&File| self.patterns.iter().any(|pattern| pattern.matches(file.name()));
            let mut folders: BTreeSet<_> = self.files.iter().filter(holds_a_file).map(|file| file.folder()).collect();
            if folders.is_empty() && !self.inputs("").is_empty() {
                folders.insert("");
            }
            let is_outermost =
                |folder: &&str| !folders.iter().any(|other| other != folder && folder.starts_with(other));
            return folders.iter().copied().filter(is_outermost).collect();
        };
        let root_of = |file: &&'a File| {
            let (root, rest) = file.path.split_at_checked(file.path.len().checked_sub(first.len())?)?;
            (rest.eq_ignore_ascii_case(first) && (root.is_empty() || root.ends_with('/'))).then_some(root)
        };
        let is_whole = |root: &&str| self.anchors.iter().all(|anchor| self.inputs(root).contains_key(anchor));
        self.files.iter().filter_map(root_of).take(MOST_CANDIDATES + 1).filter(is_whole).collect()
    }

    /// By their paths from `root`. An anchor in another letter case gets the name by which the commands know it.
    fn inputs(&self, root: &str) -> BTreeMap<String, &'a File> {
        let mut inputs = BTreeMap::<String, &File>::new();
        for &file in &self.files {
            let Some(path) = file.path.strip_prefix(root) else { continue };
            let anchor = self.anchors.iter().find(|anchor| anchor.eq_ignore_ascii_case(path));
            let is_exact =
                |anchor: &&String| self.files.iter().any(|other| other.path.strip_prefix(root) == Some(anchor));
            let path = anchor.filter(|anchor| !is_exact(anchor)).map_or(path, String::as_str);
            let is_input = self.patterns.iter().any(|pattern| pattern.matches(path));
            // A zip can hold a file and a folder of one name, and a working folder cannot.
            let is_below_a_file = path.match_indices('/').any(|(at, _)| inputs.contains_key(&path[..at]));
            let is_outdated = inputs.get(path).is_some_and(|known| known.attempt > file.attempt);
            if is_input && !is_below_a_file && !is_outdated && path.split('/').next() != Some(self.taken) {
                inputs.insert(path.into(), file);
            }
        }
        inputs
    }

    fn candidate(&self, frontend: &Frontend, root: &str) -> Result<Candidate<Frontend>, Refusal> {
        let files = self.inputs(root);
        let (mut inputs, mut bytes) = (BTreeMap::new(), 0);
        for (path, file) in &files {
            let blob = self.opened.source(file)?.blob;
            bytes += blob.bytes().len();
            if files.len() > MOST_FILES || bytes > MOST_BYTES {
                let message =
                    format!("the tool is more than the limit of {MOST_FILES} files or {} MiB", MOST_BYTES >> 20);
                return Err(unreadable(&message));
            }
            inputs.insert(path.clone(), blob);
        }
        let identities: Vec<_> = inputs.iter().map(|(path, blob)| (path, identity(blob))).collect();
        let (name, folder) = (frontend.name.clone(), self.opened.shown(root));
        Ok(Candidate {
            shown: format!("{folder}{} ({name})", self.anchors.first().map_or("", String::as_str)),
            folder: root.into(),
            attempt: files.values().map(|file| file.attempt).max().unwrap_or_default(),
            identity: Digest::of_value(&(&name, identities)),
            value: Frontend { name, config: frontend.config.clone(), inputs: Ok(inputs), handed_in: Some(folder) },
        })
    }
}
