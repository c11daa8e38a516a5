// Changes to the view that more than one control makes.
import type { Direction, Item } from "../data/types";
import { neighbours, PAGE } from "./neighbourhood";
import type { Scene } from "./scene";
import { focusing, hopKey, selecting, type View } from "./state";

export function hiddenCount(scene: Scene, item: Item, direction: Direction): number {
  return neighbours(item, direction, scene.view).filter(({ id }) => !scene.shown.has(id)).length;
}

/** Shows the next few neighbours that are not in the graph yet. */
export function expanding(scene: Scene, item: Item, direction: Direction): Partial<View> {
  const all = neighbours(item, direction, scene.view);
  const last = all.filter(({ id }) => !scene.shown.has(id))[PAGE - 1];
  const count = last ? all.indexOf(last) + 1 : all.length;
  return { hops: { ...scene.view.hops, [hopKey(direction, item.id)]: count } };
}

export function collapsing(scene: Scene, item: Item, direction: Direction): Partial<View> {
  // A selection behind the hop would keep itself in view.
  const selection = scene.selected === item || !scene.selected ? {} : selecting(item.id);
  return { ...selection, hops: { ...scene.view.hops, [hopKey(direction, item.id)]: 0 } };
}

/** Whether closing a side would take anything out of the graph: not so where it only leads back to the focus. */
export function canCollapse(scene: Scene, item: Item, direction: Direction): boolean {
  const back = direction === "up" ? "down" : "up";
  return neighbours(item, direction, scene.view).some(({ id }) => {
    const other = scene.shown.get(id);
    if (!other || scene.view.hops[hopKey(direction, item.id)] === 0) return false;
    if (scene.focus) return scene.openedBy.get(id) === hopKey(direction, item.id);
    return neighbours(other, back, scene.view).every(
      (way) =>
        way.id === item.id || !scene.shown.has(way.id) || scene.view.hops[hopKey(direction, way.id)] === 0,
    );
  });
}

/** Selects an object, and draws the graph around it if it is not in view. */
export function goingTo(scene: Scene, id: string, column: string | null = null): Partial<View> {
  return scene.shown.has(id) ? selecting(id, column) : focusing(id, column);
}
