// The path of a column or an object. Upstream it is that of `trace_lineage`, and downstream that of
// `lineage_impact`: tests/explorer/test_agreement.py holds the two together on generated histories.
import type { Store } from "../data/store";
import { type Affected, DIRECTIONS, type Direction, type Effect, type Input, type Item } from "../data/types";

/** A walk stops once it has had to look at this many objects. */
export const MAX_OBJECTS = 600;
/** A path has the last of these that any of its links has. The best path has the first. */
export const EFFECTS: Effect[] = ["VALUES", "ROWS", "UNKNOWN"];
/** In place of a column's id: the object's rows. */
export const ROWS = "";
const STEERING = ["JOIN", "FILTER", "GROUP_BY", "SORT"];

/** A line of the path. Either end may be `ROWS`, and is then drawn at the object as a whole. */
export interface Link {
  source: string;
  sourceColumn: string;
  target: string;
  targetColumn: string;
  input: Input;
  effect: Effect;
}

export interface Reached {
  item: Item;
  /** The best of its columns', and the fewest steps with that effect. */
  effect: Effect;
  distance: number;
  /** The object that it was first reached from. */
  from: string;
  columns: Map<string, { effect: Effect; distance: number }>;
}

export interface Trace {
  reached: Record<Direction, Map<string, Reached>>;
  links: Link[];
  isCut: boolean;
}

/** A link, with the columns at its far end. */
interface Crossing extends Pick<Link, "sourceColumn" | "targetColumn" | "effect"> {
  far: string[];
}

function flowEffect(subtype: string | null): Effect {
  return STEERING.includes(subtype ?? "") ? "ROWS" : "VALUES";
}

/** Where one edge into `target` leads from the columns `near` of its source. */
function* downstream(target: Item, input: Input, near: Set<string>): Generator<Crossing> {
  const isOwn = input.source === target.id;
  const known = new Set(target.columns.map(({ id }) => id));
  const present = [ROWS, ...target.columns.flatMap(({ id, dropped }) => (dropped ? [] : id))];
  const to = (sourceColumn: string, far: string[], effect: Effect, targetColumn = ROWS): Crossing => ({
    sourceColumn,
    targetColumn,
    effect,
    far: far.filter((id) => (id === ROWS || known.has(id)) && !(isOwn && id === sourceColumn)),
  });
  for (const flow of input.flows) {
    if (near.has(flow.source)) yield to(flow.source, [flow.target], flowEffect(flow.subtype), flow.target);
  }
  for (const { source } of input.steering) {
    if (near.has(source))
      yield to(source, input.keepsRows ? input.written : [ROWS, ...input.written], "ROWS");
  }
  if (isOwn) return;
  if (near.has(ROWS) && !input.unmapped) {
    yield to(ROWS, input.keepsRows ? present.filter((id) => input.written.includes(id)) : present, "ROWS");
  }
  for (const hidden of input.hidden) {
    const [first = ROWS] = near;
    const covered = present.filter((id) => id === (hidden ?? id));
    yield to(near.size > 1 ? ROWS : first, covered, "UNKNOWN", hidden ?? ROWS);
  }
}

/** Where one edge into `target` leads from its columns `near`. At a source's rows the path ends. */
function* upstream(target: Item, input: Input, near: Set<string>): Generator<Crossing> {
  const isOwn = input.source === target.id;
  const to = (sourceColumn: string, targetColumn: string, effect: Effect): Crossing => ({
    sourceColumn,
    targetColumn,
    effect,
    far: [sourceColumn],
  });
  for (const flow of input.flows) {
    if (near.has(flow.target)) yield to(flow.source, flow.target, flowEffect(flow.subtype));
  }
  for (const { source } of input.steering) {
    if (input.written.some((id) => near.has(id) && !(isOwn && id === source))) yield to(source, ROWS, "ROWS");
  }
  for (const column of isOwn ? [] : near) {
    if (input.counted.includes(column)) yield to(ROWS, column, "VALUES");
    else if (column !== ROWS && input.hidden.some((id) => column === (id ?? column))) {
      yield to(ROWS, column, "UNKNOWN");
    }
  }
}

class Tracer {
  readonly reached: Trace["reached"] = { up: new Map(), down: new Map() };
  readonly links = new Map<string, Link>();
  private readonly visited = { up: new Set<string>(), down: new Set<string>() };
  isCut = false;

  constructor(
    private readonly store: Store,
    private readonly start: Item,
    private readonly columns: string[],
  ) {}

  /** Breadth first, over the links whose effect is no worse than `effect`. */
  async walk(direction: Direction, effect: Effect): Promise<void> {
    const isUp = direction === "up";
    const seen = new Set(this.columns.map((column) => `${this.start.id} ${column}`));
    let frontier = new Map([[this.start.id, new Set(this.columns)]]);
    for (let distance = 1; frontier.size; distance++) {
      const holders = [...frontier.keys()];
      const readers = isUp ? [] : holders.flatMap((id) => this.store.get(id)?.down ?? []);
      const steps: [near: string, far: string, column: string][] = [];
      for (const item of await this.load([...holders, ...readers.map(({ id }) => id)], direction)) {
        for (const input of item.inputs) {
          const [nearId, farId] = isUp ? [item.id, input.source] : [input.source, item.id];
          const near = frontier.get(nearId);
          for (const { far, ...ends } of near ? (isUp ? upstream : downstream)(item, input, near) : []) {
            if (!far.length || EFFECTS.indexOf(ends.effect) > EFFECTS.indexOf(effect)) continue;
            const key = [input.source, ends.sourceColumn, item.id, ends.targetColumn].join();
            const link = { ...ends, source: input.source, target: item.id, input, effect };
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
        direction,
      );
      frontier = new Map();
      for (const [from, far, id] of steps) {
        const item = this.visited[direction].has(far) && this.store.get(far);
        if (!item) continue;
        const reached = this.reached[direction].get(far) ?? {
          item,
          effect,
          distance,
          from,
          columns: new Map(),
        };
        this.reached[direction].set(far, reached);
        if (!reached.columns.has(id)) reached.columns.set(id, { effect, distance });
        frontier.set(far, (frontier.get(far) ?? new Set<string>()).add(id));
      }
    }
  }

  private load(ids: string[], direction: Direction): Promise<Item[]> {
    const visited = this.visited[direction];
    for (const id of ids) {
      if (visited.size < MAX_OBJECTS) visited.add(id);
      this.isCut ||= !visited.has(id);
    }
    return this.store.load(ids.filter((id) => visited.has(id)));
  }
}

function departures(start: Item, column: string | null): string[] {
  return column ? [column] : [ROWS, ...start.columns.map(({ id }) => id)];
}

/** Of a column, both ways; of a whole object, downstream. */
export async function trace(store: Store, start: Item, column: string | null): Promise<Trace> {
  const tracer = new Tracer(store, start, departures(start, column));
  const directions: Direction[] = column ? DIRECTIONS : ["down"];
  for (const effect of EFFECTS) await Promise.all(directions.map((way) => tracer.walk(way, effect)));
  return { reached: tracer.reached, links: [...tracer.links.values()], isCut: tracer.isCut };
}

function isBetter(
  a: Pick<Affected, "effect" | "distance">,
  b: Pick<Affected, "effect" | "distance">,
): boolean {
  return (EFFECTS.indexOf(a.effect) - EFFECTS.indexOf(b.effect) || a.distance - b.distance) < 0;
}

/** The objects that a trace reaches one way, and downstream their readers too, nearest first. */
export function affectedBy(path: Trace, start: Item, column: string | null, way: Direction): Affected[] {
  const reached = [...path.reached[way].values()];
  const found = new Map<string, Affected>();
  for (const { item, effect, distance, columns } of reached) {
    const named = item.columns.flatMap(({ id, name }) => {
      const way = columns.get(id);
      return way ? { name, effect: way.effect } : [];
    });
    const { id, name } = item;
    if (column || item !== start) found.set(id, { id, name, effect, distance, columns: named });
  }
  const origin: Reached["columns"] = new Map(
    departures(start, column).map((id) => [id, { effect: "VALUES", distance: 0 }]),
  );
  for (const { item, columns } of way === "down" ? [{ item: start, columns: origin }, ...reached] : []) {
    for (const { id, name, uses, hasGap } of item.readers) {
      for (const [part, arrival] of columns) {
        const direct = uses.flatMap((use): Effect[] =>
          (use.column ?? ROWS) === part ? [use.steers ? "ROWS" : "VALUES"] : [],
        );
        for (const own of hasGap ? [...direct, "UNKNOWN" as const] : direct) {
          const effect = EFFECTS.indexOf(own) > EFFECTS.indexOf(arrival.effect) ? own : arrival.effect;
          const reader = { id, name, effect, distance: arrival.distance + 1, columns: [] };
          const known = found.get(id);
          if (!known || isBetter(reader, known)) found.set(id, reader);
        }
      }
    }
  }
  return [...found.values()].sort((a, b) => a.distance - b.distance || (a.name < b.name ? -1 : 1));
}
