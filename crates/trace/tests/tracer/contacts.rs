//! Whom a command talks to. Every server here is the test's own, on loopback.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::support::{Dir, wait_until};

#[track_caller]
fn contacts(dir: &Dir, scenario: &str) -> Vec<String> {
    let trace = dir.trace(&format!("$subject {scenario}")).trace;
    assert!(
        trace.contacts.iter().all(|(_, program)| trace.programs[*program].ends_with("subject"))
    );
    trace.contacts.into_iter().map(|(peer, _)| peer).collect()
}

#[test]
fn a_server_that_it_did_not_start_is_a_contact() {
    let dir = Dir::new("ln -s socket link");
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = tcp.local_addr().unwrap();
    assert_eq!(contacts(&dir, &format!("calls tcp {}", address.port())), [address.to_string()]);

    let _unix = UnixListener::bind(dir.path.join("socket")).unwrap();
    assert_eq!(contacts(&dir, "calls unix link"), [dir.path.join("socket").to_str().unwrap()]);

    let name = dir.path.to_str().unwrap();
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    assert_eq!(contacts(&dir, &format!("calls abstract {name}")), [format!("@{name}")]);
}

#[test]
fn a_datagram_is_a_contact_however_it_is_sent_but_a_mere_connect_is_none() {
    let (dir, udp) = (Dir::new(""), UdpSocket::bind("127.0.0.1:0").unwrap());
    let address = udp.local_addr().unwrap();
    let port = address.port();
    for how in [
        "calls udp PORT",
        "sends_to udp PORT",
        "sends_message udp PORT one",
        "sends_message udp PORT many",
    ] {
        assert_eq!(
            contacts(&dir, &how.replace("PORT", &port.to_string())),
            [address.to_string()],
            "{how}"
        );
    }
    // Another's datagram at that very moment counts as its own.
    wait_until("it is no contact", || {
        contacts(&dir, &format!("only_connects udp {port}")).is_empty()
    });
}

#[test]
fn its_own_server_is_none() {
    let dir = Dir::new("");
    for server in ["tcp 0", "udp 0", "unix socket", &format!("abstract {}", dir.path.display())] {
        assert_eq!(contacts(&dir, &format!("serves_itself {server}")), [""; 0], "{server}");
    }
}

#[test]
fn a_call_that_finds_nobody_is_none() {
    let dir = Dir::new("");
    // A client's port is held, but takes no call.
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
    let port = client.local_addr().unwrap().port();
    for nobody in
        [format!("tcp {port}"), format!("abstract {}", dir.path.display()), "unix a".into()]
    {
        assert_eq!(contacts(&dir, &format!("calls_nobody {nobody}")), [""; 0], "{nobody}");
    }
    let run = dir.trace("$subject calls_nobody unix missing/socket");
    assert!(run.shows(&["missing looked-up"]).trace.contacts.is_empty());
}
