//! The options of lld, GNU ld and mold that offld does not implement.
//!
//! An option is harmless only if the output works as its user expects without it. Any other is refused.

use super::row::{OptionGroup, OptionRow, harmless, option, refused};
use crate::arguments::argument::Argument;
use crate::arguments::state::ParseState;

pub(super) const HARMLESS: OptionGroup =
    OptionGroup { title: "Accepted without effect", options: HARMLESS_OPTIONS, keywords: HARMLESS_KEYWORDS };

pub(super) const REFUSED: OptionGroup =
    OptionGroup { title: "Refused", options: REFUSED_OPTIONS, keywords: REFUSED_KEYWORDS };

#[rustfmt::skip]
const HARMLESS_OPTIONS: &[OptionRow] = &[
    harmless("-g -G=SIZE --warn-once --warn-shared-textrel --no-ctors-in-init-array --no-keep-memory",
        "lld ignores these too"),
    harmless("--gpsize=SIZE -assert=KEYWORD -qmagic --map-whole-files --no-map-whole-files -A=ARCH --architecture=ARCH \
        --embedded-relocs --warn-multiple-gp --warn-alternate-em --warn-constructors",
        "On x86-64, GNU ld makes nothing of these either"),
    harmless("--max-cache-size=SIZE --no-stats --traditional-format --enable-linker-version --disable-linker-version \
        --link-mapless --no-link-mapless --ctf-variables --no-ctf-variables --ctf-share-types=MODE -plugin-save-temps \
        --keep-files-mapped --no-keep-files-mapped --posix-fallocate --no-posix-fallocate --icf-iterations=N \
        --thread-count-initial=N --thread-count-middle=N --thread-count-final=N --no-incremental",
        "They tune the inner workings of GNU ld or gold"),
    harmless("--strip-discarded --no-accept-unknown-input-arch --no-ld-generated-unwind-info --discard-sframe \
        --no-gnu2-tls-tag --disable-multiple-abs-defs --ctors-in-init-array",
        "They ask GNU ld or gold for what offld does anyway"),
    harmless("-Qy -flto[=N] -flto-partition=MODE -fuse-ld=NAME --hash-size=N --reduce-memory-overheads \
        --no-warn-search-mismatch --print-map-discarded --no-print-map-discarded --detach --no-detach --perf \
        --quick-exit --no-quick-exit",
        "They tune the inner workings of GNU ld or mold"),
    harmless("-EL --no-execute-only --no-xosegment --xosegment --no-use-android-relr-tags \
        --no-branch-to-branch --no-optimize-bb-jumps \
        --no-bp-compression-sort-startup-functions",
        "offld always behaves so"),
    harmless("--branch-to-branch --optimize-bb-jumps --ignore-function-address-equality \
        --lto=MODE --lto-known-safe-vtables=GLOB",
        "They permit an optimization, and the program is the same without it"),
    harmless("--warn-ifunc-textrel --no-warn-ifunc-textrel --warn-textrel --warn-section-align --print-map-locals \
        --no-print-map-locals --enable-non-contiguous-regions-warnings \
        --lto-pgo-warn-mismatch --no-lto-pgo-warn-mismatch --check-dynamic-relocations \
        --no-check-dynamic-relocations --error-handling-script=PATH --vs-diagnostics --verbose-bp-section-orderer",
        "They change only messages"),
    harmless("--long-plt --secure-plt --pic-veneer --mips-got-size=N --target1-abs --target1-rel --target2=TYPE \
        --merge-exidx-entries --no-merge-exidx-entries --power10-stubs[=MODE] --no-power10-stubs --no-pcrel-optimize \
        --no-toc-optimize --no-relax-gp --no-android-memtag-heap --no-android-memtag-stack \
        --gnu-tls-tag --no-gnu-tls-tag",
        "They are for other processors"),
    option("--android-memtag-mode --bp-compression-sort --bp-startup-sort=none", "Any other value is refused",
        only_none),
];

#[rustfmt::skip]
const HARMLESS_KEYWORDS: &[OptionRow] = &[
    harmless("combreloc nocombreloc", "The order of dynamic relocations does not change their meaning"),
    harmless("nocommon nounique-symbol noextern-protected-data nomark-plt", "offld always behaves so"),
    harmless("mark-plt", "It lets the loader rewrite the PLT, and the program is the same without it"),
    harmless("report-relative-reloc isa-level-report=MODE", "They change only messages"),
    option("call-nop=prefix-addr", "As ld, any other value is refused",
        |link, given| refuse_as_gnu_unless(given.bytes() == b"prefix-addr", link, given)),
    option("lam-report lam-u48-report lam-u57-report=none", "As ld, any other value is refused",
        |link, given| refuse_as_gnu_unless(given.bytes() == b"none", link, given)),
    harmless("hazardplt", "It is for another processor"),
    option("bti-report execute-only-report gcs-report gcs-report-dynamic pauth-report zicfilp-func-sig-report \
        zicfilp-unlabeled-report zicfiss-report=none", "Any other value is refused",
        only_none),
];

const OTHER_PROCESSOR: &str = "it is for another processor; offld links x86-64 and AMDGPU";

#[rustfmt::skip]
const REFUSED_OPTIONS: &[OptionRow] = &[
    refused("-EB --be8 --cmse-implib --in-implib=PATH --out-implib=PATH --execute-only --fix-cortex-a53-843419 \
        --fix-cortex-a8 --pcrel-optimize --toc-optimize --relax-gp --android-memtag-heap --android-memtag-stack",
        OTHER_PROCESSOR),
    refused("--use-android-relr-tags", "only Android's loader reads these tags"),
    refused("--print-symbol-order=PATH --irpgo-profile=PATH \
        --bp-compression-sort-startup-functions",
        "offld orders sections only by a list of symbols or a call graph, and -Map shows the order"),
    refused("--randomize-section-padding=SEED", "offld adds no random padding; use --shuffle-sections"),
    refused("--enable-non-contiguous-regions", "offld does not spill sections into later memory regions"),
    refused("-c=PATH --mri-script=PATH", "offld reads no MRI scripts; use -T"),
    refused("-Trodata-segment=ADDRESS -Tldata-segment=ADDRESS", "use --section-start or a linker script"),
    refused("--section-ordering-file=PATH", "use --symbol-ordering-file or a linker script"),
    refused("--default-imported-symver --version-exports-section=NAME", "use --version-script"),
    refused("--no-define-common --no-strip-discarded --task-link=SYMBOL --split-by-file[=SIZE] \
        --split-by-reloc[=COUNT] --force-exe-suffix --accept-unknown-input-arch --force-dynamic --dll-verbose \
        --exclude-modules-for-implib=LIST",
        "it serves other systems than x86-64 Linux"),
    refused("--ld-generated-unwind-info", "offld writes no unwind tables for the PLT"),
    refused("--gnu2-tls-tag", "offld does not ask for glibc's GLIBC_ABI_GNU2_TLS"),
    refused("--load-pass-plugin=PATH --lto-aa-pipeline=PASSES --thinlto-single-module=NAME",
        "it needs an LLVM that is built into the linker"),
];

#[rustfmt::skip]
const REFUSED_KEYWORDS: &[OptionRow] = &[
    refused("force-bti pac-plt gcs=MODE zicfilp=MODE zicfiss=MODE", OTHER_PROCESSOR),
    option("common unique-symbol noreloc-overflow", "offld lacks these of GNU ld. Unless it is ld, it only warns",
        |link, given| refuse_as_gnu_unless(false, link, given)),
    refused("nobtcfi wxneeded", "it is for OpenBSD"),
    refused("ifunc-noplt", "offld always calls indirect functions through the PLT"),
];

/// For a keyword that lld does not know, and so only warns of.
fn refuse_as_gnu_unless(is_supported: bool, link: &mut ParseState, given: &Argument<'_>) {
    if is_supported {
        return;
    }
    let equals = if given.value.is_some() { "=" } else { "" };
    let message = format!("{}{equals}{} is not supported: link without it", given.spelling, given.text());
    if link.is_gnu() { given.reject(message) } else { link.diagnostics.add_warning(message) }
}

fn only_none(_: &mut ParseState, given: &Argument<'_>) {
    if given.bytes() != b"none" {
        given.unsupported("the only value that offld accepts is none")
    }
}
