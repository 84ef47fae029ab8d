//! Options about addresses and segments.

use offld_linker::options::{Separation, Stack};

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::{Argument, parse_digits};
use crate::arguments::state::ParseState;

pub(super) const GROUP: OptionGroup =
    OptionGroup { title: "Addresses and segments", options: OPTIONS, keywords: KEYWORDS };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("--image-base=ADDRESS", "Start the first segment here",
        |link, given| link.command.options.layout.image_base = Some(given.number())),
    option("-Ttext-segment=ADDRESS", "The same, in hexadecimal",
        |link, given| link.command.options.layout.image_base = Some(address(given, given.bytes()))),
    option("--section-start=SECTION=ADDRESS", "Start an output section at this hexadecimal address",
        |link, given| {
            let (section, digits) = given.pair().unwrap_or_default();
            start_section(link, section, address(given, digits));
        }),
    option("-Ttext=ADDRESS", "The same for .text",
        |link, given| start_section(link, b".text", address(given, given.bytes()))),
    option("-Tdata=ADDRESS", "The same for .data",
        |link, given| start_section(link, b".data", address(given, given.bytes()))),
    option("-Tbss=ADDRESS", "The same for .bss",
        |link, given| start_section(link, b".bss", address(given, given.bytes()))),
    option("--rosegment / --no-rosegment", "Keep read-only data out of the segment of code (default)",
        |link, given| link.command.options.layout.no_read_only_segment = !given.on),
    option("-n --nmagic / --no-nmagic", "Do not align segments to pages, and link statically",
        |link, given| {
            link.command.options.layout.nmagic = given.on;
            if given.on {
                link.position.static_only = true;
            }
        }),
    option("-N --omagic / --no-omagic", "The same, and make code writable",
        |link, given| {
            link.command.options.layout.omagic = given.on;
            if given.on {
                link.position.static_only = true;
            }
        }),
];

#[rustfmt::skip]
const KEYWORDS: &[OptionRow] = &[
    option("max-page-size=SIZE", "Align segments for pages of up to this size (default: 4096)",
        |link, given| link.command.options.layout.max_page_size = page_size(given)),
    option("common-page-size=SIZE", "Pad the part that turns read-only to this size (default: 4096)",
        |link, given| link.command.options.layout.common_page_size = page_size(given)),
    option("relro / norelro", "Make what only the loader writes read-only afterwards (default)",
        |link, given| link.command.options.layout.no_relro = !given.on),
    option("separate-code / noseparate-code", "Let code share no page of the file with anything else",
        |link, given| link.command.options.layout.separation =
            if given.on { Separation::Code } else { Separation::None }),
    option("separate-loadable-segments", "The same for every segment",
        |link, _| link.command.options.layout.separation = Separation::All),
    option("execstack / noexecstack", "Make the stack executable, or not, whatever the objects ask for",
        |link, given| set_stack(link, if given.on { Stack::Executable } else { Stack::NotExecutable })),
    option("nognustack", "Leave out PT_GNU_STACK",
        |link, _| set_stack(link, Stack::Unstated)),
    option("stack-size=SIZE", "The main thread's stack size; in a device link, what to allow for a stack of unknown size",
        |link, given| link.command.options.layout.stack_size = given.number()),
    option("lrodata-after-bss / nolrodata-after-bss", "Place large read-only data after .bss",
        |link, given| link.command.options.layout.large_read_only_last = given.on),
    option("sectionheader / nosectionheader", "Write section headers (default)",
        |link, given| link.command.options.layout.no_section_headers = !given.on),
];

fn set_stack(link: &mut ParseState, stack: Stack) {
    link.command.options.layout.stack = stack;
    link.command.options.layout.stack_on_request = false;
}

fn address(given: &Argument<'_>, digits: &[u8]) -> u64 {
    let digits = digits.strip_prefix(b"0x").or(digits.strip_prefix(b"0X")).unwrap_or(digits);
    parse_digits(digits, 16)
        .unwrap_or_else(|| given.reject(format!("invalid argument: {}={}", given.spelling, given.text())))
}

fn start_section(link: &mut ParseState, section: &[u8], address: u64) {
    let starts = &mut link.command.options.layout.section_starts;
    starts.retain(|(earlier, _)| earlier != section);
    starts.push((section.to_vec(), address));
}

fn page_size(given: &Argument<'_>) -> Option<u64> {
    let size: u64 = given.number();
    if !size.is_power_of_two() {
        return given.reject(format!("{}: value isn't a power of 2", given.spelling.name));
    }
    Some(size)
}
