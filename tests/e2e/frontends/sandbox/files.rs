//! What Landlock alone does not guard: the metadata of files, truncation on older kernels, and `/proc`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::*;
use crate::support::Run;

#[test]
fn a_file_outside_the_tools_folder_cannot_be_changed() {
    let Some(mut project) = confined() else {
        return;
    };
    // The tool can read this file, because it is installed beside the tool's program.
    let file = project.outside.join("install/share/table");
    project.write(&file, "precious");
    fs::create_dir(project.outside.join("install/bin")).unwrap();
    let program = project.script("install/bin/python", "exec python3 \"$@\"");
    configure(
        &project,
        &format!("inputs = ['tool/*.py']\nrun = [{program:?}, '{TRANSLATOR}', '{{source}}']"),
    );
    let changed = |metadata: fs::Metadata| (metadata.ctime(), metadata.ctime_nsec());
    let before = changed(file.metadata().unwrap());
    let code = format!(
        "\
import fcntl
file, folder = {file:?}, {folder:?}
os.symlink(file, 'link')
descriptor = os.open(file, os.O_RDONLY)
for target in [file, folder, 'link', os.path.relpath(file), '../..', descriptor, f'/proc/self/fd/{{descriptor}}']:
    refused(os.chmod, target, 0o600)
    refused(os.chown, target, os.getuid(), os.getgid())
    refused(os.utime, target, (1, 1))
    refused(os.setxattr, target, 'user.mark', b'0')
    refused(os.removexattr, target, 'user.mark')
refused(os.chmod, 'table', 0o600, dir_fd=os.open(os.path.dirname(file), os.O_PATH))
os.utime('link', (1, 1), follow_symlinks=False)
refused(os.truncate, file, 0)
refused(os.truncate, 'link', 0)
for mode in [os.O_RDONLY, os.O_WRONLY, 3]: refused(os.open, file, mode | os.O_TRUNC)
FS_IOC_SETFLAGS, FS_NODUMP_FL = 0x40086602, 0x40
refused(fcntl.ioctl, descriptor, FS_IOC_SETFLAGS, FS_NODUMP_FL.to_bytes(8, 'little'))",
        folder = project.path("07"),
    );
    expect_on_every_abi(&mut project, &code);
    assert_eq!(changed(file.metadata().unwrap()), before);
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
}

#[test]
fn a_file_inside_the_tools_folder_can_be_changed() {
    let Some(mut project) = confined() else {
        return;
    };
    let code = "\
os.mkdir('sub')
for name in ['sub/own', os.environ['TMPDIR'] + '/own']:
    open(name, 'w').write('12345')
    for number, target in enumerate([name, os.path.abspath(name), os.open(name, os.O_RDWR)]):
        os.chmod(target, 0o4700 + number)
        os.truncate(target, number)
        os.chown(target, os.getuid(), os.getgid())
        os.utime(target, ns=(1, 5_000_000_000 + number))
        status = os.stat(name)
        assert (status.st_mode, status.st_size, status.st_mtime_ns) == (0o100700 + number, number, 5_000_000_000 + number)
os.chmod('own', 0o640, dir_fd=os.open('sub', os.O_RDONLY))
subprocess.run('cd sub; cp -p own copy; touch own', shell=True, check=True)
assert os.stat('sub/copy').st_mode == 0o100640 and os.stat('sub/copy').st_mtime < 6 < os.stat('sub/own').st_mtime
try: os.setxattr('sub/own', 'user.mark', b'7')
except OSError as error: assert error.errno == errno.ENOTSUP
else: assert os.getxattr('sub/own', 'user.mark') == b'7'";
    expect_on_every_abi(&mut project, code);
}

#[test]
fn a_process_can_read_about_itself_but_not_about_others() {
    let Some(mut project) = confined() else {
        return;
    };
    let code = "\
assert 'VMTranslator.py' in open('/proc/self/cmdline').read() and 'MemTotal' in open('/proc/meminfo').read()
assert subprocess.check_output(['cat', '/proc/self/comm']) == b'cat\\n'
hackbuild = os.getppid()
for name in ['cmdline', 'environ', 'status']:
    refused(open, f'/proc/{hackbuild}/{name}')
    refused(open, f'/proc/self/../{hackbuild}/{name}')
for folder in ['/proc', '/opt', '/usr/src']:
    if os.path.exists(folder): refused(os.listdir, folder)";
    expect_on_every_abi(&mut project, code);
}

#[test]
fn system_calls_that_the_filter_cannot_inspect_do_not_exist() {
    let Some(mut project) = confined() else {
        return;
    };
    let code = "\
io_uring_setup, clone3, openat2, fchmodat2, setxattrat, x32_getpid = 425, 435, 437, 452, 463, 0x40000027
for number in [io_uring_setup, clone3, openat2, fchmodat2, setxattrat, x32_getpid]: lacking(number)";
    expect_on_every_abi(&mut project, code);
}

#[test]
fn folders_that_are_nested_too_deeply_are_refused_and_removed() {
    let Some(project) = confined() else { return };
    let code = "import os, time\nfor _ in range(3000): os.mkdir('deep'); os.chdir('deep')\ntime.sleep(600)";
    assert!(after(&project, code).contains("100 levels of folders"));
    assert!(!has_written(&project, "deep"));
}

#[test]
fn a_result_that_the_tool_made_unreadable_is_still_judged() {
    let Some(project) = confined() else { return };
    // Root ignores modes unless it gives up its capabilities.
    let is_root = project.root.metadata().unwrap().uid() == 0;
    let options: &[&str] = if is_root {
        &["--bounding-set=-all", "--inh-caps=-all"]
    } else {
        &[]
    };
    for closing in [
        "chmod 200 Add.asm",
        "chmod 0 .. $PWD 2>&-; chmod 0 .",
        "umask 777; mkdir closed; : > closed.asm",
    ] {
        use_shell(
            &project,
            &format!("printf '@15\\nD=A\\n@256\\nM=D\\n' > Add.asm; {closing}; exit 0"),
        );
        let mut command = project.command_of("setpriv");
        command
            .args(options)
            .args([env!("CARGO_BIN_EXE_hackbuild"), "test", "07"]);
        Run::of(command).expect_status(0);
    }
}
