//! Options about the process itself.

use super::row::{OptionGroup, OptionRow, option};
use crate::options::Query;

pub(super) const GROUP: OptionGroup = OptionGroup { title: "The process", options: OPTIONS, keywords: &[] };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("--threads --thread-count=N / --no-threads", "Use N threads (default: as many as cores and make allow, and over 32 only for a large link)",
        |link, given| link.command.threads = Some(if given.on { given.positive() } else { 1 })),
    option("--fork / --no-fork", "Return from a large link as soon as the output is whole, before teardown (default)",
        |link, given| link.settings.no_fork = !given.on),
    option("--update-in-place / --no-update-in-place", "Write over the old output: faster, but a failed link loses it",
        |link, given| link.settings.update_in_place = given.on),
    option("--mmap-output-file / --no-mmap-output-file", "Let threads map the output, rather than wait to write it (default)",
        |link, given| link.command.options.no_mapped_output = !given.on),
    // Response files are expanded before this row is reached.
    option("--rsp-quoting=STYLE", "Read response files with posix (default) or windows quoting",
        |_, given| given.choice("style", &[("posix", ()), ("windows", ())])),
    // The flavor is known before any row is applied.
    option("-flavor=FLAVOR", "gnu changes nothing, and bfd is the same as starting offld as ld",
        |_, given| given.choice("value", &[("gnu", ()), ("ld", ()), ("ld.lld", ()), ("bfd", ())])),
    // The lexer looks the keyword up, and never applies this row.
    option("-z=KEYWORD", "One of the keywords in this list; an unknown one gets a warning",
        |_, _| {}),
    option("-v", "Print the version, and link if there are inputs",
        |link, _| link.ask(Query::Banner)),
    option("-V", "The same, with the emulations",
        |link, _| link.ask(Query::Emulations)),
    option("--version", "Print the version and exit",
        |link, _| link.ask(Query::Version)),
    option("--help", "Print this list and exit",
        |link, _| link.ask(Query::Help)),
];
