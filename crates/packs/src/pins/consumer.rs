//! The head of every pin chain: the `--pins` file and, under `--static-only`, copies from outside.

use std::ffi::OsString;

use checkride_model::summary::PinSource;
use checkride_model::{Command, Inputs};

use super::mise::{self, Pin};
use super::{Installed, Launched, Pins, Source};
use crate::consumer::{checkout_of, is_inside};
use crate::node;
use crate::static_only::NEEDS_INSTALL;

impl Pins<'_> {
    /// `None` leaves the words to the repo's own chain.
    pub(super) fn launch_for_consumer<'w>(
        &self,
        words: &'w [String],
        command: &mut Command,
        inputs: &mut Inputs,
    ) -> Option<Launched<'w>> {
        let static_only = self.info.consumer.static_only;
        let Some((tool, args)) = self.tool_in(words) else {
            let refusal = || Err(format!("{NEEDS_INSTALL}(it starts the repo's package manager)"));
            return (static_only && words.first()? == "pnpm").then(refusal);
        };
        let launched = match self.override_of(tool) {
            Some(pin) => self.overridden(tool, pin, command, inputs),
            None if static_only => self.outside_checkout(tool, command, inputs),
            None => return None,
        };
        let as_skip = |refusal: String| match static_only {
            true => format!("{NEEDS_INSTALL}({})", refusal.lines().next().unwrap_or_default()),
            false => refusal,
        };
        Some(launched.map(|()| args).map_err(as_skip))
    }

    fn override_of(&self, tool: &str) -> Option<Pin> {
        let pins = &self.info.consumer.pins;
        let is_named = |key: &str| {
            self.mise_keys(tool).contains(&key)
                || key.strip_prefix("npm:") == Some(node::package_of(tool))
        };
        let (key, version) = pins.iter().find(|(key, _)| is_named(key))?;
        Some(Pin::given(key, version))
    }

    /// A pinned toolchain comes along, since the tool may start it.
    fn overridden(
        &self,
        tool: &str,
        pin: Pin,
        command: &mut Command,
        inputs: &mut Inputs,
    ) -> Result<(), String> {
        let mut wanted = vec![pin];
        for host in self.spec.toolchain.iter().filter_map(|host| self.override_of(host)) {
            if wanted.iter().all(|pin| pin.key != host.key) {
                wanted.push(host);
            }
        }
        let install = |pin: Pin| {
            let asked = format!("mise install {}", pin.request());
            let copy = pin.installed(self.info).map_err(|it| it.replace("mise install", &asked));
            Ok((pin.key, copy?))
        };
        let copies = wanted.into_iter().map(install).collect::<Result<_, String>>()?;
        self.start_by_mise(tool, copies, command, inputs)?;
        command.pin_source = Some(PinSource::Override);
        Ok(())
    }

    /// A copy that the repo installs in its own checkout is the repo's code.
    fn outside_checkout(
        &self,
        tool: &str,
        command: &mut Command,
        inputs: &mut Inputs,
    ) -> Result<(), String> {
        let package = self.node.as_ref().and_then(|it| it.declaring(node::package_of(tool)));
        let manifest = (package.map(|place| place.dir.join("package.json")))
            .or_else(|| Some(self.uv.as_ref().filter(|lock| lock.holds(tool))?.file.clone()))
            .or_else(|| Some(self.go_tool(tool)?.0.file.clone()));
        if let Some(file) = manifest {
            return Err(format!("{file} takes {tool} from the repo; name a copy with --pins"));
        }
        let has_path = self.chain.contains(&Source::Path);
        let copy = if has_path { self.find(tool) } else { self.unpinned(tool) }?;
        command.pin_source = Some(copy.source);
        match (copy.source, &copy.version) {
            (PinSource::Mise, Some(_)) => {
                let pin = self.mise.as_ref().and_then(|it| it.pin(&self.mise_keys(tool))?.ok());
                let key = pin.map_or(tool, |pin| &pin.key).to_owned();
                return self.start_by_mise(tool, vec![(key, copy)], command, inputs);
            }
            (PinSource::Mise | PinSource::TfVersion, None) => {
                return Err(format!(
                    "the repo pins {tool} to no plain release; name one with --pins"
                ));
            }
            _ => self.keep_outside(tool, &copy)?,
        }
        command.argv.push(tool.into());
        self.surround(&copy, false, command, inputs);
        command.tool_version = copy.version;
        inputs.tools.extend(copy.files.into_iter().chain(super::on_path(self.info, "node")));
        Ok(())
    }

    /// `copies` have their mise keys, and the tool's own is first.
    fn start_by_mise(
        &self,
        tool: &str,
        copies: Vec<(String, Installed)>,
        command: &mut Command,
        inputs: &mut Inputs,
    ) -> Result<(), String> {
        let cx = &self.info.cx;
        command.argv.extend(["mise", "exec"].map(Into::into));
        for (key, copy) in &copies {
            self.keep_outside(tool, copy)?;
            let version = copy.version.as_deref().unwrap_or("latest");
            command.argv.push(format!("{key}@{version}").into());
            inputs.tools.extend_from_slice(&copy.files);
        }
        command.argv.push("--".into());
        match tool.strip_prefix("cargo-") {
            Some(name) => command.argv.extend(["cargo", name].map(Into::into)),
            None => command.argv.push(tool.into()),
        }
        mise::put_first_on_path(cx, copies.iter().map(|(_, copy)| copy), command);
        let mut ignored = OsString::from(checkout_of(cx.files.root(), cx.env));
        if let Some(more) = cx.env.get("MISE_IGNORED_CONFIG_PATHS") {
            ignored.extend([":".as_ref(), more]);
        }
        command.env.push(("MISE_IGNORED_CONFIG_PATHS".into(), ignored));
        if self.info.consumer.static_only {
            // That list cannot hold a path with a colon in it.
            command.env.push(("MISE_NO_CONFIG".into(), "1".into()));
        }
        mise::forbid_installs(command);
        mise::add_inputs(self.info, &self.dir, inputs);
        inputs.tools.extend(super::on_path(self.info, "node"));
        command.tool_version = copies.into_iter().next().and_then(|(_, copy)| copy.version);
        Ok(())
    }

    fn keep_outside(&self, tool: &str, copy: &Installed) -> Result<(), String> {
        let checkout = checkout_of(self.info.cx.files.root(), self.info.cx.env);
        if self.info.consumer.static_only && copy.files.iter().any(|it| is_inside(checkout, it)) {
            return Err(format!(
                "{tool} is installed inside the checkout; name a copy with --pins"
            ));
        }
        Ok(())
    }
}
