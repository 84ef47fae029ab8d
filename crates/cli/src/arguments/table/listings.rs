//! Options that ask what the link did.

use super::row::{OptionGroup, OptionRow, option};
use crate::options::Query;

pub(super) const GROUP: OptionGroup = OptionGroup { title: "Listings", options: OPTIONS, keywords: &[] };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("-Map=OUTPUT", "Write where each section and symbol went",
        |link, given| {
            link.command.options.listings.map = true;
            link.settings.map = given.path_if_any();
        }),
    option("-M --print-map", "Print the same",
        |link, given| {
            link.command.options.listings.map = true;
            link.settings.map = Some(given.destination());
        }),
    option("--cref", "List the files that use each symbol, in the map if there is one",
        |link, _| link.command.options.listings.cross_references = true),
    option("--why-extract=OUTPUT", "Write why each archive member was loaded",
        |link, given| {
            link.command.options.listings.why_extract = true;
            link.settings.why_extract = given.path_if_any();
        }),
    option("--why-live=GLOB", "Print what keeps these symbols from being collected",
        |link, given| link.command.options.listings.why_live.push(given.name())),
    option("--print-archive-stats=OUTPUT", "Write how many members of each archive were loaded",
        |link, given| {
            link.command.options.listings.archive_statistics = true;
            link.settings.archive_statistics = given.path_if_any();
        }),
    option("--print-gc-sections[=OUTPUT] / --no-print-gc-sections", "List the sections and kernels that were dropped",
        |link, given| {
            link.command.options.listings.collected = given.on;
            link.settings.collected = if given.on { Some(given.destination()) } else { None };
        }),
    option("--print-icf-sections / --no-print-icf-sections", "List the sections that were folded",
        |link, given| link.command.options.listings.folded = given.on),
    option("--print-memory-usage", "Print how full a script's memory regions are",
        |link, _| link.command.options.listings.memory_usage = true),
    option("-t --trace", "Print each file that is loaded",
        |link, _| link.command.options.listings.trace_files = true),
    option("-y --trace-symbol=SYMBOL", "Print each file that defines or uses SYMBOL",
        |link, given| link.command.options.listings.trace_symbols.push(given.name())),
    option("--dependency-file=OUTPUT", "Write a make rule that lists all files read",
        |link, given| link.settings.dependency_file = given.path_if_any()),
    option("--reproduce=OUTPUT", "Write a tar file with all inputs and the command, even if the link fails",
        |link, given| link.settings.reproduce = given.path_if_any()),
    option("--repro", "The same, to the output's name with .repro.tar added",
        |link, given| link.settings.reproduce = Some(given.path())),
    option("--stats", "Print where the time and the bytes went, on standard error",
        |link, _| link.settings.statistics = true),
    option("--time-trace[=OUTPUT]", "Write a profile in Chrome's format (default: the output's name and .time-trace)",
        |link, given| link.settings.time_trace = Some(given.path())),
    option("--time-trace-granularity=N", "Leave events of under N microseconds out of it",
        |link, given| link.settings.time_trace_granularity = given.number()),
    option("--verbose[=LEVEL]", "Print the files that are read and the steps that are taken. As ld, also a default \
        script, unless LEVEL is 0",
        |link, given| {
            link.command.verbose = true;
            if link.is_gnu() && given.bytes() != b"0" {
                link.ask(Query::Script);
            }
        }),
];
