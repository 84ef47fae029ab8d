//! The x86-64 code that registers the new driver's entries with the HIP runtime, and unregisters them at exit.
//!
//! It does what the old driver's constructors do, and shares their handle, so the two kinds of object can be mixed:
//!
//! ```c
//! if (!handle) handle = __hipRegisterFatBinary(&wrapper);
//! for (entry = start; entry < stop; entry++) if (entry->address) __hipRegister...(handle, ...);
//! atexit(unregister);
//! ```

use super::builder::END_BRANCH;
use super::entries::{
    CONSTANT_BIT, EXTERN_BIT, HIP_KINDS, Layout, MANAGED, NORMALIZED_BIT, SURFACE, TEXTURE, TYPE_MASK, VARIABLE,
};

const JUMP: &[u8] = &[0xe9];
const IF_ZERO: &[u8] = &[0x0f, 0x84];
const IF_NOT_ZERO: &[u8] = &[0x0f, 0x85];
const IF_NOT_BELOW: &[u8] = &[0x0f, 0x83];
const IF_ABOVE: &[u8] = &[0x0f, 0x87];

/// What a 32-bit displacement in the code leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reference {
    Handle,
    Wrapper,
    /// The start of the table with this index.
    Start(usize),
    Stop(usize),
    Function(&'static str),
}

/// Machine code. The function that unregisters is at offset 0.
#[derive(Debug, Default)]
pub(super) struct Code {
    pub bytes: Vec<u8>,
    /// The offset of the constructor.
    pub constructor: usize,
    /// Each displacement is the last four bytes of its instruction.
    pub references: Vec<(usize, Reference)>,
}

/// A jump whose destination is not known yet.
#[must_use]
struct Forward(usize);

impl Code {
    /// The code for tables of these layouts.
    pub fn new(tables: &[Layout]) -> Self {
        let mut code = Self::default();
        code.unregister();
        code.constructor = code.bytes.len();
        code.put(END_BRANCH);
        code.put(&[0x53, 0x41, 0x54, 0x41, 0x55]); // push rbx, r12, r13
        code.put(&[0x48, 0x83, 0xec, 0x20]); // sub rsp, 32
        code.register_bundle();
        for (index, layout) in tables.iter().enumerate() {
            code.walk(index, layout);
        }
        code.put(&[0x48, 0x83, 0xc4, 0x20]); // add rsp, 32
        code.put(&[0x41, 0x5d, 0x41, 0x5c, 0x5b]); // pop r13, r12, rbx
        code.backward(&[0x48, 0x8d, 0x3d], 0); // lea rdi, unregister
        code.refer(JUMP, Reference::Function("atexit"));
        code
    }

    fn unregister(&mut self) {
        self.put(END_BRANCH);
        self.refer(&[0x48, 0x8b, 0x3d], Reference::Handle); // mov rdi, handle
        self.put(&[0x48, 0x85, 0xff]); // test rdi, rdi
        let done = self.forward(IF_ZERO);
        self.put(&[0x50]); // push rax
        self.call("__hipUnregisterFatBinary");
        self.put(&[0x58, 0x31, 0xc0]); // pop rax; xor eax, eax
        self.refer(&[0x48, 0x89, 0x05], Reference::Handle); // mov handle, rax
        self.arrive(done);
        self.put(&[0xc3]); // ret
    }

    /// Leaves the handle in r13.
    fn register_bundle(&mut self) {
        self.refer(&[0x48, 0x8b, 0x05], Reference::Handle); // mov rax, handle
        self.put(&[0x48, 0x85, 0xc0]); // test rax, rax
        let registered = self.forward(IF_NOT_ZERO);
        self.refer(&[0x48, 0x8d, 0x3d], Reference::Wrapper); // lea rdi, wrapper
        self.call("__hipRegisterFatBinary");
        self.refer(&[0x48, 0x89, 0x05], Reference::Handle); // mov handle, rax
        self.arrive(registered);
        self.put(&[0x49, 0x89, 0xc5]); // mov r13, rax
    }

    /// The loop over one table, with the entry in rbx and the end in r12.
    fn walk(&mut self, table: usize, layout: &Layout) {
        self.refer(&[0x48, 0x8d, 0x1d], Reference::Start(table)); // lea rbx, start
        self.refer(&[0x4c, 0x8d, 0x25], Reference::Stop(table)); // lea r12, stop
        let top = self.bytes.len();
        self.put(&[0x4c, 0x39, 0xe3]); // cmp rbx, r12
        let done = self.forward(IF_NOT_BELOW);
        let mut to_next = Vec::new();
        if let Some(kind) = layout.kind {
            self.put(&[0x0f, 0xb7, 0x43, kind]); // movzx eax, word kind
            self.put(&[0x83, 0xe8, HIP_KINDS[0], 0x83, 0xf8, HIP_KINDS[1] - HIP_KINDS[0]]); // sub eax; cmp eax
            to_next.push(self.forward(IF_ABOVE));
        }
        // --offload-gc leaves a null address in the entries that it drops.
        self.put(&[0x48, 0x8b, 0x73, layout.address, 0x48, 0x85, 0xf6]); // mov rsi, address; test rsi, rsi
        to_next.push(self.forward(IF_ZERO));
        self.register_entry(layout, &mut to_next);
        for jump in to_next {
            self.arrive(jump);
        }
        self.put(&[0x48, 0x83, 0xc3, layout.length]); // add rbx, length
        self.backward(JUMP, top);
        self.arrive(done);
    }

    fn register_entry(&mut self, layout: &Layout, to_next: &mut Vec<Forward>) {
        const R8_FROM_EAX: &[u8] = &[0x41, 0x89, 0xc0];
        const R9_FROM_EAX: &[u8] = &[0x41, 0x89, 0xc1];
        const SEVENTH_FROM_EAX: &[u8] = &[0x89, 0x04, 0x24];
        let r8_from_data = [0x44, 0x8b, 0x43, layout.data];

        // Most calls start with the handle, the address and the name twice. Arguments on the stack are mostly zero.
        self.put(&[0x4c, 0x89, 0xef]); // mov rdi, r13
        self.put(&[0x48, 0x8b, 0x53, layout.name, 0x48, 0x89, 0xd1]); // mov rdx, name; mov rcx, rdx
        self.put(&[0x0f, 0x57, 0xc0, 0x0f, 0x11, 0x04, 0x24, 0x0f, 0x11, 0x44, 0x24, 0x10]); // clear 32 bytes at rsp
        self.put(&[0x4c, 0x8b, 0x4b, layout.size, 0x4d, 0x85, 0xc9]); // mov r9, size; test r9, r9
        let mut case = |code: &mut Self, kind: Option<u8>, function, arguments: &[&[u8]]| {
            if let Some(kind) = kind {
                code.put(&[0x8b, 0x43, layout.flags, 0x83, 0xe0, TYPE_MASK, 0x83, 0xf8, kind]); // cmp type, kind
            }
            let other = code.forward(IF_NOT_ZERO);
            code.put(&arguments.concat());
            code.call(function);
            to_next.push(code.forward(JUMP));
            code.arrive(other);
        };
        let flag = |bit| [0x8b, 0x43, layout.flags, 0xc1, 0xe8, bit, 0x83, 0xe0, 0x01]; // eax = flags >> bit & 1
        let is_extern = flag(EXTERN_BIT);
        let is_constant = flag(CONSTANT_BIT);
        let is_normalized = flag(NORMALIZED_BIT);

        case(self, None, "__hipRegisterFunction", &[&[0x41, 0x83, 0xc8, 0xff]]); // or r8d, -1
        case(self, Some(VARIABLE), "__hipRegisterVar", &[&is_extern, R8_FROM_EAX, &is_constant, SEVENTH_FROM_EAX]);
        case(self, Some(SURFACE), "__hipRegisterSurface", &[&r8_from_data, &is_extern, R9_FROM_EAX]);
        let texture: [&[u8]; 5] = [&r8_from_data, &is_normalized, R9_FROM_EAX, &is_extern, SEVENTH_FROM_EAX];
        case(self, Some(TEXTURE), "__hipRegisterTexture", &texture);
        if let Some(pointer) = layout.pointer {
            let addresses = [0x48, 0x89, 0xf2, 0x48, 0x8b, 0x73, pointer]; // mov rdx, rsi; mov rsi, pointer
            let sizes = [0x4d, 0x89, 0xc8, 0x44, 0x8b, 0x4b, layout.data]; // mov r8, r9; mov r9d, data
            case(self, Some(MANAGED), "__hipRegisterManagedVar", &[&addresses, &sizes]);
        }
    }

    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    fn call(&mut self, function: &'static str) {
        self.refer(&[0xe8], Reference::Function(function));
    }

    fn refer(&mut self, opcode: &[u8], reference: Reference) {
        let Forward(end) = self.forward(opcode);
        self.references.push((end - 4, reference));
    }

    fn backward(&mut self, opcode: &[u8], destination: usize) {
        let jump = self.forward(opcode);
        self.aim(jump, destination);
    }

    fn forward(&mut self, opcode: &[u8]) -> Forward {
        self.put(opcode);
        self.put(&[0; 4]);
        Forward(self.bytes.len())
    }

    fn arrive(&mut self, jump: Forward) {
        self.aim(jump, self.bytes.len());
    }

    fn aim(&mut self, Forward(end): Forward, destination: usize) {
        self.bytes[end - 4..end].copy_from_slice(&(destination as i32 - end as i32).to_le_bytes());
    }
}
