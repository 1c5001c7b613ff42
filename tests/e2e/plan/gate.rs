//! Holds a wrapped tool at its start until the test lets it go.

use std::fs;
use std::path::PathBuf;

use crate::support::{Project, eventually};

pub struct Gate {
    folder: PathBuf,
}

impl Gate {
    /// Holds the first run of `tool` in which the shell test `applies` succeeds. Later ones are only counted.
    pub fn for_the_first(project: &Project, tool: &str, applies: &str) -> Self {
        Self::new(project, tool, applies, "mkdir")
    }

    pub fn for_every(project: &Project, tool: &str) -> Self {
        Self::new(project, tool, "true", "mkdir -p")
    }

    /// A run is held if the command `claim` succeeds.
    fn new(project: &Project, tool: &str, applies: &str, claim: &str) -> Self {
        let folder = project.outside.join("gate");
        fs::create_dir(&folder).unwrap();
        let hook = format!(
            r#"gate='{}'
            if {applies}; then
                echo >> "$gate/arrivals"
                if {claim} "$gate/held" 2>/dev/null; then
                    until [ -f "$gate/open" ]; do sleep 0.05; done
                    touch "$gate/passed"
                fi
            fi"#,
            folder.display()
        );
        project.hook(tool, &hook);
        Self { folder }
    }

    #[track_caller]
    pub fn wait_until_it_holds(&self) {
        eventually("the tool comes to the gate", || {
            self.folder.join("held").exists()
        });
    }

    pub fn open(&self) {
        fs::write(self.folder.join("open"), "").unwrap();
    }

    /// How many runs it applied to.
    pub fn arrivals(&self) -> usize {
        fs::read_to_string(self.folder.join("arrivals"))
            .unwrap()
            .lines()
            .count()
    }

    /// Whether the run that was held lived to go on.
    pub fn was_passed(&self) -> bool {
        self.folder.join("passed").exists()
    }
}
