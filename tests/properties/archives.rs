//! Given any mix of objects, archives and libraries, we load the members and choose the definitions that lld does.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use object::read::elf::ElfFile64;
use object::write::SymbolSection;
use object::{Endianness, Object, ObjectSymbol, SectionKind, elf};
use offld_linker::{InputFlags, Options, OutputKind, Request, Search, Source, Store};

use crate::generate::Unit;
use crate::link;

const NAMES: usize = 10;
/// Ranges of the draws that decide what an object does with a name.
const DEFINITIONS: Range<u8> = 0..4;
const REFERENCES: Range<u8> = 4..9;
const BOTH: Range<u8> = 0..9;

/// Writes an object in which each definition has the object's number as its size, which tells who won.
fn write_object(random: &mut Rng, directory: &Path, number: &mut usize, uses: Range<u8>) -> PathBuf {
    *number += 1;
    let mut unit = Unit::new();
    let data = unit.section(".data", SectionKind::Data);
    unit.define(&format!("file{number}"), data, &[0]);
    for name in (0..NAMES).map(|name| format!("name{name}")) {
        match random.u8(0..24) {
            kind if !uses.contains(&kind) => {}
            0 => unit.define(&name, data, &vec![0; *number]).weak = false,
            1 | 2 => unit.define(&name, data, &vec![0; *number]).weak = true,
            3 => {
                let symbol = unit.symbol(&name);
                (symbol.section, symbol.value, symbol.size) = (SymbolSection::Common, 1, *number as u64);
            }
            kind => {
                unit.refer(data, elf::R_X86_64_64, &name);
                unit.symbol(&name).weak = kind == 4;
            }
        }
    }
    let path = directory.join(format!("{number}.o"));
    fs::write(&path, unit.bytes()).unwrap();
    path
}

fn write_inputs(random: &mut Rng, directory: &Path) -> Vec<PathBuf> {
    let mut number = 0;
    let mut inputs = vec![write_object(random, directory, &mut number, BOTH)];
    for _ in 0..random.usize(1..6) {
        let form = random.u8(0..6);
        // For a library that does both, lld's choice depends on the order of its hash table.
        let uses = if form == 1 { random.choice([DEFINITIONS, REFERENCES]).unwrap() } else { BOTH };
        let first = write_object(random, directory, &mut number, uses);
        let run = |command: &mut Command| assert!(command.status().unwrap().success());
        inputs.push(match form {
            0 => first,
            1 => {
                let library = first.with_extension("so");
                run(Command::new("ld.bfd").args(["-shared", "-znoexecstack"]).arg(&first).arg("-o").arg(&library));
                library
            }
            _ => {
                let archive = first.with_extension("a");
                let others = (0..random.usize(0..4)).map(|_| write_object(random, directory, &mut number, BOTH));
                run(Command::new("ar").arg("rcS").args([&archive, &first]).args(others));
                archive
            }
        });
    }
    random.shuffle(&mut inputs);
    inputs
}

fn choices(output: &[u8]) -> BTreeSet<String> {
    let file = ElfFile64::<Endianness>::parse(output).unwrap();
    let describe = |symbol: object::read::elf::ElfSymbol64<'_, '_>| {
        let origin = if symbol.is_undefined() { "undefined".into() } else { format!("from {}", symbol.size()) };
        format!("{} {origin}{}", symbol.name().unwrap(), if symbol.is_weak() { ", weak" } else { "" })
    };
    file.dynamic_symbols().map(describe).collect()
}

fn with_lld(paths: &[PathBuf], options: &Options) -> Option<BTreeSet<String>> {
    let mut command = Command::new("ld.lld-22");
    command.args(["-shared", "--threads=1", "-o", "-"]).args(paths);
    command.args(options.symbols.allow_multiple_definition.then_some("--allow-multiple-definition"));
    command.args(options.symbols.fortran_common.then_some("--fortran-common"));
    let run = command.output().expect("ld.lld-22 is needed: run scripts/setup.sh");
    run.status.success().then(|| choices(&run.stdout))
}

fn with_offld(paths: &[PathBuf], mut options: Options) -> Option<BTreeSet<String>> {
    let request = |path: &PathBuf| Request {
        source: Source::File(path.clone()),
        flags: InputFlags::default(),
        static_only: false,
    };
    let (store, requests) = (Store::default(), paths.iter().map(request).collect::<Vec<_>>());
    let inputs = offld_linker::load(&store, &requests, &Search::default(), &mut options).unwrap();
    link(&options, &inputs).ok().map(|output| choices(&output))
}

#[test]
fn resolution_matches_lld() {
    let mut linked = 0;
    for seed in 0..300 {
        let (mut random, mut directory) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let paths = write_inputs(&mut random, directory.path());
        let mut options = Options::new(OutputKind::Shared);
        options.symbols.allow_multiple_definition = random.bool();
        options.symbols.fortran_common = random.u8(0..4) == 0;

        let expected = with_lld(&paths, &options);
        linked += usize::from(expected.is_some());
        let found = with_offld(&paths, options);
        directory.disable_cleanup(found != expected);
        assert_eq!(found, expected, "seed {seed}: {paths:?}");
    }
    assert!(linked > 200, "too few of the generated links succeed");
}
