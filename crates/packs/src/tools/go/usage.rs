//! The go command's line, as a repo writes it.

use crate::command_line::Call;
use crate::usage::Usage;

pub(super) const BUILD: Usage = Usage {
    declines: "-n -C -buildmode",
    // The linker's flags mostly stamp a release, and only the output shows them.
    variable: "GOFLAGS",
    drops: "-v -x -a -ldflags= -trimpath -mod=mod -pkgdir=",
    adjust: |it| {
        it.builds = true;
        Ok(())
    },
    ..Usage::PLAIN
};

pub(super) const VET: Usage = Usage {
    declines: "-n -C -json -fix -diff",
    variable: "GOFLAGS",
    drops: "-v -x -mod=mod -pkgdir=",
    ..Usage::PLAIN
};

pub(super) const TEST: Usage = Usage {
    declines: "-n -C -c -list -fuzz",
    // Benchmarks follow the tests, unless `-run` is there to leave those out.
    adjust: |it| match it.has("-bench") && it.has("-run") {
        true => Err("it runs benchmarks, not the tests".into()),
        false => Ok(()),
    },
    variable: "GOFLAGS",
    drops: "-v -x -o= -coverprofile= -blockprofile= -mutexprofile= -trace= -count=1 -mod=mod \
            -pkgdir= -artifacts -gocoverdir=",
    fixes: "-update",
    adds_only: "-cover -covermode= -coverpkg=",
    ..Usage::PLAIN
};

/// Finds the tool behind `go tool`, `go run`, gotestsum and richgo, and gives go's flags one dash.
pub(crate) fn normalise(call: &mut Call) {
    if (call.is("go", "tool") || call.is("go", "run")) && call.args.len() > 1 {
        let (path, version) = call.args[1].split_once('@').unwrap_or((&call.args[1], ""));
        // A path of the repo's own is its own program, whatever its name.
        if !path.starts_with(['.', '-']) {
            call.is_fetched = !version.is_empty();
            call.program = path.rsplit('/').next().unwrap_or(path).to_owned();
            call.args.drain(..2);
        }
    }
    if call.program == "gotestsum" && !call.has("--raw-command") && !call.has("--packages") {
        let theirs = call.args.iter().skip_while(|word| *word != "--").skip(1).cloned();
        let mut args = Vec::from_iter(["test".to_owned()].into_iter().chain(theirs));
        args.extend((args.len() == 1).then(|| "./...".to_owned()));
        (call.program, call.args) = ("go".to_owned(), args);
    }
    if call.program == "richgo" {
        call.program = "go".to_owned();
    }
    if call.program == "go" {
        let flags = call.args.iter_mut().take_while(|word| *word != "-args" && *word != "--");
        flags.filter(|word| word.starts_with("--")).for_each(|word| _ = word.remove(0));
    }
}
