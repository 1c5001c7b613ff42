//! Tests of the server's event loop over an in-memory connection.
//!
//! These servers have no workspace, so they run no programs. Verdicts are tested in
//! `tests/e2e/lsp/`. The messages are written as JSON, to check what a client really sees.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

/// A server with one open document, `p.asm`.
struct Editor {
    server: Server,
    client: Connection,
    /// The document's URI, spelled with a needless escape that hackbuild would never write.
    uri: String,
    _folder: TempDir,
}

impl Editor {
    fn open(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (connection, client) = Connection::memory();
        let (inputs, _) = mpsc::channel();
        let mut server = Server::new(connection, inputs, &InitializeParams::default(), false);
        server.follows_documents = false;
        let uri = format!("{}/%70.asm", uri::from_path(folder.path()));
        let item = json!({"uri": uri, "languageId": "hack", "version": 1, "text": text});
        let mut editor = Self {
            server,
            client,
            uri,
            _folder: folder,
        };
        editor.notify("textDocument/didOpen", json!({"textDocument": item}));
        editor
    }

    /// Runs one turn of the event loop, and returns the last message that the server sent in it.
    fn exchange(&mut self, input: Input) -> Value {
        assert!(self.server.handle(input).is_continue());
        self.server.publish();
        json!(self.client.receiver.try_iter().last())
    }

    fn notify(&mut self, method: &str, params: Value) -> Value {
        self.exchange(Input::Client(
            Notification::new(method.into(), params).into(),
        ))
    }

    /// Returns the parameters of the diagnostics that the changes cause to be published.
    fn change(&mut self, changes: Value) -> Value {
        let document = json!({"uri": self.uri, "version": 2});
        let params = json!({"textDocument": document, "contentChanges": changes});
        self.notify("textDocument/didChange", params)["params"].take()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.exchange(Input::Client(
            Request::new(1.into(), method.into(), params).into(),
        ))
    }

    fn request_at(&mut self, method: &str, line: u32, character: u32, mut params: Value) -> Value {
        params["textDocument"] = json!({"uri": self.uri});
        params["position"] = json!({"line": line, "character": character});
        self.request(&format!("textDocument/{method}"), params)
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}

#[test]
fn the_capabilities_are_announced_in_the_protocols_terms() {
    let expected = json!({
        "positionEncoding": "utf-8",
        "textDocumentSync": {"openClose": true, "change": 2},
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        "completionProvider": {"triggerCharacters": ["@", "=", ";", ".", "("]},
        "renameProvider": {"prepareProvider": true},
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentSymbolProvider": true,
        "inlayHintProvider": true,
        "documentLinkProvider": {},
    });
    assert_eq!(json!(requests::capabilities(Encoding::Utf8)), expected);
}

#[test]
fn initialization_ignores_what_the_server_does_not_use() {
    let params: InitializeParams = serde_json::from_value(json!({
        "rootUri": "file:///root",
        "workspaceFolders": [{"uri": "file:///first", "name": "first"}],
        "capabilities": {
            "general": {"positionEncodings": ["ebcdic", "utf-32", "utf-8"]},
            "workspace": {"inlayHint": {"refreshSupport": true}, "symbol": "malformed"},
            "textDocument": [],
        },
    }))
    .unwrap();
    assert_eq!(params.folders(), [&"file:///first".into()]);
    assert_eq!(params.encoding(), Encoding::Utf32);
    assert!(params.can_refresh_inlay_hints());

    let minimal = json!({"rootUri": "file:///root", "workspaceFolders": null, "capabilities": {}});
    let params: InitializeParams = serde_json::from_value(minimal).unwrap();
    assert_eq!(params.folders(), [&"file:///root".into()]);
    assert_eq!(params.encoding(), Encoding::Utf16);
    assert!(!params.can_refresh_inlay_hints());
}

#[test]
fn changes_are_applied_in_order() {
    let mut editor = Editor::open("");
    let published = editor.change(json!([
        {"text": "D=0\nD=A\n"},
        {"range": range(1, 2, 3), "text": "Q"},
    ]));
    assert_eq!(published["version"], 2);
    assert_eq!(published["diagnostics"][0]["range"], range(1, 2, 3));
    assert_eq!(published["diagnostics"][0]["severity"], 1);
}

#[test]
fn a_uri_keeps_the_clients_spelling_even_after_its_document_is_closed() {
    let mut editor = Editor::open("");
    assert_eq!(editor.change(json!([{"text": "D=Q"}]))["uri"], editor.uri);
    let params = json!({"textDocument": {"uri": editor.uri}});
    let cleared = editor.notify("textDocument/didClose", params);
    assert_eq!(
        cleared["params"],
        json!({"uri": editor.uri, "diagnostics": []})
    );
}

#[test]
fn a_quick_fix_is_offered_only_on_the_line_of_its_diagnostic() {
    let mut editor = Editor::open("@R0\nM+=D\n");
    let mut actions_on = |line| {
        let params = json!({"range": range(line, 0, 0), "context": {"diagnostics": []}});
        editor.request_at("codeAction", 0, 0, params)["result"].take()
    };
    assert_eq!(actions_on(0), json!([]));
    assert_eq!(actions_on(1)[0]["title"], "Write M=M+D");
}

#[test]
fn references_leave_out_a_labels_definition_but_not_a_variables_first_use() {
    let mut editor = Editor::open("(TOP)\n@sum\nM=1\n@TOP\n0;JMP\n");
    let params = json!({"context": {"includeDeclaration": false}});
    for line in [1, 3] {
        let found = editor.request_at("references", line, 1, params.clone());
        let expected = json!([{"uri": editor.uri, "range": range(line, 1, 4)}]);
        assert_eq!(found["result"], expected);
    }
}

#[test]
fn completion_replaces_the_half_typed_name_and_does_not_offer_it() {
    let mut editor = Editor::open("@sum\nM=1\n@su");
    let response = editor.request_at("completion", 2, 3, json!({}));
    let items = response["result"].as_array().unwrap();
    assert!(items.contains(&json!({
        "label": "sum",
        "kind": 6,
        "detail": "RAM[16]",
        "textEdit": {"range": range(2, 1, 3), "newText": "sum"},
    })));
    assert!(items.iter().all(|item| item["label"] != "su"));
}

#[test]
fn bad_messages_are_reported_and_the_server_goes_on() {
    let mut editor = Editor::open("@R0\n");
    let unknown = editor.request("textDocument/formatting", json!({}));
    assert_eq!(unknown["error"]["code"], ErrorCode::MethodNotFound as i32);
    let malformed = editor.request("textDocument/hover", json!({"position": 1}));
    assert_eq!(malformed["error"]["code"], ErrorCode::InvalidParams as i32);
    let refused = editor.request_at("prepareRename", 0, 1, json!({}));
    assert_eq!(refused["error"]["message"], "`R0` is predefined");
    let logged = editor.notify("textDocument/didChange", json!({}));
    assert_eq!(logged["method"], "window/logMessage");
    assert_eq!(
        editor.request(protocol::TESTS, Value::Null)["result"],
        json!([])
    );
}

#[test]
fn a_background_response_is_discarded_if_the_text_has_changed_since_the_request() {
    let mut editor = Editor::open("");
    let edit_count = editor.server.edit_count;
    let finished = || Input::BackgroundResponse {
        edit_count,
        response: Response::new_ok(1.into(), "done"),
    };
    assert_eq!(editor.exchange(finished())["result"], "done");
    editor.change(json!([{"text": "D=0"}]));
    let stale = editor.exchange(finished());
    assert_eq!(stale["error"]["code"], ErrorCode::ContentModified as i32);
}

#[test]
fn the_exit_status_is_zero_only_after_a_shutdown_request() {
    let exit = || Input::Client(Notification::new("exit".into(), ()).into());
    let mut editor = Editor::open("");
    assert_eq!(editor.server.handle(exit()), ControlFlow::Break(1));
    editor.request("shutdown", Value::Null);
    assert_eq!(editor.server.handle(exit()), ControlFlow::Break(0));
}
