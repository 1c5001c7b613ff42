//! Which files a test publishes, under which names, in which folder.

use std::collections::BTreeMap;

use super::sail::{C, HEADER_NAME};
use crate::digest::{Blob, Digest};
use crate::hack::driver;
use crate::project::{Kind, Test};
use crate::publish::{Closure, File, NAMESPACES};

/// Leaves room for `.driver.sail_project` in the 255 bytes that a file's name may have.
const NAME_BYTES: usize = 200;

pub(super) fn of_image(test: &Test, image: Blob) -> Closure {
    Closure { folder: folder(test), files: vec![file(test, ".hack", image)] }
}

pub(super) fn of_script(test: &Test, output: Blob) -> Closure {
    Closure { folder: folder(test), files: vec![file(test, ".out", output)] }
}

/// Fails with the name of a header that one of the program's own files would replace.
pub(super) fn of_program(
    test: &Test,
    [image, driver, executable]: [Blob; 3],
    c: &C,
    headers: &BTreeMap<String, Blob>,
) -> Result<Closure, String> {
    let name = name(test);
    let mut closure = of_image(test, image);
    closure.files.extend([
        file(test, ".driver.sail", driver),
        file(test, ".driver.sail_project", Blob::new(driver::project(test.profile, &format!("{name}.driver.sail")))),
        file(test, ".c", including_own_header(c, name)),
        file(test, ".h", c.header.clone()),
        File { executable: true, ..file(test, "", executable) },
    ]);
    for (header, blob) in headers {
        if closure.files.iter().any(|file| header.split('/').next() == Some(&file.name)) {
            return Err(header.clone());
        }
        closure.files.push(File { name: header.clone(), blob: blob.clone(), executable: false });
    }
    Ok(closure)
}

fn file(test: &Test, suffix: &str, blob: Blob) -> File {
    File { name: format!("{}{suffix}", name(test)), blob, executable: false }
}

fn name(test: &Test) -> &str {
    let stem = test.target.stem().trim_start_matches('.');
    if stem.is_empty() { "program" } else { &stem[..stem.floor_char_boundary(NAME_BYTES)] }
}

/// Outside `programs/`, a hash of the whole path keeps folders apart and side by side.
fn folder(test: &Test) -> String {
    let (target, [programs, files, scripts]) = (&test.target, NAMESPACES);
    let namespace = match target.kind {
        Kind::Program if target.shown == format!("programs/{}.asm", name(test)) => {
            return format!("{}/{programs}/{}", test.profile, name(test));
        }
        Kind::Script => scripts,
        _ => files,
    };
    format!("{}/{namespace}/{}.{}", test.profile, name(test), Digest::of(target.shown.as_bytes()).short())
}

/// Sail compiles every program under one name, so that equal programs share their work. The published C includes the
/// header by its published name, or holds its text where C has no way to spell that name.
fn including_own_header(c: &C, name: &str) -> Blob {
    let can_be_spelled = !name.contains(|c: char| c.is_control() || matches!(c, '"' | '\\' | '?'));
    let include = if can_be_spelled { format!("#include \"{name}.h\"") } else { c.header.text().into_owned() };
    Blob::new(c.source.text().replacen(&format!("#include \"{HEADER_NAME}\""), &include, 1))
}
