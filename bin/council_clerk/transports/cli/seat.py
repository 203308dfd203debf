"""Runs an agent CLI as a seat: fills in its arguments, starts it, and names how it ended."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from .. import failures
from ..call import Delivery, Failure, Query
from ..deliveries import MISSHAPEN, as_failed
from ..process import MAX_OUTPUT_MB, ProcessResult, scratch_folder
from ..schemas import BOUNDS, enforceable_schema
from ..settings import ProviderSettings
from . import project_copy, terminal
from .environment import build_environment, secret_values, withheld_key_advice
from .guards import confine_call
from .launcher import Launcher
from .output import READERS, classify_cli_error

# A seat map chooses the model, so its name must not pass for a flag or mean anything to cmd.exe.
MODEL_NAME = re.compile(r"\w[\w.:/@+~\[\]-]*", re.ASCII)
DROPPED_FLAG = re.compile(
    r"^.*(unknown|unexpected|unrecognized|no such) (option|argument|flag|feature).*$"
    r"|^.*(invalid value|argument .* is invalid).*$",
    re.I | re.M,
)
BRIEFING = "You hold one seat on a council. You have no tools. Reply exactly as the task asks."
READER_BRIEFING = (
    "You hold one seat on a council. Reply exactly as the task asks. You can read a copy of the "
    "project's tracked and attached files, which is in {copy} and not in your working folder: "
    "give your tools absolute paths, also to search, and cite paths relative to that copy. "
    "Secrets are left out or masked. "
    f"Other files that could not be copied are listed in {project_copy.LEFT_OUT}, "
    f"and attachments from outside the project are under {project_copy.OUTSIDE}."
)


def call_cli(provider: ProviderSettings, query: Query) -> Delivery:
    """Runs the provider's CLI on the query, and returns its reply or why there is none."""
    if query.model and not MODEL_NAME.fullmatch(query.model):
        return Delivery(
            failure=failures.make_failure("model", f"{query.model!r} is not a model's name")
        )
    try:
        with scratch_folder() as folder:
            return _run_in_folder(provider, query, folder)
    except (OSError, ValueError) as error:
        failure = failures.make_failure("setup", f"{provider.name} could not be started: {error}")
        return Delivery(failure=failure)


def installed_version(provider: ProviderSettings) -> str:
    """What the provider's CLI says that its version is, or "" if it does not say."""
    environment = build_environment(provider, {})
    return Launcher(
        provider.command, environment, deadline=float("inf"), stop=threading.Event()
    ).version()


def _run_in_folder(provider: ProviderSettings, query: Query, folder: Path) -> Delivery:
    """Writes the CLI's own files into a scratch folder, confines the CLI, and runs it there."""
    project = query.project.resolve()
    values = {
        "model": query.model,
        "effort": provider.effort(query),
        "project": str(project),
        "files": str(folder),
        "schema": json.dumps(enforceable_schema(query.schema, BOUNDS)),
    }
    variables = {name: _fill_placeholders(value, values) for name, value in provider.env.items()}
    environment = build_environment(provider, variables)
    launcher = Launcher(provider.command, environment, query.deadline, query.stop)

    copy = None
    if query.may_read and provider.can_read(query.read_project):
        copy = project_copy.get_project_copy(query)
    guarded = confine_call(provider, launcher, query.prompt, project=project, copy=copy)
    reads = guarded.copy is not None
    values["copy"] = str(guarded.copy or folder / "cwd")
    values["briefing"] = _fill_placeholders(READER_BRIEFING if reads else BRIEFING, values)

    for name, template in provider.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(_fill_placeholders(template, values), encoding="utf-8")
    arguments = [
        _fill_placeholders(word, values) for word in _choose_arguments(provider, query, reads)
    ]
    arguments += guarded.arguments
    ended = launcher.run(arguments, guarded.prompt, folder)
    delivery = _read_result(provider, launcher, arguments, ended)
    return replace(delivery, had_tools=reads, refused_tools=copy is not None and not reads)


def _choose_arguments(provider: ProviderSettings, query: Query, reads: bool) -> list[str]:
    """The provider's arguments that apply to this query, with their placeholders unfilled."""
    words = list(provider.args)
    if reads:
        words += provider.read_args
    else:
        words += provider.no_read_args
    if query.model:
        words += provider.model_args
    if provider.effort(query):
        words += provider.effort_args
    if query.schema:
        words += provider.schema_args
    return words + provider.extra_args


def _fill_placeholders(template: str, values: Mapping[str, str]) -> str:
    """The template with each known `{name}` replaced. Other braces stay, as JSON needs them."""
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)


def _read_result(
    provider: ProviderSettings, launcher: Launcher, arguments: list[str], ended: ProcessResult
) -> Delivery:
    """The reply in a finished CLI's output, or the failure that its ending amounts to."""
    secrets = [provider.key(), *secret_values(launcher.environment)]
    out = failures.redact_keys(_decode_output(ended.stdout), secrets)
    err = failures.redact_keys(_decode_output(ended.stderr), secrets)
    raw = f"{out}\n{err}".strip()
    if ended.flooded:
        complaint = f"{provider.name} was stopped after printing {MAX_OUTPUT_MB} MB"
        return Delivery(failure=failures.make_failure("crash", complaint))
    if ended.code is None:
        return Delivery(failure=failures.timeout_failure(), raw=raw)
    delivery = Delivery()
    try:
        ended.stdout.decode("utf-8")
        delivery = READERS[provider.output](out, err)
    except MISSHAPEN:
        if ended.code == 0 and out.strip():
            complaint = f"The output is not in the expected format: {out}"
            delivery = as_failed(delivery, "garbled", complaint)
    failure = delivery.failure
    if ended.code != 0 and not failure:
        said = err.strip() or out.strip()
        if complaint := _flag_complaint(arguments, said):
            installed = launcher.version() or "unknown"
            failure = failures.make_failure(
                "flag", f"{provider.name} (version {installed}): {complaint}"
            )
        else:  # the reason comes last, after any warnings
            failure = classify_cli_error(None, f"Exit code {ended.code}: {said[-300:]}")
    if failure:
        delivery = replace(delivery, text="", failure=_with_key_advice(provider, failure))
    if delivery.text.strip():
        return delivery
    return replace(delivery, raw=raw)


def _decode_output(output: bytes) -> str:
    """A CLI's output as text, without terminal codes."""
    return terminal.without_redraws(output.decode("utf-8", "backslashreplace"))


def _with_key_advice(provider: ProviderSettings, failure: Failure) -> Failure:
    """The failure, and for a refused login, how to use a key that the CLI was not given."""
    if failure.cause == "auth" and (advice := withheld_key_advice(provider)):
        return replace(failure, message=f"{failure.message} {advice}")
    return failure


def _flag_complaint(arguments: list[str], said: str) -> str:
    """The CLI's complaint about an argument that it does not know, or "" if it made none."""
    if complaint := DROPPED_FLAG.search(said):
        return complaint[0]
    if not re.search(r"^\s+(-h, )?--help\b", said, re.M):
        return ""
    # Some CLIs only print their help.
    listed = re.findall(r"--[\w-]+", said)
    unlisted = [word for word in arguments if word.startswith("--") and word not in listed]
    if not unlisted:
        return ""
    return f"its help does not list {', '.join(unlisted)}"
