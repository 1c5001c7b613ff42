//! The rounds that stop short of running anything: `check` and `assemble`.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::trial::settled;
use super::{Haste, Round, Session, Snapshot};
use crate::graph::{self, Evaluation, in_parallel};
use crate::hack::profile::Profile;
use crate::project::Test;
use crate::report::{Event, Tally};
use crate::stages::{self, Tested, Walk};
use crate::verdict::Engine;

/// Each profile's model alone, then each of the snapshot's conformance tests.
fn checks<'a>(snapshot: &'a Snapshot, profiles: &[Profile]) -> Vec<(String, Profile, Option<&'a Test>)> {
    let models = profiles.iter().map(|&profile| (format!("{profile}/model"), profile, None));
    models.chain(snapshot.tests.iter().map(|test| (test.id.clone(), test.profile, Some(test)))).collect()
}

impl Session {
    pub fn begin_check(&self, snapshot: &Snapshot, profiles: &[Profile]) -> Arc<Tally> {
        self.begin_with(
            snapshot,
            checks(snapshot, profiles).into_iter().map(|(name, ..)| (name, Engine::Driver)).collect(),
        )
    }
}

impl Round<'_> {
    pub fn check(&self, profiles: &[Profile]) -> anyhow::Result<()> {
        let checks: Vec<_> = checks(self.snapshot, profiles).into_iter().enumerate().collect();
        let observer = |test: &str, evaluation: &Evaluation| self.observe(test, evaluation);
        self.with_workshop(self.mode(), Haste::Thorough, &observer, |shop| {
            in_parallel(&checks, self.workers(), |(position, (name, profile, test))| {
                let (walk, started) = (Walk::new(shop.engine, &observer, name), Instant::now());
                self.tally.emit(&[Event::Started { test: name }]);
                if let Some(tested) = settled(stages::type_check(&walk, shop, *profile, *test).map(Tested::from)) {
                    self.tally.decide(
                        *position,
                        &tested.judgement,
                        Engine::Driver,
                        walk.was_cached(),
                        started.elapsed(),
                    );
                }
            })
        })
    }

    /// Writes each image to `file`, or else publishes it.
    pub fn assemble(&self, file: Option<&Path>, plain: bool) -> anyhow::Result<()> {
        self.publisher.recover()?;
        let engine = graph::Engine::new(&self.store, self.mode(), &self.tally.cancel);
        let observer = |test: &str, evaluation: &Evaluation| self.observe(test, evaluation);
        for (position, test) in self.snapshot.tests.iter().enumerate() {
            let (walk, started) = (Walk::new(&engine, &observer, &test.id), Instant::now());
            let Some(tested) = settled(stages::image_closure(&walk, test, &self.session.settings.options, plain))
            else {
                break;
            };
            let path = match (&tested.closure, file) {
                (Some(closure), Some(file)) => fs_err::write(file, closure.files[0].blob.bytes()).map(|()| None)?,
                // A whole closure with this very image is worth more than the image alone.
                (Some(closure), None) if !self.publisher.has(&closure.folder, &closure.files[0]) => {
                    self.publish(&test.id, closure).and_then(|(_, path)| path)
                }
                _ => None,
            };
            self.tally.decide(position, &tested.judgement, Engine::Driver, walk.was_cached(), started.elapsed());
            if let Some(path) = &path {
                self.tally.emit(&[Event::Published { test: &test.id, path }]);
            }
        }
        Ok(())
    }
}
