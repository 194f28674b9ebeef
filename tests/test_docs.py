import re

from conftest import ROOT


def test_the_python_example_runs(library, collection, tmp_path, monkeypatch, capsys):
    (tmp_path / "songs").symlink_to(collection)
    monkeypatch.setenv("BIRDDB_URL", library.url())
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    printed = capsys.readouterr().out
    assert printed.startswith("42 []\nSynthetica cadens")
    assert printed.endswith("\n1.0\n")


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\(([\w/]+\.md)#?([\w-]*)\)", page.read_text()):
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [
                "",
                *(text.lower().replace(" ", "-").replace("`", "") for text in headings),
            ], page
