//! `hackbuild lsp`: a language server that runs the same rounds of tests as `hackbuild watch`, with
//! the editor's unsaved buffers as sources.
//!
//! One event loop owns all the state. Whatever can be learned from the text of a single file is
//! answered at once. Verdicts come from a [`Workspace`] for each folder, which runs the tests on
//! another thread. No verdict is shown while an edit has yet to reach that thread, because the
//! verdict might be about an older text.

mod chips;
mod complete;
mod diagnostics;
mod document;
mod files;
mod generated;
mod hover;
mod links;
mod navigate;
mod notifications;
mod outline;
mod protocol;
mod requests;
mod status;
mod test_results;
#[cfg(test)]
mod tests;
mod uri;
mod vm;
mod workspace;

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};

use anyhow::{anyhow, bail};
use gen_lsp_types::{
    InitializeResult, LogMessageNotification, LogMessageParams, MessageType,
    PublishDiagnosticsNotification, ServerInfo, ShowMessageNotification, ShowMessageParams, Uri,
    {self as lsp},
};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};

use self::document::{Document, Encoding};
use self::protocol::{InitializeParams, Status};
use self::requests::error_response;
use self::workspace::{Workspace, WorkspaceEvent};
use crate::plan::Plan;

/// Each workspace has threads and file watches of its own.
const MAX_WORKSPACES: usize = 16;

/// This many notes are shown as messages. Later notes only go to the log and the status.
const MAX_SHOWN_NOTES: usize = 3;

/// An input of the event loop.
enum Input {
    Client(Message),
    ClientDisconnected,
    /// An event of the workspace at this index.
    Workspace(usize, WorkspaceEvent),
    /// A response that was computed on another thread.
    BackgroundResponse {
        /// The server's `edit_count` when the request arrived.
        edit_count: u64,
        response: Response,
    },
}

struct Server {
    connection: Connection,
    /// Other threads send their results to the event loop through this channel.
    inputs: Sender<Input>,
    encoding: Encoding,
    can_refresh_inlay_hints: bool,
    supports_snippets: bool,
    wants_test_changes: bool,
    is_trusted: bool,
    /// The documents that are open in the editor, by their real paths.
    documents: HashMap<PathBuf, Document>,
    /// The URI with which the client last opened each file, by its real path. An entry outlives its
    /// document, because the diagnostics of a closed file have to be cleared under the same URI.
    client_uris: HashMap<PathBuf, Uri>,
    workspaces: Vec<Workspace>,
    /// Whether the folder of a document becomes a workspace if no workspace has that document. This
    /// serves a client that has no folder open.
    follows_documents: bool,
    last_status: Option<Status>,
    /// The notes that have already been sent to the client.
    known_notes: HashSet<String>,
    /// How many times a document has been opened, changed or closed.
    edit_count: u64,
    /// The files whose diagnostics may have changed since they were last published.
    unpublished_files: HashSet<PathBuf>,
    /// The requests about tests that are waiting for the current round to end.
    deferred_requests: Vec<Request>,
    /// The id of the last request that the server sent to the client.
    last_request_id: i32,
    is_shut_down: bool,
}

/// Serves one client on standard input and output, and returns the exit status.
pub fn serve(here: &Path, is_trusted: bool) -> anyhow::Result<u8> {
    let (connection, _) = Connection::stdio();
    let params = initialize(&connection)?;

    let (inputs, received) = mpsc::channel();
    let client_messages = connection.receiver.clone();
    let client_inputs = inputs.clone();
    std::thread::spawn(move || {
        for message in client_messages {
            if client_inputs.send(Input::Client(message)).is_err() {
                return;
            }
        }
        let _ = client_inputs.send(Input::ClientDisconnected);
    });

    let mut server = Server::new(connection, inputs, &params, is_trusted);
    for folder in params.folders().into_iter().filter_map(uri::to_path) {
        server.follows_documents = false;
        server.open_workspace(&here.join(folder));
    }
    loop {
        // All waiting inputs are handled before anything is published, so that a burst of typing is
        // analysed only once.
        let first = received.recv()?;
        for input in std::iter::once(first).chain(received.try_iter()) {
            if let ControlFlow::Break(status) = server.handle(input) {
                return Ok(status);
            }
        }
        server.publish();
    }
}

/// Performs the handshake with which a session begins.
fn initialize(connection: &Connection) -> anyhow::Result<InitializeParams> {
    let (id, params) = connection.initialize_start()?;
    let params: InitializeParams = match serde_json::from_value(params) {
        Ok(params) => params,
        Err(error) => bail!("invalid parameters for `initialize`: {error}"),
    };
    let result = InitializeResult {
        capabilities: requests::capabilities(params.encoding()),
        server_info: Some(ServerInfo {
            name: "hackbuild".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        }),
    };
    connection.initialize_finish(id, serde_json::to_value(result)?)?;
    Ok(params)
}

impl Server {
    fn new(
        connection: Connection,
        inputs: Sender<Input>,
        params: &InitializeParams,
        is_trusted: bool,
    ) -> Self {
        Self {
            connection,
            inputs,
            encoding: params.encoding(),
            can_refresh_inlay_hints: params.can_refresh_inlay_hints(),
            is_trusted,
            documents: HashMap::new(),
            client_uris: HashMap::new(),
            supports_snippets: params.supports_snippets(),
            wants_test_changes: params.wants_test_changes(),
            workspaces: Vec::new(),
            follows_documents: true,
            last_status: None,
            known_notes: HashSet::new(),
            edit_count: 0,
            unpublished_files: HashSet::new(),
            deferred_requests: Vec::new(),
            last_request_id: 0,
            is_shut_down: false,
        }
    }

    /// Handles one input. Returns `Break` with the exit status if the server has to exit.
    fn handle(&mut self, input: Input) -> ControlFlow<u8> {
        match input {
            Input::ClientDisconnected => return ControlFlow::Break(self.exit_status()),
            Input::Client(Message::Notification(notification)) => {
                if notification.method == "exit" {
                    return ControlFlow::Break(self.exit_status());
                }
                self.handle_notification(notification);
            }
            Input::Client(Message::Request(request)) if request.method == "shutdown" => {
                self.is_shut_down = true;
                self.workspaces.clear();
                self.send(Response::new_ok(request.id, ()));
            }
            Input::Client(Message::Request(request)) => self.handle_request(request),
            Input::Client(Message::Response(_)) => {}
            Input::Workspace(index, event) => self.handle_workspace_event(index, event),
            Input::BackgroundResponse {
                edit_count,
                response,
            } => {
                if edit_count == self.edit_count {
                    self.send(response);
                } else {
                    let code = ErrorCode::ContentModified;
                    self.send(error_response(response.id, code, "the text has changed"));
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// The protocol asks for the status 1 if the server exits without a `shutdown` request.
    fn exit_status(&self) -> u8 {
        u8::from(!self.is_shut_down)
    }

    fn open_workspace(&mut self, folder: &Path) {
        let (inputs, index) = (self.inputs.clone(), self.workspaces.len());
        let listener = move |event| {
            let _ = inputs.send(Input::Workspace(index, event));
        };
        let opened = if index < MAX_WORKSPACES {
            Workspace::open(folder, self.is_trusted, listener)
        } else {
            Err(anyhow!(
                "{} is not tested, because {MAX_WORKSPACES} folders already are",
                folder.display()
            ))
        };
        match opened {
            Ok(mut workspace) => {
                for document in self.documents.values() {
                    self.edit_count += 1;
                    workspace.edit(&document.path, Some(document.text()), self.edit_count);
                }
                self.workspaces.push(workspace);
            }
            Err(error) => self.show(MessageType::Error, &format!("{error:#}")),
        }
    }

    fn handle_workspace_event(&mut self, index: usize, event: WorkspaceEvent) {
        match &event {
            // The profiles in `hackbuild.toml` may have changed since the documents were opened.
            WorkspaceEvent::RoundStarted(plan) => {
                let project = &plan.snapshot.project;
                for document in self.documents.values_mut() {
                    if document.path.starts_with(&project.root) {
                        document.profiles.clone_from(&project.config.profiles);
                    }
                }
                self.recheck_chips();
            }
            WorkspaceEvent::Warning(message) => self.log(MessageType::Info, message.clone()),
            WorkspaceEvent::Note(message) if self.known_notes.insert(message.clone()) => {
                if self.known_notes.len() <= MAX_SHOWN_NOTES {
                    self.show(MessageType::Info, message);
                }
                self.log(MessageType::Info, message.clone());
            }
            _ => {}
        }
        if let Some(workspace) = self.workspaces.get_mut(index) {
            self.unpublished_files.extend(workspace.apply(event));
        }
    }

    /// Sends the diagnostics and the status, if they have changed. Once every round has ended, this
    /// also answers the requests that were waiting for that.
    fn publish(&mut self) {
        for path in std::mem::take(&mut self.unpublished_files) {
            self.notify::<PublishDiagnosticsNotification>(self.diagnostics(&path));
        }
        self.publish_status();
        if self.workspaces.iter().all(Workspace::is_complete) {
            for request in std::mem::take(&mut self.deferred_requests) {
                self.handle_request(request);
            }
        }
    }

    /// Returns the workspace of the innermost folder that holds `path`.
    fn workspace_of(&self, path: &Path) -> Option<&Workspace> {
        let holders = self
            .workspaces
            .iter()
            .filter(|workspace| path.starts_with(&workspace.real_folder));
        holders.max_by_key(|workspace| workspace.real_folder.as_os_str().len())
    }

    /// Returns the workspace and the plan that test `path`, unless the verdicts may be about an
    /// older text than the editor's.
    fn current_plan(&self, path: &Path) -> Option<(&Workspace, &Plan)> {
        let workspace = self.workspace_of(path).or(self.workspaces.first())?;
        if !workspace.has_caught_up() {
            return None;
        }
        Some((workspace, workspace.plan.as_ref()?))
    }

    /// Returns the URI by which the client knows the file whose real path is `path`.
    fn uri_of(&self, path: &Path) -> Uri {
        if let Some(uri) = self.client_uris.get(path) {
            return uri.clone();
        }
        match self.workspace_of(path) {
            Some(workspace) => uri::from_path(&workspace.client_path(path)),
            None => uri::from_path(path),
        }
    }

    fn send(&self, message: impl Into<Message>) {
        // Sending fails only if the client has gone, and then `Input::ClientDisconnected` follows.
        let _ = self.connection.sender.send(message.into());
    }

    fn notify<N: lsp::Notification>(&self, params: N::Params) {
        self.send(Notification::new(N::METHOD.as_str().to_owned(), params));
    }

    /// Sends a request whose response is not needed.
    fn request<R: lsp::Request>(&mut self, params: R::Params) {
        self.last_request_id += 1;
        let method = R::METHOD.as_str().to_owned();
        self.send(Request::new(self.last_request_id.into(), method, params));
    }

    fn show(&self, kind: MessageType, message: &str) {
        let message = format!("hackbuild: {message}");
        self.notify::<ShowMessageNotification>(ShowMessageParams { kind, message });
    }

    fn log(&self, kind: MessageType, message: String) {
        self.notify::<LogMessageNotification>(LogMessageParams { kind, message });
    }
}
