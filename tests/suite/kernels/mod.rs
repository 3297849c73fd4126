//! Users' own kernels, and typed reads.

mod buffers;
mod errors;
mod files;
mod images;
mod reads;
mod sharing;
mod sizes;

/// A kernel `main` of 64 threads, whose body has the thread's index in `i`.
fn main_of(declarations: &[&str], body: &str) -> String {
    let declare = |(index, text): (usize, &&str)| match text.starts_with("var") {
        true => format!("@group(0) @binding({index}) {text};\n"),
        false => format!("{text}\n"),
    };
    let declarations: String = declarations.iter().enumerate().map(declare).collect();
    format!(
        "{declarations}@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) {{\nlet i = id.x;\n{body}\n}}"
    )
}

const VALUES: &str = "var<storage, read_write> values: array<u32>";
