// Preloaded into a server: makes it listen on loopback, on PORT or a free port, which it prints.
import http from "node:http";

const listen = http.Server.prototype.listen;
http.Server.prototype.listen = function () {
  return listen.call(this, Number(process.env.PORT ?? 0), "127.0.0.1", () =>
    console.log(`port ${this.address().port}`),
  );
};
