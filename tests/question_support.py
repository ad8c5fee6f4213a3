"""Minimal assignments that a test defines inline."""

from support import (
    write_files,
)

IMPORTS = "import matplotlib.pyplot as plt\nimport numpy as np\nimport pandas as pd\n"


def define_solution(signature, body):
    return f"def {signature}:\n    # BEGIN SOLUTION\n    {body}\n    # END SOLUTION\n"


def create_workspace(directory, files, parts, extra_source=""):
    """Write an assignment. `parts` maps an id to the other arguments of its Part, and its cases."""
    modules = [name.partition("/")[2] for name in files if name.count("/") == 1]
    cases = "import numpy as np\nfrom grader.authoring import *\nfrom grader.checks import *\n"
    cases += "".join(f"from {name[:-3]} import *\n" for name in modules)
    for id, (arguments, case_list) in parts.items():
        cases += f"{id}_part = Part('{id}', {arguments})\n"
        cases += f"@{id}_part.cases\ndef {id}_cases(rng):\n    return [{case_list}]\n"
    provided = [name.partition("/")[2] for name in files if name.startswith("assignment/")]
    config = f"title: Questions\nprovided: {provided}\nparts:\n"
    config += "".join(f"  - {{id: {id}, name: {id}, points: 1}}\n" for id in parts)
    case_files = {
        "solutions/cases.py": cases + extra_source,
        "solutions/hidden_seed.txt": "questions",
    }
    return write_files(directory, files | case_files | {"config.yaml": config})
