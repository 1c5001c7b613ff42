//! Writes the text of a manifest.

use super::sexp::{Node, Value};
use super::{Assertion, Comments, Manifest, layout};
use crate::profile::{MEMORY_WORDS, Profile};

impl Manifest {
    /// Returns the lines of the manifest as they appear at the start of an image.
    pub(crate) fn render(&self) -> String {
        let mut fields = Vec::from(preamble());
        fields.push(list("profile", [atom(self.profile)]));
        fields.push(list(
            "source",
            [atom(self.source_kind.name()), text(&self.source)],
        ));
        fields.extend(
            self.description
                .as_deref()
                .map(|description| list("description", [text(description)])),
        );
        fields.extend([
            list("comments", [atom(self.comments.name())]),
            list(
                "runtime",
                [list(
                    "max-steps",
                    [atom(self.max_steps), atom(self.limit_origin.name())],
                )],
            ),
            list("assertions", self.assertions.iter().map(assertion)),
            list(
                "completion",
                completion_kind()
                    .into_iter()
                    .chain(self.halts.iter().map(atom)),
            ),
            isa_metadata(self.profile),
        ]);
        let artifact = list("artifact", fields);
        let mut out = String::new();
        match self.comments {
            Comments::None => layout::line(&layout::flat(&artifact), 0, &mut out),
            Comments::Summary | Comments::Full => layout::broken(&artifact, 0, &mut out),
        }
        out
    }
}

/// Returns the fields that every manifest starts with.
pub(super) fn preamble() -> [Node<'static>; 3] {
    [
        list("schema", [text("verylogic.annotated-image")]),
        list("version", [atom(1)]),
        list("isa", [atom("hack")]),
    ]
}

pub(super) fn completion_kind() -> [Node<'static>; 2] {
    [atom("lowered-self-loop"), atom("word")]
}

pub(super) fn isa_metadata(profile: Profile) -> Node<'static> {
    let entries = [
        ("a-immediate-bits", atom(profile.word_bits() - 1)),
        ("address-bits", atom(MEMORY_WORDS.ilog2())),
        ("pc-bits", atom(MEMORY_WORDS.ilog2())),
        ("ram-words", atom(MEMORY_WORDS)),
        ("rom-words", atom(MEMORY_WORDS)),
        ("sail-project", text(&profile.project_file())),
        ("word-bits", atom(profile.word_bits())),
    ];
    list(
        "isa-metadata",
        [list(
            "object",
            entries.map(|(name, value)| list(name, [value])),
        )],
    )
}

fn assertion(assertion: &Assertion) -> Node<'static> {
    let name = if assertion.name.contains('[') {
        text(&assertion.name)
    } else {
        atom(&assertion.name)
    };
    let target = match assertion.reading.wrapper() {
        Some(wrapper) => list(wrapper, [name]),
        None => name,
    };
    let claim = list(
        assertion.op.manifest_symbol(),
        [target, atom(assertion.value)],
    );
    let display = assertion
        .display_target
        .as_deref()
        .map(|spelling| list("display-target", [text(spelling)]));
    list(
        "assert",
        [claim, list("source-line", [atom(assertion.line)])]
            .into_iter()
            .chain(display),
    )
}

fn atom(value: impl ToString) -> Node<'static> {
    Node {
        at: "",
        value: Value::Atom(value.to_string().into()),
    }
}

fn text(text: &str) -> Node<'static> {
    Node {
        at: "",
        value: Value::Text(text.to_owned()),
    }
}

fn list(head: &'static str, items: impl IntoIterator<Item = Node<'static>>) -> Node<'static> {
    let head = Node {
        at: "",
        value: Value::Atom(head.into()),
    };
    Node {
        at: "",
        value: Value::List([head].into_iter().chain(items).collect()),
    }
}
