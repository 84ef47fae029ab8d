//! Names the C library. The number changes when a program built against an older `offld.h` would break.

fn main() {
    println!("cargo:rustc-link-arg=-Wl,-soname,liboffld.so.0");
}
