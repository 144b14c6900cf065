"""The contract of a method, as checks that run: for `rerank plugin check`, and for pytest."""

import os
import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from rerank import registry
from rerank.errors import PluginError, RerankError, suggest
from rerank.kernels.blocks import threads
from rerank.registry import Kind, Step
from rerank.registry.faults import package_of
from rerank.registry.plugins import load_plugins
from rerank.testing.checks import CHECKS
from rerank.testing.subject import Fault, Subject

__all__ = ["Finding", "Report", "assert_sound", "check_plugin"]

Target = str | os.PathLike[str]


@dataclass(frozen=True)
class Finding:
    """One check's outcome: what it saw, or what to change. `passed` is None if it did not run."""

    passed: bool | None
    text: str


@dataclass(frozen=True)
class Report:
    """One method's findings, by the name of the check."""

    title: str
    findings: dict[str, Finding]

    @property
    def passed(self) -> bool:
        return all(finding.passed is not False for finding in self.findings.values())

    def __str__(self) -> str:
        lines = [self.title]
        for check, finding in self.findings.items():
            status = {True: "ok", False: "FAILED", None: "-"}[finding.passed]
            # Indented lines quote a file, and stay whole.
            text = [
                part
                for line in finding.text.splitlines()
                for part in ([line] if line.startswith(" ") else textwrap.wrap(line, 56))
            ]
            lines += [f"  {status:7}{check:15}{text[0]}", *(" " * 24 + part for part in text[1:])]
        return "\n".join(lines)


def check_plugin(
    target: Target, *, kind: Kind | None = None, skip: Collection[str] = ()
) -> list[Report]:
    """Check methods on generated data, with a report for each.

    Args:
        target: A plugin's file or folder, or a method as "name" or "name:k=20".
        kind: Only the methods of this kind, where a fuser and a re-ranker share a name.
        skip: Checks to leave out, such as "time".
    """
    for name in set(skip) - CHECKS.keys():
        raise RerankError(f"there is no check {name!r}. {suggest(name, CHECKS)}")
    kinds = get_args(Kind) if kind is None else (kind,)
    with threads(1):  # costs then mean the same on any machine
        return [_report(step, skip) for step in _steps(target, kinds)]


def assert_sound(target: Target, *, kind: Kind | None = None, skip: Collection[str] = ()) -> None:
    """Fail a test, with the report as the message, unless `check_plugin` finds nothing."""
    __tracebackhide__ = True  # pytest then shows the test's own line
    reports = check_plugin(target, kind=kind, skip=skip)
    if failed := [str(report) for report in reports if not report.passed]:
        raise AssertionError("\n\n".join(failed))


def _steps(target: Target, kinds: tuple[Kind, ...]) -> list[Step]:
    path = Path(target)
    if isinstance(target, str) and not (path.exists() or "/" in target or path.suffix == ".py"):
        name = target.partition(":")[0]
        found = registry.find(name, *kinds).name
        return [registry.step(target, kind) for kind in kinds if found in registry.names(kind)]
    modules = load_plugins(path, strict=True)
    methods = [
        method
        for method in registry.plugin_methods()
        if package_of(method.function.__module__) in modules and method.kind in kinds
    ]
    if not methods:
        raise RerankError(
            f"{path} registers no method. Put @reranker, @fuser, @ranker or @metric on a function. "
            "A package needs a pyproject.toml that names it as an entry point."
        )
    return [Step(method, {}) for method in methods]


def _report(step: Step, skip: Collection[str]) -> Report:
    subject, findings = Subject(step), dict[str, Finding]()
    for name, (check, after) in CHECKS.items():
        if name in skip:
            findings[name] = Finding(None, "skipped")
        elif unmet := [one for one in after if findings[one].passed is False]:
            findings[name] = Finding(None, f"not run until {unmet[0]!r} passes")
        else:
            try:
                seen = check(subject)
                findings[name] = Finding(True, seen) if seen else Finding(None, "does not apply")
            except (Fault, PluginError, RerankError) as error:
                findings[name] = Finding(False, str(error))
    return Report(f"{subject.step.spec} ({subject.kind})", findings)
