"""What the command makes of a file: the clean table, or a message with the line and cause."""

import bz2
import gzip
import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import mixfit as mf
from mixfit.cli.columns import for_fit
from mixfit.cli.reading import Sheet
from mixfit.cli.text import Hints

X = mf.datasets.faithful().x
A, B = X.T.tolist()
CLEAN = {"a": A, "b": B}
FRAME = pd.DataFrame(CLEAN)
LARGE = [1000.0 + 37 * (i % 50) for i in range(272)]


def lines(top, pattern, *columns):
    """`pattern` takes a, b, the row's number and then `columns`."""
    rows = map(pattern.format, A, map(int, B), range(272), *columns)
    return "\n".join([*filter(None, [top]), *rows]) + "\n"


def commas(text):
    return text.translate({ord("."): ",", ord(","): "."})


def savetxt(**options):
    buffer = io.StringIO()
    np.savetxt(buffer, X, **options)
    return buffer.getvalue()


def with_quotes(*rows, pattern="{0},{1},{3}"):
    return lines("a,b,note", pattern, ['"big' if i in rows else "x" for i in range(272)])


@pytest.fixture
def read(tmp_path):
    def call(content, family=None, columns=None, name="data", **hints):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        sheet = Sheet(path, Hints(**hints))
        sheet.drop_empty_rows()
        return for_fit(sheet, columns, None, family).to_pydict()

    return call


BODY = lines("", "{},{}")
UNNAMED = {"column1": A, "column2": B}
NAMED = lines("n,a,b", "r{2},{0},{1}")
TOTAL, MEAN = "Total,948.68,19284\n", "Average,3.49,70.9\n"
SHUFFLED = np.random.default_rng(0).permutation(272)
HEIGHTS, MASSES = [60 + i % 17 for i in range(272)], [110 + i % 83 for i in range(272)]
PEOPLE = lines("", "{3} {4}", HEIGHTS, MASSES)
GAP = {"a": [None, *A], "b": [7, *B]}
READ = {
    "spaces": (lines("a b", "{} {}"), CLEAN),
    "spaces that could group": ("h m\n" + PEOPLE, {"h": HEIGHTS, "m": MASSES}),
    "spaces that could group, no header": (PEOPLE, {"column1": HEIGHTS, "column2": MASSES}),
    "spaces that group": (commas(lines("c", "{3:,.1f}", LARGE)).replace(".", " "), {"c": LARGE}),
    "spaces that group, under two words": (
        lines("net pay", "{3:,.1f}", LARGE).replace(",", " "),
        {"net pay": LARGE},
    ),
    "a title over names in a comment": ("Report\n# a,b\n\n" + BODY, CLEAN),
    "spaces that group beside tabs": (
        lines("a\tc", "{0}\t{3:,.0f}", LARGE).replace(",", " "),
        {"a": A, "c": LARGE},
    ),
    "spaces and decimal commas": (commas(lines("n a b", "x {} {}")), CLEAN),
    "spaces and decimal commas, no header": (commas(lines("", "{} {}")), UNNAMED),
    "spaces in labels": (lines("n,b", "Room {2},{1}"), {"b": B}),
    "spaces in labels and after commas": (
        lines("", "{}, {}, Age 18 to 24, x"),
        UNNAMED,
    ),
    "a delimiter after one column": (lines("b", "{1},"), {"b": B}),
    "spaces in dates": (lines("t,a,b", "2020-01-01 12:00,{},{}"), CLEAN),
    "spaces in one name": (lines("eruption time", "{}"), {"eruption time": A}),
    "aligned": (lines("       a     b ", "{:8.3f}{:6d} "), CLEAN),
    "a comma in one name": (lines("time, min", "{}"), {"time, min": A}),
    "commas in names and numbers": (
        lines("a, min;b, min", "{};{}").replace(".", ","),
        {"a, min": A, "b, min": B},
    ),
    "a long comment": ("# a remark\n" * 300 + "a;b\n" + commas(lines("", "{};{}")), CLEAN),
    "numbers in labels": (lines("n,b", "{2}00 Main St,{1}"), {"b": B}),
    "aligned by pandas": (FRAME.to_string(), CLEAN),
    "a table from R": (lines('"a" "b" "n"', '"{2}" {0} {1} "x, y"'), CLEAN),
    "savetxt": (savetxt(), UNNAMED),
    "savetxt with names": (savetxt(header="Old Faithful, 1985\na b", footer="the end"), CLEAN),
    "savetxt with a comma in its names": (savetxt(header="a,b"), CLEAN),
    "savetxt with commas": (savetxt(header="a,b", delimiter=","), CLEAN),
    "savetxt with a remark": (savetxt(header="seen at Old Faithful"), UNNAMED),
    "savetxt of whole numbers": ("# h,m\n" + PEOPLE.replace(" ", ","), {"h": HEIGHTS, "m": MASSES}),
    "comments": (f'# x, y\n#5" pipe\na,b\n# min,min\n#1.5,60\n{BODY}  # end\n', CLEAN),
    "the sign of a comment in a cell": (lines("n,a,b", "Calle 9 # {2}-20,{0},{1}"), CLEAN),
    "the sign of a comment, no header": (
        lines("", "{0},Lot {2} # 4,{1}"),
        {"column1": A, "column3": B},
    ),
    "the sign of a comment in a last cell": (lines("a,b,ref", "{0},{1},{1} # {2}"), CLEAN),
    "a comment in one column": (lines("a\n#checked", "{}"), {"a": A}),
    "labels with the sign of a comment": (lines("#,a,b", "#f{2},{0},{1}"), CLEAN),
    "#N/A is no comment": ("a,b\n#N/A,7\n" + BODY, GAP),
    "a point for a gap": (lines("a b\n. 7", "{} {}"), GAP),
    "a star for a gap": ("a,b\n*,7\n" + BODY, GAP),
    "a gap in a first row": ("*,7\n" + BODY, {"column1": GAP["a"], "column2": GAP["b"]}),
    "bars and decimal commas": (commas(lines("", "{}|{}")), UNNAMED),
    "three decimals with commas": (commas(lines("a;b", "{:.3f};{}")), CLEAN),
    "three decimals with tabs": (lines("a\tb", "{:.3f}\t{}"), CLEAN),
    "semicolons and points": (lines("a;b", "{};{}"), CLEAN),
    "one column of decimal commas": (commas(lines("a", "{}")), {"a": A}),
    "grouped with decimals": (lines("a,c", '{0},"{3:,.2f}"', LARGE), {"a": A, "c": LARGE}),
    "grouped beside points": (lines("a,c", '{0},"{3:,.0f}"', LARGE), {"a": A, "c": LARGE}),
    "grouped beside commas": (commas(lines("a;c", "{0};{3:,.0f}", LARGE)), {"a": A, "c": LARGE}),
    "grouped by spaces": (lines("c", "{3:,.1f}", LARGE).replace(",", "\u00a0"), {"c": LARGE}),
    "typeset minus signs": (lines("a,b", "\u2212{},{}"), {"a": [-a for a in A], "b": B}),
    "bars in the text": (lines("a,b,tags", "{},{},red|blue"), CLEAN),
    "semicolons in the text": (lines("a,b,note", '{},{},"x; y"'), CLEAN),
    "semicolons in the text, no header": (lines("", "{},{},x; y"), UNNAMED),
    "commas in the text": (commas(lines("a;b;note", "{};{};x. y")), CLEAN),
    "line breaks in the text": (lines("n,a,b,m", '"x\ny, z",{},{},"u,\nv"'), CLEAN),
    "inches in the text": (lines("a,b,note", '{},{},5" pipe'), CLEAN),
    "spaces after commas": (lines("a, b, note", '{}, {}, "x, y"'), CLEAN),
    "a delimiter after each row": (lines("a,b", "{},{},"), CLEAN),
    "years as names": ("2019,2020\n" + BODY, {"2019": A, "2020": B}),
    "years after a name": (lines("country,2019,2020", "c{2},{0},{1}"), {"2019": A, "2020": B}),
    "a title with a year": ("Report,2024\na,b\n" + BODY, CLEAN),
    "a title with a year, over text": (lines("Report,2024\nname,a", "c{2},{0}"), {"a": A}),
    "a title over no header": ("Old Faithful\n\n" + BODY, UNNAMED),
    "a title apart from one column": (lines("Geyser\n\na", "{}"), {"a": A}),
    "row names from R": (lines('"a","b"', '"{2}",{0},{1}'), CLEAN),
    "an index": (FRAME.set_axis(SHUFFLED * 97).to_csv(), CLEAN),
    "the index of a series": (FRAME["a"].to_csv(), {"a": A}),
    "an index saved twice": (FRAME.rename_axis("Unnamed: 0").reset_index().to_csv(), CLEAN),
    "an index in Parquet": (FRAME.set_axis(SHUFFLED * 97).to_parquet(), CLEAN),
    "an id with wide gaps": (lines("id,a,b", "{3},{0},{1}", SHUFFLED * 97), CLEAN),
    "a count with a gap": (lines("n,a,b", "{3},{0},{1}", np.r_[:9, 10:273]), CLEAN),
    "a shuffled count": (lines("n,a,b", "{3},{0},{1}", SHUFFLED), CLEAN),
    "sorted measurements": (lines("v", "{3}", np.arange(272) ** 2), {"v": [*np.arange(272) ** 2]}),
    "a level named average": (
        lines("n,a,b", "average,{},{}") + MEAN.lower(),
        {"a": [*A, 3.49], "b": [*B, 70.9]},
    ),
    "a last 1 after one other": ("a\n" + "\n".join("0001000001"), {"a": [0, 0, 0, 1, *[0] * 5, 1]}),
}


@pytest.mark.parametrize("name", READ)
def test_read_as_the_clean_file(name, read):
    content, expected = READ[name]
    assert read(content) == expected


def twice_named():
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table([A, B], ["a", "a"]), buffer)
    return buffer.getvalue()


REFUSED = {
    "an unclosed quote": (with_quotes(45), "line 47: a quote"),
    "an unclosed quote far down": (with_quotes(260), "line 262: a quote"),
    "an unclosed quote in a long file": (with_quotes(5) + "1,2,x\n" * 30_000, "line 7: a quote"),
    "two unclosed quotes": (with_quotes(5, 25), "line 7: a quote"),
    "two quotes that open rows": (with_quotes(5, 6, pattern="{3},{0},{1}"), "line 7: a quote"),
    "points that may group": (commas(lines("c;b", "{3:,.0f};{1}", LARGE)), "line 2: '1.000'"),
    "commas that may group": ("a;b\n1,234;7\n950;8\n", "line 2: '1,234' in column 'a' may"),
    "one comma among points": (f'a,b\n"3,333",7\n{BODY}', "line 2: '3,333' in column 'a' may"),
    "one point among commas": (commas(lines("a;b\n3,5;7", "{};{}")), "line 2: '3.5'"),
    "prices": (lines("a,b", "{},${}"), "line 2: '$79' in column 'b' is not a number"),
    "decimal commas or two columns": (commas(lines("", "{}")), "line 1: '3,6' may be one number"),
    "a word under the header": (lines("a\noops", "{}"), "line 2: 'oops' may be the header"),
    "marks under the header": (lines("a\n?\n?", "{}"), "line 2: '?' in column 'a'"),
    "a mark in the first row": ("?,5.1\n" + BODY, "line 1: cannot tell"),
    "a word in the first row": ("oops,5.1\n" + BODY, "line 1: cannot tell"),
    "a short first row": ("1.5\n" + BODY, "line 1: cannot tell"),
    "numbers as names": ("0,1\n" + BODY, "line 1: cannot tell"),
    "numbers as names, over counts": ("400;500\n" + "1;12\n3;4\n" * 9, "line 1: cannot tell"),
    "places as names, over ratings": ("0,1,2\n" + "1,5,3\n4,2,1\n" * 9, "line 1: cannot tell"),
    "a name too few": (
        lines("a,b", "{0},{0},{1}"),
        "line 1: cannot tell whether 'a,b' is the header of 3",
    ),
    "a partial total": (NAMED + "Total,948.68,", "line 274: this row is the total"),
    "a total above a mean": (NAMED + TOTAL + MEAN, "line 274: this row is the total"),
    "a total above a note": (NAMED + TOTAL[5:] + "By me,,\n", "line 274: this row is the total"),
    "a total at the top": (NAMED.replace("r0,", TOTAL + "r0,"), "line 2: this row is the total"),
    "a mean": (NAMED + MEAN, "line 274: this row is the mean"),
    "bare decimal commas": (
        lines("a,b", "{0},{0}").replace(".", ","),
        "is the header of 4 columns",
    ),
    "colons as delimiters": (lines("a:b", "{}:{}"), "say what separates them with --delimiter"),
    "spaces under one word": ("People\n" + PEOPLE, "line 2: '60 110' may be one number or two"),
    "spaces under a comment, and a short row": (f"# data\n{PEOPLE}70\n", "line 2: '60 110' may be"),
    "spaces under a comment, and zeros": (f"# data\n{PEOPLE}70 098\n", "line 2: '60 110' may be"),
    "comments after the cells": (lines("a b", "{} {}  # row {}"), "line 1: cannot tell"),
    "spaces in one column of text": ("age\n" + "18 to 24\n25 to 34\n" * 9, "line 1: cannot tell"),
    "spaces and short rows": ("h m\n" + "67 158\n70\n" * 9, "line 3: 1 cell, but"),
    "a blank cell among spaces": (lines("a b\n    7", "{} {}"), "line 2: 1 cell, but"),
    "an error from a spreadsheet": ("a,b\n#DIV/0!,7\n" + BODY, "line 2: '#DIV/0!' in column 'a'"),
    "gzip under another name": (gzip.compress(BODY.encode()), "end its name in .gz"),
    "another encoding": (lines("\u0165,b", "{},{}").encode("cp1250"), "save it as CSV in UTF-8"),
    "a name twice in Parquet": (twice_named(), "two columns are named 'a'"),
    "half a Parquet file": (FRAME.to_parquet()[:200], "cannot be read as Parquet"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_with_the_line_and_cause(name, read):
    content, message = REFUSED[name]
    with pytest.raises(ValueError, match=re.escape(message)):
        read(content)


SPACED = lines("", "{3:,.0f}", LARGE).replace(",", " ")
ASKED = {
    "spaces that may group": (
        "c\n" + SPACED,
        "line 2: '1 000' may be one number or two; say --delimiter ';' for one",
        {"delimiter": ";"},
        {"c": LARGE},
    ),
    "spaces that may group, under two words": (
        "net pay\n" + SPACED,
        "line 2: '1 000' may be one number or two; say --delimiter ';' for one",
        {"delimiter": ";"},
        {"net pay": LARGE},
    ),
    "spaces that may group, far down": (
        "c\n" + "950\n" * 300 + "67 158\n",
        "line 302: '67 158' may be one number or two; say --delimiter ';' for one",
        {"delimiter": ";"},
        {"c": [950] * 300 + [67158]},
    ),
    "a comma in one name, over decimal commas": (
        "time, min\n" + commas(lines("", "{}")),
        "line 2: '3,6' may be one number or two; say --delimiter ';' for one",
        {"delimiter": ";"},
        {"time, min": A},
    ),
    "aligned with tabs and spaces": (
        lines("a\t\tb", "{} \t{}").replace("3 \t", "3  "),
        "can be split in several ways; say --delimiter tab or --delimiter space",
        {"delimiter": " "},
        CLEAN,
    ),
    "commas in labels and numbers, no header": (
        lines("", "{};Lee, Ann").replace(".", ","),
        "can be split in several ways; say --delimiter ';' or",
        {"delimiter": ";"},
        {"column1": A},
    ),
    "a label or a decimal comma": (
        lines("", "Room {2},{1}"),
        "line 200: 'Room 199,78' can be split in several ways; say --delimiter ',' or",
        {"delimiter": ","},
        {"column2": B},
    ),
    "a first row unlike the rest": (
        "5;7\n" + "12;34\n56;78\n" * 9,
        "line 1: cannot tell whether '5;7' is the header of 2 columns",
        {"header": False},
        {"column1": [5, *[12, 56] * 9], "column2": [7, *[34, 78] * 9]},
    ),
}


@pytest.mark.parametrize("name", ASKED)
def test_the_advised_option_gives_the_clean_file(name, read):
    content, message, option, expected = ASKED[name]
    with pytest.raises(ValueError, match=re.escape(message)):
        read(content)
    assert read(content, **option) == expected


def test_each_way_out(read):
    grouped, pairs = REFUSED["points that may group"][0], commas(lines("", "{}"))
    assert read(grouped, decimal=",")["c"] == LARGE
    assert read(grouped, decimal=".")["c"] == [value / 1000 for value in LARGE]
    assert read(pairs, decimal=",") == {"column1": A}
    assert len(read(pairs, decimal=".")) == 2
    assert read(lines("Geyser\na", "{}"), skip=1) == {"a": A}
    assert read("1.5\n" + BODY, skip=1) == UNNAMED
    assert read("0,1\n" + BODY, header=True) == {"0": A, "1": B}
    assert read("0,1\n" + BODY, header=False)["column1"] == [0, *A]
    assert read(lines("id,a", "{2},{0}"), columns="id")["id"] == [*range(272)]


def test_a_delimiter_can_be_named(read):
    assert read(lines("a:b", "{}:{}"), delimiter=":") == CLEAN
    assert read("People\n" + PEOPLE, delimiter=" ", skip=1) == {
        "column1": HEIGHTS,
        "column2": MASSES,
    }
    assert read("People\n" + PEOPLE, delimiter=";")["People"][0] == 60110


@pytest.mark.parametrize(
    ("name", "library"), [("data.csv.gz", gzip), ("DATA.GZ", gzip), ("data.bz2", bz2)]
)
def test_compressed(name, library, read):
    content = library.compress(lines("é;b", "{};{}").encode("cp1252"))
    assert read(content, name=name) == {"é": A, "b": B}
    for damaged in (content[:-20], content[:30] + bytes(20) + content[50:]):
        with pytest.raises(ValueError, match=f"{name} cannot be read"):
            read(damaged, name=name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("word", ["é", "Å", "ÀÉÎÕÜ", "°C", "€", "Œ™", "÷§¶"])
def test_every_letter_is_kept(word, encoding, read):
    assert read(f"{word}\n1\n2\n".encode(encoding)) == {word: [1, 2]}
    content = lines("a,n", "{0},{3}", [word, "x"] * 136).encode(encoding)
    assert read(content, family="auto")["n"][0] == word


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("a,b\n?,7\n" + BODY, "?"),
        ("a,b\nNot Seen,7\n" + BODY, "not seen"),
        ("a,b\n-9.99e+02,7\n" + BODY, "-999"),
        (commas(lines("a;b\n-99.90;7", "{};{}")), "-99,9"),
        (pd.DataFrame({"a": [-999, *A], "b": GAP["b"]}).to_parquet(), "-999"),
    ],
    ids=range(5),
)
def test_a_named_mark_is_missing(content, code, read):
    assert read(content, na=(code,)) == GAP


def test_a_cell_keeps_what_follows_the_sign_of_a_comment(read):
    table = read("n,a\nMain St,1\nRoute 66 # 4,2\nMain St,4\n", family="auto")
    assert table == {"n": ["Main St", "Route 66 # 4", "Main St"], "a": [1, 2, 4]}


def test_a_table_with_no_numbers_shows_its_delimiter(read):
    assert read("a;b\nyes;no\nno;yes\n", family="auto", header=True) == {
        "a": ["yes", "no"],
        "b": ["no", "yes"],
    }


def test_a_name_is_found_with_the_sign_of_a_comment(read):
    assert read("# of kids,b\n" + BODY, columns="# of kids") == {"of kids": A}


def test_a_level_of_one_column_may_hold_spaces(read):
    levels = ["1", "2", "3 or more"] * 9
    assert read("\n".join(["n", *levels]), family="auto") == {"n": levels}


def test_stars_can_be_levels(read):
    assert read("n\n" + "*\n**\n.\n" * 2, family="auto") == {"n": ["*", "**", None] * 2}


def test_no_header_drops_no_row(read):
    with pytest.raises(ValueError, match="line 1: 1 cell, but the table has 2"):
        read("1.5\n" + BODY, header=False)


def test_a_categorical_of_identifiers_is_left(read):
    table = FRAME.assign(who=pd.Categorical([f"p{i}" for i in range(272)]))
    assert read(table.to_parquet(), family="auto") == CLEAN
