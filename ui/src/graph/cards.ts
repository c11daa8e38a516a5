// What each object's card holds, and where within it.
import type { Column, Direction, Input, Item, Job } from "../data/types";
import { hiddenCount } from "../view/actions";
import { jobKey, litBy, type Scene } from "../view/scene";
import { counted, measure } from "./text";

export const SIZE = { header: 46, badges: 22, row: 21, padding: 4, job: 22, jobStep: 32 };
/** How many columns a card lists, from roomy to crowded. */
export const ROW_BUDGETS = [10, 4, 0];
const [MIN_WIDTH, MAX_WIDTH] = [208, 280];
/** What a header holds besides its label. */
export const LABEL_INSET = 54;
const MAX_LIT_ROWS = 8;
const MAX_JOBS = 3;

export interface Badge {
  kind: "dropped" | "detached" | "reported" | "stale" | "gap" | "tag" | "masked";
  text: string;
  hint: string;
}

export interface Card {
  item: Item;
  jobs: Job[];
  badges: Badge[];
  rows: Column[];
  /** The last row, which folds or unfolds the columns. */
  toggle: string | null;
  /** From the top of the jobs above the card. */
  top: number;
  rowsTop: number;
  height: number;
}

export function jobOf(item: Item, input: Input): Job | null {
  return item.statements[input.statement]?.job ?? null;
}

export function jobsOf(item: Item): Job[] {
  const jobs = item.statements.flatMap(({ job }) => job ?? []);
  return [...new Map(jobs.map((job) => [jobKey(job), job])).values()];
}

export function tagBadges(item: Item, columnName?: string): Badge[] {
  const tags = item.tags.filter((tag) => columnName === undefined || tag.columnName === columnName);
  return [...new Set(tags.map(({ name }) => name))].map((name) =>
    tags.every((tag) => tag.name !== name || tag.masked)
      ? { kind: "masked", text: `${name} masked`, hint: `Values tagged ${name} arrive here masked` }
      : { kind: "tag", text: name, hint: `Holds values tagged ${name}` },
  );
}

export function badgesOf(item: Item): Badge[] {
  const badges: Badge[] = [];
  if (item.status === "DROPPED") {
    badges.push({ kind: "dropped", text: "dropped", hint: "It is gone, but what was made from it is not" });
  } else if (item.status === "DETACHED") {
    badges.push({
      kind: "detached",
      text: "detached",
      hint: "Its database is not attached, so it is as last recorded",
    });
  }
  const origin = item.inputs[0]?.origin;
  if (origin && origin !== "observed") {
    badges.push({ kind: "reported", text: origin, hint: `Its lineage is ${origin}: no run was observed` });
  }
  if (item.gaps.length) {
    const hint = item.gaps.map(({ message }) => message).join("\n");
    badges.push({ kind: "gap", text: counted(item.gaps.length, "gap"), hint });
  }
  if (item.stale) badges.push({ kind: "stale", text: "stale", hint: item.stale });
  return [...badges, ...tagBadges(item)];
}

/** All cards have one width, which long names stretch. */
export function widthFor(items: Item[]): number {
  const needed = items.map(({ label }) => Math.ceil((measure(label, 13, 600) + LABEL_INSET) / 8) * 8);
  return Math.min(Math.max(MIN_WIDTH, ...needed), MAX_WIDTH);
}

/** The count of undrawn neighbours on one side of a header, and how far it juts out. */
export function pillOf(scene: Scene, item: Item, direction: Direction) {
  const [hidden, omitted] = [hiddenCount(scene, item, direction), item.omitted[direction]];
  const text = `+${hidden || omitted}`;
  const width = Math.max(20, measure(text, 10.5, 600) + 12);
  return { hidden, omitted, text, width, jut: hidden || omitted ? width - 6 : 0 };
}

export function cardOf(item: Item, budget: number, scene: Scene | null): Card {
  const { columns } = item;
  const fitsAnyway = budget > 0 && columns.length <= budget + 2;
  const isUnfolded = !fitsAnyway && !!scene?.view.unfolded.includes(item.id);
  let rows = columns;
  if (!fitsAnyway && !isUnfolded) {
    const lit = columns.slice(budget).filter(({ id }) => scene && litBy(scene, item, id));
    // Columns that only steer are listed upstream, if there is room; downstream they are whole tables.
    const steering = columns
      .slice(budget)
      .filter(({ id }) => budget && scene?.trace?.reached.up.get(item.id)?.columns.has(id));
    const chosen = item === scene?.selected ? [scene.column] : [];
    const extra = new Set([...new Set([...chosen, ...lit, ...steering])].slice(0, MAX_LIT_ROWS));
    rows = columns.filter((column, index) => index < budget || extra.has(column));
  }
  const rest = columns.length - rows.length;
  const more = rest ? counted(rest, rows.length ? "more column" : "column") : null;
  const toggle = isUnfolded ? "Fewer columns" : more;
  const jobs = jobsOf(item).slice(0, MAX_JOBS);
  // Tags that the rows show need not be repeated above them.
  const rowsShowTags = item.tags.every((tag) => rows.some(({ name }) => name === tag.columnName));
  const isRepeated = rowsShowTags && tagBadges(item).length === 1 && !item.gaps.length;
  const badges = badgesOf(isRepeated ? { ...item, tags: [] } : item);
  const top = jobs.length * SIZE.jobStep;
  const rowsTop = top + SIZE.header + (badges.length ? SIZE.badges : 0);
  const lines = rows.length + Number(!!toggle);
  const height = rowsTop + (lines ? lines * SIZE.row + 2 * SIZE.padding : 0);
  return { item, jobs, badges, rows, toggle, top, rowsTop, height };
}

export function headerY(card: Card): number {
  return card.top + SIZE.header / 2;
}

export function jobY(index: number): number {
  return index * SIZE.jobStep + SIZE.job / 2;
}

export function rowY(card: Card, index: number): number {
  return card.rowsTop + SIZE.padding + (index + 0.5) * SIZE.row;
}

/** A column that is folded away is reached at the row that unfolds it. */
export function columnY(card: Card, column: string): number {
  const index = card.rows.findIndex(({ id }) => id === column);
  return index >= 0 ? rowY(card, index) : card.toggle ? rowY(card, card.rows.length) : headerY(card);
}
