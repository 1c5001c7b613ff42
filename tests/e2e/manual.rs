//! Runs the commands in the manual. Each page is one shell session, in a project fresh from `hackbuild init`.
//!
//! Every `sh` block must succeed, and every `diff` block is applied. A comment on the line before a block says more:
//! `not run: REASON`; `fails`, for status 1; `file: PATH`, to save it; `output`, for lines that the last `sh` block
//! must have printed, with `…` for a gap.

use std::fs;

use crate::support::{Project, Run, repository};

/// Makes `hackbuild` the binary under test, and ends `watch` after one round.
const PRELUDE: &str = r#"set -eo pipefail
hackbuild() {
  [ "$1" = watch ] || { "$BINARY" "$@"; return; }
  "$BINARY" "$@" > "$OUT.watch" &
  until grep -qs ' passed, ' "$OUT.watch"; do kill -0 $!; sleep 0.1; done
  kill -INT $!
  wait $! || [ $? = 130 ]
}
"#;

/// The comment before each block, its language and its text.
fn blocks(page: &str) -> Vec<(&str, &str, &str)> {
    let pieces: Vec<_> = page.split("\n```").collect();
    let marked = pieces.windows(2).step_by(2).map(|pair| {
        let mark = pair[0]
            .lines()
            .last()
            .and_then(|line| line.strip_prefix("<!-- ")?.strip_suffix(" -->"));
        let (language, text) = pair[1].split_once('\n').unwrap();
        (mark.unwrap_or_default(), language, text)
    });
    marked.collect()
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Shell commands that replace each hunk's old lines, which must be there, by its new ones.
fn applying(diff: &str) -> String {
    let hunk = |hunk: &str| {
        let (file, lines) = hunk.split_once('\n').unwrap();
        let side = |other| {
            quoted(
                &lines
                    .lines()
                    .filter(|line| !line.starts_with(other))
                    .map(|line| format!("{}\n", &line[1..]))
                    .collect::<String>(),
            )
        };
        let (old, new) = (side('+'), side('-'));
        format!(
            "text=$(cat {file}) old={old} new={new}\n[[ $text == *\"$old\"* ]] || exit 9\nprintf '%s\\n' \"${{text/\"$old\"/\"$new\"}}\" > {file}\n"
        )
    };
    diff.split("--- ").skip(1).map(hunk).collect()
}

/// Returns how many blocks were run.
fn follow(name: &str, page: &str) -> usize {
    let (mut script, mut expected, mut count) = (PRELUDE.to_owned(), Vec::new(), 0);
    for (mark, language, text) in blocks(page) {
        if let Some(path) = mark.strip_prefix("file: ") {
            script += &format!(
                "mkdir -p \"$(dirname {path})\"\nprintf '%s\\n' {} > {path}\n",
                quoted(text)
            );
        } else if mark == "output" {
            expected.push((count, text));
        } else if language == "diff" {
            script += &applying(text);
        } else if language == "sh" && !mark.starts_with("not run: ") {
            count += 1;
            let commands = if mark == "fails" {
                format!("if {text}; then exit 9; else [ $? = 1 ]; fi")
            } else {
                text.into()
            };
            script += &format!("{{\n{commands}\n}} > \"$OUT.{count}\" 2>&1\n");
        }
    }
    let project = Project::new();
    project.run(&["init"]).expect_status(0);
    let mut shell = project.command_of("bash");
    shell
        .args(["-c", &script])
        .env("BINARY", env!("CARGO_BIN_EXE_hackbuild"))
        .env("OUT", project.outside.join("out"));
    let run = Run::of(shell);
    let printed = |block: usize| {
        fs::read_to_string(project.outside.join(format!("out.{block}"))).unwrap_or_default()
    };
    assert_eq!(
        run.status,
        0,
        "{name}:\n{}{}",
        (1..=count).map(printed).collect::<String>(),
        run.stderr
    );
    for (block, text) in expected {
        let printed = printed(block);
        let mut rest = printed.lines();
        for line in text.lines().filter(|&line| line != "…") {
            assert!(
                rest.any(|found| found == line),
                "{name}: no `{line}` in:\n{printed}"
            );
        }
    }
    count
}

#[test]
#[ignore = "slow"]
fn the_commands_in_the_manual_work() {
    let docs = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|page| page.unwrap().path());
    let pages = docs
        .chain(["README.md", "CONTRIBUTING.md"].map(repository))
        .filter(|page| page.extension().unwrap() == "md");
    let mut blocks = 0;
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        blocks += follow(&page.display().to_string(), &text);
        let links = text
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap());
        for link in links.filter(|link| !link.is_empty() && !link.starts_with("http")) {
            assert!(
                page.with_file_name(link).exists(),
                "{}: {link}",
                page.display()
            );
        }
    }
    assert!(blocks >= 18, "{blocks}");
}
