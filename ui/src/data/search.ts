// Finds objects, jobs and columns by a part of their name.
import type { Directory } from "./directory";
import type { ColumnNames, Entry, Job } from "./types";

export type Hit =
  { entry: Entry; column?: { id: string; name: string }; job?: undefined } | { job: Job; entry?: undefined };

/** The order of hits, by kind, for a name that is the text, starts with it, holds it, or lies within it. */
const RANKS = {
  object: [0, 2, 4, 11],
  job: [1, 5, 6, 13],
  STAGE: [1, 7, 8, 12],
  column: [3, 9, 10, 14],
};

/** A text as it is compared: without case, accents or the quotes of SQL. */
export function fold(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\p{M}"]/gu, "")
    .toLowerCase()
    .replaceAll("ı", "i");
}

function closeness(name: string, text: string): number | undefined {
  return name === text ? 0 : name.startsWith(text) ? 1 : name.includes(text) ? 2 : undefined;
}

export function search(directory: Directory, columnNames: ColumnNames, typed: string): Hit[] {
  const text = fold(typed.trim());
  if (!text) return [];
  // In `orders.amount`, what comes before the last dot narrows down the object.
  const dot = text.lastIndexOf(".");
  const [owner, tail] = [text.slice(0, Math.max(dot, 0)), text.slice(dot + 1)];
  const found: { rank: number; word: string; hit: Hit }[] = [];
  const add = (kind: keyof typeof RANKS, close: number | undefined, word: string, hit: Hit) => {
    if (close !== undefined) found.push({ rank: RANKS[kind][close] ?? 0, word, hit });
  };

  for (const entry of directory.entries.values()) {
    const [label, name] = [fold(entry.label), `.${fold(entry.name)}`];
    const isWhole = name.endsWith(`.${text}`) && dot >= 0;
    const close = isWhole ? 0 : (closeness(label, text) ?? (name.includes(text, 1) ? 3 : undefined));
    add(entry.kind === "STAGE" ? "STAGE" : "object", close, entry.label, { entry });
    const isOwner = dot > 0 && (label === owner || name.endsWith(`.${owner}`));
    const mayBeOwner = dot >= 0 && (label.includes(owner) || name.endsWith(owner));
    for (const [id, column] of columnNames[entry.id] ?? []) {
      const own = fold(column);
      const byTail = isOwner ? closeness(own, tail) : mayBeOwner && own.includes(tail) ? 3 : undefined;
      add("column", closeness(own, text) ?? byTail, column, { entry, column: { id, name: column } });
    }
  }
  for (const job of directory.jobs.values()) {
    const inNamespace = fold(`${job.namespace}/${job.name}`).includes(text) ? 3 : undefined;
    add("job", closeness(fold(job.name), text) ?? inNamespace, job.name, { job });
  }
  const isFile = ({ hit }: (typeof found)[0]) => Number(hit.entry?.kind === "STAGE");
  found.sort((a, b) => a.rank - b.rank || isFile(a) - isFile(b) || a.word.length - b.word.length);
  return found.map(({ hit }) => hit);
}
