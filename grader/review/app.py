"""The routes of the review server, and its access control."""

import hmac
import io
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
from flask import Blueprint, Flask, Response, abort, jsonify, redirect, request, send_file
from flask.typing import ResponseReturnValue

from grader.course.database.files import read_file
from grader.course.paths import sanitize_file_name
from grader.course.rows import ResultRow
from grader.reports.html import render_template
from grader.review import updates
from grader.review.images import render_stored_images
from grader.review.pages import PageRenderer, build_url
from grader.review.state import ReviewState
from grader.util.errors import InputError, InternalError

_MAX_REQUEST_BYTES = 200_000
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # a <meta> element has the other rules
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(
    state: ReviewState, token: str, port: int, get_publish_error: Callable[[], str]
) -> Flask:
    """Return an app that serves under `/token/`, only to same-origin requests for loopback `port`.

    `get_publish_error` returns why the output directory cannot be updated, or "".
    """
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    app.register_blueprint(_create_routes(state, get_publish_error), url_prefix=f"/{token}")
    allowed_hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    @app.before_request
    def authorize_request() -> None:
        host, request_token = request.headers.get("Host"), request.path.split("/")[1]
        is_same_origin = host in allowed_hosts and request.origin in (None, f"http://{host}")
        if not (is_same_origin and hmac.compare_digest(request_token.encode(), token.encode())):
            abort(403, "Open the URL that python -m grader review printed.")

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(_SECURITY_HEADERS)
        return response

    for error_type in (InputError, InternalError, OSError, msgspec.DecodeError, UnicodeError):
        app.register_error_handler(error_type, _render_error)
    return app


def _render_error(error: Exception) -> ResponseReturnValue:
    if request.method == "POST":
        return jsonify(error=str(error)), 400
    if request.endpoint == "review.get_images":  # the page shows the message instead of images
        return jsonify(error=str(error))
    page = render_template("notice.html", title="Review", student="not shown", notice=str(error))
    return page, 400


def _create_routes(state: ReviewState, get_publish_error: Callable[[], str]) -> Blueprint:
    routes = Blueprint("review", __name__)

    @contextmanager
    def lock_state() -> Iterator[PageRenderer]:
        with state.lock:
            state.reload_if_changed()
            yield PageRenderer(state, _is_anonymous(), get_publish_error())

    def get_requested_row() -> ResultRow:
        return state.get_row(request.args.get("student", ""))

    @routes.get("/")
    def show_overview() -> ResponseReturnValue:
        with lock_state() as pages:
            return pages.render_overview()

    @routes.get("/student")
    def show_student() -> ResponseReturnValue:
        with lock_state() as pages:
            return pages.render_student(get_requested_row())

    @routes.get("/report")
    def show_report() -> ResponseReturnValue:
        with lock_state() as pages:
            return pages.render_report(get_requested_row())

    @routes.get("/part")
    def show_part() -> ResponseReturnValue:
        with lock_state() as pages:
            part = state.get_part(request.args.get("part", ""))
            is_ungrouped = "ungrouped" in request.args
            row = get_requested_row() if "student" in request.args else None
            if not row and (url := pages.find_resume_url(part, is_ungrouped)):
                return redirect(url)
            return pages.render_part(part, row, is_ungrouped, "individual" in request.args)

    @routes.get("/images")
    def get_images() -> ResponseReturnValue:
        with lock_state():
            grades, record = state.grades, get_requested_row().record
        if not grades.workspace:
            raise InputError("the assignment's directory was not found. Start the review there.")
        assignment = grades.stored.assignment
        fragments = render_stored_images(
            state.database.directory,
            grades.workspace.root,
            assignment.fingerprint,
            record.run_digest,
            assignment.evaluation_hash,
        )
        return jsonify(parts=fragments)

    @routes.get("/file")
    def download_file() -> ResponseReturnValue:
        with lock_state():
            record = get_requested_row().record
        number = request.args.get("number", 0, int)
        if not 0 < number <= len(record.files):
            abort(404)
        name, digest = list(record.files.items())[number - 1]
        content = io.BytesIO(read_file(state.database, digest))
        stem, extension = posixpath.splitext(posixpath.basename(name))
        stem = f"file {number}" if _is_anonymous() else sanitize_file_name(stem)
        download_name = f"{stem}.{sanitize_file_name(extension[1:] or 'txt')}"
        return send_file(
            content, "application/octet-stream", as_attachment=True, download_name=download_name
        )

    @routes.post("/grade")
    def save_grade() -> ResponseReturnValue:
        with lock_state():
            result = updates.save_grade(state, _decode_body(updates.GradeUpdate))
        return jsonify(result), 409 if "error" in result else 200

    @routes.post("/rubric")
    def save_rubric_item() -> ResponseReturnValue:
        with lock_state():
            updates.save_rubric_item(state, _decode_body(updates.RubricItemUpdate))
        return jsonify({})

    @routes.post("/undo")
    def undo_latest_edit() -> ResponseReturnValue:
        with lock_state():
            undo = _decode_body(updates.UpdateRequest)
            if not (row := updates.undo_latest_edit(state, undo)):
                return jsonify({})
            key = state.get_student_key(row)
            if undo.part not in state.manual_grades.rubrics:
                return jsonify(url=build_url("student", student=key))
            individual = int(undo.kind == "student")
            return jsonify(
                url=build_url("part", part=undo.part, individual=individual, student=key)
            )

    return routes


def _is_anonymous() -> bool:
    return bool(request.cookies.get("anonymous"))


def _decode_body[T](body_type: type[T]) -> T:
    if not request.is_json:  # a cross-site form cannot send this content type
        abort(415)
    return msgspec.json.decode(request.get_data(), type=body_type)
