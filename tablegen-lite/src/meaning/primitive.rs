//! The functions that meanings are built from.

use super::evaluate::{Application, Evaluated, Evaluator, Hint, INT_BITS, Item, Stop, invalid};
use super::float::{FloatOperation, PRIMITIVES};
use super::term::{Operation, Term, ones};
use super::{Lane, Layout, Value};
use crate::syntax::ast::{Expr, Form, TypeArgument};

const MAX_BITS: i128 = 1 << 17;

fn name_of(expr: &Expr) -> Evaluated<&str> {
    if let Form::Variable(name, _) = &expr.form { Ok(&name.text) } else { invalid("expected a name") }
}

fn is_nan(bits: &Term, layout: Layout) -> Term {
    let leading = u128::from(layout.bits == 80) << 63;
    let infinity = (ones(layout.bits - 1) ^ ones(layout.fraction)) + leading;
    Term::constant(layout.bits, infinity)
        .with(Operation::Ult, &bits.and(&Term::constant(layout.bits, ones(layout.bits - 1))))
}

/// An `f80` whose leading bit contradicts its exponent is no number.
fn is_unnormal(bits: &Term, layout: Layout) -> Term {
    if layout.bits != 80 || layout.fraction == 0 {
        return Term::truth(false);
    }
    let is_small = bits.with_number(Operation::Lshr, 64).resize(15, false).with_number(Operation::Equal, 0);
    bits.with_number(Operation::Lshr, 63).resize(1, false).with(Operation::Equal, &is_small)
}

impl<'m> Evaluator<'m> {
    /// Those that bind a name or leave an argument out come first.
    pub(super) fn primitive(
        &mut self,
        name: &str,
        types: &[TypeArgument],
        arguments: &'m [Expr],
        hint: Hint<'m>,
    ) -> Evaluated<Item<'m>> {
        let written = types.first().and_then(|written| self.find_type(&written.name.text));
        match (name, arguments) {
            ("when", [test, yes, no]) => self.conditional(test, yes, no, hint),
            ("pick", [index, choices @ ..]) => match choices.get(self.plain(index)?.number()? as usize) {
                Some(chosen) => self.expression(chosen, hint),
                None => invalid("`pick` has too few choices"),
            },
            ("fold", [index, count, total, first, next]) => {
                let first = self.plain(first)?;
                (0..self.plain(count)?.number()?.min(MAX_BITS)).try_fold(first, |so_far, number| {
                    self.bindings.extend([(name_of(index)?, Item::int(number)), (name_of(total)?, so_far)]);
                    (self.plain(next), self.bindings.truncate(self.bindings.len() - 2)).0
                })
            }
            ("each", [index, lane]) => {
                let layout = written.unwrap_or(self.result);
                let lanes = (0..layout.count()).map(|number| {
                    self.bindings.push((name_of(index)?, Item::int(number.into())));
                    let item = (
                        self.expression(lane, Hint { layout: Some(layout.lane()), owner: None })?,
                        self.bindings.pop(),
                    )
                        .0;
                    Ok(Self::unify(item, Item::scalar(layout.lane(), Lane::defined(Term::number(layout.bits, 0))))?.0)
                });
                Ok(Item::Value(Value { layout, lanes: lanes.collect::<Evaluated<_>>()? }))
            }
            ("has_flag", [flag]) => {
                let flag = name_of(flag)?;
                Ok(Item::truth(Term::truth(self.flags.iter().any(|own| flag.strip_prefix("is_") == Some(own)))))
            }
            ("legal", [node, ty]) => {
                let layout = self.plain(ty)?.layout()?;
                self.may_be_legal(name_of(node)?, layout).map(Item::truth)
            }
            _ => {
                let items: Vec<Item<'m>> = arguments.iter().map(|each| self.plain(each)).collect::<Evaluated<_>>()?;
                self.function(name, written, &items)
            }
        }
    }

    fn conditional(&mut self, test: &'m Expr, yes: &'m Expr, no: &'m Expr, hint: Hint<'m>) -> Evaluated<Item<'m>> {
        let test = self.plain(test)?.test()?;
        if test.bits.bits().is_some() {
            let mut item = self.expression(if test.bits.is_true() { yes } else { no }, hint)?;
            let lanes = match &mut item {
                Item::Int(lane) => std::slice::from_mut(lane),
                Item::Value(value) => &mut value.lanes,
                _ => &mut [][..],
            };
            lanes.iter_mut().for_each(|lane| lane.poison = lane.poison.or(&test.poison));
            return Ok(item);
        }
        let yes = self.under(&test.bits, |this| this.expression(yes, hint))?;
        let no = self.under(&test.bits.inverted(), |this| this.expression(no, hint))?;
        let (yes, no, layout) = Self::unify(yes, no)?;
        let lane = Lane {
            bits: test.bits.choose(&yes.bits, &no.bits),
            poison: test.poison.or(&test.bits.choose(&yes.poison, &no.poison)),
        };
        Ok(if let Some(layout) = layout { Item::scalar(layout, lane) } else { Item::Int(lane) })
    }

    /// A table may say either, but only of a type that a register can have and that the node takes.
    fn may_be_legal(&mut self, name: &str, layout: Layout) -> Evaluated<Term> {
        let widths: &[u32] = if layout.fraction == 0 { &[1, 8, 16, 32, 64] } else { &[32, 64] };
        let Some(node) = self.model.find_node(name) else { return invalid(format!("unknown node `{name}`")) };
        let is_plain = self.model.meanings.contains_key(name) && node.immediate.is_none() && !node.has_second_type();
        let application = Application { node, types: [layout; 2], immediate: None, flags: &[] };
        let admitted = if is_plain { self.admits(&application)? } else { Term::truth(true) };
        let has_register = Term::truth(widths.contains(&layout.bits) && layout.lanes != 1);
        Ok(admitted.and(&has_register).and(&self.unknown(format!("legal({name}, {layout})"), Layout::int(1))))
    }

    fn function(&mut self, name: &str, written: Option<Layout>, items: &[Item<'m>]) -> Evaluated<Item<'m>> {
        Ok(match (name, written, items) {
            ("width_of", _, [ty]) => Item::int(ty.layout()?.bits.into()),
            ("lanes_of", _, [ty]) => Item::int(ty.layout()?.lanes.into()),
            ("fraction_of", _, [ty]) => Item::int(ty.layout()?.fraction.into()),
            ("make_type", _, [lanes, bits, fraction]) => match [lanes.number()?, bits.number()?, fraction.number()?] {
                [lanes @ 0..MAX_BITS, bits @ 1..MAX_BITS, fraction @ 0..=112] => {
                    Item::Type(Layout { lanes: lanes as u32, bits: bits as u32, fraction: fraction as u32 })
                }
                _ => return invalid("there is no such type"),
            },
            ("shift_signed" | "less_signed", _, [a, b]) => self.operate(name, a.clone(), b.clone())?,
            ("unsigned_as" | "signed_as" | "number", _, [item]) => {
                let (Lane { bits, poison }, width) = (item.lane()?, written.map_or(INT_BITS, |layout| layout.bits));
                let lane = Lane { bits: bits.resize(width, name == "signed_as"), poison };
                written.map_or(Item::Int(lane.clone()), |layout| Item::scalar(layout.lane(), lane))
            }
            ("reinterpret", Some(to), [Item::Value(value)])
                if to.bits * to.count() == value.layout.bits * value.layout.count() =>
            {
                Item::Value(value.reinterpret(to))
            }
            ("lane", _, [Item::Value(value), index]) => {
                let missing = Lane { bits: self.choice_unless(value, index)?, poison: Term::truth(true) };
                let lane = value.lanes.get(index.number()? as usize).unwrap_or(&missing);
                Item::scalar(
                    value.layout.lane(),
                    Lane { bits: lane.bits.clone(), poison: lane.poison.or(&index.lane()?.poison) },
                )
            }
            ("poison", _, []) => Item::Int(Lane { bits: self.choice(INT_BITS), poison: Term::truth(true) }),
            ("anything", Some(layout), []) => Item::scalar(layout.lane(), Lane::defined(self.choice(layout.bits))),
            ("is_poison", _, [item]) => Item::truth(item.lane()?.poison),
            ("held", _, [item]) => Item::scalar(item.layout()?, Lane::defined(item.lane()?.bits)),
            ("undefined_if", _, [test]) => {
                let Lane { bits, poison } = test.test()?;
                self.undefined = self.undefined.or(&self.path.and(&bits.or(&poison)));
                test.clone()
            }
            ("promise", _, [test]) => {
                let Lane { bits, poison } = test.test()?;
                self.promised = self.promised.and(&self.path.inverted().or(&bits).or(&poison));
                test.clone()
            }
            ("is_nan", _, [item]) => {
                let (Lane { bits, poison }, layout) = (item.lane()?, item.layout()?);
                Item::scalar(
                    Layout::int(1),
                    Lane { bits: is_nan(&bits, layout), poison: poison.or(&is_unnormal(&bits, layout)) },
                )
            }
            _ => match PRIMITIVES.iter().find(|row| (row.0, row.1) == (name, items.len())) {
                Some(row) => self.float_operation(row.0, written, items)?,
                None => return Err(Stop::NoMeaning(name.to_owned())),
            },
        })
    }

    /// Any bits, for a lane that `value` lacks.
    fn choice_unless(&mut self, value: &Value, index: &Item<'m>) -> Evaluated<Term> {
        Ok(value
            .lanes
            .get(index.number()? as usize)
            .map_or_else(|| self.choice(value.layout.bits), |lane| lane.bits.clone()))
    }

    /// Where the result is a NaN, it is any NaN.
    fn float_operation(
        &mut self,
        name: &'static str,
        written: Option<Layout>,
        items: &[Item<'m>],
    ) -> Evaluated<Item<'m>> {
        let from = items
            .iter()
            .find_map(|item| item.layout().ok())
            .ok_or_else(|| Stop::Invalid(format!("`{name}` takes a value")))?;
        let to = if name == "ieee_less" { Layout::int(1) } else { written.unwrap_or(from) };
        let lanes: Vec<Lane> =
            items.iter().map(|item| Ok(item.clone().typed(from)?.lanes.remove(0))).collect::<Evaluated<_>>()?;
        let poison =
            lanes.iter().fold(Term::truth(false), |any, lane| any.or(&lane.poison).or(&is_unnormal(&lane.bits, from)));
        let operands: Vec<&Term> = lanes.iter().map(|lane| &lane.bits).collect();
        let mut bits = Term::apply(Operation::Float(FloatOperation { name, from, to }), to.bits, &operands);
        if to.fraction > 0 && from.fraction > 0 && !is_nan(&bits, to).is_false() {
            let any = self.choice(to.bits);
            let is_proper = is_nan(&any, to).and(&is_unnormal(&any, to).inverted());
            bits = is_nan(&bits, to).choose(&is_proper.choose(&any, &Term::number(to.bits, -1)), &bits);
        }
        Ok(Item::scalar(to, Lane { bits, poison }))
    }
}
