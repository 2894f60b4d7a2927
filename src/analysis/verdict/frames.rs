//! Finds the function and the pass in which a compiler crashed, from its backtrace.

use std::sync::LazyLock;

use cpp_demangle::{DemangleOptions, Symbol};
use regex::Regex;

use super::patterns::Patterns;
use crate::support::text::regex;

/// LLVM and rustc stop printing after 256 frames. A few of those may be in another format.
const FRAMES_OF_A_CUT_BACKTRACE: usize = 250;

/// A compiler's output, read as a backtrace.
#[derive(Clone, Copy)]
pub struct Backtrace<'a> {
    pub text: &'a str,
    pub patterns: &'a Patterns,
}

#[derive(PartialEq)]
enum Frame<'a> {
    /// A symbol of C, C++ or Rust, with whatever else is printed after it.
    Symbol(&'a str),
    Name(String),
}

impl<'a> Backtrace<'a> {
    pub fn new(text: &'a str, patterns: &'a Patterns) -> Self {
        Self { text, patterns }
    }

    fn frames(self) -> impl Iterator<Item = Frame<'a>> {
        self.text.lines().filter_map(move |line| {
            let (rule, found) = self.patterns.frames.matches(line).next()?;
            let mut name = String::new();
            found.expand(&rule.says, &mut name);
            Some(found.name("symbol").map_or(Frame::Name(name), |own| Frame::Symbol(own.as_str())))
        })
    }

    fn function_of(self, frame: Frame) -> Option<String> {
        let name = match frame {
            Frame::Symbol(symbol) => bare_name(symbol)?,
            Frame::Name(name) => name,
        };
        self.patterns.generic_frames.find(&name).is_none().then_some(name)
    }

    /// The meaningful functions, innermost first.
    pub fn functions(self) -> impl Iterator<Item = String> {
        self.frames().filter_map(move |frame| self.function_of(frame))
    }

    /// The function's bare name, unless it is a generic helper.
    pub fn meaningful(self, symbol: &str) -> Option<String> {
        self.function_of(Frame::Symbol(symbol))
    }

    /// The first meaningful function below those that report the crash, if the backtrace shows them.
    pub fn below_report(self) -> Option<String> {
        let entry = self.patterns.report_entry.each(self.text).next()?;
        Self { text: &self.text[entry.get_match().start()..], ..self }.functions().next()
    }

    /// Whether the backtrace is cut off in the middle of a recursion, as after a stack overflow.
    pub fn is_endless(self) -> bool {
        let frames: Vec<_> = self.frames().collect();
        let outer = &frames[frames.len() / 2..];
        let repeats_every = |period: usize| outer[period..] == outer[..outer.len() - period];
        frames.len() >= FRAMES_OF_A_CUT_BACKTRACE && (1..=outer.len() / 2).any(repeats_every)
    }

    /// Names a recursion. The stack may run out anywhere in it, or in a function that it calls, so
    /// this skips the inner half of the frames, and takes the name that sorts first.
    pub fn repeated_function(self) -> Option<String> {
        let end = self.patterns.frames_end.each(self.text).next();
        let text = end.map_or(self.text, |end| &self.text[..end.get_match().start()]);
        let mut frames: Vec<_> = Self { text, ..self }.frames().collect();
        let outer = frames.split_off(frames.len() / 2);
        outer.into_iter().filter_map(|frame| self.function_of(frame)).min()
    }

    /// Finds the innermost pass. Its class name is nearly the same under both of LLVM's pass
    /// managers, but its printed name is not, so that is used only if no frame names the class.
    pub fn pass(self) -> Option<String> {
        static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
            regex(r"(\w+?)(?:(?:Legacy|Wrapper)?(?:Pass)?::runOn[A-Z]\w+|Pass::run)$")
        });
        let from_frames =
            self.functions().find_map(|function| Some(ENTRY.captures(&function)?[1].to_owned()));
        let pass = from_frames.or_else(|| {
            let named =
                self.text.lines().rev().find_map(|line| self.patterns.passes.each(line).next())?;
            Some(named.name("name")?.as_str().to_owned())
        });
        pass.filter(|name| self.patterns.generic_passes.find(name).is_none())
    }
}

/// Extracts `Foo::bar` from `void llvm::Foo<int>::bar(int) const (lib.so+0x12)`, mangled or not.
fn bare_name(symbol: &str) -> Option<String> {
    let first_word = symbol.split([' ', '.']).next()?;
    let options = DemangleOptions::new().no_return_type();
    let mangled = first_word.starts_with("_Z").then(|| Symbol::new(first_word).ok()).flatten();
    let demangled = mangled.and_then(|symbol| symbol.demangle_with_options(&options).ok());
    let symbol = demangled.as_deref().unwrap_or(symbol).replace("(anonymous namespace)::", "");
    let symbol = without_templates(&without_rust_marks(&symbol)).replace("decltype(auto) ", "");
    let name = match symbol.split_once('(') {
        // The name follows the return type, and `operator new` is two words.
        Some((head, _)) if !head.ends_with(' ') => {
            head.rfind("operator ").map_or(head.rsplit(' ').next()?, |_| "operator")
        }
        _ => symbol.split([' ', '(']).next()?,
    };
    // Drop `*` and `&`, ABI tags, and clone suffixes such as `.cold`.
    let mut name = name.trim_start_matches(['*', '&']).split(['[', '.']).next()?;
    while let Some(("llvm" | "clang" | "mlir", inner)) = name.split_once("::") {
        name = inner;
    }
    // Julia 1.8 put an `i` before the names of its runtime.
    let name = name.strip_prefix('i').filter(|rest| rest.starts_with("jl_")).unwrap_or(name);
    name.starts_with(|c: char| c.is_alphabetic() || c == '_').then(|| name.to_owned())
}

/// Extracts `a::B::c` from `<a[1f2e]::B as Trait>::c::h0123456789abcdef`.
fn without_rust_marks(symbol: &str) -> String {
    static MARKS: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"\[[0-9a-f]{8,}\]|::h[0-9a-f]{16}$|::\{+closure.*|^<&?(?<type>[\w:\[\]]+).*?>(?<rest>::\w+)",
        )
    });
    let once = MARKS.replace_all(symbol, "$type$rest");
    MARKS.replace_all(&once, "").into_owned()
}

fn without_templates(symbol: &str) -> String {
    let mut depth = 0_usize;
    let mut bare = String::new();
    for c in symbol.chars() {
        match c {
            '<' if !bare.trim_end_matches('<').ends_with("operator") => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => bare.push(c),
            _ => {}
        }
    }
    bare
}

#[cfg(test)]
mod tests {
    use super::super::patterns::PATTERNS;
    use super::*;

    fn meaningful(symbol: &str) -> Option<String> {
        Backtrace::new("", &PATTERNS).meaningful(symbol)
    }

    #[test]
    fn names_lose_types_templates_namespaces_and_places() {
        for (symbol, expected) in [
            (
                "llvm::LiveRange::join(llvm::LiveRange&, int const*) (/opt/lib.so+0x12)",
                "LiveRange::join",
            ),
            (
                "_ZN4llvm9LiveRange4joinERS0_PKiS3_RNS_15SmallVectorImplIPNS_6VNInfoEEE",
                "LiveRange::join",
            ),
            (
                "llvm::Value* (anonymous namespace)::Fold<std::pair<int, int>>::step(int) (.cold) Fold.cpp:0:0",
                "Fold::step",
            ),
            ("lower_call /src/lower.c:12:3", "lower_call"),
            ("lower_call.part.0 (/bin/cc+0x1)", "lower_call"),
            ("ijl_subtype", "jl_subtype"),
            (
                "<rustc_mir[5c0ffee12345]::Build as Visit>::walk::{closure#0}",
                "rustc_mir::Build::walk",
            ),
            ("rustc_hir::lower::h0123456789abcdef", "rustc_hir::lower"),
        ] {
            assert_eq!(meaningful(symbol).as_deref(), Some(expected));
        }
    }

    #[test]
    fn helpers_and_handlers_mean_nothing() {
        for symbol in [
            "(/lib/libc.so.6+0x3c050)",
            "SignalHandler(int) Signals.cpp:0:0",
            "llvm::sys::PrintStackTrace(llvm::raw_ostream&, int)",
            "bool llvm::isa<llvm::PHINode, llvm::Value*>(llvm::Value* const&)",
            "decltype(auto) llvm::cast<llvm::Instruction, llvm::Value>(llvm::Value*)",
            "llvm::SmallVectorTemplateCommon<int, void>::operator[](unsigned long)",
            "llvm::BasicBlock::getTerminator() const",
            "llvm::simple_ilist<llvm::Instruction>::empty() const",
            "llvm::iterator_range<llvm::Use*>::begin() const",
            "__pthread_kill_implementation ./nptl/pthread_kill.c:44:76",
            "operator new(unsigned long)",
        ] {
            assert_eq!(meaningful(symbol), None, "{symbol}");
        }
    }
}
