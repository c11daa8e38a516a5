// All that the user has chosen, and its form in a link.
import type { Direction, Moment } from "../data/types";

export const PAGES = ["graph", "home", "jobs", "tagged", "stale", "changed", "failed", "untraced"] as const;
export type Page = (typeof PAGES)[number];

export interface View {
  /** Null leaves the choice to the focus, or else to the number of objects. */
  page: Page | null;
  /** The database, schema or folder that is open on the home page. */
  group: string | null;
  /** The object that the graph is drawn around; null for all of them. */
  focus: string | null;
  select: string | null;
  /** A column of the selected object. */
  column: string | null;
  job: string | null;
  at: Moment;
  indirect: boolean;
  /** A trace also draws the objects that only have to do with rows. */
  rows: boolean;
  /** By `hopKey`: how many neighbours are shown, where the user has said so. */
  hops: Record<string, number>;
  /** Objects that show all their columns. */
  unfolded: string[];
}

/** The point of the graph in the middle of the screen, and the zoom. */
export type Camera = [x: number, y: number, scale: number];

/** A change of what is shown or selected is a step for the Back button, unless it `replaces` the last. */
export type Change = (change: Partial<View>, replaces?: boolean) => void;

export function hopKey(direction: Direction, id: string): string {
  return `${direction}_${id}`;
}

export function selecting(id: string | null, column: string | null = null): Partial<View> {
  return { select: id, column, job: null };
}

export function focusing(id: string | null, column: string | null = null): Partial<View> {
  return {
    ...selecting(id, column),
    page: null,
    group: null,
    focus: id,
    rows: false,
    hops: {},
    unfolded: [],
  };
}

export function opening(page: Page, group: string | null = null): Partial<View> {
  return { page, group, job: null };
}

export function toLink(view: View, camera: Camera | null): string {
  const { page, group, focus, select, column, job, at } = view;
  const fields = {
    page,
    group,
    focus,
    select,
    column,
    job,
    at,
    indirect: view.indirect ? null : 0,
    rows: view.rows ? 1 : null,
    ...view.hops,
    unfold: view.unfolded.join("_") || null,
    camera: camera?.map((value, index) => value.toFixed(index < 2 ? 0 : 3)).join("_") ?? null,
  };
  const given = Object.entries(fields).flatMap(([key, value]) => (value === null ? [] : [[key, `${value}`]]));
  return `#${new URLSearchParams(given)}`;
}

export function fromLink(hash: string): { view: View; camera: Camera | null } {
  const fields = new URLSearchParams(hash.slice(1));
  const hops = [...fields].filter(([key, value]) => /^(up|down)_/.test(key) && /^\d+$/.test(value));
  const [x = Number.NaN, y = Number.NaN, scale = 0] = fields.get("camera")?.split("_").map(Number) ?? [];
  const at = fields.get("at") ?? "";
  return {
    view: {
      page: PAGES.find((page) => page === fields.get("page")) ?? null,
      group: fields.get("group"),
      focus: fields.get("focus"),
      select: fields.get("select"),
      column: fields.get("column"),
      job: fields.get("job"),
      at: /^\d{1,16}$/.test(at) ? Number(at) : null,
      indirect: fields.get("indirect") !== "0",
      rows: fields.get("rows") === "1",
      hops: Object.fromEntries(hops.map(([key, value]) => [key, Number(value)])),
      unfolded: fields.get("unfold")?.split("_") ?? [],
    },
    camera: Number.isFinite(x + y + scale) && scale > 0 ? [x, y, scale] : null,
  };
}
