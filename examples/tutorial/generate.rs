//! Turns Tally's syntax tree into a seldag module. `docs/tutorial.md` walks through it.

use std::collections::HashMap;

use seldag::{
    CType, Error, FunctionBuilder, IntCond, Linkage, Module, Result, Signature, SourceFile, Symbol, Value, ValueType,
    Variable,
};

use crate::syntax::{Block, Expr, Function, Item, Statement};

const INT: ValueType = ValueType::I64;

/// The name of a struct, or nothing for an integer.
type Type<'a> = Option<&'a str>;

#[derive(Clone, Copy)]
enum Local<'a> {
    Integer(Variable),
    /// Its address, and its type.
    Struct(Value, &'a str),
}

type Scope<'a> = HashMap<&'a str, Local<'a>>;

struct Generator<'a> {
    structs: HashMap<&'a str, (CType, &'a [String])>,
    functions: HashMap<&'a str, (Symbol, &'a Function)>,
    file: SourceFile,
}

fn fail<T>(message: String) -> Result<T> {
    Err(Error::new(message))
}

pub fn generate(module: &mut Module<'_>, items: &[Item], path: &str) -> Result<()> {
    let mut generator =
        Generator { structs: HashMap::new(), functions: HashMap::new(), file: module.source_file(path)? };
    // Everything is declared first, so that a function can call a later one.
    for item in items {
        match item {
            Item::Struct { name, fields } => {
                let layout = CType::structure(&vec![CType::I64; fields.len()]);
                generator.structs.insert(name, (layout, fields));
            }
            Item::Function(function) => {
                let parameters = function.parameters.iter().map(|(_, ty)| generator.c_type(ty.as_deref()));
                let signature = Signature::new(
                    &parameters.collect::<Result<Vec<_>>>()?,
                    generator.c_type(function.result.as_deref())?,
                );
                let linkage = if function.name == "main" { Linkage::Export } else { Linkage::Local };
                let symbol = module.declare_function(&function.name, linkage, &signature)?;
                generator.functions.insert(&function.name, (symbol, function));
            }
        }
    }
    items.iter().try_for_each(|item| match item {
        Item::Function(function) => {
            module.define(generator.functions[&*function.name].0, |f| generator.body(f, function))
        }
        Item::Struct { .. } => Ok(()),
    })
}

impl<'a> Generator<'a> {
    fn c_type(&self, ty: Type<'_>) -> Result<CType> {
        let Some(name) = ty else { return Ok(CType::I64) };
        self.structs
            .get(name)
            .map_or_else(|| fail(format!("no struct is named `{name}`")), |(layout, _)| Ok(layout.clone()))
    }

    fn body(&self, f: &mut FunctionBuilder<'_>, function: &'a Function) -> Result<()> {
        f.locate(self.file, function.line, 1)?;
        let mut scope = Scope::new();
        for (index, (name, ty)) in function.parameters.iter().enumerate() {
            scope.insert(name, self.local(f, (f.argument(index)?, ty.as_deref()))?);
        }
        self.block(f, &function.body, &scope, function.result.as_deref())?;
        match (f.is_open(), &function.result) {
            (false, _) => Ok(()),
            (true, None) => f.ret(0),
            (true, Some(_)) => f.trap(),
        }
    }

    /// An integer lives in a variable, and a struct in a stack slot.
    fn local(&self, f: &mut FunctionBuilder<'_>, (value, ty): (Value, Type<'a>)) -> Result<Local<'a>> {
        let Some(name) = ty else { return f.variable(INT, value).map(Local::Integer) };
        let layout = self.c_type(ty)?;
        let slot = f.stack_slot(&layout)?;
        f.copy_memory(slot, value, layout.size()).map(|()| Local::Struct(slot, name))
    }

    fn block(&self, f: &mut FunctionBuilder<'_>, block: &'a Block, outer: &Scope<'a>, result: Type<'a>) -> Result<()> {
        let mut scope = outer.clone();
        for (line, statement) in block {
            if !f.is_open() {
                return fail(format!("line {line} comes after a `return`"));
            }
            f.locate(self.file, *line, 1)?;
            match statement {
                Statement::Let(name, initial) => {
                    let value = self.expression(f, initial, &scope)?;
                    scope.insert(name, self.local(f, value)?);
                }
                Statement::Assign(place, value) => self.assign(f, place, value, &scope)?,
                Statement::If(condition, then, otherwise) => {
                    let condition = self.condition(f, condition, &scope)?;
                    f.if_else(
                        condition,
                        |f| self.block(f, then, &scope, result),
                        |f| self.block(f, otherwise, &scope, result),
                    )?;
                }
                Statement::While(condition, body) => {
                    f.while_loop(|f| self.condition(f, condition, &scope), |f| self.block(f, body, &scope, result))?;
                }
                Statement::Return(value) => self.typed(f, value, result, &scope).and_then(|value| f.ret(value))?,
                Statement::Expr(expression) => _ = self.expression(f, expression, &scope)?,
            }
        }
        Ok(())
    }

    fn assign(&self, f: &mut FunctionBuilder<'_>, place: &'a Expr, value: &'a Expr, scope: &Scope<'a>) -> Result<()> {
        let (value, ty) = self.expression(f, value, scope)?;
        match place {
            Expr::Name(name) => match scope.get(&**name) {
                Some(&Local::Integer(variable)) if ty.is_none() => f.set(variable, value),
                Some(&Local::Struct(slot, own)) if ty == Some(own) => {
                    f.copy_memory(slot, value, self.c_type(ty)?.size())
                }
                _ => fail(format!("`{name}` is not a variable of that type")),
            },
            Expr::Field(whole, field) if ty.is_none() => {
                self.field(f, whole, field, scope).and_then(|address| f.store(value, address))
            }
            _ => fail("that cannot be assigned to".into()),
        }
    }

    fn field(&self, f: &mut FunctionBuilder<'_>, whole: &'a Expr, field: &str, scope: &Scope<'a>) -> Result<Value> {
        let (address, ty) = self.expression(f, whole, scope)?;
        let known = ty.map(|name| &self.structs[name]);
        match known.and_then(|(layout, fields)| Some((layout, fields.iter().position(|each| each == field)?))) {
            Some((layout, index)) => f.field(address, layout, index),
            None => fail(format!("`{}` has no field `{field}`", ty.unwrap_or("an integer"))),
        }
    }

    fn condition(&self, f: &mut FunctionBuilder<'_>, expression: &'a Expr, scope: &Scope<'a>) -> Result<Value> {
        let value = self.typed(f, expression, None, scope)?;
        f.icmp(IntCond::Ne, value, 0)
    }

    fn typed(
        &self,
        f: &mut FunctionBuilder<'_>,
        expression: &'a Expr,
        wanted: Type<'_>,
        scope: &Scope<'a>,
    ) -> Result<Value> {
        match self.expression(f, expression, scope)? {
            (value, ty) if ty == wanted => Ok(value),
            (_, ty) => {
                fail(format!("expected {}, found {}", wanted.unwrap_or("an integer"), ty.unwrap_or("an integer")))
            }
        }
    }

    /// An integer, or the address of a struct.
    fn expression(
        &self,
        f: &mut FunctionBuilder<'_>,
        expression: &'a Expr,
        scope: &Scope<'a>,
    ) -> Result<(Value, Type<'a>)> {
        let integer = match expression {
            Expr::Number(number) => f.constant(INT, *number)?,
            Expr::Name(name) => match scope.get(&**name) {
                Some(&Local::Integer(variable)) => f.get(variable)?,
                Some(&Local::Struct(address, ty)) => return Ok((address, Some(ty))),
                None => return fail(format!("no variable is named `{name}`")),
            },
            Expr::Field(whole, field) => self.field(f, whole, field, scope).and_then(|address| f.load(INT, address))?,
            Expr::Call(name, arguments) => return self.call(f, name, arguments, scope),
            Expr::Binary(operator, a, b) => {
                let (a, b) = (self.typed(f, a, None, scope)?, self.typed(f, b, None, scope)?);
                match *operator {
                    "+" => f.add(a, b)?,
                    "-" => f.sub(a, b)?,
                    "*" => f.mul(a, b)?,
                    "/" => f.sdiv(a, b)?,
                    "%" => f.srem(a, b)?,
                    "<" => f.icmp(IntCond::Slt, a, b).and_then(|bit| f.zext(bit, INT))?,
                    _ => f.icmp(IntCond::Eq, a, b).and_then(|bit| f.zext(bit, INT))?,
                }
            }
        };
        Ok((integer, None))
    }

    fn call(
        &self,
        f: &mut FunctionBuilder<'_>,
        name: &'a str,
        arguments: &'a [Expr],
        scope: &Scope<'a>,
    ) -> Result<(Value, Type<'a>)> {
        let function = self.functions.get(name);
        let wanted = |index: usize| function.and_then(|(_, function)| function.parameters.get(index)?.1.as_deref());
        let values =
            arguments.iter().enumerate().map(|(index, argument)| self.typed(f, argument, wanted(index), scope));
        let values = values.collect::<Result<Vec<Value>>>()?;
        match (function, self.structs.get(name), &values[..]) {
            (Some((symbol, function)), ..) => Ok((f.call(*symbol, &values)?, function.result.as_deref())),
            (_, Some((layout, fields)), _) if fields.len() == values.len() => {
                let slot = f.stack_slot(layout)?;
                for (index, value) in values.into_iter().enumerate() {
                    f.field(slot, layout, index).and_then(|address| f.store(value, address))?;
                }
                Ok((slot, Some(name)))
            }
            (.., &[value]) if name == "print" => {
                let printf = f.module().import("printf", &Signature::variadic(&[CType::POINTER], CType::I32))?;
                let format = f.module().string("%ld\n").and_then(|format| f.address(format))?;
                f.call_void(printf, &[format, value]).map(|()| (value, None))
            }
            _ => fail(format!("nothing named `{name}` takes {} arguments", values.len())),
        }
    }
}
