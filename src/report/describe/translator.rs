//! The words for a VM command that a translator got wrong, and for a broken rule of the
//! specification.

use hackbuild_pipeline::result::{
    BrokenRule, CellDifference, Failure, SpecFailure, WrongCommand, WrongEffect,
};

use super::DescribedResult;
use crate::report::VmCommand;

/// Returns the first VM command that the translator got wrong, if the failure's cause has found it.
pub(super) fn wrong_command(failure: &Failure) -> Option<&WrongCommand> {
    let cause = match failure {
        Failure::Program(failure) => &failure.cause,
        Failure::Case(failure) => &failure.cause,
        Failure::Script(failure) => &failure.cause,
        Failure::Spec(failure) => return failure.wrong_command.as_ref(),
        _ => return None,
    };
    cause.as_ref()?.wrong_command.as_ref()
}

/// Describes a failure by its first wrong command. The instruction that last wrote the wrong cell
/// usually belongs to a correct command, so the notes about that instruction are left out.
pub(super) fn blame(wrong: &WrongCommand, failure: DescribedResult) -> DescribedResult {
    let site = &wrong.site;
    let mut notes = Vec::new();
    let what = match &wrong.effect {
        WrongEffect::Cells(differences) => {
            if differences.len() > 1 {
                notes.push("after that command:".to_owned());
                notes.extend(
                    differences
                        .iter()
                        .map(|each| format!("  {}", difference(each))),
                );
            }
            difference(&differences[0])
        }
        WrongEffect::LabelOfOtherFunction(other) => {
            format!("it jumps to the label of that name in {other}")
        }
        WrongEffect::MissedTarget(target) => format!(
            "the code does not go on to `{}` at {}:{}",
            target.command, target.file, target.line
        ),
        WrongEffect::MissedReturn(address, Some(found)) => {
            format!("it jumps to {found}, and the return address is {address}")
        }
        WrongEffect::MissedReturn(address, None) => {
            format!("it does not jump to the return address, {address}")
        }
        WrongEffect::WrongReturnAddress(target) => format!(
            "its return address leads to line {} of the assembly, which does not follow the call",
            target.line
        ),
    };
    let inside = site
        .function
        .as_ref()
        .filter(|_| !site.command.starts_with("function"));
    let inside = inside.map(|name| format!(" in {name}")).unwrap_or_default();
    let (assembly, line) = &wrong.assembly;
    let problem = wrong
        .location
        .error(format!(
            "`{}`{inside} is translated wrongly: {what}",
            site.command
        ))
        .hint(format!("its assembly starts at about {assembly}:{line}"));
    notes.push(format!("as a result, {}", failure.in_brief()));
    DescribedResult {
        notes,
        vm_command: Some(VmCommand {
            file: site.file.clone(),
            line: site.line,
            text: site.command.clone(),
        }),
        assembly_place: Some(wrong.assembly.clone()),
        check: failure.check.or(failure.problems.into_iter().next()),
        writes: failure.writes,
        repeat: failure.repeat,
        ..DescribedResult::failure(vec![problem])
    }
}

fn difference(difference: &CellDifference) -> String {
    let CellDifference {
        cell,
        expected,
        found,
    } = difference;
    match (found, &cell.name) {
        (Some(found), _) => format!("{cell} should be {expected}, and is {found}"),
        (None, Some(name)) => format!("{name} should be {expected}, and was not written"),
        (None, None) => format!("{cell} should be {expected}, and was not written"),
    }
}

pub(super) fn spec_failure(failure: &SpecFailure) -> DescribedResult {
    let problem = match &failure.wrong_result {
        Some((wrong, location)) => location
            .error(difference(wrong))
            .hint("this line stores the value; the fault may be in a command before it"),
        None => failure
            .start
            .error("the translated program does not reach its end"),
    };
    DescribedResult::failure(vec![problem])
}

pub(super) fn rule_notes(rule: &BrokenRule) -> [String; 2] {
    [
        format!("the rule: {}", rule.statement),
        format!("the test's program is in {}", rule.folder),
    ]
}
