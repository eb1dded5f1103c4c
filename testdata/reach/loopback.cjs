// Preloaded into a server that would listen on every interface: it gets a free port on loopback, which is printed.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => process.stdout.write(`port ${this.address().port}\n`));
};
