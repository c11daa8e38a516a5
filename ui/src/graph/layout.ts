// Places the cards with dagre, and turns its routes into lines.
import { Graph, layout as runDagre } from "@dagrejs/dagre";
import { DIRECTIONS, type Direction, type Effect, type Input } from "../data/types";
import { neighbours } from "../view/neighbourhood";
import { objectEffect, type Scene } from "../view/scene";
import { type Link, ROWS } from "../view/trace";
import { type Card, cardOf, columnY, headerY, jobIdOf, jobY, pillOf, ROW_BUDGETS, widthFor } from "./cards";

const GAP = { ranks: 56, widestRanks: 140, widestPath: 88, cards: 20, lines: 14 };
/** Cards list fewer columns rather than make the graph taller than this. */
const COMFORTABLE_HEIGHT = 820;
export const MARGIN = 36;

export const EFFECT_CLASSES = { VALUES: "value", ROWS: "rows", UNKNOWN: "maybe" } as const;

export interface Placed extends Card {
  width: number;
  x: number;
  y: number;
}

export interface Line {
  key: string;
  path: string;
  end: [x: number, y: number];
  source: string;
  target: string;
  job: string | null;
  indirect: boolean;
  /** Of the edges behind the line, the most trusted. */
  input: Input;
  level: "object" | (typeof EFFECT_CLASSES)[Effect];
}

export interface Layout {
  cards: Map<string, Placed>;
  lines: Line[];
  bounds: { x: number; y: number; width: number; height: number };
}

interface Point {
  x: number;
  y: number;
}

/** Many lines out of or into one card need room to fan out. */
function rankGap(scene: Scene): number {
  const fans = [...scene.shown.values()].flatMap((item) =>
    DIRECTIONS.map((way) => neighbours(item, way, scene.view).filter(({ id }) => scene.shown.has(id)).length),
  );
  const pills = scene.focus || scene.isFolded ? 20 : 0;
  return Math.min(
    GAP.ranks + pills + 10 * (Math.max(3, ...fans) - 3),
    scene.isFolded ? GAP.widestPath : GAP.widestRanks,
  );
}

/** The links of the trace that are drawn. Between objects on a folded path, those are the values' only. */
function drawnLinks(scene: Scene): Link[] {
  const { shown, view, isFolded } = scene;
  return (scene.trace?.links ?? []).filter(({ source, target, effect }) => {
    const ends = [source, target].flatMap((id) => shown.get(id) ?? []);
    if (ends.length < 2 || (effect === "ROWS" && !view.indirect)) return false;
    if (effect === "VALUES" || (effect === "ROWS" && (view.rows || !isFolded))) return true;
    return ends.some((item) => objectEffect(scene, item) === effect);
  });
}

function arrange(scene: Scene, cards: Card[], width: number): Graph {
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", ranksep: rankGap(scene), nodesep: GAP.cards, edgesep: GAP.lines });
  for (const { item, height } of cards) graph.setNode(item.id, { width, height });
  for (const { item } of cards) {
    for (const { id } of neighbours(item, "up", scene.view)) {
      if (scene.shown.has(id)) graph.setEdge(id, item.id, {});
    }
  }
  runDagre(graph);
  return graph;
}

/** It does not depend on the selection, so that a click does not fold every card. */
function rowBudget(scene: Scene, width: number): number {
  if (scene.isFolded) return 0;
  const items = [...scene.shown.values()];
  const ranked = arrange(
    scene,
    items.map((item) => cardOf(scene, item, width, 0, false)),
    width,
  );
  const fits = (budget: number) => {
    const heights = new Map<number, number>();
    for (const item of items) {
      const { x } = ranked.node(item.id);
      heights.set(x, (heights.get(x) ?? 0) + cardOf(scene, item, width, budget, false).height + GAP.cards);
    }
    return Math.max(...heights.values()) <= COMFORTABLE_HEIGHT;
  };
  return ROW_BUDGETS.find(fits) ?? 0;
}

/** From one card's right side to another's left, along the lanes that dagre kept free between them. */
function route(from: Point, to: Point, lanes: Point[], width: number): string {
  const isBackward = to.x < from.x;
  const half = (isBackward ? -width : width) / 2;
  const curve = (a: Point, b: Point, leave: number, arrive: number) => {
    const reach = Math.max(Math.abs(b.x - a.x) / 2, leave === arrive && !isBackward ? 0 : 48);
    return `C${a.x + leave * reach} ${a.y} ${b.x - arrive * reach} ${b.y} ${b.x} ${b.y}`;
  };
  let [path, at, heading] = [`M${from.x} ${from.y}`, from, 1];
  for (const lane of lanes) {
    path += `${curve(at, { x: lane.x - half, y: lane.y }, heading, Math.sign(half))}H${lane.x + half}`;
    [at, heading] = [{ x: lane.x + half, y: lane.y }, Math.sign(half)];
  }
  return path + curve(at, to, heading, 1);
}

export function layOut(scene: Scene): Layout {
  const cardWidth = widthFor([...scene.shown.values()]);
  const budget = rowBudget(scene, cardWidth);
  const sized = [...scene.shown.values()]
    .sort((a, b) => (a.name < b.name ? 1 : -1))
    .map((item) => {
      const isChosen = (item === scene.focus && !scene.isFolded) || item === scene.selected;
      return cardOf(scene, item, cardWidth, isChosen ? Math.max(...ROW_BUDGETS) : budget, true);
    });
  const graph = arrange(scene, sized, cardWidth);
  const placed = sized.map((card) => {
    const { x, y } = graph.node(card.item.id);
    return { ...card, width: cardWidth, x: x - cardWidth / 2, y: y - card.height / 2 };
  });
  const cards = new Map(placed.sort((a, b) => a.x - b.x || a.y - b.y).map((card) => [card.item.id, card]));
  const rankCentres = new Set(placed.map(({ x }) => Math.round(x + cardWidth / 2)));
  const extent: Point[] = placed.flatMap((card) => [
    card,
    { x: card.x + cardWidth, y: card.y + card.height },
  ]);

  function connect(
    source: Placed,
    sourceY: number,
    target: Placed,
    targetY: number,
  ): Pick<Line, "path" | "end"> {
    const jut = (card: Placed, y: number, way: Direction) =>
      y === headerY(card) ? pillOf(scene, card.item, way).jut : 0;
    const from = { x: source.x + cardWidth + jut(source, sourceY, "down"), y: source.y + sourceY };
    const to = { x: target.x - jut(target, targetY, "up"), y: target.y + targetY };
    if (source === target) {
      const path = `M${target.x} ${from.y}C${to.x - 34} ${from.y} ${to.x - 34} ${to.y} ${to.x} ${to.y}`;
      return { path, end: [to.x, to.y] };
    }
    const points: Point[] = graph.edge(source.item.id, target.item.id)?.points ?? [];
    let lanes = points.slice(1, -1).filter(({ x }) => rankCentres.has(Math.round(x)));
    if (target.x < source.x) {
      // A line that closes a cycle leaves above its source, and comes back above its target.
      const above = (card: Placed) => ({ x: card.x + cardWidth / 2, y: card.y - GAP.cards / 2 });
      lanes = [above(source), ...lanes, above(target)];
    }
    extent.push(...lanes);
    return { path: route(from, to, lanes, cardWidth), end: [to.x, to.y] };
  }

  const links = drawnLinks(scene);
  const joined = new Set(links.map(({ source, target }) => `${source} ${target}`));
  const lines = new Map<string, Line>();
  for (const target of cards.values()) {
    for (const input of target.item.inputs) {
      const source = cards.get(input.source);
      if (!source || source === target || (input.indirect && !scene.view.indirect)) continue;
      // On a folded path, the lines of its columns say it all.
      if (scene.isFolded && joined.has(`${input.source} ${target.item.id}`)) continue;
      const job = jobIdOf(target.item, input);
      const index = target.jobs.findIndex(({ id }) => id === job);
      const key = [input.source, target.item.id, index].join();
      const drawn = lines.get(key);
      if (drawn) {
        drawn.indirect &&= input.indirect;
        continue;
      }
      lines.set(key, {
        ...connect(source, headerY(source), target, index < 0 ? headerY(target) : jobY(index)),
        key,
        source: input.source,
        target: target.item.id,
        job,
        indirect: input.indirect,
        input,
        level: "object",
      });
    }
  }
  // Those of values come first in a trace, and are to be drawn on top.
  for (const link of links.toReversed()) {
    const [source, target] = [cards.get(link.source), cards.get(link.target)];
    if (!source || !target) continue;
    // What may flow between columns that are folded away is one line between the two objects.
    const endY = (card: Placed, column: string) =>
      columnY(card, link.effect === "UNKNOWN" && !card.rows.some(({ id }) => id === column) ? ROWS : column);
    const [fromY, toY] = [endY(source, link.sourceColumn), endY(target, link.targetColumn)];
    const key = [link.source, fromY, link.target, toY].join();
    lines.set(key, {
      ...link,
      ...connect(source, fromY, target, toY),
      key,
      job: null,
      indirect: link.effect === "ROWS" && link.targetColumn === ROWS,
      level: EFFECT_CLASSES[link.effect],
    });
  }

  const span = (axis: keyof Point) => {
    const values = extent.map((point) => point[axis]);
    const low = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
    return [low - MARGIN, values.reduce((a, b) => Math.max(a, b), low) - low + 2 * MARGIN] as const;
  };
  const [[x, width], [y, height]] = [span("x"), span("y")];
  return { cards, lines: [...lines.values()], bounds: { x, y, width, height } };
}
