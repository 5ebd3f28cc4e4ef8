/** What every call throws for input that it cannot use. */
export interface ThrongError extends Error {
  name: "ThrongError";
  /** The cause, for a program to branch on, such as `"UnknownClip"` or `"StaleInstance"`. The message is for people. */
  kind: string;
}

export function isThrongError(error: unknown): error is ThrongError {
  return error instanceof Error && error.name === "ThrongError";
}

export function fail(kind: string, message: string): never {
  throw Object.assign(new Error(message), { name: "ThrongError", kind });
}

export function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `work`, and says of any error where it was. */
export function within<T>(place: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (isThrongError(error)) error.message = `${place}: ${error.message}`;
    throw error;
  }
}
