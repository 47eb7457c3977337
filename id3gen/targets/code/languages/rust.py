"""Rust 2021, as a module that needs no crate."""

from id3gen.targets import literals
from id3gen.targets.code.language import (
    Harness,
    Language,
    RecordSyntax,
    SumSyntax,
    Syntax,
)
from id3gen.targets.code.naming import CHINESE, Naming

LANGUAGE = Language(
    name="rust",
    endings=(".rs",),
    naming=Naming(
        "abstract as async await become box break const continue crate do dyn else enum"
        " extern false final fn for gen if impl in let loop macro match mod move mut"
        " override priv pub ref return self static struct super trait true try type"
        " typeof unsafe unsized use virtual where while yield row explain days_between"
        " Self Row Date Explanation NoAnswer CLASSES Ok Err Some None read_category"
        " read_code folded",
        # rustc warns of letters that look like those of another script.
        letters=CHINESE,
    ),
    is_typed=True,
    dates="typed",
    syntax=Syntax(
        literal=literals.rust,
        threshold=repr,
        date="Date::new({day.year}, {day.month}, {day.day})",
        reads={
            "guarded category": 'let {x} = read_category({column}, row.{x}.unwrap_or(""));',
            "coded category": 'let {x} = read_code({column}, row.{x}.unwrap_or(""));',
            "category": 'let {x} = row.{x}.unwrap_or("");',
            "boolean": "let {x} = row.{x};",
            "number": "{let} {x} = row.{x}.unwrap_or(f64::NAN);",
            "date": "{let} {x} = row.{x};",
            "weekday": 'let {x} = {sources}.map_or("", Date::weekday_name);',
            "month": 'let {x} = {sources}.map_or("", Date::month_name);',
            "days": "let {x} = days_between({sources});",
            "hour": "let {x} = {sources}.and_then(|day| day.hour).map_or(f64::NAN, f64::from);",
        },
        declarations=("let", "let mut"),
        forgets={"number": "{x} = f64::NAN;", "date": "{x} = None;"},
        one_of="matches!({x}, {values})",
        separator="\n| ",
        true="{x} == Some(true)",
        false="{x} == Some(false)",
        known="{x}.is_some()",
        not_true="{x} != Some(true)",
        not_false="{x} != Some(false)",
        unknown="{x}.is_none()",
        no_number="{x}.is_nan()",
        no_date="{x}.is_none()",
        disjunction="\n|| ",
        list_broken="\n\t{items},\n",
        has_date="{x}.is_some()",
        before="matches!({x}, Some(day) if day < {value})",
        since="matches!({x}, Some(day) if day >= {value})",
        conjunction="\n&& ",
        opens="if {test} {{",
        opens_broken="if {test}\n{{",
        no_answer="return Err(NoAnswer);",
        when_fallible={"gives": "return Ok({value});"},
        ends_in_expression=True,
        explanation="Explanation::new({figures})",
        probabilities="[{values}]",
        part="{kind}_{number}",
        parameter="{x}: {type}",
        continuation="\t",
    ),
    types={
        "text": "&str",
        "boolean": "Option<bool>",
        "number": "f64",
        "date": "Option<Date>",
    },
    records=RecordSyntax(
        literal="Answer {{ {fields} }}",
        broken="Answer {{\n\t{fields},\n}}",
        item="{x}: {value}",
        optional="Option<{type}>",
        present="Some({value})",
        blank="None",
        count="u32",
        probabilities="[f64; {count}]",
    ),
    sums=SumSyntax(
        start="let mut total: f64 = {value};",
        start_each="let mut totals: [f64; {count}] = [{values}];",
        exponential="f64::exp({x})",
        keeps_outcome="let found = {value};",
        in_parts={"no_answer": "return f64::NAN;"},
    ),
    answer_types={str: "&'static str", int: "i64", bool: "bool", float: "f64"},
    harness=Harness(
        toolchains=(
            "rustc --edition 2021 -D warnings -o harness.exe harness.rs && harness.exe",
        ),
        entry=r"^pub fn (\w+)",
        explainer=r"^pub fn (explain)\(",
    ),
)
