import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter import Workbook

import surefoot as sf

HEADER = "state,action,next_state,probability,reward"
ROWS = [
    ("café", "wait", "café", 0.75, 1.5),
    ("café", "wait", "shut", 0.25, -2),
    ("café", "go", "shut", 1, 1234),
    ("shut", "open", "café", 1, -1300),
]
CLEAN = "\n".join([HEADER, *(",".join(map(str, row)) for row in ROWS)]) + "\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def outcomes(mdp):
    return sorted(mdp.to_frame().select(HEADER.split(",")).rows())


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Shop model, by state and action\nsaved today\n\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "header case": CLEAN.replace(HEADER, "State, ACTION ,Next State,Probability,Reward"),
    "wrapped header": CLEAN.replace("next_state", '"Next\nState"'),
    "percentages": CLEAN.replace("0.75", "75%").replace("0.25", "25.0 %"),
    "fractions": CLEAN.replace("0.75", "3/4").replace("0.25", "\u00bc"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "mac lines": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",wait", ', "wait"'),
    "trailing separators": CLEAN.replace("5\n", "5,,\n"),
    "thousands": CLEAN.replace("1234", '"1,234"'),
    "european thousands": SEMICOLONS.replace("1234", "1.234").replace("-1300", "-1\u00a0300,00 €"),
    "accounting": CLEAN.replace("-1300", '"($1,300.00)"').replace("-2", "\u22122"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "craam": CLEAN.replace(HEADER, '"idstatefrom","idaction","idstateto","probability","reward"'),
    "index column": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_read_as_the_clean_one(form, table_file):
    assert outcomes(sf.read_model(table_file(SAVED_FORMS[form]))) == sorted(ROWS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, table_file):
    assert outcomes(sf.read_model(table_file(SEMICOLONS, encoding=encoding))) == sorted(ROWS)


@pytest.mark.parametrize("library", [pl, pd])
def test_frames(library):
    columns = dict(zip(HEADER.split(","), map(list, zip(*ROWS, strict=True)), strict=True))
    assert outcomes(sf.read_model(library.DataFrame(columns))) == sorted(ROWS)


def workbook(path, sheets):
    with Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_excel_keeps_every_digit_and_finds_its_sheet(tmp_path):
    rows = [("007", "a", 7, 1e-12, "1/3"), ("007", "a", "007", 1 - 1e-12, 1 / 3)]
    sheets = {"Notes": [["hello"]], "Model": [["A title"], [], HEADER.split(","), *rows]}
    frame = sf.read_model(workbook(tmp_path / "model.xlsx", sheets)).to_frame()
    assert frame["next_state"].to_list() == ["007", "7"]
    assert frame["probability"][1] == pytest.approx(1e-12, rel=1e-9, abs=0)
    assert frame["reward"].to_list() == pytest.approx([1 / 3] * 2, rel=1e-15, abs=0)


def test_excel_numbers_ignore_the_decimal_mark_of_its_text(tmp_path):
    rows = [("a", "x", "a", "0,5", 1.125, None, "discount", 0.9), ("a", "x", "b", "0,5", "$ -")]
    sheets = {"Policy": [["state", "action"], ["a", "x"]], "Model": [HEADER.split(","), *rows]}
    path = workbook(tmp_path / "both.xlsx", sheets)
    assert sf.evaluate(sf.read_model(path), path, discount=1).value("a") == pytest.approx(1.125)


@pytest.mark.parametrize("components", [("x", "y"), ("s", "S")])
def test_components_are_matched_by_name(components, tmp_path):
    def outcomes(state, swap):
        return [(1, state[::-1] if swap else state, state[0])]

    sf.write_model(
        sf.from_function(outcomes, (0, 1), [True, False], components=components), tmp_path / "m.csv"
    )
    mdp = sf.read_model(tmp_path / "m.csv")
    first, second = mdp.states.headers("state")
    policy = pl.DataFrame({second: [1, 0], first: [0, 1], "action": [True, False]})
    assert sf.evaluate(mdp, policy, discount=0.9).values == pytest.approx([9, 10])


def test_a_policy_file_is_read_in_the_models_terms(table_file):
    mdp = sf.read_model(table_file(f"{HEADER}\n1,1,1.5,1,1\n1.5,0.5,end,1,1\n1,hold,1,1,0"))
    policy = table_file("state,action,why\n1,1,\n1.5,0.5,\n9,1,", "policy.csv")
    result = sf.evaluate(mdp, policy, discount=1)
    assert result.value("1") == pytest.approx(2)
    assert "Unused: why" in repr(result)
    assert "lacks the policy's states 9" in repr(result)


def test_steps_after_every_episode_has_ended_survive(tmp_path):
    mdp = sf.from_function(lambda s, a, step: [(1, s + a, a, s >= 1)], 0, [1, 2], steps=4)
    policy = sf.solve(mdp).policy.to_frame()
    assert sf.evaluate(
        sf.read_model(mdp.to_frame()), policy, horizon=4
    ).start_value == pytest.approx(4)


def test_rounded_start_probabilities_are_rescaled(table_file):
    text = f"{HEADER},start_probability" + "".join(f"\n{s},x,a,1,1,0.333" for s in "abc")
    assert sf.read_model(table_file(text)).start == pytest.approx([1 / 3] * 3)


def test_excel_with_two_models_asks(tmp_path):
    table = [HEADER.split(","), *ROWS]
    path = workbook(
        tmp_path / "two.xlsx", {"Old": [[*table[0], "terminated"], *ROWS], "New": table}
    )
    with pytest.raises(sf.InputError, match="Choose one with sheet"):
        sf.read_model(path)
    assert outcomes(sf.read_model(path, sheet="New")) == sorted(ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("a,b\n1,2\n", "no header row"),
        (CLEAN.replace("reward", "profit"), "no reward column.*profit"),
        (CLEAN.replace("0.25", "n/a"), "row 3 .*'probability' is 'n/a'"),
        ("title\n\n" + CLEAN.replace("1234", ""), "row 6 .*'reward' is empty"),
        (CLEAN.replace("1234", "NaN"), "row 4 .*'reward'"),
        (CLEAN.replace("1234", "inf"), "state 'café', action 'go' is inf"),
        (CLEAN.replace("1234", "1/0"), "row 4 "),
        (CLEAN.replace("1234", "1\u00bd"), "row 4 "),
        (CLEAN.replace("0.25", "-0.25"), "row 3 .*between 0 and 1"),
        (CLEAN.replace("0.75", "0,75"), "Row 2 .*more cells"),
        (CLEAN.replace("go", '5" pipe'), "Row 4 .*quotation"),
        (CLEAN + "Total,,,3,12\n", "row 6 .*total"),
        (CLEAN.replace("go,shut", "go,Shut"), "'Shut' and 'shut'"),
        (CLEAN.replace("café,go", "Café,go"), "'Café' and 'café'"),
        (CLEAN.replace("reward", "reward,done"), "'done' .*looks like 'terminated'"),
        (CLEAN.replace("wait,shut", "Wait,shut"), "'Wait' and 'wait'"),
        (f"{HEADER}\n1,x,2.00,1,1\n2,x,1,1,1", "'2.00' and '2'|'2' and '2.00'"),
        (CLEAN.replace("reward", "reward,episode_end"), "looks like 'terminated'"),
        (CLEAN.replace("reward", "reward,Step number"), "looks like 'step'"),
        (CLEAN.replace("reward", "reward,age,next_age"), "part of the state"),
        (CLEAN.replace("1.5", "1,50 €"), "Row 2 .*more cells"),
        (CLEAN.replace("1234", "10\u00b2"), "row 4 "),
        (CLEAN.replace("1234", "50\u00a2"), "row 4 "),
        (f'{HEADER},note\na,x,b,1,1,"\nb,x,a,1,1,"\n', "Row 2 .*quotation"),
        (f"{HEADER},terminated\na,x,a,1,1,no\na,y,a,1,1,", "row 3 .*true or false"),
        (CLEAN.replace("reward", "reward,cost"), "both a reward and a cost"),
        (CLEAN.replace("reward", "reward,Reward"), "Both 'reward' and 'Reward'"),
        (CLEAN.replace("reward", "reward,opponent_action"), "opponent_action"),
        (f"{HEADER};x\na;b;a;1;1,234".replace(",", ";", 4), "thousands separator"),
        (f"{HEADER},terminated\na,b,a,1,1,maybe", "true or false"),
        (f"{HEADER},step\na,b,a,1,1,0\na,b,a,1,1,2", "nothing for step 1"),
    ],
)
def test_faults_are_named(text, message, table_file):
    with pytest.raises(sf.InputError, match=message):
        sf.read_model(table_file(text))


@pytest.mark.parametrize("name", ["model.xlsx", "model.parquet"])
def test_a_file_that_is_not_what_its_name_says(name, table_file):
    with pytest.raises(sf.InputError, match="cannot be read as"):
        sf.read_model(table_file(CLEAN, name))


@pytest.mark.parametrize(
    ("third", "accepted"),
    [
        ("0.333", True),
        ("0.33", True),
        ("33%", True),
        ("0.3", False),
        ("0.3300", False),
        ("0.332", False),
    ],
)
def test_only_printed_rounding_is_rescaled(third, accepted, table_file):
    path = table_file(HEADER + "".join(f"\ns,a,{end},{third},3" for end in "xyz"))
    if accepted:
        result = sf.solve(sf.read_model(path), discount=1)
        assert result.value("s") == pytest.approx(3)
        assert "Rescaled" in repr(result)
        assert "'x', 'y', 'z'" in repr(result)
    else:
        with pytest.raises(sf.InputError, match="state 's', action 'a' sum to"):
            sf.read_model(path)


def test_options_settle_what_the_file_does_not(table_file):
    path = table_file("from;do;to;prob;cost;done;t\na;x;A;1;1,234;0;5\nA;x;a;1;1;1;5")
    columns = {
        "state": "from",
        "action": "do",
        "next_state": "to",
        "terminated": "done",
        "step": None,
    }
    mdp = sf.read_model(path, columns=columns, decimal=",", exact_labels=True)
    assert sf.solve(mdp, discount=1).values == pytest.approx([2.234, 1])
    assert "Unused: t." in mdp.notes[0]


def test_integer_labels_are_sorted_and_answer_to_text(table_file):
    result = sf.solve(sf.read_model(table_file(f"{HEADER}\n10,0,2,1,1\n2,5,2,1,0")), discount=0.5)
    assert list(result.states) == [2, 10]
    assert result.policy("2") == result.policy(2) == 5


def awkward_model():
    def step(state, action, at):
        count, _code, on, size = state
        yield 1 / 3, (count + 1, "10", not on, size / 2), at + 0.1, action == "=1+1"
        yield 2 / 3, state, -1e-9

    start = {(0, "7", True, 1.0): 0.25, (5, "7", False, 0.5): 0.75}
    return sf.from_function(
        step,
        start,
        lambda state, at: [] if state[0] == 5 else ["=1+1", "'=x", "-1", "{=A1}", 'a, "b"'],
        steps=2,
        minimize=True,
        components=["count", "code", "on", "size"],
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_models_survive_every_format(suffix, tmp_path):
    mdp, path = awkward_model(), tmp_path / f"model.{suffix}"
    sf.write_model(mdp, path)
    before, after = sf.solve(mdp), sf.solve(sf.read_model(path))
    assert after.states.components == mdp.states.components
    assert sorted(map(repr, after.states)) == sorted(map(repr, mdp.states))
    assert set(after.actions) == set(mdp.actions)
    assert after.minimize
    assert after.start_value == pytest.approx(before.start_value)
    assert [after.value(state) for state in mdp.states] == pytest.approx(before.values)

    sf.write_table(before.policy.to_frame(), path)
    assert sf.evaluate(mdp, path).values == pytest.approx(before.values)


def test_a_spreadsheet_will_not_run_a_label(tmp_path):
    labels = ["=1+1", "@a", "+a", "-2+3", "-1", "plain"]
    sf.write_table(pl.DataFrame({"state": labels}), tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().split()
    assert lines[1:] == ["'=1+1", "'@a", "'+a", "'-2+3", "-1", "plain"]


def test_a_failed_write_leaves_the_old_file(table_file):
    path = table_file(CLEAN)
    with pytest.raises(sf.InputError, match="Cannot write"):
        sf.write_table(pl.DataFrame({"nested": [[1]]}), path)
    assert path.read_text(encoding="utf-8") == CLEAN
    assert list(path.parent.iterdir()) == [path]


@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.text(',;"\n\t %/.-e1a\0', max_size=3)), max_size=4
    )
)
def test_damaged_text_never_raises_anything_else(tmp_path_factory, edits):
    text, path = CLEAN, tmp_path_factory.getbasetemp() / "damaged.csv"
    for position, insert in edits:
        text = text[:position] + insert + text[position + 1 :]
    path.write_bytes(text.encode())
    try:
        frame = sf.read_model(path).to_frame()
    except sf.InputError:
        return
    sums = frame.group_by("state", "action").agg(pl.sum("probability"))["probability"]
    assert sums.to_list() == pytest.approx([1] * len(sums))


@pytest.mark.parametrize("label", ["\u22121", "\u21165", "\u00b0"])
def test_symbols_in_utf_8_are_not_taken_for_another_encoding(label, table_file):
    assert list(sf.read_model(table_file(f"{HEADER}\na,{label},a,1,1")).actions) == [label]


@pytest.mark.parametrize("header", ["note", "by"])
@pytest.mark.parametrize("end", ["1,200", "1,200,", "1,200,dear", "$1,200.50,dear", "1,5,cheap"])
def test_a_number_that_runs_into_the_next_column(header, end, table_file):
    with pytest.raises(sf.InputError, match=r"Row 3 .*runs into"):
        sf.read_model(table_file(f"{HEADER},{header}\na,y,a,1,7,ok\na,x,a,1,{end}\n"))


@pytest.mark.parametrize(
    ("more", "first", "second"),
    [
        (",note", ",ok", ',"200"'),
        (",note", ",ok", ",dear, and late"),
        (",visits", ",", ",200"),
        (",visits", ",100,", ",200,,"),
        ("", "", ",a remark"),
    ],
)
def test_cells_after_a_whole_number_are_not_part_of_it(more, first, second, table_file):
    path = table_file(f"{HEADER}{more}\na,y,a,1,7{first}\na,x,a,1,1{second}\n")
    assert [row[-1] for row in outcomes(sf.read_model(path))] == [1, 7]


@pytest.mark.parametrize(
    ("header", "cells"),
    [("reason", ["1", "other"]), ("change", ["-5", "120", "-1"]), ("room", ["101", "a", "", "b"])],
)
def test_many_full_rows_have_no_split_number(header, cells, table_file):
    rows = [f"a,{i},a,1,{i},{cells[i % len(cells)]}" for i in range(30)]
    mdp = sf.read_model(table_file("\n".join([f"{HEADER},{header}", *rows])))
    assert sorted(row[-1] for row in outcomes(mdp)) == list(range(30))


@pytest.mark.parametrize(("others", "end"), [("", "1,200"), (",", "1,200,"), (",ok", "1,200,ok")])
def test_a_split_number_among_many_rows(others, end, table_file):
    rows = [f"a,{i},a,1,{i}{others}" for i in range(30)]
    with pytest.raises(sf.InputError, match=r"Row 32 .*runs into"):
        sf.read_model(table_file("\n".join([f"{HEADER},note", *rows, f"a,x,a,1,{end}"])))


def test_a_label_is_not_cut_at_its_comma(table_file):
    with pytest.raises(sf.InputError, match=r"Row 2 .*more cells"):
        sf.read_policy(table_file("state,action\na,run, fast\nb,run\n"))


def edited_workbook(path, edit):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([[*HEADER.split(","), "check"], *ROWS], 2):
            sheet.write_row(number, 1, row)
        edit(sheet)
    return path


@pytest.mark.parametrize(
    "edit",
    [
        lambda sheet: sheet.write_formula("F6", "=1000+234", None, 1234),
        lambda sheet: sheet.write_formula("G6", "=SUM(E4:E5)"),
        lambda sheet: sheet.merge_range("B4:B6", "café"),
        lambda sheet: sheet.merge_range("B1:F2", "A title"),
    ],
)
def test_formulas_and_merged_cells(edit, tmp_path):
    assert outcomes(sf.read_model(edited_workbook(tmp_path / "m.xlsx", edit))) == sorted(ROWS)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda sheet: sheet.write_formula("F6", "=1000+234"), "F6 .*never calculated"),
        (lambda sheet: sheet.write("XFD50000", "stray"), "XFD and row 50,000"),
    ],
)
def test_workbooks_that_are_refused(edit, message, tmp_path):
    with pytest.raises(sf.InputError, match=message):
        sf.read_model(edited_workbook(tmp_path / "m.xlsx", edit))


@pytest.mark.parametrize("states", [[10**17 + 1, 10**17 + 2], [0.1 + 0.2, 0.3]])
def test_excel_keeps_close_labels_apart(states, tmp_path):
    sf.write_model(sf.MDP([[[0, 1]], [[1, 0]]], [[1], [2]], states=states), tmp_path / "m.xlsx")
    assert sorted(sf.read_model(tmp_path / "m.xlsx").states) == sorted(states)


@pytest.mark.parametrize(
    ("state", "next_state"),
    [
        (pl.Series([0.1, 0.2], dtype=pl.Float32), [0.2, 0.1]),
        ([True, False], [0, 1]),
        ([1.0, 2.0], ["2", "1"]),
    ],
)
def test_states_and_next_states_of_different_types_meet(state, next_state):
    frame = pl.DataFrame({"state": state, "next_state": next_state})
    frame = frame.with_columns(action=0, probability=1, reward=1)
    assert sf.solve(sf.read_model(frame), discount=0.5).values == pytest.approx([2, 2])


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**31 + 1)
    with pytest.raises(sf.InputError, match="limit of 2,048 MiB"):
        sf.read_model(tmp_path / "huge.csv")


def test_headers_and_categories_are_not_run_either(tmp_path):
    sf.write_table(pl.DataFrame({"=h": ["=1"]}).cast(pl.Categorical), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["'=h", "'=1"]


def test_a_lone_component_answers_without_its_tuple(table_file):
    mdp = sf.read_model(table_file(CLEAN.replace("state", "state_id")))
    policy = table_file("state,action\ncafé,go\nshut,open", "policy.csv")
    assert sf.evaluate(mdp, policy, horizon=1).value("café") == pytest.approx(1234)


def test_a_formula_may_come_to_0_where_its_column_has_values(tmp_path):
    with Workbook(tmp_path / "m.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER.split(","))
        for row, value in enumerate((0, 5), 1):
            sheet.write_row(row, 0, ["a", row, "a", 1])
            sheet.write_formula(row, 4, f"=2+{value - 2}", None, value)
    assert [row[-1] for row in outcomes(sf.read_model(tmp_path / "m.xlsx"))] == [0, 5]
