"""Uses a build of the command that has the toy dialect. usage: check.py COCHAT"""

import json
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer


class Toy(BaseHTTPRequestHandler):
    """Answers with what it was sent."""

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        words = [self.path, self.headers["toy-key"], json.dumps(body)]
        events = [{"type": "toy.word", "word": word + " "} for word in words]
        self.send_response(200)
        self.end_headers()
        for event in [*events, {"type": "toy.end"}]:
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object, **__: object) -> None:
        pass


def main(cochat: str) -> None:
    server = HTTPServer(("127.0.0.1", 0), Toy)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    env = {"TOY_BASE_URL": f"http://127.0.0.1:{server.server_port}", "TOY_API_KEY": "key"}
    env |= {"OPENAI_API_KEY": "not for the toy", "COCHAT_API": "toy"}

    def ask(*flags: str) -> str:
        words = [cochat, "ask", "--model", "a/b", *flags, "Hi"]
        done = subprocess.run(words, env=env, input="", capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()

    said = ask("--seed", "6")
    assert said == '/a%2Fb:say?as=events key {"dice": 6, "lines": ["Hi"]}', said
    said = ask("--no-stream")
    assert said == '/a%2Fb:say key {"lines": ["Hi"]}', said
    said = ask("--api", "other")
    assert "gemini or toy" in said, said

    words = [cochat, "relay", "--quiet", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(words, env=env, stdout=subprocess.PIPE, text=True) as relay:
        assert relay.stdout
        url = relay.stdout.readline().split()[-1] + "/messages"
        post = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "metadata": {}}
        try:
            said = json.load(post(url, json.dumps(request).encode()))["content"][0]["text"]
            assert said == '/m:say?as=events key {"lines": ["Hi"]} ', said
            post(url, json.dumps(request | {"top_k": 5}).encode())
            raise AssertionError("a member that the dialect lacks was not refused")
        except urllib.error.HTTPError as refusal:
            said = json.load(refusal)["error"]["message"]
            assert '"toy" cannot express "top_k"' in said, said
        finally:
            relay.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
