//! Finds the files that a `.sail_project` file lists. An expression is evaluated to every value
//! that it could have, so both branches of an `if` count.

use std::collections::HashMap;

use super::sail_text::{self, Kind, Syntax, Token};
use super::{LineError, path};

/// The limit on the nesting depth of expressions, which are parsed recursively.
const NESTING: usize = 64;
/// The limit on the total size of all the values in one file. Without a limit, each variable could
/// double the size of the previous variable.
const VALUE_BYTES: usize = 1 << 20;

/// These keywords end a list that has a trailing comma.
const KEYWORDS: [&str; 6] = [
    "after",
    "before",
    "directory",
    "files",
    "requires",
    "variable",
];

/// Returns the files that the project file at `project` lists, by their path from the root.
pub(super) fn listed(project: &str, text: &str) -> Result<Vec<String>, LineError> {
    let tokens: Vec<_> = sail_text::tokens(text, Syntax::Project).collect();
    let mut parser = Parser {
        tokens: &tokens,
        taken: 0,
        variables: HashMap::new(),
        value_bytes: 0,
    };
    parser.files(project).map_err(|why| LineError {
        line: sail_text::line_at(text, tokens[parser.taken - 1].start),
        why,
    })
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    taken: usize,
    variables: HashMap<&'a str, Vec<String>>,
    value_bytes: usize,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<Token<'a>> {
        let token = *self.tokens.get(self.taken)?;
        self.taken += 1;
        Some(token)
    }

    /// Takes the next token if its text is `text`, and returns whether it did.
    fn take(&mut self, text: &str) -> bool {
        let found = self
            .tokens
            .get(self.taken)
            .is_some_and(|token| token.text == text);
        self.taken += usize::from(found);
        found
    }

    fn files(&mut self, project: &str) -> Result<Vec<String>, String> {
        let mut files = Vec::new();
        while let Some(token) = self.next() {
            match token.text {
                "variable" => self.variable()?,
                "files" => loop {
                    for relative in self.expression(0)? {
                        files.push(path::source_path(project, &relative)?);
                    }
                    if !self.take(",") {
                        break;
                    }
                },
                _ => {}
            }
        }
        Ok(files)
    }

    fn variable(&mut self) -> Result<(), String> {
        let Some(name) = self.next() else {
            return Ok(());
        };
        self.take("=");
        let values = self.expression(0)?;
        self.variables.entry(name.text).or_default().extend(values);
        Ok(())
    }

    fn expression(&mut self, depth: usize) -> Result<Vec<String>, String> {
        if depth > NESTING {
            return Err(format!(
                "expressions nest deeper than the limit of {NESTING}"
            ));
        }
        if self.take("if") {
            self.expression(depth + 1)?;
            self.take("then");
            let mut values = self.expression(depth + 1)?;
            self.take("else");
            values.extend(self.expression(depth + 1)?);
            return Ok(values);
        }
        let values = self.path(depth)?;
        if self.take("=") || self.take("!") || self.take("<") || self.take(">") {
            self.take("=");
            self.path(depth)?;
            return Ok(Vec::new());
        }
        Ok(values)
    }

    fn path(&mut self, depth: usize) -> Result<Vec<String>, String> {
        let mut paths = self.atom(depth)?;
        while self.take("/") {
            let names = self.atom(depth)?;
            let joined = paths
                .iter()
                .flat_map(|folder| names.iter().map(move |name| format!("{folder}/{name}")));
            paths = self.within_limit(joined)?;
        }
        Ok(paths)
    }

    fn atom(&mut self, depth: usize) -> Result<Vec<String>, String> {
        if self.take("(") {
            return self.list(")", depth);
        }
        if self.take("[") {
            return self.list("]", depth);
        }
        self.take("__virtual");
        let is_value =
            |token: &&Token| token.kind != Kind::Symbol && !KEYWORDS.contains(&token.text);
        let Some(&token) = self.tokens.get(self.taken).filter(is_value) else {
            return Ok(Vec::new());
        };
        self.taken += 1;
        // This is a function call, and no function returns a path.
        if self.take("(") {
            self.list(")", depth)?;
            return Ok(Vec::new());
        }
        path::refuse_escapes(token.text)?;
        let values = match token.text.strip_prefix('$') {
            Some(name) => self.variables.get(name).cloned().unwrap_or_default(),
            None => vec![token.unquoted().to_owned()],
        };
        self.within_limit(values.into_iter())
    }

    fn list(&mut self, close: &str, depth: usize) -> Result<Vec<String>, String> {
        let mut values = self.expression(depth + 1)?;
        while self.take(",") {
            values.extend(self.expression(depth + 1)?);
        }
        self.take(close);
        Ok(values)
    }

    fn within_limit(
        &mut self,
        values: impl Iterator<Item = String>,
    ) -> Result<Vec<String>, String> {
        let mut kept = Vec::new();
        for value in values {
            self.value_bytes += value.len() + 1;
            if self.value_bytes > VALUE_BYTES {
                return Err(format!(
                    "the paths together are over the limit of {} MiB",
                    VALUE_BYTES >> 20
                ));
            }
            kept.push(value);
        }
        Ok(kept)
    }
}
