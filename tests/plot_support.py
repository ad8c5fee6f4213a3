"""Plotting code with its expected verdicts, and helpers that capture, compare and render it."""

# ruff: noqa: E501 (each snippet is one line of a table)

import io
from functools import cache

import matplotlib.pyplot as plt
import msgspec
import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from grader.checks.mismatch import Mismatch
from grader.model.config import Tolerance
from grader.plots.capture.recorder import record_drawing
from grader.plots.compare import PLOT_MISTAKE_HINTS, compare_drawings
from grader.plots.model import Drawing
from grader.plots.render import render_drawing

SETUP_CODE = """
rng = np.random.default_rng(0)
X = rng.uniform(32, 98, (30, 2)); y = (X.sum(axis=1) > 130).astype(int)
P, N = X[y == 1].T, X[y == 0].T
m = np.arange(1, 13); train = 5 - 5 / m + rng.random(12) / 3; val = 5 + 20 / m + rng.random(12)
mixed = rng.permutation(12)
v, w = rng.normal(size=200), rng.normal(1, 1, 150)
h, e = np.histogram(v, 10); g = np.histogram(w, e)[0]; mid = (e[1:] + e[:-1]) / 2; d = e[1] - e[0]
names = ['ash', 'elm', 'oak', 'yew']; a, b = np.array([3., 7, 5, 2]), np.array([4., 1, 6, 8])
i = np.arange(4); A = rng.random((5, 7)); t = np.linspace(0, 6, 100)
def grid(n, r=1, k=2, reach=1.5):
    u = np.linspace(-reach, reach, n); U, V = np.meshgrid(u, u)
    return U, V, U**2 + k * (V - .2)**2 - r
"""
CURVES = "plot(m, train, label='Training error'); plot(m, val, label='Validation error'); legend()"
SCATTER = "scatter(*P, label='y = 1'); scatter(*N, label='y = 0'); legend()"

# For each reference plot, submissions by expected mistake id. None marks the correct ones.
SUBMISSIONS = {
    SCATTER: {
        None: [
            SCATTER + "; scatter(*np.c_[P.mean(1), N.mean(1)], marker='X', c='k', label='mean')",
            SCATTER + "; scatter(*P[:, :3], s=200, facecolors='none', edgecolors='k')",
            SCATTER + "; plot([30, 100], [100, 30]); axhline(50)",
            SCATTER + "; figure()",
            SCATTER + "; show(); hist(y); show()",
            SCATTER + "\nfor n, p in enumerate(X): annotate(n, p); text(*p + 1, n)",
            "for p, c in zip(X, y): text(*p, c)\naxis([30, 100, 30, 100])",
            "scatter(*X.T)\nfor p, c in zip(X, y): annotate('+-'[c], p)",
            "scatter(*P, marker='$1$', c='k'); scatter(*N, marker='$0$', c='k')",
            "scatter(*P, label='Class 2'); scatter(*N, label='Class 1'); legend()",
            "scatter(*P, label='Admitted'); scatter(*N); legend()",
            "errorbar(*P, 1, fmt='o', capsize=2, label='yes'); errorbar(*N, 1, fmt='s', label='no')",
            "pd.DataFrame({'p': X[:, 0], 'q': X[:, 1], 'y': y}).plot.scatter('p', 'q', c='y', cmap='bwr')",
            "scatter(*X.T.astype('float32'), c=y); colorbar()",
            "scatter(*X.T, s=20 + 60 * y)",
            "scatter(*P); savefig('a.png'); scatter(*N); savefig('b.png'); close()",
            "ion(); scatter(*P); show(); scatter(*N); show()",
            "subplot(121); scatter(*X.T, c=y); subplot(122); scatter(X[:, 0], y)",
            "scatter(*X.T, c=y); xscale('log')",
            "imshow(A, extent=(30, 100, 30, 100)); plot(*P, 'wo', *N, 'ko')",
            "for p, c in zip(X, y): scatter(*p, c='rb'[c], label=f'y = {c}')\nlegend()",
            "scatter(*P, c='r'); scatter(*N, c='b'); plot([], 'ro', [], 'bo'); legend(gca().lines, ['yes', 'no'])",
            "scatter(*X.T, c=y, cmap='gray', edgecolors='k')",
            "scatter(*X.T, c=np.where(y, 'r', 'g'), s=X[:, 0], alpha=.4, label='students'); legend()",
            "plot(*P, 'o', lw=0); plot(*N, marker='x', ls=''); gca().invert_yaxis()",
            "f, ax = subplots(); ax.scatter(*P); f.show(); ax.scatter(*N); f.show()",
            "scatter(*X.T, c=y); text(*X[0], 'first'); text(50, 50, 'note')",
            "scatter(*X.T.round(4), c=y)",
        ],
        "legend_swapped": [
            "errorbar(*P, 1, fmt='o', label='y = 0'); errorbar(*N, 1, fmt='s', label='y = 1'); legend()",
            "errorbar(*P, fmt='ko', label='y = 0'); errorbar(*N, fmt='ks', label='y = 1')",
            "scatter(*P); scatter(*N); legend(['Not admitted'])",
            "scatter(*P, label='y = 1'); scatter(*N, label='y = 1'); legend()",
            "scatter(*P); scatter(*N); figlegend(['no', 'yes'])",
            "for p, c in zip(X, y): text(*p, 1 - c)",
            "legend(scatter(*X.T, c=y).legend_elements()[0], ['Admitted', 'Not admitted'])",
            "scatter(*X.T, c=np.where(y, 'r', 'b')); legend([Rectangle((0, 0), 1, 1, color=c) for c in 'rb'], ['no', 'yes'])",
        ],
        "separate_figures": [
            "for Q in P, N: scatter(*Q); show()",
            "for Q in P, N: figure(); scatter(*Q)",
        ],
        "classes_alike": [
            "scatter(*P, c='r'); scatter(*X.T, c='b')",
            "for n, p in enumerate(X): text(*p, n)",
            "for p in X: scatter(*p)",
        ],
        "plot": [
            "scatter(*np.c_[P, [50, 50]]); scatter(*N)",
            SCATTER + "; scatter(*X.T + 1, c='k')",
        ],
    },
    "scatter(*X.T, c=X[:, 0])": {
        None: ["scatter(*X.T, c=X[:, 0], cmap='Reds', edgecolors='k'); colorbar()"],
        "plot": ["scatter(*X.T)", "scatter(*X.T, c=X[:, 1])"],
    },
    CURVES: {
        None: [
            "plot(m, val, 'o-', label='val'); plot(m, train, 's--', label='train'); legend()",
            "plot(m[::-1], train[::-1], m, val); legend(['Train', 'Cross validation'])",
            "semilogy(m, np.c_[train, val], label=['训练', '验证']); legend()",
            "plot(m, train, 'k-', m, val, 'k--'); legend(['training', 'test error'])",
            "pd.DataFrame({'train': train, 'validation': val}, m).plot()",
            "pd.DataFrame({'train': train, 'validation': val}, m).plot(secondary_y='train')",
            "pd.DataFrame({'train': train, 'validation': val}, m).plot(subplots=True)",
            "errorbar(m, train, .1, label='train'); errorbar(m, val, .1, label='val'); legend()",
            "errorbar(m, train, .1, fmt='ko-', label='train'); errorbar(m, val, .1, fmt='ko--', label='val'); legend()",
            "p = plot(m, train, 'b'); twinx(); legend(p + plot(m, val, 'r'), ['train', 'val'])",
            "plot(m, train, m, val); figlegend([r'$J_{train}$', r'$J_{cv}$'])",
            "plot(m, train, 'r-', m, train, 'ro', m, val, 'b-', m, val, 'bo'); legend(gca().lines[1::2], ['train', 'val'])",
            "plot(m, train, 'r-', m, val, 'b-', m, train, 'ro', m, val, 'bo'); legend(['train', 'val'])",
            "plot(m, train, m, val); legend(['Training set', 'Held out from training'])",
            "plot(m, train, m, val); text(12, 4, 'train'); text(12, 8, 'validation')",
            CURVES + "; scatter(m, val); axhline(5); ylim(0, 15); fill_between(m, train, val)",
        ],
        "legend_swapped": [
            "plot(m, train, m, val); legend(['val', 'train'])",
            "plot(m, train, 'ko-', m, val, 'ks-'); legend(['Validation', 'Training'])",
            "plot(m, train, m, val); legend(['CV', 'Train'])",
            "plot(m, train, 'r', m, val, 'b'); plot(m, train, 'ro', label='val'); plot(m, val, 'bo', label='train'); legend()",
            "pd.DataFrame({'validation': train, 'train': val}, m).plot()",
            "errorbar(m, train, .1, label='val'); errorbar(m, val, .1, label='train'); legend()",
        ],
        "legend_missing": ["plot(m, train, m, val)", CURVES.removesuffix("; legend()")],
        "classes_alike": ["plot(m, train, 'k', m, val, 'k'); legend(['train', 'val'])"],
        "points_out_of_order": ["plot(m[mixed], train[mixed], m, val); legend(['train', 'val'])"],
        "points_not_joined": ["scatter(m, train); scatter(m, val)"],
        "axes_swapped": ["plot(train, m, val, m)"],
        "separate_figures": ["plot(m, train); show(); plot(m, val); show()"],
        "plot": [
            "plot(m, train)",
            "plot(train); plot(val)",
            "plot(m, train * 1.001, m, val)",
            "plot(m[:-1], train[:-1], m[:-1], val[:-1])",
            CURVES + "; ylim(0, 1)",
            CURVES + "; plot(m, train + val)",
        ],
    },
    "plot(t, np.sin(t), 'o-')": {
        None: [
            "u = np.linspace(0, 6, 40); plot(u, np.sin(u))",
            "u = np.linspace(0, 6, 10**6); plot(u, np.sin(u))",
            "for n in range(99): plot(t[n:n + 2], np.sin(t[n:n + 2]))",
        ],
        "plot": ["u = np.linspace(0, 6, 6); plot(u, np.sin(u))", "plot(t[:80], np.sin(t[:80]))"],
    },
    "plot(np.sin(np.arange(10**6) / 10**5))": {
        None: ["u = np.arange(10**6)[::-1]; plot(u, np.sin(u / 10**5))"],
        "plot": ["u = np.sin(np.arange(10**6) / 10**5); u[987654] = .5; plot(u)"],
    },
    "scatter(*X.T); plot([30, 100], [100, 30])": {
        None: [
            "scatter(*X.T); plot(X[:, 0], 130 - X[:, 0])",
            "scatter(*X.T); axline((65, 65), slope=-1)",
            "scatter(*X.T); u = np.linspace(25, 105, 40); contour(u, u, u + u[:, None], [130])",
        ],
        "plot": [
            "scatter(*X.T)",
            "subplot(121); scatter(*X.T); subplot(122); plot([30, 100], [100, 30])",
            "scatter(*X.T); plot([30, 100], [102, 30])",
        ],
    },
    "plot(m, val); axhline(8)": {
        None: ["plot(m, val); hlines(8, 1, 12)", "plot(m, val, m, 0 * m + 8)"],
        "plot": [
            "plot(m, val); axhline(9)",
            "plot(m, val); axvline(8)",
            "plot(m, val); hlines(9, -1e9, 1e9)",
        ],
    },
    "step(m, val, where='post')": {
        None: ["plot(m, val, drawstyle='steps-post')"],
        "plot": ["plot(m, val)", "step(m, val)"],
    },
    "errorbar(m, val, train / 5)": {
        None: ["errorbar(m, val, train / 5, fmt='o-', capsize=3)"],
        "plot": [
            "plot(m, val)",
            "errorbar(m, val, train)",
            "errorbar(m, val, np.r_[1e12, train[1:]])",
        ],
    },
    "hist(v, 10)": {
        None: [
            "hist(v, e, histtype='step')",
            "hist(v, histtype='stepfilled', log=True)",
            "hist(v, rwidth=.8); axvline(0)",
            "bar(mid, h, d)",
            "bar(e[:-1], h, d * .9, align='edge')",
            "for x, n in zip(mid, h): bar(x, n, d)",
            "stairs(h, e)",
            "stairs(h, e, fill=True)",
            "step(e, np.r_[h, 0], where='post')",
            "hist(v); xticks(e, e.round(1))",
            "pd.Series(v).plot.hist()",
            "pd.Series(v).hist()",
            "hist(v, facecolor='w', edgecolor='k', hatch='/'); plot(t, t); xticks(mid, mid.round(1))",
            "hist(e[:-1], e, weights=h)",
            "fill_between(e, np.r_[h, 0], step='post'); step(e, np.r_[h, h[-1]], where='post')",
        ],
        "wrong_bins": ["hist(v, 20)", "bar(e[:-1], h, d)", "hist(v * 2)"],
        "axes_swapped": ["hist(v, orientation='horizontal')"],
        "plot": ["hist(v, density=True)", "hist(v, cumulative=True)", "plot(mid, h)"],
    },
    "hist([v, w], e, stacked=True, label=['cats', 'dogs']); legend()": {
        None: [
            "hist([w, v], e, stacked=True, label=['dog', 'cat']); legend()",
            "hist([v, w], e, stacked=True, histtype='stepfilled', label=['cats', 'dogs']); legend()",
            "hist([v, w], e, stacked=True, histtype='step', label=['cats', 'dogs']); legend()",
            "bar(mid, h, d); bar(mid, g, d, bottom=h); legend(['cats', 'dogs'])",
        ],
        "legend_swapped": ["hist([v, w], e, stacked=True, label=['dogs', 'cats']); legend()"],
        "legend_missing": ["hist([v, w], e, stacked=True)"],
        "plot": ["hist(v, e, label='cats'); hist(w, e, label='dogs'); legend()"],
    },
    "hist(v, e, alpha=.5, label='cats'); hist(w, e, alpha=.5, label='dogs'); legend()": {
        None: ["hist([v, w], e, label=['cats', 'dogs']); legend()"],
        "legend_swapped": ["stairs(h, e); stairs(g, e); legend(['dogs', 'cats'])"],
    },
    "bar(names, a)": {
        None: [
            "barh(names, a)",
            "bar(names[::-1], a[::-1], color=list('rgbk'))",
            "bar(i, a); xticks(i, [n.title() for n in names])",
            "bar_label(bar(i, a, tick_label=names))",
            "for n, x in zip(names, a): bar(n, x)",
            "pd.Series(a, names).sort_values().plot.barh()",
        ],
        "plot": ["bar(names, np.sort(a))", "bar(i, a)", "bar(names[:3], a[:3])", "bar(names, b)"],
    },
    "bar(i + 1, a)": {
        None: ["pd.Series(a, i + 1).sort_values().plot.bar()", "bar(i + 1, a, width=1)"],
        "plot": ["bar(i, a)"],
    },
    "pd.DataFrame({'2023': a, '2024': b}, names).plot.bar()": {
        None: [
            "bar(i, a, .4); bar(i + .4, b, .4); xticks(i + .2, names); legend(['2023', '2024'])"
        ],
        "legend_swapped": ["pd.DataFrame({'2024': a, '2023': b}, names).plot.bar()"],
        "plot": ["bar(names, a); bar(names, b); legend(['2023', '2024'])"],
    },
    "imshow(A)": {
        None: [
            "matshow(A, cmap='gray'); colorbar()",
            "imshow(A * 255 - 3)",
            "imshow((A * 255).astype('uint8'))",
            "imshow(np.dstack([A, A, A]))",
            "imshow(cm.viridis((A - A.min()) / np.ptp(A)))",
            "imshow(A[::-1], origin='lower')",
            "pcolormesh(A[::-1])",
            "pcolor(A); gca().invert_yaxis()",
            "imshow(A); text(0, 0, 'a')",
        ],
        "image_turned": ["imshow(A.T)", "imshow(A, origin='lower')", "pcolormesh(A)"],
        "plot": [
            "imshow(A.reshape(7, 5))",
            "imshow(A**2)",
            "imshow(-A)",
            "imshow(A, vmin=0, vmax=255)",
        ],
    },
    "imshow(grid(900)[2])": {
        None: ["imshow(grid(900)[2][::-1], origin='lower')", "imshow(grid(100)[2])"],
        "plot": ["Z = grid(900)[2]; Z[800:803, 800:803] = 0; imshow(Z)"],
    },
    "contour(*grid(50), [0])": {
        None: [
            "contour(*grid(200), [0], colors='g')",
            "contour(*grid(25, reach=1.2), [0])",
            "U, V, Z = grid(200); contourf(U, V, Z > 0)",
            "U, V, Z = grid(200); pcolormesh(U, V, Z > 0)",
            "contourf(*grid(60)); contour(*grid(60), [0], colors='w')",
            "U, V, Z = grid(70); contour(U, V, 1 / (1 + np.exp(Z)), [.5])",
            "U, V, Z = grid(60); tricontour(U.ravel(), V.ravel(), Z.ravel(), [0])",
            "contourf(*grid(60), [-9, 0, 9])",
            "gca().add_patch(matplotlib.patches.Ellipse((0, .2), 2, 2**.5, fill=False)); axis('equal')",
            "u = np.linspace(0, 2 * np.pi); plot(np.cos(u), .2 + np.sin(u) / 2**.5)",
        ],
        "axes_swapped": ["U, V, Z = grid(50); contour(U, V, Z.T, [0])"],
        "plot": [
            "contour(*grid(50), [.2])",
            "contour(*grid(50))",
            "contour(grid(50)[2], [0])",
            "u = np.linspace(0, np.pi); plot(np.cos(u), .2 + np.sin(u) / 2**.5)",
        ],
    },
    "contour(*grid(50), [0, 1, 2, 3])": {
        None: [
            "clabel(contour(*grid(80), [0, 1, 2, 3]))",
            "contour(*grid(80), np.arange(0, 4, .5))",
        ],
        "plot": ["contour(*grid(50, k=3), [0, 1, 2, 3])", "contour(*grid(50), [0])"],
    },
    "U, V, Z = grid(100); pcolormesh(U, V, Z > 0); plot(0, 0, 'ro')": {
        None: ["U, V, Z = grid(150); contourf(U, V, Z > 0); plot(0, 0, 'ro')"],
        "plot": ["U, V, Z = grid(100); imshow(Z > 0, origin='lower'); plot(0, 0, 'ro')"],
    },
    "plot(m, 2 * m)": {
        None: ["plot([1, 12], [2, 24])", "plot(m[mixed], 2 * m[mixed])"],
        "plot": ["plot(m, 2.1 * m)", "plot(m[:8], 2 * m[:8])"],
    },
    "semilogy(10.0 ** -np.arange(300))": {"plot": ["semilogy(10.0 ** -np.arange(1, 301))"]},
    "semilogy(t, np.exp(-3 * t))": {
        None: ["u = np.linspace(0, 6, 300); plot(u, np.exp(-3 * u))"],
        "plot": ["u = np.linspace(0, 6, 300); semilogy(u, np.exp(-3 * u) + 1e-4)"],
    },
    "for n in range(3): plot(t, t**n, label=f'rate = {10.0**-n}')\nlegend()": {
        None: ["plot(t, t[:, None] ** [0, 1, 2]); legend(['a=1', 'a=.1', 'a=1e-2'])"],
        "legend_swapped": ["plot(t, t[:, None] ** [0, 1, 2]); legend(['0.01', '0.1', '1'])"],
    },
    "subplot(121); hist(v); subplot(122); imshow(A)": {
        None: [
            "_, (p, q) = subplots(2); colorbar(q.imshow(A)); p.hist(v)",
            "hist(v); show(); imshow(A)",
        ],
        "panels_out_of_order": ["subplot(122); hist(v); subplot(121); imshow(A)"],
        "plot": ["hist(v)", "scatter(*np.zeros((2, 300_000)))"],
    },
}

UNUSUAL_PLOTS = [
    "figure().add_subplot(projection='3d').scatter(*X.T, y, c=y)",
    "ax = figure().add_subplot(projection='3d'); ax.plot_surface(*grid(9)); ax.contour(*grid(9))",
    "ax = figure().add_subplot(projection='3d'); ax.plot(m, m, m); ax.text(1, 1, 1, 'a')",
    "polar(t, t); bar(i, a)",
    "pie(a, labels=names); legend()",
    "boxplot([v, w]); violinplot(v); stem(a); eventplot(a)",
    "quiver(a, b); hexbin(v, v); arrow(0, 0, 1, 1); axvspan(0, 1); fill(a, b); stackplot(i, a, b)",
    "tricontourf(*X.T, y); tripcolor(*X.T, y); hist2d(*X.T)",
    "scatter([], [], label='a'); plot([]); bar([], []); hist([]); vlines([], 0, 1); legend()",
    "scatter([], [], c=[]); errorbar([], [], []); contour(0 * A); contourf(0 * A)",
    "scatter(a, [1, np.nan, np.inf, 2], c=[1, 2, 3, np.nan], s=[np.nan, 1, -1, 4]); bar(0, np.nan)",
    "plot(np.ma.masked_less(v, 0), 'o-', fillstyle='left', markevery=.1); plot(a, ls=(0, (1, 2)))",
    "pcolormesh(*grid(9), shading='gouraud'); imshow(A > .5); imshow(np.ones((2, 2, 4)))",
    "imshow(A, norm='log', alpha=A); imshow(A * np.nan); contourf(A, extend='both')",
    "for part in figure().subfigures(2): part.subplots().inset_axes([.5, .5, .4, .4]).plot(a)",
    "days = pd.date_range('2020', periods=4); bar(days, a); twinx().plot(days, b); text(days[0], 1, 'a')",
    "plot(names, a); annotate('a', ('elm', 1)); gca().secondary_xaxis('top')",
    "errorbar(i, a, b, b, fmt='none', uplims=True, label='a'); bar(i, a, yerr=b, label='b')",
    r"scatter(a, b, marker=r'$\heartsuit\alpha$'); plot(a, ','); plot(b, marker=(5, 2)); title('\ud800')",
    "p, = plot(a); q = scatter(a, b); legend([(p, q)], ['both'], title='t'); table([[1]])",
    "scatter(a, b, s=0 * a); axhline(1, .2, .4); yscale('log'); axis('off')",
]


def roundtrip_drawing(drawing):
    """Encode and validate `drawing`, as happens between the child process and the grader."""
    return msgspec.msgpack.decode(msgspec.msgpack.encode(drawing), type=Drawing)


def create_namespace():
    namespace = vars(plt) | {"np": np, "pd": pd}
    exec(SETUP_CODE, namespace)
    return namespace


def capture_plot(code):
    namespace = create_namespace()
    return roundtrip_drawing(record_drawing(lambda: exec(code, namespace)))


capture_reference = cache(capture_plot)


def find_mismatch(actual, expected, label_patterns=None):
    try:
        compare_drawings(actual, expected, Tolerance(), label_patterns or {})
    except Mismatch as mismatch:
        assert mismatch.kind in {*PLOT_MISTAKE_HINTS, "plot"}
        assert mismatch.message[0].isupper() and mismatch.message.endswith(".")
        return mismatch
    return None


def render_figure(drawing):
    figure = Figure(figsize=(4, 3), dpi=40)
    render_drawing(figure, drawing)
    FigureCanvasAgg(figure).print_png(io.BytesIO())
    return figure
