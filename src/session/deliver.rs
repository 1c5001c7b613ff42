//! What becomes of what a test made: its files are published or written, and its output is shown.

use std::io::Write;

use super::round::TestJob;
use super::{Delivery, Round};
use crate::plan::Goal;
use crate::report::Event;
use hackbuild_pipeline::Tested;
use hackbuild_pipeline::publish::{BUILD, Closure, Receipt};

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
                // A whole closure with this very image is worth more than the image alone.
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

    pub(super) fn publish(&self, test: &str, closure: &Closure, delivered: &mut Delivered) {
        if !self.session.settings.mode.publishes() {
            return;
        }
        let _publishing = self.session.publishing.lock();
        // A newer round may have published this test already.
        if self.tally.is_closed() {
            delivered.has_failed = true;
        } else if delivered
            .receipts
            .iter()
            .all(|known| known.folder != closure.folder)
        {
            match self.publisher.publish(closure) {
                Ok((receipt, is_written)) => {
                    delivered.receipts.push(receipt);
                    delivered
                        .paths
                        .extend(is_written.then(|| format!("{BUILD}/{}", closure.folder)));
                }
                Err(error) => {
                    self.tally.fault(&format!("cannot publish {test}: {error}"));
                    delivered.has_failed = true;
                }
            }
        }
    }
}
