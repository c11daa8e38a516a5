import type { Layout } from "./layout";

/** Written out on each element, since drawing programs know little of CSS. */
const PROPERTIES = [
  "fill",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linecap",
  "stroke-linejoin",
  "opacity",
  "font-size",
  "font-weight",
  "text-anchor",
  "text-decoration",
];
// biome-ignore lint/suspicious/noControlCharactersInRegex: a name may hold them, and XML may not
const NOT_XML = /[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g;

/** Saves the whole graph as it is drawn, whatever part of it is on the screen. */
export function downloadSvg(
  graph: SVGSVGElement,
  { x, y, width, height }: Layout["bounds"],
  name: string,
): void {
  const copy = graph.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll("*");
  graph.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const property of element.matches("title") ? [] : PROPERTIES) {
      const value = style.getPropertyValue(property).replaceAll("px", "");
      copies[index]?.setAttribute(property, value === "rgba(0, 0, 0, 0)" ? "none" : value);
    }
  });
  for (const control of copy.querySelectorAll(".collapse")) control.remove();
  copy.querySelector(".world")?.removeAttribute("transform");
  const background = document.createElementNS(graph.namespaceURI, "rect");
  const fill = getComputedStyle(document.body).backgroundColor;
  for (const [key, value] of Object.entries({ x, y, width, height, fill }))
    background.setAttribute(key, `${value}`);
  const viewBox = `${x} ${y} ${width} ${height}`;
  for (const [key, value] of Object.entries({ width, height, viewBox })) copy.setAttribute(key, `${value}`);
  copy.prepend(background);

  const text = new XMLSerializer().serializeToString(copy).replace(NOT_XML, "\ufffd");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  link.download = `${name}-lineage.svg`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
