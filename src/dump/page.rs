//! One function's story as a web page: a column for its input and for each stage, and one for the rewrites.
//!
//! Everything that can be clicked names the origins (see `dag::trace`) that it stands for: a line in `data-defines`, and
//! a value in `data-value`. A value that is gone from a later column is followed there through `heirs`: to what
//! replaced it, or else to the users that it was folded into. `page.js` does the marking.

use std::collections::BTreeMap;
use std::fmt::Write;

use hashbrown::HashMap;

use super::{Dump, Stage, Subject, machine};
use crate::dag::{NodeId, Rewrite, SDValue, SelectionDAG, Trace, ValueType};
use crate::isa::Reg;
use crate::machine::MachineFunction;
use crate::module::Module;

/// A line of what a function was built from.
#[derive(Default)]
pub struct InputLine {
    /// Its text in pieces, with the node that a piece names.
    pub pieces: Vec<(String, Option<NodeId>)>,
    /// The nodes that were built for it.
    pub nodes: Vec<NodeId>,
}

pub struct Page {
    title: String,
    /// Each column's name and lines.
    columns: Vec<(&'static str, String)>,
    rewrites: String,
    shown_rewrites: usize,
    heirs: BTreeMap<u32, Vec<u32>>,
}

/// Users' text as text, in an element or an attribute.
fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&text.replace(|letter: char| letter.is_control() && letter != '\n', " "))
        .into_owned()
}

fn line(origins: impl IntoIterator<Item = u32>, html: &str) -> String {
    let origins: Vec<String> =
        origins.into_iter().filter(|&origin| origin != 0).map(|origin| origin.to_string()).collect();
    if origins.is_empty() {
        format!("<p>{html}</p>")
    } else {
        format!("<p data-defines=\"{}\">{html}</p>", origins.join(" "))
    }
}

fn value(origin: u32, text: &str) -> String {
    format!("<b data-value=\"{origin}\">{}</b>", escape(text))
}

/// A traced DAG, with the module that names its symbols.
struct Nodes<'a>(&'a SelectionDAG, &'a Trace, &'a Module);

impl Nodes<'_> {
    fn origin(&self, node: NodeId) -> u32 {
        self.1.origin(node).as_u32()
    }

    fn operand(&self, operand: SDValue) -> String {
        match self.0[operand].is_leaf() {
            true => format!("<i>{}</i>", escape(&self.0.leaf_text(operand, Some(self.2)))),
            false => value(self.origin(operand.node()), &format!("{operand:?}")),
        }
    }

    fn node(&self, node: NodeId) -> String {
        let operands: Vec<String> = self.0.operands(node).iter().map(|&operand| self.operand(operand)).collect();
        self.operand(node.value()) + &escape(&self.0.operation_text(node, Some(self.2))) + &operands.join(", ")
    }

    fn column(&self) -> String {
        let (dag, mut html) = (self.0, String::new());
        for &block in dag.blocks() {
            let targets: String = dag[block].successors.iter().map(|edge| format!(" → {}", edge.target)).collect();
            _ = write!(html, "<h3>{block}{targets}</h3>");
            html.extend(dag.nodes_of(block).map(|node| line([self.origin(node)], &self.node(node))));
        }
        html
    }

    fn rewrite(&self, Rewrite { rule, root, made, replacement }: &Rewrite) -> String {
        let place = if rule.file.is_empty() { String::new() } else { format!("{}:{}", rule.file, rule.line) };
        let (name, place, text) = (escape(&rule.name), escape(&place), escape(rule.text));
        let mut html =
            format!("<em>{name}</em> <cite>{place}</cite><code>{text}</code><del>{}</del>", self.node(*root));
        let made = made.clone().map(|number| NodeId::from_u32(number as u32)).filter(|&node| !self.0[node].is_leaf());
        html.extend(made.map(|node| format!("<ins>{}</ins>", self.node(node))));
        html.extend(replacement.map(|replacement| format!("<span>⇒ {}</span>", self.operand(replacement))));
        line([self.origin(*root)], &html)
    }
}

fn machine_column(dump: &Dump<'_>, function: &MachineFunction) -> String {
    let blocks: Vec<_> = function.blocks.iter().map(|block| machine::lines(dump, function, block)).collect();
    let origins: HashMap<String, u32> = blocks
        .iter()
        .flatten()
        .filter_map(|line| line.result.map(|reg: Reg| (format!("{reg:?}"), line.origin)))
        .collect();
    // A virtual register is a `%` and its name.
    let after_percent = |piece: &str| {
        let (name, rest) = piece.split_at(piece.find(|letter: char| !letter.is_alphanumeric()).unwrap_or(piece.len()));
        let name = origins
            .get(name)
            .filter(|origin| **origin != 0)
            .map_or_else(|| format!("%{}", escape(name)), |&origin| value(origin, &format!("%{name}")));
        name + &escape(rest)
    };
    let mut html = String::new();
    for (number, lines) in blocks.iter().enumerate() {
        let targets: String =
            function.blocks[number].successors.iter().map(|edge| format!(" → b{}", edge.block)).collect();
        _ = write!(html, "<h3>b{number}{targets}</h3>");
        for each in lines {
            let mut pieces = each.text.split('%');
            let text: String = pieces.next().map(escape).into_iter().chain(pieces.map(after_percent)).collect();
            html += &line([each.origin], &text);
        }
    }
    html
}

impl Page {
    pub fn new(title: &str, input: &[InputLine]) -> Self {
        let input_line = |each: &InputLine| {
            let piece = |(text, node): &(String, Option<NodeId>)| {
                node.map_or_else(|| escape(text), |node| value(node.as_u32(), text))
            };
            line(each.nodes.iter().map(|node| node.as_u32()), &each.pieces.iter().map(piece).collect::<String>())
        };
        let columns =
            (!input.is_empty()).then(|| ("input", input.iter().map(input_line).collect())).into_iter().collect();
        Self { title: escape(title), columns, rewrites: String::new(), shown_rewrites: 0, heirs: BTreeMap::new() }
    }

    pub fn add(&mut self, dump: &Dump<'_>) {
        let html = match dump.subject {
            Subject::Dag(dag) => dag
                .trace
                .as_deref()
                .map(|trace| self.add_dag(dump.stage, &Nodes(dag, trace, dump.context.module)))
                .unwrap_or_default(),
            Subject::Machine(function) => machine_column(dump, function),
            Subject::Code(function, code) => {
                machine::listing(dump, function, code).map(|(text, origin)| line([origin], &escape(&text))).collect()
            }
        };
        self.columns.push((dump.stage.name(), html));
    }

    fn add_dag(&mut self, stage: Stage, nodes: &Nodes<'_>) -> String {
        let Nodes(dag, trace, _) = *nodes;
        let new = &trace.rewrites[std::mem::replace(&mut self.shown_rewrites, trace.rewrites.len())..];
        self.rewrites.extend(new.first().map(|_| format!("<h3>{}</h3>", stage.name())));
        self.rewrites.extend(new.iter().map(|rewrite| nodes.rewrite(rewrite)));

        let mut heirs = BTreeMap::<u32, Vec<u32>>::new();
        let replacements = trace.replacements.iter().copied().filter(|&(_, new)| !dag[new].is_leaf());
        let listed = dag.blocks().iter().flat_map(|&block| dag.nodes_of(block));
        let values = listed.filter(|&node| dag[node].ty != ValueType::CHAIN);
        let uses = values.flat_map(|node| dag.users(node.value()).map(move |(user, _)| (node, user)));
        for (from, to) in replacements.chain(uses).map(|(from, to)| (nodes.origin(from), nodes.origin(to))) {
            if from != to {
                heirs.entry(from).or_default().push(to);
            }
        }
        self.heirs.extend(heirs);
        nodes.column()
    }

    pub fn html(mut self) -> String {
        let rewrites = if self.rewrites.is_empty() { "<p>No rule fired.</p>".to_owned() } else { self.rewrites };
        self.columns.push(("rewrites", rewrites));
        let mut sections = String::new();
        for (index, (name, lines)) in self.columns.iter().enumerate() {
            let is_same = index > 0 && self.columns[index - 1].1 == *lines;
            let (class, remark) = if is_same { (" class=\"folded\"", " (unchanged)") } else { ("", "") };
            _ = writeln!(
                sections,
                "<section id=\"{name}\"{class}><h2><button>{name}{remark}</button></h2><div>{lines}</div></section>"
            );
        }
        let heirs: Vec<String> = self.heirs.iter().map(|(from, to)| format!("{from}:{to:?}")).collect();
        let hint = "Click a value or a line to follow it. Click a column's name to fold it.";
        let script = format!("const heirs = {{{}}};\n{}", heirs.join(","), include_str!("page.js"));
        document(
            &self.title,
            &format!(
                "<header><h1>{}</h1>{hint}</header>\n<main>\n{sections}</main>\n<script>\n{script}</script>",
                self.title
            ),
        )
    }

    /// A page that leads to others: the name of each one's function, and of its file.
    pub fn index<'a>(title: &str, pages: impl Iterator<Item = (&'a str, &'a str)>) -> String {
        let link = |(name, file): (&str, &str)| {
            let address: String = file.bytes().map(|byte| format!("%{byte:02x}")).collect();
            format!("<li><a href=\"{address}\">{}</a></li>\n", escape(name))
        };
        let title = escape(title);
        document(
            &title,
            &format!("<header><h1>{title}</h1></header>\n<ul>\n{}</ul>", pages.map(link).collect::<String>()),
        )
    }
}

fn document(title: &str, body: &str) -> String {
    let style = include_str!("page.css");
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{title}</title>\n<style>\n{style}</style>\n{body}\n</html>\n"
    )
}
