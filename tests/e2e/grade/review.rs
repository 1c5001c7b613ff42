//! Work that cannot be graded gets the status `review`, and never 0.

use serde_json::Value;

use super::{TEMPLATE, csv_rows, grade, marks, tar_gz, with_suite, wrong, zip};
use crate::cases::MULT;
use crate::support::{Project, Run};

/// A zip whose only entry is marked as encrypted, in both its local header and the central directory.
fn encrypted_zip() -> Vec<u8> {
    let mut bytes = zip(&[("Mult.asm", MULT.as_bytes())]);
    let directory = bytes
        .windows(4)
        .position(|window| window == b"PK\x01\x02")
        .unwrap();
    bytes[6] |= 1;
    bytes[directory + 8] |= 1;
    bytes
}

#[test]
fn work_that_cannot_be_read_or_identified_needs_review_and_is_listed() {
    let (project, wrong) = (with_suite(), wrong());
    let (zipped, tarred) = (
        zip(&[("Mult.asm", MULT.as_bytes())]),
        tar_gz(&[("Mult.asm", MULT.as_bytes())]),
    );
    let hand_ins: [(&str, &[u8]); 18] = [
        ("ambiguous/a/Mult.asm", MULT.as_bytes()),
        ("ambiguous/b/Mult.asm", wrong.as_bytes()),
        ("climbing.zip", &zip(&[("../Mult.asm", MULT.as_bytes())])),
        ("cut tar.tar.gz", &tarred[..tarred.len() - 6]),
        ("cut zip.zip", &zipped[..zipped.len() / 2]),
        ("document/homework.docx", b"PK"),
        ("empty upload.tar", b""),
        ("encrypted.zip", &encrypted_zip()),
        ("image/Mult.hack", b"0000000000000000\n"),
        ("link_7_link.html", b"<a>"),
        ("other name/program.asm", MULT.as_bytes()),
        ("rar.rar", b"Rar!"),
        ("seven/work.7z", b"7z"),
        ("template/Mult.asm", TEMPLATE.as_bytes()),
        ("template/Mlut.asm", MULT.as_bytes()),
        ("text/Mult.txt", MULT.as_bytes()),
        ("unnamed text/answer.txt", MULT.as_bytes()),
        ("version/Mult_v2.asm", MULT.as_bytes()),
    ];
    for (name, bytes) in hand_ins {
        project.write(format!("class/{name}"), bytes);
    }
    let (_, run) = marks(&project, &["class"]);
    let rows = csv_rows(&project, "marks.csv");
    assert_eq!(rows.len(), 16);
    for row in rows {
        assert_eq!(
            [&row["status"], &row["points"], &row["04/mult/Mult.tst"]],
            ["review", "", ""],
            "{row:?}"
        );
        run.expect_text(&format!("\n  {}: ", row["student"]));
    }
    assert!(
        run.stdout
            .ends_with("\n16 students need review, and have no mark yet\n"),
        "{}",
        run.stdout
    );
}

#[test]
fn work_that_is_certainly_absent_is_missing() {
    let project = with_suite();
    project
        .write("class/a/Fill.asm", MULT)
        .write("class/a/Mult.tst", "")
        .write("class/a/book.pdf", "%PDF");
    project
        .write("class/b/Mult.asm", TEMPLATE)
        .write("class/c/notes.txt", "I did not finish.\n");
    project
        .write("class/d/01/And.hdl", "CHIP And {}")
        .write("class/e.zip", zip(&[]));
    let (results, run) = marks(&project, &["class"]);
    assert_eq!(
        results,
        "a missing, b missing, c missing, d missing, e missing"
    );
    assert!(
        !run.stdout.contains("review") && !run.stdout.contains("To look at"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_folder_that_cannot_be_read_needs_review() {
    use std::os::unix::fs::PermissionsExt;

    let project = with_suite();
    project
        .write("class/ada/work/Mult.asm", MULT)
        .write("class/bo/Mult.asm", MULT);
    let set_mode = |mode| {
        std::fs::set_permissions(
            project.path("class/ada/work"),
            PermissionsExt::from_mode(mode),
        )
    };
    set_mode(0).unwrap();
    let mut command = project.command(&[]);
    if rustix::process::geteuid().is_root() {
        let binary = command.get_program().to_owned();
        command = project.command_of("setpriv");
        command
            .arg("--bounding-set=-dac_override,-dac_read_search")
            .arg(binary);
    }
    command.args(["grade", "suite", "class"]);
    let run = Run::of(command);
    set_mode(0o755).unwrap();
    run.expect_status(0)
        .expect_text("ada       review  ?\nbo             1  .\n");
    run.expect_text("ada: cannot search ada/work/");
}

#[test]
fn another_version_is_listed_and_a_failure_beside_it_needs_review() {
    let (project, wrong) = (with_suite(), wrong());
    project
        .write("class/ada/Mult.asm", &wrong)
        .write("class/ada/Mult_v2.asm", MULT);
    project
        .write("class/bo/Mult.asm", MULT)
        .write("class/bo/old mult.txt", &wrong);
    project
        .write("class/cy/Mult.asm", &wrong)
        .write("class/cy/Mult copy.asm", &wrong);
    project
        .write("class/di/Mult.asm", &wrong)
        .write("class/di/final.rar", "Rar!");
    project
        .write("class/ed_5_500_Mult.asm", MULT)
        .write("class/ed_LATE_5_501_work.zip", "PK");
    project
        .write("class/flo/04/mult/Mult.asm", &wrong)
        .write("class/flo/final/Mult.asm", MULT);
    project
        .write("class/gus/Mult.asm", &wrong)
        .write("class/gus_Mult.asm", MULT);
    let (results, run) = marks(&project, &["class"]);
    assert_eq!(
        results,
        "ada review, bo 1, cy 0, di review, ed review, flo review, gus review"
    );
    run.expect_text("  ada: ada/Mult.asm was taken for its name, and not ada/Mult_v2.asm\n");
    run.expect_text("  bo: bo/Mult.asm was taken for its name, and not bo/old mult.txt\n");
}

#[test]
fn every_report_shows_review_and_gives_no_number_for_it() {
    let project = with_suite();
    project.write("suite/Fill.cases", ".case R0 = 1, R1 = 1 => R2 == 1\n");
    project.write(
        "kingada_LATE_12_3456_work.zip",
        zip(&[("Fill.asm", MULT.as_bytes()), ("Mult.txt", MULT.as_bytes())]),
    );
    let hand_in = ["kingada_LATE_12_3456_work.zip", "--one"];
    let (_, run) = marks(&project, &hand_in);
    run.expect_text("kingada  12   review  ? .  late\n. pass   ? review\n");
    assert!(
        project
            .read("marks.csv")
            .ends_with("\nkingada,,2,,1,12,true,review\n")
    );

    let reports = [
        "--html",
        "m.html",
        "--junit",
        "m.xml",
        "--gradescope",
        "r.json",
    ];
    let (_, run) = grade(&project, &[&hand_in[..], &reports].concat());
    let line = run
        .stdout
        .lines()
        .find(|line| line.contains("\"reason\":\"misnamed\""))
        .unwrap();
    let event: Value = line.parse().unwrap();
    assert!(
        event["status"] == "review" && event.get("points").is_none() && event["late"] == true,
        "{event}"
    );

    let page = project.read("m.html");
    assert!(
        page.contains("<td class=\"review\">review</td>")
            && page.contains("1 student needs review")
    );
    assert!(!page.contains("The mean") && !page.contains("points: 0"));

    let xml = project.read("m.xml");
    assert!(
        xml.contains("<property name=\"status\" value=\"review\"/>")
            && xml.contains("type=\"review\""),
        "{xml}"
    );

    let results: Value = project.read("r.json").parse().unwrap();
    assert!(
        results.get("score").is_none() && results["tests"][0].get("score").is_none(),
        "{results}"
    );
    assert_eq!(results["tests"][1]["score"], 1.0);
    let output = results["output"].as_str().unwrap();
    assert!(
        output.contains("incomplete") && output.contains("Mult.txt"),
        "{output}"
    );
}

#[test]
fn a_tool_under_another_name_or_beside_another_version_needs_review() {
    let project = Project::cold();
    let frontend = "from = 'vm'\nto = 'asm'\ninputs = ['*.sh']\nrun = ['sh', 'translate.sh']\noutput = 'stdout'\n";
    project
        .write(
            "suite/hackbuild.toml",
            format!("[frontend.shell]\n{frontend}"),
        )
        .write("suite/P/P.vm", "add\n");
    project.write(
        "suite/P/P.tst",
        "compare-to P.cmp, output-list D%D1.1.1; ticktock; output;",
    );
    project.write("suite/P/P.cmp", "| D |\n| 1 |\n");
    project
        .write("class/ada/translate.sh", "echo D=0")
        .write("class/ada/translate_v2.sh", "echo D=1");
    project
        .write("class/bo/translate.sh", "echo D=0")
        .write("class/bo/test_translate.sh", "sh translate.sh");
    project
        .write("class/cy/Main.java", "class Main {}")
        .write("class/di/translate.sh", "echo D=1");
    let (results, run) = marks(&project, &["class", "--no-sandbox"]);
    assert_eq!(results, "ada review, bo 0, cy review, di 1");
    run.expect_text("and not ada/translate_v2.sh")
        .expect_text("the work may be in cy/Main.java");
}

#[test]
fn a_run_that_hackbuild_gave_up_on_needs_review() {
    let project = Project::cold();
    project.write(
        "suite/Spin.cases",
        ".max_steps 1000000000000\n.case => R0 == 1\n",
    );
    project.write("class/ada/Spin.asm", "(LOOP)\n@R0\nM=M+1\n@LOOP\n0;JMP\n");
    assert_eq!(
        marks(&project, &["class", "--timeout", "0.2"]).0,
        "ada review"
    );
}

#[test]
fn a_test_that_hackbuild_could_not_run_needs_review() {
    let project = with_suite();
    project.write(
        "suite/hackbuild.toml",
        "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['*.x']\nrun = ['no-such-interpreter', 'main.x']\n",
    );
    project.write("suite/04/mult/Mult.vm", "push constant 1\n");
    project
        .write("class/ada/main.x", "code")
        .write("class/bo/Main.java", "class Main {}");
    project
        .run(&["grade", "suite", "class", "--no-sandbox", "--csv", "m.csv"])
        .expect_text("2 students need review");
    assert!(
        project
            .read("m.csv")
            .ends_with("\nada,,1,,,,review\nbo,,1,,,,review\n")
    );
}

#[test]
fn a_document_or_a_placeholder_in_place_of_the_program_needs_review() {
    let project = with_suite();
    project.write("class/a/Mult.asm", format!("{{\\rtf1\\ansi {MULT}}}"));
    project.write("class/b/Mult.asm", zip(&[("Mult.asm", MULT.as_bytes())]));
    project.write(
        "class/c/Mult.asm",
        "version https://git-lfs.github.com/spec/v1\nsize 90\n",
    );
    project.write("class/d/.Mult.asm.icloud", "bplist00");
    project
        .write("class/e/Mult.asm", TEMPLATE)
        .write("class/e/answers.docx", "PK");
    project.write("class/f/Mult.asm", "this does not assemble\n");
    assert_eq!(
        marks(&project, &["class"]).0,
        "a review, b review, c review, d review, e review, f 0"
    );
}

#[test]
fn a_failure_beside_a_program_of_an_unknown_name_needs_review() {
    let (project, wrong) = (with_suite(), wrong());
    project
        .write("class/a/Mult.asm", &wrong)
        .write("class/a/final.asm", MULT);
    project
        .write("class/b/Mult.asm", &wrong)
        .write("class/b/Fill.asm", MULT)
        .write("class/b/notes/sum.asm", MULT);
    project
        .write("class/c/Mult.asm", MULT)
        .write("class/c/draft.asm", &wrong);
    assert_eq!(marks(&project, &["class"]).0, "a review, b 0, c 1");
}

/// A suite whose one test passes if the student's `t.sh` prints `D=1`.
fn with_shell_suite() -> Project {
    let project = Project::cold();
    let frontend =
        "from = 'vm'\nto = 'asm'\ninputs = ['*.sh']\nrun = ['sh', 't.sh']\noutput = 'stdout'\n";
    project
        .write(
            "suite/hackbuild.toml",
            format!("[frontend.shell]\n{frontend}"),
        )
        .write("suite/07/P/P.vm", "add\n");
    project.write(
        "suite/07/P/P.tst",
        "compare-to P.cmp, output-list D%D1.1.1; ticktock; output;",
    );
    project.write("suite/07/P/P.cmp", "| D |\n| 1 |\n");
    project
}

#[test]
fn a_failing_tool_needs_review_if_it_was_a_guess_or_lacked_its_own_files() {
    let project = with_shell_suite();
    project
        .write("class/a/t.sh", "echo D=1")
        .write("class/a.zip", zip(&[("t.sh", b"echo D=0")]));
    project
        .write("class/b/07/t.sh", "echo D=0")
        .write("class/b/final/t.sh", "echo D=1");
    project
        .write("class/c/t.sh", "cat 'add.tpl'")
        .write("class/c/add.tpl", "D=1\n");
    project.write("class/d/t.sh", "{\\rtf1 echo D=1}");
    project
        .write("class/e/07/t.sh", "echo D=0")
        .write("class/e/08/t.sh", "echo D=1");
    project
        .write("class/f/t.sh", "echo D=0")
        .write("class/f.zip", zip(&[("t.sh", b"echo D=0")]));
    assert_eq!(
        marks(&project, &["class", "--no-sandbox"]).0,
        "a review, b review, c review, d review, e 0, f 0"
    );
}

#[test]
fn a_program_in_a_hidden_folder_needs_review() {
    let project = with_suite();
    project.write("class/a/.work/Mult.asm", MULT);
    project.write("class/b.zip", zip(&[(".work/Mult.asm", MULT.as_bytes())]));
    project.write("class/c/.Mult.asm", MULT);
    project.write("class/d/.git/HEAD", "ref");
    project.write("class/d/._Mult.asm", "metadata");
    project.write("class/e/.work/Mult.asm", wrong());
    project.write("class/e/Mult.asm", MULT);
    assert_eq!(
        marks(&project, &["class"]).0,
        "a review, b review, c review, d missing, e 1"
    );
}

#[test]
fn a_tool_that_lacks_a_package_needs_review() {
    let project = with_shell_suite();
    let failing = |message: &str| format!("echo \"{message}\" >&2; exit 1");
    project.write(
        "class/a/t.sh",
        failing("ModuleNotFoundError: No module named 'lark'"),
    );
    project.write("class/b/t.sh", failing("KeyError: 'add'"));
    let (marks, run) = marks(&project, &["class", "--no-sandbox"]);
    assert_eq!(marks, "a review, b 0");
    run.expect_text("No module named 'lark'");
}

#[test]
fn an_empty_main_file_beside_other_code_needs_review() {
    let project = with_shell_suite();
    project.write("class/a/t.sh", "");
    project.write("class/a/main.sh", "echo D=1");
    project.write("class/b/t.sh", "# Put your code here.\n");
    assert_eq!(
        marks(&project, &["class", "--no-sandbox"]).0,
        "a review, b 0"
    );
}

#[test]
fn a_failing_tool_whose_data_folder_was_withheld_needs_review() {
    let project = with_shell_suite();
    project.write("class/a/t.sh", "cat templates/*");
    project.write("class/a/templates/add.asm", "D=1\n");
    project.write("class/b/t.sh", "echo D=0");
    project.write("class/b/templates/add.asm", "D=1\n");
    assert_eq!(
        marks(&project, &["class", "--no-sandbox"]).0,
        "a review, b 0"
    );
}

#[test]
fn the_folder_of_a_section_never_gets_the_mark_of_a_member() {
    let project = with_suite();
    project.write("class/secA/ada/Mult.asm", MULT);
    project.write("class/secA/bo/Mult.asm", TEMPLATE);
    project.write("class/monday/cy/04/mult/Mult.asm", MULT);
    project.write("class/monday/di/Mult.asm", wrong());
    project.write("class/tuesday/ed/Mult.asm", MULT);
    project.write("class/tuesday/flo/notes.md", "");
    project.write("roster.csv", "student\ned\nflo\n");
    assert_eq!(
        marks(&project, &["class", "--roster", "roster.csv"]).0,
        "ed review, flo review, monday review, secA review, tuesday review"
    );
    assert!(
        marks(&project, &["class"])
            .0
            .starts_with("monday review, secA review")
    );
}

#[test]
fn a_chip_in_a_misnamed_file_or_in_a_document_needs_review() {
    let project = Project::cold();
    let skeleton = "CHIP Not { IN in; OUT out; PARTS: }";
    let chip = "CHIP Not { IN in; OUT out; PARTS: Nand(a=in, b=in, out=out); }";
    project
        .write("suite/hackbuild.toml", "[grade]\nspec = true\n")
        .write("suite/Not.hdl", skeleton)
        .write("class/a/Nto.hdl", chip)
        .write("class/b/chips.txt", format!("My chips:\n{chip}"))
        .write("class/c/hw1.pdf", "%PDF-")
        .write("class/d/Not.hdl", skeleton)
        .write("class/d/copy.hdl", skeleton)
        .write("class/d/hw1.pdf", "%PDF-")
        .write("class/e/Not16.hdl", chip.replace("Not", "Not16"));
    assert_eq!(
        marks(&project, &["class"]).0,
        "a review, b review, c review, d missing, e missing"
    );
}
