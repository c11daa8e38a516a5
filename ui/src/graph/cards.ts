// What each object's card holds, and where within it.
import type { Column, Direction, Input, Item, Job } from "../data/types";
import { hiddenCount } from "../view/actions";
import { columnEffect, objectEffect, type Scene } from "../view/scene";
import { ROWS } from "../view/trace";
import { type Badge, badgesOf, isOn, MAY_BE_A_SOURCE, MAY_BE_AFFECTED, tagBadges } from "./badges";
import { counted, measure, wrap } from "./text";

export const SIZE = { header: 46, titleLine: 16, badges: 23, row: 22, padding: 4, job: 22, jobStep: 30 };
/** In pixels, as styles/graph.css has them. */
export const TEXT = { title: 13, name: 12.5, small: 11.5, chip: 11 };
/** How many columns a card lists, from roomy to crowded. */
export const ROW_BUDGETS = [10, 4, 0];
const [MIN_WIDTH, MAX_WIDTH] = [200, 248];
/** What a header holds besides its label. */
export const LABEL_INSET = 54;
const MAX_LIT_ROWS = 8;
const MAX_JOBS = 3;

export interface Card {
  item: Item;
  title: string[];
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

export function jobIdOf(item: Item, input: Input): string | null {
  return item.statements[input.statement]?.job ?? null;
}

/** All cards have one width, which long names stretch until they have to be wrapped. */
export function widthFor(items: Item[]): number {
  const needed = items.map(({ title }) => Math.ceil((measure(title, TEXT.title, 600) + LABEL_INSET) / 8) * 8);
  return Math.min(Math.max(MIN_WIDTH, ...needed), MAX_WIDTH);
}

/** The count of undrawn neighbours on one side of a header, and how far it juts out. */
export function pillOf(scene: Scene, item: Item, direction: Direction) {
  const [hidden, omitted] = [hiddenCount(scene, item, direction), item.omitted[direction]];
  const text = `+${hidden || omitted}`;
  const width = Math.max(20, measure(text, TEXT.chip, 600) + 12);
  return { hidden, omitted, text, width, jut: hidden || omitted ? width - 6 : 0 };
}

/** With `budget` columns, and if the card is `traced`, those on the path. */
export function cardOf(scene: Scene, item: Item, width: number, budget: number, traced: boolean): Card {
  const { columns } = item;
  const fitsAnyway = budget > 0 && columns.length <= budget + 2;
  const isUnfolded = !fitsAnyway && traced && scene.view.unfolded.includes(item.id);
  let rows = columns;
  if (!fitsAnyway && !isUnfolded) {
    const folded = traced ? columns.slice(budget) : [];
    const lit = folded.filter(({ id }) => columnEffect(scene, item, id) === "VALUES");
    // Columns that only steer are listed upstream, if they are drawn; downstream they are whole tables.
    const steerers = scene.view.indirect && (scene.view.rows || !scene.isFolded);
    const steering = folded.filter(
      ({ id }) => steerers && scene.trace?.reached.up.get(item.id)?.columns.has(id),
    );
    const chosen = traced && item === scene.selected ? [scene.column] : [];
    const extra = new Set([...new Set([...chosen, ...lit, ...steering])].slice(0, MAX_LIT_ROWS));
    rows = columns.filter((column, index) => index < budget || extra.has(column));
  }
  const rest = columns.length - rows.length;
  const more = rest ? counted(rest, rows.length ? "more column" : "column") : null;
  const toggle = isUnfolded ? "Fewer columns" : more;
  const jobs = scene.directory.writersOf(item.id).slice(0, MAX_JOBS);
  // Tags that the rows show need not be repeated above them.
  const rowsShowTags = item.tags.every((tag) => rows.some(({ name }) => isOn(tag, name)));
  const isRepeated = rowsShowTags && tagBadges(item).length === 1 && !item.gaps.length;
  const badges = badgesOf(isRepeated ? { ...item, tags: [] } : item);
  if (traced && scene.trace && objectEffect(scene, item) === "UNKNOWN") {
    badges.unshift(scene.trace.reached.down.has(item.id) ? MAY_BE_AFFECTED : MAY_BE_A_SOURCE);
  }
  const title = wrap(item.title, width - LABEL_INSET, TEXT.title, 600);
  const top = jobs.length * SIZE.jobStep;
  const rowsTop = top + SIZE.header + (title.length - 1) * SIZE.titleLine + (badges.length ? SIZE.badges : 0);
  const lines = rows.length + Number(!!toggle);
  const height = rowsTop + (lines ? lines * SIZE.row + 2 * SIZE.padding : 0);
  return { item, title, jobs, badges, rows, toggle, top, rowsTop, height };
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

/** A column that is folded away is reached at the row that unfolds it; the object's rows at its header. */
export function columnY(card: Card, column: string): number {
  if (column === ROWS) return headerY(card);
  const index = card.rows.findIndex(({ id }) => id === column);
  return index >= 0 ? rowY(card, index) : card.toggle ? rowY(card, card.rows.length) : headerY(card);
}
