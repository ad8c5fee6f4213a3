"""The files and directories of a download, attributed to students."""

from dataclasses import dataclass, field
from datetime import datetime

from grader.submissions.archives import FileNode


@dataclass(frozen=True, slots=True)
class Upload:
    lms: str
    name: str
    id: str
    node: FileNode | None  # None if the download lists the student but has no files of theirs
    path: str = ""  # the student's own filename; empty for the student's entire directory
    time: datetime | None = None
    attempt: str = ""
    late: bool | None = None
    order: int = 0
    account: str = field(kw_only=True)  # identifies the student in every download from this LMS
