//! Options for generating code from bitcode. Most are lld's spellings of `LLVMgold.so`'s.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::Argument;
use crate::arguments::state::ParseState;

pub(super) const GROUP: OptionGroup = OptionGroup { title: "Link-time optimization", options: OPTIONS, keywords: &[] };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("--llvm-dir=PREFIX", "Generate code with this LLVM (default: that of -plugin, else the bitcode's producer)",
        |link, given| link.command.lto.llvm_directory = Some(given.path())),
    option("-plugin=PATH", "The compiler's linker plugin",
        |link, given| {
            let name = given.path().file_name().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default();
            link.command.options.symbols.gcc_plugin = name.contains("liblto_plugin");
            link.command.lto.plugin = Some(given.path());
        }),
    option("-plugin-opt=OPTION", "Pass OPTION to the plugin",
        plugin_option),
    option("-mllvm=OPTION", "Pass OPTION to LLVM",
        llvm_option),
    option("--lto-O<N>", "Optimize bitcode at level 0 to 3 (default: 2), for the host and the devices",
        |link, given| link.command.lto.level = level(given, given.bytes(), "optimization")),
    option("--lto-CGO<N>", "Code is generated at the level of --lto-O; any other gets a warning",
        |link, given| link.command.lto.code_generation_level = level(given, given.bytes(), "codegen optimization")),
    option("--fat-lto-objects / --no-fat-lto-objects", "Use the bitcode of objects that also hold machine code",
        |link, given| link.command.options.symbols.fat_lto_objects = given.on),
    option("--lto-obj-path=OUTPUT", "Keep the generated object here",
        |link, given| link.command.lto.object_path = Some(given.path())),
    option("--lto-emit-llvm", "Write the bitcode that LTO makes, in place of a linked file",
        |link, given| forward(link, given, "emit-llvm")),
    option("--lto-emit-asm", "Write the assembly that LTO makes, in place of a linked file",
        |link, given| forward(link, given, "emit-asm")),
    option("--lto-newpm-passes=PASSES", "A standard pipeline, such as lto<O3>, sets the level. Any other is refused",
        standard_pipeline),
    option("--lto-partitions=N", "Generate the host's code in N parts. A hint in a device link, which makes one",
        |link, given| link.command.lto.plugin_options.push(format!("lto-partitions={}", given.positive()).into())),
    option("--thinlto-jobs=N", "Run N ThinLTO jobs at once",
        |link, given| forward(link, given, "jobs=")),
    option("--thinlto-cache-dir=OUTPUT", "Reuse ThinLTO's objects from this folder",
        |link, given| forward(link, given, "cache-dir=")),
    option("--thinlto-cache-policy=POLICY", "How that cache is pruned",
        |link, given| forward(link, given, "cache-policy=")),
    option("--thinlto-index-only[=OUTPUT]", "Write an index for each module, the list of objects to link, and no output",
        |link, given| set_thin_index(link, given, "thinlto-index-only", given.value)),
    option("--thinlto-emit-index-files", "Write those indexes, and link too",
        |link, _| link.command.lto.thin_index.is_beside_link = true),
    option("--thinlto-emit-imports-files", "Beside each index, list the modules that it imports from",
        |link, _| link.command.lto.thin_index.has_imports = true),
    option("--thinlto-prefix-replace=RULE", "OLD;NEW moves the indexes, and OLD;NEW;OTHER the listed objects apart",
        |link, given| set_thin_index(link, given, "thinlto-prefix-replace", given.value)),
    option("--thinlto-object-suffix-replace=RULE", "OLD;NEW leads from an input that is a summary to its module",
        |link, given| set_thin_index(link, given, "thinlto-object-suffix-replace", given.value)),
    option("--save-temps[=STAGE]", "Keep the intermediate files of all stages",
        |link, _| link.command.lto.plugin_options.push("save-temps".into())),
    option("--disable-verify", "Do not verify the bitcode",
        |link, given| forward(link, given, "disable-verify")),
    option("--lto-debug-pass-manager", "Print the passes as they run",
        |link, given| forward(link, given, "debug-pass-manager")),
    option("--lto-sample-profile=FILE", "Optimize by this sample profile",
        |link, given| forward(link, given, "sample-profile=")),
    option("--lto-cs-profile-generate", "Instrument for a context-sensitive profile",
        |link, given| forward(link, given, "cs-profile-generate")),
    option("--lto-cs-profile-file=PATH", "Where that profile is",
        |link, given| forward(link, given, "cs-profile-path=")),
    option("--lto-whole-program-visibility / --no-lto-whole-program-visibility",
        "No other file derives from its classes",
        |link, given| forward(link, given, "whole-program-visibility")),
    // Only an LLVM inside the linker can be told class by class, so all are left as they were compiled.
    option("--lto-validate-all-vtables-have-type-infos / --no-lto-validate-all-vtables-have-type-infos",
        "Machine code may derive from those classes, so this cancels that option",
        |link, given| forward(link, given, "-disable-whole-program-visibility")),
    option("--lto-basic-block-sections=MODE", "Give basic blocks sections of their own",
        basic_block_sections),
    option("--lto-basic-block-address-map / --no-lto-basic-block-address-map", "Record the addresses of basic blocks",
        |link, given| forward(link, given, "-basic-block-address-map")),
    option("--lto-unique-basic-block-section-names / --no-lto-unique-basic-block-section-names", "Name each apart",
        |link, given| forward(link, given, "-unique-basic-block-section-names")),
    option("--opt-remarks-filename=OUTPUT", "Write optimization remarks",
        |link, given| forward(link, given, "opt-remarks-filename=")),
    option("--opt-remarks-format=FORMAT", "Their format",
        |link, given| forward(link, given, "opt-remarks-format=")),
    option("--opt-remarks-passes=REGEX", "The passes that they are wanted from",
        |link, given| forward(link, given, "opt-remarks-passes=")),
    option("--opt-remarks-with-hotness", "Add profile counts to them",
        |link, given| forward(link, given, "opt-remarks-with-hotness")),
    option("--opt-remarks-hotness-threshold=N", "Leave out those with lower counts",
        |link, given| forward(link, given, "opt-remarks-hotness-threshold=")),
];

/// Gives the option to the plugin under `name`, or takes it back.
fn forward(link: &mut ParseState, given: &Argument<'_>, name: &str) {
    let option = OsString::from_iter([name.into(), given.word()]);
    link.command.lto.plugin_options.retain(|earlier| *earlier != option);
    if given.on {
        link.command.lto.plugin_options.push(option);
    }
}

/// The plugin passes over LLVM's `-mcpu`, and has its own.
fn llvm_option(link: &mut ParseState, given: &Argument<'_>) {
    let option = match given.bytes().strip_prefix(b"-mcpu=").or(given.bytes().strip_prefix(b"--mcpu=")) {
        Some(processor) => OsString::from_iter(["mcpu=".as_ref(), OsStr::from_bytes(processor)]),
        None => given.word(),
    };
    link.command.lto.plugin_options.push(option);
}

/// `labels` is the old name of the address map. LLVM would take it for a file.
fn basic_block_sections(link: &mut ParseState, given: &Argument<'_>) {
    if given.bytes() == b"labels" {
        link.command.lto.plugin_options.push("-basic-block-address-map".into());
    } else {
        forward(link, given, "-basic-block-sections=");
    }
}

fn plugin_option(link: &mut ParseState, given: &Argument<'_>) {
    if let Some(digits) = given.bytes().strip_prefix(b"O") {
        link.command.lto.level = level(given, digits, "optimization");
    } else if let Some(path) = given.bytes().strip_prefix(b"obj-path=") {
        link.command.lto.object_path = Some(OsStr::from_bytes(path).into());
    } else if given.bytes().starts_with(b"thinlto-") {
        let text = given.text();
        let (name, value) = text.split_once('=').map_or((&text[..], None), |(name, value)| (name, Some(value)));
        set_thin_index(link, given, name, value.map(str::as_bytes));
    } else {
        link.command.lto.plugin_options.push(given.word());
    }
}

/// These options have the same `name` as lld's own and after `-plugin-opt`.
fn set_thin_index(link: &mut ParseState, given: &Argument<'_>, name: &str, value: Option<&[u8]>) {
    let options = &mut link.command.lto.thin_index;
    let rule = String::from_utf8_lossy(value.unwrap_or_default());
    let parts: Vec<String> = rule.split(';').map(String::from).collect();
    match (name, &parts[..]) {
        ("thinlto-index-only", _) => {
            options.is_whole_link = true;
            options.object_list = value.filter(|path| !path.is_empty()).map(|path| OsStr::from_bytes(path).into());
        }
        ("thinlto-emit-imports-files", _) => options.has_imports = true,
        ("thinlto-prefix-replace", [old, new, object @ ..]) if object.len() <= 1 => {
            options.old_prefix = old.clone();
            options.new_prefix = new.clone();
            options.object_prefix = object.first().filter(|prefix| !prefix.is_empty()).cloned();
        }
        ("thinlto-object-suffix-replace", [old, new]) => {
            options.old_suffix = old.clone();
            options.new_suffix = new.clone();
        }
        ("thinlto-prefix-replace" | "thinlto-object-suffix-replace", _) => given.expected("OLD;NEW"),
        _ => link.command.lto.plugin_options.push(given.word()),
    }
}

/// Neither generator takes a list of passes. AMD's clang names `default-post-link` for OpenMP's device links.
fn standard_pipeline(link: &mut ParseState, given: &Argument<'_>) {
    let text = given.text();
    match text.strip_suffix('>').and_then(|text| text.split_once("<O")) {
        Some(("lto" | "default" | "default-post-link", digit @ ("0" | "1" | "2" | "3"))) => {
            link.command.lto.level = level(given, digit.as_bytes(), "optimization");
        }
        _ => given.unsupported("a pipeline of your own needs an LLVM that is built into the linker"),
    }
}

fn level(given: &Argument<'_>, digits: &[u8], kind: &str) -> Option<u8> {
    match digits {
        [digit @ b'0'..=b'3'] => Some(digit - b'0'),
        _ => given.reject(format!("invalid {kind} level for LTO: {}", digits.escape_ascii())),
    }
}
