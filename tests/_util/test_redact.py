from pathlib import Path

import pytest

import simstudy
from simstudy._util.redact import redacted, redacted_text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgres://me:p@ss@db/x", "postgres://me:***@db/x"),
        ("Server=a;PWD=hunter2;Db=b", "Server=a;PWD=***;Db=b"),
        ("https://a.example/b/c?api_key=123&n=4", "https://a.example/b/c?api_key=***&n=4"),
        ("{'password': 'hunter2'}", "{'password': '***'}"),
        ("No such file: '/my study/data/a.csv'", "No such file: 'data/a.csv'"),
        ("cannot open /mnt/project/secret/a.csv", "cannot open .../a.csv"),
        (r"cannot open C:\Users\me\a.csv", "cannot open .../a.csv"),
        (f"{Path.home()}/data/a.csv", "~/data/a.csv"),
    ],
)
def test_credentials_and_paths(text, shown):
    assert redacted_text(text, Path("/my study")) == shown


@pytest.mark.parametrize(
    "text", ["1/2/3", "and/or", "(x + 1)/n/2", "y ~ a / b", "sig=2", "https://a.example/b/c"]
)
def test_other_texts_stay(text):
    assert redacted_text(text) == text


def test_options_go_by_their_names():
    given = {"db_password": "a", "token": "word", "hf_token": "x" * 20, "max_tokens": 9}
    assert redacted(given) == given | {"db_password": "***", "hf_token": "***"}


def test_no_written_file_has_a_credential_or_a_path(means):
    fail = "assert data[0] < 2, (key, __file__)"
    means.edit(
        "mine.py",
        "pause=0.0):\n    time.sleep(pause)",
        f"db='', key='', password=''):\n    key = password\n    {fail}",
    )
    levels = "factors.db=['pg://me:FIRSTWORD@db/x', 'pg://me:SECONDWORD@db/x']"
    overrides = [levels, "methods.Jitter.password=THIRDWORD"]
    results = simstudy.run(means.path / "study.yaml", jobs=1, overrides=overrides)
    assert results.summary().failures.any()
    assert results.summary().db.nunique() == 2
    written = [path.read_bytes() for path in results.folder.rglob("*") if path.is_file()]
    written.append(results.replications().to_csv().encode())
    for text in ("WORD", str(means.path)):
        assert not any(text.encode() in content for content in written)
