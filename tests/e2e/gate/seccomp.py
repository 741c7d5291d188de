"""Runs a command under a seccomp filter: seccomp.py ACTION:CALL COMMAND..."""

import ctypes
import os
import platform
import struct
import sys

NUMBERS = {
    "x86_64": {"ptrace": 101, "seccomp": 317, "process_vm_readv": 310, "acct": 163},
    "aarch64": {"ptrace": 117, "seccomp": 277, "process_vm_readv": 270, "acct": 89},
}[platform.machine()]
ACTIONS = {"refuse": 0x50001, "lack": 0x50026, "kill": 0x80000000, "listen": 0x7FC00000}
LOAD, JUMP_IF_EQUAL, RETURN, ALLOW = 0x20, 0x15, 0x06, 0x7FFF0000
NO_NEW_PRIVS, SET_FILTER, NEW_LISTENER = 38, 1, 8

action, call = sys.argv[1].split(":")
steps = [
    (LOAD, 0, 0, 0),
    (JUMP_IF_EQUAL, 0, 1, NUMBERS[call]),
    (RETURN, 0, 0, ACTIONS[action]),
    (RETURN, 0, 0, ALLOW),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *it) for it in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
libc = ctypes.CDLL(None, use_errno=True)
libc.prctl(NO_NEW_PRIVS, 1, 0, 0, 0)
flags = NEW_LISTENER if action == "listen" else 0
listener = libc.syscall(NUMBERS["seccomp"], SET_FILTER, flags, program)
if listener < 0:
    sys.exit(f"seccomp: {os.strerror(ctypes.get_errno())}")
if flags:
    os.set_inheritable(listener, True)
os.execvp(sys.argv[2], sys.argv[2:])
