//! ninja's driver generator: puts an image's words into a driver that hackbuild published for a program of that shape.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::lab::write_if_changed;

/// Makes the benchmark's executable act as the generator: `FLAG TEMPLATE IMAGE OUTPUT`.
pub const FLAG: &str = "--write-driver";

pub fn write(template: &Path, image: &Path, output: &Path) -> Result<()> {
    let (template, image) = (
        fs_err::read_to_string(template)?,
        fs_err::read_to_string(image)?,
    );
    let mut words = image.lines().filter(|line| !line.starts_with("//"));
    let mut driver = String::new();
    for line in template.lines() {
        match line
            .split_once(" = 0b")
            .filter(|(place, _)| place.trim_start().starts_with("ROM["))
        {
            Some((place, _)) => driver.extend([
                place,
                " = 0b",
                words.next().context("too few words")?,
                ";\n",
            ]),
            None => driver.extend([line, "\n"]),
        }
    }
    ensure!(
        words.next().is_none(),
        "the image has more words than the template"
    );
    write_if_changed(output, &driver)
}
