//! What is known of the whole link, from which each resource of each kernel is worked out.

use super::graph::CallGraph;
use super::summary::UsageSummaries;
use crate::code_object::descriptor::RegisterCounts;
use crate::code_object::disassembly::Disassembly;
use crate::code_object::program::Program;
use crate::options::settings::LinkSettings;
use crate::passes::note::LinkMetadata;
use crate::target::processor::Processor;

/// The call graph, summed up.
pub(super) struct ResourceAnalysis<'p, 'a> {
    pub program: &'p Program<'a>,
    pub processor: &'p Processor,
    pub code: &'p Disassembly<'p, 'a>,
    pub metadata: &'p LinkMetadata<'a>,
    pub settings: &'p LinkSettings,
    pub graph: CallGraph,
    /// Over the calls that certainly exist.
    pub direct: UsageSummaries,
    /// Over those, and over the calls that pointers may make within the link.
    pub all: UsageSummaries,
    /// By object: the most registers of any function that full LTO would have compiled with it.
    pub module_registers: Vec<RegisterCounts>,
}
