//! Makes the kernel repeat a call that a signal interrupted, whatever the handler's flags.

pub use arch::Restarter;

#[cfg(target_arch = "x86_64")]
mod arch {
    use crate::platform::calls::Call;
    use crate::platform::{Tid, sys};

    // What an interrupted call returns inside the kernel, which then decides whether to repeat it.
    const IF_HANDLER_ASKS: i64 = -512;
    const ALWAYS: i64 = -513;
    const IF_NO_HANDLER: i64 = -514;

    #[derive(Default)]
    pub struct Restarter {}

    impl Restarter {
        /// At the stop before a signal is delivered. `was_queued` says whether to repeat a call.
        pub fn before_signal(&mut self, tid: Tid, signal: i32, was_queued: impl Fn(&Call) -> bool) {
            let Ok(mut it) = sys::registers(tid) else { return };
            let args = [it.rdi, it.rsi, it.rdx, it.r10, it.r8, it.r9];
            let call = Call { number: it.orig_rax as i64, args };
            let result = it.rax as i64;
            it.rax = if result == IF_HANDLER_ASKS && was_queued(&call) {
                ALWAYS
            } else if result == -i64::from(libc::EINTR) && sleeps_through(&call, signal) {
                IF_NO_HANDLER
            } else {
                return;
            } as u64;
            let _ = sys::set_registers(tid, it);
        }

        pub fn at_trap(&mut self, _: Tid) {}
    }

    /// A signal that is ignored still wakes a traced thread, and these calls then fail. A repeated
    /// call starts its timeout afresh, which a socket can bear, but an event loop's timers cannot.
    #[allow(non_upper_case_globals)]
    fn sleeps_through(Call { number, args }: &Call, heard: i32) -> bool {
        use libc::*;
        let can_repeat = match *number {
            SYS_epoll_wait | SYS_epoll_pwait => (args[3] as i32) < 0,
            SYS_epoll_pwait2 | SYS_semtimedop => args[3] == 0,
            SYS_rt_sigtimedwait => args[2] == 0,
            SYS_read | SYS_readv | SYS_recvfrom | SYS_recvmsg | SYS_recvmmsg => true,
            SYS_write | SYS_writev | SYS_sendto | SYS_sendmsg | SYS_sendmmsg => true,
            SYS_accept | SYS_accept4 | SYS_connect | SYS_semop => true,
            _ => false,
        };
        can_repeat && !crate::platform::signals::stops(heard) && heard != SIGCONT
    }
}

/// Here the kernel has rewound the call before the stop, and makes it fail afterwards by a result
/// that a tracer cannot reach. So we stop again at the handler's first instruction, and rewind the
/// registers that it will return to.
#[cfg(target_arch = "aarch64")]
mod arch {
    use crate::platform::calls::Call;
    use crate::platform::sys::{self, Request};
    use crate::platform::{Tid, memory};

    const SVC: [u8; 4] = 0xd400_0001_u32.to_le_bytes();
    // Offsets in `rt_sigframe`.
    const X0_AT: u64 = 128 + 176 + 8;
    const PC_AT: u64 = X0_AT + 32 * 8;

    #[derive(Clone, Copy)]
    struct Rewound {
        tid: Tid,
        pc: u64,
        x0: u64,
    }

    /// The threads between the two stops. The keeper cannot allocate.
    pub struct Restarter([Option<Rewound>; 256]);

    impl Default for Restarter {
        fn default() -> Self {
            Self([None; _])
        }
    }

    impl Restarter {
        /// At the stop before a signal is delivered. `was_queued` says whether to repeat a call.
        pub fn before_signal(&mut self, tid: Tid, _: i32, was_queued: impl Fn(&Call) -> bool) {
            let Ok(it) = sys::registers(tid) else { return };
            let call =
                Call { number: it.regs[8] as i64, args: std::array::from_fn(|n| it.regs[n]) };
            let mut next = [0; 4];
            let is_at_call = memory::fill(tid, it.pc, &mut next).is_ok() && next == SVC;
            if is_at_call
                && was_queued(&call)
                && let Some(free) = self.0.iter_mut().find(|it| it.is_none_or(|it| it.tid == tid))
                && sys::request(tid, Request::Interrupt).is_ok()
            {
                *free = Some(Rewound { tid, pc: it.pc, x0: it.regs[0] });
            }
        }

        /// At any other stop, and at its end.
        pub fn at_trap(&mut self, tid: Tid) {
            let rewound = self.0.iter_mut().find_map(|it| it.take_if(|it| it.tid == tid));
            let Some(Rewound { pc, x0, .. }) = rewound else { return };
            let Ok(now) = sys::registers(tid) else { return };
            let saved = |offset| memory::words(tid, now.sp + offset).ok().map(|[word]| word);
            let has_failed =
                saved(PC_AT) == Some(pc + 4) && saved(X0_AT) == Some(-libc::EINTR as u64);
            if now.pc != pc && has_failed {
                for (offset, word) in [(X0_AT, x0), (PC_AT, pc)] {
                    let _ = sys::request(tid, Request::Poke { address: now.sp + offset, word });
                }
            }
        }
    }
}
