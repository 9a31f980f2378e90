// The official Node SDK. usage: node_sdk.mjs URL MODEL STREAMS [CALLS], with the SDK in NODE_PATH
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { crc32 } from "node:zlib";

const { OpenAI } = createRequire(import.meta.url)("openai");
const [baseURL, model, streams, calls = "1"] = process.argv.slice(2);
if (!baseURL?.startsWith("http://127.0.0.1:")) throw new Error("the URL must be on 127.0.0.1");
const client = new OpenAI({ baseURL, apiKey: "bench-key", maxRetries: 0 });
let pieces = 0;
let bytes = 0;
let checksum = 0;

async function chat() {
  for (let call = 0; call < Number(calls); call++) {
    const stream = await client.chat.completions.create({
      model,
      messages: [{ role: "user", content: "hi" }],
      stream: true,
      stream_options: { include_usage: true },
    });
    let text = "";
    for await (const chunk of stream) {
      for (const { delta } of chunk.choices) {
        const piece =
          delta.content || delta.reasoning_content || delta.tool_calls?.[0].function.arguments;
        if (!piece) continue;
        pieces++;
        text += piece;
      }
    }
    const encoded = Buffer.from(text);
    bytes += encoded.length;
    checksum += crc32(encoded);
  }
}

await Promise.all(Array.from({ length: Number(streams) }, chat));
const peak = readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s*(\d+)/)[1];
console.log(`pieces=${pieces} bytes=${bytes} checksum=${checksum} peak_kib=${peak}`);
