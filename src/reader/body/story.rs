//! The text of the function that was read last, tied to its nodes, for the page that tells its story.

use super::BodyReader;
use crate::dag::NodeId;
use crate::reader::lexer::Lexer;
use crate::reader::module::Function;

/// Pieces of text, with the node that a piece names; and the nodes that were built for the line.
pub type TiedLine = (Vec<(String, Option<NodeId>)>, Vec<NodeId>);

impl<'a> BodyReader<'_, 'a> {
    pub fn tied_lines(&mut self, function: &Function<'a>) -> Vec<TiedLine> {
        let (text, end) = (self.module.text, function.body.as_ref().map_or(function.header, |body| body.end));
        let mut start = memchr::memrchr(b'\n', &text[..function.header]).map_or(0, |newline| newline + 1);
        let mut lines = Vec::new();
        for line in text[start..end].split_inclusive(|&byte| byte == b'\n') {
            let range = start..start + line.trim_ascii_end().len();
            lines.push((self.pieces(range.start, range.end), self.nodes_from(range)));
            start += line.len();
        }
        lines
    }

    fn nodes_from(&self, range: std::ops::Range<usize>) -> Vec<NodeId> {
        let places = &self.scratch.places;
        let first_node = |offset: usize| {
            places.get(places.partition_point(|place| place.1 < offset)).map_or(self.read_nodes, |place| place.0)
        };
        let nodes = (first_node(range.start)..first_node(range.end)).map(NodeId::from_u32);
        nodes.filter(|&node| !self.dag[node].is_leaf() && self.dag[node].order > 0).collect()
    }

    fn pieces(&mut self, mut done: usize, end: usize) -> Vec<(String, Option<NodeId>)> {
        let (text, mut pieces) = (self.module.text, Vec::new());
        let shown = |from: usize, to: usize| String::from_utf8_lossy(&text[from..to]).into_owned();
        let mut lexer = Lexer::new(&text[..end], done);
        while !lexer.at_end() {
            let (start, mut ahead) = (lexer.offset, lexer);
            let name = (lexer.peek() == b'%').then(|| ahead.name(b'%').ok()).flatten();
            let value = name.as_ref().and_then(|name| self.scratch.locals.first_scalar(name));
            if let Some(value) = value.filter(|&value| !self.dag[value].is_leaf()) {
                let name_end = ahead.offset.min(end)
                    - text[start..ahead.offset.min(end)]
                        .iter()
                        .rev()
                        .take_while(|byte| byte.is_ascii_whitespace())
                        .count();
                pieces.extend([(shown(done, start), None), (shown(start, name_end), Some(value.node()))]);
                done = name_end;
            }
            match lexer.peek() {
                _ if name.is_some() => lexer = ahead,
                b'"' if ahead.string().is_ok() => lexer = ahead,
                _ => lexer.advance(1),
            }
        }
        pieces.push((shown(done, end), None));
        pieces
    }
}
