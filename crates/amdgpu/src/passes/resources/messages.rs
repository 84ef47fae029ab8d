//! Words the problems of kernels. Each message names the kernel, shows a call chain to the cause, and gives a remedy.

use std::cmp::Reverse;
use std::fmt::{self, Write};

use offld_linker::{Diagnostics, demangle};

use super::analysis::ResourceAnalysis;
use super::function::Doubts;
use super::graph::{CallNode, NodeId, NodeKind};
use super::info::INFO_SECTION;
use super::kernel::{KernelCalls, states_unbounded_stack};
use super::problem::{RegisterShortage, ResourceProblem};
use crate::code_object::lds_symbols;
use crate::code_object::program::{KernelId, Program};
use crate::metadata::hidden_arguments::HiddenArguments;

/// A longer chain loses its middle.
const LONGEST_CHAIN: usize = 12;
/// How many variables an error about LDS shows.
const SHOWN_VARIABLES: usize = 3;

const USE_OBJECT_LINKING: &str =
    "compile it with LLVM 23 or later and -mllvm -amdgpu-enable-object-linking, or link it as bitcode";

pub(super) struct ProblemMessage {
    pub headline: String,
    /// Lines that each start with a line break.
    chain: String,
    remedy: String,
    /// The function that is to blame.
    pub cause: NodeId,
}

impl fmt::Display for ProblemMessage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}\n>>> {}", self.headline, self.chain, self.remedy)
    }
}

/// Nothing is known of the registers or the descriptors of a processor that is newer than we are, so they stay.
pub(super) fn unknown_processor(program: &Program<'_>, kernels: &[KernelId], is_one_compilation: bool) -> Diagnostics {
    let number = program.header.flags as u8;
    let remedy = "link the device code as bitcode, or use a newer offld";
    if let Some((variable, _)) = program.symbols().find(|(_, symbol)| lds_symbols::is_variable(symbol)) {
        let variable = program.describe(variable);
        return Diagnostics::error(format!(
            "cannot place the LDS variable {variable} for the unknown processor {number:#x}\n>>> {remedy}"
        ));
    }
    let has_callees = program.functions.len() > program.kernels.len();
    let has_info: Vec<_> = program.objects.iter().map(|object| object.has_section(INFO_SECTION)).collect();
    let mut names = String::new();
    for kernel in kernels.iter().map(|&id| &program[id]) {
        let may_have_guessed = !is_one_compilation && states_unbounded_stack(&kernel.descriptor, program);
        if has_callees && (may_have_guessed || has_info[kernel.location.object.0]) {
            let _ = write!(
                names,
                "\n>>> kernel {}",
                program.describe(kernel.code_symbol.unwrap_or(kernel.descriptor_symbol))
            );
        }
    }
    let mut diagnostics = Diagnostics::default();
    if !names.is_empty() {
        diagnostics.add_warning(format!(
            "the processor {number:#x} is unknown, so kernels keep the registers, scratch and LDS that they \
             state, which may be too few for their callees{names}\n>>> {remedy}"
        ));
    }
    diagnostics
}

pub(super) fn message(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    problem: ResourceProblem,
) -> ProblemMessage {
    let name = node_name(analysis, kernel.node());
    let usage = |node: NodeId| &analysis.graph[node].usage;
    let blame = |is_cause: &dyn Fn(NodeId) -> bool| Blame::find(analysis, kernel, is_cause);
    let blame_doubt = |doubts| blame(&|node| usage(node).doubts.intersects(doubts));
    match problem {
        ResourceProblem::MixedWaveSizes { is_certain } => mixed_wave_sizes(analysis, kernel, is_certain),
        ResourceProblem::TooManyRegisters(shortage) => too_many_registers(analysis, kernel, shortage),
        ResourceProblem::TooMuchStack { limit } => too_much_stack(analysis, kernel, limit),
        ResourceProblem::TooMuchLds { size } => too_much_lds(analysis, kernel, size),
        ResourceProblem::UndefinedCallee => {
            let cause = blame_doubt(Doubts::UNDEFINED);
            let headline = format!(
                "{cause} is not in this link, so kernel {name} gets all the registers that it can have, \
                 and a stack without a bound"
            );
            cause.message(headline, "link the object that defines it")
        }
        ResourceProblem::UndecodedCallee => {
            let cause = blame_doubt(Doubts::UNDECODED);
            let headline = format!(
                "{cause} has instructions that offld cannot decode, \
                 so the registers and stack of kernel {name} are unknown"
            );
            cause.message(headline, USE_OBJECT_LINKING)
        }
        ResourceProblem::UnknownFrame { stack } => {
            let cause = blame_doubt(Doubts::UNKNOWN_FRAME);
            let headline =
                format!("{cause} has a stack frame of unknown size, so kernel {name} gets {stack} bytes of scratch");
            let remedy = "compile the device code with -fstack-size-section, or state a bound with -z stack-size=BYTES";
            cause.message(headline, remedy)
        }
        ResourceProblem::FixedStack { stack } => {
            let remedy = "it is too large to be dynamic, so hipLimitStackSize cannot raise it: \
                          state how much more it needs with -z stack-size=BYTES";
            unbounded_stack(analysis, kernel, stack, remedy)
        }
        ResourceProblem::NoRoomToGrow { stack } => {
            let remedy = "that leaves it no room to grow, unless the program sets a larger hipLimitStackSize";
            unbounded_stack(analysis, kernel, stack, remedy)
        }
        ResourceProblem::ForeignLds => {
            let cause = blame(&|node| node != kernel.node() && usage(node).fixed_lds.is_some());
            let headline = format!(
                "{cause} accesses LDS, but was compiled apart from kernel {name}: \
                 their __shared__ variables may overlap"
            );
            cause.message(headline, USE_OBJECT_LINKING)
        }
        ResourceProblem::DynamicLdsOverlaps { is_certain } => {
            let cause = blame(&|node| !usage(node).lds_variables.is_empty());
            let which = if is_certain { "the" } else { "any" };
            let headline = format!(
                "the __shared__ variables of {cause} overlap {which} dynamic LDS of kernel {name}, \
                 whose code has a fixed address for it"
            );
            let remedy = "compile both files with LLVM 23 or later and -mllvm -amdgpu-enable-object-linking, \
                          or link both as bitcode";
            cause.message(headline, remedy)
        }
        ResourceProblem::PaddedLds => {
            let cause = blame(&|node| node == kernel.node());
            let headline = format!(
                "the __shared__ variables of other kernels would take room from the dynamic LDS of kernel {name}"
            );
            cause.message(headline, "link it as bitcode")
        }
        ResourceProblem::CostlyCut => {
            let cause = blame(&|node| node == kernel.node());
            let headline = format!("kernel {name} may need more registers or scratch apart from its callees");
            cause.message(headline, "compile it with them")
        }
        ResourceProblem::NoHiddenArguments => {
            let cause = blame(&|node| !usage(node).hidden_arguments.certain.is_empty());
            let headline = format!("{cause} reads hidden arguments, but kernel {name} was compiled without them");
            cause.message(headline, "link both files as bitcode")
        }
        ResourceProblem::TwoKindsOfPrintf => {
            let buffers = HiddenArguments::PRINTF_BUFFER | HiddenArguments::HOSTCALL_BUFFER;
            let cause = blame(&|node| usage(node).hidden_arguments.possible.intersects(buffers));
            let headline = format!(
                "kernel {name} needs the printf buffer and the hostcall buffer, \
                 and its code object version has room for one"
            );
            cause.message(headline, "compile all files with one -mprintf-kind, or for code object version 5")
        }
        ResourceProblem::HostcallBufferMayBeUnused => {
            let cause = blame(&|node| usage(node).hidden_arguments.possible.contains(HiddenArguments::HOSTCALL_BUFFER));
            let headline =
                format!("{cause} may read the hostcall buffer, and with that kernel {name} would need PCIe atomics");
            cause.message(headline, "link it as bitcode")
        }
    }
}

/// One message for the kernels that get none of their own.
pub(super) fn list_of_others(
    analysis: &ResourceAnalysis<'_, '_>,
    problem: ResourceProblem,
    kernels: &[&KernelCalls<'_>],
) -> String {
    let subject = match problem {
        ResourceProblem::MixedWaveSizes { .. } => "wave size",
        ResourceProblem::TooManyRegisters(_) => "registers",
        ResourceProblem::UndefinedCallee | ResourceProblem::UndecodedCallee | ResourceProblem::CostlyCut => {
            "registers and stack"
        }
        ResourceProblem::TooMuchStack { .. }
        | ResourceProblem::UnknownFrame { .. }
        | ResourceProblem::FixedStack { .. }
        | ResourceProblem::NoRoomToGrow { .. } => "stack",
        ResourceProblem::TooMuchLds { .. }
        | ResourceProblem::ForeignLds
        | ResourceProblem::DynamicLdsOverlaps { .. }
        | ResourceProblem::PaddedLds => "LDS",
        ResourceProblem::NoHiddenArguments
        | ResourceProblem::TwoKindsOfPrintf
        | ResourceProblem::HostcallBufferMayBeUnused => "hidden arguments",
    };
    let mut text = format!("{} more kernels have the same problem with their {subject}", kernels.len());
    for kernel in kernels {
        let _ = write!(text, "\n>>> kernel {}", node_name(analysis, kernel.node()));
    }
    text
}

fn node_name(analysis: &ResourceAnalysis<'_, '_>, node: NodeId) -> String {
    match analysis.graph[node].kind {
        NodeKind::Function(function, _) => analysis.program.describe(analysis.program[function].symbol),
        NodeKind::Undefined(symbol) => demangle(analysis.program[symbol].name),
        NodeKind::Pointer => "a function pointer".to_owned(),
    }
}

/// The shortest path from the kernel to a node for which `is_cause` holds, or else the kernel alone.
fn path_to(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    is_cause: impl Fn(NodeId) -> bool,
) -> Vec<NodeId> {
    let visits = analysis.graph.search(kernel.node());
    let last = visits.iter().position(|visit| is_cause(visit.node)).unwrap_or(0);
    let positions = std::iter::successors(Some(last), |&position| visits[position].caller);
    let mut path: Vec<_> = positions.map(|position| visits[position].node).collect();
    path.reverse();
    // One call through a pointer may pass through two nodes.
    path.dedup_by(|next, node| [*next, *node].iter().all(|&id| analysis.graph[id].kind == NodeKind::Pointer));
    path
}

/// One line for each function of `path`, with a remark where `remark` has one.
fn describe_path(
    analysis: &ResourceAnalysis<'_, '_>,
    path: &[NodeId],
    remark: impl Fn(&CallNode) -> Option<String>,
) -> String {
    let omitted = LONGEST_CHAIN / 2..path.len().saturating_sub(LONGEST_CHAIN / 2);
    let mut text = String::new();
    for (index, &node) in path.iter().enumerate() {
        if omitted.contains(&index) {
            if index == omitted.start {
                text += "\n>>> ...";
            }
            continue;
        }
        let verb = match index.checked_sub(1).map(|caller| analysis.graph[path[caller]].kind) {
            None => "",
            Some(NodeKind::Pointer) => "which may point to ",
            Some(_) => "calls ",
        };
        let remark = remark(&analysis.graph[node]).map_or(String::new(), |remark| format!(" ({remark})"));
        let _ = write!(text, "\n>>> {verb}{}{remark}", node_name(analysis, node));
    }
    text
}

/// The shortest chain from the kernel to a node for which `is_cause` holds. That node gets the remark.
fn chain_to(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    remark: &str,
    is_cause: impl Fn(&CallNode) -> bool,
) -> String {
    let path = path_to(analysis, kernel, |node| is_cause(&analysis.graph[node]));
    describe_path(analysis, &path, |node| if is_cause(node) { Some(remark.to_owned()) } else { None })
}

/// The function that is to blame for a problem, and how the kernel reaches it. It shows as its name.
struct Blame {
    node: NodeId,
    name: String,
    chain: String,
}

impl Blame {
    /// Blames the nearest node for which `is_cause` holds.
    fn find(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>, is_cause: impl Fn(NodeId) -> bool) -> Self {
        let path = path_to(analysis, kernel, is_cause);
        let node = path[path.len() - 1];
        Self { node, name: node_name(analysis, node), chain: describe_path(analysis, &path, |_| None) }
    }

    fn message(self, headline: String, remedy: &str) -> ProblemMessage {
        ProblemMessage { headline, chain: self.chain, remedy: remedy.to_owned(), cause: self.node }
    }
}

impl fmt::Display for Blame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

fn mixed_wave_sizes(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>, is_certain: bool) -> ProblemMessage {
    let own = kernel.descriptor.wave_size();
    let other = if own == 32 { 64 } else { 32 };
    let verb = if is_certain { "calls" } else { "may call" };
    ProblemMessage {
        headline: format!("wave{own} kernel {} {verb} wave{other} code", node_name(analysis, kernel.node())),
        chain: chain_to(analysis, kernel, &format!("wave{other}"), |node| node.usage.wave_size == Some(other)),
        remedy: "compile both files with -mwavefrontsize64, or both without".to_owned(),
        cause: kernel.node(),
    }
}

fn too_many_registers(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    shortage: RegisterShortage,
) -> ProblemMessage {
    let most = kernel.all.registers;
    let mut chain =
        chain_to(analysis, kernel, &format!("{} VGPRs", most.vgprs), |node| node.usage.registers.vgprs == most.vgprs);
    if most.agprs > 0 {
        chain += &chain_to(analysis, kernel, &format!("{} AGPRs", most.agprs), |node| {
            node.usage.registers.agprs == most.agprs
        });
    }
    let remedy = match shortage.fitting_workgroup_size {
        Some(size) => format!("it can run with {size} work-items at most: give it __launch_bounds__({size})"),
        None => "no workgroup can have that many".to_owned(),
    };
    let headline = format!(
        "kernel {} needs {} vector registers, over the limit of {} for workgroups of {} on {}",
        node_name(analysis, kernel.node()),
        shortage.needed,
        shortage.limit,
        kernel.stated.max_workgroup_size,
        analysis.processor.name,
    );
    ProblemMessage { headline, chain, remedy, cause: kernel.node() }
}

fn too_much_stack(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>, limit: u32) -> ProblemMessage {
    let path: Vec<_> = std::iter::successors(Some(kernel.node()), |&node| analysis.direct[node].deepest).collect();
    let headline = format!(
        "kernel {} needs {} bytes of scratch for each work-item, over the limit of {limit} on {}",
        node_name(analysis, kernel.node()),
        kernel.direct.stack,
        analysis.processor.name,
    );
    let chain = describe_path(analysis, &path, |node| match node.usage.frame {
        0 => None,
        frame => Some(format!("a frame of {frame} bytes")),
    });
    ProblemMessage {
        headline,
        chain,
        remedy: "move large local arrays to global memory".to_owned(),
        cause: kernel.node(),
    }
}

fn too_much_lds(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>, size: u64) -> ProblemMessage {
    let headline = format!(
        "kernel {} needs {size} bytes of LDS, over the limit of {} on {}",
        node_name(analysis, kernel.node()),
        analysis.processor.lds_limit(),
        analysis.processor.name,
    );
    let reached = analysis.graph.search(kernel.node());
    let mut variables: Vec<_> =
        reached.iter().flat_map(|visit| &analysis.graph[visit.node].usage.lds_variables).collect();
    variables.sort_by_key(|&&variable| (Reverse(analysis.program[variable].size), variable));
    variables.dedup();
    let mut chain = String::new();
    for variable in variables.into_iter().take(SHOWN_VARIABLES) {
        let symbol = &analysis.program[*variable];
        let remark = format!("uses {}, of {} bytes", demangle(symbol.name), symbol.size);
        chain += &chain_to(analysis, kernel, &remark, |node| node.usage.lds_variables.contains(variable));
    }
    ProblemMessage { headline, chain, remedy: "use smaller __shared__ variables".to_owned(), cause: kernel.node() }
}

fn unbounded_stack(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    stack: u32,
    remedy: &str,
) -> ProblemMessage {
    let causes = [
        (Doubts::ALLOCA, "uses alloca"),
        (Doubts::RECURSION, "may be recursive"),
        (Doubts::UNDEFINED, "is not in this link"),
    ];
    let (doubt, why) = causes
        .into_iter()
        .find(|(doubt, _)| kernel.all.doubts.contains(*doubt))
        .unwrap_or((Doubts::POINTER_CALL, "may lead into another code object"));
    let is_cause = |node: NodeId| match doubt {
        Doubts::RECURSION => analysis.all[node].is_cycle && analysis.graph[node].kind != NodeKind::Pointer,
        _ => analysis.graph[node].usage.doubts.contains(doubt),
    };
    let name = node_name(analysis, kernel.node());
    let headline = format!("the stack of kernel {name} has no bound, and gets {stack} bytes");
    let mut message = Blame::find(analysis, kernel, is_cause).message(headline, remedy);
    let _ = write!(message.chain, ", which {why}");
    message
}
