//! `graph` prints the nodes that a test has, each fed by what it reads.

use serde_json::Value;

use super::write_script;
use crate::support::Project;

struct Graph {
    /// The last line of each node's label: a file's path, or a stage and its state.
    names: Vec<String>,
    edges: Vec<(usize, usize)>,
}

impl Graph {
    fn of(project: &Project, target: &str) -> Self {
        let report = project.json(&["graph", target]).expect_status(0);
        let event = report.of("graph")[0];
        let name = |node: &Value| {
            node["label"]
                .as_array()
                .unwrap()
                .last()
                .unwrap()
                .as_str()
                .unwrap()
                .to_owned()
        };
        Self {
            names: event["nodes"]
                .as_array()
                .unwrap()
                .iter()
                .map(name)
                .collect(),
            edges: serde_json::from_value(event["edges"].clone()).unwrap(),
        }
    }

    #[track_caller]
    fn find(&self, name: &str) -> usize {
        let found = self
            .names
            .iter()
            .position(|label| label.split(" (").next() == Some(name));
        found.unwrap_or_else(|| panic!("no {name} among {:?}", self.names))
    }

    #[track_caller]
    fn feeds(&self, from: &str, to: &str) -> bool {
        self.edges.contains(&(self.find(from), self.find(to)))
    }

    #[track_caller]
    fn leads_to(&self, from: &str, to: &str) -> bool {
        self.has_path(self.find(from), self.find(to))
    }

    fn has_path(&self, from: usize, to: usize) -> bool {
        from == to
            || self
                .edges
                .iter()
                .any(|edge| edge.0 == from && self.has_path(edge.1, to))
    }
}

#[test]
fn each_file_of_a_script_feeds_the_nodes_that_read_it() {
    let project = Project::new();
    write_script(&project, "T");
    let unbuilt = Graph::of(&project, "t/T.tst");
    project.json(&["test", "t/T.tst"]).expect_status(0);
    for graph in [unbuilt, Graph::of(&project, "t/T.tst")] {
        assert!(
            !graph.leads_to("t/T.tst", "assemble"),
            "the script feeds the assembler"
        );
        assert!(graph.feeds("t/T.asm", "assemble"));
        assert!(graph.leads_to("assemble", "runner") && graph.leads_to("t/T.tst", "runner"));
        assert!(graph.leads_to("runner", "compare"));
        assert!(graph.feeds("t/T.cmp", "compare") && !graph.leads_to("t/T.cmp", "assemble"));
    }
    for format in ["dot", "mermaid"] {
        let run = project.run(&["graph", "t/T.tst", "--format", format]);
        run.expect_status(0)
            .expect_text("t/T.tst")
            .expect_text("t/T.asm")
            .expect_text("t/T.cmp");
    }
}
