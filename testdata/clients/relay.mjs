// Makes each request on standard input through an official TypeScript client, and prints what the
// client returned or threw. The tests can so run one scenario on every client.
//
//   node relay.mjs sdk|client|client-auto CLIENT_NAME SERVER [ARGUMENT…]
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(`${process.env.TEST_NODE_MODULES}/`);
const [library, name, command, ...args] = process.argv.slice(2);
const older = library === "sdk";
const { Client } = require(older ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StdioClientTransport } = require(older ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio");

const print = (message) => console.log(JSON.stringify(message));
const client = new Client({ name, version: "1" }, library === "client-auto" ? { versionNegotiation: { mode: "auto" } } : {});
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
client.onerror = (error) => {
  // These libraries take a reply at once and a notification a tick later, so progress that is read together with
  // its call's reply looks late to them although it was written first.
  if (!String(error).includes("progress notification for an unknown token")) print({ method: "complaint", params: String(error) });
};

const methods = {
  revision: () => client.getNegotiatedProtocolVersion(),
  "tools/list": () => client.listTools(),
  "resources/read": (params) => client.readResource(params),
  "tools/call": ({ giveUpAfter = 170, progress, ...params }) => {
    const onprogress = progress && (({ message }) => print({ method: "progress", params: message }));
    const options = { timeout: giveUpAfter * 1000, onprogress };
    return older ? client.callTool(params, undefined, options) : client.callTool(params, options);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  try {
    print({ id, result: await methods[method](params) });
  } catch (error) {
    print({ id, error: { message: String(error) } });
  }
}
await client.close();
