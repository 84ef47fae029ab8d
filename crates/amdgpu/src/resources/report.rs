//! The errors and warnings about resources. Each shows a call chain from a kernel to the cause.

use std::collections::HashSet;
use std::fmt::Write;

use offld_linker::{Diagnostics, Result, demangle};

use super::graph::{Node, NodeId, Subject};
use super::{Analysis, INFO_SECTION, Resources};
use crate::descriptor::Figures;
use crate::program::{FunctionId, KernelId, Program};

/// A longer chain loses its middle.
const LONGEST_CHAIN: usize = 12;

/// Nothing is known of the registers or the descriptors of a processor that is newer than we are.
pub(super) fn unknown_processor(program: &Program<'_>) -> Result<Resources> {
    let unfinished = program.objects.iter().find(|object| object.sections_named(INFO_SECTION).next().is_some());
    let message = |name| {
        let number = program.header.flags as u8;
        format!(
            "{name}: cannot work out the resources of kernels for the unknown processor {number:#x}\n\
             >>> link the device code as bitcode, or use a newer offld"
        )
    };
    let mut resources = Resources::default();
    match unfinished {
        Some(object) => return Err(Diagnostics::error(message(&object.input.name))),
        None => resources.warnings.add_warning(message(&program.objects[0].input.name)),
    }
    Ok(resources)
}

/// The nodes from a start of a search to the one at `position`.
fn path_to(found: &[(NodeId, Option<usize>)], position: usize) -> Vec<NodeId> {
    let mut path: Vec<_> = std::iter::successors(Some(position), |&it| found[it].1).map(|it| found[it].0).collect();
    path.reverse();
    path
}

impl Analysis<'_, '_> {
    fn name(&self, node: NodeId) -> String {
        match self.graph[node].subject {
            Subject::Function(function) => self.program.describe(self.program[function].symbol),
            Subject::Missing(symbol) => demangle(self.program[symbol].name),
            Subject::IndirectCall => "a function pointer".to_owned(),
        }
    }

    /// One line for each function of `path`, with a remark where `remark` has one.
    fn chain(&self, path: &[NodeId], remark: impl Fn(&Node) -> Option<String>) -> String {
        let mut text = String::new();
        for (index, &node) in path.iter().enumerate() {
            if path.len() > LONGEST_CHAIN && (LONGEST_CHAIN / 2..path.len() - LONGEST_CHAIN / 2).contains(&index) {
                text += if index == LONGEST_CHAIN / 2 { "\n>>> ..." } else { "" };
                continue;
            }
            let verb = match index.checked_sub(1).map(|caller| self.graph[path[caller]].subject) {
                None => "",
                Some(Subject::IndirectCall) => "which may point to ",
                Some(_) => "calls ",
            };
            let remark = remark(&self.graph[node]).map_or(String::new(), |remark| format!(" ({remark})"));
            let _ = write!(text, "\n>>> {verb}{}{remark}", self.name(node));
        }
        text
    }

    /// The shortest chain from `entry` to a node that `remark` has something to say about.
    fn chain_to(&self, entry: NodeId, remark: impl Fn(&Node) -> Option<String>) -> String {
        let found = self.graph.search([entry], |_| true);
        let position = found.iter().position(|&(node, _)| remark(&self.graph[node]).is_some());
        self.chain(&path_to(&found, position.unwrap_or(0)), remark)
    }

    pub(super) fn mixed_waves(&self, entry: NodeId, wave_size: u32) -> String {
        let other = 96 - wave_size;
        let chain = self.chain_to(entry, |node| (node.wave_size == Some(other)).then(|| format!("wave{other}")));
        format!(
            "wave{wave_size} kernel {} calls wave{other} code{chain}\n\
             >>> compile both files with -mwavefrontsize64, or both without",
            self.name(entry)
        )
    }

    /// `fitting` is the largest workgroup that has room for `total` registers.
    pub(super) fn too_many_registers(
        &self,
        entry: NodeId,
        total: u32,
        limit: u32,
        size: u32,
        fitting: Option<u32>,
    ) -> String {
        let most = self.needs[entry.0].registers;
        let mut chains =
            self.chain_to(entry, |it| (it.registers.vgprs == most.vgprs).then(|| format!("{} VGPRs", most.vgprs)));
        if most.agprs > 0 {
            chains +=
                &self.chain_to(entry, |it| (it.registers.agprs == most.agprs).then(|| format!("{} AGPRs", most.agprs)));
        }
        let remedy = match fitting {
            Some(size) => format!("it can run with {size} work-items at most: give it __launch_bounds__({size})"),
            None => "no workgroup can have that many".to_owned(),
        };
        format!(
            "kernel {} needs {total} vector registers, over the limit of {limit} for workgroups of {size} on {}\
             {chains}\n>>> {remedy}",
            self.name(entry),
            self.processor.name,
        )
    }

    pub(super) fn too_much_stack(&self, entry: NodeId, limit: u64) -> String {
        let path: Vec<_> = std::iter::successors(Some(entry), |node| self.needs[node.0].deepest).collect();
        format!(
            "kernel {} needs {} bytes of scratch for each work-item, over the limit of {limit} on {}{}\n\
             >>> move large local arrays to global memory",
            self.name(entry),
            self.needs[entry.0].stack,
            self.processor.name,
            self.chain(&path, |node| (node.frame > 0).then(|| format!("a frame of {} bytes", node.frame))),
        )
    }

    pub(super) fn too_much_lds(&self, entry: NodeId, size: u64) -> String {
        let mut text = format!(
            "kernel {} needs {size} bytes of LDS, over the limit of {} on {}",
            self.name(entry),
            self.processor.lds_limit(),
            self.processor.name,
        );
        let reached = self.graph.search([entry], |_| true);
        let mut variables: Vec<_> = reached.iter().flat_map(|&(node, _)| &self.graph[node].lds_variables).collect();
        variables.sort_by_key(|&&variable| (std::cmp::Reverse(self.program[variable].size), variable));
        variables.dedup();
        for variable in variables.into_iter().take(3) {
            let symbol = &self.program[*variable];
            let remark = || format!("uses {}, of {} bytes", demangle(symbol.name), symbol.size);
            text += &self.chain_to(entry, |node| node.lds_variables.contains(variable).then(remark));
        }
        text + "\n>>> use smaller __shared__ variables"
    }

    pub(super) fn unbounded_stack(&self, entry: NodeId, figures: &Figures) -> String {
        let found = self.graph.search([entry], |_| true);
        let is_cause = |node: NodeId| match self.needs[entry.0].has_dynamic_frame {
            true => self.graph[node].has_dynamic_frame,
            false => self.needs[node.0].is_cycle,
        };
        let path = path_to(&found, found.iter().position(|&(node, _)| is_cause(node)).unwrap_or(0));
        let cause = if self.needs[entry.0].has_dynamic_frame { "uses alloca" } else { "may be recursive" };
        let remedy = match figures.dynamic_stack {
            true => "that leaves it no room to grow, unless the program sets a larger hipLimitStackSize",
            false => "it is too large to be dynamic, so this is the most that it can safely have",
        };
        format!(
            "the stack of kernel {} has no bound, and gets {} bytes{}, which {cause}\n>>> {remedy}",
            self.name(entry),
            figures.scratch,
            self.chain(&path, |_| None),
        )
    }

    /// Warns once of each kind of doubt in each file that these kernels reach.
    pub(super) fn warn_of_doubts(&self, kernels: &[(KernelId, FunctionId)], warnings: &mut Diagnostics) {
        let mut warned = HashSet::new();
        let mut warn = |found: &[(NodeId, Option<usize>)], position: usize, (problem, remedy): Doubt| {
            let node = found[position].0;
            if self.object_of(node).is_none_or(|object| warned.insert((object, problem))) {
                let chain = self.chain(&path_to(found, position), |_| None);
                warnings.add_warning(format!("{} {problem}{chain}\n>>> {remedy}", self.name(node)));
            }
        };
        let found = self.graph.search(kernels.iter().map(|&(_, entry)| entry.into()), |_| true);
        for (position, &(node, _)) in found.iter().enumerate() {
            if let Some(doubt) = self.doubt_about_needs(&self.graph[node]) {
                warn(&found, position, doubt);
            }
        }
        for &(kernel, entry) in kernels {
            let found = self.graph.search([entry.into()], |node| self.needs[node.0].has_fixed_lds);
            for position in (0..found.len()).filter(|&position| self.has_foreign_lds(kernel, found[position].0)) {
                warn(&found, position, FIXED_LDS);
            }
        }
    }

    fn doubt_about_needs(&self, node: &Node) -> Option<Doubt> {
        match node.subject {
            // The link that finishes a relocatable output has the definition, or says that it has not.
            Subject::Missing(_) => (!self.policy.is_relocatable()).then_some(MISSING),
            _ if node.has_unknown_registers => Some(UNDECODABLE),
            // With `-z stack-size` the user has answered for the frame.
            _ => (node.has_unknown_frame && self.policy.options.layout.stack_size == 0).then_some(UNKNOWN_FRAME),
        }
    }
}

/// A problem, which follows the name of a function, and a remedy.
type Doubt = (&'static str, &'static str);

const MISSING: Doubt = (
    "is not in this link, so the kernels that call it get all the registers and scratch that they can have",
    "link the object that defines it",
);
const UNDECODABLE: Doubt = (
    "has instructions that offld cannot decode, so the kernels that call it get all the registers and scratch \
     that they can have",
    "compile it with LLVM 23 or later and -mllvm -amdgpu-enable-object-linking, or link it as bitcode",
);
const UNKNOWN_FRAME: Doubt = (
    "has a stack frame of unknown size, so the kernels that call it get all the scratch that they can have",
    "compile it with -fstack-size-section, or state a bound with -z stack-size=BYTES",
);
const FIXED_LDS: Doubt = (
    "accesses LDS, but was compiled apart from a kernel that calls it: its __shared__ variables may overlap the \
     kernel's",
    "compile it with LLVM 23 or later and -mllvm -amdgpu-enable-object-linking, or link it as bitcode",
);
