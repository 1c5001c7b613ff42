//! `hackbuild lsp`: a reader of the rounds that `watch` has, with unsaved buffers as sources.
//!
//! What one file's text can tell is answered at once. Verdicts come from the workspace, and none is shown while an edit has
//! yet to reach it.

mod complete;
mod diagnostics;
mod document;
mod hover;
mod navigate;
mod requests;
mod tests_view;
mod workspace;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};

use lsp_server::{Connection, Message, Notification, Request, Response};
use serde_json::{Value, json};

use self::document::{Document, Encoding};
use self::workspace::{News, Workspace};
use hackbuild_project::Project;

enum Input {
    Client(Message),
    Closed,
    News(News),
    /// From another thread, with the number of edits that there had been when it was asked.
    Answer(u64, Response),
}

struct Server {
    connection: Connection,
    inputs: Sender<Input>,
    encoding: Encoding,
    capabilities: Value,
    is_trusted: bool,
    /// By their real paths.
    documents: HashMap<PathBuf, Document>,
    /// It starts with the first document, if the client names no folder.
    workspace: Option<Workspace>,
    edits: u64,
    /// The files whose diagnostics may have changed.
    outdated: HashSet<PathBuf>,
    /// Requests for the tests, which wait for the round to end.
    waiting: Vec<Request>,
    requests_sent: i32,
}

/// Returns the exit status.
pub fn serve(here: &Path, is_trusted: bool) -> anyhow::Result<u8> {
    let (connection, _) = Connection::stdio();
    let (id, parameters) = connection.initialize_start()?;
    let encoding = Encoding::chosen(&parameters["capabilities"]["general"]["positionEncodings"]);
    let server_info = json!({"name": "hackbuild", "version": env!("CARGO_PKG_VERSION")});
    connection.initialize_finish(
        id,
        json!({"capabilities": requests::capabilities(encoding), "serverInfo": server_info}),
    )?;

    let (inputs, received) = channel();
    let (from_client, forward) = (connection.receiver.clone(), inputs.clone());
    std::thread::spawn(move || {
        from_client
            .iter()
            .map(Input::Client)
            .chain([Input::Closed])
            .try_for_each(|input| forward.send(input).ok())
    });
    let mut server = Server {
        connection,
        inputs,
        encoding,
        capabilities: parameters["capabilities"].clone(),
        is_trusted,
        documents: HashMap::new(),
        workspace: None,
        edits: 0,
        outdated: HashSet::new(),
        waiting: Vec::new(),
        requests_sent: 0,
    };
    let folder = parameters["workspaceFolders"][0]["uri"]
        .as_str()
        .or(parameters["rootUri"].as_str());
    folder
        .and_then(document::path_of)
        .inspect(|folder| server.open_workspace(&here.join(folder)));

    let mut is_shut_down = false;
    loop {
        // All that is waiting is taken first, so that fast typing is analysed once.
        for input in received.recv().into_iter().chain(received.try_iter()) {
            match input {
                Input::Closed => return Ok(u8::from(!is_shut_down)),
                Input::Client(Message::Notification(notice)) if notice.method == "exit" => {
                    return Ok(u8::from(!is_shut_down));
                }
                Input::Client(Message::Request(request)) if request.method == "shutdown" => {
                    is_shut_down = true;
                    server.workspace = None;
                    server.send(Response::new_ok(request.id, ()));
                }
                Input::Client(Message::Request(request)) => server.answer(request),
                Input::Client(Message::Notification(notice)) => server.notice(notice),
                Input::Client(Message::Response(_)) => {}
                Input::News(news) => server.hear(news),
                Input::Answer(edits, response) if edits == server.edits => server.send(response),
                Input::Answer(_, response) => server.send(requests::modified(response.id)),
            }
        }
        server.publish();
    }
}

impl Server {
    fn send(&self, message: impl Into<Message>) {
        // If the client has gone, the end of its input follows.
        let _ = self.connection.sender.send(message.into());
    }

    fn notify(&self, method: &str, parameters: Value) {
        self.send(Notification::new(method.into(), parameters));
    }

    fn open_workspace(&mut self, folder: &Path) {
        let inputs = self.inputs.clone();
        match Workspace::open(folder, self.is_trusted, move |news| {
            drop(inputs.send(Input::News(news)))
        }) {
            Ok(workspace) => self.workspace = Some(workspace),
            Err(error) => self.notify(
                "window/showMessage",
                json!({"type": 1, "message": format!("hackbuild: {error:#}")}),
            ),
        }
    }

    fn notice(&mut self, Notification { method, params }: Notification) {
        let named = &params["textDocument"];
        let Some((uri, path)) = named["uri"]
            .as_str()
            .and_then(|uri| Some((uri, document::real_path_of(uri)?)))
        else {
            return;
        };
        match &*method {
            "textDocument/didOpen" => {
                if let Some(folder) =
                    document::path_of(uri).filter(|_| self.workspace.is_none() && self.edits == 0)
                {
                    self.open_workspace(folder.parent().unwrap_or(&folder));
                }
                let text = named["text"].as_str().unwrap_or_default().into();
                let project = path.parent().and_then(|folder| Project::find(folder).ok());
                let profiles = project
                    .map(|project| project.config.profiles)
                    .unwrap_or_default();
                self.documents.insert(
                    path.clone(),
                    Document::new(uri.into(), path.clone(), text, self.encoding, profiles),
                );
            }
            "textDocument/didChange" => {
                let changes = params["contentChanges"].as_array().into_iter().flatten();
                self.documents
                    .get_mut(&path)
                    .into_iter()
                    .for_each(|document| changes.clone().for_each(|change| document.apply(change)));
            }
            "textDocument/didClose" => drop(self.documents.remove(&path)),
            _ => return,
        }
        self.edits += 1;
        let mut document = self.documents.get_mut(&path);
        document
            .iter_mut()
            .for_each(|document| document.version = named["version"].as_i64());
        if let Some(workspace) = &mut self.workspace {
            workspace.edit(&path, document.map(|document| document.text()), self.edits);
        }
        self.outdated.insert(path);
    }

    fn hear(&mut self, news: News) {
        if let News::Plan(plan) = &news {
            let project = &plan.snapshot.project;
            for (_, document) in self
                .documents
                .iter_mut()
                .filter(|(path, _)| path.starts_with(&project.root))
            {
                document.profiles.clone_from(&project.config.profiles);
            }
        }
        let Some(workspace) = &mut self.workspace else {
            return;
        };
        match news {
            News::Said(message) => {
                self.notify("window/logMessage", json!({"type": 3, "message": message}))
            }
            news => self.outdated.extend(workspace.take_in(news)),
        }
    }

    fn publish(&mut self) {
        for path in std::mem::take(&mut self.outdated) {
            self.notify("textDocument/publishDiagnostics", self.diagnostics(&path));
        }
        let Some(workspace) = self
            .workspace
            .as_mut()
            .filter(|workspace| workspace.is_settled())
        else {
            return;
        };
        if let Some(status) = workspace.take_status() {
            self.notify("hackbuild/status", status);
            if self.capabilities["workspace"]["inlayHint"]["refreshSupport"] == true {
                self.requests_sent += 1;
                self.send(Request::new(
                    self.requests_sent.into(),
                    "workspace/inlayHint/refresh".into(),
                    (),
                ));
            }
        }
        std::mem::take(&mut self.waiting)
            .into_iter()
            .for_each(|request| self.answer(request));
    }
}
