// The lists of what needs a look.
import { type Directory, hasFailed, isUntraced } from "../data/directory";
import type { About } from "../data/types";
import type { Page } from "../view/state";

interface Listing {
  page: Page;
  title: string;
  /** The colour of its count. */
  kind: string;
  noun: string;
  count(directory: Directory, about: About): number;
}

export const LISTS: Listing[] = [
  {
    page: "failed",
    title: "Failed",
    kind: "gap",
    noun: "job",
    count: (all) => all.jobsWhere(hasFailed).length,
  },
  {
    page: "stale",
    title: "Stale",
    kind: "stale",
    noun: "object",
    count: (all) => all.where((each) => each.stale).length,
  },
  {
    page: "changed",
    title: "Changed",
    kind: "running",
    noun: "object",
    count: ({ edits }) => new Set(edits.map(({ object }) => object)).size,
  },
  {
    page: "tagged",
    title: "Tagged",
    kind: "tag",
    noun: "object",
    count: (all) => all.where(({ tags }) => tags.length).length,
  },
  {
    page: "untraced",
    title: "Not traced",
    kind: "gap",
    noun: "object",
    count: (all, about) => all.where(isUntraced).length + about.unrecorded.length,
  },
];

/** Rounded down, so that 100% means all. */
export function percent(share: number): string {
  return `${Math.floor(10 * share) / 10}%`;
}
