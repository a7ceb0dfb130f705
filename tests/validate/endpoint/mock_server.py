"""An OpenAI-compatible server on loopback, which streams completions as vLLM does."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        server.headers_seen.append(self.headers)
        if self.path == "/v1/models":
            self.answer(*server.models_answer)
        elif self.path == "/metrics" and server.has_metrics:
            self.answer(200, server.metrics())
        else:
            self.answer(404, {})

    def do_POST(self):
        server = self.server
        server.headers_seen.append(self.headers)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(body)
            number = len(server.bodies)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        with suppress(ConnectionError):
            server.complete(self, body, number)

    def answer(self, status, body, headers=()):
        text = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in [("Content-Length", len(text)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def begin_stream(self):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def send_text(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text), text.encode()))

    def send_event(self, data):
        self.send_text(f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n")

    def log_message(self, *arguments):
        pass


def token_chunk(finish_reason=None):
    return {"choices": [{"index": 0, "text": "a", "finish_reason": finish_reason}], "usage": None}


class MockServer(ThreadingHTTPServer):
    """Tests replace `complete` to plant a fault."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.models_answer = (
            200,
            {"data": [{"id": "chat", "root": "/models/qwen3-8b/", "max_model_len": 2000, "parent": None}]},
        )
        self.has_metrics = True
        self.first_token_s = self.later_token_s = 0
        self.chunk_tokens = 1
        self.headers_seen = []
        self.bodies = []
        self.generated_tokens = self.prompt_tokens = 12345
        self.in_flight = self.most_in_flight = 0
        self.complete = self.stream
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # a client that leaves resets its connections

    def metrics(self):
        return (
            "# TYPE vllm:generation_tokens_total counter\n"
            f'vllm:generation_tokens_total{{engine="0",model_name="a b"}} {self.generated_tokens - 5:e}\n'
            'vllm:generation_tokens_total{engine="1",model_name="a b"} 5.0\n'
            f'vllm:prompt_tokens_total{{engine="0",model_name="a b"}} {self.prompt_tokens}\n'
            'vllm:cache_config_info{block_size="16",kv_cache_size_tokens="400000",num_gpu_blocks="25000"} 1.0\n'
        )

    def stream(self, handler, body, number):
        prompt, tokens = body["prompt"], body["max_tokens"]
        start = time.monotonic()
        handler.begin_stream()
        handler.send_text(": ping\n\n")
        for sent in sorted({*range(1, tokens, self.chunk_tokens), tokens}):
            time.sleep(max(0, start + self.first_token_s + (sent - 1) * self.later_token_s - time.monotonic()))
            handler.send_event(token_chunk("length" if sent == tokens else None))
        prompt_tokens = len(prompt.split()) + 1 if isinstance(prompt, str) else len(prompt)
        with self.lock:
            self.prompt_tokens += prompt_tokens
            self.generated_tokens += tokens
            self.in_flight -= 1
        handler.send_event({"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": tokens}})
        handler.send_event("[DONE]")
        handler.send_text("")
