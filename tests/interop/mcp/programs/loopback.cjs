// For `node --require`. MCP's servers and conformance suite listen on every interface, and this
// holds them to 127.0.0.1. A host name would make Node bind later, while the suite reads its port
// at once, so each server gets a socket that is bound already.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (where, ...rest) {
  const port = Number(where?.port ?? where);
  const socket = net._createServerHandle("127.0.0.1", port, 4);
  if (typeof socket === "number") throw new Error(`cannot bind 127.0.0.1:${port}: ${socket}`);
  return listen.call(this, socket, ...rest.filter((each) => typeof each === "function"));
};
