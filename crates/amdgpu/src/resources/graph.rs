//! The call graph, with what each function needs for itself.
//!
//! The compiler's records count where there are any, and decoding fills in the rest. A call through a pointer leads
//! to a node of its own, whose callees are all the functions that it might reach, so the graph stays linear in size.

use std::collections::{BTreeMap, BTreeSet};

use object::elf;
use rayon::prelude::*;

use super::code::{Callee, Code};
use super::info::{Records, Signature};
use crate::decode::{Decoded, Registers};
use crate::elf::Home;
use crate::lds;
use crate::liveness::Liveness;
use crate::processor::Processor;
use crate::program::{FunctionId, ObjectId, Place, Program, SymbolId};

/// The first nodes are the functions, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NodeId(pub usize);

impl From<FunctionId> for NodeId {
    fn from(function: FunctionId) -> Self {
        Self(function.0)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Subject {
    Function(FunctionId),
    /// Code that is not in the link.
    Missing(SymbolId),
    #[default]
    IndirectCall,
}

#[derive(Default)]
pub(super) struct Node {
    pub subject: Subject,
    pub callees: Vec<NodeId>,
    pub registers: Registers,
    /// A bound on the vector registers that it may use beyond those.
    pub unnamed_vgprs: u32,
    pub has_unknown_registers: bool,
    /// Bytes for each work-item. Only a lower bound if it is unknown or dynamic.
    pub frame: u32,
    pub has_unknown_frame: bool,
    pub has_dynamic_frame: bool,
    pub wave_size: Option<u32>,
    /// Whether the compiler left the sum over its callees to the linker, or did not see one of them. That holds even
    /// if `--wrap` or `--defsym` leads the call back into the same object.
    pub is_unfinished: bool,
    pub lds_variables: Vec<SymbolId>,
    /// Whether it accesses LDS at addresses that the compiler chose.
    pub has_fixed_lds: bool,
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
}

/// A function's node before its calls are turned into edges.
#[derive(Default)]
struct Draft<'a> {
    node: Node,
    called: Vec<Callee>,
    taken: Vec<Callee>,
    indirect_calls: Vec<Signature<'a>>,
}

/// What holds for all the code of one object.
#[derive(Clone, Copy)]
struct Mode {
    wave_size: Option<u32>,
    /// What the stack pointer advances by for each byte of a frame.
    stack_scale: u32,
    /// Whether one of its kernels has LDS.
    has_lds: bool,
}

pub(super) struct Builder<'p, 'a> {
    pub program: &'p Program<'a>,
    pub processor: &'p Processor,
    pub code: &'p Code<'p, 'a>,
    pub records: &'p Records<'a>,
    pub live: &'p Liveness,
}

impl<'a> Builder<'_, 'a> {
    pub fn build(&self) -> Graph {
        let objects = (0..self.program.objects.len()).into_par_iter();
        let modes: Vec<_> = objects.map(|object| self.mode_of(ObjectId(object))).collect();
        let functions = (0..self.program.functions.len()).into_par_iter().map(FunctionId);
        let mut drafts: Vec<_> = functions.map(|id| self.draft(id, modes[self.program[id].place.object.0])).collect();
        for kernel in self.program.kernels.iter().filter(|kernel| kernel.prevails) {
            kernel.entry.into_iter().for_each(|id| drafts[id.0].node.wave_size = Some(kernel.descriptor.wave_size()));
        }
        let taken = self.address_taken(&drafts);

        let mut graph = Graph { nodes: drafts.iter_mut().map(|draft| std::mem::take(&mut draft.node)).collect() };
        let mut missing = BTreeMap::new();
        let mut indirect = BTreeMap::new();
        for (index, draft) in drafts.into_iter().enumerate() {
            let mut callees = Vec::new();
            for callee in draft.called {
                callees.extend(match callee {
                    Callee::Function(function) => Some(function.into()),
                    Callee::Null => None,
                    Callee::Unknown(symbol) => {
                        Some(*missing.entry(symbol).or_insert_with(|| graph.add_missing(symbol)))
                    }
                });
            }
            let wave_size = graph.nodes[index].wave_size;
            for signature in draft.indirect_calls {
                let add = || graph.add_indirect_call(self.matching(&taken, signature), wave_size);
                callees.push(*indirect.entry((signature, wave_size)).or_insert_with(add));
            }
            callees.sort_unstable();
            callees.dedup();
            graph.nodes[index].callees = callees;
        }
        graph
    }

    /// Code that never changes the execution mask shows no wave size, and takes the one of its neighbours.
    fn mode_of(&self, object: ObjectId) -> Mode {
        let functions: Vec<_> = self.program.functions_in(object).collect();
        let decoded: Vec<_> = functions.par_iter().filter_map(|&id| self.code.decoded(id)).collect();
        let kernels = || self.program.kernels_in(object).map(|kernel| &self.program[kernel]);
        let of_kernels = kernels().map(|kernel| kernel.descriptor.wave_size());
        let sizes: BTreeSet<_> = decoded.iter().filter_map(|it| it.wave_size).chain(of_kernels).collect();
        let wave_size = match self.processor.has_two_wave_sizes() {
            true => sizes.first().copied().filter(|_| sizes.len() == 1),
            false => Some(64),
        };
        let sets_stack = |entry| self.code.decoded(entry).is_some_and(|decoded| decoded.stack.advance > Some(0));
        let is_flat = self.processor.has_flat_stack()
            || decoded.iter().any(|decoded| decoded.stack.is_flat)
            || kernels().any(|it| !it.descriptor.has_scratch_buffer() && it.entry.is_some_and(sets_stack));
        let has_lds = kernels().any(|kernel| kernel.descriptor.lds() > 0);
        // In doubt, the smaller wave gives the larger frame.
        Mode { wave_size, has_lds, stack_scale: if is_flat { 1 } else { wave_size.unwrap_or(32) } }
    }

    fn draft(&self, id: FunctionId, mode: Mode) -> Draft<'a> {
        let function = &self.program[id];
        let mut draft = Draft::default();
        draft.node.subject = Subject::Function(id);
        draft.node.frame = self.records.stack_sizes.get(&id).copied().unwrap_or(0);
        match self.code.decoded(id) {
            Some(decoded) => self.add_decoded(&mut draft, id, decoded, mode),
            None => {
                draft.called = self.code.references(id).into_iter().filter_map(|(_, callee)| callee).collect();
                draft.taken = draft.called.clone();
                draft.indirect_calls.push(None);
                (draft.node.has_unknown_registers, draft.node.has_unknown_frame) = (true, true);
            }
        }
        draft.node.wave_size = draft.node.wave_size.or(mode.wave_size);
        let symbols = self.program.relocations_of(function).iter();
        let symbols = symbols.map(|relocation| SymbolId { object: function.place.object, index: relocation.symbol });
        let is_imported_function = |symbol: SymbolId| {
            let place = self.program.definition(symbol).and_then(|definition| self.program.place_of(definition));
            self.program[symbol].home == Home::Undefined
                && place.is_some_and(|it| self.program.section_at(it).is_code())
        };
        draft.node.is_unfinished = symbols.clone().any(is_imported_function);
        let mut variables: Vec<_> = symbols.filter_map(|symbol| self.program.definition(symbol)).collect();

        if let Some(info) = self.records.infos.get(&id) {
            draft.node = Node {
                subject: draft.node.subject,
                wave_size: draft.node.wave_size,
                registers: info.registers,
                frame: info.frame,
                has_dynamic_frame: info.is_dynamic,
                is_unfinished: true,
                ..Node::default()
            };
            (draft.called, draft.indirect_calls) = (info.callees.clone(), info.indirect_calls.clone());
            variables.extend(&info.lds_variables);
        }
        variables.retain(|&symbol| lds::is_variable(&self.program[symbol]));
        draft.node.has_fixed_lds &= variables.is_empty();
        draft.node.lds_variables = variables;
        draft
    }

    fn add_decoded(&self, draft: &mut Draft<'a>, id: FunctionId, decoded: &Decoded<Callee>, mode: Mode) {
        let Decoded { calls, stack, .. } = decoded;
        draft.called = calls.called.iter().map(|&address| self.code.callee_at(id, address)).collect();
        draft.taken = calls.taken.iter().map(|&address| self.code.callee_at(id, address)).collect();
        draft.indirect_calls.extend(calls.is_indirect.then_some(None));
        let node = &mut draft.node;
        (node.registers, node.unnamed_vgprs) = (decoded.registers, decoded.unnamed_vgprs);
        node.wave_size = decoded.wave_size;
        // An atomic operation tests whether its pointer is into LDS, so the aperture alone proves no variable.
        node.has_fixed_lds = if decoded.uses_lds_aperture { mode.has_lds } else { decoded.has_lds_instructions };
        node.has_dynamic_frame = stack.is_dynamic;
        let is_stated = self.records.stack_sizes.contains_key(&id);
        match stack.advance {
            Some(advance) => node.frame = node.frame.max(advance.div_ceil(mode.stack_scale)),
            None if is_stated => {}
            None => (node.frame, node.has_unknown_frame) = (stack.extent, stack.computes_addresses),
        }
    }

    /// The functions whose addresses live code or data holds. A kernel cannot be called.
    fn address_taken(&self, drafts: &[Draft<'_>]) -> BTreeSet<FunctionId> {
        let program = self.program;
        let live_code = program.function_ids().filter(|&id| self.live.holds(program, program[id].place));
        let mut taken: BTreeSet<_> =
            live_code.flat_map(|id| &drafts[id.0].taken).filter_map(|it| it.function()).collect();
        for object in program.object_ids() {
            for (index, section) in program[object].sections.iter().enumerate() {
                let is_data = section.has_flag(elf::SHF_ALLOC) && !section.is_code() && section.name != b".eh_frame";
                if is_data && self.live.holds(program, Place { object, section: index, offset: u64::MAX }) {
                    let callees = section.relocations.iter().filter_map(|it| Callee::of(program, object, section, it));
                    taken.extend(callees.filter_map(Callee::function));
                }
            }
        }
        for entry in program.kernels.iter().filter_map(|kernel| kernel.entry) {
            taken.remove(&entry);
        }
        taken
    }

    fn matching(&self, taken: &BTreeSet<FunctionId>, wanted: Signature<'_>) -> Vec<NodeId> {
        let matches = |function: &&FunctionId| {
            let fits = |signature: &Signature<'_>| signature.is_none() || *signature == wanted;
            wanted.is_none() || self.records.signatures.get(function).is_none_or(|all| all.iter().any(fits))
        };
        taken.iter().filter(matches).map(|&function| function.into()).collect()
    }
}

impl Graph {
    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() - 1)
    }

    fn add_missing(&mut self, symbol: SymbolId) -> NodeId {
        let subject = Subject::Missing(symbol);
        self.add(Node { subject, has_unknown_registers: true, has_unknown_frame: true, ..Node::default() })
    }

    /// An image may hold kernels of both wave sizes, each with functions of its own to point to. The other size's
    /// are left out, unless there are no others: then the mix is real, and must be reported.
    fn add_indirect_call(&mut self, mut callees: Vec<NodeId>, wave_size: Option<u32>) -> NodeId {
        let fits = |callee: &NodeId| self[*callee].wave_size.zip(wave_size).is_none_or(|(its, ours)| its == ours);
        if callees.iter().any(fits) {
            callees.retain(fits);
        }
        self.add(Node { callees, ..Node::default() })
    }

    /// All that `starts` reach through nodes for which `follows` holds, nearest first. Each comes with the position
    /// in the result of its caller.
    pub fn search(
        &self,
        starts: impl IntoIterator<Item = NodeId>,
        follows: impl Fn(NodeId) -> bool,
    ) -> Vec<(NodeId, Option<usize>)> {
        let mut seen = BTreeSet::new();
        let mut found: Vec<_> = starts.into_iter().filter(|&start| seen.insert(start)).map(|it| (it, None)).collect();
        let mut position = 0;
        while let Some(&(node, _)) = found.get(position) {
            let callees = self[node].callees.iter().filter(|&&callee| follows(callee) && seen.insert(callee));
            found.extend(callees.map(|&callee| (callee, Some(position))));
            position += 1;
        }
        found
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}
