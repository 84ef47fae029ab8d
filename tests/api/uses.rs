// Uses of every public item of release 3e863fe. record.sh wrote this file: do not edit it.
fn any<T>() -> T { loop {} }

// offld::main
const _: () = { fn f(a0: &[std::ffi::OsString]) -> std::process::ExitCode { offld::main(a0) } };

// offld_amdgpu::CodeObject
const _: () = { fn f(v: offld_amdgpu::CodeObject) { let offld_amdgpu::CodeObject { bytes: f_bytes, warnings: f_warnings, .. } = &v; let _: *const std::vec::Vec<u8> = &raw const *f_bytes; let _: *const offld_linker::Diagnostics = &raw const *f_warnings; } };
const _: () = { fn f(v: offld_amdgpu::CodeObject) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::CodeRequest
const _: () = { fn f<'a>(v: offld_amdgpu::CodeRequest<'a>) { let offld_amdgpu::CodeRequest { modules: f_modules, target: f_target, has_machine_code: f_has_machine_code, .. } = &v; let _: *const std::vec::Vec<offld_amdgpu::Module<'a>> = &raw const *f_modules; let _: *const std::option::Option<offld_amdgpu::TargetId> = &raw const *f_target; let _: *const bool = &raw const *f_has_machine_code; } };
const _: () = { fn f<'a>(v: offld_amdgpu::CodeRequest<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::DeviceLink
const _: () = { fn f(v: offld_amdgpu::DeviceLink) { let offld_amdgpu::DeviceLink { .. } = &v; } };
const _: () = { fn f(a0: offld_linker::options::Options, a1: offld_amdgpu::DeviceOptions) -> offld_amdgpu::DeviceLink { offld_amdgpu::DeviceLink::new(a0, a1) } };
const _: () = { fn f<'a>(a0: &'a offld_amdgpu::DeviceLink, a1: &[offld_linker::Input<'a>]) -> offld_linker::Result<offld_amdgpu::Prepared<'a>> { offld_amdgpu::DeviceLink::prepare(a0, a1) } };
const _: () = { fn f(v: offld_amdgpu::DeviceLink) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::DeviceOptions
const _: () = { fn f(v: offld_amdgpu::DeviceOptions) { let offld_amdgpu::DeviceOptions { internalize: f_internalize, exports: f_exports, target: f_target, host_uses: f_host_uses, internalize_bitcode: f_internalize_bitcode, .. } = &v; let _: *const offld_amdgpu::Internalize = &raw const *f_internalize; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_exports; let _: *const std::option::Option<offld_amdgpu::TargetId> = &raw const *f_target; let _: *const std::option::Option<std::collections::HashSet<offld_linker::options::Name>> = &raw const *f_host_uses; let _: *const bool = &raw const *f_internalize_bitcode; } };
const _: () = { fn f(v: offld_amdgpu::DeviceOptions) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::Diagnostics
const _: () = { use offld_amdgpu::Diagnostics; };

// offld_amdgpu::Input
const _: () = { use offld_amdgpu::Input; };

// offld_amdgpu::Internalize
const _: () = { use offld_amdgpu::Internalize::{None, Exports, All}; };
const _: () = { fn f(v: offld_amdgpu::Internalize) -> offld_amdgpu::Internalize { offld_amdgpu::Internalize::None } };
const _: () = { fn f(v: offld_amdgpu::Internalize) -> offld_amdgpu::Internalize { offld_amdgpu::Internalize::Exports } };
const _: () = { fn f(v: offld_amdgpu::Internalize) -> offld_amdgpu::Internalize { offld_amdgpu::Internalize::All } };
const _: () = { fn f(v: offld_amdgpu::Internalize) { match &v { offld_amdgpu::Internalize::None {  } => { } offld_amdgpu::Internalize::Exports {  } => { } offld_amdgpu::Internalize::All {  } => { } } } };
const _: () = { const _: () = assert!(offld_amdgpu::Internalize::None as i128 == 0); };
const _: () = { const _: () = assert!(offld_amdgpu::Internalize::Exports as i128 == 1); };
const _: () = { const _: () = assert!(offld_amdgpu::Internalize::All as i128 == 2); };
const _: () = { fn f(v: offld_amdgpu::Internalize) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::KernelMetadata
const _: () = { fn f<'a>(v: offld_amdgpu::KernelMetadata<'a>) { let offld_amdgpu::KernelMetadata { name: f_name, symbol: f_symbol, vgprs: f_vgprs, agprs: f_agprs, sgprs: f_sgprs, scratch: f_scratch, dynamic_stack: f_dynamic_stack, lds: f_lds, wavefront_size: f_wavefront_size, max_workgroup_size: f_max_workgroup_size, is_init_or_fini: f_is_init_or_fini, .. } = &v; let _: *const &'a [u8] = &raw const *f_name; let _: *const &'a [u8] = &raw const *f_symbol; let _: *const u32 = &raw const *f_vgprs; let _: *const u32 = &raw const *f_agprs; let _: *const u32 = &raw const *f_sgprs; let _: *const u32 = &raw const *f_scratch; let _: *const bool = &raw const *f_dynamic_stack; let _: *const u32 = &raw const *f_lds; let _: *const u32 = &raw const *f_wavefront_size; let _: *const u32 = &raw const *f_max_workgroup_size; let _: *const bool = &raw const *f_is_init_or_fini; } };
const _: () = { fn f<'a>(v: offld_amdgpu::KernelMetadata<'a>) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::MACHINE
const _: () = { const C: u16 = offld_amdgpu::MACHINE; };

// offld_amdgpu::Module
const _: () = { fn f<'a>(v: offld_amdgpu::Module<'a>) { let offld_amdgpu::Module { input: f_input, symbols: f_symbols, .. } = &v; let _: *const offld_linker::Input<'a> = &raw const *f_input; let _: *const std::vec::Vec<(&'a [u8], offld_amdgpu::Verdict,)> = &raw const *f_symbols; } };
const _: () = { fn f<'a>(v: offld_amdgpu::Module<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::Prepared
const _: () = { fn f<'a>(v: offld_amdgpu::Prepared<'a>) { let offld_amdgpu::Prepared { .. } = &v; } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_amdgpu::Prepared<'a>) -> std::option::Option<&'this offld_amdgpu::CodeRequest<'a>> { offld_amdgpu::Prepared::request(a0) } };
const _: () = { fn f<'a>(a0: offld_amdgpu::Prepared<'a>, a1: &[offld_linker::Input<'_>], a2: &offld_linker::Sink) -> offld_linker::Result<offld_linker::Report> { offld_amdgpu::Prepared::finish(a0, a1, a2) } };
const _: () = { fn f<'a>(v: offld_amdgpu::Prepared<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::Relinking
const _: () = { use offld_amdgpu::Relinking::{Leave, Retain, Weaken, Yield, Internalize}; };
const _: () = { fn f(v: offld_amdgpu::Relinking) -> offld_amdgpu::Relinking { offld_amdgpu::Relinking::Leave } };
const _: () = { fn f(v: offld_amdgpu::Relinking) -> offld_amdgpu::Relinking { offld_amdgpu::Relinking::Retain } };
const _: () = { fn f(v: offld_amdgpu::Relinking) -> offld_amdgpu::Relinking { offld_amdgpu::Relinking::Weaken } };
const _: () = { fn f(v: offld_amdgpu::Relinking) -> offld_amdgpu::Relinking { offld_amdgpu::Relinking::Yield } };
const _: () = { fn f(v: offld_amdgpu::Relinking) -> offld_amdgpu::Relinking { offld_amdgpu::Relinking::Internalize } };
const _: () = { fn f(v: offld_amdgpu::Relinking) { match &v { offld_amdgpu::Relinking::Leave {  } => { } offld_amdgpu::Relinking::Retain {  } => { } offld_amdgpu::Relinking::Weaken {  } => { } offld_amdgpu::Relinking::Yield {  } => { } offld_amdgpu::Relinking::Internalize {  } => { } } } };
const _: () = { const _: () = assert!(offld_amdgpu::Relinking::Leave as i128 == 0); };
const _: () = { const _: () = assert!(offld_amdgpu::Relinking::Retain as i128 == 1); };
const _: () = { const _: () = assert!(offld_amdgpu::Relinking::Weaken as i128 == 2); };
const _: () = { const _: () = assert!(offld_amdgpu::Relinking::Yield as i128 == 3); };
const _: () = { const _: () = assert!(offld_amdgpu::Relinking::Internalize as i128 == 4); };
const _: () = { fn f(v: offld_amdgpu::Relinking) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::TargetId
const _: () = { fn f(v: offld_amdgpu::TargetId) { let offld_amdgpu::TargetId { sramecc: f_sramecc, xnack: f_xnack, .. } = &v; let _: *const std::option::Option<bool> = &raw const *f_sramecc; let _: *const std::option::Option<bool> = &raw const *f_xnack; } };
const _: () = { fn f(a0: &str) -> std::option::Option<offld_amdgpu::TargetId> { offld_amdgpu::TargetId::parse(a0) } };
const _: () = { fn f(a0: &[u8]) -> std::option::Option<offld_amdgpu::TargetId> { offld_amdgpu::TargetId::of_elf(a0) } };
const _: () = { fn f<'this>(a0: &'this offld_amdgpu::TargetId) -> &'static str { offld_amdgpu::TargetId::processor(a0) } };
const _: () = { fn f(v: offld_amdgpu::TargetId) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::Ord + std::cmp::PartialEq + std::cmp::PartialOrd + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::Verdict
const _: () = { use offld_amdgpu::Verdict::{Undefined, InOtherBitcode, InMachineCode, Internal, Keep}; };
const _: () = { fn f(v: offld_amdgpu::Verdict) -> offld_amdgpu::Verdict { offld_amdgpu::Verdict::Undefined } };
const _: () = { fn f(v: offld_amdgpu::Verdict) -> offld_amdgpu::Verdict { offld_amdgpu::Verdict::InOtherBitcode } };
const _: () = { fn f(v: offld_amdgpu::Verdict) -> offld_amdgpu::Verdict { offld_amdgpu::Verdict::InMachineCode } };
const _: () = { fn f(v: offld_amdgpu::Verdict) -> offld_amdgpu::Verdict { offld_amdgpu::Verdict::Internal } };
const _: () = { fn f(v: offld_amdgpu::Verdict) -> offld_amdgpu::Verdict { offld_amdgpu::Verdict::Keep } };
const _: () = { fn f(v: offld_amdgpu::Verdict) { match &v { offld_amdgpu::Verdict::Undefined {  } => { } offld_amdgpu::Verdict::InOtherBitcode {  } => { } offld_amdgpu::Verdict::InMachineCode {  } => { } offld_amdgpu::Verdict::Internal {  } => { } offld_amdgpu::Verdict::Keep {  } => { } } } };
const _: () = { const _: () = assert!(offld_amdgpu::Verdict::Undefined as i128 == 0); };
const _: () = { const _: () = assert!(offld_amdgpu::Verdict::InOtherBitcode as i128 == 1); };
const _: () = { const _: () = assert!(offld_amdgpu::Verdict::InMachineCode as i128 == 2); };
const _: () = { const _: () = assert!(offld_amdgpu::Verdict::Internal as i128 == 3); };
const _: () = { const _: () = assert!(offld_amdgpu::Verdict::Keep as i128 == 4); };
const _: () = { fn f(v: offld_amdgpu::Verdict) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::hash::Hash + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_amdgpu::bitcode_shares_lds
const _: () = { fn f(a0: &[u8]) -> bool { offld_amdgpu::bitcode_shares_lds(a0) } };

// offld_amdgpu::code_object_version
const _: () = { fn f(a0: &[u8]) -> std::option::Option<u8> { offld_amdgpu::code_object_version(a0) } };

// offld_amdgpu::constant_strings
const _: () = { fn f(a0: &[u8]) -> std::option::Option<std::vec::Vec<std::vec::Vec<u8>>> { offld_amdgpu::constant_strings(a0) } };

// offld_amdgpu::link_objects
const _: () = { fn f(a0: &[offld_linker::Input<'_>], a1: offld_amdgpu::DeviceOptions) -> offld_linker::Result<offld_amdgpu::CodeObject> { offld_amdgpu::link_objects(a0, a1) } };

// offld_amdgpu::read_kernels
const _: () = { fn f(a0: &[u8]) -> offld_linker::Result<std::vec::Vec<offld_amdgpu::KernelMetadata<'_>>> { offld_amdgpu::read_kernels(a0) } };

// offld_amdgpu::relink
const _: () = { fn f(a0: &[u8], a1: impl std::ops::Fn(&[u8]) -> offld_amdgpu::Relinking) -> std::option::Option<std::vec::Vec<u8>> { offld_amdgpu::relink(a0, a1) } };

// offld_amdgpu::thin_to_full
const _: () = { fn f(a0: &[u8]) -> std::option::Option<std::vec::Vec<u8>> { offld_amdgpu::thin_to_full(a0) } };

// offld_bundler::CONTAINER_SECTION
const _: () = { const C: &str = offld_bundler::CONTAINER_SECTION; };

// offld_bundler::CompressedHeader
const _: () = { fn f(v: offld_bundler::CompressedHeader) { let offld_bundler::CompressedHeader { version: f_version, method: f_method, unpacked_size: f_unpacked_size, hash: f_hash } = &v; let _: *const u16 = &raw const *f_version; let _: *const offld_bundler::Method = &raw const *f_method; let _: *const u64 = &raw const *f_unpacked_size; let _: *const u64 = &raw const *f_hash; } };
const _: () = { fn f(v: offld_bundler::CompressedHeader) -> offld_bundler::CompressedHeader { offld_bundler::CompressedHeader { version: any(), method: any(), unpacked_size: any(), hash: any() } } };
const _: () = { fn f(v: offld_bundler::CompressedHeader) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::Compression
const _: () = { fn f(v: offld_bundler::Compression) { let offld_bundler::Compression { level: f_level, version: f_version, hash: f_hash } = &v; let _: *const i32 = &raw const *f_level; let _: *const std::option::Option<u16> = &raw const *f_version; let _: *const offld_bundler::ContentHash = &raw const *f_hash; } };
const _: () = { fn f(v: offld_bundler::Compression) -> offld_bundler::Compression { offld_bundler::Compression { level: any(), version: any(), hash: any() } } };
const _: () = { fn f(v: offld_bundler::Compression) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::ContentHash
const _: () = { use offld_bundler::ContentHash::{Xxh3, Md5}; };
const _: () = { fn f(v: offld_bundler::ContentHash) -> offld_bundler::ContentHash { offld_bundler::ContentHash::Xxh3 } };
const _: () = { fn f(v: offld_bundler::ContentHash) -> offld_bundler::ContentHash { offld_bundler::ContentHash::Md5 } };
const _: () = { fn f(v: offld_bundler::ContentHash) { match &v { offld_bundler::ContentHash::Xxh3 {  } => { } offld_bundler::ContentHash::Md5 {  } => { } } } };
const _: () = { const _: () = assert!(offld_bundler::ContentHash::Xxh3 as i128 == 0); };
const _: () = { const _: () = assert!(offld_bundler::ContentHash::Md5 as i128 == 1); };
const _: () = { fn f(v: offld_bundler::ContentHash) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::Entry
const _: () = { fn f<'a>(v: offld_bundler::Entry<'a>) { let offld_bundler::Entry { id: f_id, offset: f_offset, bytes: f_bytes } = &v; let _: *const &'a str = &raw const *f_id; let _: *const u64 = &raw const *f_offset; let _: *const &'a [u8] = &raw const *f_bytes; } };
const _: () = { fn f<'a>(v: offld_bundler::Entry<'a>) -> offld_bundler::Entry<'a> { offld_bundler::Entry { id: any(), offset: any(), bytes: any() } } };
const _: () = { fn f<'a>(v: offld_bundler::Entry<'a>) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::EntryId
const _: () = { fn f<'a>(v: offld_bundler::EntryId<'a>) { let offld_bundler::EntryId { kind: f_kind, architecture: f_architecture, vendor: f_vendor, system: f_system, environment: f_environment, target: f_target } = &v; let _: *const &'a str = &raw const *f_kind; let _: *const &'a str = &raw const *f_architecture; let _: *const &'a str = &raw const *f_vendor; let _: *const &'a str = &raw const *f_system; let _: *const &'a str = &raw const *f_environment; let _: *const &'a str = &raw const *f_target; } };
const _: () = { fn f<'a>(v: offld_bundler::EntryId<'a>) -> offld_bundler::EntryId<'a> { offld_bundler::EntryId { kind: any(), architecture: any(), vendor: any(), system: any(), environment: any(), target: any() } } };
const _: () = { fn f<'a>(a0: &'a str) -> offld_bundler::EntryId<'a> { offld_bundler::EntryId::parse(a0) } };
const _: () = { fn f<'a>(a0: &offld_bundler::TargetId) -> std::string::String { offld_bundler::EntryId::for_code_object(a0) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_bundler::EntryId<'a>) -> bool { offld_bundler::EntryId::is_host(a0) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_bundler::EntryId<'a>) -> bool { offld_bundler::EntryId::is_hip(a0) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_bundler::EntryId<'a>) -> std::option::Option<offld_bundler::TargetId> { offld_bundler::EntryId::target_id(a0) } };
const _: () = { fn f<'a>(v: offld_bundler::EntryId<'a>) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::Error
const _: () = { use offld_bundler::Error::{Malformed, Refused}; };
const _: () = { fn f(v: offld_bundler::Error) -> offld_bundler::Error { offld_bundler::Error::Malformed { offset: any(), cause: any() } } };
const _: () = { fn f(v: offld_bundler::Error) -> offld_bundler::Error { offld_bundler::Error::Refused(any()) } };
const _: () = { fn f(v: offld_bundler::Error) { match &v { offld_bundler::Error::Malformed { offset: f_offset, cause: f_cause } => { let _: *const u64 = &raw const *f_offset; let _: *const std::string::String = &raw const *f_cause; } offld_bundler::Error::Refused { 0: f_0 } => { let _: *const std::string::String = &raw const *f_0; } } } };
const _: () = { fn f(a0: offld_bundler::Error, a1: u64) -> offld_bundler::Error { offld_bundler::Error::offset_by(a0, a1) } };
const _: () = { fn f(v: offld_bundler::Error) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::error::Error + std::fmt::Debug + std::fmt::Display + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::HOST_ENTRY_ID
const _: () = { const C: &str = offld_bundler::HOST_ENTRY_ID; };

// offld_bundler::Image
const _: () = { fn f<'a>(v: offld_bundler::Image<'a>) { let offld_bundler::Image { offload_kind: f_offload_kind, triple: f_triple, target: f_target, bytes: f_bytes } = &v; let _: *const offld_bundler::OffloadKind = &raw const *f_offload_kind; let _: *const &'a str = &raw const *f_triple; let _: *const &'a str = &raw const *f_target; let _: *const &'a [u8] = &raw const *f_bytes; } };
const _: () = { fn f<'a>(v: offld_bundler::Image<'a>) -> offld_bundler::Image<'a> { offld_bundler::Image { offload_kind: any(), triple: any(), target: any(), bytes: any() } } };
const _: () = { fn f<'a>(v: offld_bundler::Image<'a>) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::Method
const _: () = { use offld_bundler::Method::{Zlib, Zstd}; };
const _: () = { fn f(v: offld_bundler::Method) -> offld_bundler::Method { offld_bundler::Method::Zlib } };
const _: () = { fn f(v: offld_bundler::Method) -> offld_bundler::Method { offld_bundler::Method::Zstd } };
const _: () = { fn f(v: offld_bundler::Method) { match &v { offld_bundler::Method::Zlib {  } => { } offld_bundler::Method::Zstd {  } => { } } } };
const _: () = { const _: () = assert!(offld_bundler::Method::Zlib as i128 == 0); };
const _: () = { const _: () = assert!(offld_bundler::Method::Zstd as i128 == 1); };
const _: () = { fn f(v: offld_bundler::Method) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::NewEntry
const _: () = { fn f<'a>(v: offld_bundler::NewEntry<'a>) { let offld_bundler::NewEntry { id: f_id, pieces: f_pieces } = &v; let _: *const std::string::String = &raw const *f_id; let _: *const offld_bundler::Pieces<'a> = &raw const *f_pieces; } };
const _: () = { fn f<'a>(v: offld_bundler::NewEntry<'a>) -> offld_bundler::NewEntry<'a> { offld_bundler::NewEntry { id: any(), pieces: any() } } };
const _: () = { fn f<'a>(a0: impl std::convert::Into<std::string::String>, a1: impl std::convert::Into<std::borrow::Cow<'a, [u8]>>) -> offld_bundler::NewEntry<'a> { offld_bundler::NewEntry::new(a0, a1) } };
const _: () = { fn f<'a>(v: offld_bundler::NewEntry<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::OffloadKind
const _: () = { use offld_bundler::OffloadKind::{OpenMp, Cuda, Hip, Other}; };
const _: () = { fn f(v: offld_bundler::OffloadKind) -> offld_bundler::OffloadKind { offld_bundler::OffloadKind::OpenMp } };
const _: () = { fn f(v: offld_bundler::OffloadKind) -> offld_bundler::OffloadKind { offld_bundler::OffloadKind::Cuda } };
const _: () = { fn f(v: offld_bundler::OffloadKind) -> offld_bundler::OffloadKind { offld_bundler::OffloadKind::Hip } };
const _: () = { fn f(v: offld_bundler::OffloadKind) -> offld_bundler::OffloadKind { offld_bundler::OffloadKind::Other(any()) } };
const _: () = { fn f(v: offld_bundler::OffloadKind) { match &v { offld_bundler::OffloadKind::OpenMp {  } => { } offld_bundler::OffloadKind::Cuda {  } => { } offld_bundler::OffloadKind::Hip {  } => { } offld_bundler::OffloadKind::Other { 0: f_0 } => { let _: *const u16 = &raw const *f_0; } } } };
const _: () = { fn f(a0: offld_bundler::OffloadKind) -> &'static str { offld_bundler::OffloadKind::name(a0) } };
const _: () = { fn f(v: offld_bundler::OffloadKind) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::PAGE_ALIGNMENT
const _: () = { const C: u64 = offld_bundler::PAGE_ALIGNMENT; };

// offld_bundler::Pieces
const _: () = { fn f<'a>(v: offld_bundler::Pieces<'a>) -> std::vec::Vec<std::borrow::Cow<'a, [u8]>> { v } };

// offld_bundler::Result
const _: () = { fn f<T>(v: offld_bundler::Result<T>) -> std::result::Result<T, offld_bundler::Error> { v } };

// offld_bundler::Stored
const _: () = { fn f<'a>(v: offld_bundler::Stored<'a>) { let offld_bundler::Stored { offset: f_offset, bytes: f_bytes, header: f_header } = &v; let _: *const usize = &raw const *f_offset; let _: *const &'a [u8] = &raw const *f_bytes; let _: *const std::option::Option<offld_bundler::CompressedHeader> = &raw const *f_header; } };
const _: () = { fn f<'a>(v: offld_bundler::Stored<'a>) -> offld_bundler::Stored<'a> { offld_bundler::Stored { offset: any(), bytes: any(), header: any() } } };
const _: () = { fn f<'a>(a0: &'a [u8], a1: usize) -> offld_bundler::Result<offld_bundler::Stored<'a>> { offld_bundler::Stored::at(a0, a1) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_bundler::Stored<'a>) -> usize { offld_bundler::Stored::end(a0) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_bundler::Stored<'a>) -> u64 { offld_bundler::Stored::unpacked_size(a0) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_bundler::Stored<'a>) -> offld_bundler::Result<offld_bundler::Unpacked<'a>> { offld_bundler::Stored::unpack(a0) } };
const _: () = { fn f<'a>(v: offld_bundler::Stored<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::TargetId
const _: () = { fn f(v: offld_bundler::TargetId) { let offld_bundler::TargetId { processor: f_processor, sramecc: f_sramecc, xnack: f_xnack } = &v; let _: *const std::string::String = &raw const *f_processor; let _: *const std::option::Option<bool> = &raw const *f_sramecc; let _: *const std::option::Option<bool> = &raw const *f_xnack; } };
const _: () = { fn f(v: offld_bundler::TargetId) -> offld_bundler::TargetId { offld_bundler::TargetId { processor: any(), sramecc: any(), xnack: any() } } };
const _: () = { fn f<'this>(a0: &'this offld_bundler::TargetId, a1: &[offld_bundler::TargetId]) -> std::vec::Vec<usize> { offld_bundler::TargetId::select(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this offld_bundler::TargetId, a1: &offld_bundler::TargetId) -> bool { offld_bundler::TargetId::joins(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this offld_bundler::TargetId, a1: &offld_bundler::TargetId) -> bool { offld_bundler::TargetId::conflicts_with(a0, a1) } };
const _: () = { fn f(v: offld_bundler::TargetId) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::Ord + std::cmp::PartialEq + std::cmp::PartialOrd + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe + std::str::FromStr { v } };

// offld_bundler::Unpacked
const _: () = { fn f<'a>(v: offld_bundler::Unpacked<'a>) { let offld_bundler::Unpacked { bytes: f_bytes, .. } = &v; let _: *const std::borrow::Cow<'a, [u8]> = &raw const *f_bytes; } };
const _: () = { fn f<'this>(a0: &'this offld_bundler::Unpacked<'_>) -> offld_bundler::Result<std::vec::Vec<offld_bundler::Entry<'this>>> { offld_bundler::Unpacked::entries(a0) } };
const _: () = { fn f<'a>(v: offld_bundler::Unpacked<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_bundler::compress
const _: () = { fn f(a0: &[std::borrow::Cow<'_, [u8]>], a1: &offld_bundler::Compression) -> offld_bundler::Result<std::vec::Vec<u8>> { offld_bundler::compress(a0, a1) } };

// offld_bundler::entry_id_of_section
const _: () = { fn f(a0: &[u8]) -> std::option::Option<&str> { offld_bundler::entry_id_of_section(a0) } };

// offld_bundler::is_bundle
const _: () = { fn f(a0: &[u8]) -> bool { offld_bundler::is_bundle(a0) } };

// offld_bundler::is_container
const _: () = { fn f(a0: &[u8]) -> bool { offld_bundler::is_container(a0) } };

// offld_bundler::is_known_bundle
const _: () = { fn f(a0: &[u8]) -> bool { offld_bundler::is_known_bundle(a0) } };

// offld_bundler::read_bundle
const _: () = { fn f(a0: &[u8]) -> offld_bundler::Result<std::vec::Vec<offld_bundler::Entry<'_>>> { offld_bundler::read_bundle(a0) } };

// offld_bundler::read_containers
const _: () = { fn f(a0: &[u8]) -> offld_bundler::Result<std::vec::Vec<offld_bundler::Image<'_>>> { offld_bundler::read_containers(a0) } };

// offld_bundler::read_text_bundle
const _: () = { fn f<'a>(a0: &'a [u8], a1: &str) -> offld_bundler::Result<std::vec::Vec<offld_bundler::Entry<'a>>> { offld_bundler::read_text_bundle(a0, a1) } };

// offld_bundler::recompress
const _: () = { fn f(a0: &offld_bundler::Stored<'_>, a1: &offld_bundler::Unpacked<'_>, a2: &offld_bundler::Compression) -> offld_bundler::Result<std::vec::Vec<u8>> { offld_bundler::recompress(a0, a1, a2) } };

// offld_bundler::section_name
const _: () = { fn f(a0: &str) -> std::vec::Vec<u8> { offld_bundler::section_name(a0) } };

// offld_bundler::total_size
const _: () = { fn f(a0: &[std::borrow::Cow<'_, [u8]>]) -> u64 { offld_bundler::total_size(a0) } };

// offld_bundler::walk
const _: () = { fn f(a0: &[u8]) -> offld_bundler::Result<std::vec::Vec<offld_bundler::Stored<'_>>> { offld_bundler::walk(a0) } };

// offld_bundler::write_bundle
const _: () = { fn f(a0: std::vec::Vec<offld_bundler::NewEntry<'_>>, a1: u64) -> offld_bundler::Pieces<'_> { offld_bundler::write_bundle(a0, a1) } };

// offld_bundler::write_text_bundle
const _: () = { fn f<'a>(a0: std::vec::Vec<offld_bundler::NewEntry<'a>>, a1: &str) -> offld_bundler::Pieces<'a> { offld_bundler::write_text_bundle(a0, a1) } };

// offld_bundler::zeros
const _: () = { fn f<'a>(a0: u64) -> impl std::iter::Iterator<Item = std::borrow::Cow<'a, [u8]>> { offld_bundler::zeros(a0) } };

// offld_bundler::zstd_version
const _: () = { use offld_bundler::zstd_version; };

// offld_linker::BitcodeIdentity
const _: () = { fn f<'a>(v: offld_linker::BitcodeIdentity<'a>) { let offld_linker::BitcodeIdentity { producer: f_producer, triple: f_triple, .. } = &v; let _: *const &'a [u8] = &raw const *f_producer; let _: *const &'a [u8] = &raw const *f_triple; } };
const _: () = { fn f<'a>(v: offld_linker::BitcodeIdentity<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Diagnostic
const _: () = { fn f(v: offld_linker::Diagnostic) { let offld_linker::Diagnostic { severity: f_severity, message: f_message } = &v; let _: *const offld_linker::Severity = &raw const *f_severity; let _: *const std::string::String = &raw const *f_message; } };
const _: () = { fn f(v: offld_linker::Diagnostic) -> offld_linker::Diagnostic { offld_linker::Diagnostic { severity: any(), message: any() } } };
const _: () = { fn f(v: offld_linker::Diagnostic) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::fmt::Display + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Diagnostics
const _: () = { fn f(v: offld_linker::Diagnostics) { let offld_linker::Diagnostics { 0: f_0 } = &v; let _: *const std::vec::Vec<offld_linker::Diagnostic> = &raw const *f_0; } };
const _: () = { fn f(v: offld_linker::Diagnostics) -> offld_linker::Diagnostics { offld_linker::Diagnostics(any()) } };
const _: () = { fn f(a0: impl std::convert::Into<std::string::String>) -> offld_linker::Diagnostics { offld_linker::Diagnostics::error(a0) } };
const _: () = { fn f<'this>(a0: &'this mut offld_linker::Diagnostics, a1: impl std::convert::Into<std::string::String>) { offld_linker::Diagnostics::add_error(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this mut offld_linker::Diagnostics, a1: impl std::convert::Into<std::string::String>) { offld_linker::Diagnostics::add_warning(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this mut offld_linker::Diagnostics, a1: offld_linker::Diagnostics) { offld_linker::Diagnostics::append(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Diagnostics) -> bool { offld_linker::Diagnostics::has_errors(a0) } };
const _: () = { fn f<'this>(a0: &'this mut offld_linker::Diagnostics) -> offld_linker::Result<()> { offld_linker::Diagnostics::check(a0) } };
const _: () = { fn f<'this>(a0: &'this mut offld_linker::Diagnostics, a1: &offld_linker::options::Options) -> offld_linker::Result<()> { offld_linker::Diagnostics::check_under(a0, a1) } };
const _: () = { fn f(a0: impl std::fmt::Display, a1: &std::io::Error) -> offld_linker::Diagnostics { offld_linker::Diagnostics::io(a0, a1) } };
const _: () = { fn f(v: offld_linker::Diagnostics) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::error::Error + std::fmt::Debug + std::fmt::Display + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Emitted
const _: () = { fn f<'a>(v: offld_linker::Emitted<'a>) { let offld_linker::Emitted { .. } = &v; } };
const _: () = { fn f<'a>(a0: offld_linker::Emitted<'a>, a1: &[offld_linker::Payload<'_>]) -> offld_linker::Result<offld_linker::Report> { offld_linker::Emitted::finish(a0, a1) } };
const _: () = { fn f<'a>(v: offld_linker::Emitted<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::FileId
const _: () = { fn f(v: offld_linker::FileId) { let offld_linker::FileId { .. } = &v; } };
const _: () = { fn f(v: offld_linker::FileId) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::Ord + std::cmp::PartialEq + std::cmp::PartialOrd + std::default::Default + std::fmt::Debug + std::hash::Hash + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::FileKind
const _: () = { use offld_linker::FileKind::{Object, Shared, Bitcode, GccBytecode}; };
const _: () = { fn f(v: offld_linker::FileKind) -> offld_linker::FileKind { offld_linker::FileKind::Object } };
const _: () = { fn f(v: offld_linker::FileKind) -> offld_linker::FileKind { offld_linker::FileKind::Shared } };
const _: () = { fn f(v: offld_linker::FileKind) -> offld_linker::FileKind { offld_linker::FileKind::Bitcode } };
const _: () = { fn f(v: offld_linker::FileKind) -> offld_linker::FileKind { offld_linker::FileKind::GccBytecode } };
const _: () = { fn f(v: offld_linker::FileKind) { match &v { offld_linker::FileKind::Object {  } => { } offld_linker::FileKind::Shared {  } => { } offld_linker::FileKind::Bitcode {  } => { } offld_linker::FileKind::GccBytecode {  } => { } _ => {} } } };
const _: () = { const _: () = assert!(offld_linker::FileKind::Object as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::FileKind::Shared as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::FileKind::Bitcode as i128 == 2); };
const _: () = { const _: () = assert!(offld_linker::FileKind::GccBytecode as i128 == 3); };
const _: () = { fn f(v: offld_linker::FileKind) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::FileView
const _: () = { fn f<'a>(v: offld_linker::FileView<'a>) { let offld_linker::FileView { id: f_id, input: f_input, kind: f_kind, has_excluded_payload: f_has_excluded_payload, .. } = &v; let _: *const offld_linker::FileId = &raw const *f_id; let _: *const offld_linker::Input<'a> = &raw const *f_input; let _: *const offld_linker::FileKind = &raw const *f_kind; let _: *const bool = &raw const *f_has_excluded_payload; } };
const _: () = { fn f<'a>(v: offld_linker::FileView<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Glob
const _: () = { fn f(v: offld_linker::Glob) { let offld_linker::Glob { .. } = &v; } };
const _: () = { fn f(a0: &[u8]) -> offld_linker::Glob { offld_linker::Glob::new(a0) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Glob, a1: &[u8]) -> bool { offld_linker::Glob::matches(a0, a1) } };
const _: () = { fn f(v: offld_linker::Glob) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Input
const _: () = { fn f<'a>(v: offld_linker::Input<'a>) { let offld_linker::Input { name: f_name, bytes: f_bytes, flags: f_flags, .. } = &v; let _: *const offld_linker::InputName<'a> = &raw const *f_name; let _: *const &'a [u8] = &raw const *f_bytes; let _: *const offld_linker::InputFlags = &raw const *f_flags; } };
const _: () = { fn f<'a>(a0: impl std::convert::AsRef<std::path::Path>, a1: &'a [u8]) -> offld_linker::Input<'a> { offld_linker::Input::new(a0, a1) } };
const _: () = { fn f<'this, 'a, 'b>(a0: &'this offld_linker::Input<'a>, a1: &'b [u8]) -> offld_linker::Input<'b> where 'a: 'b { offld_linker::Input::with_bytes(a0, a1) } };
const _: () = { fn f<'a>(v: offld_linker::Input<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::InputFlags
const _: () = { fn f(v: offld_linker::InputFlags) { let offld_linker::InputFlags { lazy: f_lazy, whole_archive: f_whole_archive, as_needed: f_as_needed, searched: f_searched, just_symbols: f_just_symbols, group: f_group, .. } = &v; let _: *const bool = &raw const *f_lazy; let _: *const bool = &raw const *f_whole_archive; let _: *const bool = &raw const *f_as_needed; let _: *const bool = &raw const *f_searched; let _: *const bool = &raw const *f_just_symbols; let _: *const u32 = &raw const *f_group; } };
const _: () = { fn f(v: offld_linker::InputFlags) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::InputName
const _: () = { fn f<'a>(v: offld_linker::InputName<'a>) { let offld_linker::InputName { path: f_path, member: f_member } = &v; let _: *const std::sync::Arc<std::path::Path> = &raw const *f_path; let _: *const std::option::Option<std::borrow::Cow<'a, [u8]>> = &raw const *f_member; } };
const _: () = { fn f<'a>(v: offld_linker::InputName<'a>) -> offld_linker::InputName<'a> { offld_linker::InputName { path: any(), member: any() } } };
const _: () = { fn f<'a>(v: offld_linker::InputName<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };
const _: () = { fn f(v: offld_linker::InputName<'_>) -> impl std::fmt::Display { v } };

// offld_linker::Options
const _: () = { use offld_linker::Options; };

// offld_linker::OutputKind
const _: () = { use offld_linker::OutputKind; };

// offld_linker::Payload
const _: () = { fn f<'a>(v: offld_linker::Payload<'a>) { let offld_linker::Payload { id: f_id, alignment: f_alignment, pieces: f_pieces, moves: f_moves } = &v; let _: *const offld_linker::TailId = &raw const *f_id; let _: *const u64 = &raw const *f_alignment; let _: *const std::vec::Vec<std::borrow::Cow<'a, [u8]>> = &raw const *f_pieces; let _: *const std::vec::Vec<(u64, u64,)> = &raw const *f_moves; } };
const _: () = { fn f<'a>(v: offld_linker::Payload<'a>) -> offld_linker::Payload<'a> { offld_linker::Payload { id: any(), alignment: any(), pieces: any(), moves: any() } } };
const _: () = { fn f<'a>(v: offld_linker::Payload<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Reach
const _: () = { fn f(v: offld_linker::Reach) { let offld_linker::Reach { .. } = &v; } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Reach, a1: offld_linker::FileId, a2: usize) -> bool { offld_linker::Reach::contains(a0, a1, a2) } };
const _: () = { fn f(v: offld_linker::Reach) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Report
const _: () = { fn f(v: offld_linker::Report) { let offld_linker::Report { warnings: f_warnings, messages: f_messages, collected: f_collected, map: f_map, cross_references: f_cross_references, why_extract: f_why_extract, archive_statistics: f_archive_statistics, .. } = &v; let _: *const offld_linker::Diagnostics = &raw const *f_warnings; let _: *const std::string::String = &raw const *f_messages; let _: *const std::string::String = &raw const *f_collected; let _: *const std::string::String = &raw const *f_map; let _: *const std::string::String = &raw const *f_cross_references; let _: *const std::string::String = &raw const *f_why_extract; let _: *const std::string::String = &raw const *f_archive_statistics; } };
const _: () = { fn f(v: offld_linker::Report) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Request
const _: () = { fn f(v: offld_linker::Request) { let offld_linker::Request { source: f_source, flags: f_flags, static_only: f_static_only } = &v; let _: *const offld_linker::Source = &raw const *f_source; let _: *const offld_linker::InputFlags = &raw const *f_flags; let _: *const bool = &raw const *f_static_only; } };
const _: () = { fn f(v: offld_linker::Request) -> offld_linker::Request { offld_linker::Request { source: any(), flags: any(), static_only: any() } } };
const _: () = { fn f(v: offld_linker::Request) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Resolved
const _: () = { fn f<'a>(v: offld_linker::Resolved<'a>) { let offld_linker::Resolved { .. } = &v; } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Resolved<'_>, a1: &offld_linker::target::Target, a2: &offld_linker::Sink) -> offld_linker::Result<offld_linker::Report> { offld_linker::Resolved::link(a0, a1, a2) } };
const _: () = { fn f<'r>(a0: &'r offld_linker::Resolved<'_>, a1: &'r offld_linker::target::Target, a2: &'r offld_linker::Sink) -> offld_linker::Result<offld_linker::Emitted<'r>> { offld_linker::Resolved::emit(a0, a1, a2) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Resolved<'_>, a1: &(dyn std::ops::Fn(offld_linker::FileId, usize, u64) -> bool + std::marker::Sync)) -> offld_linker::Result<offld_linker::Reach> { offld_linker::Resolved::reach(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Resolved<'_>) -> offld_linker::Report { offld_linker::Resolved::extractions(a0) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_linker::Resolved<'a>) -> std::vec::Vec<offld_linker::FileView<'a>> { offld_linker::Resolved::files(a0) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_linker::Resolved<'a>, a1: &[u8]) -> std::option::Option<offld_linker::SymbolView<'a>> { offld_linker::Resolved::symbol(a0, a1) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_linker::Resolved<'a>, a1: offld_linker::FileId) -> std::vec::Vec<(usize, offld_linker::SymbolView<'a>,)> { offld_linker::Resolved::symbols_of(a0, a1) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_linker::Resolved<'a>, a1: offld_linker::FileId) -> impl std::iter::Iterator<Item = usize> { offld_linker::Resolved::discarded_sections(a0, a1) } };
const _: () = { fn f<'this, 'a>(a0: &'this offld_linker::Resolved<'a>) -> offld_linker::Result<std::vec::Vec<offld_linker::TailSection<'a>>> { offld_linker::Resolved::tail_sections(a0) } };
const _: () = { fn f<'a>(v: offld_linker::Resolved<'a>) -> impl std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Result
const _: () = { fn f<T>(v: offld_linker::Result<T>) -> std::result::Result<T, offld_linker::Diagnostics> { v } };

// offld_linker::Search
const _: () = { fn f(v: offld_linker::Search) { let offld_linker::Search { directories: f_directories, sysroot: f_sysroot, chroot: f_chroot, remap: f_remap, fixed_directories: f_fixed_directories, no_dependent_libraries: f_no_dependent_libraries, .. } = &v; let _: *const std::vec::Vec<std::path::PathBuf> = &raw const *f_directories; let _: *const std::option::Option<std::path::PathBuf> = &raw const *f_sysroot; let _: *const std::option::Option<std::path::PathBuf> = &raw const *f_chroot; let _: *const std::vec::Vec<(offld_linker::options::Name, std::path::PathBuf,)> = &raw const *f_remap; let _: *const bool = &raw const *f_fixed_directories; let _: *const bool = &raw const *f_no_dependent_libraries; } };
const _: () = { fn f(v: offld_linker::Search) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Severity
const _: () = { use offld_linker::Severity::{Warning, Error}; };
const _: () = { fn f(v: offld_linker::Severity) -> offld_linker::Severity { offld_linker::Severity::Warning } };
const _: () = { fn f(v: offld_linker::Severity) -> offld_linker::Severity { offld_linker::Severity::Error } };
const _: () = { fn f(v: offld_linker::Severity) { match &v { offld_linker::Severity::Warning {  } => { } offld_linker::Severity::Error {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::Severity::Warning as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::Severity::Error as i128 == 1); };
const _: () = { fn f(v: offld_linker::Severity) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::Ord + std::cmp::PartialEq + std::cmp::PartialOrd + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Sink
const _: () = { fn f(v: offld_linker::Sink) { let offld_linker::Sink { .. } = &v; } };
const _: () = { fn f(a0: std::fs::File) -> offld_linker::Sink { offld_linker::Sink::file(a0) } };
const _: () = { fn f() -> offld_linker::Sink { offld_linker::Sink::memory() } };
const _: () = { fn f(a0: u64) -> offld_linker::Sink { offld_linker::Sink::bounded_memory(a0) } };
const _: () = { fn f() -> offld_linker::Sink { offld_linker::Sink::nowhere() } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Sink, a1: &[u8]) -> offld_linker::Result<()> { offld_linker::Sink::fill(a0, a1) } };
const _: () = { fn f(a0: offld_linker::Sink) -> offld_linker::Result<std::vec::Vec<u8>> { offld_linker::Sink::into_bytes(a0) } };
const _: () = { fn f(v: offld_linker::Sink) -> impl std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Source
const _: () = { use offld_linker::Source::{File, Library, Script, DefaultScript, Binary, Assignment}; };
const _: () = { fn f(v: offld_linker::Source) -> offld_linker::Source { offld_linker::Source::File(any()) } };
const _: () = { fn f(v: offld_linker::Source) -> offld_linker::Source { offld_linker::Source::Library(any()) } };
const _: () = { fn f(v: offld_linker::Source) -> offld_linker::Source { offld_linker::Source::Script(any()) } };
const _: () = { fn f(v: offld_linker::Source) -> offld_linker::Source { offld_linker::Source::DefaultScript(any()) } };
const _: () = { fn f(v: offld_linker::Source) -> offld_linker::Source { offld_linker::Source::Binary(any()) } };
const _: () = { fn f(v: offld_linker::Source) -> offld_linker::Source { offld_linker::Source::Assignment(any()) } };
const _: () = { fn f(v: offld_linker::Source) { match &v { offld_linker::Source::File { 0: f_0 } => { let _: *const std::path::PathBuf = &raw const *f_0; } offld_linker::Source::Library { 0: f_0 } => { let _: *const std::ffi::OsString = &raw const *f_0; } offld_linker::Source::Script { 0: f_0 } => { let _: *const std::path::PathBuf = &raw const *f_0; } offld_linker::Source::DefaultScript { 0: f_0 } => { let _: *const std::path::PathBuf = &raw const *f_0; } offld_linker::Source::Binary { 0: f_0 } => { let _: *const std::path::PathBuf = &raw const *f_0; } offld_linker::Source::Assignment { 0: f_0 } => { let _: *const offld_linker::options::Name = &raw const *f_0; } _ => {} } } };
const _: () = { fn f(v: offld_linker::Source) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Store
const _: () = { fn f(v: offld_linker::Store) { let offld_linker::Store { .. } = &v; } };
const _: () = { fn f<'a>(a0: &'a offld_linker::Store, a1: &offld_linker::Input<'a>) -> offld_linker::Result<std::vec::Vec<offld_linker::Input<'a>>> { offld_linker::Store::members(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Store, a1: &std::path::Path) -> std::io::Result<offld_linker::Input<'this>> { offld_linker::Store::open(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Store, a1: std::vec::Vec<u8>) -> &'this [u8] { offld_linker::Store::keep(a0, a1) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Store) -> std::vec::Vec<std::path::PathBuf> { offld_linker::Store::paths(a0) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Store) -> offld_linker::Result<()> { offld_linker::Store::check_whole(a0) } };
const _: () = { fn f<'this>(a0: &'this offld_linker::Store, a1: &[u8]) { offld_linker::Store::release(a0, a1) } };
const _: () = { fn f(v: offld_linker::Store) -> impl std::default::Default + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::SymbolView
const _: () = { fn f<'a>(v: offld_linker::SymbolView<'a>) { let offld_linker::SymbolView { name: f_name, definition: f_definition, exported: f_exported, used_outside_bitcode: f_used_outside_bitcode, redefined: f_redefined, visibility: f_visibility, .. } = &v; let _: *const &'a [u8] = &raw const *f_name; let _: *const std::option::Option<(offld_linker::FileId, usize,)> = &raw const *f_definition; let _: *const bool = &raw const *f_exported; let _: *const bool = &raw const *f_used_outside_bitcode; let _: *const bool = &raw const *f_redefined; let _: *const offld_linker::options::Visibility = &raw const *f_visibility; } };
const _: () = { fn f<'a>(v: offld_linker::SymbolView<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::TailId
const _: () = { fn f(v: offld_linker::TailId) { let offld_linker::TailId { .. } = &v; } };
const _: () = { fn f(v: offld_linker::TailId) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::Ord + std::cmp::PartialEq + std::cmp::PartialOrd + std::fmt::Debug + std::hash::Hash + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::TailSection
const _: () = { fn f<'a>(v: offld_linker::TailSection<'a>) { let offld_linker::TailSection { id: f_id, input: f_input, bytes: f_bytes, entries: f_entries, other_references: f_other_references, .. } = &v; let _: *const offld_linker::TailId = &raw const *f_id; let _: *const offld_linker::Input<'a> = &raw const *f_input; let _: *const &'a [u8] = &raw const *f_bytes; let _: *const std::vec::Vec<u64> = &raw const *f_entries; let _: *const std::vec::Vec<u64> = &raw const *f_other_references; } };
const _: () = { fn f<'a>(v: offld_linker::TailSection<'a>) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::Target
const _: () = { use offld_linker::Target; };

// offld_linker::X86_64
const _: () = { const C: offld_linker::target::Target = offld_linker::X86_64; };

// offld_linker::archive_members
const _: () = { fn f<'a>(a0: &offld_linker::Input<'a>) -> offld_linker::Result<std::vec::Vec<offld_linker::Input<'a>>> { offld_linker::archive_members(a0) } };

// offld_linker::bitcode_identity
const _: () = { fn f(a0: &[u8]) -> std::option::Option<offld_linker::BitcodeIdentity<'_>> { offld_linker::bitcode_identity(a0) } };

// offld_linker::decode_text
const _: () = { fn f(a0: &[u8]) -> std::borrow::Cow<'_, [u8]> { offld_linker::decode_text(a0) } };

// offld_linker::demangle
const _: () = { fn f(a0: &[u8]) -> std::string::String { offld_linker::demangle(a0) } };

// offld_linker::link
const _: () = { fn f(a0: &offld_linker::target::Target, a1: &offld_linker::options::Options, a2: &[offld_linker::Input<'_>], a3: &offld_linker::Sink) -> offld_linker::Result<offld_linker::Report> { offld_linker::link(a0, a1, a2, a3) } };

// offld_linker::list_after_failure
const _: () = { fn f(a0: &offld_linker::options::Options, a1: &[offld_linker::Input<'_>]) -> offld_linker::Report { offld_linker::list_after_failure(a0, a1) } };

// offld_linker::load
const _: () = { fn f<'a>(a0: &'a offld_linker::Store, a1: &[offld_linker::Request], a2: &offld_linker::Search, a3: &mut offld_linker::options::Options) -> offld_linker::Result<std::vec::Vec<offld_linker::Input<'a>>> { offld_linker::load(a0, a1, a2, a3) } };

// offld_linker::machine_of
const _: () = { fn f(a0: &[u8]) -> std::option::Option<u16> { offld_linker::machine_of(a0) } };

// offld_linker::options::BuildId
const _: () = { use offld_linker::options::BuildId::{None, Fast, Strong, Given}; };
const _: () = { fn f(v: offld_linker::options::BuildId) -> offld_linker::options::BuildId { offld_linker::options::BuildId::None } };
const _: () = { fn f(v: offld_linker::options::BuildId) -> offld_linker::options::BuildId { offld_linker::options::BuildId::Fast(any()) } };
const _: () = { fn f(v: offld_linker::options::BuildId) -> offld_linker::options::BuildId { offld_linker::options::BuildId::Strong(any()) } };
const _: () = { fn f(v: offld_linker::options::BuildId) -> offld_linker::options::BuildId { offld_linker::options::BuildId::Given(any()) } };
const _: () = { fn f(v: offld_linker::options::BuildId) { match &v { offld_linker::options::BuildId::None {  } => { } offld_linker::options::BuildId::Fast { 0: f_0 } => { let _: *const usize = &raw const *f_0; } offld_linker::options::BuildId::Strong { 0: f_0 } => { let _: *const usize = &raw const *f_0; } offld_linker::options::BuildId::Given { 0: f_0 } => { let _: *const std::vec::Vec<u8> = &raw const *f_0; } } } };
const _: () = { fn f(v: offld_linker::options::BuildId) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::CheckOptions
const _: () = { fn f(v: offld_linker::options::CheckOptions) { let offld_linker::options::CheckOptions { undefined: f_undefined, undefined_in_libraries: f_undefined_in_libraries, allow_undefined_version: f_allow_undefined_version, warn_common: f_warn_common, warn_back_references: f_warn_back_references, back_reference_exclusions: f_back_reference_exclusions, quiet_symbol_order: f_quiet_symbol_order, allow_unknown_section_types: f_allow_unknown_section_types, allow_overlap: f_allow_overlap, cet_report: f_cet_report, orphans: f_orphans, fatal_warnings: f_fatal_warnings, keep_going: f_keep_going, no_demangle: f_no_demangle, .. } = &v; let _: *const std::option::Option<offld_linker::options::Policy> = &raw const *f_undefined; let _: *const std::option::Option<offld_linker::options::Policy> = &raw const *f_undefined_in_libraries; let _: *const bool = &raw const *f_allow_undefined_version; let _: *const bool = &raw const *f_warn_common; let _: *const bool = &raw const *f_warn_back_references; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_back_reference_exclusions; let _: *const bool = &raw const *f_quiet_symbol_order; let _: *const bool = &raw const *f_allow_unknown_section_types; let _: *const bool = &raw const *f_allow_overlap; let _: *const offld_linker::options::Policy = &raw const *f_cet_report; let _: *const offld_linker::options::Policy = &raw const *f_orphans; let _: *const bool = &raw const *f_fatal_warnings; let _: *const bool = &raw const *f_keep_going; let _: *const bool = &raw const *f_no_demangle; } };
const _: () = { fn f(v: offld_linker::options::CheckOptions) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::CompressRule
const _: () = { fn f(v: offld_linker::options::CompressRule) { let offld_linker::options::CompressRule { glob: f_glob, format: f_format, level: f_level } = &v; let _: *const offld_linker::options::Name = &raw const *f_glob; let _: *const std::option::Option<offld_linker::options::Compression> = &raw const *f_format; let _: *const std::option::Option<i32> = &raw const *f_level; } };
const _: () = { fn f(v: offld_linker::options::CompressRule) -> offld_linker::options::CompressRule { offld_linker::options::CompressRule { glob: any(), format: any(), level: any() } } };
const _: () = { fn f(v: offld_linker::options::CompressRule) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Compression
const _: () = { use offld_linker::options::Compression::{Zlib, Zstd}; };
const _: () = { fn f(v: offld_linker::options::Compression) -> offld_linker::options::Compression { offld_linker::options::Compression::Zlib } };
const _: () = { fn f(v: offld_linker::options::Compression) -> offld_linker::options::Compression { offld_linker::options::Compression::Zstd } };
const _: () = { fn f(v: offld_linker::options::Compression) { match &v { offld_linker::options::Compression::Zlib {  } => { } offld_linker::options::Compression::Zstd {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Compression::Zlib as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Compression::Zstd as i128 == 1); };
const _: () = { fn f(v: offld_linker::options::Compression) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Discard
const _: () = { use offld_linker::options::Discard::{Default, None, Temporary, All}; };
const _: () = { fn f(v: offld_linker::options::Discard) -> offld_linker::options::Discard { offld_linker::options::Discard::Default } };
const _: () = { fn f(v: offld_linker::options::Discard) -> offld_linker::options::Discard { offld_linker::options::Discard::None } };
const _: () = { fn f(v: offld_linker::options::Discard) -> offld_linker::options::Discard { offld_linker::options::Discard::Temporary } };
const _: () = { fn f(v: offld_linker::options::Discard) -> offld_linker::options::Discard { offld_linker::options::Discard::All } };
const _: () = { fn f(v: offld_linker::options::Discard) { match &v { offld_linker::options::Discard::Default {  } => { } offld_linker::options::Discard::None {  } => { } offld_linker::options::Discard::Temporary {  } => { } offld_linker::options::Discard::All {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Discard::Default as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Discard::None as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::Discard::Temporary as i128 == 2); };
const _: () = { const _: () = assert!(offld_linker::options::Discard::All as i128 == 3); };
const _: () = { fn f(v: offld_linker::options::Discard) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::DynamicOptions
const _: () = { fn f(v: offld_linker::options::DynamicOptions) { let offld_linker::options::DynamicOptions { soname: f_soname, interpreter: f_interpreter, run_paths: f_run_paths, old_tags: f_old_tags, auxiliary: f_auxiliary, filters: f_filters, hash_style: f_hash_style, bind_now: f_bind_now, origin: f_origin, flags_1: f_flags_1, text_relocations: f_text_relocations, no_copy_relocations: f_no_copy_relocations, read_only: f_read_only, apply_relocations: f_apply_relocations, implicit_addends: f_implicit_addends, pack_relative: f_pack_relative, require_relr_version: f_require_relr_version, .. } = &v; let _: *const std::option::Option<offld_linker::options::Name> = &raw const *f_soname; let _: *const std::option::Option<offld_linker::options::Name> = &raw const *f_interpreter; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_run_paths; let _: *const bool = &raw const *f_old_tags; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_auxiliary; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_filters; let _: *const offld_linker::options::HashStyle = &raw const *f_hash_style; let _: *const bool = &raw const *f_bind_now; let _: *const bool = &raw const *f_origin; let _: *const u64 = &raw const *f_flags_1; let _: *const bool = &raw const *f_text_relocations; let _: *const bool = &raw const *f_no_copy_relocations; let _: *const bool = &raw const *f_read_only; let _: *const bool = &raw const *f_apply_relocations; let _: *const bool = &raw const *f_implicit_addends; let _: *const bool = &raw const *f_pack_relative; let _: *const bool = &raw const *f_require_relr_version; } };
const _: () = { fn f(v: offld_linker::options::DynamicOptions) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::HashStyle
const _: () = { use offld_linker::options::HashStyle::{Both, Gnu, Sysv}; };
const _: () = { fn f(v: offld_linker::options::HashStyle) -> offld_linker::options::HashStyle { offld_linker::options::HashStyle::Both } };
const _: () = { fn f(v: offld_linker::options::HashStyle) -> offld_linker::options::HashStyle { offld_linker::options::HashStyle::Gnu } };
const _: () = { fn f(v: offld_linker::options::HashStyle) -> offld_linker::options::HashStyle { offld_linker::options::HashStyle::Sysv } };
const _: () = { fn f(v: offld_linker::options::HashStyle) { match &v { offld_linker::options::HashStyle::Both {  } => { } offld_linker::options::HashStyle::Gnu {  } => { } offld_linker::options::HashStyle::Sysv {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::HashStyle::Both as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::HashStyle::Gnu as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::HashStyle::Sysv as i128 == 2); };
const _: () = { fn f(v: offld_linker::options::HashStyle) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Icf
const _: () = { use offld_linker::options::Icf::{None, Safe, All}; };
const _: () = { fn f(v: offld_linker::options::Icf) -> offld_linker::options::Icf { offld_linker::options::Icf::None } };
const _: () = { fn f(v: offld_linker::options::Icf) -> offld_linker::options::Icf { offld_linker::options::Icf::Safe } };
const _: () = { fn f(v: offld_linker::options::Icf) -> offld_linker::options::Icf { offld_linker::options::Icf::All } };
const _: () = { fn f(v: offld_linker::options::Icf) { match &v { offld_linker::options::Icf::None {  } => { } offld_linker::options::Icf::Safe {  } => { } offld_linker::options::Icf::All {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Icf::None as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Icf::Safe as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::Icf::All as i128 == 2); };
const _: () = { fn f(v: offld_linker::options::Icf) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::LayoutOptions
const _: () = { fn f(v: offld_linker::options::LayoutOptions) { let offld_linker::options::LayoutOptions { image_base: f_image_base, max_page_size: f_max_page_size, common_page_size: f_common_page_size, section_starts: f_section_starts, no_relro: f_no_relro, separation: f_separation, no_read_only_segment: f_no_read_only_segment, nmagic: f_nmagic, omagic: f_omagic, stack: f_stack, stack_size: f_stack_size, large_read_only_last: f_large_read_only_last, no_section_headers: f_no_section_headers, raw_binary: f_raw_binary, .. } = &v; let _: *const std::option::Option<u64> = &raw const *f_image_base; let _: *const std::option::Option<u64> = &raw const *f_max_page_size; let _: *const std::option::Option<u64> = &raw const *f_common_page_size; let _: *const std::vec::Vec<(offld_linker::options::Name, u64,)> = &raw const *f_section_starts; let _: *const bool = &raw const *f_no_relro; let _: *const offld_linker::options::Separation = &raw const *f_separation; let _: *const bool = &raw const *f_no_read_only_segment; let _: *const bool = &raw const *f_nmagic; let _: *const bool = &raw const *f_omagic; let _: *const offld_linker::options::Stack = &raw const *f_stack; let _: *const u64 = &raw const *f_stack_size; let _: *const bool = &raw const *f_large_read_only_last; let _: *const bool = &raw const *f_no_section_headers; let _: *const bool = &raw const *f_raw_binary; } };
const _: () = { fn f(v: offld_linker::options::LayoutOptions) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::ListingOptions
const _: () = { fn f(v: offld_linker::options::ListingOptions) { let offld_linker::options::ListingOptions { map: f_map, cross_references: f_cross_references, why_extract: f_why_extract, why_live: f_why_live, archive_statistics: f_archive_statistics, collected: f_collected, folded: f_folded, memory_usage: f_memory_usage, trace_files: f_trace_files, trace_symbols: f_trace_symbols, .. } = &v; let _: *const bool = &raw const *f_map; let _: *const bool = &raw const *f_cross_references; let _: *const bool = &raw const *f_why_extract; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_why_live; let _: *const bool = &raw const *f_archive_statistics; let _: *const bool = &raw const *f_collected; let _: *const bool = &raw const *f_folded; let _: *const bool = &raw const *f_memory_usage; let _: *const bool = &raw const *f_trace_files; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_trace_symbols; } };
const _: () = { fn f(v: offld_linker::options::ListingOptions) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Name
const _: () = { fn f(v: offld_linker::options::Name) -> std::vec::Vec<u8> { v } };

// offld_linker::options::Options
const _: () = { fn f(v: offld_linker::options::Options) { let offld_linker::options::Options { kind: f_kind, output: f_output, symbols: f_symbols, sections: f_sections, layout: f_layout, dynamic: f_dynamic, checks: f_checks, listings: f_listings, skip_teardown: f_skip_teardown, .. } = &v; let _: *const offld_linker::options::OutputKind = &raw const *f_kind; let _: *const std::path::PathBuf = &raw const *f_output; let _: *const offld_linker::options::SymbolOptions = &raw const *f_symbols; let _: *const offld_linker::options::SectionOptions = &raw const *f_sections; let _: *const offld_linker::options::LayoutOptions = &raw const *f_layout; let _: *const offld_linker::options::DynamicOptions = &raw const *f_dynamic; let _: *const offld_linker::options::CheckOptions = &raw const *f_checks; let _: *const offld_linker::options::ListingOptions = &raw const *f_listings; let _: *const bool = &raw const *f_skip_teardown; } };
const _: () = { fn f<'this>(a0: &'this offld_linker::options::Options, a1: &[u8]) -> std::string::String { offld_linker::options::Options::spell(a0, a1) } };
const _: () = { fn f(a0: offld_linker::options::OutputKind) -> offld_linker::options::Options { offld_linker::options::Options::new(a0) } };
const _: () = { fn f(v: offld_linker::options::Options) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::OutputKind
const _: () = { use offld_linker::options::OutputKind::{Executable, PositionIndependent, Shared, Relocatable}; };
const _: () = { fn f(v: offld_linker::options::OutputKind) -> offld_linker::options::OutputKind { offld_linker::options::OutputKind::Executable } };
const _: () = { fn f(v: offld_linker::options::OutputKind) -> offld_linker::options::OutputKind { offld_linker::options::OutputKind::PositionIndependent } };
const _: () = { fn f(v: offld_linker::options::OutputKind) -> offld_linker::options::OutputKind { offld_linker::options::OutputKind::Shared } };
const _: () = { fn f(v: offld_linker::options::OutputKind) -> offld_linker::options::OutputKind { offld_linker::options::OutputKind::Relocatable } };
const _: () = { fn f(v: offld_linker::options::OutputKind) { match &v { offld_linker::options::OutputKind::Executable {  } => { } offld_linker::options::OutputKind::PositionIndependent {  } => { } offld_linker::options::OutputKind::Shared {  } => { } offld_linker::options::OutputKind::Relocatable {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::OutputKind::Executable as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::OutputKind::PositionIndependent as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::OutputKind::Shared as i128 == 2); };
const _: () = { const _: () = assert!(offld_linker::options::OutputKind::Relocatable as i128 == 3); };
const _: () = { fn f(v: offld_linker::options::OutputKind) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Policy
const _: () = { use offld_linker::options::Policy::{Ignore, Warn, Error}; };
const _: () = { fn f(v: offld_linker::options::Policy) -> offld_linker::options::Policy { offld_linker::options::Policy::Ignore } };
const _: () = { fn f(v: offld_linker::options::Policy) -> offld_linker::options::Policy { offld_linker::options::Policy::Warn } };
const _: () = { fn f(v: offld_linker::options::Policy) -> offld_linker::options::Policy { offld_linker::options::Policy::Error } };
const _: () = { fn f(v: offld_linker::options::Policy) { match &v { offld_linker::options::Policy::Ignore {  } => { } offld_linker::options::Policy::Warn {  } => { } offld_linker::options::Policy::Error {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Policy::Ignore as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Policy::Warn as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::Policy::Error as i128 == 2); };
const _: () = { fn f(v: offld_linker::options::Policy) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::SectionOptions
const _: () = { fn f(v: offld_linker::options::SectionOptions) { let offld_linker::options::SectionOptions { gc: f_gc, keep_start_stop: f_keep_start_stop, icf: f_icf, keep_unique: f_keep_unique, ignore_data_address_equality: f_ignore_data_address_equality, strip: f_strip, optimize: f_optimize, emit_relocations: f_emit_relocations, eh_frame_header: f_eh_frame_header, gdb_index: f_gdb_index, build_id: f_build_id, package_metadata: f_package_metadata, compress: f_compress, symbol_order: f_symbol_order, shuffle: f_shuffle, sort: f_sort, unique: f_unique, force_group_allocation: f_force_group_allocation, keep_text_prefix: f_keep_text_prefix, tombstones: f_tombstones, no_relax: f_no_relax, force_ibt: f_force_ibt, force_shadow_stack: f_force_shadow_stack, .. } = &v; let _: *const bool = &raw const *f_gc; let _: *const bool = &raw const *f_keep_start_stop; let _: *const offld_linker::options::Icf = &raw const *f_icf; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_keep_unique; let _: *const bool = &raw const *f_ignore_data_address_equality; let _: *const offld_linker::options::Strip = &raw const *f_strip; let _: *const std::option::Option<u32> = &raw const *f_optimize; let _: *const bool = &raw const *f_emit_relocations; let _: *const bool = &raw const *f_eh_frame_header; let _: *const bool = &raw const *f_gdb_index; let _: *const offld_linker::options::BuildId = &raw const *f_build_id; let _: *const std::option::Option<std::vec::Vec<u8>> = &raw const *f_package_metadata; let _: *const std::vec::Vec<offld_linker::options::CompressRule> = &raw const *f_compress; let _: *const std::option::Option<offld_linker::options::Text> = &raw const *f_symbol_order; let _: *const std::vec::Vec<(offld_linker::options::Name, i64,)> = &raw const *f_shuffle; let _: *const std::option::Option<offld_linker::options::SortKey> = &raw const *f_sort; let _: *const bool = &raw const *f_unique; let _: *const bool = &raw const *f_force_group_allocation; let _: *const bool = &raw const *f_keep_text_prefix; let _: *const std::vec::Vec<(offld_linker::options::Name, u64,)> = &raw const *f_tombstones; let _: *const bool = &raw const *f_no_relax; let _: *const bool = &raw const *f_force_ibt; let _: *const bool = &raw const *f_force_shadow_stack; } };
const _: () = { fn f(v: offld_linker::options::SectionOptions) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Separation
const _: () = { use offld_linker::options::Separation::{None, Code, All}; };
const _: () = { fn f(v: offld_linker::options::Separation) -> offld_linker::options::Separation { offld_linker::options::Separation::None } };
const _: () = { fn f(v: offld_linker::options::Separation) -> offld_linker::options::Separation { offld_linker::options::Separation::Code } };
const _: () = { fn f(v: offld_linker::options::Separation) -> offld_linker::options::Separation { offld_linker::options::Separation::All } };
const _: () = { fn f(v: offld_linker::options::Separation) { match &v { offld_linker::options::Separation::None {  } => { } offld_linker::options::Separation::Code {  } => { } offld_linker::options::Separation::All {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Separation::None as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Separation::Code as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::Separation::All as i128 == 2); };
const _: () = { fn f(v: offld_linker::options::Separation) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::SortKey
const _: () = { use offld_linker::options::SortKey::{Name, Alignment, InitPriority}; };
const _: () = { fn f(v: offld_linker::options::SortKey) -> offld_linker::options::SortKey { offld_linker::options::SortKey::Name } };
const _: () = { fn f(v: offld_linker::options::SortKey) -> offld_linker::options::SortKey { offld_linker::options::SortKey::Alignment } };
const _: () = { fn f(v: offld_linker::options::SortKey) -> offld_linker::options::SortKey { offld_linker::options::SortKey::InitPriority } };
const _: () = { fn f(v: offld_linker::options::SortKey) { match &v { offld_linker::options::SortKey::Name {  } => { } offld_linker::options::SortKey::Alignment {  } => { } offld_linker::options::SortKey::InitPriority {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::SortKey::Name as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::SortKey::Alignment as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::SortKey::InitPriority as i128 == 2); };
const _: () = { fn f(v: offld_linker::options::SortKey) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Stack
const _: () = { use offld_linker::options::Stack::{NotExecutable, Executable, Unstated}; };
const _: () = { fn f(v: offld_linker::options::Stack) -> offld_linker::options::Stack { offld_linker::options::Stack::NotExecutable } };
const _: () = { fn f(v: offld_linker::options::Stack) -> offld_linker::options::Stack { offld_linker::options::Stack::Executable } };
const _: () = { fn f(v: offld_linker::options::Stack) -> offld_linker::options::Stack { offld_linker::options::Stack::Unstated } };
const _: () = { fn f(v: offld_linker::options::Stack) { match &v { offld_linker::options::Stack::NotExecutable {  } => { } offld_linker::options::Stack::Executable {  } => { } offld_linker::options::Stack::Unstated {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Stack::NotExecutable as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Stack::Executable as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::Stack::Unstated as i128 == 2); };
const _: () = { fn f(v: offld_linker::options::Stack) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Strip
const _: () = { use offld_linker::options::Strip::{None, Debug, All}; };
const _: () = { fn f(v: offld_linker::options::Strip) -> offld_linker::options::Strip { offld_linker::options::Strip::None } };
const _: () = { fn f(v: offld_linker::options::Strip) -> offld_linker::options::Strip { offld_linker::options::Strip::Debug } };
const _: () = { fn f(v: offld_linker::options::Strip) -> offld_linker::options::Strip { offld_linker::options::Strip::All } };
const _: () = { fn f(v: offld_linker::options::Strip) { match &v { offld_linker::options::Strip::None {  } => { } offld_linker::options::Strip::Debug {  } => { } offld_linker::options::Strip::All {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Strip::None as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Strip::Debug as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::Strip::All as i128 == 2); };
const _: () = { fn f(v: offld_linker::options::Strip) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::Ord + std::cmp::PartialEq + std::cmp::PartialOrd + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::SymbolOptions
const _: () = { fn f(v: offld_linker::options::SymbolOptions) { let offld_linker::options::SymbolOptions { entry: f_entry, init: f_init, fini: f_fini, undefined: f_undefined, undefined_globs: f_undefined_globs, required: f_required, wrap: f_wrap, export_dynamic: f_export_dynamic, export_globs: f_export_globs, export_lists: f_export_lists, dynamic_lists: f_dynamic_lists, version_scripts: f_version_scripts, exclude_libs: f_exclude_libs, symbolic: f_symbolic, allow_multiple_definition: f_allow_multiple_definition, fortran_common: f_fortran_common, no_gnu_unique: f_no_gnu_unique, discard: f_discard, retain: f_retain, dynamic_undefined_weak: f_dynamic_undefined_weak, start_stop_visibility: f_start_stop_visibility, fat_lto_objects: f_fat_lto_objects, gcc_plugin: f_gcc_plugin, .. } = &v; let _: *const std::option::Option<offld_linker::options::Name> = &raw const *f_entry; let _: *const std::option::Option<offld_linker::options::Name> = &raw const *f_init; let _: *const std::option::Option<offld_linker::options::Name> = &raw const *f_fini; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_undefined; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_undefined_globs; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_required; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_wrap; let _: *const bool = &raw const *f_export_dynamic; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_export_globs; let _: *const std::vec::Vec<offld_linker::options::Text> = &raw const *f_export_lists; let _: *const std::vec::Vec<offld_linker::options::Text> = &raw const *f_dynamic_lists; let _: *const std::vec::Vec<offld_linker::options::Text> = &raw const *f_version_scripts; let _: *const std::vec::Vec<offld_linker::options::Name> = &raw const *f_exclude_libs; let _: *const offld_linker::options::Symbolic = &raw const *f_symbolic; let _: *const bool = &raw const *f_allow_multiple_definition; let _: *const bool = &raw const *f_fortran_common; let _: *const bool = &raw const *f_no_gnu_unique; let _: *const offld_linker::options::Discard = &raw const *f_discard; let _: *const std::option::Option<offld_linker::options::Text> = &raw const *f_retain; let _: *const std::option::Option<bool> = &raw const *f_dynamic_undefined_weak; let _: *const std::option::Option<offld_linker::options::Visibility> = &raw const *f_start_stop_visibility; let _: *const bool = &raw const *f_fat_lto_objects; let _: *const bool = &raw const *f_gcc_plugin; } };
const _: () = { fn f(v: offld_linker::options::SymbolOptions) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Symbolic
const _: () = { use offld_linker::options::Symbolic::{None, All, Functions, NonWeak, NonWeakFunctions}; };
const _: () = { fn f(v: offld_linker::options::Symbolic) -> offld_linker::options::Symbolic { offld_linker::options::Symbolic::None } };
const _: () = { fn f(v: offld_linker::options::Symbolic) -> offld_linker::options::Symbolic { offld_linker::options::Symbolic::All } };
const _: () = { fn f(v: offld_linker::options::Symbolic) -> offld_linker::options::Symbolic { offld_linker::options::Symbolic::Functions } };
const _: () = { fn f(v: offld_linker::options::Symbolic) -> offld_linker::options::Symbolic { offld_linker::options::Symbolic::NonWeak } };
const _: () = { fn f(v: offld_linker::options::Symbolic) -> offld_linker::options::Symbolic { offld_linker::options::Symbolic::NonWeakFunctions } };
const _: () = { fn f(v: offld_linker::options::Symbolic) { match &v { offld_linker::options::Symbolic::None {  } => { } offld_linker::options::Symbolic::All {  } => { } offld_linker::options::Symbolic::Functions {  } => { } offld_linker::options::Symbolic::NonWeak {  } => { } offld_linker::options::Symbolic::NonWeakFunctions {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Symbolic::None as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Symbolic::All as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::Symbolic::Functions as i128 == 2); };
const _: () = { const _: () = assert!(offld_linker::options::Symbolic::NonWeak as i128 == 3); };
const _: () = { const _: () = assert!(offld_linker::options::Symbolic::NonWeakFunctions as i128 == 4); };
const _: () = { fn f(v: offld_linker::options::Symbolic) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Text
const _: () = { fn f(v: offld_linker::options::Text) { let offld_linker::options::Text { name: f_name, bytes: f_bytes } = &v; let _: *const std::string::String = &raw const *f_name; let _: *const std::vec::Vec<u8> = &raw const *f_bytes; } };
const _: () = { fn f(v: offld_linker::options::Text) -> offld_linker::options::Text { offld_linker::options::Text { name: any(), bytes: any() } } };
const _: () = { fn f(v: offld_linker::options::Text) -> impl std::clone::Clone + std::default::Default + std::fmt::Debug + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::options::Visibility
const _: () = { use offld_linker::options::Visibility::{Default, Protected, Hidden, Internal}; };
const _: () = { fn f(v: offld_linker::options::Visibility) -> offld_linker::options::Visibility { offld_linker::options::Visibility::Default } };
const _: () = { fn f(v: offld_linker::options::Visibility) -> offld_linker::options::Visibility { offld_linker::options::Visibility::Protected } };
const _: () = { fn f(v: offld_linker::options::Visibility) -> offld_linker::options::Visibility { offld_linker::options::Visibility::Hidden } };
const _: () = { fn f(v: offld_linker::options::Visibility) -> offld_linker::options::Visibility { offld_linker::options::Visibility::Internal } };
const _: () = { fn f(v: offld_linker::options::Visibility) { match &v { offld_linker::options::Visibility::Default {  } => { } offld_linker::options::Visibility::Protected {  } => { } offld_linker::options::Visibility::Hidden {  } => { } offld_linker::options::Visibility::Internal {  } => { } } } };
const _: () = { const _: () = assert!(offld_linker::options::Visibility::Default as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::options::Visibility::Protected as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::options::Visibility::Hidden as i128 == 2); };
const _: () = { const _: () = assert!(offld_linker::options::Visibility::Internal as i128 == 3); };
const _: () = { fn f(v: offld_linker::options::Visibility) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::Ord + std::cmp::PartialEq + std::cmp::PartialOrd + std::default::Default + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::resolve
const _: () = { fn f<'a>(a0: &'a offld_linker::options::Options, a1: &[offld_linker::Input<'a>]) -> offld_linker::Result<offld_linker::Resolved<'a>> { offld_linker::resolve(a0, a1) } };

// offld_linker::resolve_again
const _: () = { fn f<'a>(a0: &'a offld_linker::options::Options, a1: &[offld_linker::Input<'a>]) -> offld_linker::Result<offld_linker::Resolved<'a>> { offld_linker::resolve_again(a0, a1) } };

// offld_linker::target::Field
const _: () = { use offld_linker::target::Field::{None, Word64, Signed32, Unsigned32, Either32, Low32, High32, Signed16, Either16, Signed8, Either8, BranchWords16}; };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::None } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Word64 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Signed32 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Unsigned32 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Either32 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Low32 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::High32 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Signed16 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Either16 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Signed8 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::Either8 } };
const _: () = { fn f(v: offld_linker::target::Field) -> offld_linker::target::Field { offld_linker::target::Field::BranchWords16 } };
const _: () = { fn f(v: offld_linker::target::Field) { match &v { offld_linker::target::Field::None {  } => { } offld_linker::target::Field::Word64 {  } => { } offld_linker::target::Field::Signed32 {  } => { } offld_linker::target::Field::Unsigned32 {  } => { } offld_linker::target::Field::Either32 {  } => { } offld_linker::target::Field::Low32 {  } => { } offld_linker::target::Field::High32 {  } => { } offld_linker::target::Field::Signed16 {  } => { } offld_linker::target::Field::Either16 {  } => { } offld_linker::target::Field::Signed8 {  } => { } offld_linker::target::Field::Either8 {  } => { } offld_linker::target::Field::BranchWords16 {  } => { } _ => {} } } };
const _: () = { const _: () = assert!(offld_linker::target::Field::None as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Word64 as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Signed32 as i128 == 2); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Unsigned32 as i128 == 3); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Either32 as i128 == 4); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Low32 as i128 == 5); };
const _: () = { const _: () = assert!(offld_linker::target::Field::High32 as i128 == 6); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Signed16 as i128 == 7); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Either16 as i128 == 8); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Signed8 as i128 == 9); };
const _: () = { const _: () = assert!(offld_linker::target::Field::Either8 as i128 == 10); };
const _: () = { const _: () = assert!(offld_linker::target::Field::BranchWords16 as i128 == 11); };
const _: () = { fn f(v: offld_linker::target::Field) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::target::Formula
const _: () = { use offld_linker::target::Formula::{Unknown, None, Absolute, PcRelative, GotPcRelative, RelaxableGotPcRelative, PltPcRelative, GotSlotOffset, GotRelative, PltGotRelative, GotBasePcRelative, Size, TlsGeneralDynamic, TlsLocalDynamic, TlsModuleOffset, TlsInitialExec, TlsLocalExec, TlsDescriptor, TlsDescriptorCall}; };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::Unknown } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::None } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::Absolute } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::PcRelative } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::GotPcRelative } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::RelaxableGotPcRelative } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::PltPcRelative } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::GotSlotOffset } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::GotRelative } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::PltGotRelative } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::GotBasePcRelative } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::Size } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::TlsGeneralDynamic } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::TlsLocalDynamic } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::TlsModuleOffset } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::TlsInitialExec } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::TlsLocalExec } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::TlsDescriptor } };
const _: () = { fn f(v: offld_linker::target::Formula) -> offld_linker::target::Formula { offld_linker::target::Formula::TlsDescriptorCall } };
const _: () = { fn f(v: offld_linker::target::Formula) { match &v { offld_linker::target::Formula::Unknown {  } => { } offld_linker::target::Formula::None {  } => { } offld_linker::target::Formula::Absolute {  } => { } offld_linker::target::Formula::PcRelative {  } => { } offld_linker::target::Formula::GotPcRelative {  } => { } offld_linker::target::Formula::RelaxableGotPcRelative {  } => { } offld_linker::target::Formula::PltPcRelative {  } => { } offld_linker::target::Formula::GotSlotOffset {  } => { } offld_linker::target::Formula::GotRelative {  } => { } offld_linker::target::Formula::PltGotRelative {  } => { } offld_linker::target::Formula::GotBasePcRelative {  } => { } offld_linker::target::Formula::Size {  } => { } offld_linker::target::Formula::TlsGeneralDynamic {  } => { } offld_linker::target::Formula::TlsLocalDynamic {  } => { } offld_linker::target::Formula::TlsModuleOffset {  } => { } offld_linker::target::Formula::TlsInitialExec {  } => { } offld_linker::target::Formula::TlsLocalExec {  } => { } offld_linker::target::Formula::TlsDescriptor {  } => { } offld_linker::target::Formula::TlsDescriptorCall {  } => { } _ => {} } } };
const _: () = { const _: () = assert!(offld_linker::target::Formula::Unknown as i128 == 0); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::None as i128 == 1); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::Absolute as i128 == 2); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::PcRelative as i128 == 3); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::GotPcRelative as i128 == 4); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::RelaxableGotPcRelative as i128 == 5); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::PltPcRelative as i128 == 6); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::GotSlotOffset as i128 == 7); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::GotRelative as i128 == 8); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::PltGotRelative as i128 == 9); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::GotBasePcRelative as i128 == 10); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::Size as i128 == 11); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::TlsGeneralDynamic as i128 == 12); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::TlsLocalDynamic as i128 == 13); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::TlsModuleOffset as i128 == 14); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::TlsInitialExec as i128 == 15); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::TlsLocalExec as i128 == 16); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::TlsDescriptor as i128 == 17); };
const _: () = { const _: () = assert!(offld_linker::target::Formula::TlsDescriptorCall as i128 == 18); };
const _: () = { fn f(v: offld_linker::target::Formula) -> impl std::clone::Clone + std::cmp::Eq + std::cmp::PartialEq + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::target::RelocationType
const _: () = { fn f(v: offld_linker::target::RelocationType) { let offld_linker::target::RelocationType { name: f_name, formula: f_formula, field: f_field } = &v; let _: *const &'static str = &raw const *f_name; let _: *const offld_linker::target::Formula = &raw const *f_formula; let _: *const offld_linker::target::Field = &raw const *f_field; } };
const _: () = { fn f(v: offld_linker::target::RelocationType) -> offld_linker::target::RelocationType { offld_linker::target::RelocationType { name: any(), formula: any(), field: any() } } };
const _: () = { const C: offld_linker::target::RelocationType = offld_linker::target::RelocationType::UNKNOWN; };
const _: () = { const fn f(a0: &'static str, a1: offld_linker::target::Formula, a2: offld_linker::target::Field) -> offld_linker::target::RelocationType { offld_linker::target::RelocationType::new(a0, a1, a2) } };
const _: () = { fn f(v: offld_linker::target::RelocationType) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };

// offld_linker::target::Target
const _: () = { fn f(v: offld_linker::target::Target) { let offld_linker::target::Target { name: f_name, machine: f_machine, flags: f_flags, os_abi: f_os_abi, abi_version: f_abi_version, code_filler: f_code_filler, relocations: f_relocations, relative: f_relative, absolute: f_absolute, got_slot: f_got_slot } = &v; let _: *const &'static str = &raw const *f_name; let _: *const u16 = &raw const *f_machine; let _: *const u32 = &raw const *f_flags; let _: *const u8 = &raw const *f_os_abi; let _: *const u8 = &raw const *f_abi_version; let _: *const [u8; 4] = &raw const *f_code_filler; let _: *const &'static [offld_linker::target::RelocationType] = &raw const *f_relocations; let _: *const u32 = &raw const *f_relative; let _: *const u32 = &raw const *f_absolute; let _: *const u32 = &raw const *f_got_slot; } };
const _: () = { fn f(v: offld_linker::target::Target) -> offld_linker::target::Target { offld_linker::target::Target { name: any(), machine: any(), flags: any(), os_abi: any(), abi_version: any(), code_filler: any(), relocations: any(), relative: any(), absolute: any(), got_slot: any() } } };
const _: () = { fn f(v: offld_linker::target::Target) -> impl std::clone::Clone + std::fmt::Debug + std::marker::Copy + std::marker::Send + std::marker::Sync + std::marker::Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { v } };
