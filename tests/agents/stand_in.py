"""A loopback server that speaks the wire formats of OpenAI (chat and responses) and Anthropic."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
INPUT_TOKENS, OUTPUT_TOKENS = 100, 7


def chat_reply(move, call_id):
    message = {"role": "assistant", "content": move}
    if not isinstance(move, str):
        function = {"name": move.tool_name, "arguments": json.dumps(move.args)}
        calls = [{"id": call_id, "type": "function", "function": function}]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    reason = "stop" if isinstance(move, str) else "tool_calls"
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def responses_reply(move, call_id):
    if isinstance(move, str):
        text = {"type": "output_text", "text": move, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [text]}
    else:
        item = {"type": "function_call", "call_id": call_id, "name": move.tool_name}
        item["arguments"] = json.dumps(move.args)
    return {
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [item | {"id": f"item_{call_id}", "status": "completed"}],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def anthropic_reply(move, call_id):
    if isinstance(move, str):
        block, reason = {"type": "text", "text": move}, "end_turn"
    else:
        block = {"type": "tool_use", "id": call_id, "name": move.tool_name, "input": move.args}
        reason = "tool_use"
    return {
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": reason,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def anthropic_events(message):
    """The same message as server-sent events."""
    (block,) = message["content"]
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    events = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": block | empty},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {
            "delta": {"stop_reason": message["stop_reason"]},
            "usage": message["usage"],
        },
        "message_stop": {},
    }
    return "".join(
        f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n"
        for name, data in events.items()
    )


REPLIES = {"completions": chat_reply, "responses": responses_reply, "messages": anthropic_reply}
ERRORS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        move = server.moves[min(len(server.requests), len(server.moves) - 1)]
        server.requests.append({"path": self.path, "headers": self.headers, "body": body})
        if move is HANG:
            server.closing.wait()
        elif isinstance(move, int):
            error = {"type": ERRORS.get(move, "api_error"), "message": "No."}
            self.send(move, json.dumps({"type": "error", "error": error}))
        else:
            name = f"id{len(server.requests)}"
            reply = REPLIES[self.path.partition("?")[0].rpartition("/")[2]](move, name)
            reply |= {"id": name, "model": body["model"]}
            if body.get("stream"):
                self.send(200, anthropic_events(reply), "text/event-stream")
            else:
                self.send(200, json.dumps(reply))

    def send(self, status, text, kind="application/json"):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def stand_in(*moves):
    """Each move is a text, a tool call, an HTTP status or HANG. The last one is repeated."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.moves, server.requests, server.closing = moves, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
