// SVG does not shorten or wrap text by itself.

export const FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';

const context = document.createElement("canvas").getContext("2d");

export function measure(text: string, size: number, weight = 400): number {
  if (!context) return text.length * size * 0.6;
  context.font = `${weight} ${size}px ${FONT}`;
  return context.measureText(text).width;
}

/** Cuts out the middle, since long names tend to differ at their ends. */
export function shorten(text: string, width: number, size: number, weight = 400): string {
  if (measure(text, size, weight) <= width) return text;
  const letters = [...text];
  for (let kept = Math.min(letters.length - 1, Math.ceil(width / 3)); kept > 1; kept--) {
    const tail = Math.floor(kept / 2);
    const short = `${letters.slice(0, kept - tail).join("")}…${letters.slice(-tail).join("")}`;
    if (measure(short, size, weight) <= width) return short;
  }
  return "…";
}

/** Like `shorten`, but where that would give another of `names` the same, it shows where they differ. */
export function shortenAmong(
  names: string[],
  text: string,
  width: number,
  size: number,
  weight = 400,
): string {
  const short = shorten(text, width, size, weight);
  if (short === text) return text;
  const [head = "", tail = ""] = short.split("…");
  const twins = names.filter((name) => name !== text && name.startsWith(head) && name.endsWith(tail));
  if (!twins.length) return short;
  const shared = Math.max(...twins.map((twin) => text.split("").findIndex((unit, at) => unit !== twin[at])));
  return shorten(`…${text.slice(Math.max(shared - 2, 1))}`, width, size, weight);
}

/** A name in pieces, after each of which a line may end. */
export function pieces(text: string): string[] {
  return text.split(/(?<=[_./\\ -])(?=[^_./\\ -])/u);
}

/** The lines of a name that is written out whole. */
export function wrap(text: string, width: number, size: number, weight = 400): string[] {
  const fits = (line: string) => measure(line, size, weight) <= width;
  if (fits(text)) return [text];
  const lines = [""];
  for (const piece of pieces(text).flatMap((piece) => (fits(piece) ? piece : [...piece]))) {
    if (fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
