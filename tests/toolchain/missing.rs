//! Tests of what the user is told when a tool is missing.

use hackbuild_toolchain::{advice, show};

use super::*;

#[test]
fn a_missing_compiler_is_reported_before_any_download() {
    let mut sandbox = Sandbox::with_archive("");
    sandbox.set("PATH", sandbox.path("bin"));
    sandbox.script("bin/sail", &wrapper("", &REAL.sail.launcher, &[]));
    assert!(sandbox.failure().ends_with(&advice::install(advice::CC)));

    let statuses = show(&sandbox.environment(), &sandbox.log);
    assert_eq!(
        statuses
            .iter()
            .map(|status| &status.name)
            .collect::<Vec<_>>(),
        ["sail", "z3", "cc", "gmp"]
    );
    assert!(
        statuses
            .iter()
            .all(|status| status.problem.is_some() && status.path.is_none()),
        "{statuses:?}"
    );
    assert!(!sandbox.path("home").exists());
}

#[test]
fn missing_gmp_is_told_from_a_broken_compiler() {
    let mut sandbox = Sandbox::with_own_sail();
    let without_gmp =
        r#"for word; do shift; [ "$word" = -lgmp ] && word=-labsent; set -- "$@" "$word"; done"#;
    sandbox.set("CC", sandbox.script("cc", &cc_wrapper(without_gmp)));
    assert!(sandbox.failure().contains(&advice::install(advice::GMP)));
    let problems: Vec<_> = show(&sandbox.environment(), &sandbox.log)
        .iter()
        .map(|tool| tool.problem.is_some())
        .collect();
    assert_eq!(problems, [false, false, false, true]);

    sandbox.script("cc", &cc_wrapper("[ $1 = --version ] || exit 1"));
    assert!(sandbox.failure().contains("does not work"));
}

#[test]
fn show_describes_a_working_toolchain_from_its_probes() {
    let toolchain = &*REAL;
    let log = Log::default();
    let statuses = show(&real_environment(), &log);
    for status in &statuses {
        let is_known =
            status.path.as_ref().is_some_and(|path| path.exists()) && status.version.is_some();
        assert!(
            is_known && status.identity.is_some() && status.problem.is_none(),
            "{status:?}"
        );
    }
    assert_eq!(
        [statuses[0].identity, statuses[2].identity],
        identities(toolchain).map(Some)
    );
    assert!(
        statuses[0]
            .library
            .as_ref()
            .unwrap()
            .join("prelude.sail")
            .is_file()
    );
}
