//! How the operating system treats the names of files.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::Path;

/// Whether `Mult.asm` is usually found under the name `mult.asm` too.
const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// Returns the name that the parent folder lists for `path`, which may differ in case from the name
/// in `path`. Returns `None` for a link, and on systems where the names cannot differ.
pub fn listed_name(path: &Path) -> Option<OsString> {
    if !IGNORES_CASE || path.is_symlink() {
        return None;
    }
    Some(path.canonicalize().ok()?.file_name()?.to_owned())
}

/// Returns `name`, or a similar name if this system would refuse `name` or treat it as a different
/// name.
pub fn allowed_name(name: &str) -> Cow<'_, str> {
    if cfg!(windows) {
        allowed_on_windows(name).into()
    } else {
        name.into()
    }
}

fn allowed_on_windows(name: &str) -> String {
    let mut allowed = name.replace(
        |c: char| c.is_ascii_control() || r#"<>:"/\|?*"#.contains(c),
        "_",
    );
    if allowed.ends_with(['.', ' ']) {
        allowed.push('_');
    }
    // Windows recognises a device name by the part before the first dot.
    let start = allowed
        .split('.')
        .next()
        .unwrap_or_default()
        .trim_end()
        .to_ascii_uppercase();
    let port = start.strip_prefix("COM").or(start.strip_prefix("LPT"));
    let is_port = port
        .is_some_and(|number| number.chars().count() == 1 && number.chars().all(char::is_numeric));
    if is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&start.as_str()) {
        allowed.insert(0, '_');
    }
    allowed
}

#[cfg(test)]
mod tests {
    use super::allowed_on_windows;

    #[test]
    fn only_what_windows_forbids_is_changed() {
        for name in ["Mult", "console", "com10", "a.nul", "a b", "é"] {
            assert_eq!(allowed_on_windows(name), name);
        }
        let cases = [
            ("aux", "_aux"),
            ("Nul .x", "_Nul .x"),
            ("com¹", "_com¹"),
            ("a.", "a._"),
            ("a ", "a _"),
        ];
        for (name, allowed) in cases.into_iter().chain([("a:b?\n", "a_b__")]) {
            assert_eq!(allowed_on_windows(name), allowed);
        }
    }
}
