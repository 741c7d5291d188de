//! The BPF program that picks the calls to hold back.

use std::sync::LazyLock;

use libc::{
    BPF_ABS, BPF_ALU, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_MISC, BPF_RET, BPF_SUB,
    BPF_TAX, BPF_W, BPF_X, sock_filter,
};

use super::calls::{ARCH, LAST_KNOWN, NEVER_USED, Op, SocketOp, op_of};
use super::fstat;

pub fn program() -> Vec<sock_filter> {
    let start = [load(ARCH_AT), jump(BPF_JEQ, ARCH, 1, 0), NOTIFY, load(NUMBER_AT)];
    let fstat = fstat::distance().map(allow_fstat);
    [&start[..], fstat.as_ref().map_or(&[], |it| it), &BY_NUMBER].concat()
}

/// Starts and ends with the call's number loaded.
fn allow_fstat(distance: u32) -> [sock_filter; 10] {
    let plain = |code: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k: 0 };
    [
        jump(BPF_JEQ, libc::SYS_newfstatat as u32, 0, 9),
        load(argument_at(3)),
        jump(BPF_JEQ, libc::AT_EMPTY_PATH as u32, 0, 6),
        load(INSTRUCTION_AT),
        plain(BPF_MISC | BPF_TAX),
        load(argument_at(1)),
        plain(BPF_ALU | BPF_SUB | BPF_X),
        jump(BPF_JEQ, distance, 0, 1),
        ALLOW,
        load(NUMBER_AT),
    ]
}

static BY_NUMBER: LazyLock<Vec<sock_filter>> = LazyLock::new(|| {
    const X32: u32 = 0x4000_0000;
    let mut ranges = Vec::from_iter((0..=LAST_KNOWN).map(|it| (it as u32, action(op_of(it)))));
    ranges.extend([
        (LAST_KNOWN as u32 + 1, Action::Notify),
        (NEVER_USED as u32, Action::Allow),
        (X32, Action::Notify),
        (X32 + NEVER_USED as u32, Action::Allow),
    ]);
    ranges.dedup_by_key(|(_, action)| *action);
    search(&ranges)
});

// Offsets in `seccomp_data`.
const NUMBER_AT: u32 = 0;
const ARCH_AT: u32 = 4;
const INSTRUCTION_AT: u32 = 8;
const fn argument_at(index: u32) -> u32 {
    16 + 8 * index
}

const ALLOW: sock_filter = give(libc::SECCOMP_RET_ALLOW);
const NOTIFY: sock_filter = give(libc::SECCOMP_RET_USER_NOTIF);

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Allow,
    Notify,
    /// If the low half of this argument has one of these bits.
    NotifyIf(u32, u32),
    Absent,
}

fn action(op: Option<Op>) -> Action {
    match op {
        None => Action::Allow,
        Some(Op::Absent) => Action::Absent,
        // By the length of its address.
        Some(Op::Socket(SocketOp::SendTo)) => Action::NotifyIf(5, u32::MAX),
        Some(Op::Supervise) => Action::NotifyIf(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32),
        Some(Op::Reap(options)) => Action::NotifyIf(options as u32, libc::WNOHANG as u32),
        Some(_) => Action::Notify,
    }
}

/// A binary search, since the kernel runs the program for every call number when it is installed.
/// Each range is given by its first number.
fn search(ranges: &[(u32, Action)]) -> Vec<sock_filter> {
    match *ranges {
        [(_, Action::Allow)] => vec![ALLOW],
        [(_, Action::Notify)] => vec![NOTIFY],
        [(_, Action::NotifyIf(index, bits))] => {
            vec![load(argument_at(index)), jump(BPF_JSET, bits, 0, 1), NOTIFY, ALLOW]
        }
        [(_, Action::Absent)] => vec![give(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32)],
        _ => {
            let (low, high) = ranges.split_at(ranges.len() / 2);
            let below = search(low);
            let skip = below.len().try_into().expect("half of the program is a short jump");
            [vec![jump(BPF_JGE, high[0].0, skip, 0)], below, search(high)].concat()
        }
    }
}

const fn load(offset: u32) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

const fn jump(test: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt, jf, k }
}

const fn give(k: u32) -> sock_filter {
    sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k }
}
