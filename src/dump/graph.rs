//! Writes Graphviz source. Every label is an HTML table, in which users' text is escaped as text.

use std::fmt::{Display, Write};

#[derive(Clone, Copy)]
pub enum EdgeKind {
    Data,
    Chain,
    /// Data for a phi, which may run against the flow.
    Incoming,
    Control,
}

/// One node: operand ports above, result ports below.
pub struct Card<'a> {
    pub id: &'a dyn Display,
    pub title: &'a str,
    /// What to show in each port.
    pub operands: &'a [String],
    pub results: &'a [String],
    pub colour: &'static str,
}

pub struct Graph(String);

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        match letter {
            // Graphviz reads `\N` and its like even in HTML.
            '\\' => escaped.push_str("\\\\"),
            '<' | '>' | '&' | '"' | '[' | ']' => _ = write!(escaped, "&#{};", u32::from(letter)),
            _ if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') => {
                escaped.push(char::REPLACEMENT_CHARACTER)
            }
            _ => escaped.push(letter),
        }
    }
    escaped
}

impl Graph {
    pub fn new(title: &str) -> Self {
        Self(format!(
            "digraph {{\n  label=<{}>; labelloc=t; fontname=\"sans-serif\"; compound=true; newrank=true; ranksep=0.35;\n  \
             node [shape=plain, fontname=\"monospace\", fontsize=11];\n  edge [arrowsize=0.6];\n",
            escape(title)
        ))
    }

    pub fn open_block(&mut self, number: u32, title: &str) {
        _ = writeln!(
            self.0,
            "  subgraph cluster_{number} {{\n    label=<{}>; labeljust=l; style=rounded; color=gray50;",
            escape(title)
        );
    }

    pub fn close_block(&mut self) {
        self.0.push_str("  }\n");
    }

    pub fn card(&mut self, card: &Card<'_>) {
        let ports = |prefix: char, labels: &[String]| {
            let cells: String = labels
                .iter()
                .enumerate()
                .map(|(index, label)| format!("<td port=\"{prefix}{index}\">{}</td>", escape(label)))
                .collect();
            if labels.is_empty() {
                cells
            } else {
                format!(
                    "<tr><td cellpadding=\"0\" border=\"0\"><table border=\"0\" cellborder=\"1\" cellspacing=\"0\"><tr>{cells}</tr></table></td></tr>"
                )
            }
        };
        let (operands, results, title) = (ports('o', card.operands), ports('r', card.results), escape(card.title));
        _ = writeln!(
            self.0,
            "    {} [label=<<table border=\"0\" cellborder=\"1\" cellspacing=\"0\" bgcolor=\"{}\">{operands}<tr><td><b>{title}</b></td></tr>{results}</table>>];",
            card.id, card.colour
        );
    }

    /// Values flow down the page, from a result's port to an operand's.
    pub fn edge(&mut self, from: impl Display, to: impl Display, kind: EdgeKind) {
        let style = match kind {
            EdgeKind::Data => "",
            EdgeKind::Chain => " [color=blue, style=dashed]",
            EdgeKind::Incoming => " [color=darkgreen, constraint=false]",
            EdgeKind::Control => " [color=gray50, penwidth=2.5]",
        };
        _ = writeln!(self.0, "  {from} -> {to}{style};");
    }

    pub fn finish(self) -> String {
        self.0 + "}\n"
    }
}
