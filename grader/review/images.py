"""Rendering a student's images on demand, from the results that the batch cached."""

import threading
from functools import lru_cache
from pathlib import Path

from grader.authoring.key_cache import load_current_key
from grader.batch.cache import open_cache
from grader.model.workspace import Workspace
from grader.reports.html import render_template
from grader.reports.images import render_images
from grader.util.errors import InputError

_matplotlib_lock = threading.Lock()  # Matplotlib is not thread-safe


@lru_cache(64)
def render_stored_images(
    output_directory: Path,
    workspace_root: Path,
    fingerprint: str,
    run_digest: str,
    evaluation_hash: str,
) -> dict[str, str]:
    """Return an HTML fragment for each part id.

    `run_digest` comes from the student's record, and the other hashes from the assignment's.
    """
    with _matplotlib_lock:
        with open_cache(output_directory) as cache:
            result = cache.get_submission_result(run_digest, evaluation_hash)
        if not result:
            raise InputError(
                "the cache has no result for this student. Run the batch with --rerun."
            )
        answer_key = load_current_key(Workspace.load(workspace_root))
        if answer_key.fingerprint != fingerprint:
            raise InputError("the assignment has changed. Run the batch again.")
        images_by_part = render_images(answer_key, result.picture_values)
    return {
        part_id: render_template("images.html", images=images)
        for part_id, images in images_by_part.items()
    }
