//! Finds a student's own translator or assembler: which of the suite's frontends it is, and the
//! folder that it starts in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_formats::text::near_file;
use hackbuild_project::frontend::{
    FrontendConfig, MOST_BYTES, MOST_FILES, Pattern, folders_of, unlisted,
};
use hackbuild_project::{Frontend, Translation};

use super::choice::{
    Candidate, CourseFolder, MOST_CANDIDATES, ambiguous, choose, has_rival, identity,
};
use super::files::File;
use super::{Findings, OpenHandIn};
use crate::grade::refusal::Refusal;

/// The extensions of the course's tests, and of what a run by hand makes of them. A tool may have
/// such files as data, but they are no sign that there is a tool.
const COURSE_EXTENSIONS: [&str; 6] = ["asm", "cmp", "hack", "out", "tst", "vm"];

/// Chooses the student's tool for the translation `wanted`. `frontends` are the suite's frontends
/// for that step, one for each language, and `home` is where the course keeps the test.
pub fn find<'a>(
    opened: &OpenHandIn,
    frontends: impl Iterator<Item = &'a Arc<Frontend>>,
    wanted: &Translation,
    home: &CourseFolder,
    findings: &mut Findings,
) -> Result<Frontend, Refusal> {
    let mut candidates = Vec::new();
    let mut expected = Vec::new();
    for frontend in frontends {
        let search = Search::new(opened, &frontend.config, wanted.name());
        let roots = search.roots();
        if roots.len() > MOST_CANDIDATES {
            return Err(ambiguous(
                "the tool",
                roots.iter().map(|root| opened.shown(root)).collect(),
            ));
        }
        for root in roots {
            candidates.push(search.candidate(&frontend.name, root)?);
        }
        expected.push(
            search
                .anchors
                .first()
                .or(frontend.config.inputs.first())
                .cloned()
                .unwrap_or_default(),
        );
    }
    if candidates.is_empty() {
        let names: Vec<_> = opened.contents.files.iter().map(File::name).collect();
        let near = expected
            .iter()
            .find(|name| near_file(name, &names).is_some());
        return Err(opened.lacks(near.unwrap_or(&expected.join(" or "))));
    }
    // An empty file is a template, and a Makefile alone is no program.
    let is_code = |(path, blob): (&String, &Blob)| {
        path != "Makefile"
            && !is_course_file(path, &wanted.frontend.config)
            && !blob.bytes().trim_ascii().is_empty()
    };
    let has_code = |each: &Candidate<Frontend>| each.value.inputs.iter().flatten().any(is_code);
    if candidates.iter().any(has_code) {
        candidates.retain(has_code);
    }
    if let Some(language) = stated_language(opened) {
        let is_in_language = |each: &Candidate<Frontend>| {
            each.value.name == language || each.value.config.run[0] == language
        };
        if candidates.iter().any(is_in_language) {
            candidates.retain(is_in_language);
        }
    }
    findings.is_in_doubt |= has_rival(&candidates, home);
    let (frontend, remark) = choose("the tool", candidates, home)?;
    findings.remarks.extend(remark);
    for [one, other] in opened
        .contents
        .files
        .array_windows()
        .filter(|[one, other]| one.path == other.path)
    {
        let (earlier, later) = if one.attempt > other.attempt {
            (other, one)
        } else {
            (one, other)
        };
        if frontend
            .inputs
            .iter()
            .flatten()
            .any(|(path, _)| later.path.ends_with(path))
        {
            let content = |file| {
                opened
                    .source(file)
                    .ok()
                    .map(|source| identity(&source.blob))
            };
            if content(earlier).is_some() && content(earlier) == content(later) {
                continue;
            }
            findings.remarks.push(format!(
                "{} was taken, and not {}",
                opened.described(later),
                opened.described(earlier)
            ));
            findings.is_in_doubt |= earlier.attempt == later.attempt;
        }
    }
    Ok(frontend)
}

/// Loads the tool that `config` describes, whose paths are from the top of the hand-in. `program`
/// is the name of the program that the tool is to translate.
pub fn load(
    opened: &OpenHandIn,
    name: &str,
    config: &FrontendConfig,
    program: &str,
) -> Result<Candidate<Frontend>, Refusal> {
    Search::new(opened, config, program).candidate(name, "")
}

/// Returns the language that the student named in `lang.txt`, as Coursera asks.
fn stated_language(opened: &OpenHandIn) -> Option<String> {
    let file = opened
        .contents
        .files
        .iter()
        .find(|file| file.name().eq_ignore_ascii_case("lang.txt"))?;
    Some(
        opened
            .source(file)
            .ok()?
            .blob
            .text()
            .split_whitespace()
            .next()?
            .to_lowercase(),
    )
}

fn is_course_file(path: &str, config: &FrontendConfig) -> bool {
    let Some((_, extension)) = path.rsplit_once('.') else {
        return false;
    };
    let extension = extension.to_lowercase();
    COURSE_EXTENSIONS.contains(&&*extension) || extension == config.from
}

/// The files that the first command of a frontend names, in the order of its words.
fn named_files(config: &FrontendConfig) -> Vec<&str> {
    // If there is a `build` command, the files that `run` names may not exist until it has run.
    let command = if config.build.is_empty() {
        &config.run
    } else {
        &config.build
    };
    let mut files = Vec::new();
    for (position, word) in command.iter().enumerate() {
        let option = if position == 0 {
            ""
        } else {
            command[position - 1].as_str()
        };
        // This recognises the text in `sh -c TEXT` or `node -e TEXT`.
        let is_program_text =
            option.starts_with('-') && option.ends_with(['c', 'e']) && word.contains(' ');
        let is_placeholder = word.contains('{');
        if option == "-o" || is_program_text || is_placeholder || word.starts_with('-') {
            continue;
        }
        let path = word.trim_start_matches("./");
        let is_own_program = position == 0 && word.starts_with("./") && !path.contains('/');
        let is_listed = config.inputs.iter().any(|input| input == path);
        let has_extension = path.trim_matches('.').contains('.') && !path.contains(['=', ':', '(']);
        if word == "make" {
            files.push("Makefile");
        } else if is_own_program || is_listed || has_extension || path == "Makefile" {
            files.push(path);
        }
    }
    files
}

/// The search of one hand-in for a tool that fits one of the suite's frontends.
struct Search<'a> {
    opened: &'a OpenHandIn<'a>,
    config: &'a FrontendConfig,
    patterns: Vec<Pattern>,
    /// The files that the frontend's first command names. A tool must have all of them.
    anchors: Vec<String>,
    /// The name of the program to translate, after which the sources and the result are named in
    /// the working folder.
    program: &'a str,
}

impl<'a> Search<'a> {
    fn new(opened: &'a OpenHandIn<'a>, config: &'a FrontendConfig, program: &'a str) -> Self {
        let patterns: Vec<_> = config
            .inputs
            .iter()
            .filter_map(|text| Pattern::new(text).ok())
            .collect();
        let is_input = |path: &String| patterns.iter().any(|pattern| pattern.matches(path));
        let anchors = named_files(config)
            .into_iter()
            .map(|path| config.working_folder() + path)
            .filter(is_input)
            .collect();
        Self {
            opened,
            config,
            patterns,
            anchors,
            program,
        }
    }

    fn files(&self) -> impl Iterator<Item = &'a File> + use<'a> {
        self.opened.contents.files.iter()
    }

    /// Whether `path` is needed in the working folder for the suite's sources, or for the result.
    /// The student's own copy of either is left over from a run by hand.
    fn is_reserved(&self, path: &str) -> bool {
        let FrontendConfig { from, to, .. } = self.config;
        let Some(path) = path.strip_prefix(&self.config.working_folder()) else {
            return false;
        };
        let first = path.split('/').next().unwrap_or_default();
        first == self.program
            || first == format!("{}.{from}", self.program)
            || first == format!("{}.{to}", self.program)
            || !self.config.makes_one_file() && first.ends_with(&format!(".{to}"))
    }

    /// Whether `file` belongs to one of the course's tests: a file of the course's kinds in a
    /// folder with a script, or a source with its result. Two copies of a tool that differ only in
    /// such files are the same tool.
    fn is_test_data(&self, file: &File) -> bool {
        let stem = file.path.rsplit_once('.').map_or("", |(stem, _)| stem);
        let source = format!("{stem}.{}", self.config.from);
        let result = format!("{stem}.{}", self.config.to);
        let has_file = |path: &str| self.files().any(|other| other.path == path);
        let has_script = || {
            self.files()
                .any(|other| other.folder() == file.folder() && other.path.ends_with(".tst"))
        };
        is_course_file(&file.path, self.config)
            && (has_file(&source) && has_file(&result) || has_script())
    }

    /// The folders in which the tool could start. Each is empty or ends in `/`.
    fn roots(&self) -> BTreeSet<&'a str> {
        let Some(first) = self.anchors.first() else {
            let is_code = |file: &&File| !is_course_file(&file.path, self.config);
            let is_input = |file: &&File| {
                self.patterns
                    .iter()
                    .any(|pattern| pattern.matches(file.name()))
            };
            let mut folders: BTreeSet<_> = self
                .files()
                .filter(is_code)
                .filter(is_input)
                .map(File::folder)
                .collect();
            if folders.is_empty() && self.inputs("").values().any(is_code) {
                folders.insert("");
            }
            let is_outermost = |folder: &&str| {
                !folders
                    .iter()
                    .any(|other| other != folder && folder.starts_with(other))
            };
            return folders.iter().copied().filter(is_outermost).collect();
        };
        let root_of = |file: &'a File| {
            let (root, rest) = file
                .path
                .split_at_checked(file.path.len().checked_sub(first.len())?)?;
            (rest.eq_ignore_ascii_case(first) && (root.is_empty() || root.ends_with('/')))
                .then_some(root)
        };
        let is_whole = |root: &&str| {
            self.anchors
                .iter()
                .all(|anchor| self.inputs(root).contains_key(anchor))
        };
        self.files()
            .filter_map(root_of)
            .take(MOST_CANDIDATES + 1)
            .filter(is_whole)
            .collect()
    }

    /// Returns the inputs of a tool that starts in `root`, by their paths from there. An anchor in
    /// another letter case gets the name by which the commands know it.
    fn inputs(&self, root: &str) -> BTreeMap<String, &'a File> {
        let mut inputs = BTreeMap::<String, &File>::new();
        for file in self.files() {
            let Some(path) = file.path.strip_prefix(root) else {
                continue;
            };
            let anchor = self
                .anchors
                .iter()
                .find(|anchor| anchor.eq_ignore_ascii_case(path));
            let is_exact = |anchor: &&String| {
                self.files()
                    .any(|other| other.path.strip_prefix(root) == Some(anchor))
            };
            let path = anchor
                .filter(|anchor| !is_exact(anchor))
                .map_or(path, String::as_str);
            let is_input = self.patterns.iter().any(|pattern| pattern.matches(path));
            // A zip can hold a file and a folder of one name, and a working folder cannot.
            let is_below_a_file = path
                .match_indices('/')
                .any(|(at, _)| inputs.contains_key(&path[..at]));
            let is_outdated = inputs
                .get(path)
                .is_some_and(|known| known.attempt > file.attempt);
            if is_input && !is_below_a_file && !is_outdated && !self.is_reserved(path) {
                inputs.insert(path.into(), file);
            }
        }
        inputs
    }

    fn candidate(&self, name: &str, root: &str) -> Result<Candidate<Frontend>, Refusal> {
        let files = self.inputs(root);
        let mut inputs = BTreeMap::new();
        let mut bytes = 0;
        for (path, file) in &files {
            let blob = self.opened.source(file)?.blob;
            bytes += blob.bytes().len();
            if files.len() > MOST_FILES || bytes > MOST_BYTES {
                let message = format!(
                    "the tool is more than the limit of {MOST_FILES} files or {} MiB",
                    MOST_BYTES >> 20
                );
                return Err(Refusal::unreadable(&message));
            }
            inputs.insert(path.clone(), blob);
        }
        let unlisted = self.unlisted(root, &inputs);
        let folder = self.opened.shown(root);
        let shown = format!(
            "{folder}{} ({name})",
            self.anchors.first().map_or("", String::as_str),
        );
        let mut tool = Frontend::new(name.into(), self.config.clone(), Ok(inputs), Some(folder));
        tool.left_out.unlisted = unlisted;

        let own_files: Vec<_> = tool
            .inputs
            .iter()
            .flatten()
            .filter(|(path, _)| !self.is_test_data(files[*path]))
            .collect();
        let attempt = own_files
            .iter()
            .map(|(path, _)| files[*path].attempt)
            .max()
            .unwrap_or_default();
        let identities: Vec<_> = own_files
            .iter()
            .map(|(path, blob)| (path, identity(blob)))
            .collect();
        let identity = Digest::of_value(&(&tool.name, identities));
        Ok(Candidate {
            shown,
            folder: root.into(),
            attempt,
            identity,
            value: tool,
        })
    }

    /// The files and folders beside the `inputs` that a failure should mention, by their paths from
    /// `root`.
    fn unlisted(&self, root: &str, inputs: &BTreeMap<String, Blob>) -> Vec<String> {
        let folders = folders_of(inputs);
        let mut neighbours = BTreeSet::new();
        for path in self.files().filter_map(|file| file.path.strip_prefix(root)) {
            let mut start = 0;
            for name in path.split_inclusive('/') {
                if folders.contains(&path[..start]) {
                    neighbours.insert(path[..start + name.len()].to_owned());
                }
                start += name.len();
            }
        }
        // An anchor in another letter case is an input under the name that the commands use.
        neighbours.retain(|path| {
            !self
                .anchors
                .iter()
                .any(|anchor| anchor.eq_ignore_ascii_case(path))
        });
        let content = |path: &str| {
            let file = self
                .files()
                .find(|file| file.path.strip_prefix(root) == Some(path))?;
            Some(self.opened.source(file).ok()?.blob)
        };
        unlisted(inputs, neighbours, content)
    }
}
