//! The state of a function that is being built, and its start and end.

use std::path::Path;

use cranelift_entity::SecondaryMap;

use super::closure::Captures;
use super::control::BlockState;
use super::{Context, Module, Symbol, Value};
use crate::abi::{CType, Parts, Signature};
use crate::builder::{Builder, BuilderState};
use crate::dag::{self, SDValue, SelectionDAG};
use crate::error::{Error, Result, bail};
use crate::module::{self, Location, Subprogram, SymbolId};

/// DWARF's number for C99, which makes a debugger expect the least.
const LANGUAGE: u16 = 0xc;

pub(super) struct Frame {
    pub dag: SelectionDAG,
    pub state: BuilderState,
    pub stamp: u32,
    pub symbol: SymbolId,
    pub signature: Signature,
    pub arguments: Parts,
    pub blocks: SecondaryMap<dag::Block, BlockState>,
    /// The current block has no terminator yet.
    pub is_open: bool,
    /// The regions that have been entered and not left, each with a number of its own.
    pub regions: Vec<(u32, Box<str>)>,
    /// Present in a closure, whose maker has the frame below.
    pub captures: Option<Captures>,
    pub subprogram: Option<Subprogram>,
    pub location: Location,
}

/// Builds the body of one function, block by block. It starts in the entry block.
///
/// Operations mean what LLVM's of the same name mean: integers wrap and have no sign of their own, a pointer is an
/// `i64`, division by zero is undefined, and so is the result of a shift by the width or more. Wherever an
/// operand is `impl Into<Operand>`, a [`Value`], a [`Variable`](crate::Variable), a [`Symbol`] or a plain number will do.
/// A call that does not fit its operands returns an error that names it and their types.
pub struct FunctionBuilder<'a> {
    pub(super) context: &'a mut Context,
    pub(super) depth: usize,
}

/// A file of the user's source, from [`Module::source_file`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceFile {
    module: u32,
    index: u32,
}

impl Frame {
    pub fn start(
        context: &mut Context,
        depth: usize,
        symbol: SymbolId,
        signature: Signature,
    ) -> Result<FunctionBuilder<'_>> {
        if context.frames.len() == depth {
            let (dag, state, arguments, blocks, regions, location) = Default::default();
            let signature = Signature::new(&[], CType::VOID);
            let (stamp, is_open, captures, subprogram) = (0, true, None, None);
            context.frames.push(Frame {
                dag,
                state,
                stamp,
                symbol,
                signature,
                arguments,
                blocks,
                is_open,
                regions,
                captures,
                subprogram,
                location,
            });
        }
        context.pipeline.statistics.resume();
        let (stamp, frame) = (context.new_stamp(), &mut context.frames[depth]);
        frame.blocks.clear();
        frame.regions.clear();
        (frame.stamp, frame.symbol, frame.signature, frame.is_open) = (stamp, symbol, signature, true);
        (frame.captures, frame.subprogram, frame.location) = Default::default();
        let mut builder = Builder::new(&mut frame.dag, &mut frame.state, &context.subtarget, &context.module);
        frame.arguments = builder.c_arguments(&frame.signature, &context.target.variadics)?;
        Ok(FunctionBuilder { context, depth })
    }
}

impl Context {
    #[inline]
    pub(super) fn builder(&mut self, depth: usize) -> Builder<'_> {
        let frame = &mut self.frames[depth];
        let mut builder = Builder::reopen(&mut frame.dag, &mut frame.state, &self.subtarget, &self.module);
        builder.optimize = self.options.optimize;
        builder
    }
}

impl Module<'_> {
    /// Names a file for [`FunctionBuilder::locate`].
    pub fn source_file(&mut self, path: impl AsRef<Path>) -> Result<SourceFile> {
        let name = path.as_ref().as_os_str().as_encoded_bytes();
        if name.is_empty() || name.contains(&0) {
            bail!("{:?} cannot be the name of a source file", path.as_ref());
        }
        let files = &mut self.context.module.source_files;
        let index = files.iter().position(|file| file.name == name).unwrap_or_else(|| {
            files.push(module::SourceFile { directory: Vec::new(), name: name.to_vec() });
            files.len() - 1
        });
        Ok(SourceFile { module: self.context.stamp, index: index as u32 })
    }
}

impl FunctionBuilder<'_> {
    #[inline]
    pub(super) fn frame(&self) -> &Frame {
        &self.context.frames[self.depth]
    }

    #[inline]
    pub(super) fn frame_mut(&mut self) -> &mut Frame {
        &mut self.context.frames[self.depth]
    }

    #[inline]
    pub(super) fn dag(&mut self) -> &mut SelectionDAG {
        &mut self.frame_mut().dag
    }

    #[inline]
    pub(super) fn builder(&mut self) -> Builder<'_> {
        self.context.builder(self.depth)
    }

    /// Every operation that makes nodes starts with this, or by taking an operand.
    #[inline]
    pub(super) fn check_open(&self, operation: &str) -> Result<()> {
        if !self.frame().is_open {
            bail!("`{operation}` comes after the end of its block; switch to another first");
        }
        Ok(())
    }

    #[inline]
    pub(super) fn value(&self, node: SDValue) -> Value {
        Value { function: self.frame().stamp, node, ty: self.frame().dag.ty(node) }
    }

    /// The module, to declare or define more in it meanwhile.
    pub fn module(&mut self) -> Module<'_> {
        Module { context: self.context, depth: self.depth + 1 }
    }

    /// The function that is being built, for it to call itself.
    pub fn this(&self) -> Symbol {
        Symbol { module: self.context.stamp, id: self.frame().symbol }
    }

    /// An argument, counted from zero. For an aggregate it is the address of the function's own copy.
    pub fn argument(&self, index: usize) -> Result<Value> {
        match self.frame().arguments.get(index) {
            Some(&node) => Ok(self.value(node)),
            None => bail!("`argument` {index} is asked of a function that has {}", self.frame().arguments.len()),
        }
    }

    /// Says where in the source the following operations come from. Lines and columns count from one. An object then has
    /// DWARF line tables, and the first place that is given is that of the function.
    pub fn locate(&mut self, file: SourceFile, line: u32, column: u32) -> Result<()> {
        if file.module != self.context.stamp {
            bail!("`locate` got a source file of another module");
        }
        self.set_location(Location { file: file.index, line, column });
        Ok(())
    }

    pub(super) fn set_location(&mut self, location: Location) {
        let frame = &mut self.context.frames[self.depth];
        let name = &self.context.module.symbols[frame.symbol].name;
        frame.subprogram.get_or_insert_with(|| Subprogram {
            name: name.to_vec(),
            location,
            unit_file: location.file,
            language: LANGUAGE,
        });
        frame.location = location;
        frame.dag.locate(frame.dag.next_order(), location);
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.builder().finish().map_err(|flaw| {
            let dag = &self.frame().dag;
            let line = Some(dag.location_of(flaw.node).line)
                .filter(|&line| line != 0)
                .map(|line| format!(", on line {line}"))
                .unwrap_or_default();
            Error::new(format!("{}, at `{}` in {}{line}", flaw.cause, dag.node_text(flaw.node), dag[flaw.node].block))
        })
    }
}
