from argparse import Namespace
from pathlib import Path

from grader.student.update import apply_update, find_handout_root, read_handout
from grader.util.text import escape_control_characters


def main(options: Namespace) -> int:
    root = find_handout_root()
    # A notebook's first cell changes to assignment/, but the zip is likely beside the notebook.
    paths = (directory / options.handout for directory in (Path(), root, root.parent))
    path = next(filter(Path.exists, paths), options.handout)
    messages = apply_update(root, read_handout(path))
    summary = "\n".join(messages) or "You have this handout already. Nothing was changed."
    print(escape_control_characters(summary))
    return 0
