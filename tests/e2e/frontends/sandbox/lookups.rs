//! A file that is in no cache key looks absent to a tool.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_closed_file_gives_the_same_answers_as_a_missing_file() {
    let Some(mut project) = confined() else {
        return;
    };
    project.write(project.outside.join("present/flag"), "");
    symlink("/usr", project.outside.join("link")).unwrap();
    let code = format!(
        "\
outside = {outside:?}
def error_of(action, *arguments, **options):
    try: action(*arguments, **options)
    except OSError as error: return error.errno
os.symlink(outside, 'way')
root = os.open('/', os.O_PATH)
for start in [outside, 'way', os.path.relpath(outside), '/usr/..' + outside, '/proc/self/root' + outside]:
    for name in ['present', 'present/flag', 'present/..', 'link', 'link/bin', 'missing', 'missing/flag']:
        path = start + '/' + name
        for action in [os.stat, os.lstat, os.readlink, os.listdir, os.chdir, os.statvfs, os.listxattr, os.unlink, open]:
            assert error_of(action, path) == errno.ENOENT, (action, path)
        assert error_of(os.open, path, os.O_PATH) == error_of(os.execv, path, ['x']) == errno.ENOENT, path
        assert error_of(os.rename, path, 'new') == error_of(os.link, path, 'new') == errno.ENOENT, path
        assert error_of(os.stat, outside[1:] + '/' + name, dir_fd=root) == errno.ENOENT, path
        assert error_of(os.mkdir, path) == error_of(open, path, 'x') == error_of(os.utime, path) == errno.EACCES, path
        assert not os.access(path, os.F_OK), path
assert os.readlink('way') == outside
assert subprocess.run(['stat', outside + '/present'], capture_output=True).returncode == 1",
        outside = project.outside,
    );
    expect_on_every_abi(&mut project, &code);
    assert_eq!(
        after(
            &project,
            &format!(
                "import os; assert not os.path.exists({:?})",
                project.path("07")
            )
        ),
        ""
    );
}

#[test]
fn the_folders_above_the_tools_folder_are_visible_without_their_dates() {
    let Some(mut project) = confined() else {
        return;
    };
    let code = "\
import pathlib
here = pathlib.Path('.').resolve(strict=True)
assert all(folder.is_dir() for folder in here.parents) and os.stat('.').st_mtime > 0
for folder in ['/', here.parents[1]]:
    status = os.stat(folder)
    assert (status.st_mtime, status.st_ctime, status.st_size, status.st_nlink) == (0, 0, 0, 1), status
    assert os.path.samestat(status, os.fstat(os.open(folder, os.O_PATH)))
    assert subprocess.check_output(['stat', '-c', '%F %Y %h %i', folder], text=True) == f'directory 0 1 {status.st_ino}\\n'
assert subprocess.check_output('echo text | cat /dev/stdin', shell=True) == b'text\\n'";
    expect_on_every_abi(&mut project, code);
}

#[test]
fn a_program_can_be_started_through_links_in_closed_folders() {
    let Some(project) = confined() else { return };
    fs::create_dir_all(project.outside.join("version1/bin")).unwrap();
    project.script("version1/bin/python", "exec python3 \"$@\"");
    symlink("version1", project.outside.join("current")).unwrap();
    let program = project.outside.join("current/bin/python");
    configure(
        &project,
        &format!("inputs = ['tool/*.py']\nrun = [{program:?}, '{TRANSLATOR}', '{{source}}']"),
    );
    assert_eq!(after(&project, ""), "");
}
