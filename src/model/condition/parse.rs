//! Parses conditions, by this grammar:
//!
//! ```text
//! list  = any ("," any)*
//! any   = all ("||" all)*
//! all   = term ("&&" term)*
//! term  = "!" term | "(" any ")" | pattern | word | word operator value
//! value = word | string
//! ```
//!
//! As in lit, a pattern is `target=TRIPLE`, or a word with regular expressions in `{{…}}`.

use anyhow::{Result, anyhow, bail, ensure};

use regex::{Regex, regex};

use super::{Expression, Operator};
use crate::model::Level;
use crate::support::text::excerpt;

const MAX_DEPTH: usize = 64;

const OPERATORS: [(&str, Operator); 6] = [
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

pub(super) fn single(text: &str) -> Result<Expression> {
    let mut parser = Parser { rest: text };
    let expression = parser.any(0)?;
    parser.finish("`&&`, `||` or a comparison such as `==`")?;
    Ok(expression)
}

pub(super) fn list(text: &str) -> Result<Vec<Expression>> {
    let mut parser = Parser { rest: text };
    let expressions = parser.separated(",", |parser| parser.any(0))?;
    parser.finish("`&&`, `||`, a comma or a comparison such as `==`")?;
    Ok(expressions)
}

/// Reads the values of an axis: `Bool, "Array{UInt8, 3}"`.
pub fn values(text: &str) -> Result<Vec<String>> {
    let mut parser = Parser { rest: text };
    let values = parser.separated(",", |parser| {
        if let Some(string) = parser.string()? {
            return Ok(string);
        }
        let value = parser.take_while(|c| c != ',').trim();
        ensure!(!value.is_empty(), "a value is missing");
        let opened = value.matches(['{', '(', '[', '<']).count();
        let closed = value.matches(['}', ')', ']', '>']).count();
        let hint = "put the whole value in double quotes";
        ensure!(opened <= closed, "`{}` is cut at a comma; {hint}", excerpt(value));
        Ok(value.to_owned())
    })?;
    parser.finish("a comma")?;
    Ok(values)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<Expression> {
        let all = |parser: &mut Self| parser.separated("&&", |parser| parser.term(depth));
        self.separated("||", |parser| all(parser).map(Expression::All)).map(Expression::Any)
    }

    fn term(&mut self, depth: usize) -> Result<Expression> {
        ensure!(
            depth <= MAX_DEPTH,
            "the condition is nested more than {MAX_DEPTH} deep at `{}`; flatten it",
            excerpt(self.rest)
        );
        if self.eat("!") {
            return Ok(Expression::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.eat("(") {
            let inner = self.any(depth + 1)?;
            ensure!(self.eat(")"), self.expected("`)`"));
            return Ok(inner);
        }
        if let Some(pattern) = self.pattern()? {
            return Ok(Expression::Pattern(pattern));
        }
        let word = self.word("a word, `!` or `(`")?;
        match OPERATORS.iter().find(|(symbol, _)| self.eat(symbol)) {
            Some((_, operator)) => self.comparison(word, *operator),
            None => Ok(lone_word(word)),
        }
    }

    fn pattern(&mut self) -> Result<Option<Regex>> {
        let patterns = regex!(r"^\s*(target=[\w{]|[\w+.=-]*\{\{)");
        let whole = regex!(r"^\s*(?:[\w+.=-]|\{\{.+?\}\})+");
        let Some(found) = whole.find(self.rest).filter(|_| patterns.is_match(self.rest)) else {
            return Ok(None);
        };
        self.rest = &self.rest[found.end()..];
        let parts = regex!(r"\{\{(.+?)\}\}|.").captures_iter(found.as_str().trim_start());
        let spelled = |part: regex::Captures| match part.get(1) {
            Some(expression) => format!("(?:{})", expression.as_str()),
            None => regex::escape(&part[0]),
        };
        let pattern = Regex::new(&format!("^{}$", parts.map(spelled).collect::<String>()));
        let invalid =
            |_| anyhow!("`{}` has an invalid regular expression", excerpt(found.as_str()));
        pattern.map(Some).map_err(invalid)
    }

    fn comparison(&mut self, axis: &str, operator: Operator) -> Result<Expression> {
        let (value, quoted) = match self.string()? {
            Some(string) => (string, true),
            None => (self.word("a value")?.to_owned(), false),
        };
        Ok(match axis {
            "opt" => Expression::Level(operator, value.parse()?),
            _ => Expression::Compare { axis: axis.to_owned(), operator, value, quoted },
        })
    }

    fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn word(&mut self, wanted: &str) -> Result<&'a str> {
        let word = self.take_while(|c| c.is_alphanumeric() || "_-+.".contains(c));
        ensure!(!word.is_empty(), self.expected(wanted));
        Ok(word)
    }

    fn string(&mut self) -> Result<Option<String>> {
        if !self.eat("\"") {
            return Ok(None);
        }
        let mut string = String::new();
        let mut chars = self.rest.chars();
        while let Some(c) = chars.next() {
            match c {
                '"' => {
                    self.rest = chars.as_str();
                    return Ok(Some(string));
                }
                '\\' if chars.as_str().starts_with(['"', '\\']) => string.extend(chars.next()),
                _ => string.push(c),
            }
        }
        bail!("`\"{}` lacks its closing quote", excerpt(self.rest))
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let taken;
        (taken, self.rest) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
        taken
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(symbol);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn finish(&self, wanted: &str) -> Result<()> {
        ensure!(self.rest.trim().is_empty(), self.expected(wanted));
        Ok(())
    }

    fn expected(&self, wanted: &str) -> anyhow::Error {
        match self.rest.trim() {
            "" => anyhow!("expected {wanted}, but the condition ends there"),
            rest => anyhow!("expected {wanted}, found `{}`", excerpt(rest)),
        }
    }
}

fn lone_word(word: &str) -> Expression {
    match (word, word.parse::<Level>()) {
        ("true", _) => Expression::Constant(true),
        ("false", _) => Expression::Constant(false),
        (_, Ok(level)) if word.contains('O') => Expression::Level(Operator::Equal, level),
        _ => Expression::Word(word.to_owned()),
    }
}
