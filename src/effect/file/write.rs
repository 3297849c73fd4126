//! From a file to its text. `ron` writes the values, and this lays them out among the comments.

use std::collections::BTreeMap;

use super::{
    Comments, EffectFile, comments,
    outline::{Node, Outline},
    ron_options,
};

/// A list that would make a longer line has an item on each line.
const MAX_WIDTH: usize = 120;
const INDENT: &str = "    ";

impl EffectFile {
    /// The text of a `.motes.ron` file, with its comments and one field on each line.
    ///
    /// It writes bad values too. [`check`](Self::check) says whether the text will load.
    pub fn to_ron(&self) -> String {
        // Without a limit, nothing that a file can hold makes `ron` fail.
        let compact = ron_options().without_recursion_limit().to_string(self).unwrap_or_default();
        let root = Outline::of(&compact).root;
        let mut writer =
            Writer { comments: comments::distribute(&self.comments, &root), text: String::new() };
        let own = writer.comments_of(&root);
        writer.lines(&own.before, 0);
        writer.value(&root, 0);
        writer.text.push('\n');
        writer.lines(&own.after, 0);
        writer.text
    }
}

struct Writer {
    comments: BTreeMap<usize, Comments>,
    text: String,
}

impl Writer {
    fn comments_of(&self, node: &Node) -> Comments {
        self.comments.get(&node.span.start).cloned().unwrap_or_default()
    }

    fn lines(&mut self, lines: &[String], depth: usize) {
        lines.iter().for_each(|line| self.text += &format!("{}{line}\n", INDENT.repeat(depth)));
    }

    /// Whether there is a comment or a field of an effect within its brackets.
    fn needs_lines(&self, node: &Node) -> bool {
        let item_needs_them =
            |item: &Node| self.comments.contains_key(&item.span.start) || self.needs_lines(item);
        (is_effect(node) && !node.items.is_empty())
            || self.comments.get(&node.span.start).is_some_and(|own| !own.last.is_empty())
            || node.items.iter().any(item_needs_them)
    }

    fn value(&mut self, node: &Node, depth: usize) {
        let Some((opening, closing)) = node.brackets else {
            return self.text += &head(node);
        };
        if !self.needs_lines(node) {
            let line = one_line(node);
            if opening == '(' || depth * INDENT.len() + line.len() < MAX_WIDTH {
                return self.text += &line;
            }
        }
        self.text += &format!("{}{opening}\n", head(node));
        for (index, item) in node.items.iter().enumerate() {
            if depth == 0 && index > 0 && section(item) != section(&node.items[index - 1]) {
                self.text.push('\n');
            }
            let own = self.comments_of(item);
            self.lines(&own.before, depth + 1);
            self.text += &INDENT.repeat(depth + 1);
            self.value(item, depth + 1);
            self.text.push(',');
            // After a `//`, the start of a comment of several lines would be hidden, and its other lines would not.
            let (lines, blocks): (Vec<_>, Vec<_>) =
                own.after.iter().partition(|comment| comment.starts_with("//"));
            blocks.iter().chain(&lines).for_each(|comment| self.text += &format!(" {comment}"));
            self.text.push('\n');
        }
        self.lines(&self.comments_of(node).last, depth + 1);
        self.text += &format!("{}{closing}", INDENT.repeat(depth));
    }
}

fn is_effect(node: &Node) -> bool {
    node.span.start == 0 || (node.key == Some("effect") && node.brackets.is_some())
}

/// Blank lines part the fields for birth, for motion and for the look.
fn section(field: &Node) -> usize {
    let position = |name| EffectFile::FIELDS.iter().position(|&field| Some(field) == name);
    ["gravity", "body"]
        .iter()
        .filter(|&&first| position(field.key) >= position(Some(first)))
        .count()
}

/// All that comes before the brackets, as a person would write it.
fn head(node: &Node) -> String {
    let word = match (node.key, node.word.parse::<u32>()) {
        _ if is_effect(node) => "Effect".into(),
        (Some("layers"), Ok(mask)) => format!("{mask:#b}"),
        _ => node.word.strip_suffix(".0").unwrap_or(node.word).into(),
    };
    node.key.map_or_else(|| word.clone(), |key| format!("{key}: {word}"))
}

fn one_line(node: &Node) -> String {
    let Some((opening, closing)) = node.brackets else { return head(node) };
    let items: Vec<_> = node.items.iter().map(one_line).collect();
    format!("{}{opening}{}{closing}", head(node), items.join(", "))
}
