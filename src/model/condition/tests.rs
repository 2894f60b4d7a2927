use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::model::*;

fn holds(text: &str) -> bool {
    let axes = [("llvm", "9.0.1"), ("T", "Array{Bool, 3}")]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let facts = Facts {
        toolchain: "julia",
        label: "1.10",
        version: "1.10.4",
        opt: Some(Level::O2),
        arch: Arch::Aarch64,
        assertions: false,
        axes: &std::collections::BTreeMap::from(axes).into(),
        features: &["x86-registered-target".to_owned()],
    };
    text.parse::<Condition>().unwrap().holds(&facts)
}

#[test]
fn words_and_comparisons_mean_what_the_manual_says() {
    for text in [
        "julia && aarch64 && arm64 && O2 && -O2 && !asserts && !master && x86-registered-target",
        "version == 1.10 && version == 1 && version > 1.9 && version >= 1.10.4 && version < master",
        r#"version == "1.10" && version != "1.10.4""#,
        "opt >= O2 && opt < 3 && opt != Os",
        r#"llvm >= 9 && llvm < 10 && T == "Array{Bool, 3}" && T != Bool"#,
        "true || false && false",
        "!(true && false)",
    ] {
        assert!(holds(text), "{text}");
    }
    for text in ["llvm", "T", "version == 1.1", "U == 1", "U != 1", "T < 5", "2", "unheard-of"] {
        assert!(!holds(text), "{text}");
    }
}

#[test]
fn errors_name_what_was_expected_and_what_was_found() {
    for (text, message) in [
        ("", "expected a word, `!` or `(`, but the condition ends there"),
        ("(a", "expected `)`, but the condition ends there"),
        ("a & b", "expected `&&`, `||` or a comparison such as `==`, found `& b`"),
        ("version = 9", "expected `&&`, `||` or a comparison such as `==`, found `= 9`"),
        ("version < )", "expected a value, found `)`"),
        ("T == \"a", "`\"a` lacks its closing quote"),
    ] {
        assert_eq!(text.parse::<Condition>().unwrap_err().to_string(), message);
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    assert!(holds(&vec!["julia"; 100_000].join(" && ")));
}

/// Generates a condition's text together with the value that it should have.
fn formula() -> impl Strategy<Value = (String, bool)> {
    let leaf = prop_oneof![Just(("julia".to_owned(), true)), Just(("version<1".to_owned(), false))];
    leaf.prop_recursive(6, 40, 2, |inner| {
        let pair = || (inner.clone(), inner.clone());
        prop_oneof![
            inner.clone().prop_map(|(text, value)| (format!("!({text})"), !value)),
            pair().prop_map(|(a, b)| (format!("({}) && ({})", a.0, b.0), a.1 && b.1)),
            pair().prop_map(|(a, b)| (format!("{}||{}", a.0, b.0), a.1 || b.1)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_formula_has_its_value((text, value) in formula()) {
        prop_assert_eq!(holds(&text), value);
    }

    #[test]
    fn any_text_is_read_or_refused_briefly(text in r#"[a1é (!)&|=<>",\\.-]{0,200}"#) {
        match Condition::any_of(&text) {
            Ok(condition) => prop_assert_eq!(condition.text(), text.trim()),
            Err(error) => prop_assert!(error.to_string().chars().count() < 200),
        }
    }
}
