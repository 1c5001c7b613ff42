//! A failed test gets one more node, which explains it. Whatever becomes of that node, the verdict stays.

use super::evaluate::{Evaluated, Traced, Value};
use hackbuild_engine::graph::Fault;
use hackbuild_pipeline::stages::Stopped;

/// The result of a test, from its `failure` and the result of the node that was to explain it.
#[expect(clippy::result_large_err)]
pub(super) fn explained(mut failure: Value, cause: Evaluated) -> Evaluated {
    match cause {
        Ok(Traced { value, trace }) => {
            failure.value = value;
            failure.trace.is_pure &= trace.is_pure;
            failure.trace.nodes.extend(trace.nodes);
        }
        Err(stopped) if matches!(stopped.value, Stopped::Fault(Fault::Cancelled)) => return Err(stopped),
        // It is not remembered without its cause, so the next round tries again.
        Err(_) => failure.trace.is_pure = false,
    }
    Ok(failure)
}
