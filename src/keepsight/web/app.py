"""The routes, and the guards in front of them."""

import mimetypes
import secrets
import threading
from typing import Any

from flask import Flask, Response, abort, jsonify, redirect, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from keepsight.web.errors import EXPECTED, explained
from keepsight.web.exporter import Product
from keepsight.web.session import Session

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")  # on any port, as a forwarded one may differ
LARGEST_REQUEST = 2**20  # bytes; a file comes in pieces
LARGEST_SHRINK = 16
TYPED = ("rename", "settings")  # actions that are sent letter by letter, and once more when the page is left
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(session: Session, token: str, tickets: set[str]) -> Flask:
    """The Flask application for `session`. Everything lies under /`token`/.

    Each of `tickets` leads there once. The token is in the path because a cookie would also be sent to every
    other port of this machine.
    """
    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
        mimetypes.add_type(kind, suffix)  # Windows takes these from a registry that may be wrong
    app = Flask(__name__, static_url_path=f"/{token}/static")
    typing, gone = threading.Lock(), set[str]()

    @app.before_request
    def guard() -> ResponseReturnValue | None:
        host = request.headers.get("Host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in LOOPBACK_NAMES:
            abort(403, "keepsight answers only at 127.0.0.1 or localhost")
        given = request.path.split("/")[1]
        if given in tickets:
            tickets.discard(given)
            return redirect(f"/{token}/")
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "open the whole link that `keepsight ui` printed; each run has a new one")
        return None

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(Exception)
    def refuse(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            message, status = str(error.description), error.code
        else:
            message, status = explained(error), 400 if isinstance(error, EXPECTED) else 500
        return Response(message.encode(errors="replace"), status, mimetype="text/plain")

    @app.get(f"/{token}/")
    def index() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{token}/video")
    def video() -> dict[str, Any]:
        return session.describe()

    @app.get(f"/{token}/frames/<int:index>")
    def frame(index: int) -> Response:
        if "quick" in request.args and (preview := session.pictures.preview(index)):
            return Response(preview, mimetype="image/jpeg", headers={"Keepsight-Preview": "1"})
        if "near" in request.args and (near := session.pictures.stand_in(index)):
            return Response(near[1], mimetype="image/jpeg", headers={"Keepsight-Stand-In": str(near[0])})
        shrink = min(max(request.args.get("shrink", 1, int), 1), LARGEST_SHRINK)
        return Response(session.pictures.jpeg(index, shrink), mimetype="image/jpeg")

    @app.get(f"/{token}/frames/<int:index>/outlines")
    def outlines(index: int) -> Response:
        return jsonify(session.outlines(index))

    @app.post(f"/{token}/frames/<int:index>/behind")
    def look_behind(index: int) -> Response:
        session.pictures.look_behind(index)
        return jsonify()

    @app.get(f"/{token}/report")
    def report() -> dict[str, Any]:
        return session.report(request.args.get("since", 0, int))

    @app.post(f"/{token}/actions/<action>")
    def act(action: str) -> Response:
        fields = request.get_json()
        if not isinstance(fields, dict):
            raise ValueError("expected a JSON object")
        if action not in TYPED:
            return jsonify(session.act(action, fields))
        with typing:  # a page's last words can overtake its earlier ones, which must not replace them
            if "leaving" in request.args:
                gone.add(request.args["leaving"])
            return jsonify(
                {} if request.headers.get("Keepsight-Page") in gone else session.act(action, fields)
            )

    @app.post(f"/{token}/upload")
    def upload() -> Response:
        if request.mimetype != "application/octet-stream":  # which, like JSON, no other site's form can send
            abort(415, "expected application/octet-stream")
        session.upload.add(request.args.get("name", ""), request.args.get("offset", -1, int), request.data)
        return jsonify()

    @app.get(f"/{token}/plans/<format>")
    def plan(format: str) -> dict[str, str]:
        return session.plan(format)

    def product(number: int) -> Product:
        return session.exporter.product(number) or abort(404, "there is no such export")

    @app.get(f"/{token}/exports/<int:number>")
    def download(number: int) -> Response:
        return send_file(product(number).path, as_attachment=True)

    @app.get(f"/{token}/exports/<int:number>/details")
    def details(number: int) -> Response:
        return jsonify(product(number).details)

    @app.get(f"/{token}/exports/<int:number>/<part>")
    def download_part(number: int, part: str) -> Response:
        path = product(number).files.get(part) or abort(404, "the export has no such part")
        return send_file(path, as_attachment=True)

    return app
