//! Warnings about names that are probably mistakes.

use super::{FIRST_VARIABLE, STACK, Symbols, Variable};
use crate::diagnostic::{RawDiagnostic, RawDiagnostics, quoted};
use crate::limits::SUGGESTION_COMPARISONS;
use crate::symbol::predefined;

impl<'a> Symbols<'a> {
    /// Returns the warnings about names that are probably mistakes. Each variable gets at most one
    /// such warning.
    pub(in crate::asm) fn name_warnings(&self) -> RawDiagnostics<'a> {
        let mut warnings = RawDiagnostics::default();
        let mut advice = RawDiagnostics::default();
        let mut comparisons_left = SUGGESTION_COMPARISONS;
        let mut allowed = |wanted: usize| {
            let allowed = wanted.min(comparisons_left);
            comparisons_left -= allowed;
            allowed
        };
        for (address, variable) in (FIRST_VARIABLE..).zip(&self.variables) {
            let name = variable.name;
            if let Some((meant, _)) =
                predefined().find(|(known, _)| known.eq_ignore_ascii_case(name))
            {
                let message = format!(
                    "`{name}` is a new variable at RAM[{address}], since letter case matters"
                );
                let diagnostic = RawDiagnostic::new(name, message);
                // A name that is used more than once may be a deliberate variable, so no fix is
                // offered for it.
                let is_sure = variable.references == 1;
                warnings.push(if is_sure {
                    diagnostic.suggest([meant])
                } else {
                    diagnostic.hint(format!("did you mean `{meant}`?"))
                });
            } else if let Some(at) = variable.first_jump {
                let message = format!(
                    "there is no label {}, so this jumps to a variable's address, {address}",
                    quoted(name)
                );
                let labels = &self.labels[..allowed(self.labels.len())];
                warnings.push(RawDiagnostic::new(at, message).suggest(labels.iter().copied()));
            } else if let Some(at) = variable.first_read
                && !self.may_be_written(variable, address)
            {
                let message = never_written(name, address);
                let hint = predefined_meant(name).map(|meant| format!("did you mean `{meant}`?"));
                let diagnostic = RawDiagnostic::new(at, message).hint(
                    hint.unwrap_or("give it a value first; RAM is not cleared between runs".into()),
                );
                let others = self.variables[..allowed(self.variables.len())]
                    .iter()
                    .filter(|other| other.may_be_written);
                // Any two short names are within a few edits of each other, so a short name is
                // matched only by letter case.
                let others =
                    others.filter(|other| name.len() > 2 || other.name.eq_ignore_ascii_case(name));
                advice.push(diagnostic.suggest(others.map(|other| other.name)));
            }
        }
        if let Some(first) = self.variables.get((STACK - FIRST_VARIABLE) as usize) {
            let message = format!(
                "{} is at RAM[{STACK}], where the stack starts",
                quoted(first.name)
            );
            let count = self.variables.len();
            let room = STACK - FIRST_VARIABLE;
            let hint =
                format!("the program has {count} variables, and RAM[16] to RAM[255] hold {room}");
            warnings.push(RawDiagnostic::new(first.name, message).hint(hint));
        }
        warnings.merge(advice);
        warnings
    }

    fn may_be_written(&self, variable: &Variable, address: u32) -> bool {
        variable.may_be_written || self.written.contains(&address)
    }
}

/// Returns the predefined symbol that `name` was probably meant to be, such as `KBD` for `KEYBOARD`
/// or `R0` for `RO`.
fn predefined_meant(name: &str) -> Option<&'static str> {
    let name = name.to_uppercase();
    let spelled = if name.starts_with("KEY") || name.starts_with("KB") {
        "KBD".into()
    } else {
        name.replace('O', "0").replace(['I', 'L'], "1")
    };
    predefined()
        .map(|(known, _)| known)
        .find(|known| *known == spelled)
}

/// Returns the message of the warning about a variable that is read but never written.
pub fn never_written(name: &str, address: u32) -> String {
    format!(
        "{} (RAM[{address}]) is read, and nothing writes it",
        quoted(name)
    )
}
