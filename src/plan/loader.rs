//! Reads the files of the tests that a plan asks for.

use std::sync::Arc;

use hackbuild_project::{Test, TestSpec};

/// Turns tests into [`TestSpec`]s. In both methods, `tests` are all the tests of the plan's
/// snapshot, and the other arguments are indices into `tests`.
pub trait TestLoader: Send + Sync {
    /// Returns whether two tests read the same files, and so should be loaded in one batch.
    fn share_files(&self, tests: &[Test], first: usize, second: usize) -> bool;

    /// Returns one spec for each index in `batch`. All the tests of the batch share their files.
    fn load(&self, tests: &[Test], batch: &[usize]) -> Vec<TestSpec>;
}

/// Loads each test from the project's own files.
pub(super) struct ProjectLoader;

impl TestLoader for ProjectLoader {
    fn share_files(&self, tests: &[Test], first: usize, second: usize) -> bool {
        Arc::ptr_eq(&tests[first].target, &tests[second].target)
    }

    fn load(&self, tests: &[Test], batch: &[usize]) -> Vec<TestSpec> {
        // A target keeps what it has loaded. Loading a copy lets the files be freed with the specs,
        // and not only with the snapshot.
        let target = Arc::new(tests[batch[0]].target.afresh());
        let mut specs = Vec::with_capacity(batch.len());
        for &index in batch {
            let test = Test {
                target: target.clone(),
                ..tests[index].clone()
            };
            specs.push(test.load());
        }
        specs
    }
}
