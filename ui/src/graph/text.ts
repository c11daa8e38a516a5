// SVG does not shorten text by itself.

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

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
