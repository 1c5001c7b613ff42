//! Changes that a cache can overlook: to sources, to included files, to options, tools and the environment.

use std::fs::{self, File};
use std::time::SystemTime;

use crate::support::rig::{ONE, TEST, TOOLS};
use crate::support::{Project, storing};

/// Breaks the model: `M=D` stores nothing.
pub const STORE: [&str; 2] = [
    "(zRAM.data[at] = (value), UNIT)",
    "(zRAM.data[at] = (0    ), UNIT)",
];

#[test]
#[ignore = "slow"]
fn an_edit_while_a_tool_runs_does_not_poison_the_original() {
    let project = Project::with_wrapped_tools();
    project.add_model();
    let header = project.read("sail/hack_memory.h");
    for (value, (tool, _)) in (1..).zip(TOOLS) {
        let original = project.write(ONE, storing(value)).twin();
        original.test().expect_status(0);
        let spoil = "sed -i 's/R1 == /R1 == 9/' programs/one.asm && sed -i 's/= (value)/= 0/' sail/hack_memory.h";
        project.hook(
            tool,
            &format!("(cd '{}' && {spoil})", project.root.display()),
        );
        project.test().expect_status(0);
        assert!(
            project.read(ONE) != storing(value) && project.read("sail/hack_memory.h") != header
        );

        // What was saved meanwhile does not inherit the pass either.
        project.hook(tool, "").test().expect_status(1);
        project
            .write(ONE, storing(value))
            .write("sail/hack_memory.h", &header);
        fs::remove_dir_all(project.path(".build")).unwrap();
        assert_eq!(project.test().expect_status(0).count("processes"), 0);
        assert!(project.published() == original.published());
    }
}

#[test]
fn content_decides_and_size_and_time_do_not() {
    let project = Project::with_one();
    project.add_model().test().expect_status(0);
    for (file, [old, new]) in [(ONE, ["R1 == 1", "R1 == 2"]), ("sail/hack_memory.h", STORE)] {
        let set_time = |time| {
            File::open(project.path(file))
                .unwrap()
                .set_modified(time)
                .unwrap()
        };
        let before = project.path(file).metadata().unwrap();
        project.edit(file, old, new);
        set_time(before.modified().unwrap());
        assert_eq!(project.path(file).metadata().unwrap().len(), before.len());
        assert_eq!(
            project.test().verdicts(),
            [("hack16/one", "fail")],
            "{file}"
        );

        project.edit(file, new, old).test().expect_status(0);
        set_time(SystemTime::now());
        assert_eq!(project.test().expect_status(0).ran(), [""; 0]);
    }
}

#[test]
fn the_callers_environment_does_not_reach_the_tools() {
    let mut project = Project::with_one();
    let clean = project.twin();
    clean.test().expect_status(0);
    let trap = project.outside.join("trap");
    for file in ["gmp.h", "stdio.h", "libgmp.so", "lib/prelude.sail", "cc1"] {
        project.write(trap.join(file), "#error the environment was obeyed\n");
    }
    for name in [
        "CPATH",
        "C_INCLUDE_PATH",
        "LIBRARY_PATH",
        "GCC_EXEC_PREFIX",
        "SAIL_DIR",
        "SAIL_PLUGIN_DIR",
    ] {
        project.environment.insert(name, trap.clone().into());
    }
    project
        .environment
        .extend(["SAIL_FLAGS", "CFLAGS"].map(|name| (name, "--no-such-flag".into())));
    assert_eq!(project.test().expect_status(0).count("processes"), 3);
    assert!(project.published() == clean.published());
}

#[test]
fn each_option_that_bears_on_the_result_is_a_miss() {
    let project = Project::with_one();
    project.test().expect_status(0);
    let (plain, with) = (project.published(), |options: &[&str]| {
        project.json(&[&TEST, options].concat())
    });
    assert_eq!(
        with(&["--max-steps", "3"]).verdicts(),
        [("hack16/one", "fail")]
    );
    assert_eq!(
        with(&["--quick"]).expect_status(0).ran(),
        ["hack16/one assemble", "hack16/one runner"]
    );
    with(&["--comments", "full"]).expect_status(0);
    assert!(project.published() != plain);
    assert_eq!(project.test().expect_status(0).count("processes"), 0);
    assert!(project.published() == plain);

    project
        .write("bare.asm", "HALT\n")
        .json(&["test", "bare.asm", "--profile", "hack16"])
        .expect_status(0);
    assert_eq!(
        with(&["bare.asm", "--require-assertions"]).verdicts(),
        [("hack16/bare.asm", "error")]
    );
}

#[test]
#[ignore = "slow"]
fn another_tool_under_the_same_path_and_version_is_a_miss() {
    for ((tool, variable), shown) in TOOLS
        .into_iter()
        .zip(["<Sail> changed", "<C toolchain> changed"])
    {
        let mut project = Project::with_wrapped_tools();
        let text = fs::read_to_string(&project.environment[variable]).unwrap() + "# first\n";
        let path = project.outside.join(tool);
        fs::copy(&project.environment[variable], &path).unwrap();
        project.environment.insert(variable, path.clone().into());
        assert_eq!(
            project.test().expect_status(0).ran().len(),
            5,
            "the path alone is no reason to rebuild"
        );

        let modified = path.metadata().unwrap().modified().unwrap();
        fs::write(&path, text).unwrap();
        File::open(&path).unwrap().set_modified(modified).unwrap();
        project
            .run(&["explain", "--profile", "hack16"])
            .expect_status(0)
            .expect_text(shown);
        // Failing at once shows that it was started, and spares building the runtime again.
        let report = project
            .hook(tool, "echo the new tool ran >&2; exit 1")
            .test();
        assert_eq!(report.count("pass"), 0);
        report.expect_text("the new tool ran");
    }
}

#[test]
#[ignore = "slow"]
fn another_flag_for_the_compiler_is_a_miss() {
    let mut project = Project::with_wrapped_tools();
    project.test().expect_status(0);
    project
        .environment
        .get_mut("CC")
        .unwrap()
        .push(" -DANOTHER");
    let report = project.hook("cc", "echo given $1 >&2; exit 1").test();
    assert_eq!(report.count("pass"), 0);
    report.expect_text("given -DANOTHER");
}

#[test]
#[ignore = "slow"]
fn a_file_that_only_an_include_reaches_is_an_input() {
    let project = Project::with_one();
    let verdict = || {
        project.test().verdict("hack16/one")["verdict"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    project.add_model().edit(
        "sail/core.sail",
        "then write_ram(target, out)",
        "then write_ram(target, kept(out))",
    );
    project.edit(
        "sail/memory.sail",
        "val index",
        "$include \"deep/kept.sail\"\nval index",
    );
    let keeping = |what| format!("function kept(value : word) -> word = {what}\n");
    assert_eq!(verdict(), "error");
    for (what, expected) in [("value", "pass"), ("zero_word", "fail"), ("value", "pass")] {
        project.write("sail/deep/kept.sail", keeping(what));
        assert_eq!(verdict(), expected);
    }
    fs::remove_file(project.path("sail/deep/kept.sail")).unwrap();
    assert_eq!(verdict(), "error");
}

#[test]
#[ignore = "slow"]
fn a_file_that_shadows_another_is_noticed_when_it_comes_and_when_it_goes() {
    let project = Project::with_one();
    let header = project.add_model().read("sail/hack_memory.h");
    fs::rename(
        project.path("sail/hack_memory.h"),
        project.path("hack_memory.h"),
    )
    .unwrap();
    project.test().expect_status(0);
    project.write("sail/hack_memory.h", header.replace(STORE[0], STORE[1]));
    assert_eq!(project.test().verdicts(), [("hack16/one", "fail")]);
    fs::remove_file(project.path("sail/hack_memory.h")).unwrap();
    assert_eq!(project.test().expect_status(0).count("processes"), 0);

    // A name in angle brackets is looked for in Sail's library alone.
    project
        .write("sail/prelude.sail", "this is not Sail")
        .write(ONE, storing(2))
        .test()
        .expect_status(0);
}

#[test]
#[ignore = "slow"]
fn sail_gives_the_same_c_with_and_without_its_memo() {
    let warm = Project::with_wrapped_tools();
    let cold = warm.twin();
    // Each fails unless the memo was there to begin with.
    warm.hook("sail", "[ -s sail_smt_cache ] || exit 9")
        .test()
        .expect_status(0);
    cold.hook("sail", "rm sail_smt_cache || exit 9")
        .test()
        .expect_status(0);
    assert!(
        warm.published().contains_key("hack16/asm/one/one.c")
            && warm.published() == cold.published()
    );
}
