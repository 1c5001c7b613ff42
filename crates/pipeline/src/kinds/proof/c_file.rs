//! Splits the C that Sail generated into tokens, and finds its functions and global variables.

/// A function whose body has not been parsed yet. Only the functions that a property reaches are
/// ever parsed.
pub struct Definition<'a> {
    pub name: &'a str,
    /// Sail makes its helpers for each type static. The functions that come from Sail source are
    /// not.
    pub is_static: bool,
    /// The tokens between the parentheses.
    pub parameters: &'a [&'a str],
    /// The tokens of the body, with its braces.
    pub body: &'a [&'a str],
}

#[derive(Default)]
pub struct CFile<'a> {
    pub functions: Vec<Definition<'a>>,
    pub globals: Vec<&'a str>,
}

const LONG_SYMBOLS: [&str; 9] = ["->", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||"];

pub fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
}

/// Leaves out spacing, comments and preprocessor lines.
pub fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = if first == '#' || rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment
                .find("*/")
                .map_or(rest.len(), |end| end + "/**/".len())
        } else {
            let length = token_length(rest, first);
            tokens.push(&rest[..length]);
            length
        };
        rest = rest[length..].trim_start();
    }
    tokens
}

fn token_length(text: &str, first: char) -> usize {
    if first == '"' {
        let mut characters = text.char_indices().skip(1);
        while let Some((at, character)) = characters.next() {
            match character {
                '"' => return at + 1,
                '\\' => _ = characters.next(),
                _ => {}
            }
        }
        text.len()
    } else if is_word(text) {
        text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(text.len())
    } else if LONG_SYMBOLS.iter().any(|symbol| text.starts_with(symbol)) {
        2
    } else {
        first.len_utf8()
    }
}

impl<'a> CFile<'a> {
    pub fn new(mut tokens: &'a [&'a str]) -> Self {
        let mut file = Self::default();
        while let Some(end) = tokens
            .iter()
            .position(|token| [";", "{", "}"].contains(token))
        {
            let head = &tokens[..end];
            let mut length = end + 1;
            match (head, tokens[end]) {
                // The whole file is inside this block when it is compiled as C++.
                (["extern", "\"C\""], _) => {}
                (_, "{") => {
                    length = end + block_length(&tokens[end..]);
                    file.add_function(head, &tokens[end..length]);
                }
                ([_, .., name], ";")
                    if head.iter().all(|token| is_word(token) || *token == "*") =>
                {
                    file.globals.push(name);
                }
                _ => {}
            }
            tokens = &tokens[length..];
        }
        file
    }

    fn add_function(&mut self, head: &'a [&'a str], body: &'a [&'a str]) {
        let Some(open) = head.iter().position(|token| *token == "(") else {
            return;
        };
        if let ([first, .., name], [_, parameters @ .., ")"]) = head.split_at(open) {
            self.functions.push(Definition {
                name,
                is_static: *first == "static",
                parameters,
                body,
            });
        }
    }
}

/// Returns the number of tokens from the opening brace that starts `tokens` to its closing brace.
pub fn block_length(tokens: &[&str]) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match *token {
            "{" => depth += 1,
            "}" if depth == 1 => return index + 1,
            "}" => depth -= 1,
            _ => {}
        }
    }
    tokens.len()
}
