//! Describes the errors of Sail and of the C compiler.

use hackbuild_pipeline::result::{CompilerError, SailError};
use hackbuild_project::verdict::Verdict;

use super::DescribedResult;
use super::tool_output::with_output;

const REQUIRED_INTERFACE: &str = "\
PROFILE.sail_project must define the module PROFILE_profile, with:
  types      word, program_counter
  registers  ROM, RAM, A, D, PC
  function   hack_step()
  exception  HackIllegalInstruction(word)
and with no name that starts `driver_` or `runner_`";

const LATE_TYPE_HINT: &str = "define an operand's type before `$include \"core.sail\"`, and put \
                              `$include <flow.sail>` before that type";

pub(super) fn error(error: &CompilerError) -> DescribedResult {
    let text = match error {
        CompilerError::Sail(error) => return sail_error(error),
        CompilerError::InvalidC(output) => with_output("the model's C does not compile", output),
        CompilerError::MainReturnsValue => {
            "`main` must return `unit`, since nothing reads its result; check with `assert`".into()
        }
        CompilerError::NoMain => {
            "the file tests nothing; define `main`, or mark a function with `$property`".into()
        }
        CompilerError::NameClashesWithHeader(header) => format!(
            "the program's name clashes with the model's header `{header}`; rename one of them"
        ),
    };
    DescribedResult::new(Verdict::Error, &text)
}

fn sail_error(error: &SailError) -> DescribedResult {
    let mut described = match error {
        SailError::MissingFile(path) => DescribedResult::new(
            Verdict::Error,
            &format!("there is no {path}, which Sail was told to read"),
        ),
        SailError::EnumBeforeLibrary(location) => {
            let problem = location
                .error("this enum is defined before Sail's library, so Sail finds no `==` for it")
                .hint("put `$include <flow.sail>` before it");
            DescribedResult::error(vec![problem])
        }
        SailError::Unlocated(output) => DescribedResult::new(
            Verdict::Error,
            &with_output("Sail refuses the model or the test", output),
        ),
        SailError::IncompatibleModel { profile, cause } => {
            let interface = REQUIRED_INTERFACE.replace("PROFILE", profile);
            DescribedResult::new(
                Verdict::Error,
                &format!("the model does not offer what hackbuild needs: {cause}\n{interface}"),
            )
        }
        SailError::Located {
            problems,
            explanation,
            has_late_operand_type,
            ..
        } => {
            let mut described = DescribedResult::error(problems.clone());
            described.notes = explanation.clone();
            for problem in &mut described.problems {
                if *has_late_operand_type && problem.is_error() {
                    problem.diagnostic.hint = Some(LATE_TYPE_HINT.into());
                }
            }
            described
        }
    };
    described.is_in_model = error.is_in_model();
    described
}
