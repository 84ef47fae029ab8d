//! The options of a device link as the passes ask about them, for bitcode and machine code alike.

use offld_linker::options::{Policy as Severity, Strip};
use offld_linker::{Glob, Options, OutputKind};

use super::device_options::{DeviceOptions, Internalize};
use crate::code_object::program::DESCRIPTOR_SUFFIX;

const OPENMP_KERNEL_SUFFIXES: [&[u8]; 2] = [b"_kernel_environment", b"_dynamic_environment"];

pub(crate) struct LinkSettings {
    /// The engine's options, with what the device options imply.
    pub options: Options,
    pub device: DeviceOptions,
    exports: Vec<Glob>,
}

impl LinkSettings {
    pub fn new(mut options: Options, device: DeviceOptions) -> Self {
        // A relocatable output keeps its garbage for the link that finishes it, unless `--gc-sections` is given.
        if options.kind != OutputKind::Relocatable {
            options.sections.gc |= device.internalize != Internalize::None || device.host_uses.is_some();
            if device.internalize == Internalize::All {
                options.checks.undefined.get_or_insert(Severity::Error);
            }
        }
        // Flags that a distribution gives to every link must not break a code object. The runtime finds kernels in
        // `.symtab`, and skips all relocation tables but `SHT_RELA` without a word.
        options.sections.strip = options.sections.strip.min(Strip::Debug);
        options.dynamic.pack_relative = false;
        options.dynamic.require_relr_version = false;
        options.dynamic.implicit_addends = false;
        options.symbols.undefined_globs.extend(device.exports.iter().cloned());
        let exports = device.exports.iter().map(|pattern| Glob::new(pattern)).collect();
        Self { options, device, exports }
    }

    pub fn is_shared(&self) -> bool {
        self.options.kind == OutputKind::Shared
    }

    pub fn is_relocatable(&self) -> bool {
        self.options.kind == OutputKind::Relocatable
    }

    pub fn collects_garbage(&self) -> bool {
        self.options.sections.gc
    }

    pub fn internalizes(&self) -> bool {
        self.device.internalize != Internalize::None
    }

    /// Whether any device option bears on which symbols are exported.
    pub fn changes_exports(&self) -> bool {
        self.internalizes() || !self.exports.is_empty() || self.device.host_uses.is_some()
    }

    /// Whether `--offload-export` names the symbol.
    pub fn exports(&self, name: &[u8]) -> bool {
        self.exports.iter().any(|glob| glob.matches(name))
    }

    /// Whether `--offload-export` names the kernel or its descriptor.
    pub fn exports_kernel(&self, name: &[u8]) -> bool {
        !self.exports.is_empty() && (self.exports(name) || self.exports(&[name, DESCRIPTOR_SUFFIX].concat()))
    }

    /// Whether the host may launch a kernel.
    pub fn host_launches(&self, name: &[u8]) -> bool {
        self.device.host_uses.as_ref().is_none_or(|names| names.contains(name))
    }

    /// Whether the host may look up a variable. Runtimes and tools find reserved names without a registration,
    /// and the storage of a managed variable by the name of its pointer.
    pub fn host_looks_up(&self, name: &[u8]) -> bool {
        // OpenMP's runtime finds the settings of a kernel by its name.
        if name.starts_with(b"__omp_offloading_")
            && let Some(kernel) = OPENMP_KERNEL_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(*suffix))
        {
            return self.host_launches(kernel);
        }
        self.host_launches(name)
            || name.starts_with(b"__")
            || name.strip_suffix(b".managed").is_some_and(|pointer| self.host_launches(pointer))
    }
}
