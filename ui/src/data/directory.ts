// Every object and job of one moment, without columns, and what follows from seeing them all.
import type { Edit, Entry, Gap, Job, Listed, Listing } from "./types";

export function hasFailed(job: Job): boolean {
  return job.runs[0]?.state === "FAILED" || job.runs[0]?.state === "ABORTED";
}

export function isUntraced({ coverage, gaps }: Entry): boolean {
  return coverage ? coverage.status === "PARTIAL" || coverage.status === "UNKNOWN" : gaps.length > 0;
}

/** Its recorded gaps, and those that only its coverage tells of. Raw data has none. */
export function gapsOf({ coverage, gaps }: Entry): Gap[] {
  const further = Object.entries(coverage?.remedies ?? {})
    .filter(([code]) => !gaps.some((gap) => gap.code === code))
    .map(([code, remedy]) => ({ column: null, code, message: "", remedy }));
  return coverage?.status === "SOURCE" ? [] : [...gaps, ...further];
}

/** A level of a place, without the separator that joins it to the one before. */
export function levelName(level: string): string {
  return level.replace(/^([./\\]| · )(?=.)/, "");
}

export function groupBy<T>(things: Iterable<T>, keyOf: (thing: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const thing of things) {
    const group = groups.get(keyOf(thing));
    if (group) group.push(thing);
    else groups.set(keyOf(thing), [thing]);
  }
  return groups;
}

/** From the bare label to the longest name. */
function spellings({ label, place, kind, namespace, status }: Listed): string[] {
  const separator = kind === "STAGE" ? "/" : ".";
  const qualified = place.map((_, index) => {
    const qualifier = levelName(place.slice(-index - 1).join(""));
    return `${qualifier === "/" ? "" : qualifier}${separator}${label}`;
  });
  const full = qualified.at(-1) ?? label;
  return [label, ...qualified, `${full} (${namespace})`, `${full} (${status.toLowerCase()})`];
}

function titlesOf(objects: Listed[]): Map<string, string> {
  const titles = new Map<string, string>();
  for (const namesakes of groupBy(objects, ({ label }) => label.toLowerCase()).values()) {
    const all = namesakes.map((object) => (namesakes.length > 1 ? spellings(object) : [object.label]));
    const uses = groupBy(all.flat(), (name) => name.toLowerCase());
    namesakes.forEach(({ id, name }, index) => {
      titles.set(id, all[index]?.find((each) => uses.get(each.toLowerCase())?.length === 1) ?? name);
    });
  }
  return titles;
}

export class Directory {
  readonly entries = new Map<string, Entry>();
  readonly jobs: Map<string, Job>;
  /** The objects that have a source or a reader. */
  readonly linked: Entry[];
  readonly edits: Edit[];
  readonly flows: Listing["flows"];
  readonly total: number;
  private readonly writers = new Map<string, Job[]>();

  constructor({ objects, jobs, edits, flows, total }: Listing) {
    this.jobs = new Map(jobs.map((job) => [job.id, job]));
    [this.edits, this.flows, this.total] = [edits, flows, total];
    const titles = titlesOf(objects);
    for (const object of objects) {
      const title = titles.get(object.id) ?? object.label;
      this.entries.set(object.id, { ...object, title, within: object.place.join(""), failedJob: undefined });
    }
    for (const job of jobs) {
      for (const id of job.writes) this.writers.set(id, [...this.writersOf(id), job]);
    }
    for (const job of jobs.filter(hasFailed)) {
      for (const entry of this.lookUp(job.writes)) {
        if ((entry.written ?? 0) <= (job.runs[0]?.updated ?? 0)) entry.failedJob = job;
      }
    }
    this.linked = this.where(({ sourceCount, readerCount }) => sourceCount + readerCount > 0);
  }

  writersOf(id: string): Job[] {
    return this.writers.get(id) ?? [];
  }

  lookUp(ids: string[]): Entry[] {
    return ids.flatMap((id) => this.entries.get(id) ?? []);
  }

  where(test: (entry: Entry) => unknown): Entry[] {
    return [...this.entries.values()].filter(test);
  }

  jobsWhere(test: (job: Job) => unknown): Job[] {
    return [...this.jobs.values()].filter(test);
  }

  /** The objects in a database, schema or folder, or in one below it. */
  within(group: string): Entry[] {
    return this.where(({ place }) => place.some((_, index) => place.slice(0, index + 1).join("") === group));
  }
}
