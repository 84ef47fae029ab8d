//! One step of a build as offld was called for it, and handing it on if it is outside offld's job.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use offld_linker::Diagnostics;

use crate::process::displaced::ToolSearch;
use crate::process::messages;
use crate::support::errors::cannot;

/// Set to anything but 0, it makes a step that would be handed on an error.
pub(crate) const STRICT: &str = "OFFLD_STRICT";
/// Has a mark for each tool that was given a step. A script that starts the linker by name brings that step back.
const HANDED_ON: &str = "OFFLD_HANDED_ON";
/// Ends a loop through a tool that names another output each time.
const MOST_MARKS: usize = 16;

/// How offld was started.
pub(crate) struct Step<'a> {
    /// The name of the tool that offld stands in for, unless it was called by its own.
    tool: Option<&'a str>,
    /// The first word of the command line.
    pub program: &'a Path,
    /// The others, untouched.
    pub arguments: &'a [OsString],
    /// Read before a fork can change it.
    caller: u32,
}

impl<'a> Step<'a> {
    pub fn new(tool: Option<&'a str>, program: &'a Path, arguments: &'a [OsString]) -> Self {
        Self { tool, program, arguments, caller: parent_id() }
    }

    pub fn in_place_of(&self, tool: Option<&'a str>) -> Self {
        Self { tool, ..*self }
    }

    /// Whether this is a call of `clang-linker-wrapper`, the only tool that links other kinds of device code.
    pub fn is_wrapper(&self) -> bool {
        self.tool.is_some_and(|tool| tool.starts_with("clang-linker-wrapper"))
    }

    /// Becomes the tool that offld displaced. Returns only if that cannot be, with the errors that say why.
    ///
    /// There are none if offld displaced nothing: the caller's own refusal then says it all.
    pub fn hand_on(&self, reason: &str, output: &Path) -> Diagnostics {
        let Some(name) = self.tool else { return Diagnostics::default() };
        let refuse =
            |cause: String| Diagnostics::error(format!("{reason}, which is work for another {name}\n>>> {cause}"));
        if env::var_os(STRICT).is_some_and(|value| !value.is_empty() && value != "0") {
            return refuse(format!("strict mode hands nothing on: leave out --strict and {STRICT} to allow it"));
        }
        let marks = env::var(HANDED_ON).unwrap_or_default();
        if marks.split_whitespace().count() >= MOST_MARKS {
            return refuse("it keeps coming back to offld: name the tool by its full path".to_owned());
        }
        let search = ToolSearch {
            name,
            is_from_path: !self.program.as_os_str().as_bytes().contains(&b'/'),
            caller: self.caller,
            leads_back: &|tool| marks.contains(&mark(tool, output)),
        };
        let Some(tool) = search.find() else {
            return refuse("none was found, apart from offld: install one, or put its folder in PATH".to_owned());
        };
        messages::log(format_args!("{reason}, so {} takes this step", tool.display()));
        let marks = format!("{marks} {}", mark(&tool, output));
        cannot("run", &tool, &Command::new(&tool).args(self.arguments).env(HANDED_ON, marks).exec())
    }
}

/// The output tells a step from the others that its tool starts.
fn mark(tool: &Path, output: &Path) -> String {
    let tool = fs::canonicalize(tool).unwrap_or_else(|_| tool.to_owned());
    let both = [tool.as_os_str(), output.as_os_str()].map(OsStr::as_bytes).join(&0);
    blake3::hash(&both).to_hex()[..16].to_owned()
}
