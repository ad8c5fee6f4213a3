"""The markers that git and nbdime leave in a file whose merge failed."""

import re

CONFLICT_MARKER = re.compile(r"^(?:[<>]{7}(?: .*)?|={7})$", re.MULTILINE)
CONFLICT_MESSAGE = (
    "unresolved merge conflict: keep one version, and delete the <<<<<<<, ======= and >>>>>>> lines"
)
