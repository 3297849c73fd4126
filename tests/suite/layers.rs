//! The folders of `src/` and of `src/simulation/` import one way.

use std::{collections::HashMap, path::Path};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Each may import only from those before it. `docs/architecture.md` says what they hold.
const CRATE: [&str; 17] = [
    "gpu",
    "backend",
    "layers",
    "readback",
    "primitives",
    "octree",
    "points",
    "maths",
    "setting",
    "forces",
    "effect",
    "simulation",
    "physics",
    "draw",
    "diagnostics",
    "debug",
    "plugin",
];
const SIMULATION: [&str; 14] = [
    "schedule",
    "time",
    "fault",
    "assets",
    "mesh",
    "data",
    "feedback",
    "colliders",
    "scene",
    "compiled",
    "emit",
    "backend",
    "swarm",
    "query",
];

/// The names of a module or an item, from the root of the crate.
type ItemPath = Vec<String>;

fn is_punct(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == mark)
}

/// Adds each path of the tree that `tokens` begin with, such as `super::{a::B, c}`, to `found`.
fn read_tree(mut path: ItemPath, mut tokens: &[TokenTree], found: &mut Vec<ItemPath>) {
    loop {
        match tokens.first() {
            Some(TokenTree::Ident(name)) if name == "crate" => path.clear(),
            Some(TokenTree::Ident(name)) if name == "super" => _ = path.pop(),
            Some(TokenTree::Ident(name)) => path.push(name.to_string()),
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                let inside: Vec<_> = group.stream().into_iter().collect();
                let branches = inside.split(|token| is_punct(Some(token), ','));
                return (branches.filter(|branch| !branch.is_empty()))
                    .for_each(|branch| read_tree(path.clone(), branch, found));
            }
            _ => break,
        }
        if !(is_punct(tokens.get(1), ':') && is_punct(tokens.get(2), ':')) {
            break;
        }
        tokens = &tokens[3..];
    }
    found.push(path);
}

/// Finds every path that starts with `crate` or `super`, in macros too. Modules of tests may use anything.
fn find_paths(module: &ItemPath, code: TokenStream, found: &mut Vec<ItemPath>) {
    let tokens: Vec<_> = code.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        let before = |by: usize| at.checked_sub(by).map(|at| tokens[at].to_string());
        match token {
            TokenTree::Ident(name) if name == "crate" || name == "super" => {
                let continues_a_path =
                    at > 1 && tokens[at - 2..at].iter().all(|t| is_punct(Some(t), ':'));
                if is_punct(tokens.get(at + 1), ':') && !continues_a_path {
                    read_tree(module.clone(), &tokens[at..], found);
                }
            }
            TokenTree::Group(group) => match (before(2).as_deref(), before(1)) {
                (Some("mod"), Some(name)) if name == "tests" => {}
                (Some("mod"), Some(name)) => {
                    find_paths(&[&module[..], &[name]].concat(), group.stream(), found)
                }
                _ => find_paths(module, group.stream(), found),
            },
            _ => {}
        }
    }
}

fn parse(file: &Path) -> TokenStream {
    std::fs::read_to_string(file).unwrap().parse().unwrap()
}

/// Where each name that `lib.rs` exports is declared, so that `crate::Effect` counts as an import of `effect`.
fn exports() -> HashMap<String, ItemPath> {
    let tokens: Vec<_> = parse("src/lib.rs".as_ref()).into_iter().collect();
    let mut paths = Vec::new();
    for at in (0..tokens.len()).filter(|&at| tokens[at].to_string() == "use") {
        read_tree(Vec::new(), &tokens[at + 1..], &mut paths);
    }
    paths.into_iter().map(|path| (path.last().unwrap().clone(), path)).collect()
}

/// Calls `visit` with each file of the product's code, and its module.
fn visit_files(folder: &Path, module: &ItemPath, visit: &mut impl FnMut(&Path, &ItemPath)) {
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = [&module[..], &[name.to_owned()]].concat();
        match name {
            "lib" | "tests" | "shader_tests" | "variants" => {}
            _ if path.is_dir() => visit_files(&path, &inner, visit),
            _ if path.extension() != Some("rs".as_ref()) => {}
            "mod" => visit(&path, module),
            _ => visit(&path, &inner),
        }
    }
}

/// Whether a module of the folder at `depth` imports from a folder beside it that comes later.
fn goes_backwards(order: &[&str], depth: usize, from: &ItemPath, to: &ItemPath) -> bool {
    let rank = |path: &ItemPath| {
        let name = path.get(depth)?;
        Some(order.iter().position(|listed| listed == name).unwrap_or_else(|| {
            panic!("`{}` has no place in the order of folders; give it one", path.join("::"))
        }))
    };
    rank(from).zip(rank(to)).is_some_and(|(from, to)| to > from)
}

fn breaks_the_order(from: &ItemPath, to: &ItemPath) -> bool {
    let is_in_simulation = |path: &ItemPath| path[0] == "simulation";
    goes_backwards(&CRATE, 0, from, to)
        || (is_in_simulation(from)
            && is_in_simulation(to)
            && goes_backwards(&SIMULATION, 1, from, to))
}

#[test]
fn folders_import_only_from_those_before_them() {
    let exports = exports();
    let (mut checked, mut wrong) = (0, Vec::new());
    visit_files("src".as_ref(), &Vec::new(), &mut |file, module| {
        let mut paths = Vec::new();
        find_paths(module, parse(file), &mut paths);
        for path in paths.into_iter().filter(|path| !path.is_empty()) {
            // All forces are exported by one glob.
            let forces = vec!["forces".to_owned()];
            let is_export = path[0].starts_with(char::is_uppercase);
            let declared = if is_export { exports.get(&path[0]).unwrap_or(&forces) } else { &path };
            if breaks_the_order(module, declared) {
                wrong.push(format!("{} uses {}", file.display(), path.join("::")));
            }
            checked += 1;
        }
    });
    assert!(wrong.is_empty(), "move these to a folder that both may use: {wrong:#?}");
    assert!(checked > 1_000, "only {checked} imports were found");
}

#[test]
fn an_import_against_the_order_is_found_however_it_is_written() {
    let module: ItemPath = ["simulation", "scene", "sync"].map(String::from).into();
    let count_wrong = |code: &str| {
        let mut paths = Vec::new();
        find_paths(&module, code.parse().unwrap(), &mut paths);
        paths.iter().filter(|path| breaks_the_order(&module, path)).count()
    };
    assert_eq!(count_wrong("use crate::{gpu::lock, simulation::{data::NONE, swarm::A}};"), 1);
    assert_eq!(count_wrong("fn f() { vec![super::super::query::ask(), crate::draw::B] }"), 2);
    assert_eq!(count_wrong("struct S { field: crate::debug::C }"), 1);
    assert_eq!(count_wrong("mod inner { use super::super::step::SceneStep; }"), 0);
    assert_eq!(count_wrong("/// [`crate::draw::B`]\nmod tests { use crate::draw::B; }"), 0);
}
