//! Tests of `hackbuild dap` and of the live runner behind it. `editors/tests/dap.mjs` also drives
//! the adapter, with a real client.

use serde_json::{Value, json};

use crate::cases::MULT;
use crate::support::rig::seeded;
use crate::support::{Peer, Project};

/// An endless program that mixes the keyboard into R1 and repeatedly counts to 20,000 in R2. R3
/// counts the repetitions.
const BUSY: &str = "(L)\n@KBD\nD=M\n@R1\nD=D+M\nM=D+M\n@R2\nMD=M+1\n@20000\nD=D-A\n@L\nD;JNE\n@R2\nM=0\n@R3\nM=M+1\n@L\n0;JMP\n";

pub fn launch(project: &Project, arguments: Value) -> Peer {
    let mut adapter = Peer::start(project.command(&["dap"]));
    adapter.request("initialize", json!({}));
    assert_eq!(adapter.request("launch", arguments), json!({}));
    adapter
}

pub fn value(adapter: &mut Peer, expression: &str) -> i64 {
    adapter.request("evaluate", json!({"expression": expression}))["result"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap()
}

fn current_step(adapter: &mut Peer) -> u64 {
    adapter.request("variables", json!({"variablesReference": 1}))["variables"][5]["value"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap()
}

fn break_at(adapter: &mut Peer, project: &Project, breakpoints: Value) -> Value {
    adapter.request(
        "setBreakpoints",
        json!({"source": {"path": project.path("p.asm")}, "breakpoints": breakpoints}),
    )
}

#[test]
#[ignore = "slow"]
fn moving_back_and_forth_gives_the_state_of_a_straight_run_even_with_a_custom_register() {
    let project = Project::new();
    // The model gets an extra register, which the debugger cannot see except through R9.
    let core = project
        .add_model()
        .read("sail/core.sail")
        .replace("function hack_step()", "function plain_step()");
    let own = "register sum : word = zero_word\nfunction hack_step() -> unit = { plain_step(); sum = sum + D; RAM[9] = sum }\n";
    project
        .write("sail/core.sail", format!("{core}\n{own}"))
        .write(
            "p.asm",
            format!("{BUSY}//! .max_steps 1\n//! .assert D == 0\n"),
        );
    let mut adapter = launch(&project, json!({"target": "p.asm", "stopOnEntry": true}));
    adapter.stop_after("configurationDone", json!({}));
    let mut random = seeded();
    for _ in 0..12 {
        // Each repetition takes 220,006 steps, so these moves cross several checkpoints.
        let condition = format!("R3 == {}", random.u8(..45));
        break_at(
            &mut adapter,
            &project,
            json!([{"line": 16, "condition": condition}, {"line": 16, "condition": "R3 == 45"}]),
        );
        let is_back = random.bool() || value(&mut adapter, "R3") >= 45;
        adapter.stop_after(
            if is_back {
                "reverseContinue"
            } else {
                "continue"
            },
            json!({}),
        );
        for _ in 0..random.u8(..8) {
            adapter.stop_after(if random.bool() { "stepBack" } else { "next" }, json!({}));
        }
        let steps = current_step(&mut adapter).to_string();
        if steps == "0" {
            continue;
        }
        let checks: Vec<_> = ["A", "D", "PC", "R1", "R2", "R3", "R9"]
            .map(|name| format!("{name} == {}", value(&mut adapter, name)))
            .into();
        project.write("p.cases", format!(".case => {}\n", checks.join(", ")));
        project
            .run(&["test", "p.cases", "--max-steps", &steps])
            .expect_status(0);
    }
}

#[test]
fn a_key_is_pressed_again_at_its_step_and_a_run_can_be_paused() {
    let project = Project::cold();
    project.write("p.asm", BUSY);
    let mut adapter = launch(&project, json!({"target": "p.asm"}));
    assert_eq!(
        (
            adapter.stop_after("configurationDone", json!({})),
            current_step(&mut adapter)
        ),
        ("exception".into(), 100_000)
    );
    adapter.request("setVariable", json!({"name": "KBD", "value": "65"}));
    break_at(&mut adapter, &project, json!([{"line": 16}]));
    adapter.stop_after("continue", json!({}));
    let mixed = value(&mut adapter, "R1");
    assert_eq!(
        (
            adapter.stop_after("reverseContinue", json!({})),
            value(&mut adapter, "KBD")
        ),
        ("entry".into(), 0)
    );
    adapter.stop_after("continue", json!({}));
    assert_eq!(
        (
            adapter.stop_after("continue", json!({})),
            value(&mut adapter, "R1")
        ),
        ("breakpoint".into(), mixed)
    );
    assert_ne!(mixed, 0);

    let refused = break_at(
        &mut adapter,
        &project,
        json!([{"line": 2, "condition": "nothing == 1"}, {"line": 99}]),
    );
    assert!(
        refused["breakpoints"]
            .as_array()
            .unwrap()
            .iter()
            .all(|each| each["verified"] == false)
    );
    adapter.request("continue", json!({}));
    assert_eq!(adapter.stop_after("pause", json!({})), "pause");
}

#[test]
fn a_case_stops_at_its_first_wrong_input_and_a_line_of_hack_plus_is_one_step() {
    let project = Project::cold();
    let program = MULT
        .replace("@R0\nD=M\n@R2\nM=D+M", "OR R2, R0")
        .replace("@END\n0;JMP", "HALT");
    project.write(
        "p.asm",
        program + ".case R0 = 3, R1 in 0..5 => R2 == 3 * old(R1)\n",
    );
    let mut adapter = launch(&project, json!({"target": "p.asm#1"}));
    assert_eq!(
        (
            adapter.stop_after("configurationDone", json!({})),
            current_step(&mut adapter)
        ),
        ("exception".into(), 26)
    );
    break_at(&mut adapter, &project, json!([{"line": 10}]));
    adapter.stop_after("reverseContinue", json!({}));
    adapter.stop_after("stepBack", json!({}));
    assert_eq!(current_step(&mut adapter), 16);

    project.write("p.asm", "D=D*A");
    assert!(
        adapter
            .request("launch", json!({"target": "p.asm"}))
            .as_str()
            .unwrap()
            .starts_with("p.asm:1:3")
    );
}

#[test]
fn one_step_back_leaves_the_empty_rom_and_a_set_cell_is_undone() {
    let project = Project::cold();
    project
        .write("p.asm", "@R0\nM=1\n")
        .write(
            "p.tst",
            "load p.asm, compare-to p.cmp, output-list RAM[0]; repeat 750 { ticktock; } output;",
        )
        .write("p.cmp", "|*|\n| 2 |\n");
    let mut adapter = launch(&project, json!({"target": "p.tst"}));
    adapter.stop_after("configurationDone", json!({}));
    assert_eq!(value(&mut adapter, "step"), 750);
    adapter.stop_after("stepBack", json!({}));
    assert_eq!(value(&mut adapter, "step"), 1);
    adapter.request("setVariable", json!({"name": "R5", "value": "9"}));
    for (command, expected) in [("stepBack", 0), ("next", 9)] {
        adapter.stop_after(command, json!({}));
        assert_eq!(value(&mut adapter, "R5"), expected);
    }

    project.write("p.asm", "@R1\nM=1\n");
    adapter.until(|message| message["body"]["category"] == "important");
    let mut adapter = launch(&project, json!({"target": "p.tst", "noDebug": true}));
    assert_eq!(
        adapter.until(|message| message["event"] == "exited")["body"]["exitCode"],
        1
    );
}

#[test]
fn generated_programs_have_their_own_references_and_a_launch_that_hangs_can_be_left() {
    let project = Project::cold();
    let table =
        "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\noutput = 'stdout'\nrun = ['sh', '{source}']\n";
    project
        .write("hackbuild.toml", table)
        .write("a/A.vm", "echo D=0; echo HALT")
        .write("b/B.vm", "echo D=1; echo HALT")
        .write("c/C.vm", "while :; do :; done");
    let source_of = |adapter: &mut Peer| {
        adapter.request("stackTrace", json!({}))["stackFrames"][0]["source"].take()
    };
    let of_a = source_of(&mut launch(&project, json!({"target": "a/A.vm"})));
    for (target, is_verified) in [("a/A.vm", true), ("b/B.vm", false)] {
        let mut adapter = launch(&project, json!({"target": target}));
        let placed = adapter.request(
            "setBreakpoints",
            json!({"source": of_a, "breakpoints": [{"line": 1}]}),
        );
        assert_eq!(placed["breakpoints"][0]["verified"], is_verified);
    }

    let mut adapter = Peer::start(project.command(&["dap"]));
    adapter.send(json!({"seq": 100, "command": "launch", "arguments": {"target": "c/C.vm"}}));
    adapter.send(json!({"seq": 101, "command": "disconnect"}));
    assert_eq!(
        adapter.until(|message| message["type"] == "response")["request_seq"],
        101
    );
}

#[test]
fn a_step_ends_in_a_loop_that_never_reaches_the_start_of_a_line() {
    let project = Project::cold();
    project.write("p.asm", ".max_steps 100\nGOTO 1\n");
    let mut adapter = launch(&project, json!({"target": "p.asm", "stopOnEntry": true}));
    adapter.stop_after("configurationDone", json!({}));
    for (request, step) in [("next", 2), ("next", 4), ("stepBack", 2)] {
        assert_eq!(adapter.stop_after(request, json!({})), "step");
        assert_eq!(value(&mut adapter, "step"), step);
    }
}
