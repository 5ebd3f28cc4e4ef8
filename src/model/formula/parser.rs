//! Parsing an arrow function by precedence climbing.

use super::Formula;
use super::functions::{Function, constant};
use super::lexer::{Token, tokens};
use super::tree::{Expression, Tree};
use crate::Error;
use crate::error::{Place, Result, ensure, error};

pub(super) fn parse(source: &str) -> Result<Tree> {
    let mut parser = Parser { tokens: tokens(source)?, next: 0, parameter: None, depth: 0, expressions: Vec::new() };
    parser.function()?;
    Ok(Tree(parser.expressions))
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, usize)>,
    next: usize,
    parameter: Option<&'a str>,
    depth: usize,
    expressions: Vec<Expression>,
}

const POWER: u8 = 7;

fn precedence(symbol: &str) -> Option<u8> {
    Some(match symbol {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "===" | "!==" => 3,
        "<" | ">" | "<=" | ">=" => 4,
        "+" | "-" => 5,
        "*" | "/" | "%" => 6,
        "**" => POWER,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next].0
    }

    fn column(&self) -> usize {
        self.tokens[self.next].1
    }

    fn accept(&mut self, symbol: &'static str) -> bool {
        let found = self.peek() == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn accept_name(&mut self) -> Option<&'a str> {
        let Token::Name(name) = self.peek() else { return None };
        self.next += 1;
        Some(name)
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.accept(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            Token::Number(number) => format!("{number}"),
            Token::Name(text) | Token::Symbol(text) => format!("`{text}`"),
            Token::End => "the end".into(),
        };
        error!(Syntax at Place::Column(self.column()), "expected {what}, found {found}")
    }

    fn push(&mut self, expression: Expression) -> usize {
        self.expressions.push(expression);
        self.expressions.len() - 1
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<usize>) -> Result<usize> {
        let most = Formula::MAX_DEPTH;
        ensure!(self.depth <= most, Limit at Place::Column(self.column()), "nested more than {most} deep");
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn function(&mut self) -> Result<()> {
        let parenthesised = self.accept("(");
        self.parameter = self.accept_name();
        let has_head = if parenthesised { self.accept(")") } else { self.parameter.is_some() };
        if !(has_head && self.accept("=>")) {
            return Err(self.expected("an arrow function with at most one parameter, such as `(t) => t`"));
        }
        let block = self.accept("{");
        if block {
            if self.peek() != Token::Name("return") {
                return Err(self.expected("`return`"));
            }
            self.next += 1;
        }
        self.choice()?;
        self.accept(";");
        if block {
            self.expect("}")?;
            self.accept(";");
        }
        if self.peek() == Token::End { Ok(()) } else { Err(self.expected("an operator or the end")) }
    }

    fn choice(&mut self) -> Result<usize> {
        self.nested(|parser| {
            let test = parser.binary(0)?;
            if !parser.accept("?") {
                return Ok(test);
            }
            let yes = parser.choice()?;
            parser.expect(":")?;
            let no = parser.choice()?;
            Ok(parser.push(Expression::Choice(test, yes, no)))
        })
    }

    /// Operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Result<usize> {
        let signed = matches!(self.peek(), Token::Symbol("-" | "+" | "!"));
        let mut left = self.unary()?;
        while let Token::Symbol(symbol) = self.peek()
            && let Some(level) = precedence(symbol).filter(|&level| level > floor)
        {
            // JavaScript refuses this, because mathematics and most languages read it differently.
            let unclear = signed && level == POWER;
            ensure!(!unclear, Syntax at Place::Column(self.column()), "put parentheses around the sign or the power");
            self.next += 1;
            let right =
                if level == POWER { self.nested(|parser| parser.binary(POWER - 1))? } else { self.binary(level)? };
            left = self.push(Expression::Binary(symbol, left, right));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<usize> {
        match self.peek() {
            Token::Symbol(symbol @ ("-" | "+" | "!")) => {
                self.next += 1;
                let operand = self.nested(Self::unary)?;
                Ok(self.push(Expression::Unary(symbol, operand)))
            }
            Token::Symbol("(") => {
                self.next += 1;
                let inner = self.choice()?;
                self.expect(")").map(|()| inner)
            }
            Token::Number(number) => {
                self.next += 1;
                Ok(self.push(Expression::Constant(number.into())))
            }
            Token::Name(name) => self.named(name),
            _ => Err(self.expected("a value")),
        }
    }

    fn named(&mut self, mut name: &'a str) -> Result<usize> {
        let column = self.column();
        self.next += 1;
        if Some(name) == self.parameter {
            return Ok(self.push(Expression::Parameter));
        }
        if name == "Math" {
            self.expect(".")?;
            name = self.accept_name().ok_or_else(|| self.expected("a name"))?;
        }
        if let Some(value) = constant(name).map(Into::into).or(name.parse::<bool>().ok().map(Into::into)) {
            return Ok(self.push(Expression::Constant(value)));
        }
        ensure!(name != "random", Syntax at Place::Column(column), "`random` would bake a different track each time");
        let function =
            Function::named(name).ok_or_else(|| error!(Syntax at Place::Column(column), "unknown name `{name}`"))?;
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.accept(")") {
            arguments.push(self.choice()?);
            if !self.accept(",") {
                self.expect(")")?;
                break;
            }
        }
        let (given, takes) = (arguments.len(), function.arity().unwrap_or(arguments.len()));
        ensure!(given == takes, Syntax at Place::Column(column), "`{name}` takes {takes} arguments, not {given}");
        Ok(self.push(Expression::Call(function, arguments)))
    }
}
