//! Resolves the paths by which one file refers to another. A path must stay inside the folder that
//! the tools are given.

/// Resolves `relative` against the folder of `file`, and returns a normalised path from the root.
pub fn beside(file: &str, relative: &str) -> Result<String, String> {
    source_path(file, relative).map_err(|why| format!("{file}: {why}"))
}

/// Like [`beside`], but the error does not name `file`, because the caller adds the position.
pub(super) fn source_path(file: &str, relative: &str) -> Result<String, String> {
    resolve(file, relative)
        .ok_or_else(|| format!("the path `{relative}` climbs out of the model's root"))
}

/// Returns the name under which the C compiler finds `relative` when the header called `includer`
/// includes it.
pub(super) fn header_name(includer: &str, relative: &str) -> Result<String, String> {
    resolve(includer, relative).ok_or_else(|| {
        format!("the C header `{relative}` is outside the folder of the model's headers")
    })
}

/// Resolves `relative` against the folder of `file`. Returns `None` if `relative` is absolute or
/// climbs above the root.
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

/// Refuses a backslash. Sail treats a backslash as an escape in some places, so `\057` could become
/// a `/` that was never checked.
pub(super) fn refuse_escapes(text: &str) -> Result<(), String> {
    if text.contains('\\') {
        Err(format!("`{text}` has a backslash; write paths with `/`"))
    } else {
        Ok(())
    }
}
