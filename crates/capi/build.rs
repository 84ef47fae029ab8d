//! Names the library. The number changes when a program built against an older `offld.h` would break.

fn main() {
    println!("cargo:rustc-cdylib-link-arg=-Wl,-soname,liboffld.so.0");
}
