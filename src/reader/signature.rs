//! A function's result and parameters, as its header declares them.

use super::attributes::{calling_convention, parameter_attributes};
use super::lexer::{Lexer, Name};
use super::types::{Members, Type, Types};
use crate::builder::{Parameter, Signature};
use crate::error::Result;

/// Adds one parameter or result for each scalar of `ty`.
#[inline]
pub fn flatten(types: &Types<'_, '_>, ty: Type, attributes: Parameter, out: &mut Vec<Parameter>) -> Result<()> {
    match ty {
        Type::Void => {}
        Type::Value(ty) => out.push(Parameter { ty, ..attributes }),
        _ => {
            let leaves = types.leaves(ty)?;
            let is_array =
                matches!(ty, Type::Aggregate(index) if matches!(types.aggregate(index).members, Members::Array(..)));
            let array_length =
                if is_array && leaves.iter().all(|leaf| leaf.0 == leaves[0].0) { leaves.len() as u32 } else { 0 };
            let first = out.len();
            out.extend(leaves.into_iter().map(|(ty, offset)| Parameter { offset, ..Parameter::new(ty) }));
            if let Some(first) = out.get_mut(first) {
                (first.array_length, first.align) = (array_length, attributes.align);
            }
        }
    }
    Ok(())
}

/// Reads from the calling convention to the end of the parameters, and returns the result type.
/// `declare` is told each parameter's type, and its name if it has one.
pub fn parse_header<'a>(
    lexer: &mut Lexer<'a>,
    types: &mut Types<'_, 'a>,
    signature: &mut Signature,
    mut declare: impl FnMut(Type, Option<Name<'a>>),
) -> Result<Type> {
    signature.parameters.clear();
    signature.results.clear();
    signature.named = None;
    calling_convention(lexer)?;
    let attributes = parameter_attributes(lexer, types)?;
    let (start, result) = (lexer.offset, types.parse(lexer)?);
    flatten(types, result, attributes, &mut signature.results).map_err(|error| error.at(start))?;
    lexer.name(b'@')?;
    lexer.expect(b'(')?;
    lexer.list(b')', |lexer| {
        if lexer.eat_word("...") {
            signature.named = Some(signature.parameters.len());
            return if lexer.peek() == b')' { Ok(()) } else { Err(lexer.expected("`)`")) };
        }
        let (start, ty) = (*lexer, types.parse(lexer)?);
        if ty == Type::Void {
            return Err(start.expected("a type with a size"));
        }
        let attributes = parameter_attributes(lexer, types)?;
        flatten(types, ty, attributes, &mut signature.parameters).map_err(|error| error.at(start.offset))?;
        declare(ty, (lexer.peek() == b'%').then(|| lexer.name(b'%')).transpose()?);
        Ok(())
    })?;
    Ok(result)
}
