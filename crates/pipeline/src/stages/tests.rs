//! The stages that need no tool, and how the others read what a tool says.

use std::sync::Arc;

use super::*;
use crate::exec::{Action, STDERR};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Description, Fault, Outcome};
use hackbuild_formats::manifest::Comments;
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{Model, Source};
use hackbuild_toolchain::Toolchain;

struct NoTools;

impl Context for NoTools {
    fn tools(&self) -> Result<&Toolchain, Fault> {
        Err(Fault::Unbuilt)
    }

    fn stage(&self) -> &'static str {
        "test"
    }

    fn compute(&self, _: Description, body: &dyn Fn() -> Result<Outcome, Fault>) -> Result<Outcome, Fault> {
        body()
    }

    fn perform(&self, _: Action) -> Result<Outcome, Fault> {
        Err(Fault::Unbuilt)
    }

    fn may_go_on(&self) -> Result<(), Fault> {
        Ok(())
    }
}

fn run(stage: Stage, inputs: impl IntoIterator<Item = Product>) -> Result<Product, Box<Judgement>> {
    let inputs = Products(inputs.into_iter().map(Arc::new).collect());
    stage.run(&inputs, &NoTools).map_err(|stopped| stopped.judgement().unwrap().into())
}

fn assemble(text: &str, required: Required) -> Result<Product, Box<Judgement>> {
    let source = Source { path: "p.asm".into(), blob: Blob::new(text) };
    let stage = Assemble { comments: Comments::Summary, required, ..Assemble::new(Some(source), Profile::COURSE) };
    run(Stage::Assemble(stage), [])
}

fn said(status: i32, text: &str) -> Outcome {
    Outcome::new(status, [(STDERR, Blob::new(text))])
}

#[test]
fn a_program_is_held_to_what_is_required_of_it_and_to_no_more() {
    let cases = [
        (Required { description: true, ..Required::default() }, "must have a description"),
        (Required { assertions: true, ..Required::default() }, "has no assertion"),
        (Required { denied: super::Denied::All, ..Required::default() }, "(--deny-warnings)"),
    ];
    let text = "(Loop)\n@loop\n0;JMP\n";
    assert!(assemble(text, Required::default()).is_ok());
    for (required, words) in cases {
        let refusal = assemble(text, required).err().unwrap();
        assert!(refusal.verdict == Verdict::Error && refusal.message.contains(words), "{refusal:?}");
    }
}

#[test]
fn rewording_a_description_changes_the_published_driver_and_not_what_sail_gets() {
    let [one, other] = ["one", "other"].map(|words| {
        let program = assemble(&format!(".description {words}\nHALT\n"), Required::default()).unwrap();
        let Ok(Product::Driver { bare, published }) = run(Stage::Driver, [program]) else { panic!("no driver") };
        (bare.sources, published)
    });
    assert!(one.0 == other.0 && one.1 != other.1);
}

#[test]
fn of_sails_errors_only_those_in_the_text_are_pure() {
    let cases = [
        (0, "", true),
        (1, "Syntax error:\nx.sail:1.0-1:", true),
        (1, "Lexical error:", true),
        (1, "Type error:\nx.sail:1.0-1:", false),
        (1, "Error:\nSMT solver killed by signal 9", false),
        (2, "Syntax error:", false),
    ];
    for (status, text, is_pure) in cases {
        assert_eq!(purity::of_sail(&said(status, text)), is_pure, "{text}");
    }
}

#[test]
fn a_conformance_test_passes_only_if_its_main_returned() {
    let ending = |status, text| purity::conformance_ending(&said(status, text));
    assert_eq!(ending(0, "\nhackbuild-finished\n"), Some(Ok(())));
    assert_eq!(ending(1, "[Sail] Assertion failed: sum\n"), Some(Err("Assertion failed: sum".into())));
    assert_eq!([ending(0, ""), ending(1, "out of memory"), ending(3, "Assertion failed")], [None, None, None]);
}

#[test]
fn an_error_in_the_model_is_placed_in_the_users_file() {
    let model = Model::bundled();
    let unit = SailUnit::model(&model, model.files(Profile::COURSE).unwrap());
    let outcome = said(1, "Type error:\nmodel/sail/core.sail:3.4-9:\n3 |text\n  |    ^---^\n  | No overload\n");
    let judgement = sail_messages::check(&outcome, &[&unit]).err().unwrap().judgement().unwrap();
    assert_eq!(judgement.message, "(built in) sail/core.sail:3:5: Type error: No overload");
    assert!(sail_messages::blames_model(&outcome));
}

#[test]
fn a_memo_loses_the_answers_that_z3_was_not_sure_of() {
    let answer = |tag: u8, value: &[u8]| [&[9; 16][..], &[tag], value].concat();
    let sure = [answer(1, &[]), answer(4, &[0, 0, 0, 3]), answer(2, &[])];
    let memo = [&answer(0, &[])[..], &sure[0], &sure[1], &answer(3, &[]), &sure[2]].concat();
    assert_eq!(memo::without_doubts(&memo).bytes(), sure.concat());
    assert_eq!(memo::without_doubts(memo::KNOWN_ANSWERS).bytes(), memo::KNOWN_ANSWERS);
}

#[test]
fn a_path_of_windows_in_the_c_is_not_taken_for_escapes() {
    let c = |path| format!("  COPY(sail_string)(throw_location, \"{path}:1.0-1.5\");\r\n  puts(\"\\n\");\r\n");
    assert_eq!(sail::with_slashes_in_places(&c(r"model\x\util.sail")), c("model/x/util.sail"));
}
