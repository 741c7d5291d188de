//! What a check depends on besides the bytes of its files: permissions, ports, and its own writes outside the repo.

use std::net::{TcpListener, UdpSocket};

use serde_json::json;

use super::support::{Gate, cached, plus};

#[test]
fn permissions_count_traced_or_not() {
    let cases = [
        ("[ $(stat -c %a data/key) = 600 ]", "chmod 600 data/key", "chmod 644 data/key"),
        ("[ -z \"$(find data -perm -020)\" ]", "chmod -R g-w data", "chmod g+w data/key"),
        ("[ $(stat -c %a data) = 700 ]", "chmod 700 data", "chmod 755 data"),
    ];
    for ((script, good, bad), is_traced) in cases.iter().flat_map(|it| [(it, true), (it, false)]) {
        let gate = Gate::probing(script);
        let gate = if is_traced { gate } else { gate.by_scope() };
        gate.write("data/key", "secret\n");
        gate.sh(good);
        gate.commit();
        gate.warm();
        gate.after(bad).red("probe").because("probe", "data");
        gate.after(good).green().ran("");
    }
}

#[test]
fn permissions_count_outside_the_repo_and_where_a_check_makes_a_file() {
    let gate = Gate::probing("[ $(stat -c %a ~/key) = 600 ] && : >data/new && rm data/new");
    gate.write("data/old", "");
    gate.commit();
    gate.sh(": >~/key; chmod 600 ~/key");
    gate.warm();
    gate.after("chmod 640 ~/key").red("probe").because("probe", "~/key changed its permissions");
    gate.after("chmod 600 ~/key").green().ran("");
    gate.after("chmod 555 data").because("probe", "data changed its permissions");
    gate.sh("chmod 755 data");
}

#[test]
fn the_umask_counts_for_an_open_check() {
    let gate = Gate::probing("[ $(umask) = 0022 ]");
    gate.check_under("umask 022").green();
    gate.check_under("umask 077").red("probe").because("probe", "the umask changed");
}

#[test]
fn a_port_that_it_asked_for_must_still_be_free() {
    for kind in ["SOCK_STREAM", "SOCK_DGRAM"] {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let bind = format!("socket(type={kind}).bind(('127.0.0.1', {}))", address.port());
        let gate = Gate::probing(&format!("python3 -I -c \"from socket import *; {bind}\""));
        gate.warm();
        let holders = (TcpListener::bind(address).unwrap(), UdpSocket::bind(address).unwrap());
        gate.check("").red("probe").because("probe", &format!("{address} now has a server"));
        drop(holders);
        gate.check("").green().ran("");

        let holders = (TcpListener::bind(address).unwrap(), UdpSocket::bind(address).unwrap());
        let gate = Gate::probing(&format!("! python3 -I -c \"from socket import *; {bind}\""));
        gate.warm();
        drop(holders);
        gate.check("").red("probe").because("probe", &format!("{address} is now free"));
    }
}

#[test]
fn a_file_that_it_made_outside_the_repo_is_made_again() {
    for make in ["cat source >~/app", "cp source ~/app", "cat source >~/new; mv ~/new ~/app"] {
        let uses = plus(cached("uses", "grep -q fine ~/app"), json!({ "needs": ["makes"] }));
        let gate = Gate::with(json!({ "makes": cached("makes", make), "uses": uses }));
        gate.sh(": >~/app");
        gate.after("echo bad >source").red("uses");
        gate.after("echo fine >source").green();
        gate.check("").green().ran("");
        gate.after("echo bad >source").red("uses");
        gate.after("echo fine >source").green();
        gate.after("rm ~/app").green().ran("makes");
    }
}

#[test]
fn a_log_outside_the_repo_is_no_reason_to_run() {
    let gate = Gate::probing("echo ran >>~/log");
    gate.warm();
    gate.after("echo other >>~/log").green().ran("");
    gate.after("rm ~/log").green().ran("");
}

#[test]
fn a_pass_is_not_replayed_once_the_check_has_failed_without_the_cache() {
    // It stands for the clock, since no fact is kept about `/proc`.
    let gate = Gate::probing("[ $(cat /proc/self/oom_score_adj) != 777 ]");
    let broken = "echo 777 >/proc/self/oom_score_adj";
    gate.warm();
    gate.check_under(broken).green().ran("");
    gate.check_under(&format!("{broken}; export CHECKRIDE_NO_CACHE=1")).red("probe");
    gate.sh("cp -a . ../other");
    gate.check_under(&format!("{broken}; cd ../other")).exits(1);
    gate.check_under(broken).red("probe").because("probe", "it failed under --no-cache");
    gate.check_under(broken).red("probe");
    gate.check("").green().ran("probe");
    gate.check("").green().ran("");
}

#[test]
fn stale_bytecode_outside_the_repo_is_not_trusted() {
    let gate =
        Gate::probing("PYTHONPATH=../lib/python-x python3 -c 'import lib; assert lib.value == 1'");
    gate.write("../lib/python-x/lib.py", "value = 1\n");
    gate.warm();
    assert!(gate.has("../lib/python-x/__pycache__"));
    gate.backdate("../lib/python-x/lib.py", "1", "2");
    gate.check("").red("probe").says("changed after its bytecode was written");

    // Nor is it where it cannot be removed.
    gate.sh("sleep 0.05; chmod a-w ../lib/python-x/__pycache__");
    gate.backdate("../lib/python-x/lib.py", "2", "1");
    gate.check("--no-cache").green().says("changed after its bytecode was written");
    gate.sh("chmod u+w ../lib/python-x/__pycache__; ls ../lib/python-x/__pycache__/*.pyc");
}

#[test]
fn other_bytecode_outside_the_repo_is_left_alone() {
    let gate =
        Gate::probing("cat ../only-read/__pycache__/* && cd ../stdlib && python3 -c 'import m'");
    gate.sh("mkdir -p ../only-read ../stdlib/encodings; cd ..; touch only-read/m.py stdlib/m.py
        python3 -m compileall -q only-read stdlib; echo notes >only-read/__pycache__/m.txt
        touch stdlib/os.py; sleep 0.05; chmod +r */m.py");
    let caches = "ls -li ../*/__pycache__";
    let before = gate.sh(caches);
    gate.check("").green().ran("probe");
    assert_eq!(gate.sh(caches), before);
}

#[test]
fn a_report_that_another_check_began_is_not_replayed() {
    let writes = |script: &str| json!({ "command": "sh", "args": ["-c", script, "{out}/all.txt"], "cache": true });
    let second = plus(writes(r#"echo end >>"$0""#), json!({ "needs": ["first"] }));
    let gate = Gate::with(json!({ "first": writes(r#"cat source >"$0""#), "second": second }));
    for text in ["one", "two"] {
        gate.after(&format!("echo {text} >source")).green();
        assert_eq!(gate.read(".check/all.txt"), format!("{text}\nend\n"));
    }
}
