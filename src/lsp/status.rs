//! Sends the status of the tests to the client, whenever that status changes.

use gen_lsp_types::InlayHintRefreshRequest;
use lsp_server::Notification;

use super::Server;
use super::protocol::{self, Status, TestChanges};
use super::workspace::Workspace;
use crate::report::Summary;

impl Server {
    /// Nothing is sent until every workspace knows which verdicts are outdated, so that an outdated
    /// pass is never counted.
    pub(super) fn publish_status(&mut self) {
        if self.workspaces.is_empty() || !self.workspaces.iter().all(Workspace::has_caught_up) {
            return;
        }
        let is_changed =
            |workspace: &Workspace| workspace.has_new_list || !workspace.changed_tests.is_empty();
        if self.workspaces.iter().any(is_changed) {
            self.publish_test_changes();
            if self.can_refresh_inlay_hints {
                self.request::<InlayHintRefreshRequest>(());
            }
        }
        let status = self.status();
        if self.last_status.as_ref() != Some(&status) {
            self.send(Notification::new(protocol::STATUS.to_owned(), &status));
            self.last_status = Some(status);
        }
    }

    fn publish_test_changes(&mut self) {
        if self.wants_test_changes {
            let all = self
                .workspaces
                .iter()
                .any(|workspace| workspace.has_new_list);
            let tests =
                self.test_items(|workspace, id| all || workspace.changed_tests.contains(id));
            self.send(Notification::new(
                protocol::TESTS_CHANGED.to_owned(),
                TestChanges { tests, all },
            ));
        }
        for workspace in &mut self.workspaces {
            workspace.changed_tests.clear();
            workspace.has_new_list = false;
        }
    }

    fn status(&self) -> Status {
        let workspaces = || self.workspaces.iter();
        let mut summary = Summary::default();
        workspaces().for_each(|workspace| summary.add(&workspace.summary()));
        let verdicts = || workspaces().flat_map(|workspace| workspace.verdicts.values());
        let running = summary.expected.saturating_sub(verdicts().count());
        let error = workspaces().find_map(|workspace| workspace.error.clone());
        let is_loaded = workspaces().any(|workspace| workspace.plan.is_some());
        let text = match &error {
            Some(error) if !is_loaded => error.clone(),
            None if !is_loaded => "loading".into(),
            _ if running > 0 => format!("{running} running, {summary}"),
            _ => summary.to_string(),
        };
        Status {
            text,
            summary: is_loaded.then_some(summary),
            running,
            not_begun: verdicts()
                .filter(|described| described.not_begun.is_some())
                .count(),
            finished: workspaces().all(Workspace::is_settled),
            error,
            notes: workspaces()
                .flat_map(|workspace| workspace.notes.clone())
                .collect(),
        }
    }
}
