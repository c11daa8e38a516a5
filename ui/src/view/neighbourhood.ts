// Which objects are drawn.
import type { Store } from "../data/store";
import { DIRECTIONS, type Direction, type Item, type Neighbour } from "../data/types";
import { hopKey, type View } from "./state";

/** How many neighbours one expansion adds. */
export const PAGE = 8;
/** Further hops open by themselves while a side has no more objects than this. */
const OPENING_BUDGET = 12;

export function neighbours(item: Item, direction: Direction, view: View): Neighbour[] {
  return item[direction].filter((other) => view.indirect || !other.indirect);
}

function firstIds(item: Item, direction: Direction, view: View, count: number): string[] {
  return neighbours(item, direction, view)
    .slice(0, count)
    .map(({ id }) => id);
}

/** What is open around an object before the user opens or closes anything. */
export async function openingHops(store: Store, focus: Item, view: View): Promise<View["hops"]> {
  const hops: View["hops"] = {};
  const open = async (direction: Direction) => {
    const seen = new Set([focus.id]);
    for (let level = [focus]; level.length; ) {
      const next = new Set(level.flatMap((item) => firstIds(item, direction, view, PAGE)));
      const fresh = [...next].filter((id) => !seen.has(id));
      if (seen.size - 1 + fresh.length > OPENING_BUDGET) return;
      for (const item of level) hops[hopKey(direction, item.id)] = PAGE;
      for (const id of fresh) seen.add(id);
      level = await store.load(fresh);
    }
  };
  await Promise.all(DIRECTIONS.map(open));
  return hops;
}

export interface Neighbourhood {
  shown: Map<string, Item>;
  /** By object: the hop that brought it into the graph. Roots have none. */
  openedBy: Map<string, string | null>;
}

/** Adds the roots, and all that open hops lead to from them. */
export async function follow(store: Store, into: Neighbourhood, roots: string[], view: View): Promise<void> {
  const { shown, openedBy } = into;
  for (const id of roots) if (!openedBy.has(id)) openedBy.set(id, null);
  for (let level = await store.load(roots); level.length; ) {
    const next = [];
    for (const item of level) {
      shown.set(item.id, item);
      for (const way of DIRECTIONS) {
        const hop = hopKey(way, item.id);
        for (const id of firstIds(item, way, view, view.hops[hop] ?? 0)) {
          if (openedBy.has(id)) continue;
          openedBy.set(id, hop);
          next.push(id);
        }
      }
    }
    level = await store.load(next);
  }
}

/** Takes out what lies behind closed hops, unless another way leads there. */
export function withoutClosed(items: Item[], view: View): string[] {
  const all = new Set(items.map(({ id }) => id));
  const hidden = new Set<string>();
  for (const way of DIRECTIONS) {
    const back = way === "up" ? "down" : "up";
    const isClosed = (id: string) => view.hops[hopKey(way, id)] === 0;
    const behind = new Set<string>();
    for (let size = -1; size < behind.size; ) {
      size = behind.size;
      for (const item of items) {
        const ways = neighbours(item, back, view).filter(({ id }) => all.has(id));
        if (ways.length && ways.every(({ id }) => isClosed(id) || behind.has(id))) behind.add(item.id);
      }
    }
    for (const id of behind) hidden.add(id);
  }
  return [...all].filter((id) => !hidden.has(id));
}
