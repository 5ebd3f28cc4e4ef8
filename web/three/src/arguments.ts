// Checking arguments, and turning them into the typed arrays that WebAssembly takes. That would read `null` as 0, and any value as text.
import type { Vector3Like } from "three";

import { fail } from "./error.js";
import type { Ids, Vectors } from "./types.js";

const OPTION_TYPES = {
  additive: "boolean", capacity: "number", channel: "number", document: "object", fade: "number", files: "object", inPhase: "boolean",
  levels: "boolean", loop: "number", mask: "string", normal: "object", phase: "number", queue: "boolean", repetitions: "number",
  rootMotion: "string", sampler: "string", speed: "number", spread: "number", weight: "number",
};

function checked<T>(what: string, value: T, type: string): T {
  const found = value === null ? "null" : typeof value;
  if (found !== type) fail("Schema", `${what} must be of type ${type}, and this is ${found}`);
  return value;
}

export const name = (what: string, value: string): string => checked(what, value, "string");
export const number = (what: string, value: number): number => checked(what, value, "number");
export const flag = (what: string, value: boolean): boolean => checked(what, value, "boolean");
export const oneId = (id: number): number => number("an id", id);

function isList(value: unknown): value is ArrayLike<number> {
  // A Vector3 has a `length` too, which is a method.
  return typeof value === "object" && typeof (value as { length?: unknown } | null)?.length === "number";
}

export function idList(ids: Ids): Float64Array {
  if (typeof ids === "number") return Float64Array.of(ids);
  if (!isList(ids)) fail("Schema", "`ids` is an instance's id, or an array of them");
  if (Array.isArray(ids)) ids.forEach(oneId);
  return new Float64Array(ids);
}

/** One number for each of `count` instances. */
export function numberList(values: number | ArrayLike<number>, count: number): Float32Array {
  return isList(values) ? new Float32Array(values) : new Float32Array(count).fill(number("a value", values));
}

/** Three numbers for each of `count` instances. */
export function vectorList(vectors: Vectors, count: number): Float32Array {
  if (isList(vectors)) return new Float32Array(vectors);
  const { x, y, z } = Object(vectors) as Vector3Like;
  const numbers = new Float32Array(3 * count);
  for (let at = 0; at < numbers.length; at += 3) [numbers[at], numbers[at + 1], numbers[at + 2]] = [x, y, z];
  return numbers;
}

/** A checked copy of some options. A misspelt one would otherwise do nothing. */
export function only<Options extends object>(options: Options, ...known: (keyof Options & keyof typeof OPTION_TYPES)[]): Options {
  const copy = { ...checked("the options", options, "object") };
  for (const [key, value] of Object.entries(copy)) {
    const option = known.find((each) => each === key) ?? fail("Schema", `there is no option ${JSON.stringify(key)}; there are ${known.join(", ")}`);
    if (value !== undefined) checked(`the option ${key}`, value, OPTION_TYPES[option]);
  }
  return copy;
}
