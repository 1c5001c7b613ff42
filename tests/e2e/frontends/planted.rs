//! A bug planted in a translator is found from the first screen of the report.

use super::{TRANSLATOR, with_translator};

const SYS: &str = "function Sys.init 0\npush constant 3000\npop pointer 0\npush constant 4000\npop pointer 1\n\
                   push constant 9\npush constant 4\nsub\npop this 0\npush constant 1\npush constant 2\nlt\npop this 1\n\
                   push constant 5\npop static 0\ncall Main.keep 0\npop that 2\npush static 0\npop this 3\n\
                   label END\ngoto END\n";
const MAIN: &str =
    "function Main.keep 0\npush constant 77\npop static 0\npush constant 42\nreturn\n";

#[test]
fn the_first_screen_has_the_comment_of_the_faulty_command_or_of_the_one_that_stored_its_result() {
    let project = with_translator();
    project
        .write("09/All/Sys.vm", SYS)
        .write("09/All/Main.vm", MAIN);
    let list = "RAM[3000]%D1.7.1 RAM[3001]%D1.7.1 RAM[4002]%D1.7.1 RAM[3003]%D1.7.1";
    project.write(
        "09/All/All.tst",
        format!("compare-to All.cmp, output-list {list}; repeat 900 {{ ticktock; }} output;"),
    );
    project.write(
        "09/All/All.cmp",
        "|RAM[3000]|RAM[3001]|RAM[4002]|RAM[3003]|\n|5|-1|42|5|\n",
    );
    project.run(&["test", "09"]).expect_status(0);
    for (old, new, comment) in [
        ("M=M-D", "M=D-M", "// pop this 0"),
        ("{self.file}.{index}", "Static.{index}", "// pop this 3"),
        (
            "{keep_address} {result}",
            "{result} {keep_address}",
            "// return",
        ),
        ("\"lt\": \"JLT\"", "\"lt\": \"JGT\"", "// pop this 1"),
        ("@{POINTERS[segment]} D=D+M", "@THIS D=D+M", "// pop that 2"),
    ] {
        let run = project.edit(TRANSLATOR, old, new).run(&["test", "09"]);
        assert!(
            run.expect_status(1)
                .stdout
                .lines()
                .take(24)
                .any(|line| line.contains(comment)),
            "{}",
            run.stdout
        );
        project.edit(TRANSLATOR, new, old);
    }
}
