//! Holds the source to the layers that `docs/architecture.md` draws.

use std::collections::HashMap;

use crate::support::{repository, tree};

#[test]
fn imports_go_one_way() {
    let page = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let rows = page.split_once("| module | job |").unwrap().1.lines().skip(2).take_while(|row| row.starts_with('|'));
    let modules = |(depth, row): (usize, &str)| {
        row.split('|').nth(1).unwrap().split_whitespace().map(|name| (name.replace('`', ""), depth)).collect::<Vec<_>>()
    };
    let depths: HashMap<_, _> = rows.enumerate().flat_map(modules).collect();

    for (path, bytes) in tree(&repository("src")).into_iter().filter(|(path, _)| path != "main.rs") {
        let (module, text) = (path.split(['/', '.']).next().unwrap(), String::from_utf8(bytes).unwrap());
        for rest in text.split("crate::").skip(1) {
            let names = rest
                .strip_prefix('{')
                .map_or(vec![rest], |group| group.split('}').next().unwrap().split(", ").collect());
            for used in names.iter().map(|name| name.split(|c: char| !c.is_alphanumeric()).next().unwrap()) {
                assert!(used == module || depths[used] > depths[module], "{path} uses {used}");
            }
        }
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        assert!(
            module != "hack" || !has(&["std::fs", "std::io", "std::process", "fs_err", "crate::files"]),
            "{path} does I/O"
        );
        assert!(
            module == "sys"
                || path.contains("tests")
                || !has(&["os::unix", "rustix::", "libc::", "os::windows", "windows_sys"]),
            "{path} needs one system"
        );
    }
}
