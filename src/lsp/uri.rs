//! Converts between the protocol's URIs and file paths.
//!
//! A [`Uri`] is an unparsed string. That is deliberate: some clients compare URIs as text, so a URI
//! that the client sent has to go back in the client's own spelling, without being normalised.

use std::path::{Path, PathBuf};

use gen_lsp_types::Uri;
use url::Url;

/// Returns `None` if the URI does not name a file that this machine can open, such as an editor's
/// untitled buffer. On Windows, `file://server/share/…` names a file on a network share.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    let url = Url::parse(uri.as_ref()).ok()?;
    if url.scheme() != "file" {
        return None;
    }
    url.to_file_path().ok()
}

/// Like [`to_path`], but resolves symbolic links. The file may not have been saved yet, so links
/// are resolved in the longest part of the path that exists.
pub fn to_real_path(uri: &Uri) -> Option<PathBuf> {
    let path = to_path(uri)?;
    for ancestor in path.ancestors() {
        if let Ok(mut real) = dunce::canonicalize(ancestor) {
            real.extend(path.strip_prefix(ancestor).ok()?);
            return Some(real);
        }
    }
    None
}

/// Returns the URI of an absolute path. A path that has no URI, such as a Windows device path, is
/// returned as it is, so that the client can at least show it.
pub fn from_path(path: &Path) -> Uri {
    match Url::from_file_path(path) {
        Ok(url) => Uri(url.into()),
        Err(()) => Uri(path.display().to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_characters_survive_a_round_trip() {
        let path = std::env::temp_dir().join("a b/é#1%20.asm");
        let uri = from_path(&path);
        assert!(uri.0.ends_with("/a%20b/%C3%A9%231%2520.asm"), "{uri}");
        assert_eq!(to_path(&uri), Some(path));
    }

    #[test]
    fn only_file_uris_have_paths() {
        for uri in ["untitled:Untitled-1", "git:/a/p.asm", "p.asm", ""] {
            assert_eq!(to_path(&uri.into()), None, "{uri}");
        }
    }

    #[test]
    fn a_host_is_a_windows_share_and_never_a_relative_path() {
        let path = to_path(&"file://server/share/p.asm".into());
        if cfg!(windows) {
            assert_eq!(path, Some(r"\\server\share\p.asm".into()));
        } else {
            assert_eq!(path, None);
        }
    }

    #[cfg(windows)]
    #[test]
    fn the_colon_of_a_drive_may_be_escaped() {
        let path = to_path(&"file:///c%3A/p.asm".into());
        assert_eq!(path, Some(r"c:\p.asm".into()));
    }

    #[cfg(unix)]
    #[test]
    fn links_are_resolved_above_a_file_that_does_not_exist() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        std::os::unix::fs::symlink("real", root.join("link")).unwrap();
        let uri = format!("file://localhost{}/link/new/p.asm", root.display());
        assert_eq!(to_real_path(&uri.into()), Some(root.join("real/new/p.asm")));
    }
}
