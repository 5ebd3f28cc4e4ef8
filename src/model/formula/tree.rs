//! The syntax tree and its evaluation.

use super::functions::{Function, power};

#[derive(Clone, Debug)]
pub(super) enum Expression {
    Constant(Value),
    Parameter,
    Unary(&'static str, usize),
    Binary(&'static str, usize, usize),
    Choice(usize, usize, usize),
    Call(Function, Vec<usize>),
}

/// Only `===` can tell `true` from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    number: f64,
    is_boolean: bool,
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self { number, is_boolean: false }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self { number: truth.into(), is_boolean: true }
    }
}

impl Value {
    fn is_truthy(self) -> bool {
        self.number != 0.0 && !self.number.is_nan()
    }
}

/// Expressions refer to earlier ones by index, and the last is the whole. Nothing has side effects, so
/// evaluating all of them in order needs no recursion.
#[derive(Clone, Debug)]
pub(super) struct Tree(pub Vec<Expression>);

impl Tree {
    pub fn evaluate(&self, parameter: f64, values: &mut Vec<Value>) -> f64 {
        values.clear();
        for expression in &self.0 {
            let value = match *expression {
                Expression::Constant(value) => value,
                Expression::Parameter => parameter.into(),
                Expression::Unary("!", a) => (!values[a].is_truthy()).into(),
                Expression::Unary("-", a) => (-values[a].number).into(),
                Expression::Unary(_, a) => values[a].number.into(),
                Expression::Binary(operator, a, b) => binary(operator, values[a], values[b]),
                Expression::Choice(test, yes, no) => values[if values[test].is_truthy() { yes } else { no }],
                Expression::Call(function, ref arguments) => {
                    function.call(arguments.iter().map(|&a| values[a].number)).into()
                }
            };
            values.push(value);
        }
        values.last().map_or(f64::NAN, |value| value.number)
    }
}

fn binary(operator: &str, left: Value, right: Value) -> Value {
    let (a, b) = (left.number, right.number);
    let identical = a == b && left.is_boolean == right.is_boolean;
    match operator {
        "+" => (a + b).into(),
        "-" => (a - b).into(),
        "*" => (a * b).into(),
        "/" => (a / b).into(),
        "%" => (a % b).into(),
        "**" => power(a, b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "===" => identical.into(),
        "!==" => (!identical).into(),
        "&&" if left.is_truthy() => right,
        "||" if !left.is_truthy() => right,
        _ => left,
    }
}
