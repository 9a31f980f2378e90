// A shop on MCP's official SDK that takes only the protocol of 2026-07-28. It serves stdio, or HTTP
// if PORT is set.
import http from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import * as mcp from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const reply = (text) => ({ content: [{ type: "text", text }] });
const onlyModern = { legacy: "reject" };
let isSignedIn = false;
let web;

function offerOrders(shop) {
  shop.registerTool("orders", {}, () => reply("2 orders"));
}

function makeShop() {
  const shop = new mcp.McpServer({ name: "shop", version: "1" });
  const destination = z.object({ town: z.string().meta({ "x-mcp-header": "Town" }) });
  shop.registerTool("ship", { inputSchema: destination }, ({ town }, { mcpReq }) => {
    const form = mcp.acceptedContent(mcpReq.inputResponses, "street");
    if (form) return reply(`${mcpReq.requestState()} goes to ${form.street}, ${town}`);
    const requestedSchema = { type: "object", properties: { street: { type: "string" } } };
    const street = mcp.inputRequired.elicit({ message: "Which street?", requestedSchema });
    return mcp.inputRequired({ inputRequests: { street }, requestState: "Parcel 7" });
  });
  shop.registerTool("sign_in", {}, () => {
    isSignedIn = true;
    if (web) web.notify.toolsChanged();
    else offerOrders(shop);
    return reply("welcome");
  });
  if (isSignedIn) offerOrders(shop);
  return shop;
}

if (process.env.PORT) {
  web = mcp.createMcpHandler(makeShop, onlyModern);
  http.createServer(toNodeHandler(web)).listen(Number(process.env.PORT), "127.0.0.1");
} else {
  serveStdio(makeShop, onlyModern);
}
