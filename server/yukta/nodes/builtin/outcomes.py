"""What the types that call the outside world do with a failure."""

from enum import StrEnum

SUCCESS_PORT = "success"
FAILURE_PORT = "failure"


class FailureMode(StrEnum):
    ERROR = "ERROR"
    CONTINUE = "CONTINUE"
