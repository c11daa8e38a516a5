import { select } from "d3-selection";
import "d3-transition";
import { zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import type { Camera } from "../view/state";
import type { Layout } from "./layout";

type Box = Layout["bounds"];

const [MIN_SCALE, MAX_SCALE] = [0.05, 2.5];
/** Unless asked to fit everything, the camera does not go further out than text can be read. */
const LEGIBLE_SCALE = 0.82;

const GLIDE_MS = 260;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** Pans and zooms the graph. */
export class Rig {
  /** Once the user has moved the camera, it stays as they left it. */
  isMoved = false;
  private readonly behaviour = zoom<SVGSVGElement, unknown>()
    .scaleExtent([MIN_SCALE, MAX_SCALE])
    .clickDistance(4);

  constructor(
    private readonly svg: SVGSVGElement,
    world: SVGGElement,
    onRest: () => void,
  ) {
    this.behaviour
      .on("zoom", ({ transform, sourceEvent }) => {
        world.setAttribute("transform", transform.toString());
        this.isMoved ||= !!sourceEvent;
      })
      .on("end", onRest);
    select(svg).call(this.behaviour).on("dblclick.zoom", null);
  }

  get camera(): Camera {
    const transform = zoomTransform(this.svg);
    return [...transform.invert([this.svg.clientWidth / 2, this.svg.clientHeight / 2]), transform.k];
  }

  /** At once, or gliding after `delay` milliseconds. */
  moveTo([x, y, wanted]: Camera, delay?: number): void {
    const scale = Math.min(Math.max(wanted, MIN_SCALE), MAX_SCALE);
    const centred = zoomIdentity.translate(this.svg.clientWidth / 2, this.svg.clientHeight / 2);
    const [svg, transform] = [select(this.svg), centred.scale(scale).translate(-x, -y)];
    if (delay === undefined || stillness.matches) this.behaviour.transform(svg, transform);
    else this.behaviour.transform(svg.transition().delay(delay).duration(GLIDE_MS), transform);
  }

  zoomBy(factor: number): void {
    const [x, y, scale] = this.camera;
    this.isMoved = true;
    this.moveTo([x, y, scale * factor]);
  }

  panBy(dx: number, dy: number, delay?: number): void {
    const [x, y, scale] = this.camera;
    this.moveTo([x + dx, y + dy, scale], delay);
  }

  reveal(box: Box, delay = 0): void {
    this.panBy(...this.distanceTo(box), delay);
  }

  fit(bounds: Box): void {
    this.isMoved = true;
    this.moveTo([bounds.x + bounds.width / 2, bounds.y + bounds.height / 2, this.scaleFor(bounds)], 0);
  }

  /** Shows all if that is legible, and otherwise as much as it can around `subject`. */
  frame(bounds: Box, subject: Box, delay?: number): void {
    const scale = Math.max(this.scaleFor(bounds), LEGIBLE_SCALE);
    const centre = (start: number, length: number, wanted: number, screen: number) => {
      const half = Math.min(screen / scale, length) / 2;
      return Math.min(Math.max(wanted, start + half), start + length - half);
    };
    const x = centre(bounds.x, bounds.width, subject.x + subject.width / 2, this.svg.clientWidth);
    const y = centre(bounds.y, bounds.height, subject.y + subject.height / 2, this.svg.clientHeight);
    this.isMoved = false;
    this.moveTo([x, y, scale], delay);
  }

  /** How far the camera would have to move for a box to be on the screen. */
  private distanceTo(box: Box): [number, number] {
    const [x, y, scale] = this.camera;
    const along = (start: number, length: number, centre: number, screen: number) =>
      Math.min(
        start - centre + screen / scale / 2,
        Math.max(0, start + length - centre - screen / scale / 2),
      );
    return [
      along(box.x, box.width, x, this.svg.clientWidth),
      along(box.y, box.height, y, this.svg.clientHeight),
    ];
  }

  sees(box: Box): boolean {
    const fits = this.scaleFor(box, MAX_SCALE) >= this.camera[2] - 0.001;
    return fits && this.distanceTo(box).every((distance) => Math.abs(distance) < 1);
  }

  private scaleFor(box: Box, limit = 1.1): number {
    return Math.min(this.svg.clientWidth / box.width, this.svg.clientHeight / box.height, limit);
  }
}
