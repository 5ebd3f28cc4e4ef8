// Writes the built-in mannequin as a glTF, for the page and the tests to load as they would any model.
import { readFileSync, writeFileSync } from "node:fs";

import { initSync, mannequin_as_glb } from "../page/wasm/page.js";

const folder = new URL("../page/wasm/", import.meta.url);
initSync({ module: readFileSync(new URL("page_bg.wasm", folder)) });
writeFileSync(new URL("mannequin.glb", folder), mannequin_as_glb());
