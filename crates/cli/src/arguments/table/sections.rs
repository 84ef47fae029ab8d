//! Options that say which sections are kept or made, and in what order.

use std::hash::{BuildHasher, RandomState};

use offld_linker::options::{BuildId, CompressRule, Compression, Icf, Name, SortKey, Strip};

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::{Argument, parse_digits, parse_number};
use crate::arguments::state::{ParseState, TextKind};

pub(super) const GROUP: OptionGroup = OptionGroup { title: "Sections", options: OPTIONS, keywords: KEYWORDS };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("--gc-sections / --no-gc-sections", "Drop the sections that nothing uses",
        |link, given| link.command.options.sections.gc = given.on),
    option("--icf=MODE / --no-icf", "Fold identical code: none, safe or all",
        |link, given| link.command.options.sections.icf =
            if given.on { given.choice("mode", FOLDING) } else { Icf::None }),
    option("--keep-unique=SYMBOL", "Never fold this symbol's section",
        |link, given| link.command.options.sections.keep_unique.push(given.name())),
    option("--ignore-data-address-equality", "Fold identical read-only data too, and copy protected variables",
        |link, _| link.command.options.sections.ignore_data_address_equality = true),
    option("-s --strip-all", "Leave out the symbol table and debug sections",
        |link, _| link.command.options.sections.strip = Strip::All),
    option("-S --strip-debug", "Leave out debug sections",
        |link, _| link.command.options.sections.strip = Strip::Debug),
    option("-O=LEVEL", "0 merges no constants, 1 merges equal ones (default), 2 also merges the tails of strings",
        |link, given| link.command.options.sections.optimize = Some(given.number())),
    option("-q --emit-relocs", "Keep relocations in the output",
        |link, _| link.command.options.sections.emit_relocations = true),
    option("--eh-frame-hdr / --no-eh-frame-hdr", "Make the table that unwinders search",
        |link, given| link.command.options.sections.eh_frame_header = given.on),
    option("--gdb-index / --no-gdb-index", "Make .gdb_index",
        |link, given| link.command.options.sections.gdb_index = given.on),
    option("--debug-names / --no-debug-names", "Merge the indexes in .debug_names into one",
        |link, given| link.command.options.sections.debug_names = given.on),
    option("--build-id[=STYLE] / --no-build-id", "Add a build id: fast, xx, md5, sha1, sha256, uuid, 0xHEX or none",
        |link, given| link.command.options.sections.build_id = build_id(given)),
    option("--package-metadata --encoded-package-metadata=JSON", "Add .note.package; %XX stands for a byte",
        |link, given| link.command.options.sections.package_metadata = package_metadata(given)),
    option("--compress-debug-sections=FORMAT", "Compress debug sections: none, zlib or zstd",
        |link, given| link.command.options.sections.compress
            .push(CompressRule { glob: b".debug_*".into(), format: given.choice("value", FORMATS), level: None })),
    option("--compress-sections=GLOB=FORMAT[:LEVEL]", "Compress the unallocated output sections that match",
        |link, given| link.command.options.sections.compress.extend(compress_rule(given))),
    option("--symbol-ordering-file=FILE", "Place the sections of the listed symbols first, in that order",
        |link, given| link.request_text(TextKind::SymbolOrder, given.path())),
    option("--call-graph-profile-sort=MODE / --no-call-graph-profile-sort",
        "Order sections by the objects' profiles: none, or hfsort (default), which cdsort stands for too",
        |link, given| link.command.options.sections.no_call_graph_sort =
            !given.on || given.choice("mode", &[("none", true), ("hfsort", false), ("cdsort", false)])),
    option("--call-graph-ordering-file=FILE", "Order sections by these lines of a caller, a callee and a count",
        |link, given| link.request_text(TextKind::CallGraph, given.path())),
    option("--split-stack-adjust-size=N", "The stack that -fsplit-stack code leaves for other code (default: 16384)",
        |link, given| link.command.options.sections.split_stack_margin = Some(given.number())),
    option("--shuffle-sections=GLOB=SEED", "Shuffle the sections that match; -1 reverses them, and 0 draws a seed",
        |link, given| link.command.options.sections.shuffle.extend(shuffle_rule(given))),
    option("--reverse-sections", "The same as --shuffle-sections=*=-1",
        |link, _| link.command.options.sections.shuffle.push((b"*".into(), -1))),
    option("--sort-section=KEY", "Sort the sections that a script's pattern matches, by name or alignment. As ld, \
        also without a script",
        |link, given| link.command.options.sections.sort =
            Some(given.choice("rule", &[("name", SortKey::Name), ("alignment", SortKey::Alignment)]))),
    option("--unique[=GLOB]", "Give each section that no script places an output section of its own. GLOB is refused",
        |link, given| link.command.options.sections.unique =
            given.value.is_none() || given.unsupported("name the sections in a linker script")),
    option("--force-group-allocation", "Dissolve section groups with -r too",
        |link, _| link.command.options.sections.force_group_allocation = true),
    option("--relax / --no-relax", "Rewrite instructions so that they need no GOT slot (default)",
        |link, given| link.command.options.sections.no_relax = !given.on),
];

#[rustfmt::skip]
const KEYWORDS: &[OptionRow] = &[
    option("start-stop-gc / nostart-stop-gc", "Collect sections that only __start_ and __stop_ refer to (default)",
        |link, given| link.command.options.sections.keep_start_stop = !given.on),
    option("keep-text-section-prefix / nokeep-text-section-prefix", "Keep .text.hot and its kin apart from .text",
        |link, given| link.command.options.sections.keep_text_prefix = given.on),
    option("keep-data-section-prefix / nokeep-data-section-prefix", "Keep .data.hot and its kin apart from .data",
        |link, given| link.command.options.sections.keep_data_prefix = given.on),
    option("retpolineplt", "Jump from the PLT through a retpoline, against Spectre",
        |link, _| link.command.options.sections.retpoline_plt = true),
    option("dead-reloc-in-nonalloc=GLOB=VALUE", "What these unallocated sections hold for a dropped symbol",
        tombstone),
    option("force-ibt", "Mark the output for indirect branch tracking, and warn of inputs that lack it",
        |link, _| link.command.options.sections.force_ibt = true),
    option("shstk", "Mark the output for a shadow stack",
        |link, _| link.command.options.sections.force_shadow_stack = true),
];

const FOLDING: &[(&str, Icf)] = &[("none", Icf::None), ("safe", Icf::Safe), ("all", Icf::All)];

const FORMATS: &[(&str, Option<Compression>)] = &[
    ("none", None),
    ("zlib", Some(Compression::Zlib)),
    ("zlib-gabi", Some(Compression::Zlib)),
    ("zstd", Some(Compression::Zstd)),
];

/// Only for the options that ask for a different output on each run.
fn random() -> u64 {
    RandomState::new().hash_one(())
}

fn build_id(given: &Argument<'_>) -> BuildId {
    match given.value {
        None if given.on => BuildId::Fast(20),
        None | Some(b"none") => BuildId::None,
        Some(b"fast") => BuildId::Fast(8),
        Some(b"xx") => BuildId::Fast(16),
        Some(b"md5") => BuildId::Strong(16),
        Some(b"sha1" | b"tree") => BuildId::Strong(20),
        Some(b"sha256") => BuildId::Strong(32),
        Some(b"uuid") => {
            let mut bytes = [random().to_le_bytes(), random().to_le_bytes()].concat();
            // The version and variant fields of a random UUID.
            bytes[6] = bytes[6] & 0x0f | 0x40;
            bytes[8] = bytes[8] & 0x3f | 0x80;
            BuildId::Given(bytes)
        }
        Some([b'0', b'x' | b'X', digits @ ..]) => {
            let bytes: Option<Vec<u8>> = digits.chunks(2).map(hexadecimal_byte).collect();
            match bytes {
                Some(bytes) if !bytes.is_empty() => BuildId::Given(bytes),
                _ => given.reject(format!("--build-id: not a hexadecimal value: {}", digits.escape_ascii())),
            }
        }
        Some(_) => given.reject(format!("unknown --build-id style: {}", given.text())),
    }
}

fn hexadecimal_byte(digits: &[u8]) -> Option<u8> {
    parse_digits(digits, 16)?.try_into().ok()
}

/// An empty value takes the option back.
fn package_metadata(given: &Argument<'_>) -> Option<Vec<u8>> {
    let text = unescape(given);
    if text.is_empty() { None } else { Some(text) }
}

fn unescape(given: &Argument<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = given.bytes();
    while let Some(index) = memchr::memchr(b'%', rest) {
        let Some(byte) = rest.get(index + 1..index + 3).and_then(hexadecimal_byte) else {
            let option = given.spelling;
            let offset = given.bytes().len() - rest.len() + index;
            return given.reject(format!(
                "{option}=: invalid % escape at byte {offset}; supports only %[0-9a-fA-F][0-9a-fA-F]"
            ));
        };
        bytes.extend(&rest[..index]);
        bytes.push(byte);
        rest = &rest[index + 3..];
    }
    bytes.extend(rest);
    bytes
}

fn compress_rule(given: &Argument<'_>) -> Option<CompressRule> {
    let Some((glob, method)) = given.pair() else {
        return given.reject("--compress-sections: parse error, not 'section-glob=[none|zlib|zstd]'");
    };
    let method = String::from_utf8_lossy(method);
    let (format, level) = match method.split_once(':') {
        Some((format, level)) => (format, Some(level)),
        None => (&*method, None),
    };
    let Some(&(_, format)) = FORMATS.iter().find(|(name, _)| *name == format) else {
        return given.reject(format!("unknown --compress-sections value: {format}"));
    };
    let mut rule = CompressRule { glob: glob.to_vec(), format, level: None };
    if let Some(level) = level {
        let Ok(number) = level.parse::<u16>() else {
            return given.reject(format!(
                "--compress-sections: expected a non-negative integer compression level, but got '{level}'"
            ));
        };
        rule.level = Some(number.into());
    }
    Some(rule)
}

/// mold gives the seed alone.
fn shuffle_rule(given: &Argument<'_>) -> Option<(Name, i64)> {
    let (glob, seed) = given.pair().unwrap_or((b"*", given.bytes()));
    let seed = match seed {
        b"-1" => Some(-1),
        // Any positive number will do.
        b"0" => Some(random() as i64 & i64::MAX | 1),
        _ => parse_number(seed).and_then(|seed| seed.try_into().ok()),
    };
    match seed {
        Some(seed) => Some((glob.to_vec(), seed)),
        None => given.expected("<section_glob>=<seed>"),
    }
}

fn tombstone(link: &mut ParseState, given: &Argument<'_>) {
    if let Some((glob, value)) = given.pair()
        && let Some(value) = parse_number(value)
    {
        link.command.options.sections.tombstones.push((glob.to_vec(), value));
    } else {
        given.reject("-z dead-reloc-in-nonalloc=: expected <section_glob>=<value>")
    }
}
