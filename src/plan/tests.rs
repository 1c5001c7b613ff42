//! Plans of small projects. Nothing is built.

use std::collections::BTreeSet;
use std::sync::Arc;

use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_pipeline::Node;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Selection, Snapshot, bundled_model_files};

use super::{Assertions, Goal, Options, Plan, plan};

const PROGRAM: &str = "hack16/a";
const SCRIPT: &str = "hack16/programs/s.tst";
const CONFORMANCE: &str = "hack16/sail/t";

const OPTIONS: Options = Options {
    goal: Goal::Verdict(Engine::Driver),
    comments: Comments::Summary,
    max_steps: None,
    assertions: Assertions::InPrograms,
    deny_warnings: false,
    standard: false,
    sets: Vec::new(),
    is_trusted: true,
};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        bundled_model_files(crate::embedded::SAIL)
            .for_each(|(name, bytes)| folder.append(&name, std::str::from_utf8(bytes).unwrap()));
        folder.append("programs/a.asm", "HALT\n");
        folder.append(
            "programs/s.tst",
            "load ../lib/P.asm, compare-to s.cmp, output-list A; output;\n",
        );
        folder.append("programs/s.cmp", "|A|\n|0|\n");
        folder.append("lib/P.asm", "D=A\n");
        folder.append("tests/sail/hack16/t.sail", "$include \"../helper.sail\"\n");
        folder.append("tests/sail/helper.sail", "function main() -> unit = ()\n");
        folder
    }

    fn append(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(
            &path,
            std::fs::read_to_string(&path).unwrap_or_default() + text,
        )
        .unwrap();
    }

    fn snapshot(&self) -> Snapshot {
        let selection = Selection::new(Vec::new(), vec![Profile::COURSE.to_string()]);
        Snapshot::take(
            &self.0.path().canonicalize().unwrap(),
            &selection,
            crate::embedded::SAIL,
        )
        .unwrap()
    }

    fn plan(&self, options: &Options) -> Plan {
        plan(&self.snapshot(), options).into_whole()
    }
}

fn root(plan: &Plan, test: &str) -> Arc<Node> {
    plan.load(plan.position(test).unwrap()).root.node().clone()
}

/// The test's own stages, each after its inputs.
fn stages(node: &Node) -> Vec<&'static str> {
    let mut found = Vec::new();
    for stage in node
        .inputs
        .iter()
        .filter(|input| !input.owner.is_shared())
        .flat_map(|input| stages(input))
    {
        if !found.contains(&stage) {
            found.push(stage);
        }
    }
    found.into_iter().chain(node.stage.name()).collect()
}

fn changed<'a>(now: &'a Plan, before: &Plan) -> BTreeSet<&'a str> {
    now.changes_since(before)
        .into_iter()
        .map(|position| now.test_list[position].name.as_str())
        .collect()
}

#[test]
fn each_kind_of_test_has_its_stages() {
    let folder = Folder::new();
    let cases: [(_, _, &[&str]); 6] = [
        (
            Goal::Verdict(Engine::Driver),
            PROGRAM,
            &["assemble", "driver", "sail", "cc", "run"],
        ),
        (
            Goal::Verdict(Engine::Runner),
            PROGRAM,
            &["assemble", "runner"],
        ),
        (Goal::Image { plain: false }, PROGRAM, &["assemble"]),
        (
            Goal::Verdict(Engine::Driver),
            SCRIPT,
            &["assemble", "runner", "compare"],
        ),
        (
            Goal::Verdict(Engine::Runner),
            CONFORMANCE,
            &["sail", "cc", "run"],
        ),
        (Goal::Check(Vec::new()), CONFORMANCE, &["check"]),
    ];
    for (goal, test, expected) in cases {
        assert_eq!(
            stages(&root(&folder.plan(&Options { goal, ..OPTIONS }), test)),
            expected
        );
    }
}

#[test]
fn equal_projects_have_equal_plans_wherever_they_are() {
    let [here, there] = [Folder::new(), Folder::new()].map(|folder| folder.plan(&OPTIONS));
    assert_eq!(
        (here.test_list.len(), changed(&here, &there)),
        (3, [].into())
    );
}

#[test]
fn an_edit_changes_exactly_the_tests_that_rest_on_the_file() {
    let all: &[&str] = &[PROGRAM, SCRIPT, CONFORMANCE];
    let cases = [
        ("programs/a.asm", &[PROGRAM][..]),
        ("programs/s.tst", &[SCRIPT]),
        ("programs/s.cmp", &[SCRIPT]),
        ("lib/P.asm", &[SCRIPT]),
        ("tests/sail/hack16/t.sail", &[CONFORMANCE]),
        ("tests/sail/helper.sail", &[CONFORMANCE]),
        ("sail/hack16.sail_project", all),
        ("sail/core.sail", all),
        ("sail/hack_memory.h", all),
        ("sail/hack32.sail", &[]),
        ("notes.txt", &[]),
    ];
    let folder = Folder::new();
    for (file, tests) in cases {
        let before = folder.plan(&OPTIONS);
        folder.append(file, "\n");
        assert_eq!(
            changed(&folder.plan(&OPTIONS), &before),
            tests.iter().copied().collect(),
            "{file}"
        );
    }
}

#[test]
fn an_option_changes_exactly_the_tests_that_it_bears_on() {
    let cases = [
        (
            Options {
                comments: Comments::None,
                ..OPTIONS
            },
            &[PROGRAM][..],
        ),
        (
            Options {
                assertions: Assertions::Optional,
                ..OPTIONS
            },
            &[PROGRAM],
        ),
        (
            Options {
                max_steps: Some(9),
                ..OPTIONS
            },
            &[PROGRAM, SCRIPT],
        ),
        (
            Options {
                deny_warnings: true,
                ..OPTIONS
            },
            &[PROGRAM, SCRIPT],
        ),
        // A script's output is then not published.
        (
            Options {
                goal: Goal::Verdict(Engine::Runner),
                ..OPTIONS
            },
            &[PROGRAM, SCRIPT],
        ),
    ];
    let folder = Folder::new();
    for (options, tests) in cases {
        assert_eq!(
            changed(&folder.plan(&options), &folder.plan(&OPTIONS)),
            tests.iter().copied().collect()
        );
    }
}

#[test]
fn a_source_is_read_once_for_each_snapshot() {
    let folder = Folder::new();
    let before = plan(&folder.snapshot(), &OPTIONS);
    let position = before
        .test_list
        .iter()
        .position(|test| test.name == PROGRAM)
        .unwrap();
    let first = before.load(position).root.id();
    folder.append("programs/a.asm", "NOP\n");
    assert_eq!(before.load(position).root.id(), first);
    assert_ne!(
        plan(&folder.snapshot(), &OPTIONS).load(position).root.id(),
        first
    );
}

#[test]
fn a_save_replans_its_own_test_and_only_that_leaves_the_plan() {
    let folder = Folder::new();
    let before = folder.plan(&OPTIONS);
    let (mut after, position) = (before.clone(), before.position(PROGRAM).unwrap());
    let on_runner = before.on_runner(position).unwrap().root.node().clone();
    assert!(after.replan(folder.snapshot(), &[position]).is_empty() && after.contains(&on_runner));

    folder.append("programs/a.asm", "NOP\n");
    assert_eq!(after.replan(folder.snapshot(), &[position]), [position]);
    assert!(!after.contains(&root(&before, PROGRAM)) && !after.contains(&on_runner));
    assert!(Arc::ptr_eq(&root(&before, SCRIPT), &root(&after, SCRIPT)));
    assert!(
        before
            .planner
            .shared_nodes()
            .iter()
            .chain(&root(&before, SCRIPT).inputs)
            .all(|node| after.contains(node))
    );
}

#[test]
fn tools_are_wanted_only_for_the_chain_or_an_edited_model() {
    let folder = Folder::new();
    std::fs::remove_dir_all(folder.0.path().join("tests")).unwrap();
    let wants = |options: Options| {
        let plan = folder.plan(&options);
        [
            plan.may_need_tools(),
            plan.compiles_runner(),
            plan.has_quick_alternative(),
        ]
    };
    let quick = || Options {
        goal: Goal::Verdict(Engine::Runner),
        ..OPTIONS
    };
    assert_eq!(wants(OPTIONS), [true, false, true]);
    assert_eq!(wants(quick()), [false; 3]);
    assert_eq!(
        wants(Options {
            goal: Goal::Image { plain: false },
            ..OPTIONS
        }),
        [false; 3]
    );
    folder.append("sail/hack32.sail", "\n");
    assert_eq!(wants(quick()), [false; 3]);
    folder.append("sail/hack16.sail", "\n");
    assert_eq!(wants(quick()), [true, true, false]);
    assert_eq!(
        wants(Options {
            is_trusted: false,
            ..quick()
        }),
        [false; 3]
    );
}

#[test]
fn a_project_that_is_not_trusted_runs_none_of_its_own_code() {
    let folder = Folder::new();
    let options = Options {
        goal: Goal::Verdict(Engine::Runner),
        is_trusted: false,
        ..OPTIONS
    };
    let run = || {
        [PROGRAM, SCRIPT, CONFORMANCE]
            .map(|test| !stages(&root(&folder.plan(&options), test)).is_empty())
    };
    assert_eq!(run(), [true, true, false]);
    folder.append(
        "hackbuild.toml",
        "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['tool']\nrun = ['cat', 'tool']\n",
    );
    folder.append("tool", "");
    folder.append("lib/P.vm", "");
    assert_eq!(run(), [true, false, false]);
    folder.append("sail/core.sail", "\n");
    assert_eq!(run(), [false; 3]);
}

#[test]
fn each_kind_of_test_has_its_engine_and_only_a_users_file_is_on_the_disk() {
    let plan = Folder::new().plan(&OPTIONS);
    let of = |test| {
        plan.position(test)
            .map(|position| (plan.test_list[position].engine, plan.tests_model(position)))
            .unwrap()
    };
    let expected = [
        (Engine::Driver, false),
        (Engine::Runner, false),
        (Engine::Driver, true),
    ];
    assert!([PROGRAM, SCRIPT, CONFORMANCE].map(of) == expected);
    let shown = [
        "lib/P.asm",
        ".build/hack16/vm/P/P.asm",
        "(built in) sail/core.sail",
    ];
    assert_eq!(
        shown.map(|file| plan.file_shown_as(file).is_some()),
        [true, false, false]
    );
}
