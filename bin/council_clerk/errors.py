"""The ways a command can refuse, each with its exit code."""


class CouncilError(Exception):
    """A refusal that is printed as a message, never as a traceback."""

    exit_code = 1


class UsageError(CouncilError):
    """The caller's flags or input are wrong."""

    exit_code = 2


class SetupError(CouncilError):
    """The machine or a provider cannot do the job yet."""

    exit_code = 3
