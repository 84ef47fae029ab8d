//! What command lines mean.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use offld_linker::options::{BuildId, Policy, Strip};
use offld_linker::{Diagnostics, OutputKind, Source};

use super::lexer::rewrite_paths;
use super::parse::{parse, parse_link};
use super::response::split_words;
use super::spelling::{Arity, Spelling};
use super::{manual, table};
use crate::options::LinkCommand;

fn all_spellings() -> impl Iterator<Item = Spelling> {
    table::options().into_iter().chain(table::keywords()).map(|name| name.spelling)
}

fn words(line: &str) -> Vec<OsString> {
    split_words(line.as_bytes()).unwrap()
}

fn command(line: &str) -> LinkCommand {
    let (command, warnings) = parse_link(&words(line)).unwrap();
    assert_eq!(warnings, Diagnostics::default());
    command
}

fn first_message(line: &str) -> String {
    parse(&words(line)).diagnostics.0.first().map(ToString::to_string).unwrap_or_default()
}

#[test]
fn no_name_has_two_rows() {
    let mut seen = HashSet::new();
    for spelling in all_spellings() {
        assert!(seen.insert((spelling.is_keyword, spelling.name)), "{spelling}");
    }
}

#[test]
fn the_manual_lists_the_table() {
    let manual = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/options.md")).unwrap();
    assert!(manual.ends_with(&manual::markdown()), "replace the tables with the output of `offld manual markdown`");
}

#[test]
fn all_ways_to_give_a_value_agree() {
    for line in ["-soname x", "-soname=x", "--soname x", "--soname=x", "-h x", "-hx", "-h y -hx"] {
        assert_eq!(command(line).options.dynamic.soname.as_deref(), Some(&b"x"[..]), "{line}");
    }
    assert!(command("-znow").options.dynamic.bind_now && !command("-z now -z lazy").options.dynamic.bind_now);
    assert_eq!(command("-o -shared").options.kind, OutputKind::Executable);
}

#[test]
fn a_long_name_beats_a_letter_unless_files_could_be_meant() {
    let command = command("-export-dynamic -exit -omagic -lto-O2 -Ttext.ld -Ttext 10 -offload-gc");
    assert!(command.options.symbols.export_dynamic && command.offload.gc && !command.options.layout.omagic);
    assert_eq!(command.options.symbols.entry.unwrap(), b"xit");
    assert_eq!(command.options.output, Path::new("magic"));
    assert_eq!(command.options.layout.section_starts, [(b".text".to_vec(), 16)]);
    assert!(matches!(&command.requests[0].source, Source::Library(name) if name == "to-O2"));
    assert!(matches!(&command.requests[1].source, Source::Script(path) if path == Path::new("text.ld")));
}

#[test]
fn flags_apply_to_the_files_that_follow() {
    let line =
        "a --push-state --as-needed -Bstatic --whole-archive b --pop-state c -( d e -) --start-lib f g --end-lib h";
    let requests = command(line).requests;
    let each = |test: fn(&offld_linker::Request) -> bool| -> String {
        requests.iter().zip('a'..).filter(|(request, _)| test(request)).map(|(_, name)| name).collect()
    };
    assert_eq!(each(|request| request.static_only), "b");
    assert_eq!(each(|request| request.flags.as_needed), "b");
    assert_eq!(each(|request| request.flags.whole_archive), "b");
    assert_eq!(each(|request| request.flags.lazy), "fg");
    let rises: Vec<bool> = requests.windows(2).map(|pair| pair[0].flags.group < pair[1].flags.group).collect();
    assert_eq!(rises, [true, true, true, false, true, false, true]);
}

#[test]
fn undefined_symbols_follow_the_last_word() {
    use Policy::{Error, Ignore, Warn};
    for (line, expected) in [
        ("", (None, None)),
        ("-shared -z defs", (Some(Error), None)),
        ("-shared -z defs -z undefs", (Some(Ignore), None)),
        ("--warn-unresolved-symbols", (Some(Warn), Some(Warn))),
        ("--warn-unresolved-symbols -shared --no-undefined", (Some(Warn), Some(Ignore))),
        ("--unresolved-symbols=ignore-all --no-allow-shlib-undefined", (Some(Ignore), Some(Error))),
    ] {
        let checks = command(line).options.checks;
        assert_eq!((checks.undefined, checks.undefined_in_libraries), expected, "{line}");
    }
}

#[test]
fn values_are_decoded() {
    let LinkCommand { options, offload, .. } = command(
        "--build-id=0x0aFF --package-metadata=%7b%25} -z stack-size=0x10 -s -S \
         --offload-arch=gfx900,gfx90a:xnack+ --offload-arch gfx1100 --offload-cache-size=1.5GiB --offload-memory=7",
    );
    assert_eq!(options.sections.build_id, BuildId::Given(vec![10, 255]));
    assert_eq!(options.sections.package_metadata.unwrap(), b"{%}");
    assert_eq!((options.layout.stack_size, options.sections.strip), (16, Strip::Debug));
    assert_eq!(offload.architectures, ["gfx900", "gfx90a:xnack+", "gfx1100"]);
    assert_eq!((offload.cache_size, offload.memory), (Some(3 << 29), Some(7)));
}

#[test]
fn lto_options_get_the_plugins_spelling() {
    let lto =
        command("-plugin-opt=O1 --lto-CGO3 -plugin-opt mcpu=gfx900 --lto-partitions=8 -mllvm -x --thinlto-jobs=2").lto;
    assert_eq!((lto.level, lto.code_generation_level), (Some(1), Some(3)));
    assert_eq!(lto.plugin_options, ["mcpu=gfx900", "lto-partitions=8", "-x", "jobs=2"]);
}

#[test]
fn mistakes_are_named() {
    for (line, expected) in [
        ("--offload-compres", "error: unknown argument '--offload-compres', did you mean '--offload-compress'"),
        ("--sonmae=x", "error: unknown argument '--sonmae=x', did you mean '-soname=x'"),
        ("--as-needed=yes", "error: unknown argument '--as-needed=yes', did you mean '--as-needed'"),
        ("-z ifunc-noplt", "error: -z ifunc-noplt is not supported"),
        ("--pack-dyn-relocs=android", "error: --pack-dyn-relocs=android is not supported"),
        ("--offload-bundle-version=1", "error: unknown --offload-bundle-version value: 1"),
        ("--offload-compression-level=23", "error: --offload-compression-level: expected an integer from"),
        ("--offload-memory=lots", "error: --offload-memory: expected a size"),
        ("--offload-arch=", "error: --offload-arch: expected targets"),
        ("--offload-jobs=0", "error: --offload-jobs: expected a positive integer"),
    ] {
        let message = first_message(line);
        assert!(message.starts_with(expected), "{line}: {message}");
    }
}

#[test]
fn every_option_survives_odd_values_and_rewriting() {
    let values: [&[u8]; 9] = [b"", b"=", b"0", b"-1", b"%", b"0x", b"a=b:", b"\xff", b"99999999999999999999"];
    for spelling in all_spellings().filter(|spelling| spelling.name != "z") {
        for value in values {
            let value = if spelling.arity == Arity::None { None } else { Some(OsString::from_vec(value.into())) };
            let words = spelling.words(value);
            let messages = parse(&words).diagnostics.to_string();
            assert!(!messages.contains("unknown argument") && !messages.contains("unknown -z value"), "{messages}");
            assert_eq!(rewrite_paths(&words, &[], |path, _| path.to_owned()), [words]);
        }
    }
}
