"""The line tracer reports the events that sys.settrace reports, and leaves no state behind."""

import json
import sys
import threading
from collections import Counter

import pytest

from grader.runtime.tracer import LineTracer

pytestmark = pytest.mark.quick

FILENAME = "<traced>"
PROGRAMS = {
    "for loop": "for n in range(5):\n        if n % 2:\n            continue\n        n += 1",
    "one-line loop": "n = 0\n    while n < 5: n += 1",
    "comprehension": "return [n for n in range(5) if n % 2]",
    "generator": "return sum(n for n in range(5))",
    "exception": "try:\n        (lambda: 1 / 0)()\n    except ArithmeticError:\n        pass",
    "library call": "return json.dumps([1])",
}


def compile_function(body):
    namespace = {"json": json, "threading": threading}
    exec(compile(f"def function():\n    {body}", FILENAME, "exec"), namespace)
    return namespace["function"]


class EventCounter(LineTracer):
    def __init__(self, max_line_count=1000):
        self.counts, self.max_line_count = Counter(), max_line_count

    def should_trace(self, code):
        return code.co_filename == FILENAME

    def on_call(self, frame):
        self.counts["call"] += 1

    def on_line(self, code, line_number):
        assert self.get_frame(code).f_code is code
        self.counts["line"] += 1
        if self.counts["line"] > self.max_line_count:
            raise TimeoutError

    def on_return(self, frame, value):
        self.counts["return"] += 1

    def on_library_call(self, code):
        self.counts["library call"] += 1


def count_with_settrace(function):
    counts, previous = Counter(), sys.gettrace()

    def on_event(frame, event, argument):
        is_traced = frame.f_code.co_filename == FILENAME
        counts[event if is_traced else "library call"] += 1
        return on_event if is_traced else None

    sys.settrace(on_event)
    try:
        function()
    finally:
        sys.settrace(previous)
    del counts["exception"]
    return counts


@pytest.mark.parametrize("body", PROGRAMS.values(), ids=PROGRAMS)
def test_event_counts_equal_those_of_settrace_on_every_use(body):
    function = compile_function(body)
    expected = count_with_settrace(function)
    for _ in range(3):
        with EventCounter() as tracer:
            function()
        function()
        assert tracer.counts == expected


def test_hook_can_abort_an_infinite_loop_on_one_line():
    function = compile_function("while True: pass")
    with pytest.raises(TimeoutError), EventCounter():
        function()


def test_nested_tracers_count_independently():
    function = compile_function(PROGRAMS["for loop"])
    with EventCounter() as outer:
        with EventCounter() as inner:
            function()
        function()
    assert outer.counts["line"] == 2 * inner.counts["line"] > 0


def test_disabled_line_events_return_with_the_next_tracer():
    class FirstLineCounter(EventCounter):
        def on_line(self, code, line_number):
            super().on_line(code, line_number)
            self.disable_line_events(code)

    function = compile_function(PROGRAMS["one-line loop"])
    with FirstLineCounter() as first:
        function()
    with EventCounter() as second:
        function()
    assert (first.counts["line"], second.counts) == (1, count_with_settrace(function))


def test_calls_in_other_threads_are_ignored():
    thread = threading.Thread(target=compile_function("return 1"))
    with EventCounter() as tracer:
        thread.start()
        thread.join()
    assert tracer.counts.keys() == {"library call"}
