//! The call graph of the link.
//!
//! A call through a pointer leads to a node of its own, whose callees are the functions of the link that it might
//! reach. All calls of one signature share that node, so the graph stays linear in size.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Index;

use object::elf;

use super::function::{Doubts, ExaminedFunction, FunctionUsage};
use super::info::{CompilerRecords, Signature};
use crate::code_object::disassembly::Callee;
use crate::code_object::program::{FunctionId, ObjectId, Program, SectionLocation, SymbolId};
use crate::options::settings::LinkSettings;
use crate::passes::liveness::Liveness;

/// The first nodes are the functions, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NodeId(pub usize);

impl From<FunctionId> for NodeId {
    fn from(function: FunctionId) -> Self {
        Self(function.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NodeKind {
    Function(FunctionId, ObjectId),
    /// Code that is not in the link.
    Undefined(SymbolId),
    Pointer,
}

pub(super) struct CallNode {
    pub kind: NodeKind,
    pub usage: FunctionUsage,
    /// The direct callees come first.
    callees: Vec<NodeId>,
    direct_count: usize,
    /// The bytes of stack arguments that it stores, where the frames of its callees may not cover them.
    pub outgoing_arguments: u32,
}

impl CallNode {
    pub fn callees(&self) -> &[NodeId] {
        &self.callees
    }

    pub fn direct_callees(&self) -> &[NodeId] {
        &self.callees[..self.direct_count]
    }

    pub fn object(&self) -> Option<ObjectId> {
        if let NodeKind::Function(_, object) = self.kind { Some(object) } else { None }
    }
}

pub(super) struct CallGraph {
    pub nodes: Vec<CallNode>,
}

/// A step of a search: a node, and the position in the search of its caller.
#[derive(Clone, Copy)]
pub(super) struct SearchStep {
    pub node: NodeId,
    pub caller: Option<usize>,
}

impl CallGraph {
    pub fn build<'a>(
        program: &Program<'a>,
        settings: &LinkSettings,
        records: &CompilerRecords<'a>,
        live: &Liveness,
        mut functions: Vec<ExaminedFunction<'a>>,
    ) -> Self {
        let mut pointers = PointerNodes::new(&address_taken(program, live, &functions), records);
        let mut graph = Self { nodes: Vec::with_capacity(functions.len()) };
        for (id, function) in program.function_ids().zip(&mut functions) {
            graph.add(
                NodeKind::Function(id, program[id].location.object),
                std::mem::take(&mut function.usage),
                Vec::new(),
            );
        }
        // The link that finishes a relocatable output has the definition, or says that it has not.
        let if_undefined = if settings.is_relocatable() { Doubts::REPLACEABLE } else { Doubts::UNDEFINED };
        let mut undefined = BTreeMap::new();
        for (index, function) in functions.into_iter().enumerate() {
            let mut direct = BTreeSet::new();
            for callee in function.called {
                match callee {
                    Callee::Function(callee) => {
                        direct.insert(callee.into());
                    }
                    Callee::Null if settings.is_relocatable() => graph.nodes[index].usage.doubts |= Doubts::REPLACEABLE,
                    Callee::Null => {}
                    Callee::Unknown(symbol) => {
                        let usage = FunctionUsage { doubts: if_undefined, ..FunctionUsage::default() };
                        let add = || graph.add(NodeKind::Undefined(symbol), usage, Vec::new());
                        direct.insert(*undefined.entry(symbol).or_insert_with(add));
                    }
                }
            }
            let wave_size = graph.nodes[index].usage.wave_size;
            let mut through_pointers = BTreeSet::new();
            for &signature in &function.pointer_calls {
                through_pointers.insert(pointers.node(&mut graph, signature, wave_size));
            }
            graph.connect(NodeId(index), direct, through_pointers, function.outgoing_arguments);
        }
        graph
    }

    fn add(&mut self, kind: NodeKind, usage: FunctionUsage, callees: Vec<NodeId>) -> NodeId {
        self.nodes.push(CallNode { kind, usage, callees, direct_count: 0, outgoing_arguments: 0 });
        NodeId(self.nodes.len() - 1)
    }

    fn connect(
        &mut self,
        caller: NodeId,
        direct: BTreeSet<NodeId>,
        through_pointers: BTreeSet<NodeId>,
        outgoing_arguments: Option<u32>,
    ) {
        let has_inferred_frame =
            |callees: &BTreeSet<NodeId>| callees.iter().any(|&callee| self[callee].usage.is_frame_inferred);
        let is_inferred_behind_pointer = has_inferred_frame(&through_pointers);
        let is_inferred = is_inferred_behind_pointer || has_inferred_frame(&direct);

        let node = &mut self.nodes[caller.0];
        if is_inferred {
            if let Some(bytes) = outgoing_arguments {
                node.outgoing_arguments = bytes;
            } else {
                node.usage.doubts |= Doubts::UNKNOWN_FRAME;
                node.usage.doubts.set(Doubts::UNCOUNTED_FRAME, is_inferred_behind_pointer);
            }
        }
        node.usage.has_unseen_callees |= node.usage.is_in_joined_object && !direct.is_empty();
        node.direct_count = direct.len();
        node.callees = direct.into_iter().chain(through_pointers).collect();
    }

    /// All that `start` reaches, nearest first.
    pub fn search(&self, start: NodeId) -> Vec<SearchStep> {
        let mut seen = HashSet::from([start]);
        let mut visits = vec![SearchStep { node: start, caller: None }];
        let mut position = 0;
        while let Some(&SearchStep { node, .. }) = visits.get(position) {
            for &callee in self[node].callees() {
                if seen.insert(callee) {
                    visits.push(SearchStep { node: callee, caller: Some(position) });
                }
            }
            position += 1;
        }
        visits
    }
}

impl Index<NodeId> for CallGraph {
    type Output = CallNode;

    fn index(&self, id: NodeId) -> &CallNode {
        &self.nodes[id.0]
    }
}

/// The functions whose addresses live code or data holds. A kernel cannot be called.
fn address_taken(program: &Program<'_>, live: &Liveness, functions: &[ExaminedFunction<'_>]) -> BTreeSet<FunctionId> {
    let mut taken = BTreeSet::new();
    for id in program.function_ids().filter(|&id| live.holds(program, program[id].location)) {
        taken.extend(functions[id.0].address_taken.iter().filter_map(|callee| callee.function()));
    }
    for object in program.object_ids() {
        for (index, section) in program[object].sections.iter().enumerate() {
            let is_data = section.has_flag(elf::SHF_ALLOC) && !section.is_code() && section.name != b".eh_frame";
            if is_data && live.holds(program, SectionLocation { object, section: index, offset: u64::MAX }) {
                let callees = section
                    .relocations
                    .iter()
                    .filter_map(|relocation| Callee::of(program, object, section, relocation));
                taken.extend(callees.filter_map(Callee::function));
            }
        }
    }
    for entry in program.kernels.iter().filter_map(|kernel| kernel.entry) {
        taken.remove(&entry);
    }
    taken
}

/// Some of the functions whose address is taken.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PointerTargets<'a> {
    /// For a call whose signature is unknown.
    All,
    /// Those whose signature is unknown, which any call may reach.
    Unsigned,
    Signed(&'a [u8]),
}

/// Makes the nodes for calls through pointers, each once.
struct PointerNodes<'a> {
    functions: HashMap<PointerTargets<'a>, Vec<NodeId>>,
    nodes: HashMap<(PointerTargets<'a>, Option<u32>), NodeId>,
}

impl<'a> PointerNodes<'a> {
    fn new(address_taken: &BTreeSet<FunctionId>, records: &CompilerRecords<'a>) -> Self {
        let mut functions: HashMap<_, Vec<_>> = HashMap::new();
        for &function in address_taken {
            let signatures = records.signatures.get(&function).map_or(&[None][..], Vec::as_slice);
            let lists =
                signatures.iter().map(|signature| signature.map_or(PointerTargets::Unsigned, PointerTargets::Signed));
            for list in lists.chain([PointerTargets::All]) {
                functions.entry(list).or_default().push(function.into());
            }
        }
        Self { functions, nodes: HashMap::new() }
    }

    fn node(&mut self, graph: &mut CallGraph, signature: Signature<'a>, wave_size: Option<u32>) -> NodeId {
        self.node_for(graph, signature.map_or(PointerTargets::All, PointerTargets::Signed), wave_size)
    }

    fn node_for(&mut self, graph: &mut CallGraph, targets: PointerTargets<'a>, wave_size: Option<u32>) -> NodeId {
        if let Some(&node) = self.nodes.get(&(targets, wave_size)) {
            return node;
        }
        // An image may hold kernels of both wave sizes, each with functions of its own to point to. The other size's
        // are left out, unless there are no others: then the mix may be real, and must be reported.
        let mut callees = self.functions.get(&targets).cloned().unwrap_or_default();
        let fits =
            |callee: &NodeId| graph[*callee].usage.wave_size.zip(wave_size).is_none_or(|(its, ours)| its == ours);
        if callees.iter().any(fits) {
            callees.retain(fits);
        }
        if let PointerTargets::Signed(_) = targets {
            callees.push(self.node_for(graph, PointerTargets::Unsigned, wave_size));
        }
        let usage = FunctionUsage {
            doubts: Doubts::POINTER_CALL,
            is_frame_inferred: callees.iter().any(|&callee| graph[callee].usage.is_frame_inferred),
            ..FunctionUsage::default()
        };
        let node = graph.add(NodeKind::Pointer, usage, callees);
        self.nodes.insert((targets, wave_size), node);
        node
    }
}
