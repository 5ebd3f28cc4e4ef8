// The page's controls. Whatever comes from a file is shown through textContent, and so stays text.
import start, { Files, Scene, benchmark, conform } from "./throng_web.js";

const LONGEST_STEP_MS = 250;
const TIMINGS_EVERY_MS = 500;
const RADIANS_A_PIXEL = 0.005;
const ZOOM_A_PIXEL = 1.002;
const PIXELS_A_LINE = 30;
const MOST_WARNINGS = 20;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

const canvas = find("canvas", HTMLCanvasElement);
const count = find("#count", HTMLSelectElement);
const message = find("#message", HTMLElement);
const verdict = find("#verdict", HTMLElement);
const report = find("#report", HTMLElement);
const copy = find("#copy", HTMLButtonElement);
const progress = find("progress", HTMLProgressElement);
const sceneControls = find("#scene", HTMLFieldSetElement);
const checkControls = find("#checks", HTMLFieldSetElement);

/**
 * @param {HTMLElement} element
 * @param {"busy" | "passed" | "failed"} state
 * @param {string} text
 */
function say(element, state, text) {
  element.textContent = text;
  element.dataset.state = state;
}

/** @param {unknown} error */
function describe(error) {
  if (error instanceof WebAssembly.RuntimeError) return "it ran out of memory or met a fault; please reload the page";
  return error instanceof Error ? error.message : String(error);
}

let hasStopped = false;
/** The adapter and the browser, for reports. Browsers seldom tell wgpu an adapter's name. */
let platform = navigator.userAgent;

/** @param {boolean} isBusy */
function setBusy(isBusy) {
  sceneControls.disabled = checkControls.disabled = isBusy || hasStopped;
}

/** Lets the browser show what has changed before a long piece of work. */
const breathe = () => new Promise((resolve) => setTimeout(resolve));

/**
 * Draws for ever, except while the page is busy. At most two frames wait for the GPU, however slow it is.
 * @param {Scene} scene
 */
async function animate(scene) {
  let before = performance.now();
  let shownAt = -Infinity;
  let earlier = Promise.resolve();
  for (;;) {
    await new Promise(requestAnimationFrame);
    const now = performance.now();
    const step = now - before;
    before = now;
    if (sceneControls.disabled) continue;

    const timings = scene.frame(Math.min(step, LONGEST_STEP_MS) / 1000);
    if (now - shownAt > TIMINGS_EVERY_MS) {
      shownAt = now;
      const sampling = timings.samplingMs === undefined ? "not timed" : `${timings.samplingMs.toFixed(2)} ms`;
      find("#timings", HTMLElement).textContent =
        `${timings.visible} of ${count.value} in view | frame ${step.toFixed(1)} ms | ` +
        `playback on the CPU ${timings.playbackMs.toFixed(1)} ms | sampling on the GPU ${sampling}`;
    }
    timings.free();
    const latest = scene.drawn();
    await earlier;
    earlier = latest;
  }
}

/**
 * @param {Scene} scene
 * @param {File[]} chosen
 */
async function load(scene, chosen) {
  if (chosen.length === 0 || sceneControls.disabled) return;
  const list = find("#warnings", HTMLElement);
  list.replaceChildren();
  setBusy(true);
  say(message, "busy", "Reading…");
  try {
    const bytes = chosen.reduce((sum, file) => sum + file.size, 0);
    if (bytes > Files.mostBytes()) throw new Error(`the page takes up to ${Files.mostBytes() >> 20} MiB of files`);
    const files = new Files();
    for (const file of chosen) files.add(file.name, new Uint8Array(await file.arrayBuffer()));
    const { summary, warnings } = scene.load(files);
    say(message, "passed", summary);
    const shown = warnings.slice(0, MOST_WARNINGS).map((warning) => `Warning: ${warning}`);
    if (warnings.length > MOST_WARNINGS) shown.push(`and ${warnings.length - MOST_WARNINGS} more`);
    for (const line of shown) list.appendChild(document.createElement("li")).textContent = line;
  } catch (error) {
    say(message, "failed", `That could not be shown: ${describe(error)}`);
  }
  setBusy(false);
}

/**
 * @param {Scene} scene
 * @param {(tell: (share: number, next: string) => Promise<unknown>) => Promise<import("./throng_web.js").Report>} check
 */
async function run(scene, check) {
  setBusy(true);
  copy.hidden = true;
  progress.hidden = false;
  progress.value = 0;
  report.textContent = "";
  say(verdict, "busy", "Starting…");
  try {
    await scene.drawn();
    const result = await check((share, next) => {
      progress.value = share;
      say(verdict, "busy", `Running: ${next}…`);
      return breathe();
    });
    say(verdict, result.passed ? "passed" : "failed", result.verdict);
    report.textContent = `${result.detail}\n${platform}`;
  } catch (error) {
    say(verdict, "failed", `It could not finish: ${describe(error)}`);
    report.textContent = platform;
  }
  progress.hidden = true;
  copy.hidden = false;
  copy.textContent = "Copy the report";
  setBusy(false);
}

async function copyReport() {
  try {
    await navigator.clipboard.writeText(`${verdict.textContent}\n${report.textContent}\n`);
    copy.textContent = "Copied";
  } catch {
    getSelection()?.setBaseAndExtent(verdict, 0, report, report.childNodes.length);
    copy.textContent = "Selected: now copy it by hand";
  }
}

/** @param {Scene} scene */
function connectCamera(scene) {
  let last = { x: 0, y: 0 };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    last = { x: event.clientX, y: event.clientY };
  };
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    scene.orbit(RADIANS_A_PIXEL * (last.x - event.clientX), RADIANS_A_PIXEL * (event.clientY - last.y));
    last = { x: event.clientX, y: event.clientY };
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_A_LINE);
    scene.zoom(ZOOM_A_PIXEL ** -pixels);
  };
}

/** @param {Scene} scene */
function connectControls(scene) {
  const picker = find("#files", HTMLInputElement);
  picker.onchange = async () => {
    await load(scene, Array.from(picker.files ?? []));
    picker.value = "";
  };
  document.addEventListener("drop", (event) => load(scene, Array.from(event.dataTransfer?.files ?? [])));

  let shownCount = count.value;
  count.onchange = () => {
    try {
      scene.resize(Number(count.value));
      shownCount = count.value;
    } catch (error) {
      say(message, "failed", `A crowd of ${count.value} could not be made: ${describe(error)}`);
      count.value = shownCount;
    }
  };

  // A query such as ?layers,visible picks cases, for an adapter too slow to wait for. Links often carry others.
  const cases = location.search.split(/[?,&]/).filter((name) => name !== "" && !name.includes("="));
  find("#conform", HTMLButtonElement).onclick = () => run(scene, (tell) => conform(cases, tell));
  find("#benchmark", HTMLButtonElement).onclick = () => run(scene, benchmark);
  copy.onclick = copyReport;
}

// Without this, a dropped file would replace the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
  });
}

try {
  /** @typedef {{info?: {vendor: string, architecture: string, description: string}}} Adapter */
  const { gpu } = /** @type {{gpu?: {requestAdapter(options: object): Promise<Adapter | null>}}} */ (navigator);
  const adapter = await gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (adapter) {
    const { vendor = "", architecture = "", description = "" } = adapter.info ?? {};
    platform = `Adapter: ${vendor} ${architecture} ${description}\n${platform}`;
    await start();
    const scene = await Scene.open(canvas, Number(count.value));
    connectCamera(scene);
    connectControls(scene);
    say(message, "passed", "The built-in mannequin");
    setBusy(false);
    await animate(scene);
  } else {
    const advice = isSecureContext ? "Try another, or turn it on in the settings." : "It needs HTTPS or localhost.";
    say(message, "failed", `This browser gives the page no WebGPU. ${advice}`);
  }
} catch (error) {
  say(message, "failed", `The page has stopped: ${describe(error)}`);
  hasStopped = true;
  setBusy(true);
}
