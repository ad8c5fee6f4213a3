"""The supported LMSs."""

from grader.lms import blackboard, brightspace, canvas, gradescope, moodle, nbgrader
from grader.lms.base import Lms
from grader.lms.uploads import Upload
from grader.submissions.archives import FileNode

# If several recognize a gradebook, or equally many filenames, the first one wins.
REGISTRY: list[Lms] = [
    gradescope.Gradescope(),
    canvas.Canvas(),
    brightspace.Brightspace(),
    moodle.Moodle(),
    blackboard.Blackboard(),
    nbgrader.Nbgrader(),
]


def get_lms(name: str) -> Lms:
    """Return the LMS called `name`, or the defaults if there is none."""
    return next((lms for lms in REGISTRY if lms.name == name), Lms())


def parse_uploads(directory: FileNode) -> tuple[list[Upload], list[FileNode]]:
    """Return the uploads that an LMS named in `directory`, and its other entries."""
    nodes = directory.list_children(include_hidden=True)  # a student's name may start with a dot
    readings = {lms: lms.parse_directory(directory.name, nodes) for lms in REGISTRY}

    def rank_reading(lms: Lms) -> tuple[bool, int, bool]:
        # A student's own filename may match another LMS's pattern, so the commonest one wins.
        return not lms.has_manifest, -len(readings[lms]), lms.has_ambiguous_filenames

    uploads: list[Upload] = []
    other_nodes = nodes
    for lms in sorted(REGISTRY, key=rank_reading):
        unclaimed = {*other_nodes, None}
        accepted = [upload for upload in readings[lms] if upload.node in unclaimed]
        claimed = {upload.node for upload in accepted}
        uploads += accepted
        other_nodes = [
            node
            for node in other_nodes
            if node not in claimed and not lms.is_metadata_file(node, accepted)
        ]
    return uploads, [node for node in other_nodes if not node.is_hidden]
