//! Tests of the debug adapter and of the language server.

use serde_json::json;

use crate::dap::{launch, value};
use crate::support::{Peer, Project};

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

#[test]
fn an_assertion_has_no_check_mark_while_it_still_runs_on_another_profile() {
    // 32767 + 1 is negative only on hack16, so the program never ends on hack32.
    let text = ".max_steps 100000000000\n@32767\nD=A+1\n@END\nD;JLT\n\
                (LOOP)\nINC R0\nGOTO LOOP\n(END)\nHALT\n.assert R0 == 0\n";
    let project = Project::cold();
    let mut server = Peer::start(project.write("p.asm", text).command(&["lsp"]));
    let root = format!("file://{}", project.root.display());
    let uri = format!("{root}/p.asm");
    server.call("initialize", json!({"rootUri": root, "capabilities": {}}));
    server.notify("initialized", json!({}));
    let document = json!({"uri": uri, "version": 1, "languageId": "", "text": text});
    server.notify("textDocument/didOpen", json!({"textDocument": document}));
    server.until(|message| message["params"]["summary"]["pass"] == 1);

    let start = json!({"line": 0, "character": 0});
    let params = json!({"textDocument": {"uri": uri}, "range": {"start": start, "end": start}});
    assert_eq!(server.call("textDocument/inlayHint", params), json!([]));
}
