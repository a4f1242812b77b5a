"""Which stored plans are the same study as the present one, part by part."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..changes.fingerprint import Fingerprint, differences
from .plans import MODEL, Plan, method_part, metric_part


class StudyChangedError(ValueError):
    """The folder holds results that this study would not give, or may not."""


class Lineage:
    """A plan's fingerprints, and all others that an accepted change has joined to them."""

    def __init__(self, plan: Plan, plans: Mapping[str, Plan]) -> None:
        self.plan, self._plans = plan, plans
        self._forms: dict[str, list[Fingerprint]] = {part: [f] for part, f in plan.parts.items()}
        self.accepted: list[str] = []
        self.accepted_data: set[str] = set()  # the parts of the data that are known to differ
        links = [
            (record, later, plans[record["plan"]])
            for later in (plan, *plans.values())
            for record in later.accepted
            if record["plan"] in plans
        ]
        while joined := [link for link in links if self._touches(*link)]:
            links = [link for link in links if not any(link is each for each in joined)]
            for record, *ends in joined:
                self._forms[record["part"]] += [end.parts[record["part"]] for end in ends]
                self.accepted_data.update(record.get("data", ()))
                self.accepted += [text for text in record["changes"] if text not in self.accepted]

    def same(self, part: str, other: Plan) -> bool:
        theirs = other.parts.get(part)
        forms = self._forms.get(part, ())
        return theirs is not None and any(not differences(theirs, form) for form in forms)

    def methods_of(self, other: Plan) -> list[str]:
        """The methods for which the other plan's rows are this plan's rows too."""
        names = self.plan.methods if self.same(MODEL, other) else ()
        return [name for name in names if self.same(method_part(name), other)]

    def changes(self, worked: Mapping[str, set[str]], *, metrics: bool) -> list[dict[str, Any]]:
        """A record for each part that no stored plan has, given each plan's methods that worked.

        Code that has only ever failed binds nothing, so a slip can be mended in the same folder.
        """
        active = [plan_id for plan_id, names in worked.items() if names]
        holders = {MODEL: active}
        for name in self.plan.methods:
            holders[method_part(name)] = [each for each in active if name in worked[each]]
        for name in self.plan.measures if metrics else ():
            holders[metric_part(name)] = [e for e in active if name in self._plans[e].measures]
        return [
            {
                "part": part,
                "plan": ids[-1],
                "changes": differences(self._plans[ids[-1]].parts[part], self.plan.parts[part]),
            }
            for part, ids in holders.items()
            if ids and not any(self.same(part, self._plans[each]) for each in ids)
        ]

    def _touches(self, record: dict[str, Any], *ends: Plan) -> bool:
        return any(self.same(record["part"], end) for end in ends)


def refusal(folder: object, facts: Iterable[str], mend: str) -> StudyChangedError:
    listed = "".join(f"  - {fact}\n" for fact in list(facts)[:12])
    return StudyChangedError(
        f"The results in {folder} were made by a different study, or from other inputs:\n{listed}"
        f"They are untouched. {mend}"
    )
