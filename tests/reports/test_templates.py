"""The Jinja environment."""

import pytest
from jinja2 import UndefinedError

from grader.reports.html import create_environment


@pytest.mark.quick
@pytest.mark.parametrize("source", ["{{ missing }}", "{% if part.missing %}{% endif %}"])
def test_undefined_name_in_template_raises(source):
    with pytest.raises(UndefinedError, match="missing"):
        create_environment().from_string(source).render(part=object())
