//! Compiles a table of rules into a seccomp filter, and installs the filter.
//!
//! The `seccompiler` crate does not fit here: it has no action that notifies a supervisor, and all
//! the rules of one of its filters share one action.

use std::collections::BTreeMap;
use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long,
    seccomp_data, sock_filter,
};

use super::checked;

/// The kernel's `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xc000_003e
} else {
    0xc000_00b7
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Allow,
    /// The call fails with this error number.
    Refuse(i32),
    /// The call does nothing and returns 0.
    Ignore,
    /// The supervisor decides.
    Notify,
}

/// Applies `action` if the low 32 bits of an argument, after masking, equal `value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub argument: usize,
    pub mask: u32,
    pub value: u32,
    pub action: Action,
}

/// What happens to one system call. The first case that matches decides.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub cases: Vec<Case>,
    pub otherwise: Action,
}

/// The rule for each system call, by the call's number.
pub type Rules = BTreeMap<c_long, Rule>;

/// Programs have fallbacks for a system call that the kernel lacks, so that is how an unlisted call
/// fails.
const UNLISTED: Rule = Rule {
    cases: Vec::new(),
    otherwise: Action::Refuse(libc::ENOSYS),
};

/// Calls through another ABI are refused too. The 32-bit ABIs have another architecture, and the
/// numbers of x32 are above every listed number.
pub fn compile(rules: &Rules) -> Vec<sock_filter> {
    let unlisted = UNLISTED;
    let rule_of = |number| rules.get(&number).unwrap_or(&unlisted);
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        jump(BPF_JEQ, ARCHITECTURE, 1, 0),
        decide(unlisted.otherwise),
        load(offset_of!(seccomp_data, nr)),
    ];
    // Neighbouring numbers with equal rules share one comparison.
    for number in 0..=rules.keys().copied().max().unwrap_or(0) {
        if rule_of(number) != rule_of(number + 1) {
            let body = compile_rule(rule_of(number));
            let length = u8::try_from(body.len()).expect("a rule has few cases");
            program.push(jump(BPF_JGT, number as u32, length, 0));
            program.extend(body);
        }
    }
    program.push(decide(unlisted.otherwise));
    program
}

fn compile_rule(rule: &Rule) -> Vec<sock_filter> {
    let mut body = Vec::new();
    for case in &rule.cases {
        // Both architectures are little-endian, so the low half of an argument comes first.
        body.push(load(
            offset_of!(seccomp_data, args) + case.argument * size_of::<u64>(),
        ));
        if case.mask != u32::MAX {
            body.push(statement(BPF_ALU | BPF_AND, case.mask));
        }
        body.extend([jump(BPF_JEQ, case.value, 0, 1), decide(case.action)]);
    }
    body.push(decide(rule.otherwise));
    body
}

pub fn allow_everything() -> [sock_filter; 1] {
    [decide(Action::Allow)]
}

/// Applies `filter` to the calling thread and its future children. Returns the listener for its
/// notifications.
#[expect(unsafe_code)]
pub fn install(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_ptr().cast_mut(),
    };
    // Without the second flag, kernels before 5.16 turn on slow defences against speculative
    // execution.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel only reads `program` and the instructions to which it points.
    let listener = checked(unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        )
    })?;
    // SAFETY: the call returned a new descriptor, which nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn decide(action: Action) -> sock_filter {
    let value = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Refuse(error) => libc::SECCOMP_RET_ERRNO | error as u32,
        Action::Ignore => libc::SECCOMP_RET_ERRNO,
        Action::Notify => libc::SECCOMP_RET_USER_NOTIF,
    };
    statement(BPF_RET, value)
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}

fn jump(comparison: u32, k: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter {
        code: (BPF_JMP | comparison) as u16,
        jt: skip_if_true,
        jf: skip_if_false,
        k,
    }
}
