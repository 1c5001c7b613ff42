//! The cause that `init --frontend` shows for a broken compiler.

use crate::support::Project;

/// An analyzer that works.
const ANALYZER: &str = "\
import sys
from pathlib import Path
path = Path(sys.argv[1])
for file in [path] if path.is_file() else path.glob('*.jack'):
    file.with_suffix('.xml').write_text('<letStatement>' + file.read_text())
";

/// A compiler that always fails, and that has the vocabulary of an analyzer too.
const BROKEN_COMPILER: &str = "\
import sys
WORDS = 'String.appendChar Memory.alloc letStatement xml'
print(sys.argv[1], flies)
";

fn project_11() -> Project {
    let project = Project::cold();
    project.write(
        "11/Seven/Main.jack",
        "class Main { function void main() { return; } }",
    );
    project
}

#[test]
#[ignore = "slow"]
fn a_working_analyzer_is_not_blamed_for_a_broken_compiler() {
    project_11()
        .write("11/src/main.py", ANALYZER)
        .write("11/src/jackc.py", BROKEN_COMPILER)
        .run(&["init", "--frontend"])
        .expect_status(1)
        .expect_text("failed  to run 11/src/jackc.py, which seems to be your Jack compiler")
        .expect_text("NameError: name 'flies' is not defined");
}

#[test]
#[ignore = "slow"]
fn a_broken_compiler_is_shown_once_and_its_module_is_not_blamed() {
    let run = project_11()
        .write(
            "11/JackAnalyzer.py",
            format!("import JackTokenizer\n{BROKEN_COMPILER}"),
        )
        .write(
            "11/JackTokenizer.py",
            "if __name__ == '__main__': open('Debug.jack')\n",
        )
        .run(&["init", "--frontend"]);
    run.expect_status(1)
        .expect_text("failed  to run 11/JackAnalyzer.py, which seems to be your Jack compiler");
    let shown = run.stdout.matches("which seems to be").count();
    assert_eq!(shown, 1, "{}", run.stdout);
}

#[test]
#[ignore = "slow"]
fn a_compiler_that_needs_an_option_is_shown_with_the_error_that_follows_that_option() {
    let parser = "import argparse\nparser = argparse.ArgumentParser()\n\
                  parser.add_argument('--source-path', required=True)\nparser.parse_args()\n";
    project_11()
        .write("11/JackCompiler.py", format!("{parser}{BROKEN_COMPILER}"))
        .run(&["init", "--frontend"])
        .expect_status(1)
        .expect_text("NameError: name 'flies' is not defined")
        .expect_text("\"JackCompiler.py\", \"--source-path\"");
}
