//! The project that both oracles edit, and a random history of it.
//!
//! Each step of the model copies a number from the model, from its include and from its header into R5, R6 and R7. So an
//! edit to any of the three shows in every program's final state, and fails none, which would hide the other edits.

use std::fs;

use super::files::{Content, Edit, Sources};
use crate::support::rig::size;
use crate::support::{repository, storing};

const FRONTEND: &str = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['tool/*']\noutput = 'stdout'\n\
                        build = ['sh', '-c', 'cat tool/*.sed >all.sed']\nrun = ['sed', '-f', 'all.sed', '{source}']\n";

pub struct History {
    pub start: Sources,
    pub edits: Vec<Edit>,
}

impl History {
    /// Passes over the project until there are `HACKBUILD_TEST_STEPS` edits. Each pass edits every file, in a new order.
    /// In the first, the files that bear on every test come first, so that none of them redoes what another edit left stale.
    pub fn new(random: &mut fastrand::Rng) -> Self {
        let mut files = edited_files();
        let mut start = fixed_files();
        for file in &files {
            start.set(file.path, file.versions[0].1.clone());
        }
        let mut edits = Vec::new();
        while (edits.len() as u64) < size("HACKBUILD_TEST_STEPS", 1) {
            random.shuffle(&mut files);
            if edits.is_empty() {
                files.sort_by_key(|file| !bears_on_every_test(file.path));
            }
            for file in &mut files {
                edits.extend(file.visit(random));
            }
        }
        Self { start, edits }
    }
}

pub fn bears_on_every_test(path: &str) -> bool {
    path.starts_with("sail/") || path == "hackbuild.toml"
}

type Version = (&'static str, Content);

struct EditedFile {
    path: &'static str,
    /// The first is the present one.
    versions: Vec<Version>,
    /// Versions that would hide other edits, and so never stay.
    detours: Vec<Version>,
}

impl EditedFile {
    fn new(path: &'static str, versions: impl Into<Vec<Version>>) -> Self {
        Self {
            path,
            versions: versions.into(),
            detours: Vec::new(),
        }
    }

    fn with_detours(self, detours: impl Into<Vec<Version>>) -> Self {
        Self {
            detours: detours.into(),
            ..self
        }
    }

    /// Goes through every detour, and ends at another version if there is one.
    fn visit(&mut self, random: &mut fastrand::Rng) -> Vec<Edit> {
        random.shuffle(&mut self.detours);
        let next = random.choice(1..self.versions.len()).unwrap_or(0);
        self.versions.swap(0, next);
        let route = self.detours.iter().chain([&self.versions[0]]);
        route
            .map(|(name, content)| Edit {
                path: self.path,
                name,
                content: content.clone(),
            })
            .collect()
    }
}

fn text(text: impl Into<String>) -> Content {
    Content::Text(text.into())
}

fn edited_files() -> Vec<EditedFile> {
    let absent = || ("absent", Content::Absent);
    let include = |mark: &str| text(format!("let include_mark : word = {mark}\n"));
    let header = |mark: u32| text(format!("#define HEADER_MARK {mark}\n"));
    let conformance = |claim: &str| text(format!("function main() -> unit = assert({claim})\n"));
    vec![
        EditedFile::new(
            "programs/edited.asm",
            [
                ("stores 1", text(storing(1))),
                ("stores 2", text(storing(2))),
                (
                    "reworded",
                    text(storing(1).replace("the number", "reworded")),
                ),
                ("fails", text(storing(1) + ".assert R0 == 7\n")),
                ("does not assemble", text(storing(1) + "D=D*A\n")),
            ],
        ),
        EditedFile::new(
            "course/a/Seven.tst",
            [
                ("nine ticks", script("Seven.asm", "Seven.cmp", 9)),
                ("one tick", script("Seven.asm", "Seven.cmp", 1)),
                ("garbled", text("load;;{")),
            ],
        ),
        EditedFile::new(
            "course/a/Edited.cmp",
            [("7", comparison(7)), ("8", comparison(8)), absent()],
        ),
        // A script in another folder loads it. At first its own folder is missing too.
        EditedFile::new(
            "course/b/Far.asm",
            [
                absent(),
                ("7", text("SET R1, 7\n")),
                ("8", text("SET R1, 8\n")),
            ],
        ),
        EditedFile::new(
            "programs/going.tst",
            [
                (
                    "a test",
                    script("../course/a/Seven.asm", "../course/a/Seven.cmp", 8),
                ),
                absent(),
            ],
        ),
        EditedFile::new(
            "course/c/Coming.tst",
            [
                absent(),
                ("a test", script("../a/Seven.asm", "../a/Seven.cmp", 7)),
            ],
        ),
        // A script loads it, and an assertion makes it a test of its own.
        EditedFile::new(
            "course/a/Loose.asm",
            [
                ("no test", text("SET R1, 7\n")),
                (
                    "a test that fails",
                    text("SET R1, 7\nHALT\n.assert R1 == 8\n"),
                ),
            ],
        ),
        EditedFile::new(
            "tests/sail/hack16/start.sail",
            [
                ("holds", conformance("unsigned(PC) == 0")),
                ("fails", conformance("unsigned(PC) == 1")),
                ("does not type-check", conformance("PC")),
                absent(),
            ],
        ),
        // Each has a script of its own, whose verdict no other edit changes.
        EditedFile::new(
            "tool/one.sed",
            [
                ("7", text("s/one/SET R1, 7/\n")),
                ("8", text("s/one/SET R1, 8/\n")),
            ],
        )
        .with_detours([("garbled", text("s/one\n"))]),
        EditedFile::new(
            "tool/two.sed",
            [absent(), ("7", text("s/two/SET R1, 7/\n"))],
        ),
        EditedFile::new(
            "course/three/Three.vm",
            [
                ("7", text("SET R1, 7\n")),
                ("8", text("SET R1, 8\n")),
                absent(),
            ],
        ),
        EditedFile::new(
            "links/middle",
            [
                ("to one", Content::Link("../kept/one.txt")),
                ("to two", Content::Link("../kept/two.txt")),
            ],
        )
        .with_detours([("to nothing", Content::Link("../kept/three.txt"))]),
        EditedFile::new(
            "sail/core.sail",
            [("marks 1", core(1)), ("marks 2", core(2))],
        ),
        EditedFile::new(
            "sail/parts/mark.sail",
            [
                ("marks 1", include("0x0001")),
                ("marks 2", include("0x0002")),
            ],
        )
        .with_detours([("does not type-check", include("true")), absent()]),
        EditedFile::new(
            "sail/c/mark_value.h",
            [("marks 1", header(1)), ("marks 2", header(2))],
        ),
        EditedFile::new("hackbuild.toml", [("has a frontend", text(FRONTEND))]).with_detours([
            (
                "names the other model",
                text("[model]\nroot = \"../other\"\nprojects = \"sail\"\n"),
            ),
            ("has no frontend", text("")),
            ("garbled", text("[model")),
        ]),
    ]
}

fn fixed_files() -> Sources {
    let mut files = Sources::default();
    for file in fs::read_dir(repository("sail"))
        .unwrap()
        .flatten()
        .filter(|file| file.path().is_file())
    {
        for folder in ["sail", "../other/sail"] {
            let content = text(fs::read_to_string(file.path()).unwrap());
            files.set(&format!("{folder}/{}", file.file_name().display()), content);
        }
    }
    files.set(
        "sail/mark.h",
        text("#include \"c/mark_value.h\"\n#define header_mark(unit) HEADER_MARK\n"),
    );
    files.set("programs/linked.asm", Content::Link("../links/middle"));
    files.set("kept/one.txt", text(storing(11)));
    files.set("kept/two.txt", text(storing(12)));
    files.set("course/a/Seven.asm", text("SET R1, 7\n"));
    files.set(
        "course/a/Compared.tst",
        script("Seven.asm", "Edited.cmp", 9),
    );
    files.set("course/a/Far.tst", script("../b/Far.asm", "Seven.cmp", 9));
    files.set("course/a/Loose.tst", script("Loose.asm", "Seven.cmp", 9));
    files.set("course/a/Seven.cmp", comparison(7));
    files.set("course/one/One.vm", text("one\n"));
    files.set("course/one/One.tst", script("One.asm", "../a/Seven.cmp", 9));
    files.set("course/two/Two.vm", text("two\n"));
    files.set("course/two/Two.tst", script("Two.asm", "../a/Seven.cmp", 9));
    files.set(
        "course/three/Three.tst",
        script("Three.asm", "../a/Seven.cmp", 9),
    );
    files
}

fn script(program: &str, comparison: &str, ticks: u32) -> Content {
    let commands = format!("repeat {ticks} {{ ticktock; }} output-list RAM[1]%D1.6.1; output;");
    text(format!(
        "load {program}, compare-to {comparison}, {commands}\n"
    ))
}

fn comparison(value: u32) -> Content {
    text(format!("| RAM[1] |\n|{value:7} |\n"))
}

fn core(mark: u32) -> Content {
    let bundled = fs::read_to_string(repository("sail/core.sail")).unwrap();
    assert!(bundled.contains("function hack_step("));
    let marking = format!(
        r#"
$include "parts/mark.sail"
$option --c-include mark.h
val header_mark = pure {{ c: "header_mark" }} : unit -> word

function hack_step() -> unit = {{
  bundled_step();
  RAM[5] = 0x000{mark};
  RAM[6] = include_mark;
  RAM[7] = header_mark()
}}
"#
    );
    text(bundled.replace("function hack_step(", "function bundled_step(") + &marking)
}
