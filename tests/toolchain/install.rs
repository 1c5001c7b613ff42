//! Tests of installing from archives, which are served on the loopback interface or read from disk.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::thread;

use sha2::{Digest as _, Sha256};

use super::*;

const SIX: &str =
    "default Order dec\n$include <prelude.sail>\nfunction main() -> unit = print_int(\"\", 6)\n";

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/sail.tar.gz", listener.local_addr().unwrap());
    (listener, url)
}

/// Answers one request with the first `sent` bytes of `body`.
fn answer(listener: &TcpListener, body: &[u8], sent: usize) -> TcpStream {
    let (mut stream, _) = listener.accept().unwrap();
    BufReader::new(&stream)
        .lines()
        .find(|line| line.as_ref().unwrap().is_empty());
    write!(
        stream,
        "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )
    .unwrap();
    stream.write_all(&body[..sent]).unwrap();
    stream
}

/// Serves `body` for a single request, and returns the URL.
fn serve(body: &[u8]) -> String {
    let ((listener, url), body) = (listen(), body.to_vec());
    thread::spawn(move || answer(&listener, &body, body.len()));
    url
}

fn checked(url: &str, content: &[u8]) -> String {
    Sha256::digest(content)
        .iter()
        .fold(format!("{url}#sha256="), |text, byte| {
            format!("{text}{byte:02x}")
        })
}

#[test]
fn the_pinned_archive_installs_and_builds_a_program() {
    let sandbox = Sandbox::new();
    let bytes = archive("");
    let official = checked(&serve(&bytes), &bytes);
    let environment = sandbox
        .environment()
        .with_official_archive(Some(&official))
        .unwrap();
    let toolchain = Toolchain::resolve(&environment, SAIL, &sandbox.log).unwrap();
    assert_eq!(
        sandbox.installed(),
        ["install.lock", "probes", "sail-official"]
    );
    assert_eq!(identities(&sandbox.resolve_warm()), identities(&toolchain));
    assert!(sys::is_executable(
        &sandbox
            .path("home/sail-official/bin/z3")
            .metadata()
            .unwrap()
    ));
    assert!(toolchain.sail.tool.file("lib/isabelle/ROOT").is_none());

    fs_err::write(sandbox.path("six.sail"), SIX).unwrap();
    sandbox.run(&toolchain.sail.tool, &["six.sail", "-c", "-o", "six"]);
    let mut args = vec!["-I.", "-o", "six", "six.c"];
    for name in &toolchain.sail.runtime {
        fs_err::write(
            sandbox.path(name),
            toolchain.sail.runtime_file(name).unwrap().bytes(),
        )
        .unwrap();
        args.extend(name.ends_with(".c").then_some(name.as_str()));
    }
    args.push("-lgmp");
    args.extend(toolchain.cc.gold.then_some("-fuse-ld=gold"));
    sandbox.run(&toolchain.cc.tool, &args);
    assert_eq!(
        sandbox.output(&mut Command::new(sandbox.path("six"))),
        "6\n"
    );
}

#[test]
fn a_wrong_checksum_installs_nothing() {
    let mut sandbox = Sandbox::new();
    sandbox.set(
        "HACKBUILD_SAIL_SOURCE",
        checked(&serve(&archive("")), b"something else"),
    );
    assert!(sandbox.failure().contains("not the expected"));
    assert_eq!(sandbox.installed(), ["install.lock"]);
    assert_eq!(sandbox.log.processes.load(Ordering::Relaxed), 0);
}

#[test]
fn a_sail_that_fails_its_trial_is_refused() {
    for (sabotage, reason) in [
        ("echo 'Sail 0.19.1 (old)'; exit", "this is Sail 0.19.1"),
        ("echo 'Sail 0.21.0 (new)'; exit", "this is Sail 0.21.0"),
        ("[ $1 = --version ] || exit 1", "cannot compile"),
        ("case \" $* \" in *' -O '*) exit 1;; esac", "cannot compile"),
        ("[ $1 = --version ] || exit 0", "wrote no C"),
    ] {
        let sandbox = Sandbox::with_archive(sabotage);
        let failure = sandbox.failure();
        assert!(failure.contains(reason), "{failure}");
        assert_eq!(sandbox.installed(), ["install.lock"]);
    }
}

#[test]
fn two_first_runs_install_once() {
    let mut sandbox = Sandbox::new();
    sandbox.set("HACKBUILD_SAIL_SOURCE", serve(&archive("")));
    let [first, second] = thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| sandbox.resolve()))
            .map(|run| identities(&run.join().unwrap()))
    });
    assert_eq!(first, second);
    assert_eq!(
        (
            sandbox.log.count("installed Sail"),
            sandbox.log.count("unchecked")
        ),
        (1, 1)
    );
    sandbox.set("HACKBUILD_SAIL_SOURCE", "");
    assert_eq!(identities(&sandbox.resolve_warm()), first);
}

#[test]
fn a_killed_install_is_swept_and_redone() {
    const AS_CHILD: &str = "HACKBUILD_TEST_INSTALLER";
    if std::env::var_os(AS_CHILD).is_some() {
        Toolchain::resolve(&Environment::from_env().unwrap(), SAIL, &Log::default()).unwrap();
        panic!("the download should have stalled");
    }
    let (mut sandbox, bytes, (listener, url)) = (Sandbox::new(), archive(""), listen());
    sandbox.set("HACKBUILD_SAIL_SOURCE", url);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", thread::current().name().unwrap()])
        .stdout(Stdio::null());
    let mut child = command
        .env_clear()
        .envs(&sandbox.variables)
        .env(AS_CHILD, "1")
        .spawn()
        .unwrap();
    let (asked, stalled) = std::sync::mpsc::channel();
    thread::spawn(move || {
        asked
            .send(answer(&listener, &bytes, bytes.len() / 2))
            .unwrap();
        // The second attempt loses its connection, and the third gets everything.
        answer(&listener, &bytes, bytes.len() / 2);
        answer(&listener, &bytes, bytes.len());
    });
    let connection = stalled.recv_timeout(std::time::Duration::from_secs(60));
    child.kill().unwrap();
    child.wait().unwrap();
    connection.expect("the child never asked for the archive");
    assert_eq!(sandbox.installed(), ["install.lock", "install.staging"]);

    assert!(sandbox.failure().contains("cannot fetch"));
    assert_eq!(sandbox.installed(), ["install.lock"]);
    assert_eq!(sandbox.resolve().sail.tool.version, REAL.sail.tool.version);
    assert_eq!(
        sandbox.installed(),
        ["install.lock", "probes", "sail-archive"]
    );
}

#[test]
fn a_moved_install_keeps_its_identity_and_its_launcher_works() {
    let mut sandbox = Sandbox::with_archive("");
    let before = sandbox.resolve();
    fs_err::remove_file(sandbox.path("sail.tar.gz")).unwrap();
    fs_err::rename(sandbox.path("home"), sandbox.path("moved")).unwrap();
    sandbox.set("HACKBUILD_TOOLCHAIN_DIR", sandbox.path("moved"));
    // A file in place of the folder makes it unwritable, even for root.
    fs_err::remove_dir_all(sandbox.path("moved/probes")).unwrap();
    fs_err::write(sandbox.path("moved/probes"), "").unwrap();
    let after = sandbox.resolve();
    assert!(!before.is_current());
    assert_eq!(identities(&after), identities(&before));
    sandbox.resolve_warm();

    fs_err::write(sandbox.path("six.sail"), SIX).unwrap();
    sandbox.output(
        Command::new(&after.sail.launcher)
            .args(["six.sail", "-c", "-o", "six"])
            .env_clear(),
    );
    assert!(sandbox.path("six.c").is_file());
}
