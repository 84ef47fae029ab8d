//! How each toolchain is made to stop after its optimizer, and to print the module.
//!
//! The text must state the order in which each value is used. LLVM does not keep that by default, and without it some
//! functions get other registers than under full LTO.

use std::ffi::OsString;

use crate::link::codegen::toolchain::Llvm;

/// The last pass of the code generator that needs the whole module.
const LDS_PASS: &str = "amdgpu-lower-module-lds";
/// The first release in which any printer can be told to state the order of uses. AMD's compilers of that number
/// branched off earlier, and have no plugin.
const ORDERING_LLVM: u32 = 22;
const EMBEDDED_MODULE: &[u8] = b"@llvm.embedded.module = ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Printing {
    /// The code generator stops once it has placed LDS, and prints the module as machine IR.
    AfterLds,
    /// Clang prints the module in place of an object.
    ByCompiler,
    /// An older plugin keeps the order of uses only in bitcode that it embeds in the module. Clang prints that.
    Embedded,
}

impl Printing {
    pub fn of(llvm: &Llvm, version: u32) -> Self {
        if version > ORDERING_LLVM || (version == ORDERING_LLVM && llvm.is_plugin) {
            Self::AfterLds
        } else if llvm.is_plugin {
            Self::Embedded
        } else {
            Self::ByCompiler
        }
    }

    /// The plugin options that the optimizer gets beyond those of full LTO.
    pub fn optimizer_options(self) -> Vec<OsString> {
        match self {
            Self::AfterLds => {
                vec!["emit-asm".into(), format!("-stop-after={LDS_PASS}").into(), "-preserve-ll-uselistorder".into()]
            }
            Self::ByCompiler => vec!["emit-asm".into()],
            Self::Embedded => ["emit-asm", "-lto-embed-bitcode=optimized", "-stop-before=pre-isel-intrinsic-lowering"]
                .map(OsString::from)
                .into(),
        }
    }

    /// The arguments of `clang -cc1` that take up the work where the optimizer stopped.
    pub fn part_arguments(self) -> Vec<OsString> {
        let mut arguments = vec!["-disable-llvm-passes".into()];
        if self == Self::AfterLds {
            arguments.extend(["-mllvm".into(), format!("-start-after={LDS_PASS}").into()]);
        }
        arguments
    }
}

/// Makes arguments of `clang -cc1` print the module, where they would give assembly or an object.
pub(super) fn ask_for_text(arguments: &mut Vec<OsString>) {
    arguments.retain(|argument| argument != "-S" && argument != "-emit-obj");
    arguments.extend(["-emit-llvm".into(), "-emit-llvm-uselists".into()]);
}

/// The bitcode that `-lto-embed-bitcode` has put in a printed module.
pub(super) fn embedded_bitcode(text: &[u8]) -> Option<Vec<u8>> {
    let variable = &text[memchr::memmem::find(text, EMBEDDED_MODULE)?..];
    let mut rest = variable.split(|&byte| byte == b'"').nth(1)?;
    let mut bitcode = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return Some(bitcode),
            [b'\\', b'\\', after @ ..] => (b'\\', after),
            [b'\\', high, low, after @ ..] => {
                ((char::from(*high).to_digit(16)? << 4 | char::from(*low).to_digit(16)?) as u8, after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        bitcode.push(byte);
        rest = after;
    }
}
