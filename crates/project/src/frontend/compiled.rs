//! Recognises what an earlier build left among a frontend's inputs, so that the source is tested
//! and never the leftover.

use std::collections::BTreeMap;
use std::io::Cursor;

use hackbuild_engine::digest::Blob;

/// The extensions of source files that are compiled to machine code or to .NET assemblies.
const NATIVE_SOURCES: [&str; 20] = [
    "adb", "c", "c++", "cc", "cpp", "cr", "cs", "cxx", "d", "f90", "fs", "go", "hs", "ml", "nim",
    "pas", "rs", "s", "swift", "zig",
];
const JVM_SOURCES: [&str; 5] = ["clj", "groovy", "java", "kt", "scala"];

/// The first bytes of ELF files, of 32-bit and 64-bit Mach-O files, and of static libraries.
const NATIVE_MAGIC: [&[u8]; 4] = [
    b"\x7fELF",
    b"\xce\xfa\xed\xfe",
    b"\xcf\xfa\xed\xfe",
    b"!<arch>\n",
];
/// The first bytes of a Mach-O file for several processors, which a class file shares.
const UNIVERSAL_MAGIC: &[u8] = b"\xca\xfe\xba\xbe";

#[derive(Clone, Copy)]
enum Compiled {
    /// An object file, a precompiled header or an executable.
    Native,
    NativeLibrary,
    Class,
    Jar,
}

/// Removes the compiled files that could stand in for source, and returns their paths.
///
/// A tool that consists of compiled files alone keeps them, and so does a tool that links with a
/// library.
pub fn remove_leftovers(inputs: &mut BTreeMap<String, Blob>, has_build: bool) -> Vec<String> {
    let has_source = |extensions: &[&str]| {
        inputs
            .keys()
            .any(|path| extensions.contains(&&*extension(path)))
    };
    let has_native_source = has_source(&NATIVE_SOURCES);
    let has_jvm_source = has_source(&JVM_SOURCES);
    let mut leftovers = Vec::new();
    for (path, blob) in inputs.iter() {
        let is_leftover = match kind_of(path, blob.bytes()) {
            Some(Compiled::Native) => has_build || has_native_source,
            // A build that makes the library replaces it, and any other build needs it.
            Some(Compiled::NativeLibrary) => !has_build && has_namesake_source(path, inputs),
            Some(Compiled::Class) => has_jvm_source,
            Some(Compiled::Jar) => has_jvm_source && holds_class_of_source(blob.bytes(), inputs),
            None => false,
        };
        if is_leftover {
            leftovers.push(path.clone());
        }
    }
    // The list of headers that a compiler writes beside an object file names paths on the machine
    // that built it.
    let header_lists = leftovers
        .iter()
        .filter_map(|path| Some(format!("{}.d", path.strip_suffix(".o")?)));
    let is_header_list = |path: &String| {
        inputs.get(path).is_some_and(|blob| {
            blob.text()
                .lines()
                .next()
                .is_some_and(|line| line.contains(".o:"))
        })
    };
    let header_lists: Vec<_> = header_lists.filter(is_header_list).collect();
    leftovers.extend(header_lists);
    leftovers.sort();
    for path in &leftovers {
        inputs.remove(path);
    }
    leftovers
}

/// Whether the name or the first bytes of a file show that a compiler made it.
pub(super) fn is_compiled(path: &str, bytes: &[u8]) -> bool {
    !matches!(
        kind_of(path, bytes),
        None | Some(Compiled::Jar | Compiled::NativeLibrary)
    )
}

/// Whether a file is a program in machine code, rather than an object file or a library.
pub fn is_executable(path: &str, bytes: &[u8]) -> bool {
    matches!(kind_of(path, bytes), Some(Compiled::Native))
        && matches!(&*extension(path), "" | "bin" | "exe" | "out")
}

fn kind_of(path: &str, bytes: &[u8]) -> Option<Compiled> {
    let is_windows_executable = bytes.starts_with(b"MZ") && bytes.contains(&0);
    let is_native = NATIVE_MAGIC.iter().any(|magic| bytes.starts_with(magic))
        || bytes.starts_with(UNIVERSAL_MAGIC)
        || is_windows_executable;
    match &*extension(path) {
        "class" => Some(Compiled::Class),
        "jar" => Some(Compiled::Jar),
        "o" | "obj" | "gch" | "pch" | "hi" | "cmi" | "cmo" | "cmx" => Some(Compiled::Native),
        "a" | "so" | "dll" | "dylib" | "lib" | "node" | "pyd" if is_native => {
            Some(Compiled::NativeLibrary)
        }
        _ if is_native && path.contains(".so.") => Some(Compiled::NativeLibrary),
        _ if is_native => Some(Compiled::Native),
        _ => None,
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub(super) fn extension(path: &str) -> String {
    file_name(path)
        .rsplit_once('.')
        .map_or(String::new(), |(_, extension)| extension.to_lowercase())
}

/// Whether a library such as `libwriter.so` has a source file such as `writer.c` among the inputs.
fn has_namesake_source(library: &str, inputs: &BTreeMap<String, Blob>) -> bool {
    let stem = |path: &str| {
        file_name(path)
            .split('.')
            .next()
            .unwrap_or_default()
            .trim_start_matches("lib")
            .to_owned()
    };
    inputs
        .keys()
        .any(|path| NATIVE_SOURCES.contains(&&*extension(path)) && stem(path) == stem(library))
}

/// Whether a jar holds a class whose source is among the inputs. Any other jar is a library.
fn holds_class_of_source(jar: &[u8], inputs: &BTreeMap<String, Blob>) -> bool {
    let Ok(archive) = zip::ZipArchive::new(Cursor::new(jar)) else {
        return false;
    };
    let mut class_names = std::collections::HashSet::new();
    for path in inputs
        .keys()
        .filter(|path| JVM_SOURCES.contains(&&*extension(path)))
    {
        // Any of the folders on the way may be the top of the package tree.
        let stem = path
            .rsplit_once('.')
            .map_or(path.as_str(), |(stem, _)| stem);
        let starts = stem.match_indices('/').map(|(at, _)| at + 1).chain([0]);
        for start in starts {
            // Kotlin adds `Kt` to the class that holds the functions of a file.
            class_names.extend([
                format!("{}.class", &stem[start..]),
                format!("{}Kt.class", &stem[start..]),
            ]);
        }
    }
    class_names
        .iter()
        .any(|name| archive.index_for_name(name).is_some())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const ELF: &[u8] = b"\x7fELF\x02\x01";

    fn jar(class: &str) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file(class, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(UNIVERSAL_MAGIC).unwrap();
        zip.finish().unwrap().into_inner()
    }

    fn removed(files: &[(&str, &[u8])], has_build: bool) -> Vec<String> {
        let mut inputs: BTreeMap<_, _> = files
            .iter()
            .map(|&(path, bytes)| (path.into(), Blob::new(bytes)))
            .collect();
        let leftovers = remove_leftovers(&mut inputs, has_build);
        assert_eq!(inputs.len() + leftovers.len(), files.len());
        leftovers
    }

    #[test]
    fn compiled_files_are_removed_and_libraries_and_scripts_stay() {
        let files: &[(&str, &[u8])] = &[
            ("main.c", b"int main;"),
            ("main.d", b"main.o: main.c /Library/stdio.h\n"),
            ("main.o", ELF),
            ("tool", ELF),
            ("tool.exe", b"MZ\x90\0"),
            ("run", b"#!/bin/sh\n"),
            ("vendor/libparse.a", b"!<arch>\n"),
        ];
        assert_eq!(
            removed(files, true),
            ["main.d", "main.o", "tool", "tool.exe"]
        );
        assert_eq!(
            removed(
                &[("writer.c", b""), ("libwriter.so", ELF), ("libz.so.1", ELF)],
                false
            ),
            ["libwriter.so"]
        );
    }

    #[test]
    fn a_jar_is_removed_only_if_it_was_built_from_the_inputs() {
        let (own, library) = (jar("vm/Parser.class"), jar("org/antlr/Parser.class"));
        let files: &[(&str, &[u8])] = &[
            ("src/vm/Parser.java", b""),
            ("out/Gone.class", b""),
            ("tool.jar", &own),
            ("antlr.jar", &library),
        ];
        assert_eq!(removed(files, false), ["out/Gone.class", "tool.jar"]);
    }

    #[test]
    fn a_tool_with_no_source_keeps_its_compiled_files() {
        assert!(
            removed(
                &[
                    ("tool", ELF),
                    ("Main.class", UNIVERSAL_MAGIC),
                    ("run.py", b"")
                ],
                false
            )
            .is_empty()
        );
    }
}
