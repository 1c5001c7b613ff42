//! The kernel's interface for seccomp user notification: receiving a system call, reading its
//! arguments, and replying.

#![expect(unsafe_code)]

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::process::Pid;

use super::checked;

/// A system call in which a thread of the tool is waiting.
pub struct Call {
    id: u64,
    pub thread: libc::pid_t,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

pub enum Reply {
    /// The kernel carries the call out. The tool can change its memory in the meantime, so this
    /// reply must never rely on what an argument points to.
    Proceed,
    /// The call returns 0, and the kernel does nothing.
    Done,
    Fail(Errno),
    /// The call returns a new descriptor for this file.
    File {
        file: OwnedFd,
        closes_on_exec: bool,
    },
}

pub struct Listener(pub OwnedFd);

impl Listener {
    /// Returns `None` if the call was interrupted, or its process was killed, before it could be
    /// received.
    pub fn receive(&self) -> io::Result<Option<Call>> {
        // SAFETY: the structure holds only integers, and the kernel requires it to be zeroed.
        let mut notification: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request writes one such structure.
        let result = unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &mut notification,
            )
        };
        match checked(result) {
            Ok(_) => Ok(Some(Call {
                id: notification.id,
                thread: notification.pid.cast_signed(),
                number: notification.data.nr.into(),
                arguments: notification.data.args,
            })),
            Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    pub fn reply(&self, call: &Call, reply: Reply) -> io::Result<()> {
        let mut response = libc::seccomp_notif_resp {
            id: call.id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match reply {
            Reply::Proceed => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Reply::Done => {}
            Reply::Fail(error) => response.error = -error.raw_os_error(),
            Reply::File {
                file,
                closes_on_exec,
            } => match self.add_descriptor(call, &file, closes_on_exec) {
                Ok(descriptor) => response.val = descriptor,
                Err(error) => response.error = -error.raw_os_error().unwrap_or(libc::EIO),
            },
        }
        loop {
            // SAFETY: this request reads one such structure.
            match checked(unsafe {
                libc::ioctl(
                    self.0.as_raw_fd(),
                    libc::SECCOMP_IOCTL_NOTIF_SEND,
                    &response,
                )
            }) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // The call is no longer waiting.
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                result => return result.map(drop),
            }
        }
    }

    fn add_descriptor(&self, call: &Call, file: &OwnedFd, closes_on_exec: bool) -> io::Result<i64> {
        let request = libc::seccomp_notif_addfd {
            id: call.id,
            flags: 0,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: if closes_on_exec {
                libc::O_CLOEXEC.cast_unsigned()
            } else {
                0
            },
        };
        // SAFETY: this request reads one such structure.
        checked(unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_ADDFD,
                &request,
            )
        })
    }

    /// Asks the kernel to switch directly between the tool and the supervisor. Kernels before 6.6
    /// refuse, and are slower.
    fn prefer_direct_switches(&self) {
        const SYNC_WAKE_UP: u64 = 1;
        // SAFETY: this request takes an integer.
        unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                SYNC_WAKE_UP,
            )
        };
    }
}

impl Call {
    /// The argument at `index`, as the C `int` that the kernel takes it for.
    pub fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    /// Returns the link in `/proc` that leads to the caller's `descriptor`. `AT_FDCWD` stands for
    /// the caller's working folder.
    pub fn descriptor_link(&self, descriptor: RawFd) -> PathBuf {
        if descriptor == libc::AT_FDCWD {
            format!("/proc/{}/cwd", self.thread).into()
        } else {
            format!("/proc/{}/fd/{descriptor}", self.thread).into()
        }
    }

    /// Fills `buffer` from the caller's memory.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        read_memory(self.thread, address, buffer)
    }

    /// Reads `N` 64-bit integers from the caller's memory.
    pub fn read_integers<const N: usize>(&self, address: u64) -> Result<[i64; N], Errno> {
        let mut words = [[0; 8]; N];
        self.read(address, words.as_flattened_mut())?;
        Ok(words.map(i64::from_ne_bytes))
    }

    /// Reads the C string to which the argument at `index` points.
    pub fn string(&self, index: usize) -> Result<OsString, Errno> {
        // An aligned piece never crosses the end of a page, beyond which there may be no memory.
        const PIECE: u64 = 256;
        let mut address = self.arguments[index];
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let mut buffer = [0; PIECE as usize];
            let piece = &mut buffer[..(PIECE - address % PIECE) as usize];
            self.read(address, piece)?;
            if let Some(end) = memchr::memchr(0, piece) {
                text.extend_from_slice(&piece[..end]);
                return Ok(OsString::from_vec(text));
            }
            text.extend_from_slice(piece);
            address += piece.len() as u64;
        }
        Err(Errno::NAMETOOLONG)
    }

    /// Changes the caller's memory, and returns whether that memory was writable.
    pub fn try_write(&self, address: u64, bytes: &[u8]) -> bool {
        let local = libc::iovec {
            iov_base: bytes.as_ptr().cast_mut().cast(),
            iov_len: bytes.len(),
        };
        let remote = libc::iovec {
            iov_base: address as *mut _,
            iov_len: bytes.len(),
        };
        // SAFETY: in this process, the call only reads `bytes`.
        unsafe {
            libc::process_vm_writev(self.thread, &local, 1, &remote, 1, 0) == bytes.len() as isize
        }
    }
}

fn read_memory(thread: libc::pid_t, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
    let local = libc::iovec {
        iov_base: buffer.as_mut_ptr().cast(),
        iov_len: buffer.len(),
    };
    let remote = libc::iovec {
        iov_base: address as *mut _,
        iov_len: buffer.len(),
    };
    // SAFETY: in this process, the call only writes to `buffer`.
    let count = unsafe { libc::process_vm_readv(thread, &local, 1, &remote, 1, 0) };
    if count == buffer.len() as isize {
        Ok(())
    } else {
        Err(Errno::FAULT)
    }
}

/// Some containers forbid the system call with which the supervisor reads arguments.
pub fn can_read_own_memory() -> bool {
    let byte = [0u8];
    read_memory(
        std::process::id().cast_signed(),
        byte.as_ptr() as u64,
        &mut [0],
    )
    .is_ok()
}

/// A control message that carries one descriptor. It has the layout that `CMSG_SPACE` and
/// `CMSG_DATA` describe.
#[repr(C)]
struct DescriptorMessage {
    header: libc::cmsghdr,
    descriptor: RawFd,
}

/// Calls `transfer` with a message whose data is `process_id` and whose control part is `control`.
fn with_message(
    process_id: &mut libc::pid_t,
    control: &mut DescriptorMessage,
    transfer: impl FnOnce(&mut libc::msghdr) -> isize,
) -> io::Result<i64> {
    let mut data = libc::iovec {
        iov_base: std::ptr::from_mut(process_id).cast(),
        iov_len: size_of::<libc::pid_t>(),
    };
    // SAFETY: the structure holds only integers and pointers, for which zero is valid.
    let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
    message.msg_iov = &mut data;
    message.msg_iovlen = 1;
    message.msg_control = std::ptr::from_mut(control).cast();
    message.msg_controllen = size_of::<DescriptorMessage>() as _;
    checked(transfer(&mut message) as i64)
}

/// Sends the listener and the caller's process id to the supervisor. It does not allocate.
pub fn send_listener(channel: &UnixStream, listener: &OwnedFd) -> io::Result<()> {
    // SAFETY: the structure holds only integers.
    let mut control: DescriptorMessage = unsafe { std::mem::zeroed() };
    control.header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<RawFd>()) as _;
    control.header.cmsg_level = libc::SOL_SOCKET;
    control.header.cmsg_type = libc::SCM_RIGHTS;
    control.descriptor = listener.as_raw_fd();
    let mut process_id = rustix::process::getpid().as_raw_pid();
    // SAFETY: the message points to buffers that outlive the call.
    let send = |message: &mut libc::msghdr| unsafe {
        libc::sendmsg(channel.as_raw_fd(), message, libc::MSG_NOSIGNAL)
    };
    with_message(&mut process_id, &mut control, send).map(drop)
}

/// Receives what [`send_listener`] sent. Returns `None` once the channel has been shut down.
pub fn receive_listener(channel: &UnixStream) -> io::Result<Option<(Pid, Listener)>> {
    // SAFETY: the structure holds only integers.
    let mut control: DescriptorMessage = unsafe { std::mem::zeroed() };
    let mut process_id = 0;
    // SAFETY: the message points to buffers that outlive the call.
    let receive = |message: &mut libc::msghdr| unsafe {
        libc::recvmsg(channel.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC)
    };
    if with_message(&mut process_id, &mut control, receive)? == 0 {
        return Ok(None);
    }
    if control.header.cmsg_type != libc::SCM_RIGHTS {
        return Err(io::Error::other("the seccomp listener did not arrive"));
    }
    // SAFETY: the kernel has just created this descriptor, and nothing else owns it.
    let listener = Listener(unsafe { OwnedFd::from_raw_fd(control.descriptor) });
    listener.prefer_direct_switches();
    Ok(Pid::from_raw(process_id).map(|leader| (leader, listener)))
}
