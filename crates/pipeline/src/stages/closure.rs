//! Which files a test publishes, under which names, in which folder.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;

use serde::Serialize;

use super::assemble::Assembled;
use super::sail::{HEADER_NAME, SOURCE_NAME};
use super::{Products, Stopped, cc};
use crate::publish::{Closure, File, NAMESPACES};
use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::sys;
use hackbuild_formats::driver;
use hackbuild_formats::profile::Profile;
use hackbuild_project::verdict::{Judgement, Verdict};
use hackbuild_project::{Kind, Test, Translation};

/// Leaves room for `.driver.sail_project` in the 255 bytes that a file's name may have.
const NAME_BYTES: usize = 200;

#[derive(Serialize)]
pub struct Destination {
    folder: String,
    /// Of each file, before its extension.
    name: String,
}

impl Destination {
    /// Outside `programs/`, a hash of the whole path keeps folders apart and side by side.
    pub fn of(Test { target, profile, .. }: &Test) -> Self {
        let name = &publishable(target.stem());
        let [programs, files, scripts] = NAMESPACES;
        let hashed =
            |namespace| format!("{profile}/{namespace}/{name}.{}", Digest::of(target.shown.as_bytes()).short());
        let folder = match target.kind {
            Kind::Program if target.shown == format!("programs/{name}.asm") => format!("{profile}/{programs}/{name}"),
            Kind::Script => hashed(scripts),
            _ => hashed(files),
        };
        Self { folder, name: name.into() }
    }

    pub(super) fn of_translation(translation: &Translation, profile: Profile) -> Self {
        let (name, hash) = (publishable(translation.name()), Digest::of(translation.wanted.as_bytes()).short());
        Self { folder: format!("{profile}/{}/{name}.{hash}", translation.frontend.name), name }
    }

    pub(super) fn files(&self, files: BTreeMap<String, Blob>) -> Closure {
        let files = files.into_iter().map(|(name, blob)| File::plain(name, blob));
        Closure { folder: self.folder.clone(), files: files.collect() }
    }

    pub(super) fn one_file(&self, suffix: &str, blob: Blob) -> Closure {
        Closure { folder: self.folder.clone(), files: vec![self.file(suffix, blob)] }
    }

    /// All that the chain made of a program, and the model's headers.
    pub(super) fn whole_chain(&self, inputs: &Products) -> Result<Closure, Stopped> {
        let mut closure = Closure { folder: self.folder.clone(), files: self.chain_so_far(inputs) };
        for (name, header) in &inputs.units()[0].headers {
            if closure.files.iter().any(|file| name.split('/').next() == Some(&file.name)) {
                let clash = format!("the program's name clashes with the model's header `{name}`; rename one of them");
                return Err(Judgement::new(Verdict::Error, &clash).into());
            }
            closure.files.push(File::plain(name.clone(), header.blob.clone()));
        }
        Ok(closure)
    }

    /// All that the stages made on the way to a test's verdict, or to where they stopped.
    pub fn made(&self, products: &Products) -> Vec<File> {
        let mut files = Vec::new();
        if products.driver().is_some() {
            files.extend(self.chain_so_far(products));
            let headers = products.units().into_iter().filter(|unit| unit.is_model()).flat_map(|model| &model.headers);
            files.extend(headers.map(|(name, header)| File::plain(name.clone(), header.blob.clone())));
        } else {
            let image =
                |program: &Assembled| File::plain(publishable(program.source.stem()) + ".hack", program.image.clone());
            files.extend(products.programs().map(|program| image(program)));
        }
        let closures = products.0.iter().filter_map(|product| product.tested()?.closure.as_ref());
        files.extend(closures.flat_map(|closure| closure.files.clone()));
        files.extend(products.generated().flat_map(|generated| generated.closure.files.clone()));
        files.sort_by(|a, b| a.name.cmp(&b.name));
        files.dedup_by(|a, b| a.name == b.name);
        files
    }

    fn chain_so_far(&self, inputs: &Products) -> Vec<File> {
        let program = inputs.program();
        let [record, own] = [".record.sail", ".driver.sail"].map(|suffix| format!("{}{suffix}", self.name));
        let project = driver::project(program.loaded.manifest.profile, &[&record, &own]);
        let mut files = vec![
            self.file(".hack", program.image.clone()),
            self.file(".driver.sail", inputs.driver().expect("the chain has got this far").clone()),
            self.file(".record.sail", Blob::new(driver::RECORD)),
            self.file(".driver.sail_project", Blob::new(project)),
        ];
        if let (Ok(source), Ok(header)) = (inputs.file(SOURCE_NAME), inputs.file(HEADER_NAME)) {
            files.extend([self.file(".c", self.including_own_header(source, header)), self.file(".h", header.clone())]);
        }
        if let Ok(executable) = inputs.file(cc::EXECUTABLE) {
            files.push(File { executable: true, ..self.file(EXE_SUFFIX, executable.clone()) });
        }
        files
    }

    fn file(&self, suffix: &str, blob: Blob) -> File {
        File::plain(format!("{}{suffix}", self.name), blob)
    }

    /// The published C includes the header by its published name, or holds its text where C cannot spell that name.
    fn including_own_header(&self, source: &Blob, header: &Blob) -> Blob {
        let can_be_spelled = !self.name.contains(|c: char| c.is_control() || matches!(c, '"' | '\\' | '?'));
        let include = if can_be_spelled { format!("#include \"{}.h\"", self.name) } else { header.text().into_owned() };
        Blob::new(source.text().replacen(&format!("#include \"{HEADER_NAME}\""), &include, 1))
    }
}

fn publishable(stem: &str) -> String {
    let stem = stem.trim_start_matches('.');
    sys::allowed_name(if stem.is_empty() { "program" } else { &stem[..stem.floor_char_boundary(NAME_BYTES)] }).into()
}
