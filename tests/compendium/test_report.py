import re
from pathlib import Path

from thesis_lib.cli import main

CELL = r"""import matplotlib.pyplot as plt, pandas as pd, ipywidgets, thesis_lib as tl
from thesis_lib.display.style import plain
output = tl.Output(out, "01")
output.table(pd.DataFrame({word: [0.12345], "=1+1": ["@x"]}), "a/" + word)
output.finding(f"{output.text(word)} wins.")
def draw(power):
    ax = plt.subplots()[1]
    ax.set_title(plain(word))
    return ax
output.figure(draw(1), "plot", word)
tl.explore(draw, power=ipywidgets.IntSlider(2))"""


def test_the_report_is_self_contained_and_users_text_stays_text(write):
    write("01_a", "# One\n\n$x^2$, [next](02_b.ipynb)\n\n## Part", CELL)
    write("02_b", "# Two")
    assert main(["run", "-p", "word", "<script>$a_$*b*"]) == 0
    assert main(["report"]) == 0
    page = Path("results/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert not re.search(r'src="(?!data:)|<link', page)
    assert page.count("<math") == 1 and "<em>" not in page
    assert page.count("<img") == 2
    assert page.index("wins.") < page.index('id="contents"') < page.index('<section id="chapter-0"')
    assert '<a href="#chapter-1">next</a>' in page
    [table] = Path("results/figures").glob("*.csv")
    assert table.read_text() == "<script>$a_$*b*,'=1+1\n0.12345,'@x\n"
    assert r"\$a\_\$" in table.with_suffix(".tex").read_text()
    assert Path("results/figures/01_plot.pdf").read_bytes().startswith(b"%PDF")


def test_someone_elses_report_is_not_overwritten(write):
    write("01_a", "# One")
    assert main(["run"]) == 0
    Path("results/report.html").write_text("mine")
    assert main(["report"]) == 2
    assert Path("results/report.html").read_text() == "mine"
