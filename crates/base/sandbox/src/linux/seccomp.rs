//! System call filters for what neither namespaces nor Landlock cover.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

/// Numbers that are the same on every architecture and that `libc` lacks for some.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

/// Allows sockets of these families only, and keeps the command from the kernel's key store.
pub(super) fn sockets(families: &[c_int]) -> Result<BpfProgram, BackendError> {
    let other_than = |family: &c_int| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, *family as u64)
    };
    let conditions = families.iter().map(other_than).collect::<Result<_, _>>()?;
    // io_uring opens sockets without the `socket` call.
    let mut rules = always(&[libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_request_key]);
    rules.insert(libc::SYS_socket, vec![SeccompRule::new(conditions)?]);
    compile(rules, libc::EPERM)
}

/// Makes changes of mode, owner and extended attributes succeed and do nothing. Landlock does not
/// govern them, a filter cannot see which file is meant, and build tools stop if they fail.
pub(super) fn frozen_attributes() -> Result<BpfProgram, BackendError> {
    let calls = [
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown,
        libc::SYS_fchmod,
        libc::SYS_fchmodat,
        FCHMODAT2,
        libc::SYS_fchown,
        libc::SYS_fchownat,
        libc::SYS_setxattr,
        libc::SYS_lsetxattr,
        libc::SYS_fsetxattr,
        SETXATTRAT,
        libc::SYS_removexattr,
        libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
        REMOVEXATTRAT,
    ];
    compile(always(&calls), 0)
}

/// The program as the kernel takes it, for bubblewrap's `--seccomp`.
pub(super) fn to_bytes(program: &BpfProgram) -> Vec<u8> {
    let encode = |instruction: &sock_filter| {
        [
            &instruction.code.to_ne_bytes()[..],
            &[instruction.jt, instruction.jf],
            &instruction.k.to_ne_bytes(),
        ]
        .concat()
    };
    program.iter().flat_map(encode).collect()
}

fn always(calls: &[c_long]) -> BTreeMap<i64, Vec<SeccompRule>> {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

fn compile(
    rules: BTreeMap<i64, Vec<SeccompRule>>,
    errno: c_int,
) -> Result<BpfProgram, BackendError> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let answer = SeccompAction::Errno(errno as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, answer, architecture)?;
    // The x32 ABI passes the architecture check, with every call under a second number.
    let instruction = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut program = vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 0x4000_0000, 1),
        instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
    ];
    program.extend(BpfProgram::try_from(filter)?);
    Ok(program)
}
