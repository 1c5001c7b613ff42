//! Tests a user's syntax analyzer, by comparing its XML with the file that the course expects.

use std::sync::Arc;

use hackbuild_engine::graph::{Outcome, SourceName, Stage};
use hackbuild_formats::jack::{XmlDifference, compare_xml};
use hackbuild_project::{ParseTreeFiles, Source};
use serde::{Deserialize, Serialize};

use crate::encoding::{decode, encode};
use crate::environment::{Context, Environment, Handle, StageInfo};
use crate::frontend::{self, Generated};
use crate::kinds::{COMPARE_STAGE, TestContext};
use crate::result::{Failure, Location, Stopped, TestResult, Tested};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParseTreeFailure {
    /// The path of the expected file.
    pub expected: String,
    /// The line of the Jack class that the analyzer had reached.
    pub location: Location,
    /// The first difference, with the path of the analyzer's file. This is `None` if the analyzer
    /// wrote no file of the expected name.
    pub difference: Option<(XmlDifference, String)>,
}

pub fn plan(test: &TestContext, files: &ParseTreeFiles) -> Handle<Tested> {
    let generated = frontend::plan(test, &files.translation);
    Handle::new(&test.owner, CompareXml(files.expected.clone()), generated)
}

/// Compares the analyzer's result with this expected file.
#[derive(Serialize)]
struct CompareXml(Source);

#[derive(Serialize)]
struct Comparison<'a> {
    expected: &'a Source,
    found: &'a Source,
    class: &'a Source,
}

impl Stage<Environment> for CompareXml {
    type Inputs = Handle<Generated>;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        COMPARE_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        vec![SourceName::same(&self.0.path)]
    }

    fn run(&self, generated: Arc<Generated>, context: &Context) -> Result<Tested, Stopped> {
        let expected = &self.0;
        let class = &generated.sources[0];
        let mut difference = None;
        if let Some(found) = generated
            .files
            .iter()
            .find(|file| file.stem() == expected.stem())
        {
            let comparison = Comparison {
                expected,
                found,
                class,
            };
            let outcome = context.compute(&comparison, |files, _| {
                let [expected, found, class] =
                    [files.expected, files.found, files.class].map(|file| file.blob.text());
                let difference = encode(&compare_xml(&expected, &found, &class));
                Ok(Outcome::new(0, [("difference", difference)]))
            })?;
            match decode::<Option<XmlDifference>>(outcome.output("difference")?)? {
                Some(first) => difference = Some((first, found.path.clone())),
                None => {
                    return Ok(TestResult::passed(Vec::from_iter(found.encoding_warning())).into());
                }
            }
        }
        let line = difference.as_ref().and_then(|(first, _)| first.source_line);
        let failure = ParseTreeFailure {
            expected: expected.path.clone(),
            location: Location::of_line(class, line.unwrap_or(1)),
            difference,
        };
        let mut result = TestResult::from(Failure::ParseTree(failure.into()));
        result.facts_mut().provenance = generated.provenance.clone();
        Ok(result.into())
    }
}
