import { search } from "./search";
import type { Gap, Item, Moment, Outline, Source } from "./types";

const MAX_LISTED = 100;

export interface SavedData {
  title: string;
  start: Source["start"];
  gaps: Gap[];
  objects: Item[];
  /** `objects` holds positions in the list above. */
  states: (Outline & { moment: Moment; objects: number[] })[];
}

/** The data inside a page that stands alone. */
export function saved(data: SavedData): Source {
  const states = data.states.map((state) => {
    const items = state.objects.flatMap((position) => data.objects[position] ?? []);
    return { ...state, items: new Map(items.map((item) => [item.id, item])) };
  });

  function stateAt(at: Moment) {
    const state = states.find(({ moment }) => moment === at);
    if (!state) throw new Error("This page does not hold that moment.");
    return state;
  }

  return {
    isLive: false,
    start: data.start,
    about: async () => ({ revision: "saved", title: data.title, gaps: data.gaps }),
    moments: async () => states.flatMap(({ moment }) => moment ?? []),
    outline: async (at) => stateAt(at),
    objects: async (at, ids) => ids.flatMap((id) => stateAt(at).items.get(id) ?? []),
    search: async (at, text) => search(stateAt(at).items.values(), text),
    async impact(at, id, indirect) {
      const { items } = stateAt(at);
      const distances = new Map([[id, 0]]);
      for (const [near, distance] of distances) {
        for (const far of items.get(near)?.down ?? []) {
          if (!distances.has(far.id) && (indirect || !far.indirect)) distances.set(far.id, distance + 1);
        }
      }
      const nearest = [...distances].slice(1, MAX_LISTED + 1).flatMap(([key, distance]) => {
        const item = items.get(key);
        return item ? { ...item, distance } : [];
      });
      return { count: distances.size - 1, nearest };
    },
  };
}
