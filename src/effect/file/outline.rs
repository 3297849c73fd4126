//! Where each value and each comment is in a text that `ron` has accepted or written, which `ron` does not tell.

use std::ops::Range;

/// A value, with its key if it has one.
#[derive(Default)]
pub(super) struct Node<'a> {
    /// The name of a field or the key of an entry, as it is written.
    pub key: Option<&'a str>,
    /// A number, a string or a name. It is empty before brackets that have no name.
    pub word: &'a str,
    /// The brackets that hold its items, and where the first of them is.
    pub brackets: Option<(char, char)>,
    pub opens_at: usize,
    pub items: Vec<Node<'a>>,
    /// Its bytes in the text, from the key on.
    pub span: Range<usize>,
}

impl Node<'_> {
    /// What a path calls the item at `index`: its key, or else that number.
    pub fn name_of(&self, index: usize) -> String {
        self.items[index].key.map_or_else(|| index.to_string(), |key| key.trim_matches('"').into())
    }

    /// The item at the end of a path, or the last one on the way that is there, with the number of steps to it.
    pub fn nearest(&self, path: &[String]) -> (&Self, usize) {
        let item = path.first().and_then(|name| {
            let has_name = |item: &&Self| item.key.is_some_and(|key| key.trim_matches('"') == name);
            let numbered = name.parse().ok().and_then(|index: usize| self.items.get(index));
            numbered.filter(|item| item.key.is_none()).or_else(|| self.items.iter().find(has_name))
        });
        item.map_or((self, 0), |item| {
            let (found, steps) = item.nearest(&path[1..]);
            (found, steps + 1)
        })
    }
}

pub(super) struct Outline<'a> {
    pub text: &'a str,
    pub root: Node<'a>,
    /// The bytes of each comment.
    pub comments: Vec<Range<usize>>,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut reader = Reader { text, at: 0, comments: Vec::new() };
        // Attributes such as `#![enable(implicit_some)]` may come first.
        while reader.eat('#') {
            reader.eat('!');
            reader.node();
        }
        let root = reader.node();
        reader.skip_space();
        Self { text, root, comments: reader.comments }
    }
}

/// The length of the comment that a text starts with, if it starts with one that ends.
pub(super) fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    let (mut depth, mut at) = (text.starts_with("/*").then_some(1)?, 2);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

/// The length of the number, name or quoted text that a text starts with.
fn word_length(text: &str) -> usize {
    let ends_word = |c: char| is_space(c) || "()[]{},:/\"'".contains(c);
    let plain = text.find(ends_word).unwrap_or(text.len());
    let (prefix, rest) = text.split_at(plain);
    let Some(quote @ (b'"' | b'\'')) = rest.bytes().next() else { return plain };
    if prefix.contains('r') {
        let closing = format!("\"{}", prefix.trim_start_matches(['b', 'r']));
        return rest[1..].find(&closing).map_or(text.len(), |at| plain + 1 + at + closing.len());
    }
    let mut is_escaped = false;
    let closing = rest.bytes().skip(1).position(|byte| {
        let closes = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    closing.map_or(text.len(), |at| plain + at + 2)
}

/// `ron` also skips the marks of text direction.
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    comments: Vec<Range<usize>>,
}

impl<'a> Reader<'a> {
    /// Moves past spaces and comments, and gives the text that follows.
    fn skip_space(&mut self) -> &'a str {
        loop {
            let rest = self.text[self.at..].trim_start_matches(is_space);
            self.at = self.text.len() - rest.len();
            let Some(length) = comment_length(rest) else { return rest };
            self.comments.push(self.at..self.at + length);
            self.at += length;
        }
    }

    fn eat(&mut self, mark: char) -> bool {
        let is_there = self.skip_space().starts_with(mark);
        self.at += usize::from(is_there);
        is_there
    }

    /// The next word, and where it ends.
    fn word(&mut self) -> (&'a str, usize) {
        let rest = self.skip_space();
        let length = word_length(rest);
        self.at += length;
        (&rest[..length], self.at)
    }

    fn node(&mut self) -> Node<'a> {
        let mut node = Node::default();
        (node.word, node.span.end) = self.word();
        node.span.start = node.span.end - node.word.len();
        if self.eat(':') {
            node.key = Some(node.word);
            (node.word, node.span.end) = self.word();
        }
        let all = [('(', ')'), ('[', ']'), ('{', '}')];
        node.brackets = all.into_iter().find(|&(opening, _)| self.eat(opening));
        if let Some((_, closing)) = node.brackets {
            node.opens_at = self.at - 1;
            while !self.eat(closing) {
                node.items.push(self.node());
                if !self.eat(',') {
                    self.eat(closing);
                    break;
                }
            }
            node.span.end = self.at;
        }
        node
    }
}
