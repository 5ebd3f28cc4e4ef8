// The module with conformance, the benchmark and the reader of packs. Most visitors never need it.
import type * as Tools from "../wasm/page.js";
import url from "../wasm/page_bg.wasm?url";

export async function loadTools(): Promise<typeof Tools> {
  const tools = await import("../wasm/page.js");
  await tools.default({ module_or_path: url });
  return tools;
}
