// Runs a Rust program that was built for wasm32-unknown-unknown and imports nothing. A panic traps, and so throws here.

import { readFile } from "node:fs/promises";

const { instance } = await WebAssembly.instantiate(await readFile(process.argv[2]));
const main = /** @type {(count: number, argumentsAt: number) => number} */ (instance.exports.main);
process.exitCode = main(0, 0);
