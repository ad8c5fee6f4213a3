"""The `review` command."""

import getpass
import logging
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from argparse import Namespace
from contextlib import closing

from grader.batch.output_directory import create_write_lock
from grader.batch.publish import publish_class
from grader.course.class_grades import load_class_grades
from grader.course.database.connection import ClassDatabase, open_database
from grader.course.manual_grades import ManualGrades
from grader.review.publisher import BackgroundPublisher
from grader.review.state import ReviewState
from grader.util.errors import InputError


def main(options: Namespace) -> int:
    with open_database(options.results) as database:
        if options.rename_part:
            _rename_part(database, *options.rename_part)
        else:
            _serve_review(database, options)
    return 0


def _get_marker() -> str:
    try:
        return getpass.getuser()
    except OSError:  # a container may run under a user id that has no name
        return ""


def _rename_part(database: ClassDatabase, old_id: str, new_id: str) -> None:
    grades = load_class_grades(database)
    config = grades.workspace.config if grades.workspace else grades.config
    ManualGrades(database, config).rename_part(old_id, new_id, _get_marker())
    print(f"The marks of {old_id} now belong to {new_id}.", grades.outdated_reason)
    if not grades.outdated_reason:
        with create_write_lock(database.directory):
            publish_class(database, load_class_grades(database), "review")


def _serve_review(database: ClassDatabase, options: Namespace) -> None:
    try:
        from waitress.server import create_server

        from grader.review.app import create_app
    except ModuleNotFoundError as error:
        raise InputError(
            f"review needs {error.name}, which is not installed. In the grader's "
            'directory, run: pip install -e ".[review]"'
        ) from None

    state = ReviewState(database, _get_marker())
    try:
        listener = socket.create_server(("127.0.0.1", options.port))
    except OSError as error:
        raise InputError(f"--port {options.port} cannot be used: {error.strerror}") from None
    port, token = listener.getsockname()[1], secrets.token_urlsafe(16)
    url = f"http://127.0.0.1:{port}/{token}/"
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with closing(BackgroundPublisher(state)) as publisher:
        app = create_app(state, token, port, lambda: publisher.error_message)
        server = create_server(app, sockets=[listener])
        print(url, flush=True)
        print("Marks are saved as you give them. Ctrl-C stops the review.", file=sys.stderr)
        if not options.no_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run()
    if publisher.error_message:
        raise InputError(publisher.error_message)
