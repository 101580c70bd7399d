"""Error classes and their RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any, ClassVar

MEDIA_TYPE = "application/problem+json"


class Problem(Exception):
    """An error that is returned to the caller. Each subclass declares a unique, stable `code`."""

    status: int = 500
    code: str = "INTERNAL_ERROR"
    _by_code: ClassVar[dict[str, type["Problem"]]] = {}

    def __init__(self, detail: str, *, retry_after: int | None = None, **members: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.retry_after = retry_after
        self.members = members

    def __init_subclass__(cls) -> None:
        if "code" not in vars(cls):
            raise TypeError(f"{cls.__name__} must declare its own `code`.")
        Problem._by_code[cls.code] = cls

    @property
    def permanent(self) -> bool:
        """Whether a retry of the same request would fail too."""
        return self.status < 500 and self.status not in (408, 429)

    def to_document(self) -> dict[str, Any]:
        body = {"title": HTTPStatus(self.status).phrase, "status": self.status, "code": self.code}
        retry = {} if self.retry_after is None else {"retryAfter": self.retry_after}
        return {"type": "about:blank", **body, "detail": self.detail, **retry, **self.members}

    @staticmethod
    def get_class(code: str) -> type["Problem"]:
        return Problem._by_code[code]

    @staticmethod
    def from_document(document: dict[str, Any]) -> "Problem":
        """Deserialize a problem `document`, as the subclass with its `code` if one is defined."""
        members = {key: value for key, value in document.items() if key not in ("type", "title")}
        code, status = members.pop("code"), members.pop("status")
        problem_type = Problem._by_code.get(code, Problem)
        problem = problem_type.__new__(problem_type)
        Problem.__init__(problem, members.pop("detail"), retry_after=members.pop("retryAfter", None))
        problem.code, problem.status, problem.members = code, status, members
        return problem


class Unauthenticated(Problem):
    code = "UNAUTHENTICATED"
    status = 401


class Forbidden(Problem):
    code = "FORBIDDEN"
    status = 403


class NotFound(Problem):
    """The resource does not exist, or the caller may not see it. The two cases are indistinguishable."""

    code = "NOT_FOUND"

    status = 404


class MethodNotAllowed(Problem):
    code = "METHOD_NOT_ALLOWED"
    status = 405


class Conflict(Problem):
    code = "CONFLICT"
    status = 409


class DuplicateCode(Conflict):
    code = "DUPLICATE_CODE"


class RevisionConflict(Conflict):
    code = "REVISION_CONFLICT"


class UnderHold(Conflict):
    """A legal hold or a minimum retention forbids deleting the data."""

    code = "UNDER_HOLD"


class PersonErased(Conflict):
    """The write began before its person was erased."""

    code = "PERSON_ERASED"


class TooLarge(Problem):
    code = "TOO_LARGE"
    status = 413


class InvalidRequest(Problem):
    code = "INVALID_REQUEST"
    status = 422


class RateLimited(Problem):
    code = "RATE_LIMITED"
    status = 429


class BadReply(Problem):
    """Another service's response violates its contract."""

    code = "BAD_REPLY"

    status = 502


class Unavailable(Problem):
    code = "UNAVAILABLE"
    status = 503


class DiskFull(Unavailable):
    code = "DISK_FULL"
    status = 507


class DeadlineExceeded(Unavailable):
    code = "DEADLINE_EXCEEDED"
    status = 504
