import { Directory } from "./directory";
import type { Item, Moment, Source } from "./types";

/** The objects of one revision at one moment. Their details are fetched when they are first needed. */
export class Store {
  private readonly items = new Map<string, Item>();
  private readonly requests = new Map<string, Promise<void>>();
  readonly directory = once(async () => new Directory(await this.source.listing(this.at)));
  readonly columnNames = once(() => this.source.columnNames(this.at));

  constructor(
    readonly source: Source,
    readonly at: Moment,
  ) {}

  get(id: string | null): Item | undefined {
    return id === null ? undefined : this.items.get(id);
  }

  /** Those of the objects that exist. */
  async load(ids: Iterable<string>): Promise<Item[]> {
    const { entries } = await this.directory();
    const wanted = [...new Set(ids)].filter((id) => entries.has(id));
    const missing = wanted.filter((id) => !this.requests.has(id));
    if (missing.length) {
      const request = this.source.details(this.at, missing).then(
        (found) => {
          for (const details of found) {
            const entry = entries.get(details.id);
            if (entry) this.items.set(entry.id, { ...entry, ...details });
          }
        },
        (error) => {
          for (const id of missing) this.requests.delete(id);
          throw error;
        },
      );
      for (const id of missing) this.requests.set(id, request);
    }
    await Promise.all(wanted.map((id) => this.requests.get(id)));
    return wanted.flatMap((id) => this.items.get(id) ?? []);
  }
}

/** Keeps the first answer that is no error. */
function once<T>(load: () => Promise<T>): () => Promise<T> {
  let answer: Promise<T> | undefined;
  return () => {
    answer ??= load().catch((error) => {
      answer = undefined;
      throw error;
    });
    return answer;
  };
}
