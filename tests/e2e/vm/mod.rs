//! The VM's model: its scripts, Jack programs, and the checks of a translator.

mod conformance;
mod debugging;
mod grading;
mod jack;
mod scripts;
mod spec_blame;
mod translators;

use crate::support::{Project, Report};

/// A stand-in for a Jack compiler. The tests' `.jack` files already hold VM code.
const COMPILER: &str = "[frontend.jack]\nfrom = 'jack'\nto = 'vm'\n\
    run = ['sh', '-c', 'for f in \"$0\"/*.jack; do cp \"$f\" \"${f%.jack}.vm\"; done', '{folder}']\n";

/// `Math.double` as the library has it, as a student might write it, and with a mistake.
const LIBRARY_MATH: &str = "function Math.double 0, push argument 0, push argument 0, add, return";
const OWN_MATH: &str =
    "function Math.double 1, push argument 0, pop local 0, push local 0, push local 0, add, return";
const WRONG_MATH: &str = "function Math.double 0, push argument 0, return";

/// Returns VM code with a line for each of the commands, which are separated by commas.
fn code(commands: &str) -> String {
    commands.replace(", ", "\n") + "\n"
}

/// Writes `STEM.tst` and `STEM.cmp`. After `commands`, the script compares each cell with a value.
fn write_script(project: &Project, stem: &str, commands: &str, cells: &[(u16, i16)]) {
    let name = stem.rsplit('/').next().unwrap();
    let (mut list, mut heading, mut row) = (String::new(), String::new(), String::new());
    for (address, value) in cells {
        list += &format!(" RAM[{address}]%D0.10.0");
        heading += &format!("|{:^10}", format!("RAM[{address}]"));
        row += &format!("|{value:>10}");
    }
    project.write(
        format!("{stem}.tst"),
        format!("compare-to {name}.cmp,\n{commands}\noutput-list{list};\noutput;\n"),
    );
    project.write(format!("{stem}.cmp"), format!("{heading}|\n{row}|\n"));
}

/// Writes a small OS to `tools/OS`, and a test of `Math` in the style of project 12, under `top`.
fn write_project_12(project: &Project, top: &str) {
    let sys = "function Sys.init 0, call Output.init 0, pop temp 0, call Main.main 0, pop temp 0, \
               call Sys.halt 0, function Sys.halt 0, label L, goto L, \
               function Sys.error 0, push argument 0, call Output.printInt 1, call Sys.halt 0";
    let output = "function Output.init 0, push constant 77, pop temp 7, push constant 0, return, \
                  function Output.printInt 0, push constant 0, return";
    let main = "function Main.main 0, push constant 8000, pop pointer 1, push constant 21, \
                call Math.double 1, pop that 0, push constant 0, return";
    project
        .write(format!("{top}hackbuild.toml"), COMPILER)
        .write(format!("{top}tools/OS/Sys.vm"), code(sys))
        .write(format!("{top}tools/OS/Output.vm"), code(output))
        .write(format!("{top}tools/OS/Math.vm"), code(LIBRARY_MATH))
        .write(format!("{top}12/MathTest/Main.jack"), code(main));
    let stem = format!("{top}12/MathTest/MathTest");
    write_script(
        project,
        &stem,
        "load, repeat 100 { vmstep; }",
        &[(8000, 42)],
    );
}

/// Returns the verdict and the message of the only test in `report`.
#[track_caller]
fn outcome(report: &Report) -> String {
    let [verdict] = report.of("verdict")[..] else {
        panic!(
            "there is not exactly one verdict in:\n{}{}",
            report.stdout, report.stderr
        );
    };
    let [verdict, message] = ["verdict", "message"].map(|field| verdict[field].as_str().unwrap());
    format!("{verdict} {message}").trim_end().into()
}
