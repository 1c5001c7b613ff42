//! Publishes or writes the files that a test made, and shows what the test printed.

use std::io::Write;

use hackbuild_engine::publish::{BUILD, Closure, Receipt};
use hackbuild_pipeline::Tested;

use super::Round;
use super::evaluate::TestJob;
use crate::plan::Goal;
use crate::report::Event;
use crate::session::Delivery;

/// What has been published for one test so far.
#[derive(Default)]
pub(super) struct Delivered {
    pub receipts: Vec<Receipt>,
    /// The folders to which anything was written.
    pub paths: Vec<String>,
    pub has_failed: bool,
}

impl Round<'_> {
    pub(super) fn deliver(
        &self,
        job: &TestJob,
        tested: &Tested,
        delivered: &mut Delivered,
    ) -> anyhow::Result<()> {
        let delivery = &self.session.settings.delivery;
        if matches!(delivery, Delivery::Show) && !tested.output.is_empty() {
            self.tally.emit(&[Event::Output {
                test: job.test.name(),
                text: &tested.output,
            }]);
        }
        let Some(closure) = &tested.closure else {
            return Ok(());
        };
        let image = &closure.files[0];
        let is_image_alone = matches!(self.plan.options.goal, Goal::Image { .. });
        let path = match delivery {
            Delivery::ImageTo(file) => {
                file.write(image.blob.bytes())?;
                self.plan.snapshot.project.shown(file.path())
            }
            Delivery::ImageToStdout => return Ok(std::io::stdout().write_all(image.blob.bytes())?),
            _ => {
                // If a full build has already published this same image, `assemble` must not
                // replace all the files of that build with the image alone.
                if !is_image_alone || !self.publisher.has(&closure.folder, image) {
                    self.publish(job.test.name(), closure, delivered);
                }
                format!("{BUILD}/{}/{}", closure.folder, image.name)
            }
        };
        if is_image_alone && !delivered.has_failed {
            self.tally.emit(&[Event::Wrote { path: &path }]);
        }
        Ok(())
    }

    /// Writes `closure`, the set of files that were built from one program, to `.build`, unless the
    /// session does not publish.
    pub(super) fn publish(&self, test: &str, closure: &Closure, delivered: &mut Delivered) {
        if !self.session.settings.mode.publishes() {
            return;
        }
        let _publishing = self.session.publishing.lock();
        // If this round has been superseded, a newer round may have published the test already.
        if self.tally.is_closed() {
            delivered.has_failed = true;
            return;
        }
        let mut receipts = delivered.receipts.iter();
        if receipts.any(|receipt| receipt.folder == closure.folder) {
            return;
        }
        match self.publisher.publish(closure) {
            Ok((receipt, was_written)) => {
                delivered.receipts.push(receipt);
                if was_written {
                    delivered.paths.push(format!("{BUILD}/{}", closure.folder));
                }
            }
            Err(error) => {
                self.tally.fault(&format!("cannot publish {test}: {error}"));
                delivered.has_failed = true;
            }
        }
    }
}
