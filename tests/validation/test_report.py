"""The report in its three forms, and the commands that write it."""

import json
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pymc as pm
import pytest
from markdown_it import MarkdownIt
from validation.planted import Planted

import wordurn as wu
from wordurn._cli import main

HOSTILE = '<img src=x onerror="document.title=1">|[a](b)*c*`\x1b[31m\n# 中文'
SAMPLERS = """
from validation.planted import Planted
right, wrong = Planted(), Planted("smoothed")

def brief(model, corpus, *, draws, chains, random_seed):
    return right(model, corpus, draws=min(draws, 20), chains=chains, random_seed=random_seed)

def broken(model, corpus, *, draws, chains, random_seed):
    return 1 / 0
"""


@pytest.fixture(scope="module")
def result():
    corpus = wu.Corpus.from_tokens([[HOSTILE, "a"], ["a", "b" * 300]], ids=["</table>", "y"])
    options = {"sampler": Planted("no prior in draws"), "random_seed": 0, "progressbar": False}
    return replace(
        wu.validate(wu.LDA(2, alpha=0.1, beta=0.01), corpus, max_tokens=3000, **options),
        title=HOSTILE,
        command=HOSTILE,
    )


@pytest.mark.parametrize("width", [375, 1200])
def test_the_page_in_a_browser(result, browser, tmp_path, width):
    result.save(tmp_path / "report.html")
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert len(requests) == 1
    assert page.inner_text("body").startswith("Disagree")
    assert page.locator("img, script").count() == 0
    assert '<img src=x onerror="document.title=1">' in page.inner_text("#check-2")
    with page.expect_download() as saving:
        page.click("#check-2 .save")
    assert saving.value.suggested_filename == "2-the-sampler-against-enumeration-on-a-slice.svg"
    assert "<img src=x" in "".join(ElementTree.parse(saving.value.path()).getroot().itertext())
    assert page.text_content("#script") == result.script.rstrip()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for number, check in enumerate(result.checks, 1):
        section = page.locator(f"#check-{number}")
        assert section.locator("svg[role=img]").first.bounding_box()["width"] > 100
        assert "A failure would mean" in section.locator("p").first.inner_text()
        assert f"Figure {number}." in section.inner_text()
        assert (section.locator(".failed").count() > 0) == (check.verdict == "disagree")
    # A mark is drawn outside its bar exactly when its comparison failed.
    assert page.evaluate("""[...document.querySelectorAll("td.plot")].every(cell => {
        const read = (tag, name) => parseFloat(cell.querySelector(tag).getAttribute(name));
        const x = read("circle:last-of-type", "cx") - read("rect", "x");
        return (x < 0 || x > read("rect", "width") + 0.01) == cell.parentNode.matches(".failed");
    })""")
    assert "pymc 6" in page.inner_text("#reproduce")
    assert page.pdf().startswith(b"%PDF")
    page.close()


def test_text_stays_text_in_markdown_and_the_terminal(result):
    rendered = MarkdownIt().enable("table").render(result.to_markdown())
    assert rendered.count("<h1>") == 1
    assert rendered.count("<table>") == rendered.count("</table>") == 1 + len(result.checks)
    assert not any(tag in rendered for tag in ("<img", "<a ", "<em>"))
    assert "\x1b" not in str(result) + result.to_markdown()


def test_each_check_has_its_own_question_its_basis_and_explained_units(result):
    questions = [check.question for check in result.checks]
    assert len(set(questions)) == len(questions) > 5
    assert all(check.basis for check in result.checks)
    assert "independent ones in the slowest comparison" in result.checks[0].basis
    text = result.to_markdown()
    assert "theta ~ Dirichlet(a=0.1), over document × topic" in text
    assert all(f"**{unit}.**" in text for unit in ("Nats", "Posterior sd", "Stein residual"))
    assert all(name in text.partition("## References")[2] for name in ("Talts", "Geweke", "Gorham"))


def test_a_notebook_shows_text_as_text(result):
    with pm.Model() as model:
        pm.Bernoulli("<img>", pm.Beta("p", 1, 1, shape=2)[pm.Bernoulli("z", 0.5)], observed=[1])
    for shown in result, wu.collapse(model):
        assert "<img" not in shown._repr_html_()
        assert "&lt;img" in shown._repr_html_()


def test_json_is_strict_and_whole(result, tmp_path):
    result.save(tmp_path / "report.JSON")
    saved = json.loads((tmp_path / "report.JSON").read_text(), parse_constant=pytest.fail)
    assert (saved["verdict"], saved["passed"], saved["title"]) == ("disagree", False, HOSTILE)
    assert [len(c["comparisons"]) for c in saved["checks"]] == [len(c.table) for c in result.checks]
    with pytest.raises(wu.InputError, match=r"\.html, \.json, \.md"):
        result.save(tmp_path / "report.pdf")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my samplers.py").write_text(SAMPLERS)
    (tmp_path / "texts.txt").write_text("army navy army\nbank navy\n")
    return tmp_path


@pytest.mark.parametrize(("name", "status"), [("right", 0), ("wrong", 1), ("brief", 3)])
def test_the_exit_status_is_the_verdict(folder, name, status):
    command = (
        f"validate --topics 2 --beta 0.5 --max-tokens 9 --sampler 'my samplers.py:{name}' --seed 0"
    )
    assert main(shlex.split(f"{command} --out a.html --out a.md --no-progressbar")) == status
    verdict = {0: "Agree", 1: "Disagree", 3: "Inconclusive"}[status]
    assert f"<h1>{verdict}</h1>" in (folder / "a.html").read_text()
    assert (folder / "a.md").read_text().startswith(f"# {verdict}")


def test_the_recorded_command_repeats_an_unseeded_run(folder, capsys):
    corpus = wu.read_corpus(folder / "texts.txt")
    fit = wu.LDA(2, alpha=[1, 2], beta=0.01).sample(
        corpus, random_seed=0, cores=1, progressbar=False
    )
    fit.to_datatree().to_netcdf("my draws.nc", engine="h5netcdf")
    main(
        shlex.split(
            "compare texts.txt --topics 2 --alpha 1,2 --beta 0.01 --posterior 'my draws.nc' --json"
        )
    )
    first = json.loads(capsys.readouterr().out)
    main([*shlex.split(first["command"])[1:], "--json"])
    again = json.loads(capsys.readouterr().out)
    fit.save("fit.nc")
    main([*shlex.split(first["command"].replace("my draws", "fit"))[1:], "--json"])
    assert json.loads(capsys.readouterr().out)["checks"] == first["checks"]
    assert first["checks"][0]["name"] == "The given posterior against enumeration"
    assert (again["checks"], again["command"]) == (first["checks"], first["command"])


def test_a_saved_fit_gets_predictive_checks(folder, capsys):
    corpus = wu.Corpus.from_counts(
        5 * wu.LDA(2, beta=1).simulate(30, 9, 50, random_seed=0).corpus.to_counts()
    )
    wu.LDA(2).sample(corpus, random_seed=0, cores=1, progressbar=False).save("fit.nc")
    assert main(shlex.split("validate --fit fit.nc --seed 0")) == 1
    assert "Burstiness" in capsys.readouterr().out


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("validate", "--topics"),
        ("validate --topics 2 --out report.pdf", "Cannot tell the format"),
        ("validate --topics 2 --out missing/report.md", "does not exist"),
        ("validate --topics 2 --sampler 'my samplers.py:absent'", "defines no 'absent'"),
        ("validate --topics 2 --sampler absent.py:f", "there is no file"),
        ("validate --topics 2 --sampler 'my samplers.py:broken'", "my samplers.py, line 9"),
        ("validate --topics 2 --export texts.txt", "takes a folder"),
        ("validate --topics 2 --fit fit.nc", "leave those options out"),
        ("validate --model beta-bernoulli --alpha 5", "Leave out --alpha"),
        ("validate --model coin", "beta-bernoulli"),
        ("compare --topics 2", "Give the INPUT"),
        ("compare texts.txt --topics 2 --posterior texts.txt", "not a netCDF file"),
    ],
)
def test_mistakes(capsys, command, message):
    assert main(shlex.split(command)) == 2
    assert message in capsys.readouterr().err
