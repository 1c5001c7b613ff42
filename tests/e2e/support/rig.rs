//! What the tests of the cache share: tools that misbehave on request, and ways to damage a file.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustix::process::Pid;

use crate::support::{Project, Report, copy_tree, eventually, storing, tree};

pub type Files = BTreeMap<String, Vec<u8>>;

pub const TEST: [&str; 3] = ["test", "--profile", "hack16"];
pub const ONE: &str = "programs/one.asm";

/// The tools that can be wrapped, each with the variable that selects it.
pub const TOOLS: [(&str, &str); 2] = [("sail", "HACKBUILD_SAIL"), ("cc", "CC")];

/// The size of a test that has a long form.
pub fn size(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

/// Says that the calling test cannot run here. With `HACKBUILD_TEST_ALL` set, as in CI, that fails it.
#[track_caller]
pub fn not_run(reason: &str) {
    let line = format!(
        "NOT RUN: {}: {reason}\n",
        std::thread::current().name().unwrap_or("a test")
    );
    assert!(std::env::var_os("HACKBUILD_TEST_ALL").is_none(), "{line}");
    // Not `eprint!`, whose output is hidden when a test passes.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

pub fn seeded() -> fastrand::Rng {
    let seed = size("HACKBUILD_TEST_SEED", 1);
    println!("HACKBUILD_TEST_SEED={seed}");
    fastrand::Rng::with_seed(seed)
}

impl Project {
    /// With `programs/one.asm` alone.
    pub fn with_one() -> Self {
        let project = Self::new();
        project.write(ONE, storing(1));
        project
    }

    /// Like `with_one`, but Sail and the C compiler are behind scripts that obey `hook`.
    pub fn with_wrapped_tools() -> Self {
        static WARM: OnceLock<(Vec<(&str, PathBuf)>, Files)> = OnceLock::new();
        let wrapped = |wrappers: &[(&'static str, PathBuf)], value| {
            let mut project = Self::cold();
            project.environment.extend(
                wrappers
                    .iter()
                    .map(|(variable, path)| (*variable, path.into())),
            );
            project.write(ONE, storing(value));
            project
        };
        let (wrappers, cache) = WARM.get_or_init(|| {
            let wrappers: Vec<_> = TOOLS
                .map(|(tool, variable)| (variable, wrapper(tool)))
                .into();
            let seed = wrapped(&wrappers, 32000);
            seed.test().expect_status(0);
            (wrappers, tree(&seed.cache))
        });
        let project = wrapped(wrappers, 1);
        cache
            .iter()
            .for_each(|(name, bytes)| _ = project.write(project.cache.join(name), bytes));
        project
    }

    /// Has a wrapped tool run these shell commands first. They are no part of its identity. `$real` is the tool.
    pub fn hook(&self, tool: &str, commands: &str) -> &Self {
        self.write(self.cache.with_extension(tool), commands)
    }

    /// Tests on hack16 alone.
    pub fn test(&self) -> Report {
        self.json(&TEST)
    }

    /// A path in the cache's own folder.
    pub fn stored(&self, name: &str) -> PathBuf {
        self.cache.join("hackbuild-v2").join(name)
    }

    /// Makes the next run look up each node.
    pub fn forget_verdicts(&self) -> &Self {
        fs::remove_dir_all(self.stored("verdicts")).unwrap();
        self
    }

    /// A number from `cache stats`.
    pub fn stat(&self, field: &str) -> u64 {
        self.json(&["cache", "stats"]).expect_status(0).events[0][field]
            .as_u64()
            .unwrap()
    }

    /// A copy of the project and of its cache, somewhere else.
    pub fn twin(&self) -> Self {
        let mut twin = Self::cold();
        copy_tree(&self.root, &twin.root);
        copy_tree(&self.cache, &twin.cache);
        twin.environment.clone_from(&self.environment);
        twin
    }

    /// Those that are at work in this project's cache, as every tool and all its children are.
    pub fn processes(&self) -> Vec<Pid> {
        let ours = |entry: fs::DirEntry| {
            entry
                .path()
                .join("cwd")
                .read_link()
                .ok()
                .filter(|folder| folder.starts_with(&self.cache))?;
            Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(ours)
            .collect()
    }

    pub fn children(&self) -> usize {
        self.processes().len()
    }

    /// The same, but for the built-in runner, which stays for as long as hackbuild does.
    pub fn tools_at_work(&self) -> usize {
        let is_tool = |id: &Pid| {
            fs::read_to_string(format!("/proc/{id}/comm")).is_ok_and(|name| name != "runner\n")
        };
        self.processes().into_iter().filter(is_tool).count()
    }

    #[track_caller]
    pub fn expect_no_children(&self) {
        eventually("every child is gone", || self.children() == 0);
    }

    /// Runs the published executable of `name`, which must pass and leave `value` in R1.
    #[track_caller]
    pub fn expect_executable(&self, name: &str, value: u32) {
        let command = self.command_of(
            self.path(format!(".build/hack16/asm/{name}/{name}"))
                .to_str()
                .unwrap(),
        );
        crate::support::Run::of(command)
            .expect_status(0)
            .expect_text(&format!("R1 = 0x{value:04X}"));
    }
}

/// One script serves all projects, so that they share its probe and its runtime. It finds the hook beside the cache
/// that it runs in; a probe runs in none.
fn wrapper(tool: &str) -> PathBuf {
    let real = Project::cold().tool(tool, "path");
    let hook =
        format!("hook=${{PWD%/hackbuild-v2/scratch/*}}.{tool}\n[ -f \"$hook\" ] && . \"$hook\"");
    let text = format!("#!/bin/sh\nreal='{real}'\n{hook}\nexec \"$real\" \"$@\"\n");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("hooked-{tool}"));
    if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    path
}

#[derive(Clone, Copy, Debug)]
pub enum Damage {
    Empty,
    Truncate,
    /// One bit, this many thousandths of the way through the bytes that are not padding.
    Flip(usize),
    Garbage,
    Delete,
    Folder,
}

impl Damage {
    pub const ALL: [Self; 6] = [
        Self::Empty,
        Self::Truncate,
        Self::Flip(500),
        Self::Garbage,
        Self::Delete,
        Self::Folder,
    ];

    /// The file must not be empty.
    pub fn apply(self, path: &Path) {
        let mut bytes = fs::read(path).unwrap();
        let used = bytes
            .iter()
            .rposition(|&byte| byte != 0)
            .expect("something to damage")
            + 1;
        fs::remove_file(path).unwrap();
        match self {
            Self::Empty => bytes.clear(),
            Self::Truncate => bytes.truncate(used / 2),
            Self::Flip(at) => bytes[used * at / 1000] ^= 1 << (at % 8),
            Self::Garbage => fastrand::Rng::with_seed(7).fill(&mut bytes),
            Self::Delete => return,
            Self::Folder => return fs::create_dir(path).unwrap(),
        }
        fs::write(path, bytes).unwrap();
    }
}
