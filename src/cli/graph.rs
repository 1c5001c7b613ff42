//! `hackbuild graph`.

use std::collections::HashMap;

use super::context::{Context, Format};
use super::explain::DryRunArgs;
use crate::report::Drawing;
use crate::session::{NodeState, PlannedNode};

/// Print the graph as DOT, or with `--format mermaid` as Mermaid, with cached and dirty nodes
/// marked
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild graph gcd | dot -Tsvg > gcd.svg")]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    dry_run: DryRunArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let drawing = draw(&self.dry_run.run(context)?.nodes);
        let lines = if context.format == Format::Mermaid {
            drawing.mermaid()
        } else {
            drawing.dot()
        };
        Ok(context.print("graph", &drawing, &lines).map(|()| 0)?)
    }
}

/// Draws a box for each node, and a box for each file that a node reads.
fn draw(nodes: &[PlannedNode]) -> Drawing {
    let mut drawing = Drawing::default();
    let mut boxes = Vec::new();
    let mut files = HashMap::new();
    for node in nodes {
        let mut from: Vec<_> = node.inputs.iter().map(|&input| boxes[input]).collect();
        for file in &node.sources {
            from.push(
                *files
                    .entry(file)
                    .or_insert_with(|| drawing.add(vec![file.clone()], "input")),
            );
        }
        let state = node.state.name();
        let mut label = vec![node.test.clone()];
        if node.state != NodeState::Input {
            label.push(format!("{} ({state})", node.stage));
        }
        let to = drawing.add(label, state);
        drawing
            .edges
            .extend(from.into_iter().map(|from| (from, to)));
        boxes.push(to);
    }
    drawing
}
