//! Draws the graph of a plan as boxes and arrows, in DOT or in Mermaid.

use std::collections::BTreeSet;

use hackbuild_formats::text::printable;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Drawing {
    pub nodes: Vec<Shape>,
    /// Each arrow, as the indices in `nodes` of its start and its end.
    pub edges: BTreeSet<(usize, usize)>,
}

#[derive(Serialize)]
pub struct Shape {
    /// The lines of the text in the box.
    pub label: Vec<String>,
    /// One of the states in [`COLOURS`].
    pub state: &'static str,
}

/// The fill colour for each state of a node.
const COLOURS: [(&str, &str); 5] = [
    ("input", "#ffffff"),
    ("cached", "#c8e6c9"),
    ("dirty", "#ffcdd2"),
    ("waiting", "#fff9c4"),
    ("unneeded", "#eeeeee"),
];

impl Drawing {
    /// Adds a box, and returns its index in `nodes`.
    pub fn add(&mut self, label: Vec<String>, state: &'static str) -> usize {
        self.nodes.push(Shape { label, state });
        self.nodes.len() - 1
    }

    /// Returns the lines of a DOT file.
    pub fn dot(&self) -> Vec<String> {
        let mut lines = vec![
            "digraph hackbuild {".to_owned(),
            "  rankdir=LR;".to_owned(),
            "  node [shape=box, style=filled];".to_owned(),
        ];
        for (index, Shape { label, state }) in self.nodes.iter().enumerate() {
            let label: Vec<_> = label.iter().map(|line| escape_for_dot(line)).collect();
            let label = label.join(r"\n");
            let colour = match COLOURS.iter().find(|(name, _)| name == state) {
                Some((_, colour)) => colour,
                None => "",
            };
            lines.push(format!(
                "  n{index} [label=\"{label}\", class=\"{state}\", fillcolor=\"{colour}\"];"
            ));
        }
        for (from, to) in &self.edges {
            lines.push(format!("  n{from} -> n{to};"));
        }
        lines.push("}".to_owned());
        lines
    }

    /// Returns the lines of a Mermaid flowchart.
    pub fn mermaid(&self) -> Vec<String> {
        let mut lines = vec!["flowchart LR".to_owned()];
        for (index, Shape { label, state }) in self.nodes.iter().enumerate() {
            let label: Vec<_> = label.iter().map(|line| escape_for_mermaid(line)).collect();
            lines.push(format!("  n{index}[\"{}\"]:::{state}", label.join("<br>")));
        }
        for (from, to) in &self.edges {
            lines.push(format!("  n{from} --> n{to}"));
        }
        for (state, colour) in COLOURS {
            lines.push(format!("  classDef {state} fill:{colour}"));
        }
        lines
    }
}

fn escape_for_dot(line: &str) -> String {
    printable(line)
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}

/// Mermaid interprets HTML and Markdown in a label, so all but the plainest characters are written
/// as numeric entities.
fn escape_for_mermaid(line: &str) -> String {
    let mut escaped = String::new();
    for character in printable(line).chars() {
        if character.is_alphanumeric() || " /.()".contains(character) {
            escaped.push(character);
        } else {
            escaped += &format!("#{};", u32::from(character));
        }
    }
    escaped
}
