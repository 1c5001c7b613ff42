//! TLS, tokens, and servers that only a checkout names.

use tonic::Status;

use super::fake::Fake;
use super::{expect_no_warning, expect_one_warning, passes, user};
use crate::support::{Project, tree};

const SECRET: &str = "made-up-secret";

#[test]
fn tls_needs_a_certificate_that_the_user_trusts() {
    let ((fake, certificate), project) = (Fake::start_with_tls(), user());
    expect_one_warning(
        &passes(&project, &["--remote-cache", &fake.url]),
        "certificate",
    );
    assert!(fake.state().calls.is_empty());

    let project = user();
    project.write("ca.pem", certificate);
    expect_no_warning(&passes(
        &project,
        &["--remote-cache", &fake.url, "--remote-ca", "ca.pem"],
    ));
    assert_eq!(fake.state().results.len(), 3);
}

#[test]
fn a_token_goes_with_every_request_and_nowhere_else() {
    let (fake, mut project) = (Fake::start(), user());
    project
        .environment
        .insert("HACKBUILD_REMOTE_TOKEN", format!("{SECRET}-1").into());
    project.environment.insert(
        "HACKBUILD_REMOTE_HEADERS",
        format!("x-key={SECRET}-2, x-team=blue-team").into(),
    );
    project.environment.insert("RUST_LOG", "trace".into());
    for verbosity in [&["-vv"][..], &[]] {
        fake.state().errors = vec![(
            "UpdateActionResult",
            Status::permission_denied(format!("{SECRET}-1 may not")),
        )];
        project.write(
            "programs/one.asm",
            crate::support::storing(verbosity.len() as u32),
        );
        let report = passes(
            &project,
            &[
                &["--remote-cache", &fake.url, "--trace", "trace.json"],
                verbosity,
            ]
            .concat(),
        );
        expect_one_warning(&report, "cannot store a result: [hidden] may not");
        let files = tree(&project.outside)
            .into_values()
            .chain(fake.state().blobs.values().cloned().collect::<Vec<_>>());
        for bytes in files.chain([report.stdout.clone().into(), report.stderr.clone().into()]) {
            assert!(!String::from_utf8_lossy(&bytes).contains(SECRET));
        }
    }
    let state = fake.state();
    assert_eq!(
        (
            state.count("UpdateActionResult"),
            state.count("GetActionResult")
        ),
        (2, 6)
    );
    for (_, headers) in &state.calls {
        assert_eq!(
            headers.get("authorization").unwrap(),
            &format!("Bearer {SECRET}-1")
        );
        assert_eq!(headers.get("x-key").unwrap(), &format!("{SECRET}-2"));
    }
}

#[test]
fn a_server_that_only_the_checkout_names_is_unused_until_allowed() {
    let fake = Fake::start();
    fake.state().instance = "class/2".into();
    fake.state().batch_limit = 2000;
    let allowing = |allowed: &str| {
        let mut project = user();
        project.write(
            "hackbuild.toml",
            format!("[remote]\ncache = {:?}\ninstance = \"class/2\"\n", fake.url),
        );
        project
            .environment
            .insert("HACKBUILD_REMOTE_TOKEN", SECRET.into());
        project
            .environment
            .insert("HACKBUILD_REMOTE_ALLOW", allowed.into());
        passes(&project, &[])
    };
    let entry = format!("{}/class/2", fake.url);
    for allowed in ["", &format!("{}/class/1", fake.url)] {
        expect_one_warning(
            &allowing(allowed),
            &format!("set HACKBUILD_REMOTE_ALLOW={entry}"),
        );
        assert!(fake.state().calls.is_empty());
    }
    expect_no_warning(&allowing(&entry));
    assert_eq!(fake.state().results.len(), 3);
}

#[test]
fn a_bad_setting_is_wrong_usage_and_repeats_no_secret() {
    let (fake, mut project) = (Fake::start(), Project::cold());
    project.write("programs/one.asm", crate::support::storing(1));
    project
        .environment
        .insert("HACKBUILD_REMOTE_HEADERS", SECRET.into());
    let with_password = fake.url.replace("//", &format!("//me:{SECRET}@"));
    for (url, words) in [
        (&with_password, "cannot hold credentials"),
        (&fake.url, "NAME=VALUE"),
    ] {
        let run = project.run(&["test", "--remote-cache", url]);
        assert!(
            !run.expect_status(2)
                .expect_text(words)
                .stderr
                .contains(SECRET)
        );
    }
}
