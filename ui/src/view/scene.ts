// A view, with the data that it takes to draw it.
import type { Store } from "../data/store";
import { type Column, DIRECTIONS, type Item, type Job, type Outline } from "../data/types";
import { follow, type Neighbourhood, openingHops, PAGE, withoutClosed } from "./neighbourhood";
import { hopKey, type View } from "./state";
import { type Trace, trace } from "./trace";

/** A column's path is drawn until it fans out wider, or runs further, than this. The panel lists all of it. */
const [MAX_PATH_WIDTH, MAX_PATH_LENGTH] = [12, 30];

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
    const reached = [...path.reached[way].values()];
    const byValue = reached.filter(({ columns }) => [...columns.values()].some(Boolean));
    // Values get the room first; what only steers is drawn if it fits too.
    for (const candidates of [byValue, reached]) {
      for (let distance = 1; distance <= MAX_PATH_LENGTH; distance++) {
        const level = candidates.filter(
          (step) =>
            step.distance === distance && shown.has(step.from) && view.hops[hopKey(way, step.from)] !== 0,
        );
        const fallback = distance === 1 ? level.slice(0, PAGE) : [];
        for (const { item, from } of level.length > MAX_PATH_WIDTH ? fallback : level) {
          if (shown.has(item.id)) continue;
          shown.set(item.id, item);
          openedBy.set(item.id, hopKey(way, from));
        }
      }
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
