//! The `frontend-build` and `frontend` stages: a tool of the user's own, built once and then run on each source.

mod complaint;
pub mod programs;

use crate::artifact::Artifact;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::RunActions;
use crate::environment::StageInfo;
use crate::environment::file_output;
use crate::kinds::TestContext;
use hackbuild_engine::dependencies;
use hackbuild_engine::graph::Id;
use hackbuild_engine::graph::Owner;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use self::complaint::ToolRun;
use crate::destination::Destination;
use crate::environment::Context;
use crate::exec::{Action, Program, STDOUT, UserTool, WRITTEN, Wanted};
use crate::publish::{BUILD, File, file_list};
use crate::purity;
use crate::result::Stopped;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Outcome;
use hackbuild_formats::limits::SOURCE_BYTES;
use hackbuild_formats::profile::Profile;
use hackbuild_project::verdict::{Judgement, Problem, Reason, Verdict};
use hackbuild_project::{CONFIG_FILE, Frontend, Source, Translation};

/// What a frontend made.
pub struct Generated {
    /// Each has the path at which it is kept. For assembly or machine code there is exactly one.
    pub files: Vec<Source>,
    /// Lines that tell what was made from what, and what the tools said on the way.
    pub provenance: Vec<String>,
    /// About how this frontend and the earlier ones behaved.
    pub warnings: Vec<Problem>,
}

/// Makes `make` build every target. Files in the working folder have no meaningful times, so it would otherwise take a
/// library, a jar or a generated source among the inputs for up to date.
const ALWAYS_MAKE: (&str, &str) = ("MAKEFLAGS", "-B");

impl Generated {
    /// Returns the only file of a frontend that makes assembly or machine code.
    pub fn first_file(&self) -> &Source {
        self.files
            .first()
            .expect("a frontend that makes no file is an error")
    }
}

/// Plans one run of a frontend, after the runs that make its sources.
pub fn plan(test: &TestContext, translation: &Translation) -> Handle<Generated> {
    let earlier = translation
        .earlier
        .iter()
        .map(|earlier| plan(test, earlier))
        .collect();
    let frontend = &translation.frontend;
    let tool = match &frontend.handed_in {
        None => test.shared.frontends[&frontend.name].clone(),
        // Only the project's own frontends are shared nodes, because those stay in memory until the round ends.
        Some(folder) => FrontendNodes::plan(
            &Owner::Test(format!("({} frontend in {folder})", frontend.name).into()),
            frontend,
        ),
    };
    let stage = Translate {
        translation: translation.clone(),
        profile: test.spec.profile,
    };
    Handle::new(&test.owner, stage, TranslateInputs { earlier, tool })
}

dependencies! {
    /// The nodes that all the runs of one frontend have in common.
    pub struct FrontendNodes in Environment {
        files: Handle<FrontendFiles>,
        build: Option<Handle<BuiltFiles>>,
    }
}

impl FrontendNodes {
    pub fn plan(owner: &Owner, frontend: &Arc<Frontend>) -> Self {
        let files = Handle::new(owner, ReadFrontend(frontend.clone()), ());
        let has_build = !frontend.config.build.is_empty();
        let build = if has_build {
            Some(Handle::restorable(owner, BuildFrontend, files.clone()))
        } else {
            None
        };
        Self { files, build }
    }
}

/// A frontend whose files could all be read.
pub struct FrontendFiles {
    frontend: Arc<Frontend>,
    /// The id of the node that gave this output, which identifies this version of the frontend.
    id: Id,
}

/// Hands on the files that a frontend is made of.
#[derive(Serialize)]
struct ReadFrontend(Arc<Frontend>);

impl Stage<Environment> for ReadFrontend {
    type Inputs = ();
    type Output = FrontendFiles;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: None,
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        self.0
            .inputs
            .iter()
            .flat_map(BTreeMap::keys)
            .map(|path| SourceName::same(path))
            .collect()
    }

    fn run(&self, _: (), context: &Context) -> Result<FrontendFiles, Stopped> {
        let frontend = &self.0;
        match &frontend.inputs {
            Ok(_) => Ok(FrontendFiles {
                frontend: frontend.clone(),
                id: context.node().id,
            }),
            Err(why) => Err(error(&format!(
                "the `inputs` of [frontend.{}] in {CONFIG_FILE}: {why}",
                frontend.name
            ))),
        }
    }
}

file_output! {
    /// The files that a frontend's `build` command wrote.
    BuiltFiles
}

pub const BUILD_STAGE: &str = "frontend-build";

/// Runs a frontend's `build` command.
#[derive(Serialize)]
struct BuildFrontend;

impl Stage<Environment> for BuildFrontend {
    type Inputs = Handle<FrontendFiles>;
    type Output = BuiltFiles;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some(BUILD_STAGE),
            cost: 600,
            needs: Needs::FRONTEND,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, tool: Arc<FrontendFiles>, context: &Context) -> Result<BuiltFiles, Stopped> {
        let frontend = &*tool.frontend;
        let files = frontend.inputs.clone().unwrap_or_default();
        let action = action(frontend, frontend.config.build.clone(), files, context)?;
        let outcome = context.perform_for_frontend(tool.id, action)?;
        if outcome.status != 0 {
            return Err(ToolRun {
                frontend,
                outcome: &outcome,
                sources: &BTreeMap::new(),
            }
            .failed_build()
            .into());
        }
        Ok(BuiltFiles(outcome))
    }
}

/// Runs a frontend's `run` command on the sources of one program.
#[derive(Serialize)]
struct Translate {
    translation: Translation,
    profile: Profile,
}

dependencies! {
    pub struct TranslateInputs in Environment {
        /// The runs of other frontends that make some of the sources.
        earlier: Vec<Handle<Generated>>,
        tool: FrontendNodes,
    }
}

impl Stage<Environment> for Translate {
    type Inputs = TranslateInputs;
    type Output = Generated;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("frontend"),
            cost: 30,
            needs: Needs::FRONTEND,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        let (_, sources) = self.laid_out(&[]);
        sources
            .into_iter()
            .map(|(in_key, source)| SourceName {
                in_key,
                shown: source.path,
            })
            .collect()
    }

    fn run(
        &self,
        inputs: Resolved<TranslateInputs>,
        context: &Context,
    ) -> Result<Generated, Stopped> {
        let (frontend, name) = (&*inputs.tool.files.frontend, self.translation.name());
        let (argument, sources) = self.laid_out(&inputs.earlier);
        let result = format!("{name}.{}", frontend.config.to);
        let is_one_file = matches!(&*frontend.config.to, "asm" | "hack");

        let mut files = frontend.inputs.clone().unwrap_or_default();
        files.extend(
            inputs
                .tool
                .build
                .iter()
                .flat_map(|build| written(&build.0))
                .map(|(name, blob)| (name.to_owned(), blob.clone())),
        );
        if let Some(own) = files
            .keys()
            .find(|own| own.split('/').next() == Some(&argument) || **own == result)
        {
            return Err(error(&format!(
                "[frontend.{}] has a file `{own}`, where `{argument}` must go",
                frontend.name
            )));
        }
        files.extend(
            sources
                .iter()
                .map(|(name, source)| (name.clone(), source.blob.clone())),
        );
        let filled = |word: &String| {
            word.replace("{source}", &argument)
                .replace("{output}", &result)
        };
        let mut action = action(
            frontend,
            frontend.config.run.iter().map(filled).collect(),
            files,
            context,
        )?;
        if let Program::User(tool) = &mut action.program {
            tool.wanted = if is_one_file {
                Wanted::Name(result.clone())
            } else {
                Wanted::Extension(frontend.config.to.clone())
            };
        }
        action.is_pure = if frontend.config.prints_result() {
            purity::of_printing_tool
        } else {
            purity::of_user_tool
        };

        let outcome = context.perform_for_frontend(inputs.tool.files.id, action)?;
        let run = ToolRun {
            frontend,
            outcome: &outcome,
            sources: &sources,
        };
        if outcome.status != 0 {
            return Err(run.failure().into());
        }
        let made = self.made(&outcome, &result)?;
        if made
            .values()
            .all(|blob| blob.bytes().trim_ascii().is_empty())
        {
            return Err(run.lack_of(&result).into());
        } else if let Some((name, _)) = made
            .iter()
            .find(|(_, blob)| blob.bytes().len() > SOURCE_BYTES)
        {
            let limit = SOURCE_BYTES >> 20;
            return Err(error(&format!(
                "[frontend.{}] made a {name} larger than the limit of {limit} MiB",
                frontend.name
            )));
        }
        let mut closure = Destination::of_translation(&self.translation, self.profile).files(made);
        // What a student's tool makes is not published.
        let folder = frontend
            .handed_in
            .as_ref()
            .map_or(format!("{BUILD}/{}", closure.folder), |folder| {
                format!("{folder}(made)")
            });
        let kept = |file: &File| Source {
            path: format!("{folder}/{}", file.name),
            blob: file.blob.clone(),
        };
        let files: Vec<_> = closure.files.iter().map(kept).collect();
        if !is_one_file {
            closure.files.push(file_list(&closure.files));
        }
        let mut provenance: Vec<_> = inputs
            .earlier
            .iter()
            .flat_map(|earlier| earlier.provenance.clone())
            .collect();
        provenance.extend(run.account_of(&files));
        let mut warnings: Vec<_> = inputs
            .earlier
            .iter()
            .flat_map(|earlier| earlier.warnings.clone())
            .collect();
        if argument == name {
            warnings.extend(self.misplaced_result(&outcome, &files));
        }
        context.attach(Artifact::Generated(closure.into()));
        Ok(Generated {
            files,
            provenance,
            warnings,
        })
    }
}

impl Translate {
    /// For a tool that was given a folder: a warning if it wrote one of the files that it `made` beside that folder.
    fn misplaced_result(&self, outcome: &Outcome, made: &[Source]) -> Option<Problem> {
        let (frontend, folder) = (&self.translation.frontend, self.translation.name());
        if frontend.config.prints_result()
            || frontend
                .config
                .run
                .iter()
                .any(|word| word.contains("{output}"))
        {
            return None;
        }
        for file in made {
            let name = file.path.rsplit('/').next().unwrap_or_default();
            let expected = format!("{folder}/{name}");
            if !written(outcome).any(|(path, _)| path == expected) {
                let message = format!(
                    "[frontend.{}] wrote {name} beside the folder {folder}, and not in it",
                    frontend.name
                );
                let hint = format!("the course's tools look for {expected}");
                return Some(file.problem(1, message).warning().hint(hint));
            }
        }
        None
    }

    /// `{source}`, and the sources by their paths in the working folder.
    fn laid_out(&self, earlier: &[Arc<Generated>]) -> (String, BTreeMap<String, Source>) {
        let (name, from) = (
            self.translation.name(),
            &self.translation.frontend.config.from,
        );
        let generated = earlier.iter().flat_map(|generated| &generated.files);
        let sources: BTreeMap<_, _> = self
            .translation
            .sources
            .iter()
            .chain(generated)
            .map(|source| (source.stem(), source))
            .collect();
        let is_one_file =
            sources.len() == 1 && sources.keys().all(|stem| stem.eq_ignore_ascii_case(name));
        let argument = if is_one_file {
            format!("{name}.{from}")
        } else {
            name.into()
        };
        let place = |stem| {
            if is_one_file {
                argument.clone()
            } else {
                format!("{name}/{stem}.{from}")
            }
        };
        let sources = sources
            .into_iter()
            .map(|(stem, source)| (place(stem), source.clone()))
            .collect();
        (argument, sources)
    }

    /// By their names. A compiler that leads to another frontend writes a file for each source.
    fn made(&self, outcome: &Outcome, result: &str) -> Result<BTreeMap<String, Blob>, Stopped> {
        let config = &self.translation.frontend.config;
        if config.prints_result() {
            return Ok([(result.to_owned(), outcome.output(STDOUT)?.clone())].into());
        }
        let folder = format!("{}/", self.translation.name());
        let beside =
            written(outcome).filter_map(|(path, blob)| Some((path.strip_prefix(&folder)?, blob)));
        // Of two with one name, the one beside the sources comes last, and stays.
        let made = written(outcome)
            .chain(beside)
            .filter(|(name, _)| !name.contains('/'));
        Ok(made
            .map(|(name, blob)| (name.to_owned(), blob.clone()))
            .collect())
    }
}

fn written(outcome: &Outcome) -> impl Iterator<Item = (&str, &Blob)> {
    outcome
        .outputs
        .iter()
        .filter_map(|(name, blob)| Some((name.strip_prefix(WRITTEN)?, blob)))
}

fn action(
    frontend: &Frontend,
    command: Vec<String>,
    files: BTreeMap<String, Blob>,
    context: &Context,
) -> Result<Action, Stopped> {
    let message = |why: &str| {
        format!(
            "[frontend.{}] cannot start `{}`: {why}",
            frontend.name, command[0]
        )
    };
    let refuse = |why: &str| error(&message(why));
    let not_installed = |why: &str| {
        Stopped::from(Judgement {
            reason: Some(Reason::NotInstalled),
            ..Judgement::new(Verdict::Error, &message(why))
        })
    };
    let programs = context
        .environment()
        .programs
        .of(&frontend.name)
        .map_err(|why| not_installed(&why))?;
    let own = command[0].trim_start_matches("./");
    let is_own = files.contains_key(own)
        || files.contains_key(&format!("{own}{}", std::env::consts::EXE_SUFFIX));
    if programs.path_of(&command[0]).is_none() && !is_own {
        if frontend.left_out.compiled.iter().any(|path| path == own) {
            return Err(refuse(
                "it is a compiled file that may be older than its source, so `build` has to make it",
            ));
        }
        let why = "it is not on PATH, among the `inputs`, or made by `build`";
        let names_installed_program =
            !command[0].contains('/') || Path::new(&command[0]).is_absolute();
        return Err(if names_installed_program {
            not_installed(why)
        } else {
            refuse(why)
        });
    }
    let first_line = files
        .get(own)
        .and_then(|file| file.bytes().split(|&byte| byte == b'\n').next());
    if first_line.is_some_and(|line| line.starts_with(b"#!") && line.ends_with(b"\r")) {
        return Err(refuse(
            "its `#!` line ends in a carriage return; save it with Unix line ends",
        ));
    }
    let program = Program::User(UserTool {
        programs,
        wanted: Wanted::All,
    });
    let action = Action::new(context.stage_name(), program, purity::of_build);
    Ok(Action {
        arguments: command,
        inputs: files,
        environment: vec![ALWAYS_MAKE],
        ..action
    })
}

fn error(message: &str) -> Stopped {
    Judgement::new(Verdict::Error, message).into()
}
