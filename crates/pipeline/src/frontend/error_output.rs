//! Finds the error in what a failed frontend printed.
//!
//! The frontend can be written in any language, so this module knows the formats of the common
//! compilers and runtimes. It picks one error, at a line in one of the user's own files.

use std::collections::BTreeMap;

use hackbuild_project::{Problem, Source};

use super::command::resolve;

/// The greatest length of an error message, in bytes.
const MAX_MESSAGE_BYTES: usize = 400;

/// A reference to a line of a file, as it appears in a tool's output.
struct LineReference<'a> {
    file: &'a str,
    line: u32,
    column: Option<u32>,
    /// The text that follows the reference on the same line of the output.
    message: &'a str,
}

/// Returns the error that `output` reports in one of `files`, which are keyed by their paths from
/// the top of the tool's files. The tool ran in `workdir`.
pub(super) fn find_error(
    output: &str,
    files: &BTreeMap<String, Source>,
    workdir: &str,
) -> Option<Problem> {
    let lines: Vec<_> = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let mut candidates = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(reference) = parse_jack_reference(line)
            .or_else(|| parse_bracketed_reference(line))
            .or_else(|| parse_reference(line))
        else {
            continue;
        };
        // rustc puts the location of a warning on the line after the word "warning".
        let is_warning = reference.message.starts_with("warning")
            || reference.message.starts_with("note")
            || line.starts_with("CMake Warning")
            || (index > 0 && lines[index - 1].starts_with("warning"));
        if !is_warning && let Some(source) = find_file(reference.file, files, workdir) {
            candidates.push((index, source, reference));
        }
    }

    // Python ends with the innermost call and the cause. The other languages begin with them.
    let is_python = lines.iter().any(|line| line.starts_with("File \""));
    let (index, source, reference) = if is_python {
        candidates.last()?
    } else {
        candidates.first()?
    };
    let cause = if is_python {
        lines.last()?
    } else if !reference.message.is_empty() {
        reference.message
    } else if lines[*index].contains("panicked") {
        // The message of a panic in Rust is on the line after its location.
        lines.get(index + 1)?
    } else {
        let exception = lines.iter().find(|line| looks_like_exception(line));
        exception.or(lines.first())?
    };

    let cause = cause
        .trim_start_matches("fatal ")
        .trim_start_matches("error: ");
    let message = &cause[..cause.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let mut problem = source.problem(reference.line, message.into());
    if let Some(column @ 1..) = reference.column {
        problem.diagnostic.column = column;
        problem.diagnostic.width = 1;
    }
    Some(problem)
}

/// Returns whether `line` looks like `TypeError: some message`.
fn looks_like_exception(line: &str) -> bool {
    let line = line.to_lowercase();
    (line.contains("error") || line.contains("exception")) && line.contains(": ")
}

/// Returns the only file that `name` can refer to. A tool may print a path that is relative to some
/// subfolder, or only the name of the file.
fn find_file<'a>(
    name: &str,
    files: &'a BTreeMap<String, Source>,
    workdir: &str,
) -> Option<&'a Source> {
    let name = name.replace('\\', "/");
    let name = name.trim_start_matches("./");
    if let Some(exact) = files.get(&resolve(workdir, name)).or(files.get(name)) {
        return Some(exact);
    }
    let suffix = format!("/{name}");
    let mut matches = files.iter().filter(|(path, _)| path.ends_with(&suffix));
    match (matches.next(), matches.next()) {
        (Some((_, only)), None) => Some(only),
        _ => None,
    }
}

/// Parses `In Main.jack (line 3): message`, which the course's Jack compiler prints.
fn parse_jack_reference(text: &str) -> Option<LineReference<'_>> {
    let (file, rest) = text.strip_prefix("In ")?.split_once(" (line ")?;
    let (line, rest) = split_number(rest)?;
    Some(LineReference {
        file,
        line,
        column: None,
        message: rest.strip_prefix("): ")?,
    })
}

/// Parses Maven's `[ERROR] A.java:[3,7] message` or C#'s `A.cs(3,7): error CS1: message`.
fn parse_bracketed_reference(text: &str) -> Option<LineReference<'_>> {
    let (file, rest) = match text.strip_prefix("[ERROR] ") {
        Some(text) => text.split_once(":[")?,
        None => text.split_at(text.find(".cs(")? + ".cs".len()),
    };
    let (line, rest) = split_number(rest.trim_start_matches('('))?;
    let (column, rest) = split_number(rest.strip_prefix(',')?)?;
    Some(LineReference {
        file,
        line,
        column: Some(column),
        message: rest
            .trim_start_matches([']', ')', ':', ' '])
            .trim_start_matches("error "),
    })
}

/// Parses Python's `File "a.py", line 3`, or else the first `a.c:3` or `a.c:3:7` in `text`.
fn parse_reference(text: &str) -> Option<LineReference<'_>> {
    if let Some(quoted) = text.strip_prefix("File \"")
        && let Some((file, rest)) = quoted.split_once("\", line ")
    {
        let (line, _) = split_number(rest)?;
        return Some(LineReference {
            file,
            line,
            column: None,
            message: "",
        });
    }

    let (colon, (line, mut rest)) = text
        .match_indices(':')
        .find_map(|(colon, _)| Some((colon, split_number(&text[colon + 1..])?)))?;
    // Stack traces and rustc put other text before the path.
    let before_colon = &text[..colon];
    let mut path_start = 0;
    for prefix in ["(", "--> ", "at "] {
        if let Some(start) = before_colon.rfind(prefix) {
            path_start = path_start.max(start + prefix.len());
        }
    }
    let mut column = None;
    if let Some((number, after_number)) = rest.strip_prefix(':').and_then(split_number) {
        column = Some(number);
        rest = after_number;
    }
    Some(LineReference {
        file: before_colon[path_start..].trim(),
        line,
        column,
        message: rest.strip_prefix(':').unwrap_or_default().trim(),
    })
}

/// Splits `text` into the number that it starts with and the rest.
fn split_number(text: &str) -> Option<(u32, &str)> {
    let end = text.find(|character: char| !character.is_ascii_digit());
    let (digits, rest) = text.split_at(end.unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use hackbuild_engine::digest::Blob;
    use hackbuild_project::Origin;

    use super::*;

    fn summary(output: &str) -> Option<String> {
        let source = |path: &str| {
            Source::new(
                Origin::Project,
                path.to_owned(),
                Blob::new("one\ntwo\nthree\n"),
            )
        };
        let mut files = BTreeMap::new();
        for path in [
            "my tool/main.py",
            "my tool/parse.py",
            "src/Main.java",
            "c/vm.c",
            "t.js",
            "Vm.cs",
            "main.rs",
            "go/main.go",
        ] {
            files.insert(path.to_owned(), source(path));
        }
        files.insert("X/Sys.vm".to_owned(), source("08/X/Sys.vm"));
        files.insert("X/Main.jack".to_owned(), source("09/X/Main.jack"));
        Some(find_error(output, &files, "")?.summary())
    }

    #[test]
    fn an_error_of_the_courses_jack_compiler_is_found() {
        let found = summary("Compiling X\nIn Main.jack (line 2): Expected ;").unwrap();
        assert!(
            found.starts_with("09/X/Main.jack:2:") && found.ends_with("Expected ;"),
            "{found}"
        );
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
                "[ERROR] COMPILATION ERROR : \n[ERROR] src/Main.java:[2,3] ';' expected\n",
                "src/Main.java:2:3: ';' expected",
            ),
            (
                "Vm.cs(1,1): warning CS0219: unused\nVm.cs(2,3): error CS1002: ; expected\n",
                "Vm.cs:2:3: CS1002: ; expected",
            ),
            (
                "X/Sys.vm:1: unknown command\n",
                "08/X/Sys.vm:1:1: unknown command",
            ),
        ];
        for (output, expected) in cases {
            assert_eq!(summary(output).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_time_of_day_is_not_taken_for_a_line_of_a_file() {
        assert_eq!(summary("it broke at 12:30\n"), None);
    }
}
