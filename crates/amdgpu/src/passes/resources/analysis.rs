//! What is known of the whole link, from which each resource of each kernel is worked out.

use super::graph::CallGraph;
use super::summary::Summaries;
use crate::code_object::code::Code;
use crate::code_object::descriptor::RegisterCounts;
use crate::code_object::program::Program;
use crate::options::policy::Policy;
use crate::passes::note::Metadata;
use crate::target::processor::Processor;

/// The call graph, summed up.
pub(super) struct Analysis<'p, 'a> {
    pub program: &'p Program<'a>,
    pub processor: &'p Processor,
    pub code: &'p Code<'p, 'a>,
    pub metadata: &'p Metadata<'a>,
    pub policy: &'p Policy,
    pub graph: CallGraph,
    /// Over the calls that certainly exist.
    pub direct: Summaries,
    /// Over those, and over the calls that pointers may make within the link.
    pub all: Summaries,
    /// By object: the most registers of any function that full LTO would have compiled with it.
    pub module_registers: Vec<RegisterCounts>,
}
