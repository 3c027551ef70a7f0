//! Reads a function's body into a DAG, one instruction at a time, as a client of the builder.
//!
//! An aggregate is never a node: it is the list of its scalars. A name that is used before it is
//! defined gets a placeholder of the type that the use writes out.

mod assembly;
mod atomic;
mod call;
mod constant;
mod constrained;
mod control;
mod exceptions;
mod float_class;
mod initializer;
mod instruction;
mod intrinsic;
mod locals;
mod math;
mod memory;
mod story;
mod target_intrinsic;
mod vector;

use super::attributes::FunctionFlags;
use super::lexer::{Lexer, Name};
use super::module::{Function, ModuleText};
use super::signature::parse_header;
use super::types::{Type, Types};
use crate::builder::{Builder, BuilderState, Signature, Variadics};
use crate::dag::{Block, SDValue, SelectionDAG, ValueType};
use crate::error::{Error, Result};
use crate::isa::Subtarget;
use crate::machine::Statement;
use crate::module::Subprogram;
use locals::Locals;

/// Roughly how many bytes of a function's text make one node that CSE must remember.
const TEXT_PER_SHARED_NODE: usize = 32;

/// An SSA value of the text.
#[derive(Clone, Copy)]
enum Value {
    /// The result of an instruction that has none.
    Void,
    Scalar(SDValue),
    /// Where its scalars start in `Locals::fields`, and how many there are.
    Aggregate(u32, u32),
}

/// What reading keeps from function to function.
struct Scratch<'m, 'a> {
    types: Types<'m, 'a>,
    locals: Locals<'a>,
    signature: Signature,
    arguments: Vec<SDValue>,
    incoming: Vec<(Block, Value)>,
    /// For each instruction, the first node made for it and its offset.
    places: Vec<(u32, usize)>,
    statements: Vec<Statement>,
}

/// Reads bodies and initializers, on one thread.
pub struct BodyReader<'m, 'a> {
    module: &'m ModuleText<'a>,
    scratch: Scratch<'m, 'a>,
    memory: BuilderState,
    /// The function that was read last.
    pub dag: SelectionDAG,
    pub subprogram: Option<Subprogram>,
    /// How many nodes there were when its last instruction had been read.
    read_nodes: u32,
}

/// The state of reading one body or initializer.
struct Body<'r, 'm, 'a> {
    lexer: Lexer<'a>,
    module: &'m ModuleText<'a>,
    builder: Builder<'r>,
    scratch: &'r mut Scratch<'m, 'a>,
    variadics: Option<&'r Variadics>,
    flags: FunctionFlags,
    /// The block of the text that is being read.
    block: Block,
    /// The last instruction that may be a phi, counted through the function from one.
    phi_limit: usize,
    /// How deep in a constant the reader is.
    depth: u32,
    /// Present if the function has debug information; then the number and the file of the last scope.
    last_scope: Option<Option<(u32, u32)>>,
}

impl<'m, 'a> BodyReader<'m, 'a> {
    pub fn new(module: &'m ModuleText<'a>) -> Self {
        let (locals, signature, arguments, incoming, places, statements) = Default::default();
        let scratch =
            Scratch { types: Types::new(&module.types), locals, signature, arguments, incoming, places, statements };
        Self {
            module,
            scratch,
            memory: BuilderState::default(),
            dag: SelectionDAG::default(),
            subprogram: None,
            read_nodes: 0,
        }
    }

    fn start<'r>(&'r mut self, offset: usize, subtarget: &'r Subtarget) -> Body<'r, 'm, 'a> {
        self.scratch.types.forget_since(0);
        self.scratch.locals.clear();
        self.scratch.places.clear();
        self.scratch.statements.clear();
        let builder = Builder::new(&mut self.dag, &mut self.memory, subtarget, &self.module.module);
        let lexer = Lexer::new(self.module.text, offset);
        Body {
            lexer,
            module: self.module,
            builder,
            scratch: &mut self.scratch,
            variadics: None,
            flags: FunctionFlags::default(),
            block: Block::ENTRY,
            phi_limit: 0,
            depth: 0,
            last_scope: None,
        }
    }

    /// The DAG and the inline assembly of the function that was read last.
    pub fn parts(&mut self) -> (&mut SelectionDAG, &mut Vec<Statement>) {
        (&mut self.dag, &mut self.scratch.statements)
    }

    /// Reads `function`, which has a body, into `dag`.
    pub fn read(
        &mut self,
        function: &Function<'a>,
        subtarget: &Subtarget,
        variadics: &Variadics,
        optimize: bool,
    ) -> Result<()> {
        if let Some(refusal) = &function.attributes.refusal {
            return Err(refusal.clone());
        }
        let module = self.module;
        self.subprogram = function.subprogram.and_then(|node| module.subprogram(Lexer::new(module.text, node)));
        let (is_described, mut flags) = (self.subprogram.is_some(), function.attributes.flags);
        flags.add(module.common_flags);
        let mut body = self.start(function.header, subtarget);
        (body.variadics, body.flags, body.builder.optimize) = (Some(variadics), flags, optimize);
        body.last_scope = is_described.then_some(None);
        body.builder.may_use_jump_tables = !flags.has(FunctionFlags::NO_JUMP_TABLES);
        body.builder.dag.expect_nodes(function.body.as_ref().map_or(0, |text| text.len() / TEXT_PER_SHARED_NODE));
        body.builder.dag.frame = flags.frame_facts();
        body.builder.dag.handlers.personality =
            function.personality.map(|offset| module.symbol(&mut Lexer::new(module.text, offset))).transpose()?;
        body.read_arguments(variadics).map_err(|error| error.at(function.header))?;
        if flags.has(FunctionFlags::PROTECTED)
            || flags.has(FunctionFlags::PROTECTED_IF_IT_ALLOCATES)
                && module.keywords_in(function, "alloca").next().is_some()
        {
            body.builder.protect_stack()?;
        }
        body.lexer = Lexer::new(body.module.text, function.body.as_ref().map_or(0, |text| text.start + 1));
        body.read_blocks(function)?;
        let Body { builder, scratch, .. } = body;
        let read_nodes = builder.dag.node_bound() as u32;
        let finished = builder.finish().map_err(|flaw| {
            let instruction = scratch.places.partition_point(|&(first, _)| first <= flaw.node.as_u32());
            Error::new(flaw.cause)
                .at(instruction.checked_sub(1).map_or(function.header, |index| scratch.places[index].1))
        });
        self.read_nodes = read_nodes;
        finished
    }
}

impl<'a> Body<'_, '_, 'a> {
    fn read_arguments(&mut self, variadics: &Variadics) -> Result<()> {
        let Scratch { types, locals, signature, .. } = &mut *self.scratch;
        let mut parameters = Vec::new();
        parse_header(&mut self.lexer, types, signature, |ty, name| parameters.push((ty, name)))?;
        let arguments = self.builder.arguments(signature, variadics)?;
        let mut rest = arguments.as_slice();
        for (ty, name) in parameters {
            let own = rest.split_off(..types.leaf_count(ty) as usize).unwrap_or_default();
            let (value, name) = (locals.pack(ty, own.iter().copied()), locals.name_or_next(name));
            locals.define(&name, value, &mut self.builder)?;
        }
        Ok(())
    }

    fn read_blocks(&mut self, function: &Function<'a>) -> Result<()> {
        let mut is_entry = true;
        while is_entry || !self.lexer.eat(b'}') {
            let start = self.lexer.offset;
            if self.lexer.at_word("uselistorder") {
                break;
            }
            let label = self
                .lexer
                .at_label()
                .then(|| self.lexer.bare_name().and_then(|name| self.lexer.expect(b':').map(|()| name)))
                .transpose()?;
            let name = self.scratch.locals.name_or_next(label);
            self.block = self
                .scratch
                .locals
                .define_block(&name, std::mem::take(&mut is_entry), self.builder.dag)
                .map_err(|error| error.at(start))?;
            if self.block != Block::ENTRY {
                self.builder.switch_to(self.block);
            }
            self.phi_limit = self.scratch.places.len() + 1;
            while !self.read_statement()? {}
        }
        self.scratch.locals.check_all_defined()?;
        for (name, &(label, offset)) in self.module.labels.get(&function.symbol).into_iter().flatten() {
            // What only looks like a `blockaddress`, in a string or a comment, is never used.
            match self.scratch.locals.find_block(name) {
                Some(block) => self.builder.dag[block].label = Some(label),
                None if self.module.is_code(offset) => {
                    return Err(Error::new(format!("the block `%{name}` is not defined")).at(offset));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Reads an instruction with its name and its metadata, and returns whether it ends the block.
    #[inline]
    fn read_statement(&mut self) -> Result<bool> {
        while self.lexer.peek() == b'#' {
            // A debug record.
            self.lexer.skip_token().and_then(|()| self.lexer.skip_token())?;
        }
        let start = self.lexer.offset;
        self.scratch.places.push((self.builder.dag.node_bound() as u32, start));
        let name = if self.lexer.peek() == b'%' { Some(self.lexer.name(b'%')?) } else { None };
        if name.is_some() {
            self.lexer.expect(b'=')?;
        }
        let first_order = self.builder.dag.next_order();
        let (result, ends_block) = self.read_instruction().map_err(|error| error.at(start))?;
        self.read_attachments(first_order)?;
        match (result, name) {
            (Value::Void, Some(_)) => {
                return Err(Error::new("this instruction has no value to name").at(start));
            }
            (Value::Void, None) => {}
            (value, name) => {
                let name = self.scratch.locals.name_or_next(name);
                self.scratch.locals.define(&name, value, &mut self.builder).map_err(|error| error.at(start))?;
            }
        }
        Ok(ends_block)
    }

    #[inline]
    fn read_attachments(&mut self, first_order: u32) -> Result<()> {
        while self.lexer.eat(b',') {
            if self.lexer.peek() != b'!' {
                return Err(self.lexer.expected("metadata"));
            }
            let mut name = self.lexer;
            self.lexer.skip_token()?;
            if let Some(last_scope) = &mut self.last_scope
                && name.eat(b'!')
                && name.at_word("dbg")
                && let Some(location) = self.module.location(self.lexer, last_scope)
            {
                self.builder.dag.locate(first_order, location);
            }
            self.lexer.skip_metadata()?;
        }
        Ok(())
    }

    /// Passes a comma, unless it leads to the instruction's metadata.
    #[inline]
    fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = self.lexer;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            self.lexer = ahead;
        }
        found
    }

    #[inline(always)]
    fn ty(&mut self) -> Result<Type> {
        self.scratch.types.parse(&mut self.lexer)
    }

    #[inline(always)]
    fn value_type(&mut self) -> Result<ValueType> {
        self.scratch.types.parse_value_type(&mut self.lexer)
    }

    /// A value of a type that is no aggregate.
    #[inline(always)]
    fn scalar(&mut self, ty: ValueType) -> Result<SDValue> {
        if self.lexer.peek() != b'%' {
            return self.scalar_constant(ty);
        }
        let start = self.lexer;
        if let Some(value) = self.lexer.numbered_name().and_then(|number| self.scratch.locals.numbered_scalar(number))
            && self.builder.dag[value].ty == ty
        {
            return Ok(value);
        }
        self.lexer = start;
        match self.local(Type::Value(ty))? {
            Value::Scalar(value) => Ok(value),
            _ => Err(start.expected("a scalar")),
        }
    }

    fn local(&mut self, ty: Type) -> Result<Value> {
        let (start, name) = (self.lexer.offset, self.lexer.name(b'%')?);
        if self.variadics.is_none() || self.depth > 0 {
            return Err(Error::new("a constant cannot use a local value").at(start));
        }
        self.scratch
            .locals
            .read(&name, ty, start, &self.scratch.types, &mut self.builder)
            .map_err(|error| error.at(start))
    }

    #[inline]
    fn value(&mut self, ty: Type) -> Result<Value> {
        match ty {
            Type::Value(ty) => self.scalar(ty).map(Value::Scalar),
            Type::Aggregate(_) if self.lexer.peek() == b'%' => self.local(ty),
            Type::Aggregate(_) => self.aggregate_constant(ty),
            _ => self.scratch.types.value_type(ty).map(|_| Value::Void).map_err(|error| error.at(self.lexer.offset)),
        }
    }

    #[inline(always)]
    fn typed_scalar(&mut self) -> Result<SDValue> {
        let ty = self.value_type()?;
        self.scalar(ty)
    }

    /// A value with its type, which must be `wanted`.
    #[inline]
    fn scalar_of(&mut self, wanted: ValueType) -> Result<SDValue> {
        let start = self.lexer;
        if self.value_type()? != wanted {
            return Err(start.expected(&format!("a value of type {wanted}")));
        }
        self.scalar(wanted)
    }

    fn block_name(&mut self) -> Result<Block> {
        let start = self.lexer.offset;
        let name: Name<'a> = self.lexer.name(b'%')?;
        self.scratch.locals.block(&name, start, self.builder.dag).map_err(|error| error.at(start))
    }
}
