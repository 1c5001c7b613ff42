//! Tools that flood, hang or leave children behind while they are probed.

use std::time::Duration;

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

#[test]
fn a_tool_that_hangs_is_ended_by_its_limit_or_by_the_user() {
    struct Leaving;
    impl Progress for Leaving {
        fn note(&self, _: &str) {}
        fn process_started(&self) {}
        fn is_interrupted(&self) -> bool {
            true
        }
    }
    let failure = |timeout, progress: &dyn Progress| {
        process::run(Command::new("sleep").arg("600"), timeout, progress)
            .err()
            .unwrap()
            .to_string()
    };
    assert_eq!(
        failure(Duration::from_millis(1), &Log::default()),
        "`sleep 600` did not end within 1ms"
    );
    assert_eq!(
        failure(Duration::MAX, &Leaving),
        "`sleep 600` was interrupted"
    );
}

#[test]
fn a_stream_has_no_limit_on_its_size_and_fails_with_its_child() {
    let count = |script: &str| {
        let (mut command, mut count) = (Command::new("sh"), 0);
        command.args(["-c", script]);
        let read = |mut stream| {
            count = std::io::copy(&mut stream, &mut std::io::sink())?;
            Ok(())
        };
        process::stream(command, &Log::default(), read).map(|()| count)
    };
    assert_eq!(count("head -c 20000000 /dev/zero").unwrap(), 20_000_000);
    assert!(
        count("echo some; echo why >&2; exit 2")
            .unwrap_err()
            .to_string()
            .ends_with("(exit status: 2)\nwhy")
    );
}
