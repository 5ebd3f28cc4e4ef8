// Conformance and the benchmark, with their report.
import type { Report } from "../wasm/page.js";
import { breathe, describe, find, say } from "./dom.js";
import { loadTools } from "./tools.js";

type Tell = (share: number, next: string) => Promise<void>;

const verdict = find("#verdict", HTMLElement);
const report = find("#report", HTMLElement);
const copy = find("#copy", HTMLButtonElement);
const progress = find("progress", HTMLProgressElement);

/** `whileBusy` runs some work while the crowd and the controls rest. */
export async function connectChecks(whileBusy: (work: () => Promise<void>) => Promise<void>): Promise<void> {
  const adapter = await (navigator.gpu as GPU | undefined)?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    const advice = isSecureContext ? "this browser does not offer" : "a browser offers only over HTTPS or on localhost";
    say(verdict, "failed", `These test WebGPU, which ${advice}.`);
    find("#buttons", HTMLFieldSetElement).style.display = "none";
    return;
  }
  // Browsers seldom tell wgpu an adapter's name.
  const { vendor, architecture, description } = adapter.info;
  const platform = `Adapter: ${vendor} ${architecture} ${description}\n${navigator.userAgent}`;

  // A query such as ?layers,visible picks cases, for an adapter too slow to wait for. Links often carry others.
  const cases = location.search.split(/[?,&]/).filter((name) => name !== "" && !name.includes("="));
  find("#conform", HTMLButtonElement).onclick = () => whileBusy(() => run(platform, async (tell) => (await loadTools()).conform(cases, tell)));
  find("#benchmark", HTMLButtonElement).onclick = () => whileBusy(() => run(platform, async (tell) => (await loadTools()).benchmark(tell)));
  copy.onclick = copyReport;
}

async function run(platform: string, check: (tell: Tell) => Promise<Report>): Promise<void> {
  copy.hidden = true;
  progress.hidden = false;
  progress.value = 0;
  report.textContent = "";
  say(verdict, "busy", "Starting…");
  try {
    const result = await check((share, next) => {
      progress.value = share;
      say(verdict, "busy", `Running: ${next}…`);
      return breathe();
    });
    say(verdict, result.passed ? "passed" : "failed", result.verdict);
    report.textContent = `${result.detail}\n${platform}`;
    result.free();
  } catch (error) {
    say(verdict, "failed", `It could not finish: ${describe(error)}`);
    report.textContent = platform;
  }
  progress.hidden = true;
  copy.hidden = false;
  copy.textContent = "Copy the report";
}

async function copyReport(): Promise<void> {
  try {
    await navigator.clipboard.writeText(`${verdict.textContent}\n${report.textContent}\n`);
    copy.textContent = "Copied";
  } catch {
    getSelection()?.setBaseAndExtent(verdict, 0, report, report.childNodes.length);
    copy.textContent = "Selected: now copy it by hand";
  }
}
