//! Words the problems of kernels. Each message names the kernel, shows a call chain to the cause, and gives a remedy.

use std::cmp::Reverse;
use std::fmt::{self, Write};

use offld_linker::{Diagnostics, demangle};

use super::analysis::Analysis;
use super::function::Doubts;
use super::graph::{Node, NodeId, Subject};
use super::info::INFO_SECTION;
use super::kernel::{KernelCalls, states_unbounded_stack};
use super::problem::{Problem, RegisterShortage};
use crate::code_object::lds_symbols;
use crate::code_object::program::{KernelId, Program};
use crate::metadata::hidden_arguments::HiddenArguments;

/// A longer chain loses its middle.
const LONGEST_CHAIN: usize = 12;
/// How many variables an error about LDS shows.
const SHOWN_VARIABLES: usize = 3;

const USE_OBJECT_LINKING: &str =
    "compile it with LLVM 23 or later and -mllvm -amdgpu-enable-object-linking, or link it as bitcode";

pub(super) struct Message {
    pub headline: String,
    /// Lines that each start with a line break.
    chain: String,
    remedy: String,
    /// The function that is to blame.
    pub cause: NodeId,
}

impl fmt::Display for Message {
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
    let has_info = Vec::from_iter(program.objects.iter().map(|it| it.has_section(INFO_SECTION)));
    let mut names = String::new();
    for kernel in kernels.iter().map(|&id| &program[id]) {
        let may_have_guessed = !is_one_compilation && states_unbounded_stack(&kernel.descriptor, program);
        if has_callees && (may_have_guessed || has_info[kernel.place.object.0]) {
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
            "the processor {number:#x} is unknown, so kernels keep the registers, scratch and LDS that they state, which may \
             be too few for their callees{names}\n>>> {remedy}"
        ));
    }
    diagnostics
}

pub(super) fn message(analysis: &Analysis<'_, '_>, kernel: &KernelCalls<'_>, problem: Problem) -> Message {
    let name = node_name(analysis, kernel.node());
    let has_doubt = |doubts| move |id: NodeId| analysis.graph[id].usage.doubts.intersects(doubts);
    match problem {
        Problem::MixedWaveSizes { is_certain } => mixed_wave_sizes(analysis, kernel, is_certain),
        Problem::TooManyRegisters(shortage) => too_many_registers(analysis, kernel, shortage),
        Problem::TooMuchStack { limit } => too_much_stack(analysis, kernel, limit),
        Problem::TooMuchLds { size } => too_much_lds(analysis, kernel, size),
        Problem::UndefinedCallee => {
            blame(analysis, kernel, has_doubt(Doubts::UNDEFINED), "link the object that defines it", |cause| {
                format!(
                    "{cause} is not in this link, so kernel {name} gets all the registers that it can have, and a stack without a bound"
                )
            })
        }
        Problem::UndecodedCallee => {
            blame(analysis, kernel, has_doubt(Doubts::UNDECODED), USE_OBJECT_LINKING, |cause| {
                format!(
                    "{cause} has instructions that offld cannot decode, so the registers and stack of kernel {name} are unknown"
                )
            })
        }
        Problem::UnknownFrame { stack } => {
            let remedy = "compile the device code with -fstack-size-section, or state a bound with -z stack-size=BYTES";
            blame(analysis, kernel, has_doubt(Doubts::UNKNOWN_FRAME), remedy, |cause| {
                format!("{cause} has a stack frame of unknown size, so kernel {name} gets {stack} bytes of scratch")
            })
        }
        Problem::FixedStack { stack } => {
            let remedy = "it is too large to be dynamic, so hipLimitStackSize cannot raise it: \
                          state how much more it needs with -z stack-size=BYTES";
            unbounded_stack(analysis, kernel, stack, remedy)
        }
        Problem::NoRoomToGrow { stack } => {
            let remedy = "that leaves it no room to grow, unless the program sets a larger hipLimitStackSize";
            unbounded_stack(analysis, kernel, stack, remedy)
        }
        Problem::ForeignLds => {
            let has_fixed_lds = |id: NodeId| id != kernel.node() && analysis.graph[id].usage.fixed_lds.is_some();
            blame(analysis, kernel, has_fixed_lds, USE_OBJECT_LINKING, |cause| {
                format!(
                    "{cause} accesses LDS, but was compiled apart from kernel {name}: their __shared__ variables may overlap"
                )
            })
        }
        Problem::DynamicLdsOverlaps { is_certain } => {
            let has_variables = |id: NodeId| !analysis.graph[id].usage.lds_variables.is_empty();
            let remedy = "compile both files with LLVM 23 or later and -mllvm -amdgpu-enable-object-linking, or link both as bitcode";
            let which = if is_certain { "the" } else { "any" };
            blame(analysis, kernel, has_variables, remedy, |cause| {
                format!(
                    "the __shared__ variables of {cause} overlap {which} dynamic LDS of kernel {name}, whose code has a fixed address for it"
                )
            })
        }
        Problem::PaddedLds => blame(
            analysis,
            kernel,
            |_| true,
            "link it as bitcode",
            |_| {
                format!(
                    "the __shared__ variables of other kernels would take room from the dynamic LDS of kernel {name}"
                )
            },
        ),
        Problem::NoHiddenArguments => {
            let reads_any = |id: NodeId| !analysis.graph[id].usage.hidden_arguments.certain.is_empty();
            blame(analysis, kernel, reads_any, "link both files as bitcode", |cause| {
                format!("{cause} reads hidden arguments, but kernel {name} was compiled without them")
            })
        }
        Problem::TwoKindsOfPrintf => {
            let buffers = HiddenArguments::PRINTF_BUFFER | HiddenArguments::HOSTCALL_BUFFER;
            let reads_buffer = |id: NodeId| analysis.graph[id].usage.hidden_arguments.possible.intersects(buffers);
            let remedy = "compile all files with one -mprintf-kind, or for code object version 5";
            blame(analysis, kernel, reads_buffer, remedy, |_| {
                format!(
                    "kernel {name} needs the printf buffer and the hostcall buffer, and its code object version has room for one"
                )
            })
        }
        Problem::HostcallBufferMayBeUnused => {
            let may_read = |id: NodeId| {
                analysis.graph[id].usage.hidden_arguments.possible.contains(HiddenArguments::HOSTCALL_BUFFER)
            };
            blame(analysis, kernel, may_read, "link it as bitcode", |cause| {
                format!("{cause} may read the hostcall buffer, and with that kernel {name} would need PCIe atomics")
            })
        }
    }
}

/// One message for the kernels that get none of their own.
pub(super) fn list_of_others(analysis: &Analysis<'_, '_>, problem: Problem, kernels: &[&KernelCalls<'_>]) -> String {
    let subject = match problem {
        Problem::MixedWaveSizes { .. } => "wave size",
        Problem::TooManyRegisters(_) => "registers",
        Problem::UndefinedCallee | Problem::UndecodedCallee => "registers and stack",
        Problem::TooMuchStack { .. }
        | Problem::UnknownFrame { .. }
        | Problem::FixedStack { .. }
        | Problem::NoRoomToGrow { .. } => "stack",
        Problem::TooMuchLds { .. } | Problem::ForeignLds | Problem::DynamicLdsOverlaps { .. } | Problem::PaddedLds => {
            "LDS"
        }
        Problem::NoHiddenArguments | Problem::TwoKindsOfPrintf | Problem::HostcallBufferMayBeUnused => {
            "hidden arguments"
        }
    };
    let mut text = format!("{} more kernels have the same problem with their {subject}", kernels.len());
    for kernel in kernels {
        let _ = write!(text, "\n>>> kernel {}", node_name(analysis, kernel.node()));
    }
    text
}

fn node_name(analysis: &Analysis<'_, '_>, node: NodeId) -> String {
    match analysis.graph[node].subject {
        Subject::Function(function, _) => analysis.program.describe(analysis.program[function].symbol),
        Subject::Undefined(symbol) => demangle(analysis.program[symbol].name),
        Subject::Pointer => "a function pointer".to_owned(),
    }
}

/// The shortest path from the kernel to a node for which `is_cause` holds, or else the kernel alone.
fn path_to(analysis: &Analysis<'_, '_>, kernel: &KernelCalls<'_>, is_cause: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
    let visits = analysis.graph.search(kernel.node());
    let last = visits.iter().position(|visit| is_cause(visit.node)).unwrap_or(0);
    let positions = std::iter::successors(Some(last), |&position| visits[position].caller);
    let mut path: Vec<_> = positions.map(|position| visits[position].node).collect();
    path.reverse();
    // One call through a pointer may pass through two nodes.
    path.dedup_by(|next, node| [*next, *node].iter().all(|&it| analysis.graph[it].subject == Subject::Pointer));
    path
}

/// One line for each function of `path`, with a remark where `remark` has one.
fn describe_path(analysis: &Analysis<'_, '_>, path: &[NodeId], remark: impl Fn(&Node) -> Option<String>) -> String {
    let omitted = LONGEST_CHAIN / 2..path.len().saturating_sub(LONGEST_CHAIN / 2);
    let mut text = String::new();
    for (index, &node) in path.iter().enumerate() {
        if omitted.contains(&index) {
            if index == omitted.start {
                text += "\n>>> ...";
            }
            continue;
        }
        let verb = match index.checked_sub(1).map(|caller| analysis.graph[path[caller]].subject) {
            None => "",
            Some(Subject::Pointer) => "which may point to ",
            Some(_) => "calls ",
        };
        let remark = remark(&analysis.graph[node]).map_or(String::new(), |remark| format!(" ({remark})"));
        let _ = write!(text, "\n>>> {verb}{}{remark}", node_name(analysis, node));
    }
    text
}

/// The shortest chain from the kernel to a node that `remark` has something to say about.
fn chain_to(analysis: &Analysis<'_, '_>, kernel: &KernelCalls<'_>, remark: impl Fn(&Node) -> Option<String>) -> String {
    describe_path(analysis, &path_to(analysis, kernel, |node| remark(&analysis.graph[node]).is_some()), remark)
}

/// A message about the nearest node for which `is_cause` holds. `headline` gets that node's name.
fn blame(
    analysis: &Analysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    is_cause: impl Fn(NodeId) -> bool,
    remedy: &str,
    headline: impl FnOnce(&str) -> String,
) -> Message {
    let path = path_to(analysis, kernel, is_cause);
    let cause = path[path.len() - 1];
    Message {
        headline: headline(&node_name(analysis, cause)),
        chain: describe_path(analysis, &path, |_| None),
        remedy: remedy.to_owned(),
        cause,
    }
}

fn mixed_wave_sizes(analysis: &Analysis<'_, '_>, kernel: &KernelCalls<'_>, is_certain: bool) -> Message {
    let own = kernel.descriptor.wave_size();
    let other = if own == 32 { 64 } else { 32 };
    let verb = if is_certain { "calls" } else { "may call" };
    Message {
        headline: format!("wave{own} kernel {} {verb} wave{other} code", node_name(analysis, kernel.node())),
        chain: chain_to(analysis, kernel, |node| (node.usage.wave_size == Some(other)).then(|| format!("wave{other}"))),
        remedy: "compile both files with -mwavefrontsize64, or both without".to_owned(),
        cause: kernel.node(),
    }
}

fn too_many_registers(analysis: &Analysis<'_, '_>, kernel: &KernelCalls<'_>, shortage: RegisterShortage) -> Message {
    let most = kernel.all.registers;
    let mut chain = chain_to(analysis, kernel, |node| {
        (node.usage.registers.vgprs == most.vgprs).then(|| format!("{} VGPRs", most.vgprs))
    });
    if most.agprs > 0 {
        chain += &chain_to(analysis, kernel, |node| {
            (node.usage.registers.agprs == most.agprs).then(|| format!("{} AGPRs", most.agprs))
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
    Message { headline, chain, remedy, cause: kernel.node() }
}

fn too_much_stack(analysis: &Analysis<'_, '_>, kernel: &KernelCalls<'_>, limit: u32) -> Message {
    let path: Vec<_> = std::iter::successors(Some(kernel.node()), |&node| analysis.direct[node].deepest).collect();
    let headline = format!(
        "kernel {} needs {} bytes of scratch for each work-item, over the limit of {limit} on {}",
        node_name(analysis, kernel.node()),
        kernel.direct.stack,
        analysis.processor.name,
    );
    let chain = describe_path(analysis, &path, |node| {
        (node.usage.frame > 0).then(|| format!("a frame of {} bytes", node.usage.frame))
    });
    Message { headline, chain, remedy: "move large local arrays to global memory".to_owned(), cause: kernel.node() }
}

fn too_much_lds(analysis: &Analysis<'_, '_>, kernel: &KernelCalls<'_>, size: u64) -> Message {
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
        let remark = || format!("uses {}, of {} bytes", demangle(symbol.name), symbol.size);
        chain += &chain_to(analysis, kernel, |node| node.usage.lds_variables.contains(variable).then(remark));
    }
    Message { headline, chain, remedy: "use smaller __shared__ variables".to_owned(), cause: kernel.node() }
}

fn unbounded_stack(analysis: &Analysis<'_, '_>, kernel: &KernelCalls<'_>, stack: u32, remedy: &str) -> Message {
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
        Doubts::RECURSION => analysis.all[node].is_cycle && analysis.graph[node].subject != Subject::Pointer,
        _ => analysis.graph[node].usage.doubts.contains(doubt),
    };
    let name = node_name(analysis, kernel.node());
    let mut message = blame(analysis, kernel, is_cause, remedy, |_| {
        format!("the stack of kernel {name} has no bound, and gets {stack} bytes")
    });
    let _ = write!(message.chain, ", which {why}");
    message
}
