//! The system calls that the C library rarely makes, each of which is made here by its number.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::*;

/// Returns Python that defines `call`, and a variable for each of the named system calls. `call`
/// returns 0 or the error.
macro_rules! with_calls {
    ($($name:ident)*) => {
        String::from("\
def call(number, *arguments):
    convert = lambda each: each.encode() if type(each) is str else ctypes.c_long(each) if type(each) is int else each
    result = ctypes.CDLL(None, use_errno=True).syscall(*map(convert, [number, *arguments]))
    return ctypes.get_errno() if result < 0 else 0
HERE, buffer = -100, ctypes.create_string_buffer(256)
") $(+ &format!("{} = {}\n", stringify!($name), libc::$name))*
    };
}

#[test]
fn no_call_tells_a_closed_file_from_a_missing_file() {
    let Some(mut project) = confined() else {
        return;
    };
    let present = project.outside.join("present");
    project.write(&present, "precious");
    let before = fs::metadata(&present).unwrap().ctime_nsec();
    let code = with_calls!(
        SYS_open SYS_stat SYS_lstat SYS_faccessat SYS_execveat SYS_readlinkat SYS_unlinkat
        SYS_lgetxattr SYS_llistxattr SYS_linkat SYS_renameat SYS_renameat2 SYS_mkdirat SYS_symlinkat
        SYS_symlink SYS_fchmodat SYS_fchownat SYS_truncate SYS_setxattr SYS_lsetxattr SYS_lremovexattr
        SYS_creat SYS_chmod SYS_utime SYS_futimesat
    ) + &format!(
        "\
open('own', 'w')
for path in [{present:?}, {present:?} + '-missing']:
    for arguments in [
        (SYS_open, path, 0), (SYS_stat, path, buffer), (SYS_lstat, path, buffer), (SYS_faccessat, HERE, path, 0),
        (SYS_execveat, HERE, path, 0, 0, 0), (SYS_readlinkat, HERE, path, buffer, 9), (SYS_unlinkat, HERE, path, 0),
        (SYS_lgetxattr, path, 'user.a', buffer, 9), (SYS_llistxattr, path, buffer, 9),
        (SYS_linkat, HERE, path, HERE, 'new', 0), (SYS_renameat, HERE, path, HERE, 'new'),
        (SYS_renameat2, HERE, path, HERE, 'new', 0),
    ]: assert call(*arguments) == errno.ENOENT, arguments
    for arguments in [
        (SYS_mkdirat, HERE, path, 0), (SYS_symlinkat, 'own', HERE, path), (SYS_symlink, 'own', path),
        (SYS_linkat, HERE, 'own', HERE, path, 0), (SYS_fchmodat, HERE, path, 0), (SYS_fchownat, HERE, path, -1, -1, 0),
        (SYS_truncate, path, 0), (SYS_setxattr, path, 'user.a', 'x', 1, 0), (SYS_lsetxattr, path, 'user.a', 'x', 1, 0),
        (SYS_lremovexattr, path, 'user.a'), (SYS_creat, path, 0), (SYS_chmod, path, 0), (SYS_utime, path, 0),
        (SYS_futimesat, HERE, path, 0),
    ]: assert call(*arguments) == errno.EACCES, arguments
os.symlink({present:?}, 'link')
assert os.path.islink('link') and not os.path.exists('link') and not os.path.lexists('link/')
assert call(SYS_open, 'link', 0) == errno.ENOENT and call(SYS_open, 'link', os.O_NOFOLLOW) == errno.ELOOP"
    );
    expect_on_every_abi(&mut project, &code);
    assert_eq!(fs::metadata(&present).unwrap().ctime_nsec(), before);
}

#[test]
fn the_older_calls_change_a_tools_own_files() {
    let Some(mut project) = confined() else {
        return;
    };
    let code = with_calls!(SYS_utime SYS_utimes SYS_futimesat SYS_lchown SYS_fchownat SYS_truncate)
        + "\
descriptor = os.open('own', os.O_CREAT | os.O_RDWR)
times = lambda *numbers: (ctypes.c_long * len(numbers))(*numbers)
for arguments, nanoseconds in [
    ((SYS_utime, 'own', times(1, 2)), 2_000_000_000),
    ((SYS_utimes, 'own', times(1, 0, 3, 4)), 3_000_004_000),
    ((SYS_futimesat, HERE, 'own', times(1, 0, 5, 6)), 5_000_006_000),
    ((SYS_futimesat, descriptor, 0, times(1, 0, 7, 8)), 7_000_008_000),
]: assert (call(*arguments), os.stat('own').st_mtime_ns) == (0, nanoseconds), arguments
assert call(SYS_utime, 'own', 0) == 0 and os.stat('own').st_mtime > 1e9
assert call(SYS_lchown, 'own', -1, -1) == call(SYS_fchownat, HERE, 'own', -1, -1, 0) == 0
assert call(SYS_truncate, 'own', 1 << 40) == errno.EFBIG";
    expect_on_every_abi(&mut project, &code);
}

#[test]
fn a_tool_has_no_privileges_and_cannot_make_a_namespace() {
    let Some(mut project) = confined() else {
        return;
    };
    let flags = [
        libc::CLONE_PARENT,
        libc::CLONE_NEWCGROUP,
        libc::CLONE_NEWIPC,
        libc::CLONE_NEWNET,
        libc::CLONE_NEWNS,
        libc::CLONE_NEWPID,
        libc::CLONE_NEWUSER,
        libc::CLONE_NEWUTS,
    ];
    // The kernel would refuse CLONE_SIGHAND without CLONE_VM as invalid, so no process is ever made.
    let invalid = libc::CLONE_SIGHAND;
    let code = with_calls!(SYS_clone)
        + &format!(
            "\
assert call(SYS_clone, {invalid}, 0, 0, 0, 0) == errno.EINVAL
for flag in {flags:?}: assert call(SYS_clone, flag | {invalid}, 0, 0, 0, 0) == errno.EPERM, flag
status = dict(line.split(':', 1) for line in open('/proc/self/status'))
CAP_DAC_OVERRIDE = 2
assert int(status['CapEff'], 16) | int(status['CapPrm'], 16) in (0, CAP_DAC_OVERRIDE), status"
        );
    expect_on_every_abi(&mut project, &code);
}
