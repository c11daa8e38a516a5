// A view, with the data that it takes to draw it.
import type { Store } from "../data/store";
import { type Column, DIRECTIONS, type Item, type Job, type Outline } from "../data/types";
import { follow, type Neighbourhood, openingHops, PAGE, withoutClosed } from "./neighbourhood";
import { hopKey, type View } from "./state";
import { type Trace, trace } from "./trace";

/** How many objects a column's path may add to the graph, on each side. The panel lists them all. */
const MAX_ADDED = 24;

export interface Scene extends Neighbourhood {
  view: View;
  store: Store;
  outline: Outline;
  focus: Item | undefined;
  /** The object in the link does not exist, at least at this moment. */
  isFocusMissing: boolean;
  selected: Item | undefined;
  column: Column | undefined;
  trace: Trace | undefined;
}

export function jobKey(job: Job): string {
  return `${job.namespace ?? ""}/${job.name}`;
}

/** Whether a column is on the traced path by its values (true), only by rows (false), or not at all. */
export function litBy(scene: Scene, item: Item, column: string): boolean | undefined {
  if (item === scene.selected && column === scene.column?.id) return true;
  const [up, down] = DIRECTIONS.map((way) => scene.trace?.reached[way].get(item.id)?.columns.get(column));
  return up || (down ?? up);
}

function addPath({ shown, openedBy }: Neighbourhood, path: Trace, view: View): void {
  for (const way of DIRECTIONS) {
    const fans = new Map<string, number>();
    let added = 0;
    for (const { item, from } of path.reached[way].values()) {
      const fan = fans.get(from) ?? 0;
      fans.set(from, fan + 1);
      if (shown.has(item.id) || !shown.has(from) || view.hops[hopKey(way, from)] === 0) continue;
      if (fan >= PAGE || added++ >= MAX_ADDED) continue;
      shown.set(item.id, item);
      openedBy.set(item.id, hopKey(way, from));
    }
  }
}

export async function loadScene(store: Store, view: View): Promise<Scene> {
  const [outline] = await Promise.all([
    store.outline(),
    store.load([view.focus ?? [], view.select ?? []].flat()),
  ]);
  const fallback = outline.overview ? [] : [outline.latest ?? []].flat();
  const focus = store.get(view.focus) ?? (await store.load(fallback))[0];
  const selected = store.get(view.select);
  const roots = focus ? [focus.id] : withoutClosed(await store.load(outline.overview ?? []), view);
  const hops = { ...(focus && (await openingHops(store, focus, view))), ...view.hops };
  const column = selected?.columns.find(({ id }) => id === view.column);
  const path = selected && column && (await trace(store, selected, column.id, view.indirect));
  const drawn: Neighbourhood = { shown: new Map(), openedBy: new Map() };
  await follow(store, drawn, roots, { ...view, hops });
  if (selected) await follow(store, drawn, [selected.id], view);
  if (path) addPath(drawn, path, view);
  // A hop may have been opened on an object that only the path brought in.
  await follow(store, drawn, [...drawn.shown.keys()], view);
  const isFocusMissing = view.focus !== null && !store.get(view.focus);
  return { view, store, outline, focus, isFocusMissing, ...drawn, selected, column, trace: path };
}
