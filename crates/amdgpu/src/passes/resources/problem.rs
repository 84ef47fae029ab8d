//! What can be wrong with a kernel's resources, and how grave each is.

use offld_linker::Diagnostics;

use super::function::Doubts;
use super::kernel::KernelCalls;
use super::{Analysis, Resources};

/// How many kernels get a message with a call chain, for one kind of problem. Each chain costs a search.
const DETAILED_KERNELS: usize = 20;

#[derive(Clone, Copy)]
pub(super) enum Problem {
    /// It is uncertain if only a pointer leads to the other size.
    MixedWaveSizes {
        is_certain: bool,
    },
    TooManyRegisters(RegisterShortage),
    TooMuchStack {
        limit: u32,
    },
    TooMuchLds {
        size: u64,
    },
    UndefinedCallee,
    UndecodedCallee,
    UnknownFrame {
        stack: u32,
    },
    /// The stack has no bound, and is too large to be dynamic.
    FixedStack {
        stack: u32,
    },
    /// The stack has no bound, and what is known of it fills the runtime's default.
    NoRoomToGrow {
        stack: u32,
    },
    /// A callee has LDS addresses that were chosen without a thought of the kernel.
    ForeignLds,
    /// The kernel's code has dynamic LDS where the link puts variables.
    DynamicLdsOverlaps {
        is_certain: bool,
    },
    /// The variables of other kernels take room from its dynamic LDS.
    PaddedLds,
    /// A callee reads hidden arguments, and the kernel has none.
    NoHiddenArguments,
    /// It needs the printf buffer and the hostcall buffer, which share a slot.
    TwoKindsOfPrintf,
    HostcallBufferMayBeUnused,
}

#[derive(Clone, Copy)]
pub(super) struct RegisterShortage {
    pub needed: u32,
    pub limit: u32,
    /// The largest workgroup that has room for the needed registers.
    pub fitting_workgroup_size: Option<u32>,
    pub is_error: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    Error,
    Warning,
    /// The kernel is no worse than from any other linker. It matters only if full LTO could do better.
    Silent,
}

impl Problem {
    fn severity(self) -> Severity {
        match self {
            Self::MixedWaveSizes { is_certain: true }
            | Self::TooManyRegisters(RegisterShortage { is_error: true, .. })
            | Self::TooMuchStack { .. }
            | Self::TooMuchLds { .. }
            | Self::DynamicLdsOverlaps { is_certain: true }
            | Self::TwoKindsOfPrintf => Severity::Error,
            Self::PaddedLds | Self::HostcallBufferMayBeUnused => Severity::Silent,
            _ => Severity::Warning,
        }
    }

    /// Whether it may come of compiling files one by one.
    fn may_vanish_under_full_lto(self) -> bool {
        !matches!(
            self,
            Self::MixedWaveSizes { .. }
                | Self::UndefinedCallee
                | Self::FixedStack { .. }
                | Self::NoRoomToGrow { .. }
                | Self::DynamicLdsOverlaps { .. }
                | Self::TwoKindsOfPrintf
        )
    }
}

/// The kernels that have one kind of problem.
struct Affected<'k> {
    first: Problem,
    count: usize,
    /// Those past [`DETAILED_KERNELS`].
    others: Vec<&'k KernelCalls<'k>>,
}

fn add(diagnostics: &mut Diagnostics, severity: Severity, text: String) {
    match severity {
        Severity::Error => diagnostics.add_error(text),
        Severity::Warning => diagnostics.add_warning(text),
        Severity::Silent => {}
    }
}

/// The doubts that are problems by themselves. They also explain a frame of unknown size, which then needs no message.
fn with_doubts(kernel: &KernelCalls<'_>, problems: &[Problem]) -> Vec<Problem> {
    let mut all = problems.to_vec();
    if !kernel.author_saw_all && kernel.all.doubts.contains(Doubts::UNDEFINED) {
        all.push(Problem::UndefinedCallee);
    }
    if !kernel.author_saw_all && kernel.all.doubts.contains(Doubts::UNDECODED) {
        all.retain(|problem| !matches!(problem, Problem::UnknownFrame { .. }));
        all.insert(0, Problem::UndecodedCallee);
    }
    all
}

impl Analysis<'_, '_> {
    /// Names every kernel that has a problem. `problems` are by kernel.
    pub(super) fn report(&self, kernels: &[KernelCalls<'_>], problems: &[Vec<Problem>], resources: &mut Resources) {
        let mut kinds: Vec<Affected<'_>> = Vec::new();
        for (kernel, problems) in kernels.iter().zip(problems) {
            for problem in with_doubts(kernel, problems) {
                let kind_of = |problem: Problem| (std::mem::discriminant(&problem), problem.severity());
                let index =
                    kinds.iter().position(|kind| kind_of(kind.first) == kind_of(problem)).unwrap_or_else(|| {
                        kinds.push(Affected { first: problem, count: 0, others: Vec::new() });
                        kinds.len() - 1
                    });
                kinds[index].count += 1;
                if kinds[index].count > DETAILED_KERNELS {
                    kinds[index].others.push(kernel);
                    continue;
                }
                let message = self.message(kernel, problem);
                let is_in_generated_code =
                    self.graph[message.cause].object().is_some_and(|it| self.program.is_generated(it));
                if is_in_generated_code && problem.may_vanish_under_full_lto() {
                    resources.reason_for_full_lto.get_or_insert_with(|| message.headline.clone());
                }
                add(&mut resources.diagnostics, problem.severity(), message.to_string());
            }
        }
        for kind in kinds.iter().filter(|kind| !kind.others.is_empty()) {
            add(&mut resources.diagnostics, kind.first.severity(), self.list_of_others(kind.first, &kind.others));
        }
    }
}
