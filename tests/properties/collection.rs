//! `--gc-sections` keeps exactly what a walk from the roots reaches.

use std::collections::BTreeSet;

use fastrand::Rng;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, SectionKind, SymbolScope, elf};
use offld_linker::{Options, OutputKind};

use crate::generate::{self, Unit};
use crate::link;

const FILES: usize = 5;

/// A section, with one symbol that is named after the node's index.
struct Node {
    file: usize,
    role: Role,
    /// Whether it is in the one section group of its file.
    grouped: bool,
    targets: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Local,
    Hidden,
    Exported,
    Retained,
    /// Named by `-u`.
    Demanded,
}

fn graph(random: &mut Rng) -> Vec<Node> {
    let mut nodes: Vec<Node> = (0..random.usize(1..120))
        .map(|_| {
            let role = match random.u8(0..40) {
                0 => Role::Exported,
                1 => Role::Retained,
                2 => Role::Demanded,
                3..12 => Role::Local,
                _ => Role::Hidden,
            };
            Node { file: random.usize(0..FILES), role, grouped: random.u8(0..8) == 0, targets: Vec::new() }
        })
        .collect();
    for _ in 0..nodes.len() {
        let (from, to) = (random.usize(0..nodes.len()), random.usize(0..nodes.len()));
        if nodes[to].role != Role::Local || nodes[to].file == nodes[from].file {
            nodes[from].targets.push(to);
        }
    }
    nodes
}

fn model(nodes: &[Node]) -> BTreeSet<usize> {
    let is_root = |index: &usize| !matches!(nodes[*index].role, Role::Local | Role::Hidden);
    let mut pending: Vec<usize> = (0..nodes.len()).filter(is_root).collect();
    let mut reached = BTreeSet::new();
    while let Some(index) = pending.pop() {
        if reached.insert(index) {
            let node = &nodes[index];
            pending.extend(&node.targets);
            let is_mate = |other: &usize| node.grouped && nodes[*other].grouped && nodes[*other].file == node.file;
            pending.extend((0..nodes.len()).filter(is_mate));
        }
    }
    reached
}

fn object(nodes: &[Node], file: usize) -> Vec<u8> {
    let mut unit = Unit::new();
    let debug = unit.section(".debug_info", SectionKind::Debug);
    let mut group = Vec::new();
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.file == file) {
        let section = unit.section(&format!(".data.{index}"), SectionKind::Data);
        let mut flags = elf::SHF_ALLOC | elf::SHF_WRITE;
        if node.role == Role::Retained {
            flags |= elf::SHF_GNU_RETAIN;
        }
        if node.grouped {
            flags |= elf::SHF_GROUP;
            group.push(section);
        }
        unit.set_flags(section, flags);
        unit.define(&index.to_string(), section, &[0; 8]).scope = match node.role {
            Role::Local => SymbolScope::Compilation,
            Role::Exported => SymbolScope::Dynamic,
            _ => SymbolScope::Linkage,
        };
        for target in &node.targets {
            unit.refer(section, elf::R_X86_64_64, &target.to_string());
        }
        // Debug information refers to everything, and must keep nothing.
        unit.refer(debug, elf::R_X86_64_64, &index.to_string());
    }
    unit.group(&format!("group{file}"), group);
    unit.bytes()
}

#[test]
fn collection_matches_a_simple_model() {
    for seed in 0..300 {
        let nodes = graph(&mut Rng::with_seed(seed));
        let objects: Vec<_> = (0..FILES).map(|file| object(&nodes, file)).collect();
        let mut options = Options::new(OutputKind::Shared);
        options.sections.gc = true;
        let demanded = (0..nodes.len()).filter(|&index| nodes[index].role == Role::Demanded);
        options.symbols.undefined = demanded.map(|index| index.to_string().into_bytes()).collect();

        let output =
            link(&options, &generate::inputs(&objects)).unwrap_or_else(|errors| panic!("seed {seed}: {errors}"));
        let file = ElfFile64::<Endianness>::parse(&*output).unwrap();
        let defined = file.symbols().filter(|symbol| !symbol.is_undefined());
        let kept: BTreeSet<usize> = defined.filter_map(|symbol| symbol.name().unwrap().parse().ok()).collect();
        assert_eq!(kept, model(&nodes), "seed {seed}");
    }
}
