//! `hackbuild graph`.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::context::{Context, Format};
use super::explain::DryRun;
use crate::build::{Forecast, Prospect, Snapshot, TestForecast};
use crate::text::printable;

/// Print the graph as DOT, or with `--format mermaid` as Mermaid, with cached and dirty nodes marked
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild graph gcd | dot -Tsvg > gcd.svg")]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    dry_run: DryRun,
}

#[derive(Default, Serialize)]
struct Graph {
    nodes: Vec<Node>,
    /// Positions in `nodes`.
    edges: BTreeSet<(usize, usize)>,
    #[serde(skip)]
    inputs: HashMap<String, usize>,
}

#[derive(Serialize)]
struct Node {
    /// A line each.
    label: Vec<String>,
    /// `input`, `cached`, `dirty` or `waiting`.
    state: &'static str,
}

const COLOURS: [(&str, &str); 4] =
    [("input", "#ffffff"), ("cached", "#c8e6c9"), ("dirty", "#ffcdd2"), ("waiting", "#fff9c4")];

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let (snapshot, shared, tests) = self.dry_run.forecast(context)?;
        let graph = Graph::of(&snapshot, &shared, &tests);
        context.print(
            "graph",
            &graph,
            &if context.format == Format::Mermaid { graph.mermaid() } else { graph.dot() },
        )?;
        Ok(0)
    }
}

impl Graph {
    fn of(snapshot: &Snapshot, shared: &[Forecast], tests: &[TestForecast]) -> Self {
        let mut graph = Self::default();
        let shared: Vec<_> = shared.iter().map(|node| (graph.add(node), node)).collect();
        let find = |owner: String, stage: &str| {
            shared.iter().find(|(_, node)| node.test == owner && node.stage == stage).map(|(position, _)| *position)
        };
        let runtime: Vec<_> =
            shared.iter().filter(|(_, node)| node.stage == "runtime").map(|(position, _)| *position).collect();
        for (test, forecast) in snapshot.tests.iter().zip(tests) {
            let model = graph.input(&format!("{} model", test.profile));
            let [runner_sail, runner_cc] =
                ["sail", "cc"].map(|stage| find(format!("({} runner)", test.profile), stage));
            graph.connect([model], runner_sail);
            graph.connect(runtime.iter().copied().chain(runner_sail), runner_cc);

            let mut last = graph.input(&test.target.shown);
            for node in &forecast.nodes {
                let others = match node.stage.as_str() {
                    "sail" => vec![model],
                    "cc" => runtime.clone(),
                    "runner" => runner_cc.or(runner_sail).into_iter().collect(),
                    _ => Vec::new(),
                };
                let position = graph.add(node);
                graph.connect(others.into_iter().chain([last]), Some(position));
                last = position;
            }
        }
        graph
    }

    fn add(&mut self, node: &Forecast) -> usize {
        let state = match node.state {
            Prospect::Cached => "cached",
            Prospect::Dirty => "dirty",
            Prospect::Waiting => "waiting",
        };
        self.nodes.push(Node { label: vec![node.test.clone(), format!("{} ({state})", node.stage)], state });
        self.nodes.len() - 1
    }

    fn input(&mut self, name: &str) -> usize {
        *self.inputs.entry(name.into()).or_insert_with(|| {
            self.nodes.push(Node { label: vec![name.into()], state: "input" });
            self.nodes.len() - 1
        })
    }

    fn connect(&mut self, from: impl IntoIterator<Item = usize>, to: Option<usize>) {
        self.edges.extend(from.into_iter().filter_map(|from| Some((from, to?))));
    }

    fn dot(&self) -> Vec<String> {
        let escape = |line: &String| printable(line).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
        let nodes = self.nodes.iter().enumerate().map(|(n, Node { label, state })| {
            let label = label.iter().map(escape).collect::<Vec<_>>().join(r"\n");
            let colour = COLOURS.iter().find(|(name, _)| name == state).map_or("", |(_, colour)| colour);
            format!("  n{n} [label=\"{label}\", class=\"{state}\", fillcolor=\"{colour}\"];")
        });
        let edges = self.edges.iter().map(|(from, to)| format!("  n{from} -> n{to};"));
        let head = ["digraph hackbuild {", "  rankdir=LR;", "  node [shape=box, style=filled];"].map(str::to_owned);
        head.into_iter().chain(nodes).chain(edges).chain(["}".into()]).collect()
    }

    fn mermaid(&self) -> Vec<String> {
        // Mermaid reads HTML and Markdown in a label, so all but the plainest characters go by their number.
        let plain = |c: char| c.is_alphanumeric() || " /.()".contains(c);
        let escape = |line: &String| -> String {
            printable(line)
                .chars()
                .map(|c| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
                .collect()
        };
        let nodes = self.nodes.iter().enumerate().map(|(n, Node { label, state })| {
            format!("  n{n}[\"{}\"]:::{state}", label.iter().map(escape).collect::<Vec<_>>().join("<br>"))
        });
        let edges = self.edges.iter().map(|(from, to)| format!("  n{from} --> n{to}"));
        let classes = COLOURS.map(|(state, colour)| format!("  classDef {state} fill:{colour}"));
        ["flowchart LR".into()].into_iter().chain(nodes).chain(edges).chain(classes).collect()
    }
}
