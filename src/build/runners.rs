//! Keeps each runner's digest in the ledger, so that the verdict on an edited script does not wait for the index.

use super::Round;
use crate::digest::Digest;
use crate::graph::Key;
use crate::hack::profile::Profile;
use crate::stages::Workshop;
use crate::store::{Ledger, Page};

fn page_name(profile: Profile) -> String {
    format!("({profile} runner)")
}

impl Round<'_> {
    /// Hands the session the runners that the ledger knows. Returns the profile and key of each other one.
    pub(super) fn recall_runners(&self, shop: &Workshop, ledger: &Ledger) -> Vec<(Profile, Key)> {
        let mut unknown: Vec<_> =
            Profile::ALL.into_iter().filter_map(|profile| Some((profile, shop.runner_key(profile).ok()?))).collect();
        unknown.retain(|&(profile, key)| {
            let page = ledger.get::<Digest>(&page_name(profile), key).filter(|_| !self.session.settings.force);
            let runner = page.and_then(|page| self.store.read_blob(page.summary));
            runner.map(|runner| self.session.runners.keep(profile, key, runner)).is_none()
        });
        unknown
    }

    /// Notes those of `runners` that have been made since. Their nodes are among the ledger's shared ones.
    pub(super) fn remember_runners(&self, runners: &[(Profile, Key)], ledger: &Ledger) {
        for &(profile, key) in runners {
            if let Some(runner) = self.session.runners.get(profile, key) {
                ledger.put(&page_name(profile), &Page { key, nodes: Vec::new(), summary: runner.digest() });
            }
        }
    }
}
