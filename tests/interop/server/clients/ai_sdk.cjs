// The AI SDK with its OpenAI provider, and streamText().
// usage: node ai_sdk.cjs BASE_URL chat|responses < JOBS

const { createOpenAI } = require("@ai-sdk/openai");
const { embedMany, jsonSchema, streamText } = require("ai");
const { baseURL, dialect, apiKey, runJobs } = require("./jobs.cjs");

globalThis.AI_SDK_LOG_WARNINGS = false;
const openai = createOpenAI({ baseURL, apiKey });
const settings = { maxRetries: 0, experimental_telemetry: { isEnabled: false } };

async function* converse({ prompt, turns, tool }) {
  const messages = [{ role: "user", content: prompt }];
  const tools = tool && {
    [tool.name]: { inputSchema: jsonSchema(tool.parameters), execute: async () => "rain" },
  };
  for (const { model, max_tokens, tool_choice } of turns) {
    const result = streamText({
      ...settings,
      model: dialect === "chat" ? openai.chat(model) : openai(model),
      messages,
      maxOutputTokens: max_tokens,
      tools,
      toolChoice: tool_choice,
      onError() {},
    });
    let streamed = "";
    for await (const part of result.fullStream) {
      if (part.type === "error") throw part.error;
      if (part.type === "text-delta") streamed += part.text;
    }
    const usage = await result.usage;
    yield {
      streamed,
      text: await result.text,
      calls: (await result.toolCalls).map((call) => [call.toolName, call.input]),
      is_cut: (await result.finishReason) === "length",
      tokens: [usage.inputTokens, usage.outputTokens],
    };
    messages.push(...(await result.response).messages);
  }
}

async function embed({ model, texts }) {
  const result = await embedMany({ ...settings, model: openai.embedding(model), values: texts });
  return result.embeddings;
}

runJobs({ converse, embed });
