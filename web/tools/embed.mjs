// Replaces each NAME_bg.wasm with a module NAME-bytes.js, which exports it as LZMA in base 64. That is a quarter less to download than
// a server's gzip would make of the file, which is what keeps the entry point small.
import { readFileSync, rmSync, writeFileSync } from "node:fs";

import { compress } from "lzma1";

for (const path of process.argv.slice(2)) {
  const stem = path.replace(/_bg\.wasm$/, "-bytes");
  writeFileSync(`${stem}.js`, `export default "${Buffer.from(compress(readFileSync(path), 7)).toString("base64")}";\n`);
  writeFileSync(`${stem}.d.ts`, "declare const bytes: string;\nexport default bytes;\n");
  rmSync(path);
}
