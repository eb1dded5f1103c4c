// A chat window, as far as an MCP App can tell: the official bridge, and a frame for each call. It runs in the browser.
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.mountApp = async (address, input, result) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts allow-same-origin";
  frame.style = "width: 700px; height: 150px; border: 0";
  const capabilities = { serverResources: {}, downloadFile: {} };
  const bridge = new AppBridge(null, { name: "test", version: "1" }, capabilities, { hostContext: { theme: "dark" } });
  bridge.onreadresource = (params) => window.readResource(params);
  bridge.ondownloadfile = async ({ contents }) => {
    window.downloaded = contents[0].resource;
    return {};
  };
  bridge.onsizechange = ({ height }) => {
    frame.style.height = `${height}px`;
  };
  const initialized = new Promise((resolve) => {
    bridge.oninitialized = resolve;
  });
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.src = address;
  await initialized;
  await bridge.sendToolInput({ arguments: input });
  if (result) await bridge.sendToolResult(result);
};
