//! Puts what a frontend said into a report. A failure is one error, at a place in the user's own files if it names one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::written;
use crate::exec::{MISNAMED, STDERR, STDOUT};
use hackbuild_engine::graph::Outcome;
use hackbuild_engine::text::last_lines;
use hackbuild_project::verdict::{Judgement, Problem, Verdict};
use hackbuild_project::{CONFIG_FILE, Frontend, Source};

/// How tools say, in lower case, that a file is not there or is closed to them.
const LACKS: [&str; 12] = [
    "access denied",
    "accessdenied",
    "cannot find",
    "can't find",
    "could not find",
    "does not exist",
    "filenotfound",
    "no module named",
    "no rule to make",
    "no such file",
    "not found",
    "permission denied",
];

pub struct ToolRun<'a> {
    pub frontend: &'a Frontend,
    pub outcome: &'a Outcome,
    /// By their paths in the working folder.
    pub sources: &'a BTreeMap<String, Source>,
}

/// A line of a file, as a tool names it.
#[derive(Debug, PartialEq)]
struct Mention<'a> {
    file: &'a str,
    line: u32,
    column: Option<u32>,
    /// What follows on the same line.
    rest: &'a str,
}

impl ToolRun<'_> {
    pub fn failed_build(&self) -> Judgement {
        self.judgement(&format!(
            "the build of [frontend.{}] failed",
            self.frontend.name
        ))
    }

    pub fn failure(&self) -> Judgement {
        let what = format!(
            "[frontend.{}] failed with status {}",
            self.frontend.name, self.outcome.status
        );
        let has_result = written(self.outcome).any(|(_, blob)| !blob.bytes().is_empty());
        let mut judgement = self.judgement(&what);
        if has_result && judgement.problems.is_empty() {
            judgement
                .notes
                .push("it did write a result; if that is whole, it must exit with status 0".into());
        }
        judgement
    }

    /// For a test that fails on what the tool `made`. Many tools complain of a command, and go on without it.
    pub fn account_of(&self, made: &[Source]) -> Vec<String> {
        let listed = |sources: Vec<&Source>| {
            sources
                .iter()
                .map(|source| &*source.path)
                .take(8)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let (made, sources) = (
            listed(made.iter().collect()),
            listed(self.sources.values().collect()),
        );
        let mut account = format!(
            "[frontend.{}] made {made} from {sources}",
            self.frontend.name
        );
        let said = if self.frontend.config.prints_result() {
            self.stream(STDERR)
        } else {
            self.said()
        };
        if !said.trim().is_empty() {
            account += &format!(", and said:{}", last_lines(&said));
        }
        let mut notes: Vec<_> = account.lines().map(str::to_owned).collect();
        notes.extend(self.frontend.left_out.unlisted_note(&self.frontend.name));
        notes
    }

    fn stream(&self, name: &str) -> Cow<'_, str> {
        self.outcome
            .outputs
            .get(name)
            .map(|blob| blob.text())
            .unwrap_or_default()
    }

    fn said(&self) -> Cow<'_, str> {
        self.stream(if self.stream(STDERR).trim().is_empty() {
            STDOUT
        } else {
            STDERR
        })
    }

    /// Many tools catch an error, print it and exit 0.
    pub fn lack_of(&self, result: &str) -> Judgement {
        let name = &self.frontend.name;
        let misnamed = self
            .outcome
            .outputs
            .keys()
            .filter_map(|name| name.strip_prefix(MISNAMED));
        let others: Vec<_> = written(self.outcome)
            .map(|(path, _)| path)
            .chain(misnamed)
            .take(5)
            .collect();
        self.judgement(&if self.frontend.config.prints_result() {
            format!("[frontend.{name}] printed nothing")
        } else if self.is_blank(result) {
            format!("[frontend.{name}] wrote an empty {result}")
        } else if others.is_empty() {
            format!("[frontend.{name}] wrote no {result}; if it prints its result, add `output = \"stdout\"`")
        } else {
            format!("[frontend.{name}] wrote {}, and no {result} beside its source", others.join(", "))
        })
    }

    fn is_blank(&self, result: &str) -> bool {
        written(self.outcome)
            .any(|(path, blob)| path.ends_with(result) && blob.bytes().trim_ascii().is_empty())
    }

    fn judgement(&self, what: &str) -> Judgement {
        let said = self.said();
        let mut judgement = Judgement::new(Verdict::Error, &format!("{what}{}", last_lines(&said)));
        if let Some(problem) = self.problem(&said) {
            judgement.notes.insert(0, format!("{what}:"));
            judgement = Judgement {
                notes: judgement.notes,
                ..Judgement::error(vec![problem])
            };
        }
        if self.frontend.handed_in.is_none()
            && LACKS
                .iter()
                .any(|words| said.to_lowercase().contains(words))
        {
            judgement.notes.push(format!(
                "it can read only its sources and the `inputs` of [frontend.{}]; if it lacks a file, add that in {CONFIG_FILE}",
                self.frontend.name
            ));
        }
        judgement
            .notes
            .extend(self.frontend.left_out.unlisted_note(&self.frontend.name));
        judgement
            .notes
            .extend(self.frontend.left_out.compiled_note(&self.frontend.name));
        judgement
    }

    fn problem(&self, said: &str) -> Option<Problem> {
        let lines: Vec<_> = said
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        let is_warning = |mention: &Mention| {
            ["warning", "note"]
                .iter()
                .any(|kind| mention.rest.starts_with(kind))
        };
        let mentions = lines
            .iter()
            .enumerate()
            .filter_map(|(at, line)| Some((at, mention(line)?)));
        let mut known = mentions
            .filter(|(at, mention)| {
                !is_warning(mention) && (*at == 0 || !lines[at - 1].starts_with("warning"))
            })
            .filter_map(|(at, mention)| Some((at, self.file(mention.file)?, mention)));
        // Python ends with the innermost call and the cause. The others begin with them.
        let is_python = lines.iter().any(|line| line.starts_with("File \""));
        let (at, source, mention) = if is_python {
            known.next_back()
        } else {
            known.next()
        }?;
        let is_cause = |line: &&&str| {
            ["error", "exception"]
                .iter()
                .any(|word| line.to_lowercase().contains(word))
        };
        let cause = match mention.rest {
            _ if is_python => lines.last()?,
            // Rust's panic has its message on the next line.
            "" if lines[at].contains("panicked") => lines.get(at + 1)?,
            "" => lines
                .iter()
                .filter(is_cause)
                .find(|line| line.contains(": "))
                .or(lines.first())?,
            rest => rest,
        };
        let cause = cause
            .trim_start_matches("fatal ")
            .trim_start_matches("error: ");
        let mut problem =
            source.problem(mention.line, cause[..cause.floor_char_boundary(400)].into());
        if let Some(column) = mention.column.filter(|&column| column > 0) {
            problem.diagnostic.column = column;
            problem.diagnostic.width = 1;
        }
        Some(problem)
    }

    /// The one file that `name` can mean. A tool may give a path from a folder of its own, or only a file's name.
    fn file(&self, name: &str) -> Option<Source> {
        let name = name.replace('\\', "/");
        let name = name.trim_start_matches("./");
        let (own, folder) = (
            self.frontend.inputs.iter().flatten(),
            self.frontend.handed_in.as_deref().unwrap_or_default(),
        );
        let own = own.map(|(path, blob)| {
            (
                path,
                Source {
                    path: format!("{folder}{path}"),
                    blob: blob.clone(),
                },
            )
        });
        let all = own.chain(
            self.sources
                .iter()
                .map(|(path, source)| (path, source.clone())),
        );
        let mut matches: Vec<_> = all
            .filter(|(path, _)| *path == name || path.ends_with(&format!("/{name}")))
            .collect();
        if matches.len() > 1 {
            matches.retain(|(path, _)| *path == name);
        }
        matches.pop().map(|(_, source)| source)
    }
}

/// `File "a.py", line 3`, or the first `a.c:3` or `a.c:3:7` in `line`.
fn mention(line: &str) -> Option<Mention<'_>> {
    if let Some((file, rest)) = line
        .strip_prefix("File \"")
        .and_then(|rest| rest.split_once("\", line "))
    {
        return Some(Mention {
            file,
            line: number(rest)?.0,
            column: None,
            rest: "",
        });
    }
    let (colon, (number_of_line, rest)) = line
        .match_indices(':')
        .find_map(|(at, _)| Some((at, number(&line[at + 1..])?)))?;
    let before = &line[..colon];
    let starts = ["(", "--> ", "at "]
        .iter()
        .filter_map(|mark| Some(before.rfind(mark)? + mark.len()));
    let file = before[starts.max().unwrap_or(0)..].trim();
    let (column, rest) = rest
        .strip_prefix(':')
        .and_then(number)
        .map_or((None, rest), |(column, rest)| (Some(column), rest));
    Some(Mention {
        file,
        line: number_of_line,
        column,
        rest: rest.strip_prefix(':').unwrap_or_default().trim(),
    })
}

/// The number that `text` starts with, and the rest.
fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    Some((digits.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use hackbuild_engine::digest::Blob;

    fn message(said: &str) -> String {
        let files = [
            "my tool/main.py",
            "my tool/parse.py",
            "src/Main.java",
            "c/vm.c",
            "t.js",
            "main.rs",
            "go/main.go",
        ];
        let inputs = Ok(files
            .map(|name| (name.to_owned(), Blob::new("one\ntwo\nthree\n")))
            .into());
        let config = toml::from_str("from = 'vm'\nto = 'asm'\nrun = ['x']").unwrap();
        let frontend = Frontend::new("vm".into(), config, inputs, None);
        let sources = [(
            "X/Sys.vm".to_owned(),
            Source {
                path: "08/X/Sys.vm".into(),
                blob: Blob::new("psh\n"),
            },
        )]
        .into();
        let outcome = Outcome::new(1, [(STDERR, Blob::new(said))]);
        ToolRun {
            frontend: &frontend,
            outcome: &outcome,
            sources: &sources,
        }
        .failure()
        .message
    }

    #[test]
    fn each_language_leads_to_the_users_line_and_its_cause() {
        let cases = [
            (
                "Traceback (most recent call last):\n  File \"my tool/main.py\", line 1, in <module>\n    go()\n  \
                 File \"my tool/parse.py\", line 3, in go\n  File \"/usr/lib/re.py\", line 9, in f\nKeyError: 'x'\n",
                "my tool/parse.py:3:1: KeyError: 'x'",
            ),
            (
                "vm.c:1:2: warning: unused\nvm.c:2:3: error: expected ';'\nmake: *** [Makefile:2: a] Error 1",
                "c/vm.c:2:3: expected ';'",
            ),
            (
                "src/Main.java:2: error: cannot find symbol\n  x\n  ^\n1 error",
                "src/Main.java:2:1: cannot find symbol",
            ),
            (
                "Exception in thread \"main\" java.lang.Error: no\n\tat java.base/X.f(X.java:9)\n\tat Main.main(Main.java:3)",
                "src/Main.java:3:1: Exception in thread \"main\" java.lang.Error: no",
            ),
            (
                "t.js:2\n  throw new Error(x)\n  ^\n\nTypeError: no\n    at f (t.js:2:9)",
                "t.js:2:1: TypeError: no",
            ),
            (
                "warning: unused\n --> main.rs:1:1\nerror[E0425]: no `x`\n --> main.rs:2:2\n",
                "main.rs:2:2: error[E0425]: no `x`",
            ),
            (
                "thread 'main' panicked at main.rs:3:2:\nno such segment\n",
                "main.rs:3:2: no such segment",
            ),
            (
                "# tool\n./main.go:2:1: undefined: x\n",
                "go/main.go:2:1: undefined: x",
            ),
            (
                "X/Sys.vm:1: unknown command\n",
                "08/X/Sys.vm:1:1: unknown command",
            ),
            ("it broke at 12:30\n", "[frontend.vm] failed with status 1"),
        ];
        for (said, expected) in cases {
            assert_eq!(message(said), expected);
        }
    }
}
