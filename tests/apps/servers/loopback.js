// Preloaded into a server: makes it listen on a free loopback port, which it prints first.
import http from "node:http";

const listen = http.Server.prototype.listen;
http.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log(`port ${this.address().port}`));
};
