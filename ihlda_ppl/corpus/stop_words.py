"""Stop lists by language, and the language that a text's stop words point to."""

from collections.abc import Mapping
from functools import cache

import stopwordsiso

from ihlda_models.errors import InputError

# Function words only. The common English lists also take subjects such as "computer", "world" or "bill".
_ENGLISH = """
a about above across after afterwards again against ago all almost alone along already also although always
am among amongst an and another any anybody anyhow anyone anything anyway anywhere are around as at away
be became because become becomes becoming been before behind being below beside besides between beyond both
but by can cannot could despite did do does doing done down during each eg either else elsewhere enough etc
even ever every everybody everyone everything everywhere except few for from further furthermore get gets
getting go goes going gone got had has have having he hence her here hers herself him himself his how
however i ie if in indeed instead into is it its itself just least less let like many may maybe me meanwhile
might more moreover most mostly mr mrs ms much must my myself namely neither never nevertheless no nobody
none nor not nothing now nowhere of off often on once one ones only onto or other others otherwise ought our
ours ourselves out over own per perhaps please quite rather really same several shall she should since so
some somebody somehow someone something sometimes somewhat somewhere still such than that the their theirs
them themselves then there thereafter thereby therefore these they this those though through throughout thus
to together too toward towards under unless until up upon us very via was we well went were what whatever
when whenever where whereas whereby wherever whether which while whilst who whoever whom whose why will with
within without would yes yet you your yours yourself yourselves
two three four five six seven eight nine ten
ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mustn't needn't shan't
shouldn't wasn't weren't won't wouldn't didnt doesnt dont isnt
"""

# English unless the evidence is plain: a tiny or artificial corpus matches some list by chance.
_LEAST_SHARE = 0.15
_LEAST_DISTINCT_STOP_WORDS = 5
_LEAST_LEAD_OVER_ENGLISH = 2


@cache
def stop_list(language: str) -> frozenset[str]:
    if language == "en":
        return frozenset(_ENGLISH.split())
    if language not in stopwordsiso.langs():
        codes = " ".join(sorted(stopwordsiso.langs()))
        raise InputError(f"no stop words for language {language!r}; give a file of them, or one of: {codes}")
    return frozenset(stopwordsiso.stopwords(language))


def find_language(token_counts: Mapping[str, int]) -> str:
    """The language whose stop words make up most of the text, given the counts of its lower-case words."""

    def coverage(language: str) -> int:
        # Some lists hold the whole alphabet, and single letters say nothing of the language.
        found = [w for w in stop_list(language) if w in token_counts and (len(w) > 1 or not w.isascii())]
        return sum(token_counts[w] for w in found) if len(found) >= _LEAST_DISTINCT_STOP_WORDS else 0

    best = max(sorted(stopwordsiso.langs()), key=coverage)
    needed = max(_LEAST_SHARE * sum(token_counts.values()), _LEAST_LEAD_OVER_ENGLISH * coverage("en"))
    return best if coverage(best) > needed else "en"
