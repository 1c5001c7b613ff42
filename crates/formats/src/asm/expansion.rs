//! Maps each word of a program back to the statement that produced it.

use std::borrow::Cow;

use super::hackplus::halt_label;
use super::syntax::{Effect, Form, Instruction, Statement, Tree};

/// One of the instructions that a Hack+ line expands to.
pub struct Part {
    /// The position of this instruction in the expansion, starting at 1.
    pub index: usize,
    pub count: usize,
    /// The instruction in standard assembly.
    pub text: Cow<'static, str>,
}

impl Tree<'_> {
    /// Calls `visit` for each word in address order. The second argument is given for the words of
    /// a Hack+ line.
    pub fn for_each_word(&self, mut visit: impl FnMut(&Statement, Option<Part>)) {
        let mut halts = 0;
        for statement in &self.statements {
            match &statement.form {
                Form::Load(_) | Form::Compute(_) | Form::Custom(..) => visit(statement, None),
                Form::Directive(directive) if matches!(directive.effect, Some(Effect::Word(_))) => {
                    visit(statement, None);
                }
                Form::Pseudo(pseudo) => {
                    let count = pseudo.instructions.len();
                    for (index, &instruction) in (1..).zip(&pseudo.instructions) {
                        let text = match instruction {
                            Instruction::Load(operand, _) => {
                                format!("@{}", self.text(operand.span)).into()
                            }
                            Instruction::Compute(text) => text.into(),
                            Instruction::LoadOwnAddress => {
                                halts += 1;
                                format!("@{}", halt_label(halts - 1)).into()
                            }
                        };
                        visit(statement, Some(Part { index, count, text }));
                    }
                }
                Form::Label(_) | Form::Directive(_) | Form::Invalid => {}
            }
        }
    }
}
