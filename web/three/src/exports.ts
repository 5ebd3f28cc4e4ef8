// What both entry points export besides their `Crowd`.
export { isThrongError } from "./error.js";
export type { ThrongError } from "./error.js";
export type * from "./types.js";
