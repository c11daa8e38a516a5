// A view, with the data that it takes to show it.
import type { Directory } from "../data/directory";
import type { Store } from "../data/store";
import { type About, type Column, DIRECTIONS, type Effect, type Item, type Job } from "../data/types";
import { follow, type Neighbourhood, openingHops, PAGE, withoutClosed } from "./neighbourhood";
import { hopKey, type Page, type View } from "./state";
import { EFFECTS, type Reached, type Trace, trace } from "./trace";

/** Up to this many objects with lineage, the page opens on the graph of all of them. */
const OPENS_ON_GRAPH = 24;
/** Up to this many, that graph can be asked for. */
const WHOLE_GRAPH = 120;
/** Up to this many, a column's path is lit within the graph. Among more, the path is drawn alone. */
const LIT_IN_PLACE = 16;
/** A path is drawn until it has this many objects on one side. The panel lists all of it. */
const MAX_PATH = 24;

export interface Scene extends Neighbourhood {
  view: View;
  store: Store;
  about: About;
  directory: Directory;
  page: Page;
  focus: Item | undefined;
  selected: Item | undefined;
  column: Column | undefined;
  job: Job | undefined;
  trace: Trace | undefined;
  /** Only the traced path is drawn. */
  isFolded: boolean;
  /** What the link names that does not exist, at least at this moment. */
  missing: "object" | "column" | "job" | "schema or folder" | undefined;
}

export function canDrawAll(directory: Directory): boolean {
  return directory.linked.length <= WHOLE_GRAPH;
}

function best(scene: Scene, effects: (Effect | undefined)[]): Effect | undefined {
  return EFFECTS.find((effect) => effects.includes(effect) && (effect !== "ROWS" || scene.view.indirect));
}

/** How a column is on the traced path, if it is. */
export function columnEffect(scene: Scene, item: Item, column: string): Effect | undefined {
  if (item === scene.selected && column === scene.column?.id) return "VALUES";
  const ways = DIRECTIONS.map((way) => scene.trace?.reached[way].get(item.id)?.columns.get(column)?.effect);
  return best(scene, ways);
}

/** How an object is on the traced path, if it is. */
export function objectEffect(scene: Scene, item: Item): Effect | undefined {
  if (item === scene.selected) return "VALUES";
  const ways = DIRECTIONS.map((way) => scene.trace?.reached[way].get(item.id)?.effect);
  return best(scene, ways);
}

/** The objects on the path that are not drawn, and that have only to do with rows. */
export function foldedAway({ trace, shown }: Scene): number {
  const reached = DIRECTIONS.flatMap((way) => [...(trace?.reached[way].values() ?? [])]);
  return new Set(
    reached.flatMap(({ item, effect }) => (effect === "ROWS" && !shown.has(item.id) ? item : [])),
  ).size;
}

/** Values get the room first, then what may be affected; what only concerns rows is drawn on request. */
function addPath({ shown, openedBy }: Neighbourhood, path: Trace, view: View): void {
  for (const way of DIRECTIONS) {
    const reached = [...path.reached[way].values()];
    const having = (effect: Effect) => reached.filter((step) => step.effect === effect);
    // A column that only steers has no other path to show.
    const onlySteers = way === "down" && !having("VALUES").length;
    const byRows = having("ROWS").filter(({ distance }) => view.rows || (onlySteers && distance === 1));
    let room = view.rows ? Number.POSITIVE_INFINITY : MAX_PATH;
    const isNext = ({ item, from }: Reached) =>
      !shown.has(item.id) && shown.has(from) && view.hops[hopKey(way, from)] !== 0;
    for (const candidates of [having("VALUES"), view.indirect ? byRows : [], having("UNKNOWN")]) {
      for (const distance of new Set(candidates.map((step) => step.distance))) {
        const level = candidates.filter((step) => step.distance === distance && isNext(step));
        for (const { item, from } of level.slice(0, Math.min(view.rows ? 4 * PAGE : PAGE, room))) {
          shown.set(item.id, item);
          openedBy.set(item.id, hopKey(way, from));
          room--;
        }
      }
    }
  }
}

function pageOf(view: View, directory: Directory, focus: Item | undefined): Page {
  const count = directory.linked.length;
  if (view.page === "graph") return focus || (count && canDrawAll(directory)) ? "graph" : "home";
  return view.page ?? (focus || (count && count <= OPENS_ON_GRAPH) ? "graph" : "home");
}

export async function loadScene(store: Store, view: View, about: About): Promise<Scene> {
  const directory = await store.directory();
  await store.load([view.focus ?? [], view.select ?? []].flat());
  const [focus, chosen] = [store.get(view.focus), store.get(view.select)];
  const page = pageOf(view, directory, focus);
  const selected = page === "graph" ? chosen : undefined;
  const column = selected?.columns.find(({ id }) => id === view.column);
  const job = directory.jobs.get(view.job ?? "");
  const path = selected && column && (await trace(store, selected, column.id));
  const isFolded = !!path && directory.linked.length > LIT_IN_PLACE;

  const drawn: Neighbourhood = { shown: new Map(), openedBy: new Map() };
  if (page === "graph" && !isFolded) {
    const all = directory.linked.map(({ id }) => id);
    const roots = focus ? [focus.id] : withoutClosed(await store.load(all), view);
    const hops = { ...(focus && (await openingHops(store, focus, view))), ...view.hops };
    await follow(store, drawn, roots, { ...view, hops });
  }
  if (selected) await follow(store, drawn, [selected.id], view);
  if (path) addPath(drawn, path, view);
  // A hop may have been opened on an object that only the path brought in.
  await follow(store, drawn, [...drawn.shown.keys()], view);

  const lacks: [Scene["missing"], unknown][] = [
    ["object", (view.focus && !focus) || (view.select && !chosen)],
    ["column", selected && view.column && !column],
    ["job", view.job && !job],
    ["schema or folder", view.group && !directory.within(view.group).length],
  ];
  const missing = lacks.find(([, isMissing]) => isMissing)?.[0];
  const known = { view, store, about, directory, page, focus, selected, column, job };
  return { ...known, ...drawn, trace: path, isFolded, missing };
}
