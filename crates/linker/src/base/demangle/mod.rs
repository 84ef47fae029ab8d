//! Symbol names as people read them.
//!
//! Version scripts hold C++ names as GNU's or LLVM's demangler spells them, to the last space. No crate spells either
//! way, so this reads the Itanium ABI's grammar itself. The case `host/version_script_cxx_names` compares it with both.

mod cursor;
mod expressions;
mod names;
mod operators;
mod print;
mod tree;
mod types;

use self::cursor::Parser;
pub(crate) use self::tree::Spelling;

/// A C++ or Rust symbol name as its source spells it. Any other name comes back as it is.
pub fn demangle(name: &[u8]) -> String {
    demangle_as(name, Spelling::Llvm)
}

pub(crate) fn demangle_as(name: &[u8], spelling: Spelling) -> String {
    let text = String::from_utf8_lossy(name);
    let (base, version) = text.split_at(text.find('@').unwrap_or(text.len()));
    let demangled = if base.starts_with("_R") {
        rustc_demangle::try_demangle(base).ok().map(|symbol| format!("{symbol:#}"))
    } else {
        base.strip_prefix("_Z").and_then(|encoding| demangle_cxx(encoding, spelling))
    };
    demangled.map_or_else(|| text.to_string(), |demangled| demangled + version)
}

fn demangle_cxx(encoding: &str, spelling: Spelling) -> Option<String> {
    let parse = |has_old_scopes| Parser::new(encoding, spelling, has_old_scopes).symbol();
    let tree = parse(false).or_else(|| parse(true))?;
    print::print(&tree, spelling)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_its_demangler_s() {
        for (name, gnu, llvm) in [
            ("_ZN1AIS_IiEE1fEv", "A<A<int> >::f()", "A<A<int>>::f()"),
            (
                "_ZZ1fvENKUliE0_clEi",
                "f()::{lambda(int)#2}::operator()(int) const",
                "f()::'lambda0'(int)::operator()(int) const",
            ),
            ("_Z1fIiEDTplfp_Li1EET_", "decltype ({parm#1}+(1)) f<int>(int)", "decltype(fp + 1) f<int>(int)"),
            ("_ZTW1x@V", "TLS wrapper function for x@V", "thread-local wrapper routine for x@V"),
        ] {
            assert_eq!(demangle_as(name.as_bytes(), Spelling::Gnu), gnu);
            assert_eq!(demangle_as(name.as_bytes(), Spelling::Llvm), llvm);
        }
    }

    #[test]
    fn an_absurd_name_comes_back_as_it_is() {
        let deep = format!("_Z1f{}i", "P".repeat(100_000));
        let long = format!("_ZN{}E", "1a".repeat(100_000));
        let doubling: String =
            "123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().map(|id| format!("S_IS{id}_S{id}_E")).collect();
        for name in [deep, long, format!("_Z1f1A1B1C{doubling}"), "_Z1fIT_EvT_".to_owned(), "_Z9f".to_owned()] {
            assert_eq!(demangle_as(name.as_bytes(), Spelling::Gnu), name);
            assert_eq!(demangle_as(name.as_bytes(), Spelling::Llvm), name);
        }
    }
}
