//! Tests of tools that print without end or leave child processes behind while they are probed.

use super::*;

#[test]
fn a_compiler_that_never_stops_printing_is_refused() {
    let mut sandbox = Sandbox::with_own_sail();
    sandbox.set("CC", sandbox.script("cc", "#!/bin/sh\nexec yes\n"));
    let failure = sandbox.failure();
    assert!(
        failure.contains("does not work") && failure.contains("more than the limit of 16 MiB"),
        "{failure}"
    );
}

#[test]
fn a_child_that_a_wrapper_leaves_behind_is_not_waited_for() {
    let mut sandbox = Sandbox::with_own_sail();
    sandbox.set("CC", sandbox.script("cc", &cc_wrapper("sleep 600 &")));
    assert_eq!(sandbox.resolve().cc.tool.version, REAL.cc.tool.version);
}
