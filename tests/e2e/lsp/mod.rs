//! Tests of `hackbuild lsp`, which talk to a real server process as an editor would.

mod layers;
mod status;

use serde_json::{Value, json};

use crate::cases::MULT;
use crate::causes::scripted;
use crate::support::{Peer, Project, eventually};

struct Editor<'a> {
    project: &'a Project,
    server: Peer,
    version: u64,
}

impl<'a> Editor<'a> {
    fn open(project: &'a Project, options: &[&str], encoding: &str) -> Self {
        let root = format!("file://{}", project.root.display());
        Self::start(project, options, encoding, Some(root))
    }

    fn start(project: &'a Project, options: &[&str], encoding: &str, root: Option<String>) -> Self {
        let mut server = Peer::start(project.command(&[&["lsp"], options].concat()));
        let capabilities = json!({"general": {"positionEncodings": [encoding]}});
        let answer = server.call(
            "initialize",
            json!({"rootUri": root, "capabilities": capabilities, "initializationOptions": {"testsChanged": true}}),
        );
        assert_eq!(answer["capabilities"]["positionEncoding"], encoding);
        server.notify("initialized", json!({}));
        Self {
            project,
            server,
            version: 0,
        }
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}", self.project.path(name).display())
    }

    /// Opens the file `name` with `text` as its unsaved content.
    fn open_buffer(&mut self, name: &str, text: &str) {
        self.version += 1;
        let document =
            json!({"uri": self.uri(name), "version": self.version, "languageId": "", "text": text});
        self.server
            .notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    fn change(&mut self, name: &str, range: &Value, text: &Value) {
        self.version += 1;
        let document = json!({"uri": self.uri(name), "version": self.version});
        self.server.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [{"range": range, "text": text}]}),
        );
    }

    /// Waits for a diagnostic on the file `name` whose message contains `words`, and returns it.
    fn diagnostic(&mut self, name: &str, words: &str) -> Value {
        let uri = self.uri(name);
        let find = |message: &Value| {
            let all = message["params"]["diagnostics"]
                .as_array()
                .filter(|_| message["params"]["uri"] == uri)?;
            all.iter()
                .find(|each| each["message"].as_str().unwrap().contains(words))
                .cloned()
        };
        find(&self.server.until(|message| find(message).is_some())).unwrap()
    }

    /// Sends a `textDocument/` request about a position. `params` holds its other parameters.
    fn request(
        &mut self,
        method: &str,
        name: &str,
        [line, character]: [u32; 2],
        mut params: Value,
    ) -> Value {
        params["textDocument"] = json!({"uri": self.uri(name)});
        params["position"] = json!({"line": line, "character": character});
        self.server.call(&format!("textDocument/{method}"), params)
    }

    /// Waits for the current round to end, and returns the verdict of each test.
    fn verdicts(&mut self) -> Vec<String> {
        let tests = self.server.call("hackbuild/tests", json!({}));
        tests
            .as_array()
            .unwrap()
            .iter()
            .map(|test| test["verdict"].as_str().unwrap().into())
            .collect()
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}

#[test]
fn an_unsaved_mistake_is_marked_and_can_be_fixed_without_publishing_anything() {
    let project = scripted(MULT);
    let mut editor = Editor::open(&project, &[], "utf-16");
    editor.open_buffer("Mult.asm", &MULT.replace("M=D+M", "M=D"));
    let wrong = editor.diagnostic("Mult.asm", "RAM[2] is 3");
    let row = &wrong["relatedInformation"][0]["location"];
    assert_eq!(
        [&wrong["range"], &row["uri"], &row["range"]["start"]["line"]],
        [&range(11, 0, 3), &editor.uri("Mult.tst").into(), &2.into()]
    );
    assert!(
        editor
            .request("hover", "Mult.asm", [10, 0], json!({}))
            .to_string()
            .contains("3 at the failure of hack16/Mult.tst")
    );

    editor.change("Mult.asm", &range(11, 1, 1), &"+".into());
    editor.diagnostic("Mult.asm", "`M=M+D`");
    let actions = editor.request(
        "codeAction",
        "Mult.asm",
        [0, 0],
        json!({"range": range(11, 0, 0), "context": {"diagnostics": []}}),
    );
    let edit = &actions[0]["edit"]["changes"][editor.uri("Mult.asm")][0];
    editor.change("Mult.asm", &edit["range"], &edit["newText"]);
    assert_eq!(editor.verdicts(), ["pass"]);
    let first_line = json!({"range": range(0, 0, 3)});
    assert_eq!(
        editor.request("inlayHint", "Mult.asm", [0, 0], first_line)[0]["label"],
        "✓ Mult.tst, 180 steps"
    );
    let covered = editor
        .server
        .call("hackbuild/coverage", json!({"tests": ["hack16/Mult.tst"]}));
    assert_eq!(
        covered[0]["lines"][5],
        json!({"line": 6, "runs": 10, "ways": [3, 7]})
    );

    editor.open_buffer("hackbuild.toml", "\n[modle]\n");
    assert_eq!(
        editor.diagnostic("hackbuild.toml", "unknown field")["range"]["start"]["line"],
        1
    );
    editor.server.notify(
        "textDocument/didClose",
        json!({"textDocument": {"uri": editor.uri("hackbuild.toml")}}),
    );
    project.edit("Mult.cmp", "8", "9");
    editor.diagnostic("Mult.asm", "expects 9");
    assert!(!project.path(".build").exists());
}

#[test]
fn diagnostics_are_never_stale_and_an_endless_loop_does_not_delay_them() {
    let project = Project::cold();
    let mut editor = Editor::open(&project, &[], "utf-16");
    editor.open_buffer(
        "p.asm",
        ".max_steps 900000000000\n(L)\nGOTO L\nHALT\n.assert R0 == 0\n",
    );
    let program = |version| format!("SET R0, {version}\nHALT\n.assert R0 == 0\n");
    let mut random = crate::support::rig::seeded();
    for version in 2..200 {
        editor.change("p.asm", &Value::Null, &program(version).into());
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..12_000)));
    }
    editor.server.until(|message| {
        let (version, diagnostics) = (
            &message["params"]["version"],
            message["params"]["diagnostics"].as_array(),
        );
        let is_current = |each: &Value| {
            each["message"]
                .as_str()
                .unwrap()
                .contains(&format!("R0 is {version}\n"))
        };
        assert!(
            diagnostics.into_iter().flatten().all(is_current),
            "{message}"
        );
        version == 199 && diagnostics.is_some_and(|all| !all.is_empty())
    });
}

#[test]
fn positions_are_in_the_encoding_that_the_client_asks_for() {
    let project = Project::cold();
    for (encoding, start) in [("utf-8", 13), ("utf-16", 10), ("utf-32", 9)] {
        let mut editor = Editor::open(&project, &[], encoding);
        editor.open_buffer("p.asm", "D=0\r\n/*é😀*/ D=Q\r\n");
        assert_eq!(
            editor.diagnostic("p.asm", "`Q`")["range"],
            range(1, start, start + 1)
        );
        editor.change("p.asm", &range(1, start, start + 1), &"D*A".into());
        editor.diagnostic("p.asm", "`D*A`");
    }
}

#[test]
fn navigation_covers_the_program_its_assertions_and_its_cases() {
    let project = scripted("");
    project.write("Mult.cases", ".case \"sum\" sum = 1 => sum == old(sum)\n");
    let mut editor = Editor::open(&project, &[], "utf-16");
    editor.open_buffer(
        "Mult.asm",
        "(TOP)\nINC sum // sum\nD=D+M;JGT\n@TOP\n.assert RAM[sum..sum] == 1\n",
    );
    assert_eq!(
        editor.request("definition", "Mult.asm", [3, 0], json!({}))[0]["range"],
        range(0, 1, 4)
    );
    let with_definition = json!({"context": {"includeDeclaration": true}});
    assert_eq!(
        editor
            .request("references", "Mult.asm", [1, 5], with_definition)
            .as_array()
            .unwrap()
            .len(),
        6
    );
    let changes =
        &editor.request("rename", "Mult.asm", [1, 5], json!({"newName": "total"}))["changes"];
    assert_eq!(
        changes[editor.uri("Mult.cases")][0],
        json!({"range": range(0, 12, 15), "newText": "total"})
    );
    for taken in ["TOP", "R0", "D", "M", "1x"] {
        assert!(
            editor.request("rename", "Mult.asm", [1, 5], json!({"newName": taken}))["message"]
                .is_string()
        );
    }
    let outline = editor.request("documentSymbol", "Mult.asm", [0, 0], json!({}));
    assert_eq!(
        [&outline[0]["name"], &outline[1]["detail"]],
        ["TOP", "RAM[16]"]
    );
    for (method, place, expected) in [
        ("hover", [1, 1], "ROM[1]  1111110111001000  M=M+1"),
        ("hover", [2, 1], "dest     010       D"),
        ("hover", [1, 5], "sum: RAM[16]"),
        ("completion", [3, 1], "\"label\":\"sum\""),
        ("completion", [2, 6], "\"label\":\"JLE\""),
    ] {
        let answer = editor
            .request(method, "Mult.asm", place, json!({}))
            .to_string();
        assert!(answer.contains(expected), "{answer}");
    }
    editor.open_buffer("Mult.asm", "@sum\nM=1\nMOV R1 sum\n");
    let refused = editor.request("rename", "Mult.asm", [0, 2], json!({"newName": "total"}));
    assert!(
        refused["message"]
            .as_str()
            .unwrap()
            .starts_with("fix line 3 first"),
        "{refused}"
    );
    editor.open_buffer("Mult.tst", "load mult.hack, compare-to Mult.cmp;");
    assert_eq!(
        editor.request("definition", "Mult.tst", [0, 6], json!({}))[0]["uri"],
        editor.uri("Mult.asm")
    );
    assert_eq!(
        editor.request("documentLink", "Mult.tst", [0, 0], json!({}))[1]["target"],
        editor.uri("Mult.cmp")
    );
}

#[test]
fn the_projects_own_code_runs_only_if_it_is_trusted() {
    let project = Project::new();
    let frontend =
        "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\noutput = 'stdout'\nrun = ['echo', 'HALT']\n";
    project
        .write("hackbuild.toml", frontend)
        .write("x/X.vm", "")
        .write("x/X.cases", ".case => D == 0\n");
    project
        .write("tests/sail/hack16/t.sail", "function main() -> unit = ()\n")
        .write("p.asm", "D=0\n(E)\n@E\n0;JMP\n//! .assert D == 0");
    assert_eq!(
        Editor::open(&project, &[], "utf-8").verdicts(),
        ["pass", "skip", "skip"]
    );
    assert_eq!(
        Editor::open(&project, &["--trusted"], "utf-8").verdicts(),
        ["pass"; 3]
    );
    assert_eq!(
        Editor::open(project.add_edited_model(), &[], "utf-8").verdicts(),
        ["skip"; 3]
    );
    assert!(project.published().is_empty());
}

#[test]
fn a_change_beside_a_tool_outside_the_project_gives_new_verdicts() {
    let project = Project::new();
    project
        .write("../tools/code", "D=0\nHALT\n")
        .write("x/X.vm", "")
        .write("x/X.cases", ".case => D == 0\n");
    let tool = project.script("tools/translate", "cat \"${0%/*}/code\"");
    project.write(
        "hackbuild.toml",
        format!("[frontend.vm]\nfrom = 'vm'\nto = 'asm'\noutput = 'stdout'\nrun = [{tool:?}]"),
    );
    let mut editor = Editor::open(&project, &["--trusted"], "utf-8");
    assert_eq!(editor.verdicts(), ["pass"]);
    project.write("../tools/code", "D=1\nHALT\n");
    eventually("the test fails", || editor.verdicts() == ["fail"]);
}

#[test]
fn a_broken_rule_of_the_specification_is_shown_in_the_configuration() {
    let translator = include_str!("../frontends/VMTranslator.py").replace("M=D|M", "M=D+M");
    let table = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\nspec = true\ninputs = ['t.py']\n\
                 run = ['python3', 't.py', '{source}']\n";
    let project = crate::frontends::course();
    project
        .write("t.py", translator)
        .write("hackbuild.toml", table);
    let mut editor = Editor::open(&project, &["--trusted"], "utf-16");
    editor.open_buffer("07/Add/Add.tst", &project.read("07/Add/Add.tst"));
    editor.diagnostic("hackbuild.toml", "`or` is translated wrongly");

    // The editor's list of tests names each test by an absolute path.
    let target = project.path("vm/spec/arithmetic");
    project
        .run(&["test", target.to_str().unwrap()])
        .expect_text("1 passed");
}
