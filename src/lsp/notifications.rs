//! Handles the notifications with which the client opens, changes and closes documents.

use std::path::PathBuf;

use gen_lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    LspNotificationMethod as Method, MessageType,
};
use hackbuild_project::{Profiles, Project};
use lsp_server::Notification;
use serde_json::from_value;

use super::document::{Document, extension_of};
use super::{Server, uri};

impl Server {
    pub(super) fn handle_notification(&mut self, Notification { method, params }: Notification) {
        let result = match Method::from(method.as_str()) {
            Method::TextDocumentDidOpen => from_value(params).map(|params| self.did_open(params)),
            Method::TextDocumentDidChange => {
                from_value(params).map(|params| self.did_change(params))
            }
            Method::TextDocumentDidClose => from_value(params).map(|params| self.did_close(params)),
            Method::WorkspaceDidChangeWatchedFiles => {
                self.recheck_chips();
                Ok(())
            }
            _ => Ok(()),
        };
        // A notification has no response, so the log is the only place to report the error.
        if let Err(error) = result {
            let message = format!("invalid parameters for `{method}`: {error}");
            self.log(MessageType::Error, message);
        }
    }

    fn did_open(&mut self, params: DidOpenTextDocumentParams) {
        let item = params.text_document;
        let Some(path) = uri::to_real_path(&item.uri) else {
            return;
        };
        let is_generated = self
            .workspaces
            .iter()
            .any(|workspace| workspace.generated.contains(&path));
        if self.follows_documents
            && self.workspace_of(&path).is_none()
            && !is_generated
            && let Some(client_path) = uri::to_path(&item.uri)
        {
            self.open_workspace(client_path.parent().unwrap_or(&client_path));
        }
        let profiles = match path.parent().map(Project::find) {
            Some(Ok(project)) => project.config.profiles,
            _ => Profiles::default(),
        };
        self.client_uris.insert(path.clone(), item.uri.clone());
        let mut document =
            Document::new(item.uri, path.clone(), item.text, self.encoding, profiles);
        document.version = Some(item.version);
        self.documents.insert(path.clone(), document);
        self.record_edit(path);
    }

    fn did_change(&mut self, params: DidChangeTextDocumentParams) {
        let identifier = params.text_document;
        let Some(path) = uri::to_real_path(&identifier.text_document_identifier.uri) else {
            return;
        };
        let Some(document) = self.documents.get_mut(&path) else {
            return;
        };
        for change in params.content_changes {
            document.apply(change);
        }
        document.version = Some(identifier.version);
        self.record_edit(path);
    }

    fn did_close(&mut self, params: DidCloseTextDocumentParams) {
        if let Some(path) = uri::to_real_path(&params.text_document.uri) {
            self.documents.remove(&path);
            self.record_edit(path);
        }
    }

    /// Passes the new content of `path` to the workspaces, and schedules its diagnostics.
    fn record_edit(&mut self, path: PathBuf) {
        self.edit_count += 1;
        for workspace in &mut self.workspaces {
            let text = self.documents.get(&path).map(Document::text);
            workspace.edit(&path, text, self.edit_count);
        }
        if extension_of(&path) == "hdl" {
            self.recheck_chips();
        }
        self.unpublished_files.insert(path);
    }

    /// Schedules the diagnostics of each open chip, because its errors also depend on the pins of
    /// its parts, which may have changed.
    pub(super) fn recheck_chips(&mut self) {
        let documents = self.documents.values();
        let chips = documents.filter(|document| document.extension() == "hdl");
        self.unpublished_files
            .extend(chips.map(|chip| chip.path.clone()));
    }
}
