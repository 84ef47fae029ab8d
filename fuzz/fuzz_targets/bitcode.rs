//! The symbol tables of LLVM bitcode, and the readers and rewriters of its bitstream.
#![no_main]

use offld_linker::Input;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    offld_fuzz::prepare();
    offld_linker::bitcode_identity(bytes);
    let options = offld_fuzz::options("-shared");
    if let Ok(resolved) = offld_linker::resolve(&options, &[Input::new("a.bc", bytes)]) {
        resolved.files().iter().for_each(|file| drop(resolved.symbols_of(file.id)));
    }
    offld_amdgpu::bitcode_shares_lds(bytes);
    offld_amdgpu::constant_strings(bytes);
    offld_amdgpu::relink(bytes, |_| offld_amdgpu::Relinking::Internalize);
    offld_amdgpu::thin_to_full(bytes);
});
