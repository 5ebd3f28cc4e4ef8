// The page's controls.
import type { Crowd } from "@throng/three/webgpu";

import { connectChecks } from "./checks.js";
import { breathe, describe, find, say } from "./dom.js";
import { characterOf, loadMannequin, release } from "./files.js";
import type { Character } from "./files.js";
import { Stage } from "./stage.js";

const LONGEST_STEP_MS = 250;
const TIMINGS_EVERY_MS = 500;
const MOST_WARNINGS = 20;
const FADE_SECONDS = 0.3;

const message = find("#message", HTMLElement);
const clip = find("#clip", HTMLSelectElement);
const count = find("#count", HTMLSelectElement);
const pause = find("#pause", HTMLButtonElement);
const meshes = find("#meshes", HTMLElement);
const controls = [find("#scene", HTMLFieldSetElement), find("#buttons", HTMLFieldSetElement)];

let isBusy = true;
let isPaused = false;

function setBusy(value: boolean): void {
  isBusy = value;
  for (const fieldset of controls) fieldset.disabled = value;
}

async function whileBusy(work: () => Promise<void>): Promise<void> {
  setBusy(true);
  await work();
  setBusy(false);
}

function listWarnings(warnings: readonly string[]): void {
  const lines = [...new Set(warnings)].map((warning) => `Warning: ${warning}`);
  if (lines.length > MOST_WARNINGS) lines.splice(MOST_WARNINGS, Infinity, `and ${lines.length - MOST_WARNINGS} more`);
  find("#warnings", HTMLElement).replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

function playChosenClip(crowd: Crowd, fade: number): void {
  const chosen = crowd.motions[clip.selectedIndex - 1] as string | undefined;
  crowd.ids.forEach((id, index) => {
    crowd.play(id, chosen ?? crowd.motions[index % crowd.motions.length], { fade, phase: index === 0 ? 0 : Math.random() });
  });
}

function showChosenMeshes(crowd: Crowd): void {
  for (const box of meshes.querySelectorAll("input")) crowd.setPartVisible(crowd.ids, box.value, box.checked);
}

/** Shows a character, and fills the controls with its clips and its meshes. */
async function show(stage: Stage, character: Character, isAnother: boolean): Promise<Crowd> {
  const earlier = new Set(stage.crowd?.motions);
  const crowd = await stage.show(character, Number(count.value));
  clip.replaceChildren(new Option("All of them"), ...crowd.motions.map((name) => new Option(name)));
  if (isAnother) {
    stage.frame();
    meshes.replaceChildren(
      ...crowd.parts.map((value) => {
        const label = document.createElement("label");
        label.append(Object.assign(document.createElement("input"), { type: "checkbox", checked: true, value }), ` ${value || "Unnamed"}`);
        return label;
      }),
    );
  } else {
    // Whoever drops a clip wants to see it.
    clip.selectedIndex = 1 + crowd.motions.findIndex((name) => !earlier.has(name));
    playChosenClip(crowd, 0);
    showChosenMeshes(crowd);
  }
  say(message, "passed", `${character.name}, with ${crowd.motions.length} clip${crowd.motions.length === 1 ? "" : "s"}`);
  return crowd;
}

function connectFiles(stage: Stage, first: Character): void {
  let present = first;
  const load = async (files: File[]): Promise<void> => {
    const warnings: string[] = [];
    say(message, "busy", "Reading…");
    try {
      await breathe();
      const character = await characterOf(files, present, warnings);
      const isAnother = character.model !== present.model;
      warnings.push(...(await show(stage, character, isAnother)).warnings);
      if (isAnother) release(present.model);
      present = character;
    } catch (error) {
      say(message, "failed", `That could not be shown: ${describe(error)}`);
    }
    listWarnings(warnings);
  };
  const take = (list: FileList | null | undefined): void => {
    const files = Array.from(list ?? []);
    if (files.length > 0 && !isBusy) void whileBusy(() => load(files));
  };
  const picker = find("#files", HTMLInputElement);
  find("#open", HTMLButtonElement).onclick = () => picker.click();
  picker.onchange = () => {
    take(picker.files);
    picker.value = "";
  };
  document.addEventListener("drop", (event) => take(event.dataTransfer?.files));
}

function connectControls(stage: Stage): void {
  const whenChanged = (element: HTMLElement, change: (crowd: Crowd) => void): void => {
    element.onchange = () => {
      try {
        if (stage.crowd) change(stage.crowd);
      } catch (error) {
        say(message, "failed", `That could not be done: ${describe(error)}`);
      }
    };
  };
  whenChanged(clip, (crowd) => playChosenClip(crowd, isPaused ? 0 : FADE_SECONDS));
  whenChanged(meshes, showChosenMeshes);
  whenChanged(count, (crowd) => {
    try {
      stage.resize(Number(count.value));
    } finally {
      stage.frame();
      playChosenClip(crowd, 0);
      showChosenMeshes(crowd);
    }
  });
  pause.onclick = () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Play" : "Pause";
  };
}

function animate(stage: Stage): Promise<void> {
  let [before, shownAt] = [performance.now(), -Infinity];
  return stage.renderer.setAnimationLoop(() => {
    const now = performance.now();
    const step = now - before;
    before = now;
    if (isBusy || !stage.crowd) return;
    stage.draw(isPaused ? 0 : Math.min(step, LONGEST_STEP_MS) / 1000);
    if (now - shownAt < TIMINGS_EVERY_MS) return;
    shownAt = now;
    const { drawn, size, sampler } = stage.crowd;
    const inView = drawn.reduce((sum, each) => sum + each);
    find("#timings", HTMLElement).textContent =
      `${inView} of ${size} in view · posed on the ${sampler.toUpperCase()} · ${step.toFixed(1)} ms per frame`;
  });
}

// Without this, a dropped file would replace the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
  });
}

try {
  // A link such as ?count=10 starts with that many.
  const asked = new URLSearchParams(location.search).get("count");
  if ([...count.options].some((option) => option.value === asked)) count.value = asked ?? "";
  const stage = new Stage(find("canvas", HTMLCanvasElement));
  stage.renderer.onDeviceLost = ({ message: cause }) => {
    setBusy(true);
    say(message, "failed", `The GPU was lost: ${cause}. Please reload the page.`);
  };
  const mannequin = await loadMannequin();
  listWarnings((await show(stage, mannequin, true)).warnings);
  connectFiles(stage, mannequin);
  connectControls(stage);
  await connectChecks(whileBusy);
  setBusy(false);
  await animate(stage);
} catch (error) {
  say(message, "failed", `The page could not start: ${describe(error)}`);
}
