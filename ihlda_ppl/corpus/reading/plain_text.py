"""What a file holds when its name, such as `.txt`, does not say, and records that span lines."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from ihlda_models.errors import InputError
from ihlda_ppl.corpus.documents import Document, Reading, Table
from ihlda_ppl.corpus.reading.tables import is_table
from ihlda_ppl.read_options import spelled

# Chats, and articles as news databases export them

_STAMP = r"\d{1,4}[./-]\d\d?[./-]\d{2,4}[,;]?(?:\s{1,3}|T|(?<=[,;]))\d\d?[:.]\d\d(?:[:.]\d\d)?"
_STAMP += r"(?:\s?[ap]\.?\s?m\.?)?"
_MESSAGE = re.compile(
    rf"(?im)^[ \u200e]*+\[?(?P<date>{_STAMP})\]?(?P<dash>\s[-–])?[^\S\n]"
    r"(?:<(?P<nick>[^>\n]{1,40})>|(?P<sender>[^:\n]{1,60}):(?=\s))?"
)
_OF_NEXIS = r"(?:\w+ )?\d+ (?:of|von|de) \d+ DO[CK]UMENT\w*|End of Document"
_BETWEEN_ARTICLES = re.compile(
    rf"(?im)^[ \t\f]*+(?:{_OF_NEXIS}|Document \d+ of \d+|(?-i:Document [A-Z\d]{{10}}\w{{15}})"
    r"|[-_=*]{10,}+)[ \t]*+$"
)
_FIELD = re.compile(
    r"(?i)(byline|section|length|load-date|language|dateline|publication[ -]\w+|document[ -]\w+|journal-code"
    r"|graphic|subject|source|authors?|date|from|url|copyright|(headline|title|body|full text|text)):\s*+(.*)"
)
_DAY = re.compile(r"(?i)(?:\w+\.? \d\d?,|\d\d?\.? \w+) [12]\d{3}(?=$|,? \w+day\b.{0,40}$)")
# Mail, subtitles, and chats in which the sender and the time have a line to themselves.
_OTHER_RECORD = re.compile(
    rf"(?im)^(?:Subject: .{{0,150}}$|[\d:,.]++ --> |\[?\d\d?:\d\d(?::\d\d)?\]? <"
    rf"|[^\n.]{{1,40}}?(?:[,—] ?|  |\[)(?:{_STAMP}|\d\d?:\d\d(?: [AP]M)?)\]?$)"
)


def is_chat(start: str) -> bool:
    messages = list(_MESSAGE.finditer(start))
    n_sent = sum(bool(message["sender"] or message["nick"]) for message in messages)
    return 2 * n_sent >= len(messages) > 1 and messages[0].start() < 500


def _export_format(text: str, name: str) -> str | None:
    if is_chat(start := text[:200_000].lstrip()):
        return "chat"
    if (
        re.search(rf"(?im)^[ \t\f]*+(?:{_OF_NEXIS})[ \t]*+$", text)
        or len(_BETWEEN_ARTICLES.findall(start)) > 1
    ):
        return "articles"
    if len(_OTHER_RECORD.findall(start)) > max(1, start.count("\n") / 100):
        raise InputError(
            f"{name} holds records with their own headings or times, such as mail or subtitles; save them "
            f"as a table or as one file each, or set {spelled('format')} to 'lines' for a document a line"
        )
    return None


def read_chat(text: str, name: str) -> Table:
    """A line with a time, a dash and no sender, as in "Ann joined", is the program's own, and has no text."""
    starts = list(_MESSAGE.finditer(text))
    rows = []
    for start, after in zip_longest(starts, starts[1:]):
        sender, message = (
            start["sender"] or start["nick"],
            text[start.end() : after and after.start()].strip(),
        )
        is_written = (sender or not start["dash"]) and not message.startswith("\u200e")  # as attachments do
        day = " ".join(re.sub("[,;]", " ", start["date"]).split())
        rows.append({"text": message if is_written else None, "sender": sender, "date": day})
    return Table(name, rows, [f"message {n + 1}" for n in range(len(rows))])


def read_articles(text: str, name: str) -> Table:
    """Lines such as "BYLINE: …" become columns, as do the date and, in Nexis, the publication above it."""
    rows, is_nexis = [], bool(re.search(_OF_NEXIS, text, re.IGNORECASE))
    for article in filter(str.strip, _BETWEEN_ARTICLES.split(text)):
        row: dict[str, str] = {}
        lines: list[str] = []
        for line in map(str.strip, article.strip().split("\n")):
            if (field := _FIELD.fullmatch(line)) and (field[2] or field[1].lower() not in row):
                lines += [field[3]] if field[2] else []
                row |= {} if field[2] else {field[1].lower(): field[3]}
            elif "date" not in row and len(lines) < 12 and (day := _DAY.match(line)):
                row["date"] = day[0]
                if is_nexis and (above := [n for n, earlier in enumerate(lines) if earlier]):
                    row["publication"] = lines.pop(above[-1])
            elif not (is_nexis and re.match(r"(?i)Copyright \d{4}|All Rights Reserved$|Body$", line)):
                lines.append(line)
        rows.append({"text": "\n".join(lines).strip()} | row)
    # A cover sheet has none of the articles' fields.
    rows = rows[len(rows) > 1 and len(rows[0]) == 1 and is_nexis and len(rows[1]) > 1 :]
    return Table(name, rows, [f"article {n + 1}" for n in range(len(rows))])


# Telling the kinds of text file apart


# Starts that prose does not have.
_STARTS = {
    "jsonl": r'(\[\s*+)?\{\s*+"',
    "mtx": "%%MatrixMarket",
    "ldac": r"(?:0\s++)*+\d++[ \t]++\d++:\d++(?:[ \t]++\d++:\d|[ \t]*+(?:\n|$))",
    "uci": r"[0-9]{1,15}\s++[0-9]{1,15}\s++[0-9]{1,15}[ \t]*+(?:\n|$)",
}
_BIBLIOGRAPHY = re.compile(r"\s*+(FN .*\nVR |PT [A-Z]\n|TY  - |PMID- |%0 |@\w+\{|Scopus\nEXPORT DATE)")
_MALLET_START = re.compile(r"(?P<id>[^\W\d][^\s\d,;]*+\d[^\s,;]*+)([ ,\t])(?P<label>[^\s,]++)\2(?!.*\t)")


def find_format(text: str, path: Path, reading: Reading) -> str:
    options = reading.options
    if format := next((name for name, start in _STARTS.items() if re.match(rf"\s*+{start}", text)), None):
        return format
    if _BIBLIOGRAPHY.match(text):
        raise InputError(f"{path} is a bibliography with one field a line; export it tab-delimited or as CSV")
    if options.text_column or options.delimiter or options.no_header or options.format == "counts":
        return "tsv"
    format = (
        "mallet"
        if _is_mallet(text)
        else "tsv"
        if is_table(text, options)
        else _export_format(text, str(path)) or "lines"
    )
    if format != "lines":
        reading.note(f"Read {path} as {format!r}; {spelled('format')} 'lines' makes a document of each line.")
    return format


def _is_mallet(text: str) -> bool:
    """Each line starts with a new id such as doc1 and a label. Between mere spaces, labels must recur."""
    lines = [line for line in text.lstrip().split("\n", 50)[:50] if line.strip()]
    starts = [start for line in lines if (start := _MALLET_START.match(line))]
    n_ids, n_labels = (len({start[part] for start in starts}) for part in ("id", "label"))
    return n_ids == len(lines) > 1 and (starts[0][2] != " " or n_labels <= n_ids / 2)


def read_mallet(text: str) -> Iterator[Document]:
    for line in filter(None, map(str.strip, text.split("\n"))):
        name, label, content, *_ = *re.split(r"[\s,]+", line, maxsplit=2), None, None
        yield Document(content, name, label)
