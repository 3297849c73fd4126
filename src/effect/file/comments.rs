//! Keeping a file's comments, by the paths of the values that they belong to.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};

use super::outline::{Node, Outline, comment_length};

/// The comments of one field or item, each with its `//` or `/* */`. Text that lacks those is written with `//`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comments {
    /// Those on the lines above it.
    pub before: Vec<String>,
    /// Those that follow it on its line.
    pub after: Vec<String>,
    /// Those within its brackets, below all its items.
    pub last: Vec<String>,
}

type ByPath = BTreeMap<Vec<String>, Comments>;

/// Gives each comment of a text to a value.
pub(super) fn collect(outline: &Outline) -> ByPath {
    let mut all = ByPath::new();
    for bytes in &outline.comments {
        let mut path = Vec::new();
        let list = place(outline.text, bytes, &outline.root, &mut path);
        list(all.entry(path).or_default()).push(outline.text[bytes.clone()].trim_end().into());
    }
    all
}

/// Extends `path` from `node` to the value that a comment belongs to, and says which of its lists that goes into.
fn place(
    text: &str,
    comment: &Range<usize>,
    node: &Node,
    path: &mut Vec<String>,
) -> fn(&mut Comments) -> &mut Vec<String> {
    if comment.start >= node.span.end {
        return |comments| &mut comments.after;
    }
    if node.brackets.is_none() || comment.start < node.opens_at {
        return |comments| &mut comments.before;
    }
    let next = node.items.partition_point(|item| item.span.end <= comment.start);
    let is_beside_next = node.items.get(next).is_some_and(|item| {
        let between = text.get(comment.end..item.span.start);
        between.is_none_or(|between| between.bytes().all(|byte| byte == b' '))
    });
    let starts_line = text[..comment.start].trim_end_matches([' ', '\t']).ends_with('\n');
    let index = if next > 0 && !starts_line && !is_beside_next { next - 1 } else { next };
    let Some(item) = node.items.get(index) else { return |comments| &mut comments.last };
    path.push(node.name_of(index));
    place(text, comment, item, path)
}

/// The comments of each node, by where that starts. Those of a value that is gone move to what it was in.
pub(super) fn distribute(all: &ByPath, root: &Node) -> BTreeMap<usize, Comments> {
    let mut placed = BTreeMap::<usize, Comments>::new();
    for (path, comments) in all {
        let (node, steps) = root.nearest(path);
        let target = placed.entry(node.span.start).or_default();
        let [before, after, last] = [&comments.before, &comments.after, &comments.last]
            .map(|list| list.iter().flat_map(|text| well_formed(text)));
        let inside = if node.brackets.is_some() { &mut target.last } else { &mut target.before };
        if steps < path.len() {
            inside.extend(before.chain(last).chain(after));
        } else {
            inside.extend(last);
            target.before.extend(before);
            target.after.extend(after);
        }
    }
    placed
}

/// The text itself if it is one comment, or else a comment for each of its lines.
fn well_formed(text: &str) -> Vec<String> {
    if comment_length(text) == Some(text.len()) {
        return vec![text.into()];
    }
    let marked =
        |line: &str| if line.starts_with("//") { line.into() } else { format!("// {line}") };
    text.lines().map(marked).collect()
}
