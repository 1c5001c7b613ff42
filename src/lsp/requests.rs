//! Announces what the server can do, and routes each request to its handler.

use gen_lsp_types::{
    CodeActionKind, CodeActionOptions, CompletionOptions, Definition, DocumentLinkOptions,
    LspRequestMethod as Method, RenameOptions, ServerCapabilities, TextDocumentIdentifier,
    TextDocumentPositionParams, TextDocumentSyncKind, TextDocumentSyncOptions, {self as lsp},
};
use lsp_server::{ErrorCode, Request, RequestId, Response};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::document::{Document, Encoding};
use super::workspace::Workspace;
use super::{Input, Server, complete, outline, protocol, uri};

pub fn capabilities(encoding: Encoding) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Incremental),
        ..TextDocumentSyncOptions::default()
    };
    let code_actions = CodeActionOptions {
        code_action_kinds: Some(vec![CodeActionKind::QuickFix]),
        ..CodeActionOptions::default()
    };
    let completion = CompletionOptions {
        trigger_characters: Some(["@", "=", ";", ".", "("].map(String::from).into()),
        ..CompletionOptions::default()
    };
    let rename = RenameOptions {
        prepare_provider: Some(true),
        ..RenameOptions::default()
    };
    ServerCapabilities {
        position_encoding: Some(encoding.kind()),
        text_document_sync: Some(sync.into()),
        code_action_provider: Some(code_actions.into()),
        completion_provider: Some(completion),
        rename_provider: Some(rename.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        document_symbol_provider: Some(true.into()),
        inlay_hint_provider: Some(true.into()),
        document_link_provider: Some(DocumentLinkOptions::default()),
        ..ServerCapabilities::default()
    }
}

/// A handler's answer to a request. An error is a message for the user.
pub enum Reply<T> {
    Ready(Result<T, String>),
    /// The answer needs a test to be run again, so it is computed on another thread.
    Background(Box<dyn FnOnce() -> Result<T, String> + Send>),
}

impl<T> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self::Ready(Ok(value))
    }
}

pub fn error_response(id: RequestId, code: ErrorCode, message: impl Into<String>) -> Response {
    Response::new_err(id, code as i32, message.into())
}

fn response(id: RequestId, result: Result<impl Serialize, String>) -> Response {
    match result {
        Ok(value) => Response::new_ok(id, value),
        Err(message) => error_response(id, ErrorCode::RequestFailed, message),
    }
}

impl Server {
    pub(super) fn handle_request(&mut self, request: Request) {
        // hackbuild's own requests are about verdicts, so they wait until the round has ended.
        if request.method.starts_with("hackbuild/")
            && !self.workspaces.iter().all(Workspace::is_complete)
        {
            self.deferred_requests.push(request);
            return;
        }
        let request = &request;
        match Method::from(request.method.as_str()) {
            Method::TextDocumentHover => self.answer::<lsp::HoverRequest>(request, |params| {
                match self.cursor(&params.text_document_position_params) {
                    Some((document, cursor)) => self.hover(document, cursor),
                    None => Reply::ok(None),
                }
            }),
            Method::TextDocumentPrepareRename => {
                self.answer::<lsp::PrepareRenameRequest>(request, |params| {
                    let position = &params.text_document_position_params;
                    let Some((document, cursor)) = self.cursor(position) else {
                        return Reply::ok(None);
                    };
                    let range = self.prepare_rename(document, cursor);
                    Reply::Ready(range.map(|range| Some(range.into())))
                });
            }
            Method::TextDocumentRename => self.answer::<lsp::RenameRequest>(request, |params| {
                let position = &params.text_document_position_params;
                let Some((document, cursor)) = self.cursor(position) else {
                    return Reply::ok(None);
                };
                Reply::Ready(self.rename(document, cursor, &params.new_name).map(Some))
            }),
            Method::TextDocumentDefinition => {
                self.answer_now::<lsp::DefinitionRequest>(request, |params| {
                    let (document, cursor) = self.cursor(&params.text_document_position_params)?;
                    Some(Definition::LocationList(self.definition(document, cursor)).into())
                });
            }
            Method::TextDocumentReferences => {
                self.answer_now::<lsp::ReferencesRequest>(request, |params| {
                    let (document, cursor) = self.cursor(&params.text_document_position_params)?;
                    self.references(document, cursor, params.context.include_declaration)
                });
            }
            Method::TextDocumentCompletion => {
                self.answer_now::<lsp::CompletionRequest>(request, |params| {
                    let (document, cursor) = self.cursor(&params.text_document_position_params)?;
                    let items = match document.extension().as_str() {
                        "hdl" => self.chip_completions(document, cursor),
                        "vm" => self.vm_completions(document, cursor),
                        _ => complete::completions(document, cursor),
                    };
                    Some(items?.into())
                });
            }
            Method::TextDocumentDocumentLink => {
                self.answer_now::<lsp::DocumentLinkRequest>(request, |params| {
                    Some(self.links(self.open_document(&params.text_document)?))
                });
            }
            Method::TextDocumentDocumentSymbol => {
                self.answer_now::<lsp::DocumentSymbolRequest>(request, |params| {
                    Some(outline::outline(self.open_document(&params.text_document)?).into())
                });
            }
            Method::TextDocumentCodeAction => {
                self.answer_now::<lsp::CodeActionRequest>(request, |params| {
                    let document = self.open_document(&params.text_document)?;
                    Some(self.code_actions(document, params.range))
                });
            }
            Method::TextDocumentInlayHint => {
                self.answer_now::<lsp::InlayHintRequest>(request, |params| {
                    Some(self.inlay_hints(self.open_document(&params.text_document)?))
                });
            }
            Method::Custom(protocol::TESTS) => {
                self.run_handler(request, |_: IgnoredAny| {
                    Reply::ok(self.test_items(|_, _| true))
                });
            }
            Method::Custom(protocol::COVERAGE) => {
                self.run_handler(request, |params| self.coverage(params));
            }
            _ => self.send(error_response(
                request.id.clone(),
                ErrorCode::MethodNotFound,
                format!("there is no request `{}`", request.method),
            )),
        }
    }

    /// Answers a standard request. `R` ties the handler to the types that the protocol specifies.
    fn answer<R: lsp::Request>(
        &self,
        request: &Request,
        handler: impl FnOnce(R::Params) -> Reply<R::Result>,
    ) {
        self.run_handler(request, handler);
    }

    /// Like [`Self::answer`], for a handler that cannot fail and needs no other thread.
    fn answer_now<R: lsp::Request>(
        &self,
        request: &Request,
        handler: impl FnOnce(R::Params) -> R::Result,
    ) {
        self.run_handler(request, |params| Reply::ok(handler(params)));
    }

    /// Parses the request's parameters, calls `handler`, and sees that a response is sent.
    fn run_handler<P: DeserializeOwned, T: Serialize + 'static>(
        &self,
        request: &Request,
        handler: impl FnOnce(P) -> Reply<T>,
    ) {
        let id = request.id.clone();
        match P::deserialize(&request.params).map(handler) {
            Err(error) => {
                let message = format!("invalid parameters for `{}`: {error}", request.method);
                self.send(error_response(id, ErrorCode::InvalidParams, message));
            }
            Ok(Reply::Ready(result)) => self.send(response(id, result)),
            Ok(Reply::Background(work)) => {
                let inputs = self.inputs.clone();
                let edit_count = self.edit_count;
                std::thread::spawn(move || {
                    let response = response(id, work());
                    let _ = inputs.send(Input::BackgroundResponse {
                        edit_count,
                        response,
                    });
                });
            }
        }
    }

    /// Returns `None` if the document is not open in the editor.
    fn open_document(&self, identifier: &TextDocumentIdentifier) -> Option<&Document> {
        self.documents.get(&uri::to_real_path(&identifier.uri)?)
    }

    /// Returns the document that a request is about, and the byte offset of the cursor in it.
    fn cursor(&self, params: &TextDocumentPositionParams) -> Option<(&Document, usize)> {
        let document = self.open_document(&params.text_document)?;
        Some((document, document.offset(params.position)))
    }
}
