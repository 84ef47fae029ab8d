//! Options for generating code on other machines.

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::Argument;
use crate::arguments::state::ParseState;

pub(super) const GROUP: OptionGroup =
    OptionGroup { title: "Code generation on other machines", options: OPTIONS, keywords: &[] };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("--offload-distributor=PROGRAM", "Hand device code generation to PROGRAM, in LLVM's DTLTO job file",
        |link, given| {
            link.command.lto.distribution.devices.program = given.path_if_any();
            check_one_engine(link, given);
        }),
    option("--offload-distributor-arg=ARG", "Pass ARG to it, before that file",
        |link, given| link.command.lto.distribution.devices.arguments.push(given.word())),
    option("--offload-remote=URL", "Generate device code on this server of the Remote Execution API",
        remote),
    option("--offload-remote-property=KEY=VALUE", "Ask for workers with this platform property",
        property),
    option("--offload-remote-compiler=PATH", "The clang on the workers of either (default: the local one's path)",
        |link, given| link.command.lto.distribution.devices.compiler = given.path_if_any()),
    option("--offload-remote-client=PROGRAM", "BuildBox's client (default: trexe)",
        |link, given| link.command.lto.distribution.server.client = given.path_if_any()),
    option("--offload-remote-client-arg=ARG", "Pass ARG to it, such as --instance=NAME or --access-token=FILE",
        |link, given| link.command.lto.distribution.server.client_arguments.push(given.word())),
    option("--offload-remote-timeout=SECONDS", "Fail if the server does not answer in this time (default: 20)",
        |link, given| link.command.lto.distribution.server.timeout = Some(given.positive() as u64)),
    option("--offload-remote-queue-timeout=SECONDS", "Fail if no worker takes a job in this time (default: 600)",
        |link, given| link.command.lto.distribution.server.queue_timeout = Some(given.positive() as u64)),
    option("--offload-remote-job-timeout=SECONDS", "Fail if a job waits and runs for longer (default: 12 hours)",
        |link, given| link.command.lto.distribution.server.job_timeout = Some(given.positive() as u64)),
    option("--thinlto-distributor=PROGRAM", "Hand the host's ThinLTO jobs to PROGRAM, in LLVM's DTLTO job file",
        |link, given| link.command.lto.distribution.thin_lto.program = given.path_if_any()),
    option("--thinlto-distributor-arg=ARG", "Pass ARG to it, before that file",
        |link, given| link.command.lto.distribution.thin_lto.arguments.push(given.word())),
    option("--thinlto-remote-compiler=PATH", "The clang of those jobs (default: the local one's path)",
        |link, given| link.command.lto.distribution.thin_lto.compiler = given.path_if_any()),
    option("--thinlto-remote-compiler-prepend-arg=ARG", "Pass ARG to it, before all others",
        |link, given| link.command.lto.distribution.thin_lto.leading_arguments.push(given.word())),
    option("--thinlto-remote-compiler-arg=ARG", "Pass ARG to it, after the linker's",
        |link, given| link.command.lto.distribution.thin_lto.compiler_arguments.push(given.word())),
];

fn remote(link: &mut ParseState, given: &Argument<'_>) {
    let url = given.text();
    if !url.is_empty()
        && !["http://", "https://", "grpc://", "grpcs://", "unix:"].iter().any(|start| url.starts_with(start))
    {
        return given.expected("a URL that starts with http://, https://, grpc://, grpcs:// or unix:");
    }
    link.command.lto.distribution.server.url = if url.is_empty() { None } else { Some(url) };
    check_one_engine(link, given);
}

fn check_one_engine(link: &ParseState, given: &Argument<'_>) {
    let distribution = &link.command.lto.distribution;
    if distribution.server.url.is_some() && distribution.devices.program.is_some() {
        given.reject::<()>("--offload-remote and --offload-distributor may not be used together");
    }
}

/// The client would take a comma for the start of another property.
fn property(link: &mut ParseState, given: &Argument<'_>) {
    match given.pair() {
        Some((key, _)) if !key.is_empty() && !given.bytes().contains(&b',') => {
            link.command.lto.distribution.server.properties.push(given.text());
        }
        _ => given.expected("KEY=VALUE, without a comma"),
    }
}
