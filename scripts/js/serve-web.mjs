// Serves target/web on localhost.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, extname } from "node:path";

export const folder = new URL("../../target/web/", import.meta.url);
/** @type {Record<string, string>} */
const types = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

const server = createServer((request, response) => {
  const name = basename(new URL(request.url ?? "/", "http://localhost").pathname) || "index.html";
  readFile(new URL(`./${name}`, folder)).then(
    (body) => response.writeHead(200, { "content-type": types[extname(name)] ?? "text/plain" }).end(body),
    () => response.writeHead(404).end(),
  );
});
await once(server.listen(0, "127.0.0.1"), "listening");
export const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/`;

console.log(`Open ${url}`);
