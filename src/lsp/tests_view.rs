//! The tests as an editor shows them: hints in the text, a list with each verdict, and coverage.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::Server;
use super::document::Document;
use super::requests::Reply;
use crate::report::Details;
use hackbuild_formats::asm;
use hackbuild_formats::asm::syntax::{Effect, Form};
use hackbuild_pipeline::Coverage;
use hackbuild_project::Test;
use hackbuild_project::verdict::{Judgement, Verdict};

/// From 1.
fn line_of_case(test: &Test) -> Option<u32> {
    let source = test.target.inputs().ok()?.own_source()?;
    Some(asm::read_case(&source.blob.text(), test.case?, test.profile, None)?.0)
}

impl Server {
    /// The tests that stand in the file at `path` or that run it, each with its present verdict.
    pub(super) fn tests_of(&self, path: &Path) -> Vec<(&Test, &Judgement)> {
        let Some(workspace) = self
            .workspace
            .as_ref()
            .filter(|workspace| workspace.has_caught_up())
        else {
            return Vec::new();
        };
        let Some(plan) = &workspace.plan else {
            return Vec::new();
        };
        let shown = plan.snapshot.project.shown(path);
        let is_about_it = |test: &&Test| {
            test.target.path == path
                || test
                    .target
                    .inputs()
                    .is_ok_and(|inputs| inputs.loaded().any(|program| program.path == shown))
        };
        plan.snapshot
            .tests
            .iter()
            .filter(is_about_it)
            .filter_map(|test| Some((test, workspace.verdicts.get(&test.id)?)))
            .collect()
    }

    /// A line gets one for the tests that stand on it, unless one of those has not passed.
    pub(super) fn inlay_hints(&self, document: &Document) -> Value {
        let statements = document
            .analysis()
            .map(|analysis| analysis.tree.statements)
            .unwrap_or_default();
        let is_assertion = |form: &Form| matches!(form, Form::Directive(directive) if matches!(directive.effect, Some(Effect::Assert)));
        let assertions: Vec<_> = statements
            .iter()
            .filter(|each| is_assertion(&each.form))
            .map(|each| each.line)
            .collect();
        let mut labels = BTreeMap::new();
        for (test, judgement) in self
            .tests_of(&document.path)
            .into_iter()
            .filter(|(_, found)| found.verdict != Verdict::Skip)
        {
            let is_own = test.target.path == document.path;
            let name = if is_own {
                ""
            } else {
                test.id.rsplit('/').next().unwrap_or_default()
            };
            let lines = match line_of_case(test) {
                Some(line) if is_own => vec![line],
                _ if is_own && !assertions.is_empty() => assertions.clone(),
                _ => vec![1],
            };
            let steps = judgement
                .steps
                .filter(|_| judgement.verdict == Verdict::Pass);
            for line in lines {
                let label = labels.entry((line, name)).or_insert(steps);
                *label = label.zip(steps).map(|(known, steps)| known.max(steps));
            }
        }
        let hint = |((line, name), steps): ((u32, &str), Option<u64>)| {
            let label = format!(
                "✓ {name}{}{} steps",
                if name.is_empty() { "" } else { ", " },
                steps?
            );
            Some(
                json!({"position": self.encoding.position(line, document.line(line), u32::MAX), "label": label, "paddingLeft": true}),
            )
        };
        labels.into_iter().filter_map(hint).collect()
    }

    /// Every test, with all that it takes to show it and to debug it.
    pub(super) fn tests(&self) -> Value {
        let Some((workspace, plan)) = self
            .workspace
            .as_ref()
            .and_then(|own| Some((own, own.plan.as_ref()?)))
        else {
            return json!([]);
        };
        let described = |test: &Test| {
            let judgement = workspace.verdicts.get(&test.id);
            let first = judgement
                .and_then(|judgement| judgement.problems.first())
                .filter(|first| first.is_error());
            let case = test
                .case
                .map(|index| format!("#{}", index + 1))
                .unwrap_or_default();
            json!({
                "id": test.id,
                "file": test.target.shown,
                "case": test.case.map(|index| &test.target.cases()[index]),
                "profile": test.profile.name(),
                "uri": self.uri_of(&test.target.path),
                "line": line_of_case(test).unwrap_or(1) - 1,
                "target": format!("{}{case}", test.target.path.display()),
                "verdict": judgement.map(|judgement| judgement.verdict),
                "steps": judgement.and_then(|judgement| judgement.steps),
                "report": judgement.map(|judgement| Details::default().whole(judgement)),
                "message": judgement.map(Judgement::in_brief),
                "location": first.and_then(|first| self.location_of(workspace, first)),
            })
        };
        plan.snapshot.tests.iter().map(described).collect()
    }

    /// Of the tests whose ids are given.
    pub(super) fn coverage(&self, parameters: &Value) -> Reply {
        let Some((workspace, plan)) = self
            .workspace
            .as_ref()
            .and_then(|own| Some((own, own.plan.clone()?)))
        else {
            return Reply::Now(json!([]));
        };
        let ids = parameters["tests"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let has_run = |id: &&str| {
            workspace
                .verdicts
                .get(*id)
                .is_some_and(|judgement| judgement.steps.is_some())
        };
        let positions: Vec<_> = ids
            .filter(has_run)
            .filter_map(|id| plan.position(id))
            .collect();
        let tests = positions
            .iter()
            .filter_map(|&position| plan.snapshot.tests[position].target.inputs().ok());
        let files = tests
            .flat_map(|inputs| inputs.loaded().chain(inputs.own_source()))
            .map(|source| &source.path);
        let uris: BTreeMap<_, _> = files
            .filter_map(|file| Some((file.clone(), self.uri_of(&workspace.file(file)?))))
            .collect();
        let session = workspace.views.clone();
        Reply::Later(Box::new(move || {
            let mut coverage = Coverage::default();
            for position in positions {
                let replayed = session.replay(&plan, position, |test| plan.planner.coverage(test));
                for part in replayed.map_err(|error| format!("{error:#}"))?.1 {
                    coverage.add(&part);
                }
            }
            let file = |(name, lines): (&String, &BTreeMap<u32, hackbuild_pipeline::LineCount>)| {
                let lines =
                    lines.iter().map(|(line, count)| json!({"line": line - 1, "runs": count.runs, "ways": count.ways}));
                Some(json!({"uri": uris.get(name)?, "lines": lines.collect::<Vec<_>>()}))
            };
            Ok(coverage.0.iter().filter_map(file).collect())
        }))
    }
}
