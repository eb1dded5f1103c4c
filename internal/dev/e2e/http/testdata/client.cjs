// Drives an endpoint with an official TypeScript client: node client.cjs PACKAGE URL TOKEN
const assert = require("node:assert");

const [name, url, token] = process.argv.slice(2);
const old = name === "sdk";
const { Client, StreamableHTTPClientTransport } = old
  ? { ...require("@modelcontextprotocol/sdk/client/index.js"), ...require("@modelcontextprotocol/sdk/client/streamableHttp.js") }
  : require("@modelcontextprotocol/client");

async function main() {
  const client = new Client({ name, version: "1" }, { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } });
  let questions = 0;
  client.setRequestHandler(old ? require("@modelcontextprotocol/sdk/types.js").ElicitRequestSchema : "elicitation/create", () => ({
    action: "accept",
    content: { approve: ++questions === 1 },
  }));
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } });
  await client.connect(transport);
  await client.listTools();

  async function run(code, options = {}) {
    const call = { name: "python_exec", arguments: { code, timeout: 180 } };
    options.timeout = 180_000;
    return (await (old ? client.callTool(call, undefined, options) : client.callTool(call, options))).structuredContent;
  }

  await run("import os, time; kept = 7");
  const stop = new AbortController();
  await assert.rejects(run("print('begun', flush=True); time.sleep(999)", { signal: stop.signal, onprogress: () => stop.abort() }));
  const next = await run("kept");
  assert.equal(next.result, 7);
  assert.equal(next.earlier[0].error.type, "KeyboardInterrupt");

  const approved = await run("open('asked.txt', 'w').close(); os.remove('asked.txt')");
  assert.equal(questions, 1);
  assert.equal(approved.status, "completed", JSON.stringify(approved));

  console.log(transport.protocolVersion);
  await client.close();
}

main();
