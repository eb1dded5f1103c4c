#!/usr/bin/env node
// Runs the amkernel binary from this platform's package, and passes signals and the exit status through.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

function fail(message) {
  console.error(`amkernel: ${message}`);
  process.exit(1);
}

const name = `amkernel-${process.platform}-${process.arch}`;
if (!(name in require("./package.json").optionalDependencies)) {
  fail(`there is no build for ${process.platform} on ${process.arch}.`);
}
let binary;
try {
  binary = require.resolve(`${name}/amkernel${process.platform === "win32" ? ".exe" : ""}`);
} catch {
  fail(`the package ${name} is missing. Install amkernel again, without --omit=optional or --no-optional.`);
}

// Windows gives a console's signals to both processes, and kill() there would end the server without its clean-up.
const signals = process.platform === "win32" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
for (const signal of signals) {
  process.on(signal, () => process.platform === "win32" || child.kill(signal));
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start ${binary}: ${error.message}`));
child.on("exit", (status, signal) => {
  process.exitCode = status ?? 128 + constants.signals[signal];
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
