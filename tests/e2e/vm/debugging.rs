//! A VM program under the debug adapter, and on the page of `play`.

use serde_json::{Value, json};

use super::{COMPILER, code};
use crate::dap::{launch, value};
use crate::play::{Page, cell};
use crate::support::{Peer, Project};

/// Adds the numbers from 3 down to 0 by recursion, and draws the sum.
fn with_program() -> Project {
    let sys = "function Sys.init 0, push constant 16384, pop pointer 1, push constant 3, \
               call Main.sum 1, pop that 0, label END, goto END";
    let main = "function Main.sum 1, push argument 0, if-goto MORE, push constant 0, return, \
                label MORE, push argument 0, push constant 1, sub, call Main.sum 1, \
                push argument 0, add, return";
    let project = Project::cold();
    project
        .write("hackbuild.toml", COMPILER)
        .write("p/Sys.vm", code(sys))
        .write("p/Main.jack", code(main));
    project
}

fn frames(adapter: &mut Peer) -> Vec<Value> {
    adapter.request("stackTrace", json!({}))["stackFrames"]
        .as_array()
        .unwrap()
        .clone()
}

/// Returns the line of each frame, from the innermost outwards.
fn lines(adapter: &mut Peer) -> Value {
    frames(adapter)
        .iter()
        .map(|frame| frame["line"].clone())
        .collect()
}

#[test]
fn a_program_is_debugged_by_line_through_its_calls_in_both_directions() {
    let project = with_program();
    let mut adapter = launch(&project, json!({"target": "p"}));
    let in_sys =
        json!({"source": {"path": project.path("p/Sys.vm")}, "breakpoints": [{"line": 5}]});
    adapter.request("setBreakpoints", in_sys);
    assert_eq!(
        adapter.stop_after("configurationDone", json!({})),
        "breakpoint"
    );
    adapter.stop_after("stepIn", json!({}));
    assert_eq!(lines(&mut adapter), json!([1, 5]));

    // The compiled class has no file, and a breakpoint on a label moves to the next command.
    let source = frames(&mut adapter)[0]["source"].clone();
    let text = adapter.request(
        "source",
        json!({"sourceReference": source["sourceReference"]}),
    );
    assert_eq!(text["content"], project.read("p/Main.jack"));
    let breakpoints = json!([{"line": 6, "condition": "argument 0 == 2"}]);
    let placed = adapter.request(
        "setBreakpoints",
        json!({"source": source, "breakpoints": breakpoints}),
    );
    assert_eq!(placed["breakpoints"][0]["line"], 7);
    adapter.stop_after("continue", json!({}));
    assert_eq!(lines(&mut adapter), json!([7, 10, 5]));
    let scopes = adapter.request("scopes", json!({"frameId": 2}));
    let of_caller = adapter.request("variables", scopes["scopes"][0].clone());
    assert_eq!(of_caller["variables"][0]["name"], "argument 0 (RAM[256])");
    assert_eq!(of_caller["variables"][0]["value"], "3");

    // A step over the recursive call comes back to this frame, and not to a deeper frame.
    for _ in 0..4 {
        assert_eq!(adapter.stop_after("next", json!({})), "step");
    }
    assert_eq!(lines(&mut adapter), json!([11, 10, 5]));
    assert_eq!(value(&mut adapter, "argument[0]"), 2);
    adapter.stop_after("stepBack", json!({}));
    assert_eq!(lines(&mut adapter), json!([13, 10, 10, 5]));
    adapter.stop_after("stepOut", json!({}));
    adapter.stop_after("stepOut", json!({}));
    assert_eq!(lines(&mut adapter), json!([11, 5]));

    // The breakpoints of both files are still there.
    adapter.stop_after("reverseContinue", json!({}));
    assert_eq!(lines(&mut adapter), json!([7, 10, 5]));
    adapter.stop_after("reverseContinue", json!({}));
    assert_eq!(lines(&mut adapter), json!([5]));
}

#[test]
fn the_page_gets_the_stack_the_segments_and_the_calls_of_a_jack_program() {
    let project = with_program();
    let page = Page::open(&project, "p");
    let last = page.until_stopped();
    assert_eq!(
        (&last["screen"][0], cell(&last["registers"], "THAT")),
        (&6.into(), 16384)
    );
    assert_eq!(page.act(json!("stepBack"))["screen"][0], 0);

    page.act(json!({"breakpoint": {"file": 0, "line": 5}}));
    page.act(json!("runBack"));
    let vm = &page.until_stopped()["vm"];
    assert_eq!(vm["calls"].as_array().unwrap().len(), 5);
    assert_eq!(
        vm["calls"][4],
        json!({"function": "Sys.init", "place": [1, 5]})
    );
    assert_eq!(cell(&vm["segments"], "argument 0"), 0);
    page.act(json!("stepOut"));
    assert_eq!(
        cell(&page.until_stopped()["vm"]["segments"], "argument 0"),
        1
    );
}

#[test]
fn a_function_has_no_locals_until_lcl_points_into_the_stack() {
    let project = Project::cold();
    project.write("p/Sys.vm", "function Sys.init 1\nlabel END\ngoto END\n");
    let mut adapter = launch(&project, json!({"target": "p", "stopOnEntry": true}));
    adapter.stop_after("configurationDone", json!({}));
    let scope = adapter.request("scopes", json!({"frameId": 1}))["scopes"][0].take();
    let listed = adapter.request("variables", scope.clone());
    assert_eq!(listed["variables"], json!([]));
    assert_eq!(
        adapter.request("evaluate", json!({"expression": "local 0"})),
        "there is no such cell, because LCL is 0, which is outside the stack"
    );

    adapter.request("setVariable", json!({"name": "LCL", "value": "300"}));
    let listed = adapter.request("variables", scope);
    assert_eq!(listed["variables"].as_array().unwrap().len(), 1);
    assert_eq!(listed["variables"][0]["name"], "local 0 (RAM[300])");
}
