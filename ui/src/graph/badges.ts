// The badges of objects, columns, edges and runs.
import { gapsOf } from "../data/directory";
import type { Entry, Input, Job, Run, Tag } from "../data/types";
import { counted } from "./text";

export interface Badge {
  kind:
    | "dropped"
    | "neutral"
    | "reported"
    | "stale"
    | "gap"
    | "tag"
    | "masked"
    | "unknown"
    | "good"
    | "running";
  text: string;
  hint: string;
}

export const MAY_BE_AFFECTED: Badge = {
  kind: "unknown",
  text: "may be affected",
  hint: "A gap hides whether the change gets here",
};
export const MAY_BE_A_SOURCE: Badge = {
  kind: "unknown",
  text: "may be a source",
  hint: "A gap hides whether values come from here",
};

/** The tag of a field has the field's path for a name. */
export function isOn({ columnName }: Tag, column: string): boolean {
  return columnName === column || !!columnName?.startsWith(`${column}.`);
}

export function tagBadges({ tags: all }: Pick<Entry, "tags">, columnName?: string): Badge[] {
  const tags = all.filter((tag) => columnName === undefined || isOn(tag, columnName));
  return [...new Set(tags.map(({ name }) => name))].map((name): Badge => {
    const states = tags.flatMap((tag) => (tag.name === name ? [tag.masked] : []));
    if (states.includes(false)) return { kind: "tag", text: name, hint: `Holds values tagged ${name}` };
    return states.includes(null)
      ? {
          kind: "unknown",
          text: `${name} unknown`,
          hint: `A gap hides whether ${name} gets here, or is masked`,
        }
      : { kind: "masked", text: `${name} masked`, hint: `Values tagged ${name} arrive here masked` };
  });
}

export function badgesOf(entry: Entry): Badge[] {
  const { status, origin, stale, failedJob, coverage } = entry;
  const gaps = gapsOf(entry);
  const badges: Badge[] = [];
  if (status === "DROPPED") {
    badges.push({ kind: "dropped", text: "dropped", hint: "It is gone, but what was made from it is not" });
  } else if (status === "DETACHED") {
    const hint = "Its database is not attached, so it is as last recorded";
    badges.push({ kind: "neutral", text: "detached", hint });
  }
  if (failedJob)
    badges.push({ kind: "gap", text: "job failed", hint: `The last run of ${failedJob.name} failed` });
  if (origin === "declared" || origin === "inferred") {
    badges.push({ kind: "reported", text: origin, hint: `Its lineage is ${origin}: no run was observed` });
  }
  if (gaps.length) {
    const hint = gaps.map(({ code, message }) => message || code).join("\n");
    badges.push({ kind: "gap", text: counted(gaps.length, "gap"), hint });
  }
  if (stale) badges.push({ kind: "stale", text: "stale", hint: stale });
  if (coverage?.status === "SOURCE") badges.push({ kind: "neutral", text: "source", hint: "It is raw data" });
  return [...badges, ...tagBadges(entry)];
}

/** How an edge differs from one that was seen to run on today's build of its source. */
export function trustBadges(input: Input | undefined): Badge[] {
  const badges: Badge[] = [];
  if (input?.replaced) {
    badges.push({ kind: "stale", text: "replaced", hint: "The source was rebuilt after it was read" });
  }
  if (input?.origin === "possible") {
    const hint = "The job fetched it, and then wrote rows whose origin is unknown";
    badges.push({ kind: "unknown", text: "possible", hint });
  } else if (input && input.origin !== "observed") {
    const confidence = input.confidence ?? 1;
    const text = confidence < 1 ? `${input.origin} ${Math.round(confidence * 100)}%` : input.origin;
    badges.push({ kind: "reported", text, hint: "It was not seen to run" });
  }
  return badges;
}

const RUN_BADGES: Record<Run["state"], Badge> = {
  COMPLETED: { kind: "good", text: "COMPLETED", hint: "It ended without an error" },
  FAILED: { kind: "gap", text: "FAILED", hint: "It ended with an error" },
  ABORTED: { kind: "gap", text: "ABORTED", hint: "It was stopped" },
  RUNNING: { kind: "running", text: "RUNNING", hint: "It has started, and no end was reported" },
  UNKNOWN: { kind: "neutral", text: "ran", hint: "Nothing says how it ended" },
};

export function runBadge(run: Run): Badge {
  return RUN_BADGES[run.state];
}

/** The state of a job's last run. */
export function jobBadge({ runs, origin }: Job): Badge {
  if (runs[0]) return runBadge(runs[0]);
  return origin === "observed"
    ? { kind: "neutral", text: "no run kept", hint: "It has run, but the history keeps only the newest runs" }
    : { kind: "reported", text: "never run", hint: `It is ${origin}: no run was observed` };
}
