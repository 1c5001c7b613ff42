//! From a change in an editor to its verdict's diagnostic.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use crate::hackbuild::Project;
use crate::lab::Lab;
use crate::peer::Peer;
use crate::peers::Floor;
use crate::process::size_under;
use crate::programs;
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;

/// An open program whose last assertion fails, and shows the revision.
struct Editor {
    server: Peer,
    uri: String,
}

impl Editor {
    fn open(project: &Project, text: String) -> Result<Self> {
        let text = text + ".assert R3 == 0\n";
        project.write(&programs::path(0), &text)?;
        let (mut server, root) = (
            Peer::start(project.command(&["lsp"])),
            format!("file://{}", project.root.display()),
        );
        server.call("initialize", json!({"rootUri": root, "capabilities": {}}));
        server.notify("initialized", json!({}));
        let uri = format!("{root}/{}", programs::path(0));
        server.notify(
            "textDocument/didOpen",
            json!({"textDocument": {"uri": uri, "languageId": "hack", "version": 0, "text": text}}),
        );
        server.call("hackbuild/tests", json!({}));
        Ok(Self { server, uri })
    }

    /// Returns the seconds until the diagnostic.
    fn change(&mut self, revision: u16) -> f64 {
        let range =
            json!({"start": {"line": 1, "character": 0}, "end": {"line": 2, "character": 0}});
        let changes = json!([{"range": range, "text": format!("SET R3, {revision}\n")}]);
        let (said, started) = (format!("R3 is {revision}\n"), Instant::now());
        self.server.notify(
            "textDocument/didChange",
            json!({"textDocument": {"uri": self.uri, "version": revision}, "contentChanges": changes}),
        );
        self.server.until(|message| {
            message["params"]["diagnostics"][0]["message"]
                .as_str()
                .is_some_and(|text| text.contains(&said))
        });
        started.elapsed().as_secs_f64()
    }
}

pub fn measure(lab: &Lab, floor: Option<&Floor>) -> Result<Vec<Measured>> {
    let (words, mut rows) = (27000 / lab.sizes.shrink, Vec::new());
    for (what, count, text, parts) in [
        (counted(1, "program"), 1, programs::small(0, 1), 25),
        (
            counted(words, "word"),
            1,
            programs::large(words, None, 1),
            8,
        ),
        (
            counted(lab.sizes.many, "program"),
            lab.sizes.many,
            programs::small(0, 1),
            25,
        ),
    ] {
        let mut editor = Editor::open(&lab.sides.own.project("lsp", count)?, text)?;
        let (mut own, mut by_floor) = (Vec::new(), Vec::new());
        for _ in 0..lab.sizes.fast {
            std::thread::sleep(Duration::from_millis(100));
            own.push(editor.change(lab.new_revision()?));
            editor
                .server
                .until(|message| message["params"]["finished"] == true);
            by_floor.extend(floor.map(Floor::sample).transpose()?);
        }
        let measured =
            Measured::seconds(format!("change to diagnostic, {what}"), Samples::own(own));
        rows.push(measured.against("floor", by_floor, Target::Fraction(parts)));
    }
    let mut editor = Editor::open(&lab.sides.own.project("lsp", 1)?, programs::small(0, 1))?;
    let half = 5000 / lab.sizes.shrink as u16;
    let [before, after] = [2, 2 + half].map(|first| {
        (first..first + half).for_each(|revision| _ = editor.change(revision));
        vec![size_under(editor.server.child.id())]
    });
    let title = format!(
        "memory of `lsp` after {}",
        counted(2 * usize::from(half), "edit")
    );
    rows.push(Measured::bytes(title, Samples::own(after)).against(
        "half as many",
        before,
        Target::AtMost(1.1),
    ));
    Ok(rows)
}
