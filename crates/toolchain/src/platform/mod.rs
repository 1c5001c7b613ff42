//! What differs between operating systems when Sail is installed and its C is compiled.

/// A C header that must be included before Sail's runtime and before the C that Sail generates. It
/// supplies what MinGW lacks.
pub const C_SHIM: Option<&str> = if cfg!(windows) {
    Some(include_str!("shim.h"))
} else {
    None
};

/// The options for linking Sail's runtime and the C that Sail generates.
pub const LINK_FLAGS: &[&str] = if cfg!(windows) {
    // A static executable does not need GMP's DLL beside it.
    &["-static", "-Wl,--no-insert-timestamp"]
} else if cfg!(target_os = "linux") {
    &["-Wl,--gc-sections"]
} else {
    &[]
};

/// The text of the script with which a user starts an installed tool by hand.
pub const LAUNCHER_SCRIPT: &str = if cfg!(windows) {
    include_str!("launcher.cmd")
} else {
    include_str!("launcher.sh")
};

/// The file extension of the launcher script.
pub const LAUNCHER_EXTENSION: &str = if cfg!(windows) { ".cmd" } else { "" };
