// Moving through the graph with the keyboard.
import type { Direction } from "../data/types";
import type { Layout, Placed } from "../graph/layout";
import { collapsing, expanding, hiddenCount } from "../view/actions";
import type { Scene } from "../view/scene";
import { focusing, selecting, type View } from "../view/state";

export const KEYS: [keys: string[], does: string][] = [
  [["/"], "Search"],
  [["←", "→"], "Go upstream or downstream"],
  [["↑", "↓"], "Trace the previous or next column"],
  [["k", "j"], "Go to the object above or below"],
  [["[", "]"], "Expand or collapse a hop"],
  [["p"], "Go to the panel"],
  [["c"], "Centre the graph on the selection"],
  [["i"], "Switch indirect edges"],
  [["+", "-", "f"], "Zoom in, zoom out, fit"],
  [["Esc"], "Clear the selection"],
];

function nearest(to: Placed, candidates: Placed[]): Placed | undefined {
  return candidates.toSorted(
    (a, b) => Math.hypot(a.x - to.x, a.y - to.y) - Math.hypot(b.x - to.x, b.y - to.y),
  )[0];
}

/** The steps taken with the arrow keys, so that the opposite key retraces them. */
const trail: { direction: Direction; from: Partial<View>; to: string }[] = [];

function spot({ select, column }: Partial<View>): string {
  return `${select} ${column}`;
}

function stepOrReturn(view: View, scene: Scene, layout: Layout, card: Placed, direction: Direction) {
  if (trail.at(-1)?.to !== spot(view)) trail.length = 0;
  if (trail.length && trail.at(-1)?.direction !== direction) return trail.pop()?.from;
  const changed = step(scene, layout, card, direction);
  if (changed?.select)
    trail.push({ direction, from: selecting(view.select, view.column), to: spot(changed) });
  return changed;
}

/** With a column selected, the step follows its values. */
function step(scene: Scene, layout: Layout, card: Placed, direction: Direction): Partial<View> | undefined {
  for (const link of scene.trace?.links ?? []) {
    const ends = [
      [link.source, link.sourceColumn],
      [link.target, link.targetColumn],
    ] as const;
    const [near, far] = direction === "up" ? [ends[1], ends[0]] : ends;
    if (near[0] === card.item.id && near[1] === scene.column?.id && far[1]) return selecting(far[0], far[1]);
  }
  const next = nearest(
    card,
    card.item[direction].flatMap(({ id }) => layout.cards.get(id) ?? []),
  );
  return next ? selecting(next.item.id) : expanding(scene, card.item, direction);
}

/** `view` may be ahead of the scene, while that is loading. */
export function changeForKey(
  key: string,
  view: View,
  scene: Scene,
  layout: Layout,
): Partial<View> | undefined {
  if (key === "i") return { indirect: !view.indirect };
  if (key === "Escape") return selecting(view.column ? view.select : null);
  const card = layout.cards.get(view.select ?? "");
  if (!card) {
    const first = scene.focus?.id ?? [...layout.cards.keys()][0];
    return first && /^(Arrow.*|j|k)$/.test(key) ? selecting(first) : undefined;
  }
  const { item } = card;
  switch (key) {
    case "ArrowLeft":
    case "ArrowRight":
      return stepOrReturn(view, scene, layout, card, key === "ArrowLeft" ? "up" : "down");
    case "ArrowUp":
    case "ArrowDown": {
      const index = item.columns.findIndex(({ id }) => id === view.column) + (key === "ArrowUp" ? -1 : 1);
      return selecting(item.id, item.columns[Math.min(index, item.columns.length - 1)]?.id);
    }
    case "j":
    case "k": {
      const stack = [...layout.cards.values()].filter(({ x }) => x === card.x);
      return selecting((stack[stack.indexOf(card) + (key === "j" ? 1 : -1)] ?? card).item.id);
    }
    case "[":
    case "]": {
      const direction = key === "[" ? "up" : "down";
      return (hiddenCount(scene, item, direction) ? expanding : collapsing)(scene, item, direction);
    }
    case "c":
      return focusing(item.id, view.column);
  }
  return undefined;
}
