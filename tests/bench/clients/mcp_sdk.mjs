// What mcp.cpp does, with MCP's official client on its defaults.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [name, written, calls, atOnce, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "bench", version: "1" });
await client.connect(new StdioClientTransport({ command, args }));
await client.listTools();

let text;
async function callOften() {
  for (let i = 0; i < calls / atOnce; ++i) {
    const { content } = await client.callTool({ name, arguments: JSON.parse(written) });
    text = content[0].text;
  }
}

let used;
for (let pass = 0; pass < 2; ++pass) {
  const start = process.cpuUsage();
  await Promise.all(Array.from({ length: Number(atOnce) }, callOften));
  used = process.cpuUsage(start);
}
console.log((used.user + used.system) / calls, Buffer.byteLength(text));
await client.close();
