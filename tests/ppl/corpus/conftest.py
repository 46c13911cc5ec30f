import pytest

from ihlda_models.errors import InputError
from ihlda_ppl.corpus import read_corpus


@pytest.fixture
def records():
    rows = [
        ("007", "économie", 'The café raised prices, and "customers" grumbled; inflation.', 2004),
        ("008", "sport", "Müller scored twice as the striker's goals won the match.", 2005),
        ("010", "sport", "A naïve defence\nconceded late goals – in Zürich.", 2005),
    ]
    return [dict(zip(("id", "label", "text", "year"), row, strict=True)) for row in rows]


@pytest.fixture
def clean(records):
    return read_corpus(records)


@pytest.fixture
def write(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def refused():
    def refused(cause, source, read=read_corpus, **keywords):
        with pytest.raises(InputError, match=cause) as caught:
            read(source, **keywords)
        assert "\n" not in str(caught.value)

    return refused
