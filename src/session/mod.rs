//! Runs the tests of a [`Plan`](crate::plan::Plan), either once or after every save.
//!
//! A [`Session`] owns what lasts for a whole command: the cache, the tools and the evaluator. Its
//! [`Mode`] says what the command needs of it. A [`Round`] gives each test of one plan a verdict.
//! `hackbuild test` runs one round. `hackbuild watch` and the language server run an
//! [`EventLoop`], which starts a round after each change.
//!
//! # How a save becomes a verdict
//!
//! 1. The operating system reports a file event, or an editor sends the text of a buffer. Either
//!    arrives at the event loop as a [`Message`], and is passed to the [`follow::Follower`].
//! 2. The follower waits until the save is complete. It knows which paths each test looked up, so
//!    it reads only the affected tests again, and returns a new snapshot of the project.
//! 3. The dispatcher (`event_loop/dispatcher.rs`) plans those tests again. Planning turns a test
//!    into a graph of nodes, and a node's id covers all of its inputs. A test is therefore *stale*
//!    if it is new or if the id of its last node has changed. A request to rerun makes every test
//!    stale, and a change to a frontend's installed programs makes every test with a frontend
//!    stale. (A *frontend* is a user's own tool that generates the program under test.) If nothing
//!    has changed, no round starts.
//! 4. The event loop closes the report of the previous round, and starts a new round on its own
//!    thread. Unfinished nodes that the new plan also contains keep running. The rest are
//!    cancelled.
//! 5. The round (`round/mod.rs`) first runs the stale tests on the *runner*, a precompiled copy of
//!    the Sail model that answers in milliseconds. For a script or a case, that verdict is final.
//!    For a program, the verdict is provisional until the *full build*, which compiles the program
//!    with Sail and the C compiler, confirms it. With `--quick`, or if those tools are unavailable
//!    and the runner is built in, the runner's verdict is final for a program too. Conformance
//!    tests, proofs and tests whose model has just been edited skip this step.
//! 6. The round then goes through every test that has no final verdict yet. A test whose record in
//!    the verdict cache is still valid (`records.rs`) gets the recorded result. Each other test is
//!    requested from the evaluator, which runs only those nodes that are not in the node cache.
//! 7. As each result arrives (`round/conclude.rs`), the round publishes the test's files in
//!    `.build` and reports the verdict to the [`Tally`](crate::report::Tally). The tally counts
//!    each test exactly once, and passes events on to the terminal, to JSON or to the editor. The
//!    results that may be cached are written to the verdict cache when the round ends.
//!
//! `hackbuild test` takes its own snapshot and plan, and then performs steps 6 and 7.
//!
//! Three things use a session without running a round. A dry run (`dry_run.rs`) tells what a round
//! would do, a replay (`replay.rs`) runs one test for an editor or a debugger, and trials
//! (`trials.rs`) find out how a user's tool is built and called.

mod dry_run;
mod event_loop;
pub mod follow;
mod history;
mod records;
mod replay;
mod round;
mod settings;
mod state;
#[cfg(test)]
mod tests;
mod trials;
mod workers;

pub use dry_run::{DryRun, NodeState, PlannedNode};
pub use event_loop::{EventLoop, Message};
pub use hackbuild_pipeline::ProgramFinder;
pub use round::{Round, interrupt};
pub use settings::{DEFAULT_TIMEOUT, Delivery, Mode, Settings, Views};
pub use state::Session;
pub use trials::Trials;
