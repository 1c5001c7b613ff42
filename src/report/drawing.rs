//! The plan as a picture: boxes and arrows, in DOT or Mermaid.

use std::collections::BTreeSet;

use serde::Serialize;

use hackbuild_formats::text::printable;

#[derive(Default, Serialize)]
pub struct Drawing {
    pub nodes: Vec<Shape>,
    /// Positions in `nodes`.
    pub edges: BTreeSet<(usize, usize)>,
}

#[derive(Serialize)]
pub struct Shape {
    /// A line each.
    pub label: Vec<String>,
    /// `input`, `cached`, `dirty` or `waiting`.
    pub state: &'static str,
}

const COLOURS: [(&str, &str); 4] = [
    ("input", "#ffffff"),
    ("cached", "#c8e6c9"),
    ("dirty", "#ffcdd2"),
    ("waiting", "#fff9c4"),
];

impl Drawing {
    /// Returns its position.
    pub fn add(&mut self, label: Vec<String>, state: &'static str) -> usize {
        self.nodes.push(Shape { label, state });
        self.nodes.len() - 1
    }

    pub fn dot(&self) -> Vec<String> {
        let escape = |line: &String| {
            printable(line)
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
        };
        let nodes = self
            .nodes
            .iter()
            .enumerate()
            .map(|(n, Shape { label, state })| {
                let label = label.iter().map(escape).collect::<Vec<_>>().join(r"\n");
                let colour = COLOURS
                    .iter()
                    .find(|(name, _)| name == state)
                    .map_or("", |(_, colour)| colour);
                format!("  n{n} [label=\"{label}\", class=\"{state}\", fillcolor=\"{colour}\"];")
            });
        let edges = self
            .edges
            .iter()
            .map(|(from, to)| format!("  n{from} -> n{to};"));
        let head = [
            "digraph hackbuild {",
            "  rankdir=LR;",
            "  node [shape=box, style=filled];",
        ]
        .map(str::to_owned);
        head.into_iter()
            .chain(nodes)
            .chain(edges)
            .chain(["}".into()])
            .collect()
    }

    pub fn mermaid(&self) -> Vec<String> {
        // Mermaid reads HTML and Markdown in a label, so all but the plainest characters go by their number.
        let plain = |c: char| c.is_alphanumeric() || " /.()".contains(c);
        let escape = |line: &String| -> String {
            printable(line)
                .chars()
                .map(|c| {
                    if plain(c) {
                        c.to_string()
                    } else {
                        format!("#{};", u32::from(c))
                    }
                })
                .collect()
        };
        let nodes = self
            .nodes
            .iter()
            .enumerate()
            .map(|(n, Shape { label, state })| {
                format!(
                    "  n{n}[\"{}\"]:::{state}",
                    label.iter().map(escape).collect::<Vec<_>>().join("<br>")
                )
            });
        let edges = self
            .edges
            .iter()
            .map(|(from, to)| format!("  n{from} --> n{to}"));
        let classes = COLOURS.map(|(state, colour)| format!("  classDef {state} fill:{colour}"));
        ["flowchart LR".into()]
            .into_iter()
            .chain(nodes)
            .chain(edges)
            .chain(classes)
            .collect()
    }
}
