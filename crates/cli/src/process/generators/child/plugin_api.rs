//! The types and numbers of the GNU linker plugin interface, as `plugin-api.h` has them.

use std::ffi::{c_char, c_int};

use offld_linker::SymbolResolution;

pub(super) type Status = c_int;
pub(super) const OK: Status = 0;
pub(super) const FAILED: Status = 3;

pub(super) type ClaimHook = unsafe extern "C" fn(*const InputFile, *mut c_int) -> Status;
pub(super) type Hook = unsafe extern "C" fn() -> Status;

/// `ld_plugin_tag`.
#[repr(C)]
pub(super) enum Tag {
    End = 0,
    ApiVersion = 1,
    LinkerOutput = 3,
    Option = 4,
    RegisterClaimFileHook = 5,
    RegisterAllSymbolsReadHook = 6,
    RegisterCleanupHook = 7,
    AddSymbols = 8,
    GetSymbols = 9,
    AddInputFile = 10,
    Message = 11,
    GetInputFile = 12,
    ReleaseInputFile = 13,
    AddInputLibrary = 14,
    OutputName = 15,
    SetExtraLibraryPath = 16,
    GetView = 18,
    GetSymbolsV2 = 25,
    GetSymbolsV3 = 28,
    GetWrapSymbols = 32,
}

/// `ld_plugin_tv`: a tag, and a number or a pointer.
#[repr(C)]
pub(super) struct Transfer(pub Tag, pub *const ());

/// `ld_plugin_input_file`. Our handles are indices of modules, plus one.
#[repr(C)]
pub(super) struct InputFile {
    pub name: *const c_char,
    pub descriptor: c_int,
    pub offset: i64,
    pub size: i64,
    pub handle: usize,
}

/// `ld_plugin_symbol`.
#[repr(C)]
pub(super) struct Symbol {
    pub name: *const c_char,
    pub version: *const c_char,
    pub kind: u8,
    pub more_kinds: [u8; 3],
    pub visibility: c_int,
    pub size: u64,
    pub comdat_key: *const c_char,
    pub resolution: c_int,
}

/// Values of `ld_plugin_symbol_kind`.
const LDPK_UNDEF: u8 = 2;
const LDPK_WEAKUNDEF: u8 = 3;

/// Values of `ld_plugin_symbol_resolution`.
const LDPR_UNDEF: c_int = 1;
const LDPR_PREVAILING_DEF: c_int = 2;
const LDPR_PREVAILING_DEF_IRONLY: c_int = 3;
const LDPR_PREEMPTED_REG: c_int = 4;
const LDPR_PREEMPTED_IR: c_int = 5;
const LDPR_RESOLVED_IR: c_int = 6;
const LDPR_RESOLVED_EXEC: c_int = 7;
const LDPR_RESOLVED_DYN: c_int = 8;
const LDPR_PREVAILING_DEF_IRONLY_EXP: c_int = 9;

impl Symbol {
    /// Tells the plugin what the linker resolved. A definition that the linker does not know is kept.
    pub fn resolve(&mut self, resolution: Option<SymbolResolution>) {
        use SymbolResolution::{
            Exported, InLibrary, InMachineCode, InOtherModule, Internal, Keep, Redefined, Undefined,
        };

        self.resolution = if self.kind == LDPK_UNDEF || self.kind == LDPK_WEAKUNDEF {
            match resolution {
                None | Some(Undefined) => LDPR_UNDEF,
                Some(InMachineCode) => LDPR_RESOLVED_EXEC,
                Some(InLibrary) => LDPR_RESOLVED_DYN,
                Some(_) => LDPR_RESOLVED_IR,
            }
        } else {
            match resolution {
                None | Some(Keep | Redefined) => LDPR_PREVAILING_DEF,
                Some(Internal) => LDPR_PREVAILING_DEF_IRONLY,
                Some(Exported) => LDPR_PREVAILING_DEF_IRONLY_EXP,
                Some(InOtherModule) => LDPR_PREEMPTED_IR,
                Some(InMachineCode | InLibrary | Undefined) => LDPR_PREEMPTED_REG,
            }
        };
    }
}
