//! Turns the problems of all kernels into errors and warnings.

use std::mem::discriminant;

use offld_linker::Diagnostics;

use super::analysis::ResourceAnalysis;
use super::function::Doubts;
use super::kernel::KernelCalls;
use super::messages::{list_of_others, message};
use super::problem::{ProblemSeverity, ResourceProblem};

/// How many kernels get a message with a call chain, for one kind of problem. Each chain costs a search.
const DETAILED_KERNELS: usize = 20;

#[derive(Default)]
pub(super) struct ProblemReport {
    pub diagnostics: Diagnostics,
    /// Why the generated code should be compiled as a whole, if it was not.
    pub reason_for_full_lto: Option<String>,
}

/// The kernels that have one kind of problem.
struct AffectedKernels<'k> {
    first: ResourceProblem,
    count: usize,
    /// Those past [`DETAILED_KERNELS`].
    others: Vec<&'k KernelCalls<'k>>,
}

fn add(diagnostics: &mut Diagnostics, severity: ProblemSeverity, text: String) {
    match severity {
        ProblemSeverity::Error => diagnostics.add_error(text),
        ProblemSeverity::Warning => diagnostics.add_warning(text),
        ProblemSeverity::Silent => {}
    }
}

/// The doubts that are problems by themselves. They also explain a frame of unknown size, which then needs no message.
fn with_doubts(kernel: &KernelCalls<'_>, problems: &[ResourceProblem]) -> Vec<ResourceProblem> {
    let mut all = problems.to_vec();
    if !kernel.author_saw_all && kernel.all.doubts.contains(Doubts::UNDEFINED) {
        all.push(ResourceProblem::UndefinedCallee);
    }
    if !kernel.author_saw_all && kernel.all.doubts.contains(Doubts::UNDECODED) {
        all.retain(|problem| !matches!(problem, ResourceProblem::UnknownFrame { .. }));
        all.insert(0, ResourceProblem::UndecodedCallee);
    }
    all
}

/// Names every kernel that has a problem. `problems` are by kernel.
pub(super) fn report(
    analysis: &ResourceAnalysis<'_, '_>,
    kernels: &[KernelCalls<'_>],
    problems: &[Vec<ResourceProblem>],
) -> ProblemReport {
    let mut report = ProblemReport::default();
    let mut kinds: Vec<AffectedKernels<'_>> = Vec::new();
    for (kernel, problems) in kernels.iter().zip(problems) {
        for problem in with_doubts(kernel, problems) {
            let is_same_kind = |kind: &AffectedKernels<'_>| {
                discriminant(&kind.first) == discriminant(&problem) && kind.first.severity() == problem.severity()
            };
            let index = kinds.iter().position(is_same_kind).unwrap_or(kinds.len());
            if index == kinds.len() {
                kinds.push(AffectedKernels { first: problem, count: 0, others: Vec::new() });
            }
            kinds[index].count += 1;
            if kinds[index].count > DETAILED_KERNELS {
                kinds[index].others.push(kernel);
                continue;
            }
            let message = message(analysis, kernel, problem);
            let is_in_generated_code =
                analysis.graph[message.cause].object().is_some_and(|object| analysis.program.is_generated(object));
            if is_in_generated_code && problem.may_vanish_under_full_lto() {
                report.reason_for_full_lto.get_or_insert_with(|| message.headline.clone());
            }
            add(&mut report.diagnostics, problem.severity(), message.to_string());
        }
    }
    for kind in kinds.iter().filter(|kind| !kind.others.is_empty()) {
        add(&mut report.diagnostics, kind.first.severity(), list_of_others(analysis, kind.first, &kind.others));
    }
    report
}
