//! What the pass decides for one kernel.

use crate::code_object::descriptor::{KernelDescriptor, ResourceUsage};
use crate::metadata::hidden_arguments::ArgumentChanges;

/// What changes in a kernel's descriptor and note entry.
pub(crate) struct KernelUpdate {
    pub stated: ResourceUsage,
    pub usage: ResourceUsage,
    pub descriptor: KernelDescriptor,
    pub hidden_arguments: ArgumentChanges,
}
