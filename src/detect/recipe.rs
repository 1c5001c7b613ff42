//! Fills in a language's recipe for one entry point, which gives the tables to try.

use std::collections::BTreeSet;

use hackbuild_project::frontend::{FrontendConfig, Pattern, as_argument};

use super::jobs::Job;
use super::languages::{Recipe, Start};
use super::survey::{CodeFile, Survey, folder_of, folders_above, is_ignored, quoted};

/// How many ever larger sets of files a recipe is tried with.
const MOST_SCOPES: usize = 3;
/// The most data files and folders that are added to the inputs because the source names them.
const MOST_DATA_PATHS: usize = 40;
/// No pattern may reach into these folders. Installed packages would count against the limit on
/// inputs, and the source that CMake or `dotnet` generates would be compiled with the tool's.
const FOLDERS_OF_FOREIGN_SOURCE: [&str; 5] =
    ["CMakeFiles", "node_modules", "obj", "site-packages", "venv"];
const HEADER_EXTENSIONS: [&str; 4] = [".h", ".hh", ".hpp", ".hxx"];

/// A program that may be the tool for a job, and the files around it.
pub struct Candidate<'a> {
    pub job: &'static Job,
    pub main: &'a CodeFile,
    pub survey: &'a Survey,
    /// The paths of all the files in the workspace.
    pub paths: &'a [String],
}

impl Candidate<'_> {
    /// Returns the tables that `recipe` gives, with the smallest set of inputs first. Their `run`
    /// lacks the arguments, and may still hold `<executable>` or `<jar>`.
    pub fn tables(&self, recipe: &Recipe) -> Vec<FrontendConfig> {
        let Some(start) = self.start(recipe.start) else {
            return Vec::new();
        };
        let mut tables = Vec::new();
        let mut known_files = 0;
        for scope in folders_above(start) {
            let files = self.paths.iter().filter(|path| {
                path.starts_with(scope) && !is_ignored(path) && self.is_of_language(path)
            });
            let count = files.count();
            // The name of a Python module depends on where the command starts.
            let is_new = count > known_files || recipe.run.contains(&"<module>");
            known_files = count;
            if is_new && tables.len() < MOST_SCOPES {
                let workdir = if recipe.start == Start::EachAbove {
                    scope
                } else {
                    start
                };
                tables.push(self.table(recipe, workdir, scope));
            }
        }
        tables
    }

    fn start(&self, start: Start) -> Option<&str> {
        let folder = self.main.folder();
        match start {
            Start::Main | Start::EachAbove => Some(folder),
            Start::PackageRoot => {
                let package = self.package().map(|name| name.replace('.', "/") + "/");
                folder
                    .strip_suffix(&package.unwrap_or_default())
                    .filter(|root| root.is_empty() || root.ends_with('/'))
            }
            Start::Beside(names) => folders_above(folder).find(|folder| {
                names
                    .iter()
                    .any(|name| self.paths.contains(&format!("{folder}{name}")))
            }),
        }
    }

    fn package(&self) -> Option<&str> {
        let mut lines = self.main.text.lines();
        let rest = lines.find_map(|line| line.trim().strip_prefix("package "))?;
        Some(rest.split(';').next()?.trim())
    }

    fn name_patterns(&self) -> impl Iterator<Item = String> {
        let language = self.main.language;
        let sources = language
            .sources
            .iter()
            .map(|extension| format!("*.{extension}"));
        sources.chain(language.companions.iter().map(|&name| name.to_owned()))
    }

    fn is_of_language(&self, path: &str) -> bool {
        let name = &path[folder_of(path).len()..];
        self.name_patterns()
            .any(|pattern| match pattern.strip_prefix('*') {
                Some(ending) => name.ends_with(ending),
                None => name == pattern,
            })
    }

    /// Returns the table whose commands start in `workdir`, and whose inputs lie in `scope`.
    fn table(&self, recipe: &Recipe, workdir: &str, scope: &str) -> FrontendConfig {
        let mut inputs = self.code_patterns(scope);
        for pattern in recipe.extra_inputs {
            let top = if pattern.starts_with("**") {
                scope
            } else {
                workdir
            };
            let pattern = format!("{}{pattern}", escaped(top));
            let is_needed = pattern.contains("node_modules/")
                || Pattern::new(&pattern)
                    .is_ok_and(|pattern| self.paths.iter().any(|path| pattern.matches(path)));
            if is_needed {
                inputs.push(pattern);
            }
        }
        inputs.extend(self.data_paths(scope));
        let fill_in = |words: &[&str]| {
            let words = words.iter().flat_map(|word| self.fill_in(word, workdir));
            words.collect()
        };
        FrontendConfig {
            from: self.job.from.into(),
            to: self.job.to.into(),
            inputs,
            workdir: workdir.strip_suffix('/').map(str::to_owned),
            build: fill_in(recipe.build),
            run: fill_in(recipe.run),
            ..FrontendConfig::default()
        }
    }

    /// Returns patterns for the language's files in `scope`. They also match files that the user
    /// adds later.
    fn code_patterns(&self, scope: &str) -> Vec<String> {
        let names: Vec<_> = self.name_patterns().collect();
        let names = match &names[..] {
            [only] => only.clone(),
            _ => format!("{{{}}}", names.join(",")),
        };
        let inside = || self.paths.iter().filter(|path| path.starts_with(scope));
        let holds_foreign_source = |path: &String| {
            let mut names = folder_of(path).split('/');
            names.any(|name| FOLDERS_OF_FOREIGN_SOURCE.contains(&name))
        };
        if !inside().any(holds_foreign_source) {
            return vec![format!("{}**/{names}", escaped(scope))];
        }
        let code = inside().filter(|path| !is_ignored(path) && self.is_of_language(path));
        let folders: BTreeSet<_> = code.map(|path| folder_of(path)).collect();
        let patterns = folders.into_iter().map(|folder| escaped(folder) + &names);
        patterns.collect()
    }

    /// Returns the files and folders in `scope` that the source names in quotes, such as templates.
    /// The course's tests are not the tool's data.
    fn data_paths(&self, scope: &str) -> BTreeSet<String> {
        let code = self
            .survey
            .below(scope, self.main)
            .filter(|file| !file.is_test(scope));
        let names: BTreeSet<_> = code
            .flat_map(|file| quoted(&file.text))
            .flat_map(|piece| piece.split(['/', '\\']))
            .collect();
        let scripts = self
            .paths
            .iter()
            .filter(|path| path.ends_with(".tst") || path.ends_with(".vm"));
        let has_tests: BTreeSet<_> = scripts
            .flat_map(|path| folders_above(folder_of(path)))
            .collect();

        let mut found = BTreeSet::new();
        for path in self.paths {
            let Some(below) = path.strip_prefix(scope) else {
                continue;
            };
            if is_ignored(path) || self.is_of_language(path) || found.len() == MOST_DATA_PATHS {
                continue;
            }
            let folder = folder_of(path);
            let is_named = |inner: &&str| {
                let name = inner.trim_end_matches('/').rsplit('/').next();
                inner.len() > scope.len()
                    && !has_tests.contains(inner)
                    && !self.main.path.starts_with(inner)
                    && name.is_some_and(|name| names.contains(name))
            };
            let is_course_file = [".vm", ".jack", ".tst", ".cmp"]
                .iter()
                .any(|end| path.ends_with(end));
            if let Some(named) = folders_above(folder).filter(is_named).last() {
                found.insert(escaped(named) + "**");
            } else if names.contains(&path[folder.len()..])
                && !is_course_file
                && (!has_tests.contains(folder) || !below.contains('/'))
            {
                found.insert(escaped(path));
            }
        }
        found
    }

    fn fill_in(&self, word: &str, workdir: &str) -> Vec<String> {
        let main = &self.main.path[workdir.len()..];
        match word {
            "<sources>" => self.sources(workdir, "**/"),
            "<siblings>" => self.sources(workdir, ""),
            "<includes>" => self.include_options(workdir),
            "<main>" => vec![as_argument(main)],
            "<stem>" => vec![as_argument(self.main.stem())],
            "./<main folder>" => vec![format!("./{}", folder_of(main))],
            "<class>" => vec![match self.package() {
                Some(package) => format!("{package}.{}", self.main.stem()),
                None => self.main.stem().into(),
            }],
            "<module>" => vec![as_argument(&main.trim_end_matches(".py").replace('/', "."))],
            _ => vec![word.replace("<:>", if cfg!(windows) { ";" } else { ":" })],
        }
    }

    /// Returns the arguments that name the files to compile. `depth` is `**/` to include the
    /// subfolders of `workdir`, or else empty.
    fn sources(&self, workdir: &str, depth: &str) -> Vec<String> {
        let is_in_reach = |path: &str| {
            path.strip_prefix(workdir)
                .is_some_and(|path| !depth.is_empty() || !path.contains('/'))
        };
        let all = || self.survey.below(workdir, self.main);
        let is_included = |file: &CodeFile| {
            let ending = format!("{}\"", &file.path[file.folder().len()..]);
            let is_include =
                |line: &str| line.starts_with("#include") && line.trim_end().ends_with(&ending);
            all().any(|other| other.text.lines().any(is_include))
        };
        // A Java class may have a `main` of its own without harm.
        let is_other_program = |file: &CodeFile| {
            file.has_main() && file.language.name != "Java" && !is_only_a_hint(file)
        };
        let mut chosen = Vec::new();
        for file in all().filter(|file| is_in_reach(&file.path)) {
            let is_left_out = file.is_test(workdir) || is_other_program(file) || is_included(file);
            if file.path == self.main.path || !is_left_out {
                chosen.push(as_argument(&file.path[workdir.len()..]));
            }
        }
        // If nothing is left out, a pattern also covers the files that the user adds later.
        let extension = self.main.path.rsplit('.').next().unwrap_or_default();
        let ending = format!(".{extension}");
        let matching = self
            .paths
            .iter()
            .filter(|path| is_in_reach(path) && path.ends_with(&ending));
        if matching.count() == chosen.len() && chosen.iter().all(|path| path.ends_with(&ending)) {
            return vec![format!("{{files:{depth}*{ending}}}")];
        }
        chosen
    }

    fn include_options(&self, workdir: &str) -> Vec<String> {
        let mut folders = BTreeSet::new();
        for path in self.paths {
            if let Some(path) = path.strip_prefix(workdir)
                && !is_ignored(path)
                && HEADER_EXTENSIONS.iter().any(|end| path.ends_with(end))
            {
                folders.extend(folders_above(folder_of(path)));
            }
        }
        // With `-I`, a header such as the student's own `string.h` would hide the system's.
        let option = |folder| format!("-idirafter./{folder}");
        folders.into_iter().map(option).collect()
    }
}

/// Returns whether a C# file only uses a variable called `args`, which any method may have.
fn is_only_a_hint(file: &CodeFile) -> bool {
    file.language.name == "C#" && !file.text.contains(" Main") && file.stem() != "Program"
}

/// Returns a pattern that matches `path`. A pattern cannot hold a colon.
pub fn escaped(path: &str) -> String {
    globset::escape(path).replace([':', '\\'], "?")
}
