// Prints the median milliseconds that three.js takes to read and parse a glTF: load-three.mjs FILE RUNS
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { FileLoader } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const [path, runs] = process.argv.slice(2);

/**
 * @param {string} file
 * @returns {Promise<ArrayBuffer>}
 */
async function read(file) {
  return new Uint8Array(await readFile(file)).buffer;
}

// Node cannot fetch files, and reading them directly is the faster way anyhow.
/**
 * @param {string} url
 * @param {(data: ArrayBuffer) => void} [onLoad]
 * @param {unknown} [_onProgress]
 * @param {(cause: unknown) => void} [onError]
 */
FileLoader.prototype.load = (url, onLoad, _onProgress, onError) => {
  read(join(dirname(path), decodeURIComponent(url))).then(onLoad, onError);
};

/** @type {number[]} */
const times = [];
for (let run = 0; run < Number(runs); run++) {
  const start = performance.now();
  const gltf = await new GLTFLoader().parseAsync(await read(path), "");
  times.push(performance.now() - start);
  if (gltf.animations.length === 0) throw new Error(`${path} gave no animation`);
}
console.log(times.sort((a, b) => a - b)[times.length >> 1]);
