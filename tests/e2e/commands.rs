//! The smaller commands, and the command line itself.

use std::process::Stdio;

use crate::support::{Project, Run, storing, tree};

#[test]
fn init_makes_a_project_that_passes_and_overwrites_nothing() {
    let project = Project::new();
    project.run(&["init", "../demo"]).expect_status(0);
    let report = project.json(&["-C", "../demo", "test"]).expect_status(0);
    assert_eq!(
        (report.count("pass"), &report.events[0]["model"]),
        (4, &"built in".into())
    );

    project.write("../demo/programs/gcd.asm", storing(1));
    project
        .run(&["init", "../demo", "--model"])
        .expect_status(0)
        .expect_text("kept    ../demo/programs/gcd.asm");
    assert_eq!(project.read("../demo/programs/gcd.asm"), storing(1));
    let report = project
        .json(&[
            "-C",
            "../demo/sail",
            "test",
            "multiply",
            "../tests/sail/hack32/control.sail",
        ])
        .expect_status(0);
    assert_eq!(
        (
            report.count("pass"),
            report.count("cached"),
            &report.events[0]["model"]
        ),
        (3, 2, &"sail/".into())
    );
}

#[test]
fn list_and_assemble_need_no_toolchain() {
    let mut project = Project::with_programs();
    project.environment.extend([
        ("HACKBUILD_SAIL", "/nonexistent".into()),
        ("CC", "/nonexistent".into()),
    ]);
    assert_eq!(
        project.run(&["list"]).expect_status(0).stdout,
        "one  Stores a number\ntwo  Stores a number\n"
    );
    project
        .run(&["assemble", "one"])
        .expect_status(0)
        .expect_text("wrote .build/hack16/asm/one/one.hack");
    assert!(
        project
            .published()
            .into_keys()
            .eq(["hack16/asm/one/one.hack"])
    );
    project
        .write("p.asm", "@2\nD=A")
        .run(&[
            "assemble",
            "p.asm",
            "--plain",
            "--profile",
            "hack32",
            "-o",
            "p.hack",
        ])
        .expect_status(0);
    assert_eq!(
        project.read("p.hack"),
        format!("{:032b}\n{:032b}\n", 2, 0xffff_ec10_u32)
    );
    project
        .run(&["toolchain", "show"])
        .expect_status(3)
        .expect_text("/nonexistent");
    project
        .write("programs/bare.asm", "HALT")
        .run(&["list"])
        .expect_status(1)
        .expect_text("programs/bare.asm has no `.description`");
}

#[test]
fn assemble_leaves_a_closure_that_has_the_same_image() {
    let project = Project::with_programs();
    project.run(&["run", "one"]).expect_status(0);
    project.run(&["assemble", "one"]).expect_status(0);
    assert_eq!(project.published().len(), 8);
    project
        .run(&["assemble", "one", "--comments", "none"])
        .expect_status(0);
    assert_eq!(project.published().len(), 1);
    assert_eq!(
        project
            .json(&["test", "one", "--profile", "hack16"])
            .expect_status(0)
            .count("processes"),
        0
    );
    assert_eq!(project.published().len(), 8);
}

#[test]
fn an_image_runs_on_its_own_profile() {
    let project = Project::with_programs();
    project
        .run(&["assemble", "two", "--profile", "hack32", "-o", "two.hack"])
        .expect_status(0);
    project
        .run(&["run", "two.hack", "--quick"])
        .expect_status(0)
        .expect_text("R1 = 0x00000002");
    assert_eq!(
        project
            .json(&["test", "two.hack", "--profile", "hack16"])
            .expect_status(1)
            .count("skip"),
        1
    );
    project
        .edit("two.hack", "(version 1)", "(version 2)")
        .run(&["run", "two.hack"])
        .expect_status(1)
        .expect_text("two.hack:3:");
    project.write("bare.hack", "0000000000000111\n1110110000010000\n");
    project
        .run(&["run", "bare.hack"])
        .expect_status(1)
        .expect_text("D  = 0x0007")
        .expect_text("bare.hack:2:1: error: program counter left");
}

#[test]
fn wrong_usage_exits_2_and_says_what_would_be_right() {
    let project = Project::with_programs();
    let before = tree(&project.root);
    let cases: [(&[_], _); 9] = [
        (&["run", "tow"], "did you mean `two`?"),
        (
            &["watch", "programs/on.asm"],
            "did you mean `programs/one.asm`?",
        ),
        (&["run", "programs"], "is a folder"),
        (&["run", "hackbuild.toml"], "not an .asm"),
        (
            &["assemble", "one", "-o", "programs/one.asm"],
            "would be lost",
        ),
        (&["test", "--max-steps", "0"], "--max-steps"),
        (&["test", "--profile", "hack8"], "hack16, hack32, both"),
        (&["test", "--format", "dot"], "only `graph`"),
        (&["-C", "nowhere", "list"], "nowhere"),
    ];
    for (arguments, said) in cases {
        assert_eq!(
            project
                .run(arguments)
                .expect_status(2)
                .expect_text(said)
                .stdout,
            ""
        );
    }
    assert_eq!(tree(&project.root), before);
    project
        .write("hackbuild.toml", "\n[model]\nrot = 1\n")
        .run(&["test"])
        .expect_status(2)
        .expect_text("hackbuild.toml:3:1: error: unknown field `rot`");
}

#[test]
fn places_are_given_from_where_hackbuild_was_started() {
    let project = Project::new();
    project.write("programs/bad.asm", "D=2").write("docs/x", "");
    project
        .run(&["-C", "docs", "test"])
        .expect_status(1)
        .expect_text("\n../programs/bad.asm:1:3: error: ");
}

#[test]
fn every_command_has_an_example_a_page_and_a_completion() {
    let project = Project::new();
    let help = project.run(&["--help"]).stdout;
    let listed = help
        .lines()
        .take_while(|line| *line != "Options:")
        .filter(|line| line.starts_with("  "));
    let commands: Vec<_> = listed
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert_eq!(commands.len(), 18);
    let completions = project.run(&["completions", "bash"]).stdout;
    for command in commands {
        let help = project.run(&[command, "--help"]).stdout;
        assert!(
            help.split_once("Example")
                .is_some_and(|(_, example)| example.contains(&format!("hackbuild {command}"))),
            "{command}"
        );
        project
            .run(&["man", command])
            .expect_status(0)
            .expect_text(&format!(".TH hackbuild-{command} 1"));
        assert!(
            completions.contains(&format!("hackbuild,{command})")),
            "{command}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_any_command_quietly() {
    let project = Project::with_programs();
    for arguments in [
        &["test", "--quick"][..],
        &["watch", "--quick"],
        &["list"],
        &["graph"],
        &["man"],
        &["completions", "zsh"],
        &["test", "--format", "json"],
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let run: Run = project
            .command(arguments)
            .stdout(closed)
            .stderr(Stdio::piped())
            .output()
            .unwrap()
            .into();
        assert_eq!(
            (run.status, run.stderr.as_str()),
            (141, ""),
            "{arguments:?}"
        );
    }
}

#[test]
fn colour_is_for_those_who_want_it() {
    let mut project = Project::with_programs();
    let coloured = |project: &Project| {
        project
            .run(&["test", "--quick"])
            .expect_status(0)
            .stdout
            .contains('\x1b')
    };
    project.environment.insert("NO_COLOR", "".into());
    assert!(!coloured(&project));
    project.environment.insert("CLICOLOR_FORCE", "1".into());
    assert!(coloured(&project));
    project.environment.insert("NO_COLOR", "1".into());
    assert!(!coloured(&project));
}

#[test]
fn a_download_goes_through_a_socks_proxy() {
    use std::io::Read;
    let (project, proxy) = (
        Project::cold(),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let mut command = project.command(&["toolchain", "install"]);
    command.env(
        "all_proxy",
        format!("socks5h://{}", proxy.local_addr().unwrap()),
    );
    for name in ["ALL_PROXY", "NO_PROXY", "no_proxy"] {
        command.env_remove(name);
    }
    command.env(
        "HACKBUILD_SAIL_SOURCE",
        "https://mirror.invalid/sail.tar.gz",
    );
    command.env("HACKBUILD_TOOLCHAIN_DIR", project.outside.join("tools"));
    let first_byte = std::thread::spawn(move || {
        let mut version = [0];
        proxy.accept().unwrap().0.read_exact(&mut version).unwrap();
        version
    });
    crate::support::Run::of(command).expect_status(3);
    crate::support::eventually("the proxy is greeted", || first_byte.is_finished());
    assert_eq!(first_byte.join().unwrap(), [5]);
}
