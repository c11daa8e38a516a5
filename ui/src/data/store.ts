import type { Item, Moment, Outline, Source } from "./types";

/** The objects of one revision at one moment, each fetched when it is first needed. */
export class Store {
  private readonly items = new Map<string, Item>();
  private readonly requests = new Map<string, Promise<void>>();
  private outlined: Outline | undefined;

  constructor(
    readonly source: Source,
    readonly at: Moment,
  ) {}

  get(id: string | null): Item | undefined {
    return id === null ? undefined : this.items.get(id);
  }

  async outline(): Promise<Outline> {
    this.outlined ??= await this.source.outline(this.at);
    return this.outlined;
  }

  /** Those of the objects that exist. */
  async load(ids: Iterable<string>): Promise<Item[]> {
    const wanted = [...new Set(ids)];
    const missing = wanted.filter((id) => !this.requests.has(id));
    if (missing.length) {
      const request = this.source.objects(this.at, missing).then(
        (items) => {
          for (const item of items) this.items.set(item.id, item);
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
