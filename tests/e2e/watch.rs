//! `watch`: every way of saving is seen, once, and nothing is judged half-written.

use std::fs;
use std::io::Write;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::rig::ONE;
use crate::support::{Live, Project, Report, eventually, storing};

const QUICK: [&str; 4] = ["watch", "--quick", "--profile", "hack16"];
const CHAIN: [&str; 3] = ["watch", "--profile", "hack16"];

/// Starts watching, and reads the first round.
fn watching(project: &Project, arguments: &[&str]) -> Live {
    let mut watch = project.start(arguments);
    watch.round();
    watch
}

/// What `storing` left in R1, which tells which save was judged.
fn stored(report: &Report, name: &str) -> u64 {
    let verdict = report.verdict(&format!("hack16/{name}"));
    verdict["state"]["ram"][1]
        .as_u64()
        .unwrap_or_else(|| panic!("{verdict}"))
}

#[track_caller]
fn expect_silence(watch: &mut Live) {
    assert_eq!(watch.line_within(Duration::from_millis(400)), None);
}

#[test]
fn a_save_gets_the_runners_verdict_then_the_drivers_and_counts_once() {
    let project = Project::with_programs();
    let mut watch = watching(&project, &CHAIN);
    project.write(ONE, storing(7));
    let round = watch.round();
    let verdicts = round.of("verdict");
    let engines: Vec<_> = verdicts
        .iter()
        .filter(|event| event["test"] == "hack16/one")
        .map(|event| &event["engine"])
        .collect();
    assert_eq!(
        (engines, &verdicts[0]["test"]),
        (
            vec![&"runner".into(), &"driver".into()],
            &"hack16/one".into()
        )
    );
    assert_eq!(
        (
            round.count("pass"),
            round.count("processes"),
            stored(&round, "one")
        ),
        (2, 4, 7)
    );
    assert!(
        project
            .read(".build/hack16/asm/one/one.hack")
            .contains("SET R0, 7")
    );

    // Another terminal finds the work done, and wakes nothing.
    assert_eq!(
        project
            .json(&["test", "--profile", "hack16"])
            .expect_status(0)
            .count("processes"),
        0
    );
    project.json(&["test"]).expect_status(0);
    project
        .write(ONE, storing(7))
        .write("notes.txt", "")
        .write("programs/one.asm~", "");
    expect_silence(&mut watch);
}

#[test]
fn each_editors_way_of_saving_is_seen_each_time() {
    let project = Project::with_programs();
    let at = |name: &str| project.path("programs").join(name);
    let rename = |from: &str, to: &str| fs::rename(at(from), at(to)).unwrap();
    let write = |name: &str, text: &str| fs::write(at(name), text).unwrap();
    let remove = |name: &str| fs::remove_file(at(name)).unwrap();
    let vim = |text: &str| {
        (
            write("4913", ""),
            remove("4913"),
            rename("one.asm", "one.asm~"),
            write("one.asm", text),
            remove("one.asm~"),
        )
            .0
    };
    let emacs = |text: &str| {
        std::os::unix::fs::symlink("user@host.1234", at(".#one.asm")).unwrap();
        (
            rename("one.asm", "one.asm~"),
            write("one.asm", text),
            remove(".#one.asm"),
        )
            .0
    };
    let sed = |text: &str| (write("sedAb12", text), rename("sedAb12", "one.asm")).0;
    let code = |text: &str| write("one.asm", text);
    let jetbrains = |text: &str| {
        write("one.asm___jb_tmp___", text);
        (
            rename("one.asm", "one.asm___jb_old___"),
            rename("one.asm___jb_tmp___", "one.asm"),
            remove("one.asm___jb_old___"),
        )
            .0
    };
    let editors: [&dyn Fn(&str); 5] = [&vim, &emacs, &sed, &code, &jetbrains];
    let mut watch = watching(&project, &QUICK);
    for (value, save) in (10..).zip(editors.iter().flat_map(|save| [save; 3])) {
        save(&storing(value));
        let round = watch.round();
        assert_eq!(
            (stored(&round, "one"), round.count("expected")),
            (value.into(), 2)
        );
    }
    expect_silence(&mut watch);
}

#[test]
fn a_half_written_file_gets_no_verdict() {
    let project = Project::with_programs();
    let mut watch = watching(&project, &QUICK);
    let (text, mut file) = (storing(9), fs::File::create(project.path(ONE)).unwrap());
    for half in [&text[..40], &text[40..]] {
        assert_eq!(watch.line_within(Duration::from_millis(100)), None);
        file.write_all(half.as_bytes()).unwrap();
    }
    drop(file);
    assert_eq!(
        watch.until(|event| event["event"] == "verdict")["state"]["ram"][1],
        9
    );
}

#[test]
fn a_burst_of_saves_ends_with_the_last_ones_verdict_and_closure() {
    let project = Project::with_programs();
    let mut watch = watching(&project, &CHAIN);
    for value in 100..200 {
        project.write(ONE, storing(value));
        std::thread::sleep(Duration::from_millis(u64::from(value % 7) * 3));
    }
    // A round may end between two saves. It is then a whole round of a whole save, and of no older one than the last.
    let mut latest = 100;
    while latest != 199 {
        let round = watch.round();
        assert!(
            round.count("pass") == 2 && stored(&round, "one") >= latest,
            "after {latest}:\n{}",
            round.stdout
        );
        latest = stored(&round, "one");
    }
    expect_silence(&mut watch);
    let published = project.published();
    assert!(
        project
            .read(".build/hack16/asm/one/one.driver.sail")
            .contains("SET R0, 199")
    );
    assert_eq!(
        project
            .json(&["test", "--profile", "hack16"])
            .expect_status(0)
            .of("published")
            .len(),
        0
    );
    assert_eq!(project.published(), published);
}

#[test]
fn a_newer_save_kills_stale_work_and_so_does_ctrl_c() {
    let mut project = Project::with_programs();
    let (sail, stall) = (project.tool("sail", "path"), project.outside.join("stall"));
    let wrapper = format!(
        "if [ -f driver.sail ] && rm '{}' 2>/dev/null; then sleep 600; fi\nexec '{sail}' \"$@\"",
        stall.display()
    );
    project
        .environment
        .insert("HACKBUILD_SAIL", project.script("sail", &wrapper).into());
    let mut watch = watching(&project, &CHAIN);
    let stalled = |value| {
        project.write(&stall, "").write(ONE, storing(value));
        eventually("Sail stalls", || !stall.exists());
        project.tools_at_work()
    };

    let stale = stalled(5);
    project.write(ONE, storing(6));
    assert_eq!(stored(&watch.round(), "one"), 6);
    assert!(stale > 0);
    eventually("the stale Sail is gone", || project.tools_at_work() == 0);

    let good = project.published();
    stalled(7);
    watch.signal(Signal::INT);
    assert_eq!(watch.finish().expect_status(130).count("skip"), 1);
    project.expect_no_children();
    assert_eq!(fs::read_dir(project.stored("scratch")).unwrap().count(), 0);
    assert!(project.published() == good && !project.path(".build/.hackbuild.staging").exists());
}

#[test]
fn an_edit_among_more_events_than_the_queue_holds_is_built() {
    let project = Project::with_programs();
    let mut watch = watching(&project, &QUICK);
    let queue: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    // Stopped, it reads no events, so the queue is certain to overflow and to lose the edit's.
    watch.while_stopped(|| {
        let mut noise =
            ["a", "b"].map(|name| fs::File::create(project.path("programs").join(name)).unwrap());
        (0..queue + 100).for_each(|n| noise[n % 2].write_all(b".").unwrap());
        project.write(ONE, storing(8));
    });
    assert_eq!(stored(&watch.round(), "one"), 8);
    expect_silence(&mut watch);
}

#[test]
fn programs_and_folders_come_and_go() {
    let project = Project::with_programs();
    let mut watch = watching(&project, &QUICK);
    let write = |name: &str, text: String| _ = project.write(name, text);
    let rename = |from: &str, to: &str| fs::rename(project.path(from), project.path(to)).unwrap();
    let mut expect = |names: &[&str], change: &dyn Fn()| {
        watch.while_stopped(change);
        let round = watch.round();
        let tests: Vec<_> = round
            .verdicts()
            .iter()
            .map(|(test, _)| &test["hack16/".len()..])
            .collect();
        assert_eq!(tests, names);
    };
    expect(&["one", "three", "two"], &|| {
        write("programs/three.asm", storing(3))
    });
    expect(&["one", "three", "zwei"], &|| {
        rename("programs/two.asm", "programs/zwei.asm")
    });
    expect(&["three", "zwei"], &|| {
        fs::remove_file(project.path(ONE)).unwrap()
    });

    write("../new/a.asm", storing(4));
    expect(&["a"], &|| {
        rename("programs", "../old");
        rename("../new", "programs");
    });
    expect(&["a", "b"], &|| write("programs/b.asm", storing(5)));

    // With no programs/, the whole folder is searched.
    expect(&[], &|| {
        fs::remove_dir_all(project.path("programs")).unwrap()
    });
    expect(&["x/y/z/c.asm"], &|| write("x/y/z/c.asm", storing(6)));
    expect(&[], &|| write("x/y/z/c.asm", "HALT".into()));

    expect(&["d"], &|| {
        fs::remove_dir_all(&project.root).unwrap();
        write("programs/d.asm", storing(7));
    });
    expect(&["d", "e"], &|| write("programs/e.asm", storing(8)));
}

#[test]
#[ignore = "slow"]
fn the_model_the_configuration_and_conformance_tests_are_followed_through_errors() {
    let project = Project::with_programs();
    fs::create_dir(project.path("tests")).unwrap();
    let mut watch = watching(&project, &[&QUICK[..], &["one", "tests"]].concat());
    watch.while_stopped(|| {
        project
            .write("tests/sail/common.sail", "let wanted : word = 0x0000\n")
            .write(
                "tests/sail/hack16/t.sail",
                "$include \"../common.sail\"\nfunction main() -> unit = assert(A == wanted)\n",
            )
    });
    assert_eq!(watch.round().count("pass"), 2);
    project.edit("tests/sail/common.sail", "0x0000", "0x0001");
    assert_eq!(watch.round().verdict("hack16/sail/t")["verdict"], "fail");
    watch.while_stopped(|| fs::remove_dir_all(project.path("tests/sail")).unwrap());
    assert_eq!(watch.round().count("expected"), 1);

    watch.while_stopped(|| {
        project.add_model().edit(
            "sail/memory.sail",
            "-> word = RAM[index(at)]",
            "-> word = true",
        )
    });
    watch.round().expect_text("sail/memory.sail:");
    project.edit("sail/memory.sail", "-> word = true", "-> word = 0x0005");
    assert_eq!(stored(&watch.round(), "one"), 5);

    project.write("hackbuild.toml", "[model");
    assert!(
        watch.answer().of("error")[0]["message"]
            .as_str()
            .unwrap()
            .starts_with("hackbuild.toml:1:")
    );
    watch.while_stopped(|| project.write("hackbuild.toml", "").write(ONE, "D="));
    assert_eq!(watch.answer().verdicts(), [("hack16/one", "error")]);
}

#[test]
fn a_script_follows_its_program_and_its_comparison() {
    let project = Project::new();
    project.write(
        "t/T.tst",
        "load T.asm, compare-to T.cmp, repeat 9 { ticktock; } output-list RAM[1]%D1.6.1; output;",
    );
    project.write("t/T.cmp", "|RAM[1]|\n|3|\n");
    let mut watch = project.start(&["watch"]);
    assert_eq!(watch.round().count("error"), 1);
    for (file, text, verdict) in [
        ("t.asm", "SET R1, 2", "fail"),
        ("t.asm", "SET R1, 3", "pass"),
        ("T.cmp", "|RAM[1]|\n|4|\n", "fail"),
    ] {
        project.write(format!("t/{file}"), text);
        let round = watch.round();
        assert_eq!(
            (round.verdicts(), round.of("verdict").len()),
            (vec![("hack16/t/T.tst", verdict)], 1)
        );
    }
}

#[test]
fn polling_sees_saves_too() {
    let project = Project::with_programs();
    let mut watch = watching(&project, &[&QUICK[..], &["--poll"]].concat());
    // Polling cannot tell that a file is half written.
    watch.while_stopped(|| project.write("programs/three.asm", storing(3)));
    assert_eq!(watch.round().count("pass"), 3);
    for value in [4, 5] {
        watch.while_stopped(|| project.write(ONE, storing(value)));
        assert_eq!(stored(&watch.round(), "one"), u64::from(value));
    }
}

#[test]
fn piped_it_prints_what_a_problem_matcher_reads() {
    let project = Project::with_programs();
    project.write("programs/bad.asm", ".description x\n  D=D*A\n");
    let mut watch = Live::start(project.command(&QUICK));
    let mut round = || {
        std::iter::from_fn(|| Some(watch.line()).filter(|line| !line.contains(" passed, ")))
            .collect::<Vec<_>>()
    };
    assert_eq!(round()[0], "3 tests expected (model: built in)");
    project.write(ONE, storing(3));
    let lines = round();
    assert_eq!(lines[1], "pass    hack16/one");
    // A matcher forgets its problems at each round, so they are all given again. Old passes are not.
    assert!(
        lines[3].starts_with("programs/bad.asm:2:5: error: ") && !lines.concat().contains("two"),
        "{lines:?}"
    );
}

#[test]
#[ignore = "slow"]
fn if_the_engines_disagree_nothing_is_published() {
    let project = Project::with_programs();
    // Only the runner has a file called `input` beside it.
    project.add_model().edit(
        "sail/hack_memory.h",
        "= (value),",
        "= (value) + (at == 5 && fopen(\"input\", \"r\")),",
    );
    project.edit(ONE, "HALT", "CLR R5\nHALT");
    let round = project.start(&CHAIN).round();
    assert_eq!(
        round.verdicts(),
        [("hack16/one", "lost"), ("hack16/two", "pass")]
    );
    round.expect_text("a fault in hackbuild");
    assert!(!project.path(".build/hack16/asm/one").exists());
}
