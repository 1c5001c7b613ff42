//! Finds out which parts of the sandbox this kernel provides.

use std::sync::OnceLock;

use super::{bpf, entry};

/// Makes hackbuild use no newer Landlock ABI than the variable's value, to test the code for older
/// kernels.
const ABI_VARIABLE: &str = "HACKBUILD_LANDLOCK_ABI";

/// The newest Landlock ABI that the `landlock` crate knows.
const NEWEST_ABI: i32 = 10;

pub struct Support {
    /// The version of Landlock in use, or 0 if there is none.
    pub landlock_abi: i32,
    /// Why system calls cannot be supervised, if they cannot.
    obstacle: Option<&'static str>,
}

impl Support {
    pub fn get() -> &'static Self {
        static SUPPORT: OnceLock<Support> = OnceLock::new();
        SUPPORT.get_or_init(|| {
            let requested = std::env::var(ABI_VARIABLE)
                .ok()
                .and_then(|value| value.parse().ok());
            let landlock_abi = kernel_abi()
                .min(requested.unwrap_or(NEWEST_ABI))
                .clamp(0, NEWEST_ABI);
            Self {
                landlock_abi,
                obstacle: obstacle_to_supervision(),
            }
        })
    }

    pub fn is_complete(&self) -> bool {
        self.landlock_abi > 0 && self.obstacle.is_none()
    }

    pub fn describe(&self) -> String {
        match (self.landlock_abi, self.obstacle) {
            (0, _) => "none, since this kernel has no Landlock: a frontend can read and write \
                       whatever you can"
                .into(),
            (_, Some(obstacle)) => {
                format!(
                    "incomplete, since {obstacle}: a frontend can affect other files and processes"
                )
            }
            (abi, None) => format!("Landlock {abi} and seccomp"),
        }
    }
}

#[expect(unsafe_code)]
fn kernel_abi() -> i32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory, and only returns a number.
    unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            0usize,
            0usize,
            ASK_VERSION,
        ) as i32
    }
}

fn obstacle_to_supervision() -> Option<&'static str> {
    // A filter applies only to the thread that installs it. The trial fails on a kernel without
    // seccomp, and inside a container whose manager already supervises system calls.
    let trial = std::thread::spawn(|| {
        entry::forbid_new_privileges()?;
        bpf::install(&bpf::allow_everything())
    });
    if !matches!(trial.join(), Ok(Ok(_))) {
        return Some("seccomp's user notification is not available");
    }
    // The supervisor finds the tool's processes in /proc, under the ids that system calls use.
    let own_id = std::process::id().to_string();
    if !std::fs::read_link("/proc/self").is_ok_and(|id| id.as_os_str() == own_id.as_str()) {
        return Some("/proc does not show this process");
    }
    let yama = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let yama_forbids = match yama.trim() {
        "2" => !rustix::process::geteuid().is_root(),
        level => level == "3",
    };
    if yama_forbids || !super::notification::can_read_own_memory() {
        return Some("this system does not let hackbuild read a child's memory");
    }
    None
}
