//! The *bootstrap* is the code with which a VM translator sets up the stack and calls `Sys.init`.
//!
//! The course's tests that have no `Sys.init` set up the stack themselves, and fail if the assembly
//! starts with a bootstrap.

use std::collections::HashSet;

use hackbuild_formats::lines;
use hackbuild_formats::vm::SYS_INIT;
use hackbuild_project::Source;

/// Returns whether any of the VM files `sources` defines `Sys.init`.
pub(super) fn is_wanted<'a>(sources: impl IntoIterator<Item = &'a Source>) -> bool {
    sources.into_iter().any(|source| {
        let text = source.blob.text();
        lines(&text).any(|line| line.split_whitespace().take(2).eq(["function", SYS_INIT]))
    })
}

/// Returns the number of the line at which `assembly` refers to `Sys.init`, unless the assembly
/// also defines that function. Translators often decorate the name or change its letter case.
pub fn call_of_sys_init(assembly: &str) -> Option<u32> {
    let name = SYS_INIT.to_lowercase();
    let labels: HashSet<_> = lines(assembly)
        .filter_map(|line| code_of(line).strip_prefix('(')?.strip_suffix(')'))
        .map(str::trim)
        .collect();
    for (number, line) in (1..).zip(lines(assembly)) {
        if let Some(symbol) = code_of(line).strip_prefix('@')
            && symbol.to_lowercase().ends_with(&name)
            && !labels.contains(symbol)
        {
            return Some(number);
        }
    }
    None
}

/// Returns a line of assembly without its comment and its indentation.
fn code_of(line: &str) -> &str {
    line.split("//").next().unwrap_or_default().trim()
}

#[test]
fn only_a_call_that_leads_nowhere_counts() {
    let bootstrap = "// call Sys.init\n@Sys.init$ret.0\nD=A\n@Sys.init\n0;JMP\n(Sys.init$ret.0)\n";
    assert_eq!(call_of_sys_init(bootstrap), Some(4));
    assert_eq!(call_of_sys_init(&format!("{bootstrap}(Sys.init)\n")), None);
    let decorated = "@RET$Sys.init\nD=A\n@Sys.init\n0;JMP\n(RET$Sys.init)\n";
    assert_eq!(call_of_sys_init(decorated), Some(3));
    assert_eq!(call_of_sys_init("// @Sys.init\n@7\n"), None);
    let commented = "// bootstrap (Sys.init)\n@Sys.init\n0;JMP\n";
    assert_eq!(call_of_sys_init(commented), Some(2));
}
