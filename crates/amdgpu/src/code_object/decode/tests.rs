//! The decoder against LLVM's assembler and disassembler, which `LLVM_BIN` may point to.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use super::examine::DecodedFunction;
use super::flow::{CodeAddress, CodeReference};
use super::instruction::Operand;
use super::table::InstructionSet;
use crate::code_object::descriptor::RegisterCounts;
use crate::target::processor::Processor;

fn llvm_mc(processor: &str, arguments: &[&str], input: String) -> String {
    let folder = std::env::var("LLVM_BIN").unwrap_or("/usr/lib/llvm-22/bin".to_owned());
    let mut command = Command::new(format!("{folder}/llvm-mc"));
    command.args(["-triple=amdgcn", &format!("-mcpu={processor}")]).args(arguments);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("llvm-mc");
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

fn instruction_set(processor: &str) -> InstructionSet {
    InstructionSet::of(Processor::named(processor).unwrap()).unwrap()
}

/// The registers that a line of assembly names, as `v7`, `v7.h` or `v[4:7]`.
fn registers_in(line: &str) -> RegisterCounts {
    let mut registers = RegisterCounts::default();
    for word in line.split([' ', ',', '|', '(', ')', '-', '.', ']']).skip(1) {
        let most = match word.trim_start_matches('[').chars().next() {
            Some('v') => &mut registers.vgprs,
            Some('a') => &mut registers.agprs,
            Some('s') => &mut registers.sgprs,
            _ => continue,
        };
        let number = word.trim_start_matches('[')[1..].strip_prefix('[').and_then(|range| range.split(':').nth(1));
        if let Ok(last) = number.unwrap_or(&word.trim_start_matches('[')[1..]).parse::<u32>() {
            *most = (*most).max(last + 1);
        }
    }
    registers
}

#[test]
fn random_instructions_have_the_lengths_and_registers_that_llvm_finds() {
    const NOP: [u8; 4] = 0xbf80_0000u32.to_le_bytes();
    let mut state = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835u128;
    let mut random = || {
        state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        state ^ state.rotate_left(64) >> 7
    };
    for processor in ["gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let set = instruction_set(processor);
        let mut samples = Vec::new();
        let mut input = String::new();
        for _ in 0..20_000 {
            // Most fields must be zero for most opcodes, so ones are rare outside of the format's own bits.
            let bytes = (random() & (random() | 0x7fc0_0000) | 0x8000_0000 & (random() | random())).to_le_bytes();
            let Some(instruction) = set.decode(&bytes, 0) else { continue };
            let padded = [&bytes[..instruction.end()], &NOP].concat();
            let list: Vec<_> = padded.iter().map(|byte| format!("{byte:#x}")).collect();
            writeln!(input, "[{}]\n[0x77 0x77 0 0xb0]", list.join(" ")).unwrap();
            samples.push(instruction);
        }
        let arguments = [
            "--disassemble",
            if processor >= "gfx11" && processor.len() > 6 { "-mattr=+real-true16" } else { "-mattr=" },
        ];
        let output = llvm_mc(processor, &arguments, input);
        let groups: Vec<_> = output.split("s_movk_i32 s0, 0x7777").collect();
        assert_eq!(groups.len(), samples.len() + 1, "{processor}");
        let mut valid = 0;
        for (instruction, text) in samples.iter().zip(groups) {
            let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            // LLVM also shows what the hardware would refuse, with a comment.
            let Some(line) = lines.first().filter(|line| !line.contains("/*") && !line.contains(';')) else { continue };
            // For gfx12, LLVM takes some unused image opcodes for instructions of gfx9.
            let is_image = matches!(instruction.operands[0], Operand::AtMost { .. });
            if is_image && !line.starts_with("image_") {
                continue;
            }
            valid += 1;
            assert_eq!(lines[1..], ["s_nop 0"], "{processor}: the length of {line}: {instruction:?}");
            let (ours, theirs) = (set.registers_of(instruction), registers_in(line));
            if !is_image {
                assert!(ours.vgprs >= theirs.vgprs && ours.agprs >= theirs.agprs, "{processor}: {line}: {ours:?}");
            }
        }
        assert!(valid > 3000, "{processor}: only {valid} valid instructions");
    }
}

/// Assembles for gfx90a. A literal from 0x1000 to 0x100f stands for a relocation to the function of that number.
fn examine(source: &str) -> DecodedFunction<u8> {
    let listing = llvm_mc("gfx90a", &["-show-encoding"], source.replace(';', "\n"));
    let encodings: Vec<_> = listing.lines().filter_map(|line| line.split_once("encoding: [")).collect();
    assert_eq!(encodings.len(), source.split(';').count(), "{listing}");
    let bytes = encodings.iter().flat_map(|(_, list)| list.trim_end_matches(']').split(','));
    let code: Vec<_> = bytes.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect();
    let words = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).enumerate();
    let relocations = words
        .filter(|(_, word)| word >> 4 == 0x100)
        .map(|(index, word)| CodeReference { offset: 4 * index, target: Some(word as u8) });
    instruction_set("gfx90a").examine(&code, &relocations.collect::<Vec<_>>()).unwrap()
}

/// The functions that are called, those whose address is taken, and whether a call is indirect.
fn calls(source: &str) -> (Vec<u8>, Vec<u8>, bool) {
    let source = source
        .replace("ONE", "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 0x1001; s_addc_u32 s5, s5, 0")
        .replace("TWO", "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 0x1002; s_addc_u32 s5, s5, 0")
        .replace("CALL", "s_swappc_b64 s[30:31], s[4:5]");
    let calls = examine(&format!("{source}; s_setpc_b64 s[30:31]")).calls;
    let numbers = |set: std::collections::BTreeSet<_>| {
        set.into_iter().map(|address| if let CodeAddress::Relocated(number) = address { number } else { 0 }).collect()
    };
    (numbers(calls.called), numbers(calls.taken), calls.is_indirect)
}

#[test]
fn an_address_is_followed_through_copies_spills_and_branches() {
    assert_eq!(calls("ONE; CALL"), (vec![1], vec![], false));
    assert_eq!(calls("ONE; s_load_dwordx2 s[4:5], s[4:5], 0; CALL"), (vec![1], vec![], false));
    assert_eq!(calls("ONE; s_mov_b64 s[40:41], s[4:5]; TWO; CALL; s_setpc_b64 s[40:41]"), (vec![1, 2], vec![], false));
    assert_eq!(
        calls("ONE; v_writelane_b32 v40, s4, 3; TWO; v_readlane_b32 s4, v40, 3; CALL"),
        (vec![1], vec![], false)
    );
    assert_eq!(calls("ONE; s_cbranch_scc0 4; TWO; CALL"), (vec![1, 2], vec![], false));
    // A long branch, over the end of the program.
    let long = "s_getpc_b64 s[6:7]; s_add_u32 s6, s6, 16; s_addc_u32 s7, s7, 0; s_setpc_b64 s[6:7]; s_endpgm";
    assert_eq!(calls(&format!("ONE; {long}; CALL")), (vec![1], vec![], false));
}

#[test]
fn what_is_not_followed_is_indirect_or_taken() {
    assert_eq!(calls("CALL"), (vec![], vec![], true));
    assert_eq!(calls("ONE; v_mov_b32 v0, s4; TWO; CALL"), (vec![2], vec![1], false));
    assert_eq!(calls("s_cbranch_scc0 4; ONE; CALL"), (vec![1], vec![], true));
    // The second time round, the register holds a pointer.
    assert_eq!(calls("ONE; CALL; v_readfirstlane_b32 s4, v0; s_cbranch_scc0 65533"), (vec![1], vec![], true));
    assert_eq!(calls("v_mov_b32 v0, 0x1003"), (vec![3], vec![3], false));
}

#[test]
fn a_loop_over_a_large_switch_calls_each_case_directly() {
    let case = "s_cbranch_scc0 6; ONE; CALL; s_branch top";
    let cases: Vec<_> = (1..=3000).map(|number| case.replace("top", &(65536 - 7 * number).to_string())).collect();
    assert_eq!(calls(&format!("{}; TWO; CALL", cases.join("; "))), (vec![1, 2], vec![], false));
}

#[test]
fn frames_show_in_the_use_of_the_stack_pointer() {
    let stack = |source| examine(source).stack;
    let caller = stack("s_mov_b32 s33, s32; s_addk_i32 s32, 0x800; s_mov_b32 s32, s33");
    assert_eq!((caller.advance, caller.is_dynamic), (Some(0x800), false));
    let spills = stack("buffer_store_dword v40, off, s[0:3], s32 offset:12");
    assert_eq!((spills.advance, spills.extent, spills.computes_addresses), (None, 16, false));
    assert!(stack("v_lshrrev_b32 v1, 6, s32").computes_addresses);
    assert!(stack("buffer_store_dword v40, v1, s[0:3], s32 offen").computes_addresses);
    assert!(stack("s_addk_i32 s32, 0x400; s_add_i32 s32, s4, s5").is_dynamic);
}
