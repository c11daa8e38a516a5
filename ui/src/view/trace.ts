// A column's path, both ways: the edges that `trace_lineage` gives for it.
import type { Store } from "../data/store";
import { DIRECTIONS, type Direction, type Input, type Item } from "../data/types";

/** A walk stops once it has had to look at this many objects. */
export const MAX_OBJECTS = 600;

/** A column that steers leads to the target as a whole, so `targetColumn` is null. */
export interface Link {
  source: string;
  sourceColumn: string;
  target: string;
  targetColumn: string | null;
  input: Input;
  /** It is on the path of the column's values, not only of its rows. */
  byValue: boolean;
}

export interface Reached {
  item: Item;
  distance: number;
  /** The object that it was first reached from. */
  from: string;
  /** Column id -> whether values lead there. */
  columns: Map<string, boolean>;
}

export interface Trace {
  reached: Record<Direction, Map<string, Reached>>;
  links: Link[];
  isCut: boolean;
}

type Frontier = Map<string, Set<string>>;

/** One edge's links that touch `near`, each with the columns at its far end. */
function* cross(item: Item, input: Input, near: Set<string>, direction: Direction, steering: boolean) {
  const isUp = direction === "up";
  const known = new Set(item.columns.map(({ id }) => id));
  const isOwn = (source: string, target: string) => input.source === item.id && source === target;
  for (const { source, target } of input.flows) {
    if (near.has(isUp ? target : source) && known.has(target) && !isOwn(source, target)) {
      yield { sourceColumn: source, targetColumn: target, far: [isUp ? source : target] };
    }
  }
  for (const { source } of steering ? input.steering : []) {
    const written = input.written.filter((target) => known.has(target) && !isOwn(source, target));
    if (isUp ? written.some((target) => near.has(target)) : near.has(source) && written.length) {
      yield { sourceColumn: source, targetColumn: null, far: isUp ? [source] : written };
    }
  }
}

class Tracer {
  readonly reached: Trace["reached"] = { up: new Map(), down: new Map() };
  readonly links = new Map<string, Link>();
  isCut = false;

  constructor(private readonly store: Store) {}

  async walk(start: Item, column: string, direction: Direction, steering: boolean): Promise<void> {
    const seen = new Set([`${start.id} ${column}`]);
    const visited = new Set([start.id]);
    let frontier: Frontier = new Map([[start.id, new Set([column])]]);
    for (let distance = 1; frontier.size; distance++) {
      const next: Frontier = new Map();
      const holders = [...frontier.keys()];
      const readers = direction === "down" ? holders.flatMap((id) => this.store.get(id)?.down ?? []) : [];
      const steps: [near: string, far: string, column: string][] = [];
      for (const item of await this.load([...holders, ...readers.map(({ id }) => id)], visited)) {
        for (const input of item.inputs) {
          const [nearId, farId] = direction === "up" ? [item.id, input.source] : [input.source, item.id];
          const near = frontier.get(nearId);
          for (const { far, ...ends } of near ? cross(item, input, near, direction, steering) : []) {
            const key = [input.source, ends.sourceColumn, item.id, ends.targetColumn].join();
            const link = { ...ends, source: input.source, target: item.id, input, byValue: !steering };
            if (!this.links.has(key)) this.links.set(key, link);
            for (const id of far) {
              if (!seen.has(`${farId} ${id}`)) steps.push([nearId, farId, id]);
              seen.add(`${farId} ${id}`);
            }
          }
        }
      }
      await this.load(
        steps.map(([, far]) => far),
        visited,
      );
      for (const [from, far, id] of steps) {
        const item = visited.has(far) && this.store.get(far);
        if (!item) continue;
        const reached = this.reached[direction].get(far) ?? { item, distance, from, columns: new Map() };
        this.reached[direction].set(far, reached);
        if (!reached.columns.has(id)) reached.columns.set(id, !steering);
        next.set(far, (next.get(far) ?? new Set<string>()).add(id));
      }
      frontier = next;
    }
  }

  private load(ids: string[], visited: Set<string>): Promise<Item[]> {
    for (const id of ids) {
      if (visited.size < MAX_OBJECTS) visited.add(id);
      this.isCut ||= !visited.has(id);
    }
    return this.store.load(ids.filter((id) => visited.has(id)));
  }
}

export async function trace(store: Store, start: Item, column: string, indirect: boolean): Promise<Trace> {
  const tracer = new Tracer(store);
  // Values first, so that what both walks reach counts as reached by value.
  for (const steering of indirect ? [false, true] : [false]) {
    await Promise.all(DIRECTIONS.map((direction) => tracer.walk(start, column, direction, steering)));
  }
  return { reached: tracer.reached, links: [...tracer.links.values()], isCut: tracer.isCut };
}
