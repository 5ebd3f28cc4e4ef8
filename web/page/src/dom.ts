// Whatever comes from a file is shown through textContent, and so stays text.

export function find<T extends Element>(selector: string, type: new () => T): T {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

export function say(element: HTMLElement, state: "busy" | "passed" | "failed", text: string): void {
  element.textContent = text;
  element.dataset.state = state;
}

export function describe(error: unknown): string {
  if (error instanceof WebAssembly.RuntimeError) return "it ran out of memory or met a fault; please reload the page";
  return error instanceof Error ? error.message : String(error);
}

/** Lets the browser show what has changed before a long piece of work. */
export function breathe(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve));
}
