//! A course script's test: assemble what it loads, run it on the runner, compare what it emits.

use super::assemble::{self, Assembled};
use super::program::{TRACE, on_runner};
use super::walk::{decode, encode};
use super::{Stopped, Tested, Walk, Workshop, closure, judge, rust_stage, script_judge};
use crate::digest::Blob;
use crate::exec::STDERR;
use crate::graph::Outcome;
use crate::hack::limits::WHILE_STEPS;
use crate::hack::manifest::Comments;
use crate::hack::profile::Profile;
use crate::hack::{asm, image, runner_input};
use crate::project::{ScriptFiles, Source, Test};
use crate::verdict::Judgement;

pub(super) fn test(walk: &Walk, shop: &Workshop, test: &Test, files: &ScriptFiles) -> Result<Tested, Stopped> {
    let runnable = files.runnable.as_ref().map_err(|judgement| Stopped::Judged(judgement.clone()))?;
    let (mut programs, mut warnings) = (Vec::new(), Vec::new());
    for program in runnable.programs.values() {
        let assembled = assemble::assemble(walk, &program.source, Profile::Hack16, Comments::None, None)?;
        let path = &program.source.path;
        if assembled.loaded.words.is_empty() {
            return Err(Judgement::error(vec![
                files.source.problem(program.line, format!("{path} has no instructions")),
            ])
            .into());
        }
        warnings.extend(assembled.warnings.clone());
        if let Some(image) = program.superseded.as_ref().filter(|image| !has_same_words(image, &assembled)) {
            let problem =
                files.source.problem(program.line, format!("{} differs from what {path} assembles to", image.path));
            warnings.push(problem.warning().hint("the .asm file is what was tested"));
        }
        programs.push(assembled);
    }
    assemble::deny(&warnings, shop.options)?;

    let images: Vec<_> = programs.iter().map(|program| &program.loaded.words[..]).collect();
    let names: Vec<_> = runnable.programs.keys().map(Option::as_deref).collect();
    let position = |name: Option<&str>| names.binary_search(&name).expect("each load was resolved");
    let while_steps = shop.options.max_steps.unwrap_or(WHILE_STEPS);
    let ran = on_runner(
        walk,
        shop,
        Profile::Hack16,
        runner_input::script(&runnable.script, &images, &position, while_steps),
    )?;
    let (record, trace) = (judge::record(&ran)?, ran.output(TRACE)?);

    let description = rust_stage("compare")
        .parameter("files", format_args!("{:?}", files.sources().iter().map(|source| &source.path).collect::<Vec<_>>()))
        .parameter("steps in while loops", while_steps)
        .inputs(files.sources().iter().map(|source| (&source.path, source.blob.digest())))
        .inputs([("<trace>", trace.digest()), ("<record>", ran.output(STDERR)?.digest())]);
    let compared = walk.compute(description, || {
        let (started, limit) = (std::time::Instant::now(), shop.options.timeout);
        let may_go_on = || match started.elapsed() > limit {
            true => Err(crate::graph::Fault::Timeout { what: "the comparison".into(), limit }),
            false => shop.local.cancel.check(),
        };
        let program = |name: Option<&str>| &programs[position(name)];
        let run = script_judge::Run {
            source: &files.source,
            runnable,
            program: &program,
            record: &record,
            while_steps,
            may_go_on: &may_go_on,
        };
        let (judgement, output) = run.judge(&runner_input::cells(trace.bytes()))?;
        Ok(Outcome::new(0, [("judgement", encode(&judgement)), ("output", Blob::new(output))]))
    })?;
    let mut judgement: Judgement = decode(compared.output("judgement")?)?;
    judgement.problems.extend(warnings);
    Ok(Tested { closure: Some(closure::of_script(test, compared.output("output")?.clone())), ..judgement.into() })
}

fn has_same_words(file: &Source, assembled: &Assembled) -> bool {
    let options =
        asm::Options { profile: Profile::Hack16, comments: Comments::None, max_steps: None, path: &file.path };
    let loaded = asm::import(&file.blob.text(), &options).and_then(|imported| image::load(&imported.image));
    loaded.is_ok_and(|loaded| loaded.words == assembled.loaded.words)
}
