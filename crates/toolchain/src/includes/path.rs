//! Paths that one file gives to another, which must stay inside the folder that the tools are given.

/// `relative`, taken from the folder of `file`, as a plain path from the root.
pub fn beside(file: &str, relative: &str) -> Result<String, String> {
    source_path(file, relative).map_err(|why| format!("{file}: {why}"))
}

/// As [`beside`], for a caller that says where the fault is.
pub(super) fn source_path(file: &str, relative: &str) -> Result<String, String> {
    resolve(file, relative)
        .ok_or_else(|| format!("the path `{relative}` climbs out of the model's root"))
}

/// The name under which the C compiler finds `relative`, when the header called `includer` asks for it.
pub(super) fn header_name(includer: &str, relative: &str) -> Result<String, String> {
    resolve(includer, relative).ok_or_else(|| {
        format!("the C header `{relative}` is outside the folder of the model's headers")
    })
}

/// `None` if `relative` is absolute, or climbs above the root.
pub(super) fn resolve(file: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut names: Vec<_> = file.split('/').collect();
    names.pop();
    for name in relative.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// Sail reads a backslash as an escape in some places, so `\057` could be a `/` that nobody checked.
pub(super) fn refuse_escapes(text: &str) -> Result<(), String> {
    if text.contains('\\') {
        Err(format!("`{text}` has a backslash; write paths with `/`"))
    } else {
        Ok(())
    }
}
