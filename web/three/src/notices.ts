// Turning what happened in a step into three.js's events.
import type { Notices } from "../wasm/cpu.js";
import type { CrowdEventMap } from "./types.js";

export const NOTICE_TYPES = ["event", "finished", "entered"] as const;

type NoticeType = (typeof NOTICE_TYPES)[number];
export type CrowdEvent = { [Type in NoticeType]: { type: Type } & CrowdEventMap[Type] }[NoticeType];

/** It frees the notices. */
export function eventsOf(notices: Notices): CrowdEvent[] {
  const { numbers, cues } = notices;
  notices.free();
  const events: CrowdEvent[] = [];
  for (let at = 0; at < numbers.length; at += 4) {
    const [instanceId, cue, share] = [numbers[at], 4 * numbers[at + 1], numbers[at + 2]];
    const channel = numbers[at + 3] < 0 ? undefined : numbers[at + 3];
    const [type, clip, name, payload] = [cues[cue], cues[cue + 1], cues[cue + 2], cues[cue + 3]];
    if (type === "event") events.push({ type, instanceId, clip, share, channel, name, payload: payload ? JSON.parse(payload) : undefined });
    else if (type === "entered") events.push({ type, instanceId, clip, share, channel, state: name });
    else events.push({ type: "finished", instanceId, clip, share, channel });
  }
  return events;
}
