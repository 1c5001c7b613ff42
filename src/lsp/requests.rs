//! Which requests are answered, and by what.

use lsp_server::{ErrorCode, Request, RequestId, Response};
use serde_json::{Value, json};

use super::document::{Encoding, real_path_of};
use super::{Input, Server, complete, navigate};

pub fn capabilities(encoding: Encoding) -> Value {
    json!({
        "positionEncoding": encoding.name(),
        "textDocumentSync": {"openClose": true, "change": 2},
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        "completionProvider": {"triggerCharacters": ["@", "=", ";", "."]},
        "renameProvider": {"prepareProvider": true},
        "hoverProvider": true, "definitionProvider": true, "referencesProvider": true, "documentSymbolProvider": true,
        "inlayHintProvider": true, "documentLinkProvider": {},
    })
}

pub fn modified(id: RequestId) -> Response {
    Response::new_err(
        id,
        ErrorCode::ContentModified as i32,
        "the text has changed".into(),
    )
}

/// A result, or work that takes a run and so is done on another thread.
pub enum Reply {
    Now(Value),
    Later(Box<dyn FnOnce() -> Result<Value, String> + Send>),
}

fn response(id: RequestId, result: Result<Value, String>) -> Response {
    match result {
        Ok(value) => Response::new_ok(id, value),
        Err(message) => Response::new_err(id, ErrorCode::RequestFailed as i32, message),
    }
}

impl Server {
    pub(super) fn answer(&mut self, request: Request) {
        if request.method.starts_with("hackbuild/")
            && self
                .workspace
                .as_ref()
                .is_some_and(|workspace| !workspace.is_settled())
        {
            return self.waiting.push(request);
        }
        let Request { id, method, params } = request;
        match self.reply(&method, &params) {
            None => self.send(Response::new_err(
                id,
                ErrorCode::MethodNotFound as i32,
                format!("there is no request `{method}`"),
            )),
            Some(Err(message)) => self.send(response(id, Err(message))),
            Some(Ok(Reply::Now(value))) => self.send(response(id, Ok(value))),
            Some(Ok(Reply::Later(work))) => {
                let (inputs, edits) = (self.inputs.clone(), self.edits);
                std::thread::spawn(move || {
                    inputs
                        .send(Input::Answer(edits, response(id, work())))
                        .is_ok()
                });
            }
        }
    }

    fn reply(&self, method: &str, parameters: &Value) -> Option<Result<Reply, String>> {
        match method {
            "hackbuild/tests" => return Some(Ok(Reply::Now(self.tests()))),
            "hackbuild/coverage" => return Some(Ok(self.coverage(parameters))),
            _ => {}
        }
        let method = method.strip_prefix("textDocument/")?;
        let path = parameters["textDocument"]["uri"]
            .as_str()
            .and_then(real_path_of);
        let Some(document) = path.and_then(|path| self.documents.get(&path)) else {
            return Some(Ok(Reply::Now(Value::Null)));
        };
        let at = document.offset(&parameters["position"]);
        Some(Ok(Reply::Now(match method {
            "hover" => return Some(Ok(self.hover(document, at))),
            "rename" => {
                return Some(
                    self.rename(
                        document,
                        at,
                        parameters["newName"].as_str().unwrap_or_default(),
                    )
                    .map(Reply::Now),
                );
            }
            "prepareRename" => return Some(self.prepare_rename(document, at).map(Reply::Now)),
            "definition" => self.definition(document, at),
            "references" => self.references(
                document,
                at,
                parameters["context"]["includeDeclaration"] != false,
            ),
            "documentLink" => self.links(document),
            "documentSymbol" => navigate::outline(document),
            "completion" => complete::completions(document, at),
            "codeAction" => self.code_actions(document, &parameters["range"]),
            "inlayHint" => self.inlay_hints(document),
            _ => return None,
        })))
    }
}
