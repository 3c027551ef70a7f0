//! z3, as a subprocess that reads SMT-LIB.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::rc::Rc;

use crate::meaning::term::{Form, Operation, Term};

/// z3's own count of its work, so that the outcome does not depend on the machine.
const EFFORT: u32 = 40_000_000;
const FIRST_EFFORT: u32 = 1_500_000;
/// An amount that is further than this from its unknown is not settled by a few of its values.
const MAX_AMOUNT_DEPTH: usize = 8;
const TACTIC: &str = "(then simplify propagate-values solve-eqs simplify fpa2bv simplify ackermannize_bv simplify max-bv-sharing bit-blast aig (if is-propositional sat smt))";

#[derive(Clone)]
pub enum Answer {
    Impossible,
    /// With the value of each unknown.
    Possible(String),
    Unknown,
}

/// A formula as text. Unknowns are numbered as they come, so that lanes that are alike give one text.
#[derive(Default)]
struct Query {
    functions: BTreeSet<String>,
    declarations: String,
    bindings: String,
    depth: usize,
    names: HashMap<*const Form, String>,
    unknowns: Vec<String>,
    /// Products, quotients and float operations stand for any function of their operands.
    is_abstract: bool,
    has_abstracted: bool,
}

impl Query {
    fn name(&mut self, term: &Term) -> String {
        let width = term.width;
        match &*term.form {
            Form::Constant(bits) => format!("(_ bv{bits} {width})"),
            Form::Variable(name) => {
                let number = self.unknowns.iter().position(|known| known == name).unwrap_or_else(|| {
                    self.declarations += &format!("(declare-const x{} (_ BitVec {width}))", self.unknowns.len());
                    self.unknowns.push(name.clone());
                    self.unknowns.len() - 1
                });
                format!("x{number}")
            }
            Form::Apply(..) if let Some(name) = self.names.get(&Rc::as_ptr(&term.form)) => name.clone(),
            Form::Apply(operation, operands) => {
                let (text, name) = (self.spell(*operation, width, operands), format!("t{}", self.depth));
                self.bindings += &format!("(let (({name} {text})) ");
                self.depth += 1;
                self.names.insert(Rc::as_ptr(&term.form), name.clone());
                name
            }
        }
    }

    fn spell(&mut self, operation: Operation, width: u32, operands: &[Term]) -> String {
        let names: Vec<String> = operands.iter().map(|operand| self.name(operand)).collect();
        let (all, from) = (names.join(" "), operands[0].width);
        let function = format!("{operation:?}").to_lowercase();
        let exact = match operation {
            Operation::Mul | Operation::Udiv
                if self.is_abstract && operands.iter().all(|term| term.bits().is_none()) =>
            {
                None
            }
            Operation::Float(float) => float.spell(&names).filter(|_| !self.is_abstract),
            Operation::Equal => Some(format!("(ite (= {all}) #b1 #b0)")),
            Operation::Ult | Operation::Slt => Some(format!("(ite (bv{function} {all}) #b1 #b0)")),
            Operation::Choose => Some(format!("(ite (= #b1 {}) {} {})", names[0], names[1], names[2])),
            Operation::ZeroExtend | Operation::SignExtend if width < from => {
                Some(format!("((_ extract {} 0) {all})", width - 1))
            }
            Operation::ZeroExtend => Some(format!("((_ zero_extend {}) {all})", width - from)),
            Operation::SignExtend => Some(format!("((_ sign_extend {}) {all})", width - from)),
            _ => Some(format!("(bv{function} {all})")),
        };
        exact.unwrap_or_else(|| {
            let sorts = format!("(_ BitVec {from})").repeat(operands.len());
            self.functions.insert(format!("(declare-fun |{function}{width}| ({sorts}) (_ BitVec {width}))"));
            self.has_abstracted = true;
            if function.contains("ieee_add") {
                return format!(
                    "(ite (bvult {all}) (|{function}{width}| {all}) (|{function}{width}| {} {}))",
                    names[1], names[0]
                );
            }
            format!("(|{function}{width}| {all})")
        })
    }
}

/// An unknown that the amount of a shift is made from, and the width that is shifted.
fn shift_amount<'t>(term: &'t Term, seen: &mut HashSet<*const Form>) -> Option<(&'t Term, u32)> {
    fn unknown_in<'t>(term: &'t Term) -> Option<&'t Term> {
        let first_operand = |&term: &&'t Term| match &*term.form {
            Form::Apply(_, operands) => operands.iter().find(|operand| operand.bits().is_none()),
            _ => None,
        };
        std::iter::successors(Some(term), first_operand)
            .take(MAX_AMOUNT_DEPTH)
            .find(|term| matches!(*term.form, Form::Variable(_)))
    }
    let Form::Apply(operation, operands) = &*term.form else { return None };
    seen.insert(Rc::as_ptr(&term.form)).then_some(())?;
    let is_shift = matches!(operation, Operation::Shl | Operation::Lshr | Operation::Ashr);
    let inner = operands.iter().find_map(|operand| shift_amount(operand, seen));
    inner.or_else(|| Some((unknown_in(operands.get(1).filter(|_| is_shift)?)?, term.width)))
}

pub struct Solver {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    answers: HashMap<String, Answer>,
}

impl Solver {
    pub fn start() -> io::Result<Self> {
        let mut process = Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { process, input, output: BufReader::new(output), answers: HashMap::new() })
    }

    fn ask(&mut self, commands: &str) -> io::Result<String> {
        self.input.write_all(format!("{commands}\n(echo \"end\")\n").as_bytes())?;
        let mut reply = String::new();
        while !reply.ends_with("end\n") {
            if self.output.read_line(&mut reply)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(reply.trim_end_matches("end\n").trim().to_owned())
    }

    /// Whether some values of its unknowns make `goal` true.
    pub fn satisfy(&mut self, goal: &Term) -> io::Result<Answer> {
        let Some((amount, width)) = shift_amount(goal, &mut HashSet::new()) else { return self.decide(goal, EFFORT) };
        if let answer @ (Answer::Impossible | Answer::Possible(_)) = self.decide(goal, FIRST_EFFORT)? {
            return Ok(answer);
        }
        // Shifts by unknown amounts are slow, and few amounts matter.
        let width = width.min((1 << amount.width.min(16)) - 1);
        let cases = (0..width).map(|number| amount.with_number(Operation::Equal, number.into()));
        for case in cases.chain([amount.with_number(Operation::Ult, width.into()).inverted()]) {
            match self.decide_given(&case, goal, EFFORT / 8)? {
                Answer::Impossible => {}
                Answer::Unknown => return self.decide(goal, EFFORT),
                other => return Ok(other),
            }
        }
        Ok(Answer::Impossible)
    }

    fn decide(&mut self, goal: &Term, effort: u32) -> io::Result<Answer> {
        self.decide_given(&Term::truth(true), goal, effort)
    }

    fn decide_given(&mut self, case: &Term, goal: &Term, effort: u32) -> io::Result<Answer> {
        match self.attempt([case, goal], true, effort.min(FIRST_EFFORT))? {
            Answer::Unknown => self.attempt([case, goal], false, effort),
            answer => Ok(answer),
        }
    }

    fn attempt(&mut self, both: [&Term; 2], is_abstract: bool, effort: u32) -> io::Result<Answer> {
        let mut query = Query { is_abstract, ..Query::default() };
        let [case, goal] = both.map(|term| query.name(term));
        let functions: String = query.functions.into_iter().collect();
        let text = format!(
            "{functions}{}(assert {}(and (= #b1 {case}) (= #b1 {goal})){})(set-option :rlimit {effort})",
            query.declarations,
            query.bindings,
            ")".repeat(query.depth)
        );
        if let Some(answer) = self.answers.get(&text) {
            return Ok(answer.clone());
        }
        let check = format!("(push){text}(check-sat-using {TACTIC})(set-option :rlimit 0)");
        let answer = match self.ask(&check)?.as_str() {
            "unsat" => Answer::Impossible,
            "sat" if !query.has_abstracted => {
                let mut values = Vec::new();
                for (number, name) in query.unknowns.iter().enumerate() {
                    match (self.ask(&format!("(eval x{number} :completion true)"))?.as_str(), name.ends_with("poison"))
                    {
                        ("#b0", true) => {}
                        (_, true) => values.push(name.clone()),
                        (value, false) => values.push(format!("{name} = {}", value.replacen('#', "0", 1))),
                    }
                }
                Answer::Possible(values.join(", "))
            }
            reply if reply.contains("error") && !reply.contains("limit") && !reply.contains("canceled") => {
                return Err(io::Error::other(reply));
            }
            _ => Answer::Unknown,
        };
        self.ask("(pop)")?;
        self.answers.insert(text, answer.clone());
        Ok(answer)
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
