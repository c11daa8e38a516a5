// The search of a saved page. It orders as lineage_db/explorer/search.py does.
import type { Hit, Item } from "./types";

const LIMIT = 30;

function rank(name: string, text: string): number {
  return name === text ? 0 : name.startsWith(text) ? 1 : name.includes(text) ? 2 : 3;
}

function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function search(items: Iterable<Item>, typed: string): Hit[] {
  const text = typed.trim().toLowerCase();
  if (!text) return [];
  const dot = text.lastIndexOf(".");
  const [owner, tail] = [text.slice(0, Math.max(dot, 0)), text.slice(dot + 1)];
  const found: { rank: number; word: string; item: Item; column: Hit["column"] }[] = [];
  for (const item of items) {
    const [label, name] = [item.label.toLowerCase(), `.${item.name.toLowerCase()}`];
    if (label.includes(text) || name.includes(text, 1)) {
      const isWhole = dot >= 0 && name.endsWith(`.${text}`);
      found.push({ rank: isWhole ? 0 : rank(label, text), word: item.label, item, column: null });
    }
    for (const column of item.columns) {
      const own = column.name.toLowerCase();
      if (column.dropped || !own.includes(tail)) continue;
      if (own.includes(text)) {
        found.push({ rank: rank(own, text), word: column.name, item, column });
      } else if (label.includes(owner) || name.endsWith(owner)) {
        const isWhole = owner === label || name.endsWith(`.${owner}`);
        found.push({ rank: rank(own, tail) + Number(!isWhole), word: column.name, item, column });
      }
    }
  }
  found.sort(
    (a, b) =>
      a.rank - b.rank ||
      Number(!!a.column) - Number(!!b.column) ||
      a.word.length - b.word.length ||
      compare(a.word, b.word) ||
      compare(a.item.name, b.item.name),
  );
  return found.slice(0, LIMIT).map(({ item, column }) => ({ ...item, column }));
}
