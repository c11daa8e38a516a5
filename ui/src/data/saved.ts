import type { About, Details, Job, Listed, Listing, Moment, Source, Start, Timeline } from "./types";

export interface SavedData {
  about: About;
  start: Start | null;
  timeline: Timeline;
  /** Most records are the same at every moment, so the states hold positions in this list. */
  records: unknown[];
  states: (Omit<Listing, "objects" | "jobs"> & {
    moment: Moment;
    objects: number[];
    details: number[];
    jobs: number[];
  })[];
}

/** The data inside a page that stands alone. */
export function saved({ about, start, timeline, records, states }: SavedData): Source {
  const recordsAt = <T>(positions: number[]) => positions.map((position) => records[position] as T);

  function stateAt(at: Moment) {
    const state = states.find(({ moment }) => moment === at);
    if (!state) throw new Error("This page does not hold that moment.");
    return state;
  }

  return {
    isLive: false,
    start,
    about: async () => about,
    timeline: async () => timeline,
    async listing(at) {
      const state = stateAt(at);
      return { ...state, objects: recordsAt<Listed>(state.objects), jobs: recordsAt<Job>(state.jobs) };
    },
    async details(at, ids) {
      const wanted = new Set(ids);
      return recordsAt<Details>(stateAt(at).details).filter(({ id }) => wanted.has(id));
    },
    columnNames: async (at) =>
      Object.fromEntries(
        recordsAt<Details>(stateAt(at).details).map(({ id, columns }) => [
          id,
          columns.filter(({ dropped }) => !dropped).map((column) => [column.id, column.name]),
        ]),
      ),
  };
}
