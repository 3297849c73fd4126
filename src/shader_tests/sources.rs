//! The entry points and shader defs that the WGSL files of this crate have.

use std::path::{Path, PathBuf};

pub(super) struct Source {
    /// The file's path from the root of the package.
    pub path: PathBuf,
    pub entry_points: Vec<String>,
    /// The shader defs that its conditionals name.
    pub defs: Vec<String>,
}

impl Source {
    fn read(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.lines().map(|line| line.split("//").next().unwrap());
        let words: Vec<_> = lines.flat_map(|line| line.split([' ', '('])).collect();
        let following = |at: usize, word: &str| {
            words[at..].iter().skip_while(|other| **other != word).nth(1).unwrap().to_string()
        };
        let mut entry_points = Vec::new();
        let mut defs = Vec::new();
        for (at, &word) in words.iter().enumerate() {
            match word {
                "@compute" | "@vertex" | "@fragment" => entry_points.push(following(at, "fn")),
                "#ifdef" | "#ifndef" | "#if" | "ifdef" | "ifndef" => defs.push(following(at, word)),
                _ => {}
            }
        }
        Self { path, entry_points, defs }
    }

    /// Whether this is the file of an `EmbeddedShader`'s path, which is the path of a Rust module beside the file,
    /// and then the file's name.
    pub fn is(&self, shader: &str) -> bool {
        let path = PathBuf::from(shader.replace("bevy_motes", "src").replace("::", "/"));
        let mut folders = path.ancestors().skip(1).take(2);
        let folder = folders.find(|folder| folder.is_dir());
        folder.zip(path.file_name()).is_some_and(|(folder, name)| folder.join(name) == self.path)
    }
}

fn find(folder: &Path, found: &mut Vec<Source>) {
    for entry in folder.read_dir().unwrap() {
        match entry.unwrap().path() {
            path if path.is_dir() => find(&path, found),
            path if path.extension() == Some("wgsl".as_ref()) => found.push(Source::read(path)),
            _ => {}
        }
    }
}

pub(super) fn all() -> Vec<Source> {
    let mut found = Vec::new();
    find("src".as_ref(), &mut found);
    assert!(found.len() > 50);
    found
}
