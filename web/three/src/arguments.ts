// Turning arguments into the typed arrays that WebAssembly takes. Whatever is no number becomes NaN, which throng refuses by name.
import type { Vector3Like } from "three";

import { fail } from "./error.js";
import type { Ids, Vectors } from "./types.js";

function isList(value: unknown): value is ArrayLike<number> {
  // A Vector3 has a `length` too, which is a method.
  return typeof value === "object" && typeof (value as { length?: unknown } | null)?.length === "number";
}

export function idList(ids: Ids): Float64Array {
  if (typeof ids === "number") return Float64Array.of(ids);
  if (!isList(ids)) fail("Schema", "`ids` is an instance's id, or an array of them");
  return new Float64Array(ids);
}

/** One number for each of `count` instances. */
export function numberList(values: number | ArrayLike<number>, count: number): Float32Array {
  return isList(values) ? new Float32Array(values) : new Float32Array(count).fill(values);
}

/** Three numbers for each of `count` instances. */
export function vectorList(vectors: Vectors, count: number): Float32Array {
  if (isList(vectors)) return new Float32Array(vectors);
  const { x, y, z } = Object(vectors) as Vector3Like;
  const numbers = new Float32Array(3 * count);
  for (let at = 0; at < numbers.length; at += 3) [numbers[at], numbers[at + 1], numbers[at + 2]] = [x, y, z];
  return numbers;
}

/** WebAssembly would read anything else as if it were text. */
export function name(what: string, value: string): string {
  if (typeof value !== "string") fail("Schema", `${what} is given by its name, and this is of type ${typeof value}`);
  return value;
}

/** Refuses a misspelt option, which would otherwise do nothing. */
export function only<Options extends object>(options: Options, ...known: (keyof Options & string)[]): Options {
  if (typeof options !== "object") fail("Schema", `the options are an object, with any of ${known.join(", ")}`);
  const unknown = Object.keys(options).find((key) => !(known as string[]).includes(key));
  if (unknown !== undefined) fail("Schema", `there is no option ${JSON.stringify(unknown)}; there are ${known.join(", ")}`);
  return options;
}
