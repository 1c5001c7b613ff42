//! Tests of the stages that need no tool, and of how the other stages read a tool's output.

use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::STDERR;
use hackbuild_engine::graph::{Client, Evaluator, Outcome, Owner};
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Model, Origin, Source};
use hackbuild_toolchain::Toolchain;

use crate::assemble::{AssembleFile, Assembled, AssemblyOptions, Denied, Required};
use crate::environment::{Environment, Handle};
use crate::kinds::program::GenerateDriver;
use crate::result::{AssemblyError, CompilerError, Requirement, SailError, TestError, TestResult};
use crate::sail;
use crate::sail::unit::SailUnit;
use crate::sail::{memo, messages as sail_messages};

/// Evaluates nodes with an empty cache.
pub struct Harness {
    evaluator: Evaluator<Environment>,
    client: Arc<Client<Environment>>,
    _cache: tempfile::TempDir,
}

impl Harness {
    pub fn new(tools: Option<Arc<Toolchain>>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            evaluator: Evaluator::new(1, 0).unwrap(),
            client: Environment::temporary_client(crate::TEST_SAIL, tools, folder.path()),
            _cache: folder,
        }
    }

    pub fn evaluate<T: Send + Sync + 'static>(
        &self,
        handle: &Handle<T>,
    ) -> Result<Arc<T>, Box<TestError>> {
        self.evaluator
            .evaluate(handle, &self.client)
            .result
            .map_err(|stopped| match stopped.result() {
                Some(TestResult::Error(_, error)) => error,
                other => panic!("{other:?}"),
            })
    }
}

fn plan_assembly(text: &str, required: Required) -> Handle<Assembled> {
    let source = Source::new(Origin::Project, "p.asm", Blob::new(text));
    let options = AssemblyOptions {
        comments: Comments::Summary,
        ..AssemblyOptions::plain(Profile::COURSE)
    };
    Handle::new(
        &Owner::Test("test".into()),
        AssembleFile {
            source,
            options,
            required,
        },
        (),
    )
}

fn assemble(text: &str, required: Required) -> Result<Arc<Assembled>, Box<TestError>> {
    Harness::new(None).evaluate(&plan_assembly(text, required))
}

pub fn said(status: i32, text: &str) -> Outcome {
    Outcome::new(status, [(STDERR, Blob::new(text))])
}

#[test]
fn a_program_is_held_to_what_is_required_of_it_and_to_no_more() {
    let text = "(Loop)\n@loop\n0;JMP\n";
    assert!(assemble(text, Required::default()).is_ok());

    let missing = |required| match *assemble(text, required).err().unwrap() {
        TestError::Assembly(AssemblyError::Incomplete { missing, .. }) => missing,
        other => panic!("{other:?}"),
    };
    let description = Required {
        description: true,
        ..Required::default()
    };
    assert_eq!(missing(description), [Requirement::Description]);
    let assertions = Required {
        assertions: true,
        ..Required::default()
    };
    assert_eq!(missing(assertions), [Requirement::Assertion]);

    let no_warnings = Required {
        denied: Denied::All,
        ..Required::default()
    };
    let error = assemble(text, no_warnings).err().unwrap();
    assert!(matches!(*error, TestError::DeniedWarnings(_)), "{error:?}");
}

#[test]
fn rewording_a_description_changes_the_published_driver_and_not_what_sail_gets() {
    let [one, other] = ["one", "other"].map(|words| {
        let program = plan_assembly(
            &format!(".description {words}\nHALT\n"),
            Required::default(),
        );
        let driver = Handle::new(&program.owner().clone(), GenerateDriver, program);
        let driver = Harness::new(None).evaluate(&driver).unwrap();
        (driver.bare.clone(), driver.published.clone())
    });
    assert!(one.0 == other.0 && one.1 != other.1);
}

#[test]
fn an_error_in_the_model_is_placed_in_the_users_file() {
    let model = Model::bundled(crate::TEST_SAIL);
    let unit = SailUnit::model(&model, model.files(Profile::COURSE).unwrap());
    let outcome = said(
        1,
        "Type error:\nmodel/sail/core.sail:3.4-9:\n3 |text\n  |    ^---^\n  | No overload\n",
    );
    let stopped = sail_messages::check(&outcome, &[&unit]).err().unwrap();
    let Some(TestResult::Error(_, error)) = stopped.result() else {
        panic!("Sail's error should decide the test")
    };
    let TestError::Compiler(CompilerError::Sail(SailError::Located { problems, .. })) = *error
    else {
        panic!("{error:?}")
    };
    assert_eq!(
        problems[0].summary(),
        "(built in) sail/core.sail:3:5: Type error: No overload"
    );
    assert!(sail_messages::blames_model(&outcome));
}

#[test]
fn a_memo_loses_the_answers_that_z3_was_not_sure_of() {
    let answer = |tag: u8, value: &[u8]| [&[9; 16][..], &[tag], value].concat();
    let sure = [answer(1, &[]), answer(4, &[0, 0, 0, 3]), answer(2, &[])];
    let memo = [
        &answer(0, &[])[..],
        &sure[0],
        &sure[1],
        &answer(3, &[]),
        &sure[2],
    ]
    .concat();
    assert_eq!(
        memo::without_doubts(&memo, crate::TEST_SAIL).bytes(),
        sure.concat()
    );
    assert_eq!(
        memo::without_doubts(crate::TEST_SAIL.known_z3_answers(), crate::TEST_SAIL).bytes(),
        crate::TEST_SAIL.known_z3_answers()
    );
}

#[test]
fn a_path_of_windows_in_the_c_is_not_taken_for_escapes() {
    let c = |path| {
        format!("  COPY(sail_string)(throw_location, \"{path}:1.0-1.5\");\r\n  puts(\"\\n\");\r\n")
    };
    assert_eq!(
        sail::with_slashes_in_places(&c(r"model\x\util.sail")),
        c("model/x/util.sail")
    );
}
