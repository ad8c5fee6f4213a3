"""Box plots and date axes get the same verdict, whichever library draws either plot."""

# ruff: noqa: E501 (each snippet is one line of a table)

from functools import cache

import pytest

from grader.plots.capture.recorder import record_drawing
from plot_support import create_namespace, find_mismatch, render_figure, roundtrip_drawing

sns = pytest.importorskip("seaborn", reason="needs the extra test-libraries")

# seaborn uses deprecated parameters of Matplotlib and pandas.
pytestmark = pytest.mark.filterwarnings("ignore")

TABLE = """
df = pd.DataFrame({'tree': np.repeat(['oak', 'ash', 'elm'], 20), 'soil': ['wet', 'dry'] * 30, 'size': np.r_[9, v[:59]]})
df['plot'] = df.tree.map({'oak': 3, 'ash': 1, 'elm': 2})
kinds = ['ash', 'elm', 'oak']; groups = [df['size'][df.tree == kind] for kind in kinds]
"""
NAMED = [
    "boxplot(groups, tick_labels=kinds)",
    "df.boxplot('size', by='tree')",
    "sns.boxplot(df, x='tree', y='size')",
    "sns.boxplot(df, y='tree', x='size', hue='tree', notch=True, showmeans=True, fill=False)",
    "df.pivot(columns='tree', values='size').plot.box(vert=False)",
]
GROUPED = [
    "sns.boxplot(df, x='tree', y='size', hue='soil')",
    "sns.catplot(df, y='tree', x='size', hue='soil', hue_order=['dry', 'wet'], kind='box', gap=.1)",
]
NUMBERED = ["boxplot(groups)", "sns.boxplot([g.values for g in groups])", "sns.boxplot(x=df['plot'].astype(str), y=df['size'])"]  # fmt: skip
LINES = [
    "plot(s.index, s)",
    "s.plot()",
    "sns.lineplot(x=s.index, y=s.values)",
    "plot(s.index.astype(str), s.values)",
    "s.to_frame().plot(x_compat=True)",
]
BARS = ["bar(s.index, s)", "s.plot.bar()", "sns.barplot(x=s.index, y=s.values)"]
INDEXES = [
    *(f"pd.date_range('2021-03-25', periods=12, freq={f!r})" for f in ("D", "B", "h", "15min", "W", "MS", "ME", "QE", "YS")),
    "pd.date_range('2021-03-27 20:00', periods=12, freq='D', tz='Europe/Paris')",
    "pd.date_range('2021-01-01', periods=12, freq='h', tz='Asia/Tokyo')",
    "pd.Timestamp('2021') + pd.to_timedelta(m**2, 'D')",
]  # fmt: skip


@cache
def capture_code(code, setup=TABLE):
    namespace = create_namespace() | {"sns": sns}
    exec(setup, namespace)
    return roundtrip_drawing(record_drawing(lambda: exec(code, namespace)))


def get_message(actual, expected):
    mismatch = find_mismatch(actual, expected)
    return mismatch and mismatch.message


@pytest.mark.parametrize("snippets", [NAMED, GROUPED, NUMBERED], ids=["named", "hue", "numbered"])
def test_equal_box_plots_match(snippets):
    for reference in snippets:
        assert not capture_code(reference).unsupported
        for code in snippets:
            assert get_message(capture_code(code), capture_code(reference)) is None, (
                code,
                reference,
            )


@pytest.mark.parametrize(
    ("reference", "code", "expected_text"),
    [
        (NAMED[0], NAMED[2] + "; sns.stripplot(df, x='tree', y='size'); yscale('symlog')", None),
        (NAMED[0], "boxplot(groups, positions=[9, 4, 2], patch_artist=True); xticks([9, 4, 2], ['Ash trees', 'Elm trees', 'Oak trees'])", None),
        (NAMED[0], "df.pivot(columns='tree', values='size').plot.box(subplots=True)", None),
        (GROUPED[0], "df.boxplot('size', by=['tree', 'soil'])", None),
        ("boxplot(v, showfliers=False)", "sns.boxplot(x=v)", None),
        (NAMED[2], "boxplot(groups, tick_labels=kinds, whis=(0, 100))", "has the wrong whiskers"),
        (NAMED[2], "boxplot([g + (g.size and k == 'elm') for g, k in zip(groups, kinds)], tick_labels=kinds)", "box for elm has the wrong median, quartiles and whiskers"),
        (NAMED[2], "boxplot(groups, tick_labels=kinds, showfliers=False)", "right outliers"),
        (NAMED[2], "boxplot(groups, tick_labels=df.tree.unique())", "under the wrong names"),
        (NAMED[2], "boxplot(groups)", "category's name"),
        (NAMED[2], "boxplot(df['size'])", "is 1, and should be 3"),
        (NAMED[2], "violinplot(groups)", "no box plot"),
        (NAMED[2], NAMED[0] + "; ylim(3, 10)", "axis limits"),
        (NUMBERED[0], "boxplot(groups[::-1])", "wrong order"),
        (GROUPED[0], GROUPED[0][:-1] + ", legend=False)", "needs a legend"),
        (GROUPED[0], "sns.boxplot(df, x='tree', y='size', hue=df.soil.values[::-1])", "label on the wrong series"),
    ],
)  # fmt: skip
def test_box_plot_gets_expected_message(reference, code, expected_text):
    message = get_message(capture_code(code), capture_code(reference))
    assert expected_text in message if expected_text else message is None


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("snippets", [LINES, BARS], ids=["lines", "bars"])
def test_dates_match_in_any_library_unless_shifted(snippets, index):
    setup = f"days = {index}; s = pd.Series(val, days)"
    shifted = setup + "; s = s.shift(1, freq=days.freq or '2D')"
    for reference in snippets:
        expected = capture_code(reference, setup)
        assert not expected.unsupported
        for code in snippets:
            assert get_message(capture_code(code, setup), expected) is None, (code, reference)
        for code in snippets[:2]:
            assert get_message(capture_code(code, shifted), expected), (code, reference)


@pytest.mark.parametrize(
    ("code", "expected_text"),
    [
        ("s.to_period().plot(marker='o'); axvline(days[3]); xlim('2020', '2023')", None),
        ("s.plot(secondary_y=True)", None),
        ("s.shift(freq='ME').plot()", "right heights, but at the wrong dates"),
        ("plot(s.values)", "horizontal axis should show dates"),
        ("(2 * s).plot()", "runs through other points"),
        ("s.plot(); xlim('2021-01', '2021-03')", "axis limits"),
    ],
)
def test_date_plot_gets_expected_message(code, expected_text):
    setup = "days = pd.date_range('2021', periods=12, freq='ME'); s = pd.Series(val, days)"
    message = get_message(capture_code(code, setup), capture_code(LINES[0], setup))
    assert expected_text in message if expected_text else message is None


def test_rendered_plot_shows_boxes_and_dates():
    boxes = capture_code(GROUPED[0])
    [rendered] = record_drawing(lambda: render_figure(boxes)).panels
    assert [box.numbers for box in rendered.boxes] == [box.numbers for box in boxes.panels[0].boxes]
    months = capture_code("pd.Series(val, pd.period_range('2021', periods=12, freq='M')).plot()")
    labels = [label.get_text() for label in render_figure(months).axes[0].get_xticklabels()]
    assert labels and all(label.startswith("2021-") and label.endswith("-01") for label in labels)


@pytest.mark.parametrize(
    ("code", "expected_text"),
    [
        ("pie(a, labels=names)", "a pie chart"),
        ("violinplot(v)", "filled areas"),
        ("plot(m, val); fill_between(m, train, val)", "filled areas"),
        ("sns.lineplot(df, x='plot', y='size', errorbar='sd')", "filled areas"),
        ("sns.lineplot(df, x='plot', y='size'); sns.lineplot(df, y='plot', x='size', orient='y')", ""),
        ("sns.regplot(df, x='plot', y='size', n_boot=9)", ""),
        ("sns.scatterplot(df, x='plot', y='size', hue='soil', size='plot')", ""),
        ("plot(a); show(); hexbin(*X.T)", "filled areas"),
        ("scatter(a, b); quiver(a, b, a, b)", "arrows"),
        ("subplot(121).plot(a); subplot(122, projection='3d').plot(a, b, a)", "a 3-D plot"),
        ("hist(v, histtype='step'); axvspan(0, 1); annotate('a', (0, 1), (1, 1), arrowprops={})", ""),
        ("sns.histplot(df, x='size', hue='soil', kde=True)", ""),
        ("sns.heatmap(A)", ""),
    ],
)  # fmt: skip
def test_content_outside_the_model_is_recorded(code, expected_text):
    text = "".join(capture_code(code).unsupported)
    assert text.startswith(expected_text) and bool(text) == bool(expected_text)


@pytest.mark.parametrize(("axis", "orientation"), [("x", "vertical"), ("y", "horizontal")])
def test_seaborn_step_histogram_is_compared_by_its_bars(axis, orientation):
    steps = capture_code(f"sns.histplot({axis}=v, bins=5, element='step')")
    bars = capture_code(f"hist(v, 5, orientation={orientation!r})")
    assert not steps.unsupported
    assert (get_message(steps, bars), get_message(bars, steps)) == (None, None)
    assert get_message(capture_code(f"hist(v[1:], 5, orientation={orientation!r})"), steps)
