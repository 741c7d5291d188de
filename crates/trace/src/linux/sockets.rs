//! Which sockets the command talks to that are not its own.

use std::cell::OnceCell;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::unix::fs::MetadataExt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tid;
use super::calls::{Call, SocketOp};
use super::memory::{self, Unseen};
use super::paths::{Caller, Id};
use crate::{Port, Trace};

pub enum Address {
    Path(Vec<u8>),
    Network(Peer),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Peer {
    Ip(SocketAddr),
    /// A Unix socket with no file, as `/proc` spells it: `@name`.
    Abstract(String),
    Family(i32),
}

#[derive(Default)]
pub struct Sockets {
    /// By inode, each with its program.
    own: FxHashMap<u64, usize>,
    /// The program that made each socket file.
    pub bound_files: FxHashMap<Id, usize>,
    /// Where a program has found one of those, and whether by datagram.
    own_peers: FxHashMap<(Peer, bool), FxHashSet<usize>>,
    pub own_contacts: FxHashSet<(usize, usize)>,
    contacts: FxHashSet<(String, usize)>,
    refused: FxHashSet<SocketAddr>,
    bound: FxHashMap<Port, bool>,
    binders: FxHashSet<usize>,
    silent: Vec<Silent>,
}

/// A connected UDP socket that may never send: that is how programs learn their own address.
///
/// We do not see `write`. But it has sent nothing while the whole machine has sent no datagram.
struct Silent {
    caller: Caller,
    fd: i32,
    inode: Option<u64>,
    peer: String,
    datagrams: u64,
}

impl Sockets {
    pub fn claim(&mut self, caller: Caller, fd: i32) {
        self.own.extend(inode(caller.tid, fd).map(|it| (it, caller.program)));
    }

    pub fn bind(&mut self, caller: Caller, fd: i32, peer: &Peer) {
        if matches!(peer, Peer::Ip(it) if it.port() == 0) {
            return;
        }
        self.binders.insert(caller.program);
        if let Peer::Ip(address) = *peer {
            let is_udp = protocol(caller.tid, fd).is_some_and(|it| it.starts_with("UDP"));
            let is_taken = || {
                let holders = bound_to(caller.tid, address, is_udp).unwrap_or_default();
                holders.iter().any(|it| !self.own.contains_key(it))
            };
            self.bound.entry(Port { address, is_udp }).or_insert_with(is_taken);
        }
    }

    pub fn contact(&mut self, peer: String, caller: Caller) {
        self.contacts.insert((peer, caller.program));
    }

    /// The caller connects to `peer`, or sends to it.
    pub fn reach(&mut self, caller: Caller, fd: i32, peer: Peer, connects: bool) {
        let name = match &peer {
            Peer::Ip(address) => address.to_string(),
            Peer::Abstract(name) => name.clone(),
            Peer::Family(family) => format!("an address of family {family}"),
        };
        let Some(protocol) = protocol(caller.tid, fd) else { return };
        let is_udp = protocol.starts_with("UDP");
        let key = (peer, is_udp);
        if self.contacts.contains(&(name.clone(), caller.program))
            || self.own_peers.get(&key).is_some_and(|it| it.contains(&caller.program))
        {
            return;
        }
        let has_ports = is_udp || protocol.contains("TCP");
        let listeners = match &key.0 {
            Peer::Ip(address) if has_ports && is_local(address.ip()) => {
                bound_to(caller.tid, *address, is_udp)
            }
            Peer::Abstract(name) => bound_to_name(caller.tid, name),
            _ => None,
        };
        match listeners {
            Some(nobody) if nobody.is_empty() => {
                if let (Peer::Ip(address), false) = key {
                    self.refused.insert(address);
                }
            }
            Some(inodes) if inodes.iter().any(|it| self.own.contains_key(it)) => {
                let listeners = inodes.iter().filter_map(|it| self.own.get(it));
                self.own_contacts.extend(listeners.map(|it| (caller.program, *it)));
                self.own_peers.entry(key).or_default().insert(caller.program);
            }
            _ => match (is_udp && connects).then(|| datagrams_sent(caller.tid)).flatten() {
                Some(datagrams) => {
                    let inode = inode(caller.tid, fd);
                    self.silent.push(Silent { caller, fd, inode, peer: name, datagrams });
                }
                None => self.contact(name, caller),
            },
        }
    }

    /// Settles each silent socket that has been closed. The sooner, the fewer of others' datagrams count.
    pub fn review(&mut self) {
        self.settle(|it| inode(it.caller.tid, it.fd) != it.inode);
    }

    fn settle(&mut self, is_over: impl FnMut(&mut Silent) -> bool) {
        for it in Vec::from_iter(self.silent.extract_if(.., is_over)) {
            let now =
                datagrams_sent(it.caller.tid).or_else(|| datagrams_sent(std::process::id() as Tid));
            if now != Some(it.datagrams) {
                self.contact(it.peer, it.caller);
            }
        }
    }

    /// Fills in the contacts, and the addresses that refused.
    pub fn finish(mut self, trace: &mut Trace) {
        self.settle(|_| true);
        trace.contacts.extend(self.contacts);
        trace.contacts.sort_unstable();
        trace.own_contacts.extend(self.own_contacts);
        trace.binders.extend(self.binders);
        let is_own = |it: &SocketAddr| self.own_peers.contains_key(&(Peer::Ip(*it), false));
        trace.refused.extend(self.refused.iter().copied().filter(|it| !is_own(it)));
        trace.refused.sort_unstable();
        trace.bound.extend(self.bound);
        trace.bound.sort_unstable();
    }
}

/// Who is listening on this machine. It looks once, and connects to nothing.
#[derive(Default)]
pub struct Listeners([OnceCell<Option<Vec<Listener>>>; 2]);

/// An address, and the inode of its socket.
type Listener = (SocketAddr, u64);

impl Listeners {
    /// Whether anyone has the port. `None` if we cannot tell.
    pub fn hold(&self, Port { address, is_udp }: Port) -> Option<bool> {
        let all = self.0[usize::from(is_udp)]
            .get_or_init(|| listeners(std::process::id() as Tid, is_udp));
        let overlaps = |it: &SocketAddr| {
            it.ip() == address.ip() || it.ip().is_unspecified() || address.ip().is_unspecified()
        };
        let has_it = |(it, _): &Listener| it.port() == address.port() && overlaps(it);
        all.as_ref().map(|all| all.iter().any(has_it))
    }
}

/// Those that a call names, except the kernel's own.
pub fn addresses(tid: Tid, Call { args, .. }: &Call, op: SocketOp) -> Result<Vec<Address>, Unseen> {
    const MESSAGE_SIZE: u64 = size_of::<libc::mmsghdr>() as u64;
    let messages = |count: u64| {
        let headers =
            (0..count).map(|index| memory::words(tid, args[1].wrapping_add(index * MESSAGE_SIZE)));
        headers.collect::<Result<Vec<_>, _>>()
    };
    let places = match op {
        SocketOp::Listen => Vec::new(),
        SocketOp::Bind | SocketOp::Connect => vec![[args[1], args[2]]],
        SocketOp::SendTo => vec![[args[4], args[5]]],
        SocketOp::SendMessage => messages(1)?,
        SocketOp::SendMessages => messages((args[2] as u32).min(libc::UIO_MAXIOV as u32).into())?,
    };
    let mut addresses = Vec::new();
    for [pointer, length] in places.into_iter().filter(|[pointer, _]| *pointer != 0) {
        let mut bytes = [0; size_of::<libc::sockaddr_storage>()];
        let length = (length as u32 as usize).min(bytes.len());
        memory::fill(tid, pointer, &mut bytes[..length])?;
        addresses.extend(parse(&bytes[..length]));
    }
    Ok(addresses)
}

fn parse(bytes: &[u8]) -> Option<Address> {
    let (family, rest) = bytes.split_first_chunk()?;
    let with_port = |ip: IpAddr| {
        Some(Peer::Ip(SocketAddr::new(ip.to_canonical(), u16::from_be_bytes(*rest.first_chunk()?))))
    };
    Some(Address::Network(match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_UNSPEC | libc::AF_NETLINK | libc::AF_ALG => return None,
        libc::AF_INET => with_port((*rest.get(2..)?.first_chunk::<4>()?).into())?,
        libc::AF_INET6 => with_port((*rest.get(6..)?.first_chunk::<16>()?).into())?,
        libc::AF_UNIX if rest.first().is_none_or(|byte| *byte == 0) => {
            Peer::Abstract(String::from_utf8_lossy(rest).replace('\0', "@"))
        }
        libc::AF_UNIX => return Some(Address::Path(rest.split(|it| *it == 0).next()?.to_vec())),
        family => Peer::Family(family),
    }))
}

pub fn inode(tid: Tid, fd: i32) -> Option<u64> {
    std::fs::metadata(format!("/proc/{tid}/fd/{fd}")).ok().map(|it| it.ino())
}

/// Such as `TCP` or `UDPv6`. `None` if it is no socket.
fn protocol(tid: Tid, fd: i32) -> Option<String> {
    let (link, mut name) = (format!("/proc/{tid}/fd/{fd}"), [0; 32]);
    match rustix::fs::getxattr(link, c"system.sockprotoname", &mut name) {
        Ok(length) => Some(String::from_utf8_lossy(&name[..length]).into_owned()),
        Err(rustix::io::Errno::NOENT) => None,
        Err(_) => Some(String::new()),
    }
}

fn is_local(ip: IpAddr) -> bool {
    let is_broadcast = matches!(ip, IpAddr::V4(ip) if ip.octets()[3] == 255);
    // Where any address can be bound, one from the range for documentation can.
    let can_bind = |ip: IpAddr| UdpSocket::bind((ip, 0)).is_ok();
    let nowhere = if ip.is_ipv4() {
        [192, 0, 2, 77].into()
    } else {
        [0x2001, 0xdb8, 0, 0, 0, 0, 0, 77].into()
    };
    ip.is_loopback()
        || ip.is_unspecified()
        || (!ip.is_multicast() && !is_broadcast && can_bind(ip) && !can_bind(nowhere))
}

fn table(tid: Tid, name: &str) -> Option<impl Iterator<Item = String> + use<>> {
    let file = std::fs::File::open(format!("/proc/{tid}/net/{name}")).ok()?;
    let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    Some(lines.map(|line| String::from_utf8_lossy(&line).into_owned()))
}

/// Those in the thread's network namespace. `None` if we cannot tell.
fn listeners(tid: Tid, is_udp: bool) -> Option<Vec<Listener>> {
    const LISTENING: &str = "0A";
    let [v4, v6] = if is_udp { ["udp", "udp6"] } else { ["tcp", "tcp6"] };
    let tables = [Some(table(tid, v4)?), table(tid, v6)];
    let mut found = Vec::new();
    for table in tables.into_iter().flatten() {
        for line in table.skip(1) {
            let fields = Vec::from_iter(line.split_whitespace());
            // Listeners come first, and the rest is slow to read.
            if !is_udp && *fields.get(3)? != LISTENING {
                break;
            }
            let (ip, port) = fields.get(1)?.split_once(':')?;
            let address = SocketAddr::new(parse_ip(ip)?, u16::from_str_radix(port, 16).ok()?);
            found.push((address, fields.get(9)?.parse().ok()?));
        }
    }
    Some(found)
}

/// The inodes of the sockets that take what is sent to a local address.
fn bound_to(tid: Tid, address: SocketAddr, is_udp: bool) -> Option<Vec<u64>> {
    let on_its_port =
        listeners(tid, is_udp)?.into_iter().filter(|it| it.0.port() == address.port());
    let found = Vec::from_iter(on_its_port.map(|(it, inode)| (it.ip(), inode)));
    // The kernel prefers a socket with the very address to one with any.
    let is_exact = found.iter().any(|(ip, _)| *ip == address.ip());
    let takes = |ip: IpAddr| match is_exact {
        true => ip == address.ip(),
        false if address.ip().is_unspecified() => ip.is_unspecified() || ip.is_loopback(),
        false => ip.is_unspecified() && (ip.is_ipv6() || address.is_ipv4()),
    };
    Some(found.into_iter().filter(|(ip, _)| takes(*ip)).map(|(_, inode)| inode).collect())
}

/// `/proc` prints each four bytes of it as a number.
fn parse_ip(hex: &str) -> Option<IpAddr> {
    let words = u128::from_str_radix(hex, 16).ok()?.to_be_bytes();
    let bytes: [u8; 16] = std::array::from_fn(|index| words[index ^ 3]);
    Some(if hex.len() == 8 {
        (*bytes.last_chunk::<4>()?).into()
    } else {
        IpAddr::from(bytes).to_canonical()
    })
}

fn bound_to_name(tid: Tid, name: &str) -> Option<Vec<u64>> {
    let ending = format!(" {name}");
    // Such a name would span lines.
    let lines = table(tid, "unix").filter(|_| !name.contains('\n'))?;
    lines
        .filter(|line| line.ends_with(&ending))
        .map(|line| line.split_whitespace().nth(6)?.parse().ok())
        .collect()
}

/// By every process in the thread's network namespace.
fn datagrams_sent(tid: Tid) -> Option<u64> {
    let v4 = table(tid, "snmp")?.filter(|line| line.starts_with("Udp:")).nth(1)?;
    let v6 =
        table(tid, "snmp6").and_then(|mut it| it.find(|line| line.starts_with("Udp6OutDatagrams")));
    let column = |line: &str, index| line.split_whitespace().nth(index)?.parse::<u64>().ok();
    Some(column(&v4, 4)? + v6.map_or(Some(0), |line| column(&line, 1))?)
}
