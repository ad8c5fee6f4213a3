"""The cache of execution results, through which every request passes."""

from typing import Protocol

from grader.model.request import ExecutionRequest, RequestRunner
from grader.model.results import ExecutionResult
from grader.util.hashing import compute_digest


class ResultStorage(Protocol):
    """Execution results by request digest: a dict, or a view of a batch's database.

    The digest covers only the request, so persistent storage must add the environment to its keys.
    """

    def get(self, key: str, /) -> ExecutionResult | None: ...

    def __setitem__(self, key: str, result: ExecutionResult, /) -> None: ...


class ResultCache:
    """Calls `run_request` once for each distinct request. Exceptions are not cached."""

    def __init__(self, run_request: RequestRunner, storage: ResultStorage | None = None) -> None:
        self._run_request = run_request
        self._storage: ResultStorage = {} if storage is None else storage

    def run_request(self, request: ExecutionRequest) -> ExecutionResult:
        key = compute_digest(request)
        if (result := self._storage.get(key)) is None:
            result = self._storage[key] = self._run_request(request)
        return result
