//! The simulating examples in one program, for a browser.

#[cfg(target_family = "wasm")]
mod examples;
#[cfg(target_family = "wasm")]
mod faults;

fn main() {
    #[cfg(target_family = "wasm")]
    examples::main();
    #[cfg(not(target_family = "wasm"))]
    eprintln!("The gallery is for browsers; build it with scripts/web.");
}
