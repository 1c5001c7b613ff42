//! Finds every file that a Sail project or source reaches, since `sail --list-files` leaves out included ones.
//!
//! Only what is found here is given to the tools. So a file that this misses is an error from Sail, never a stale hit.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::digest::{Blob, Digest};

#[derive(Default, PartialEq)]
pub struct SailFiles {
    /// The project file or the source from which the others were reached.
    pub first: String,
    /// Sail sources and project files, by their path from the root.
    pub sources: BTreeMap<String, Blob>,
    /// C headers, by the name under which the generated C includes them.
    pub headers: BTreeMap<String, Blob>,
    /// Every path from the root that was looked at, whether or not a file was there.
    pub looked_at: BTreeSet<String>,
    /// What the user should know of how they were read.
    pub notes: Vec<String>,
}

/// Gives the file at a path from the root, if there is one.
pub(super) type Reader<'a> = &'a dyn Fn(&str) -> Result<Option<Blob>, String>;

impl SailFiles {
    pub(super) fn reached_from(first: &str, read: Reader) -> Result<Self, String> {
        let mut files = Self { first: first.into(), ..Self::default() };
        let mut pending = vec![first.to_owned()];
        while let Some(name) = pending.pop() {
            if !files.looked_at.insert(name.clone()) {
                continue;
            }
            let Some(blob) = read(&name)? else { continue };
            let code = without_comments(&blob.text());
            files.sources.insert(name.clone(), blob);
            if name.ends_with(".sail_project") {
                for listed in project_paths(&code) {
                    pending.push(beside(&name, &listed)?);
                }
            }
            for (directive, argument) in directives(&code, '$') {
                if directive == "option" {
                    for header in included_headers(argument) {
                        files.add_header(&header, &[&name, first, ""], read)?;
                    }
                } else if let Some(included) = between(argument, '"', '"').filter(|_| directive == "include") {
                    pending.push(beside(&name, included)?);
                } else if let Some(library) = between(argument, '<', '>').filter(|_| directive == "include") {
                    beside("", library).map_err(|_| format!("{name}: <{library}> climbs out of Sail's library"))?;
                }
            }
        }
        if files.sources.is_empty() { Err(format!("there is no {first}")) } else { Ok(files) }
    }

    pub fn digests(&self) -> impl Iterator<Item = (&String, Digest)> {
        self.sources.iter().chain(&self.headers).map(|(name, blob)| (name, blob.digest()))
    }

    /// Looks for `header` beside each of `neighbours` in turn. One that is nowhere is the system's or Sail's own.
    fn add_header(&mut self, header: &str, neighbours: &[&str], read: Reader) -> Result<(), String> {
        let refuse =
            |_| format!("{}: the C header `{header}` must be named by a path that stays below it", neighbours[0]);
        let name = beside("", header).map_err(refuse)?;
        for neighbour in neighbours {
            let path = beside(neighbour, &name)?;
            if self.add_header_at(&path, &name, read)? {
                break;
            }
        }
        Ok(())
    }

    fn add_header_at(&mut self, path: &str, name: &str, read: Reader) -> Result<bool, String> {
        if self.headers.contains_key(name) {
            return Ok(true);
        }
        self.looked_at.insert(path.into());
        let Some(blob) = read(path)? else { return Ok(false) };
        let code = blob.text().into_owned();
        self.headers.insert(name.into(), blob);
        let includes = directives(&code, '#').filter(|(directive, _)| *directive == "include");
        for included in includes.filter_map(|(_, argument)| between(argument, '"', '"')) {
            self.add_header_at(&beside(path, included)?, &beside(name, included)?, read)?;
        }
        Ok(true)
    }
}

/// `relative`, taken from the folder of `file`, as a plain path from the root.
pub fn beside(file: &str, relative: &str) -> Result<String, String> {
    let outside = || format!("{file}: the path `{relative}` climbs out of the model's root");
    let mut names: Vec<_> = file.split('/').collect();
    names.pop();
    for name in relative.split('/') {
        match name {
            "" if relative.starts_with('/') => return Err(outside()),
            "" | "." => {}
            ".." => drop(names.pop().ok_or_else(outside)?),
            _ => names.push(name),
        }
    }
    Ok(names.join("/"))
}

/// The name and the rest of each line that has `marker` in it.
fn directives(code: &str, marker: char) -> impl Iterator<Item = (&str, &str)> {
    code.lines().filter_map(move |line| {
        let directive = line.split_once(marker)?.1.trim_start();
        Some(directive.split_at(directive.find(|c: char| !c.is_ascii_alphabetic() && c != '_')?))
    })
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.trim_start().strip_prefix(open)?.split_once(close)?.0)
}

fn included_headers(options: &str) -> Vec<String> {
    let words = shlex::split(options).unwrap_or_default();
    let names_header = |option: &str| {
        matches!(option.trim_start_matches('-').replace('_', "-").as_str(), "c-include" | "c-header-include")
    };
    words.windows(2).filter(|pair| names_header(&pair[0])).map(|pair| pair[1].clone()).collect()
}

/// Sail's block comments nest, and neither kind starts inside a string.
fn without_comments(text: &str) -> String {
    let (mut code, mut depth, mut in_string) = (String::new(), 0, false);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match (c, chars.peek()) {
            ('\\', _) if in_string => code.extend([c].into_iter().chain(chars.next())),
            ('/', Some('*')) if !in_string => depth += i32::from(chars.next().is_some()),
            ('*', Some('/')) if depth > 0 => depth -= i32::from(chars.next().is_some()),
            ('/', Some('/')) if !in_string && depth == 0 => while chars.next_if(|&c| c != '\n').is_some() {},
            _ if depth == 0 || c == '\n' => {
                in_string ^= c == '"';
                code.push(c);
            }
            _ => {}
        }
    }
    code
}

/// Every `.sail` path that a project file mentions, under any condition.
fn project_paths(code: &str) -> Vec<String> {
    // Words, strings and variables, with those that `/` connects joined into one.
    let (mut words, mut variables) = (Vec::<String>::new(), HashMap::new());
    let (mut rest, mut joining) = (code, false);
    while let Some(first) = rest.chars().next() {
        let in_word = |c: char| c.is_alphanumeric() || "_-.$".contains(c);
        let (word, after) = match first {
            '"' => rest[1..].split_once('"').unwrap_or((&rest[1..], "")),
            _ if in_word(first) => rest.split_at(rest.find(|c| !in_word(c)).unwrap_or(rest.len())),
            _ => {
                joining |= first == '/';
                rest = &rest[first.len_utf8()..];
                continue;
            }
        };
        let word = word.strip_prefix('$').and_then(|name| variables.get(name)).map_or(word, String::as_str).to_owned();
        match words.last_mut().filter(|_| joining) {
            Some(path) => *path = format!("{path}/{word}"),
            None => words.push(word),
        }
        if let [.., keyword, name, value] = &words[..]
            && keyword == "variable"
        {
            variables.insert(name.clone(), value.clone());
        }
        (rest, joining) = (after, false);
    }
    words.retain(|word| word.ends_with(".sail"));
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach(files: &[(&str, &str)]) -> Result<SailFiles, String> {
        let read = |name: &str| Ok(files.iter().find(|file| file.0 == name).map(|file| Blob::new(file.1)));
        SailFiles::reached_from(files[0].0, &read)
    }

    #[test]
    fn project_files_give_paths_in_every_spelling() {
        let code = "variable DIR = .. / model\nm { requires n\n files a.sail, \"b c.sail\", $DIR/d.sail, ../e/f-g.sail,\n\
                    if $X then [h.sail] else [] }";
        assert_eq!(project_paths(code), ["a.sail", "b c.sail", "../model/d.sail", "../e/f-g.sail", "h.sail"]);
    }

    #[test]
    fn includes_and_headers_are_followed_and_comments_are_not() {
        let files = reach(&[
            ("p/x.sail_project", "x { files ../m/a.sail // ../m/unused.sail\n}"),
            ("m/a.sail", "let s = \"/*\\\"\"\n$include \"d/b.sail\"\n/* /* */\n$include \"unused.sail\"\n*/\n$include <prelude.sail>\n"),
            ("m/d/b.sail", "$include \"../a.sail\"\n$option --c-include c/x.h -c_include stdio.h\n"),
            ("m/d/c/x.h", "# include \"y.h\"\n#include \"sail.h\"\n"),
            ("m/d/c/y.h", "#include \"x.h\"\n"),
            ("m/unused.sail", ""),
        ])
        .unwrap();
        assert!(files.sources.keys().eq(["m/a.sail", "m/d/b.sail", "p/x.sail_project"]));
        assert!(files.headers.keys().eq(["c/x.h", "c/y.h"]));
        assert!(files.looked_at.contains("p/stdio.h"));
    }

    #[test]
    fn a_path_that_climbs_out_is_refused() {
        for line in
            ["$include \"../b.sail\"", "$include \"/b.sail\"", "$include <../b.sail>", "$option --c-include ../b.h"]
        {
            assert!(reach(&[("a.sail", line)]).is_err_and(|error| error.starts_with("a.sail: ")), "{line}");
        }
    }
}
