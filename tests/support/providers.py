"""A loopback server that implements each provider's streaming API, and the real SDK clients that read it."""

import base64
import json
import select
import ssl
import threading
from dataclasses import dataclass, field
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import provider_events as events

APIS = ["openai-chat", "openai-responses", "anthropic"]  # those that the agent frameworks are tested with
STREAMED_CALL_APIS = [*APIS, "vertex", "google-interactions", "bedrock"]
ALL_APIS = [*STREAMED_CALL_APIS, "google", "ollama"]
CUT_OFFS = ["length", "filter", "silent"]
FAILURES = ["error", "drop"]
TIMEOUT_SECONDS = 20  # for a gate, which only a failing test uses up
STALL = object()  # among a block's chunks: send nothing more until the client disconnects
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

SSE = "text/event-stream", events.encode_sse
# By the last segment of the request's path.
ROUTES = {
    "completions": (events.build_chat_events, *SSE),
    "responses": (events.build_responses_events, *SSE),
    "messages": (events.build_anthropic_events, *SSE),
    "gemini:streamGenerateContent": (events.build_google_events, *SSE),
    "vertex:streamGenerateContent": (partial(events.build_google_events, streams_arguments=True), *SSE),
    "interactions": (events.build_interactions_events, *SSE),
    "converse-stream": (events.build_bedrock_events, "application/vnd.amazon.eventstream", events.encode_aws_event),
    "chat": (events.build_ollama_events, "application/x-ndjson", events.encode_json_line),
}


@dataclass
class Block:
    """`chunks` holds text, and gates: threading events that the server waits for."""

    kind: str
    chunks: list
    id: str = ""
    name: str = ""


def text(*chunks):
    return Block("text", chunks)


def thinking(*chunks):
    return Block("thinking", chunks)


def call(*chunks, id="call_1", name="run_typescript"):
    return Block("call", chunks, id, name)


def code_call(*chunks, id="call_1", closed=True):
    escaped = [json.dumps(chunk)[1:-1] if isinstance(chunk, str) else chunk for chunk in chunks]
    return call('{"code": "', *escaped, *(['"}'] if closed else []), id=id)


def freeform_call(*chunks, id="call_1"):
    return Block("freeform", chunks, id, "run_typescript")


@dataclass
class Reply:
    blocks: tuple
    ending: str

    @property
    def has_calls(self):
        return any(block.id for block in self.blocks)

    def is_finished(self, block):
        return self.ending == "success" or block is not self.blocks[-1]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        provider = self.server.provider
        provider.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.close_connection = True
        reply = provider.replies.pop(0) if provider.replies else Reply((), "refused")
        if reply.ending == "refused":
            self.send_error(400, "No reply")
            return
        build_events, content_type, encode_event = ROUTES[self.path.partition("?")[0].rpartition("/")[2]]
        self.send_response(200)
        for header in {"content-type": content_type, "transfer-encoding": "chunked", "connection": "close"}.items():
            self.send_header(*header)
        self.end_headers()
        try:
            for number, event in enumerate(build_events(reply)):
                if event is STALL:
                    provider.stalled.set()
                    if select.select([self.connection], [], [], TIMEOUT_SECONDS)[0]:
                        provider.hung_up.set()
                    return
                if isinstance(event, dict):
                    self.send_chunk(encode_event(event, number))
                elif not event.wait(TIMEOUT_SECONDS):
                    provider.unopened_gates += 1
            if reply.ending != "drop":
                self.send_chunk(b"")
        except ConnectionError:
            provider.hung_up.set()

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *args):
        pass


@cache
def get_aws_session():
    """With explicit keys, so that botocore never looks for credentials."""
    import boto3

    return boto3.Session(aws_access_key_id="none", aws_secret_access_key="none", region_name="us-east-1")


@cache
def get_tls_context():
    """Shared, because loading the certificates for each client takes longer than a test."""
    return ssl.create_default_context()


def build_user_message(api, content):
    match api:
        case "google" | "vertex":
            return {"role": "user", "parts": [{"text": content}]}
        case "google-interactions":
            return {"type": "user_input", "content": [{"type": "text", "text": content}]}
    return {"role": "user", "content": [{"text": content}] if api == "bedrock" else content}


@dataclass
class Provider:
    replies: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    stalled: threading.Event = field(default_factory=threading.Event)
    hung_up: threading.Event = field(default_factory=threading.Event)
    unopened_gates: int = 0
    clients: list = field(default_factory=list)  # Google's client closes its connections when it is collected.

    def __enter__(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.provider = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.server.shutdown()
        self.server.server_close()
        assert not self.unopened_gates, "the reply had to end before the code acted"

    def reply(self, *blocks, ending="success"):
        self.replies.append(Reply(blocks, ending))

    def sent(self, index=-1):
        """The conversation in a request, as JSON text."""
        return json.dumps(self.get_conversation(index))

    def get_conversation(self, index=-1):
        request = self.requests[index]
        return request.get("messages") or request.get("contents") or request["input"]

    def tool_names(self, index=-1):
        return [tool.get("function", tool)["name"] for tool in self.requests[index].get("tools", [])]

    def environment(self):
        """Points every library's default client here."""
        urls = ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"]
        return dict.fromkeys(urls, self.url) | dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], "none")

    def client(self, api, *, blocking=False):
        """Each SDK is imported on first use, since that takes up to a second."""
        match api:
            case "anthropic":
                import anthropic

                client_type = anthropic.Anthropic if blocking else anthropic.AsyncAnthropic
            case "openai-chat" | "openai-responses":
                import openai

                client_type = openai.OpenAI if blocking else openai.AsyncOpenAI
            case "ollama":
                import ollama

                return (ollama.Client if blocking else ollama.AsyncClient)(host=self.url, verify=get_tls_context())
            case "bedrock":
                from botocore.config import Config

                config = Config(retries={"total_max_attempts": 1})
                return get_aws_session().client("bedrock-runtime", endpoint_url=self.url, config=config)
            case _:
                from google import genai

                tls = {"verify": get_tls_context(), "ssl": get_tls_context()}
                options = {"base_url": self.url, "client_args": tls, "async_client_args": tls}
                self.clients.append(genai.Client(vertexai=api == "vertex", api_key="none", http_options=options))
                return self.clients[-1] if blocking else self.clients[-1].aio
        return client_type(base_url=self.url, api_key="none", max_retries=0)

    def stream(self, api, *, blocking=False, managed=False, messages=None, tools=None):
        """Return what the SDK's call returns: not awaited, and not entered. boto3 is always blocking."""
        client = self.client(api, blocking=blocking)
        messages = list(messages or [build_user_message(api, "Go")])
        request = {"tools": tools} if tools else {}
        match api:
            case "ollama":
                return client.chat("m", messages, stream=True, **request)
            case "bedrock":
                return client.converse_stream(
                    modelId="m", messages=messages, **{"toolConfig": request} if tools else {}
                )
            case "google" | "vertex":
                model = "vertex" if api == "vertex" else "gemini"
                return client.models.generate_content_stream(model=model, contents=messages, config=request)
            case "google-interactions":
                return client.interactions.create(model="m", input=messages, stream=True, **request)
            case "openai-responses":
                resource, request = client.responses, request | {"input": messages}
            case _:
                resource = client.messages if api == "anthropic" else client.chat.completions
                request |= {"messages": messages, "max_tokens": 99}
        return resource.stream(model="m", **request) if managed else resource.create(model="m", stream=True, **request)
