"""The ways in which providers stream an answer, written after their documented events."""

import random
from collections.abc import Callable
from dataclasses import replace

from answers import COUNT, CREATED, SERIAL, TOKENS, TOTAL, Json, Piece, Shape, sse

Envelope = Callable[[list[Json], Piece], Json]
Part = Callable[[Piece], Json]
ROLE: Json = {"role": "assistant", "content": "", "refusal": None}
FUNCTION = {"name": "write_file", "arguments": ""}
CALL: Json = {
    "role": "assistant",
    "content": None,
    "tool_calls": [
        {"index": 0, "id": f"call_h3Zr{SERIAL}", "type": "function", "function": FUNCTION}
    ],
}


def openai(choices: list[Json], piece: Piece) -> Json:
    return {
        "id": f"chatcmpl-D2pW7nRk4XcJ9sLb6TfY3v{SERIAL}",
        "object": "chat.completion.chunk",
        "created": CREATED,
        "model": "gpt-4o-mini-2024-07-18",
        "service_tier": "default",
        "system_fingerprint": "fp_83c1d07b2a",
        "choices": choices,
        "usage": None,
        "obfuscation": piece.letters(16),
    }


def vllm(choices: list[Json], _: Piece) -> Json:
    return {
        "id": f"chatcmpl-5be1c7a09d3f4e62b8a47c10f{SERIAL}",
        "object": "chat.completion.chunk",
        "created": CREATED,
        "model": "Qwen/Qwen3-8B",
        "choices": [{"token_ids": None} | choice for choice in choices],
    }


def llama(choices: list[Json], _: Piece) -> Json:
    members = ("finish_reason", "index", "delta")
    return {
        "choices": [{name: choice[name] for name in members} for choice in choices],
        "created": CREATED,
        "id": f"chatcmpl-Tn5Kq2WzB8xLc4VhR7mYd1PfJ{SERIAL}",
        "model": "Qwen3-8B-Q4_K_M.gguf",
        "system_fingerprint": "b9222-3c585b3",
        "object": "chat.completion.chunk",
    }


def chat(
    label: str,
    envelope: Envelope = openai,
    delta: Part = lambda piece: {"content": piece.text},
    in_choice: Part = lambda _: {},
    at_top: Part = lambda _: {},
    opening: Json = ROLE,
) -> Shape:
    """Chat completions, in which each event with text has `in_choice` and `at_top` besides."""
    blank = Piece("", 0, random.Random(3))

    def choice(said: Json, finish: str | None = None) -> Json:
        return {"index": 0, "delta": said, "logprobs": None, "finish_reason": finish}

    def event(piece: Piece) -> str:
        return sse(envelope([choice(delta(piece)) | in_choice(piece)], piece) | at_top(piece))

    finish = choice({}, "tool_calls" if opening is CALL else "stop")
    usage = {"prompt_tokens": 9, "completion_tokens": COUNT, "total_tokens": TOTAL}
    closing = [sse(envelope([finish], blank)), sse(envelope([], blank) | {"usage": usage})]
    return Shape(
        label, [sse(envelope([choice(opening)], blank))], event, [*closing, "data: [DONE]\n\n"]
    )


def reasoning(piece: Piece) -> Json:
    return {"content": None, "reasoning_content": piece.text}


def arguments(piece: Piece) -> Json:
    return {"tool_calls": [{"index": 0, "function": {"arguments": piece.text}}]}


def mirrored(piece: Piece) -> Json:
    detail = {"type": "reasoning.text", "text": piece.text, "format": "unknown", "index": 0}
    return {
        "role": "assistant",
        "content": "",
        "reasoning": piece.text,
        "reasoning_details": [detail],
    }


def thinking_part(piece: Piece) -> Json:
    return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": piece.text}]}]}


def filter_results(_: Piece) -> Json:
    verdict = {"filtered": False, "severity": "safe"}
    return {
        "content_filter_results": dict.fromkeys(
            ("hate", "self_harm", "sexual", "violence"), verdict
        )
    }


def token_ids(piece: Piece) -> Json:
    return {"text": piece.text, "token_ids": [piece.dice.randrange(128_000)]}


def logprobs(alternatives: int) -> Part:
    def token(text: str, piece: Piece) -> Json:
        logprob = round(-piece.dice.expovariate(1), 8)
        return {"token": text, "logprob": logprob, "bytes": list(text.encode())}

    def part(piece: Piece) -> Json:
        top = [token(text, piece) for text in piece.dice.choices(TOKENS, k=alternatives)]
        chosen = token(piece.text, piece) | {"top_logprobs": top}
        return {"logprobs": {"content": [chosen], "refusal": None}}

    return part


def running_usage(piece: Piece) -> Json:
    counts = {
        "prompt_tokens": 9,
        "completion_tokens": piece.number,
        "total_tokens": 9 + piece.number,
    }
    return {"usage": counts | {"completion_tokens_details": {"reasoning_tokens": piece.number}}}


def new_id(piece: Piece) -> Json:
    return {
        "id": f"chatcmpl-{piece.dice.randbytes(16).hex()}",
        "created": 1756315657 + piece.number // 30,
    }


def timings(piece: Piece) -> Json:
    def speed(name: str, tokens: int, ms: float) -> Json:
        figures = {
            "n": tokens,
            "ms": ms,
            "per_token_ms": ms / tokens,
            "per_second": 1000 * tokens / ms,
        }
        return {f"{name}_{figure}": value for figure, value in figures.items()}

    elapsed_ms = round(piece.number * piece.dice.uniform(8, 9), 3)
    return {
        "timings": {"cache_n": 0}
        | speed("prompt", 9, 41.873)
        | speed("predicted", piece.number, elapsed_ms)
    }


def irregular(shape: Shape, label: str) -> Shape:
    """`shape` with a new member at the end of each event, so that no two are alike."""

    def event(piece: Piece) -> str:
        start, _, end = shape.event(piece).rpartition("}")
        return f'{start},"x{piece.number}":true}}{end}'

    return replace(shape, label=label, event=event)


def responses(label: str, item: Json, subject: str, members: Json) -> Shape:
    """Responses, less the copies of the whole text that its last events have."""
    item = item | {"id": f"it_0ca0ba552749d18c0069414e6a4bd08197b70d83e91{SERIAL}"}
    response: Json = {
        "id": f"resp_{SERIAL}",
        "created_at": CREATED,
        "model": "gpt-5.2",
        "output": [],
    }
    usage = {"input_tokens": 9, "output_tokens": COUNT, "total_tokens": TOTAL}

    def event(piece: Piece) -> str:
        place: Json = {
            "sequence_number": piece.number + 1,
            "item_id": item["id"],
            "output_index": 0,
        }
        said: Json = {"delta": piece.text, "obfuscation": piece.letters(16)}
        return sse({"type": f"response.{subject}.delta"} | place | members | said)

    def about_item(step: str) -> str:
        return sse({"type": f"response.output_item.{step}", "output_index": 0, "item": item})

    end = sse({"type": "response.completed", "response": response | {"usage": usage}})
    opening = [sse({"type": "response.created", "response": response}), about_item("added")]
    return Shape(label, opening, event, [about_item("done"), end])


def messages(label: str, block: Json, kind: str, member: str) -> Shape:
    message = {"id": f"msg_{SERIAL}", "model": "claude-sonnet-5", "usage": {"input_tokens": 9}}

    def event(piece: Piece) -> str:
        delta = {"type": f"{kind}_delta", member: piece.text}
        return sse(
            {"type": "content_block_delta", "index": 0, "delta": delta}, piece.dice.randrange(16)
        )

    opening: list[Json] = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
    ]
    closing: list[Json] = [
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": COUNT},
        },
        {"type": "message_stop"},
    ]
    return Shape(label, list(map(sse, opening)), event, list(map(sse, closing)))


def gemini(label: str, part: Part, on_vertex: bool = False, always_stops: bool = False) -> Shape:
    """The Gemini API has the running usage in each event. Vertex has it only in the last."""

    def reply(said: Json, tokens: int | None, finish: Json) -> str:
        usage: Json = {"trafficType": "ON_DEMAND"} if on_vertex else {"serviceTier": "standard"}
        if tokens is not None:
            usage |= {
                "promptTokenCount": 9,
                "candidatesTokenCount": tokens,
                "totalTokenCount": tokens + 114,
                "promptTokensDetails": [{"modality": "TEXT", "tokenCount": 9}],
                "thoughtsTokenCount": 105,
            }
        place: Json = {} if on_vertex else {"index": 0}
        time: Json = {"createTime": f"2026-05-19T14:59:42.{SERIAL}Z"} if on_vertex else {}
        candidate = {"content": {"parts": [said], "role": "model"}} | finish | place
        whole: Json = {"candidates": [candidate], "usageMetadata": usage}
        whole |= {
            "modelVersion": "gemini-3.5-flash",
            **time,
            "responseId": f"IiYaau_fNqqajr{SERIAL}",
        }
        return sse(whole).replace("\n", "\r\n")

    def event(piece: Piece) -> str:
        return reply(part(piece), None if on_vertex else piece.number, stop if always_stops else {})

    stop: Json = {"finishReason": "STOP"}
    end = reply({"text": "", "thoughtSignature": "Et8D" * 160}, 4096, stop)
    if part is not partial_argument:
        return Shape(label, [reply({"text": ""}, None, {})], event, [end])
    start = reply({"functionCall": {"name": "write_file", "willContinue": True}}, None, {})
    return Shape(
        label, [start], event, [reply({"functionCall": {}}, None, {}), end], argument="code"
    )


def text_part(piece: Piece) -> Json:
    return {"text": piece.text}


def partial_argument(piece: Piece) -> Json:
    argument = {"jsonPath": "$.code", "stringValue": piece.text, "willContinue": True}
    return {"functionCall": {"partialArgs": [argument], "willContinue": True}}


CHAT = {
    "openai": chat("OpenAI's text"),
    "reasoning": chat("Reasoning", delta=reasoning),
    "tool": chat("Tool arguments", delta=arguments, opening=CALL),
    "vllm": chat("vLLM's text", vllm),
    "llama": chat("llama.cpp's text", llama),
    "azure": chat("Azure's filter results", in_choice=filter_results),
    "mirrored": chat("OpenRouter's reasoning", vllm, mirrored),
    "parts": chat(
        "Mistral's thinking parts and padding",
        vllm,
        thinking_part,
        at_top=lambda piece: {"p": piece.letters(36)},
    ),
    "token_ids": chat("Token ids", vllm, in_choice=token_ids),
    "usage": chat("Usage in each event", vllm, at_top=running_usage),
    "logprobs": chat("Log probabilities", in_choice=logprobs(0)),
    "top5": chat("The same with five alternatives", in_choice=logprobs(5)),
    "new_id": chat("A new id in each event", vllm, at_top=new_id),
    "timings": chat("llama.cpp's timings", llama, at_top=timings),
}
TURNS = {
    "responses_text": responses(
        "Responses: text", {"type": "message"}, "output_text", {"content_index": 0, "logprobs": []}
    ),
    "responses_reasoning": responses(
        "Responses: reasoning",
        {"type": "reasoning"},
        "reasoning_summary_text",
        {"summary_index": 0},
    ),
    "responses_tool": responses(
        "Responses: arguments",
        {"type": "function_call", "call_id": "c", **FUNCTION},
        "function_call_arguments",
        {},
    ),
    "messages_text": messages("Messages: text", {"type": "text"}, "text", "text"),
    "messages_thinking": messages(
        "Messages: thinking", {"type": "thinking"}, "thinking", "thinking"
    ),
    "messages_tool": messages(
        "Messages: arguments",
        {"type": "tool_use", "id": "c", "name": "write_file"},
        "input_json",
        "partial_json",
    ),
    "gemini_text": gemini("Gemini: text", text_part),
    "gemini_thought": gemini(
        "Gemini: thoughts", lambda piece: text_part(piece) | {"thought": True}
    ),
    "gemini_vertex": gemini("Gemini on Vertex: text", text_part, on_vertex=True),
    "gemini_tool": gemini("Gemini on Vertex: arguments", partial_argument, on_vertex=True),
    "gemini_stops": gemini("Gemini with STOP in each event", text_part, always_stops=True),
}
IRREGULAR = {
    "irregular": irregular(CHAT["vllm"], "A new member in each event"),
    "irregular_delta": chat(
        "The same in each delta", vllm, lambda piece: {"content": piece.text, f"x{piece.number}": 1}
    ),
    "responses_irregular": irregular(TURNS["responses_text"], "The same in Responses"),
    "messages_irregular": irregular(TURNS["messages_text"], "The same in Messages"),
    "gemini_irregular": irregular(TURNS["gemini_text"], "The same in Gemini"),
}
LARGE = {f"mib{size}": replace(CHAT["openai"], event_mib=size) for size in (3, 30)}
SHAPES = CHAT | TURNS | IRREGULAR | LARGE
