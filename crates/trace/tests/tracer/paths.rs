//! What a trace says of paths and programs.

use std::path::Path;

use checkride_trace::{Kind, Stat, Tracer, Uses};

use crate::support::{Dir, run_under};

#[test]
fn reads_stats_listings_and_misses() {
    let dir = Dir::new("mkdir -p dir/sub; touch b dir/file; ln -s file dir/link");
    let run = dir.trace("cat a; test -f b; echo dir/*; ! test -e no/such/file; ! test -e b/below");
    run.shows(&["a read", "b statted", "dir listed", "no looked-up"]);
    let entries = [("file", Kind::File), ("link", Kind::Link), ("sub", Kind::Dir)];
    assert_eq!(
        run.access("dir").listing,
        Some(entries.map(|(name, kind)| (name.into(), kind)).to_vec())
    );
    assert_eq!(run.access("a").before, Stat::of(&dir.path.join("a")));
    assert_eq!(run.access("no").before, None);
}

#[test]
fn each_link_on_the_way_and_each_directory_left_by_dots() {
    let dir =
        Dir::new("mkdir -p x/y z; touch x/f; ln -s x/y one; ln -s $PWD/one two; ln -s f x/last");
    dir.trace("cat z/../two/.././/last").shows(&[
        "one looked-up",
        "two looked-up",
        "x/f read",
        "x/last looked-up",
        "x/y looked-up",
        "z looked-up",
    ]);
    dir.trace("readlink two").shows(&["two looked-up"]);
    dir.trace("test -h one").shows(&["one statted"]);
    dir.trace("! test -h one/").shows(&["one looked-up", "x/y statted"]);
}

#[test]
fn links_that_lead_nowhere() {
    let dir = Dir::new("ln -s loop loop; ln -s gone dangling");
    let run = dir.trace("! test -e loop; ! test -e dangling");
    run.shows(&["dangling looked-up", "gone looked-up", "loop looked-up"]);
    dir.trace("echo >dangling").shows(&["dangling looked-up", "gone written+replaced"]);
}

#[test]
fn a_link_or_directory_that_the_command_changes_is_followed_afresh() {
    let dir = Dir::new("mkdir x y z; touch x/f y/f y/g; ln -s x way");
    dir.trace(
        "cat way/f; rm way; ln -s y way; cat way/f; cat z/f 2>&1 || rmdir z; ln -s y z; cat z/g",
    )
    .shows(&[
        "way written+replaced",
        "x/f read",
        "y/f read",
        "y/g read",
        "z written+replaced",
        "z/f looked-up",
    ]);
}

#[test]
fn paths_from_a_descriptor() {
    let dir = Dir::new("mkdir dir; cd dir; touch read statted flagged second jailed pinned here");
    dir.trace("$subject descriptors").shows(&[
        "dir looked-up",
        "dir/flagged statted",
        "dir/here looked-up",
        "dir/jailed read",
        "dir/pinned statted",
        "dir/read read",
        "dir/second read",
        "dir/statted statted",
    ]);
}

#[test]
fn proc_and_dev_are_only_a_way_to_files() {
    let dir = Dir::new("mkdir dir; touch b c dir/d");
    let run = dir.trace(
        "cat /proc/self/cwd/a /proc/thread-self/root$PWD/b /proc/self/stat /dev/null >/dev/null
        cat /dev/fd/3/d 3<dir; cat /dev/stdin 0>>c; echo | cat /dev/stdin; ls /sys /dev/shm >/dev/null",
    );
    run.shows(&["a read", "b read", "c read+written+appended", "dir looked-up", "dir/d read"]);
    let is_special = |path: &&Path| ["/proc", "/sys", "/dev"].iter().any(|it| path.starts_with(it));
    let special = run.trace.paths.iter().map(|it| &*it.path).filter(is_special);
    assert_eq!(Vec::from_iter(special), ["/dev/shm"]);
}

#[test]
fn what_it_makes_is_its_own_work() {
    let dir = Dir::new("touch emptied appended removed moded; mkdir there");
    let run = dir.trace(
        "echo >new; echo >emptied; echo >>appended; rm removed; chmod +x moded; mkdir dir; echo >dir/f
        cat new emptied appended dir/f; ls dir; ! test -e dir/no; ! mkdir there 2>&1; $subject name_later",
    );
    run.shows(&[
        "appended read+written+appended",
        "dir written+replaced",
        "dir/f written+replaced",
        "emptied written+replaced",
        "moded written",
        "named written+replaced",
        "new written+replaced",
        "removed written+replaced",
        "there looked-up",
    ]);
    assert_eq!(run.access("emptied").before.unwrap().size, 0);
    dir.trace("cat a; echo >a").shows(&["a read+written+replaced"]);
}

#[test]
fn a_rename_or_hard_link_reads_its_source() {
    let dir = Dir::new("mkdir -p dir/sub; touch b c d dir/sub/f");
    dir.trace("mv a moved; ln b linked; cat moved linked; echo >new; mv new newer").shows(&[
        "a read+written+replaced",
        "b read",
        "linked written+replaced",
        "moved written+replaced",
        "new written+replaced",
        "newer written+replaced",
    ]);
    dir.trace("$subject swap c d").shows(&["c read+written+replaced", "d read+written+replaced"]);
    dir.trace("mv dir aside; cat aside/sub/f; mv aside dir").shows(&[
        "aside written+replaced",
        "dir read+listed+written+replaced",
        "dir/sub read+listed",
        "dir/sub/f read",
    ]);
}

#[test]
fn a_change_that_fails_hides_no_later_read() {
    let dir = Dir::new("mkdir full empty; touch full/f");
    dir.trace("! rmdir full 2>&1; cat full/f").shows(&["full listed", "full/f read"]);
    let run =
        dir.trace("$subject failed_rename empty full; $subject failed_rename no a; cat a full/f");
    run.shows(&["a read", "empty looked-up", "full listed", "full/f read", "no looked-up"]);
    // Only the kernel can tell that this one fails.
    let run = dir.trace("$subject failed_rename full full/inside; cat full/f");
    run.shows(&["full read+listed+written", "full/f read", "full/inside written"]);
}

#[test]
fn long_and_odd_names() {
    let long = vec!["x".repeat(250); 15].join("/");
    let dir = Dir::new(&format!(
        "mkdir -p {long}; touch {long}/f across 'b (deleted)' \"$(printf '\\377\\n.')\""
    ));
    dir.trace(&format!("cat {long}/f")).shows(&[&format!("{long}/f read")]);
    dir.trace("$subject page_edge").shows(&["a read", "across read"]);
    dir.trace("cat /dev/stdin 0>>'b (deleted)'").shows(&["b (deleted) read+written+appended"]);
    dir.trace("cat \"$(printf '\\377\\n.')\"").shows(&["\u{fffd}\n. read"]);
    dir.trace(&format!("! test -e {}; ! test -e {long}/{long}", "y".repeat(300))).shows(&[]);
}

#[test]
fn a_script_runs_each_of_its_interpreters() {
    let dir = Dir::new(
        r"cp -L /bin/sh sh; ln -s sh shell; printf '#! shell -e\nread x <a' >inner; echo '#!inner' >outer
        chmod +x inner outer",
    );
    let run = dir.trace("./outer");
    run.shows(&[
        "a read",
        "inner read+executed",
        "outer executed",
        "sh executed",
        "shell looked-up",
    ]);
    assert_eq!(run.users("a"), ["outer"]);
    let ran = run.trace.paths.iter().filter(|it| it.all_uses().contains(Uses::EXECUTED));
    assert_eq!(
        ran.filter(|it| it.path.file_name().unwrap().to_str().unwrap().starts_with("ld-")).count(),
        1
    );
}

#[test]
fn each_read_has_its_program_however_that_was_started() {
    let dir = Dir::new("cp $subject other");
    for how in ["exec_from_thread", "spawns", "exec_descriptor"] {
        let run = dir.trace(&format!("$subject {how} other threads"));
        assert_eq!(run.users("a"), ["other"], "{how}");
        assert!(run.access("other").all_uses().contains(Uses::EXECUTED), "{how}");
    }
    let dir =
        Dir::new(r"printf '#!/bin/sh\n! ./a 2>&1; (read x <b)' >script; chmod +x script; echo >b");
    assert_eq!(dir.trace("./script").users("b"), ["script"]);
}

#[test]
fn one_trace_covers_several_commands_and_the_way_to_their_directory() {
    let dir = Dir::new("ln -s . way");
    let tracer = Tracer::new(|| ());
    for script in ["echo >made", "cat made a"] {
        let mut command = dir.sh(script);
        command.current_dir(dir.path.join("way"));
        assert!(run_under(&tracer, command).0.success());
    }
    let trace = tracer.finish();
    let uses =
        |name| trace.paths.iter().find(|it| it.path == dir.path.join(name)).unwrap().all_uses();
    assert_eq!(
        ["made", "a", "way"].map(uses),
        [Uses::WRITTEN | Uses::REPLACED, Uses::READ, Uses::LOOKED_UP]
    );
}
