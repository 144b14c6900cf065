"""What each column of a table is for, by its heading or as the user says."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, cast, get_args

from rerank.errors import RerankError, suggest
from rerank.ranking.options import ColumnsLike

Role = Literal["query", "item", "rank", "score", "distance", "grade", "system", "value", "-"]
"""A `value` is a rank or a score, as its numbers tell. `-` is left out."""

VALUES = ("score", "distance", "rank", "value")
NAME_THEM = 'Name the columns in order, as in `columns="query,item,rank,score"`; - leaves one out.'

# The most telling heading comes first: PyTerrier's docid is internal, and its query is text.
HEADINGS = {
    "query": "qid queryid topicid qno queryno querynum questionid queryidx queryindex qidx topic "
    "userid customerid searchid sessionid requestid descriptionid descritpionid captionid "
    "queryname queryimage user query question q",
    "item": "docno docid documentid corpusid did passageid pid itemid productid articleid movieid "
    "chunkid candidateid galleryid neighborid neighbourid resultid imageid imgid docidx itemcode "
    "itemname item doc document passage product article movie candidate neighbor neighbour "
    "result answer image gallery alternative",
    "rank": "rank ranking position pos place",
    "score": "score scores similarity sim",
    "distance": "distance distances dist",
    "grade": "relevance rel grade label relevant judgment judgement qrel target gain",
    "system": "voter voterid system systemid systemname run runid runname runtag ranker retriever "
    "model method engine judge tag",
    "name": "filename file name filepath path imagepath imgpath imagename imgname fname "
    "imageid image imgid img itemid item docno docid id sample key index idx",
    "class": "class label classid labelid classname labels classes category categoryid identity "
    "personid pid target species group cluster",
    "camera": "camera cameraid camid cam cameras",
}
_WORDS = {
    "distance": {"distance", "distances", "dist", "l2", "euclidean"},
    "score": {"score", "scores", "similarity", "sim", "votes", "points", "count", "probability"},
    "rank": {"rank", "ranks", "ranking", "position"},
    "grade": {"relevance", "rel", "relevant", "grade", "label", "click", "clicked", "clicks"},
    "-": {"id", "idx", "index", "unnamed", "q0", "iter", "iteration", "time", "timestamp"},
}


def find(header: Sequence[str], kind: str) -> int | None:
    """The column with the most telling heading of a kind, however it is cased and spaced."""
    plain = [re.sub(r"[\W_]", "", heading).lower() for heading in header]
    for known in HEADINGS[kind].split():
        if known in plain:
            return plain.index(known)
    return None


def hinted(heading: str) -> str:
    """The role that a word in a heading suggests, as in bm25_score."""
    words = set(re.findall(r"[a-z]+\d*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))
    words |= {word.rstrip("0123456789") for word in words}
    return next(
        (role for role, known in _WORDS.items() if words & known), "value" if words else "-"
    )


def names_a_table(header: Sequence[str]) -> bool:
    """Whether these are the headings of a table with a row for each item of a list."""
    return find(header, "item") is not None and find(header, "query") is not None


def roles_of(
    header: Sequence[str], numeric: Sequence[bool], given: ColumnsLike | None, *, truth: bool
) -> list[Role]:
    """Each column's role in a run, or in judgments. `numeric` says which hold numbers."""
    stated = _stated(header, given)
    if isinstance(stated, list):
        return stated
    roles = ["-"] * len(header)
    for column, role in stated.items():
        roles[column] = role

    def assign(role: str, kind: str) -> None:
        free = [heading if roles[i] == "-" else "" for i, heading in enumerate(header)]
        if role not in roles and (column := find(free, kind)) is not None:
            if header.count(header[column]) > 1:
                raise RerankError(f"two columns are named {header[column]!r}. Keep one of them.")
            roles[column] = role

    assign("query", "query")
    assign("item", "item")
    if len(header) == 2 and "item" not in roles and not numeric[1] and header[0].lower() == "id":
        roles = ["query", "item"]  # as Kaggle's id, and any word for what is predicted
    elif "item" not in roles:
        assign("item", "name")
    elif "query" not in roles and "id" in (lower := [heading.lower() for heading in header]):
        roles[lower.index("id")] = "query"
    if truth:
        assign("grade", "grade")
        if find(header, "rank") is None:  # or it would be a run
            assign("grade", "score")
    else:
        assign("system", "system")
        if {"qid", "docno", "name"} <= set(header) and "system" not in roles:  # PyTerrier's
            roles[header.index("name")] = "system"
        if not set(roles) & set(VALUES):
            assign("rank", "rank")
            assign("score", "score")
            if "score" not in roles:
                assign("distance", "distance")
    if not set(roles) & {"grade", *VALUES}:
        for column, heading in enumerate(header):
            hint = "grade" if find([heading], "grade") == 0 else hinted(heading)
            if roles[column] == "-" and (numeric[column] or (truth and hint == "grade")):
                roles[column] = hint
    return cast(list[Role], roles)


def _stated(header: Sequence[str], given: ColumnsLike | None) -> list[Role] | dict[int, str]:
    """All columns' roles, from `query,item,score`; or some columns', from `item=docno`."""
    if isinstance(given, Mapping):
        given = [f"{role}={heading}" for role, heading in given.items()]
    parts = given.split(",") if isinstance(given, str) else list(given or ())
    pairs = [[side.strip() for side in part.partition("=")] for part in parts]
    for role, equals, heading in pairs:
        if role not in (known := get_args(Role)):
            raise RerankError(f"no column can be {role!r}. {suggest(role, known)}")
        if equals and heading not in header:
            raise RerankError(f"no column is named {heading!r}. It has {list(header)}.")
    if all(equals for _, equals, _ in pairs):
        return {header.index(heading): role for role, _, heading in pairs}
    if len(pairs) != len(header) or any(equals for _, equals, _ in pairs):
        raise RerankError(f"it has {len(header)} columns. {NAME_THEM}")
    return [cast(Role, role) for role, _, _ in pairs]
