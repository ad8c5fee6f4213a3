"""Scoring of verdicts: partial credit, then manual grades and overrides, lateness and bonus."""

from msgspec import Struct

from grader.model.config import Config, PartConfig
from grader.model.report import (
    Lateness,
    ManualScore,
    PartReport,
    Report,
    ScoreSource,
    TestScore,
    Verdict,
    format_points,
)


class ScoreAdjustments(Struct, frozen=True, omit_defaults=True):
    """The effects of course policy and of the instructor's decisions on one student's score."""

    overrides: dict[str, float] = {}
    lateness: Lateness = Lateness()
    bonus: float = 0
    comment: str = ""
    manual_scores: dict[str, ManualScore] = {}


_NO_ADJUSTMENTS = ScoreAdjustments()
_NO_MANUAL_SCORE = ManualScore()
_MANUAL_VERDICT = Verdict("manual")


def build_report(
    config: Config,
    verdicts: dict[str, Verdict],
    notes: list[str],
    adjustments: ScoreAdjustments | None = None,
) -> Report:
    """Score `verdicts`. The report is final if `adjustments` is given.

    It lists the manual parts only if `verdicts` covers every automatic part.
    """
    is_final, adjustments = adjustments is not None, adjustments or _NO_ADJUSTMENTS
    is_complete = all(part.manual or part.id in verdicts for part in config.parts)
    parts = [
        _score_part(part, verdicts.get(part.id, _MANUAL_VERDICT), adjustments)
        for part in config.parts
        if is_complete or part.id in verdicts
    ]
    subtotal = sum(part.score for part in parts)
    penalized_score = round(subtotal * (1 - adjustments.lateness.penalty), 2)
    return Report(
        title=config.title,
        parts=parts,
        score=round(max(0, penalized_score + adjustments.bonus), 2),
        automatic_score=round(sum(part.automatic_score for part in parts), 2),
        max_score=config.max_score if is_complete else round(sum(p.max_score for p in parts), 2),
        notes=notes,
        adjustments=_describe_adjustments(parts, adjustments),
        comment=adjustments.comment,
        lateness=adjustments.lateness,
        late_deduction=max(0, round(subtotal - penalized_score, 2)),
        bonus=adjustments.bonus,
        is_final=is_final,
        omitted_part_count=len(config.parts) - len(parts),
        instructions_path="assignment/README.md" if "README.md" in config.provided else "",
    )


def _score_part(part: PartConfig, verdict: Verdict, adjustments: ScoreAdjustments) -> PartReport:
    max_score, credit = round(part.points, 2), float(_compute_credit(part, verdict))
    automatic_score = round(max_score * credit, 2)
    manual = adjustments.manual_scores.get(part.id, _NO_MANUAL_SCORE)
    if manual.is_stale and not part.manual and (manual.score or 0) <= automatic_score:
        manual = _NO_MANUAL_SCORE  # a grade for an earlier attempt never lowers a better one
    set_by: ScoreSource
    if part.id in adjustments.overrides:
        score, set_by = round(adjustments.overrides[part.id], 2), "override"
    elif manual.score is not None:
        score, set_by = round(min(manual.score, max_score), 2), "marker"
    else:
        score, set_by = automatic_score, "grader"
    return PartReport(
        part.id,
        part.name,
        score,
        automatic_score,
        max_score,
        verdict,
        set_by,
        manual,
        part.extra_credit,
        credit,
    )


def _compute_credit(part: PartConfig, verdict: Verdict) -> float:
    """Return the fraction of the part's points that `verdict` earns."""
    if verdict.credit is not None:
        return verdict.credit
    if verdict.status == "passed":
        return 1
    if verdict.test_score:
        return _compute_test_credit(part, verdict.test_score)
    mistake = verdict.mistake if verdict.is_mistake_confirmed else None
    passed_count, total_count = verdict.case_counts or (0, 1)
    return max(part.partial_credit.get(mistake or "", 0), passed_count / total_count)


def _compute_test_credit(part: PartConfig, score: TestScore) -> float:
    """Tests without points of their own share what the others leave of the part's points."""
    if score.own_points is None:
        is_per_test = part.scoring == "per_case"
        return score.earned_shares / score.share_count if is_per_test else score.lowest_fraction
    shared_points = max(0, part.points - score.own_points) if score.share_count else 0
    earned = score.earned_points + shared_points * score.earned_shares / (score.share_count or 1)
    return earned / (score.own_points + shared_points or 1)


def _describe_adjustments(parts: list[PartReport], adjustments: ScoreAdjustments) -> list[str]:
    lines = []
    for part in parts:
        if part.set_by != "grader":
            verb = "set to" if part.set_by == "override" else "marked"
            line = f"{part.name}: {verb} {format_points(part.score)} by the instructor"
            if not part.is_manual:
                line += f" (automatic: {format_points(part.automatic_score)})"
            lines.append(f"{line}.")
    if (lateness := adjustments.lateness).extension:
        lines.append(f"Granted an extension {lateness.extension}.")
    if lateness.description:
        penalty = f": -{format_points(100 * lateness.penalty)}%" if lateness.penalty else ""
        lines.append(f"{lateness.description}{penalty}.")
    if adjustments.bonus:
        lines.append(f"Bonus: {adjustments.bonus:+g}.")
    return lines
