//! The syntax tree in the form that the public API returns. There is a single type of node, so that
//! the language can grow without breaking callers.

use std::ops::Range;

use hackbuild_formats::asm::Fields;
use hackbuild_formats::asm::syntax::{Form, Operand, Span, Statement, Tree, Value};

/// A statement, or a part of one. Spaces, comments and punctuation have no nodes.
///
/// ```
/// use hackbuild::assembler::{NodeKind, Options, assemble};
///
/// let source = "SET sum, 0x10 // not decimal";
/// let statement = &assemble(source, &Options::default()).statements[0];
/// assert_eq!(statement.kind, NodeKind::PseudoInstruction);
/// let parts: Vec<_> = statement
///     .children
///     .iter()
///     .map(|part| (part.kind, &source[part.span.clone()]))
///     .collect();
/// assert_eq!(
///     parts,
///     [(NodeKind::Keyword, "SET"), (NodeKind::Symbol, "sum"), (NodeKind::Invalid, "0x10")]
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// The kind of statement or part that this node is.
    pub kind: NodeKind,
    /// The range of bytes that the node covers in the source.
    pub span: Range<usize>,
    /// The node's parts in source order. Each part lies within the node's span.
    pub children: Vec<Node>,
}

/// What a [`Node`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeKind {
    /// `(NAME)`, with a symbol.
    Label,
    /// `@OPERAND`, with a symbol or a number.
    AInstruction,
    /// `dest=comp;jump`, with a child for each of the three fields that is present.
    CInstruction,
    /// A line of Hack+, with a keyword and then symbols and numbers.
    PseudoInstruction,
    /// A line that starts with a dot, with a keyword and its argument.
    Directive,
    /// A Hack+ mnemonic, or a directive's name with its dot.
    Keyword,
    /// The name of a [`Symbol`](super::Symbol).
    Symbol,
    /// A number that is loaded into A.
    Number,
    /// Where a C-instruction stores its result.
    Destination,
    /// What a C-instruction computes.
    Computation,
    /// When a C-instruction jumps.
    Jump,
    /// Everything that follows a directive's name.
    Argument,
    /// A statement or an operand that could not be parsed. A missing operand has an empty span.
    Invalid,
}

pub(super) fn statements(tree: &Tree) -> Vec<Node> {
    tree.statements
        .iter()
        .map(|each| statement(tree, each))
        .collect()
}

fn statement(tree: &Tree, statement: &Statement) -> Node {
    let node = |kind, children| Node {
        kind,
        span: statement.span.range(),
        children,
    };
    match &statement.form {
        Form::Label(name) => node(NodeKind::Label, vec![leaf(NodeKind::Symbol, *name)]),
        Form::Load(loaded) => node(NodeKind::AInstruction, vec![operand(loaded)]),
        Form::Compute(_) | Form::Custom(..) => {
            let fields = Fields::of(&tree.blanked[statement.span.range()]);
            let field = |kind, text| leaf(kind, Span::of(&tree.blanked, text));
            let mut children = Vec::from_iter(
                fields
                    .destination
                    .map(|text| field(NodeKind::Destination, text)),
            );
            children.push(field(NodeKind::Computation, fields.computation));
            children.extend(fields.jump.map(|text| field(NodeKind::Jump, text)));
            node(NodeKind::CInstruction, children)
        }
        Form::Pseudo(pseudo) => {
            let mut children = vec![leaf(NodeKind::Keyword, pseudo.mnemonic)];
            children.extend(pseudo.operands.iter().map(operand));
            node(NodeKind::PseudoInstruction, children)
        }
        Form::Directive(directive) => {
            let mut children = vec![leaf(NodeKind::Keyword, directive.name)];
            if !directive.argument.range().is_empty() {
                children.push(leaf(NodeKind::Argument, directive.argument));
            }
            node(NodeKind::Directive, children)
        }
        Form::Invalid => node(NodeKind::Invalid, Vec::new()),
    }
}

fn operand(operand: &Operand) -> Node {
    let kind = match operand.value {
        Value::Number(_) => NodeKind::Number,
        Value::Symbol => NodeKind::Symbol,
        Value::Invalid => NodeKind::Invalid,
    };
    leaf(kind, operand.span)
}

fn leaf(kind: NodeKind, span: Span) -> Node {
    Node {
        kind,
        span: span.range(),
        children: Vec::new(),
    }
}
