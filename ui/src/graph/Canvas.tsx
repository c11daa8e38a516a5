import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Scene } from "../view/scene";
import { type Camera, type Change, selecting } from "../view/state";
import { CardView } from "./CardView";
import { Rig } from "./camera";
import { columnY, headerY } from "./cards";
import { type Layout, type Line, MARGIN } from "./layout";
import { classes } from "./Pressable";
import { FONT } from "./text";

interface Props {
  scene: Scene;
  layout: Layout;
  change: Change;
  rig: RefObject<Rig | null>;
  /** The camera of a link that is being opened. It is used once. */
  linked: RefObject<Camera | null>;
  onCameraRest: () => void;
}

/** The panel opens at a click. The graph makes room only once a second click would have landed. */
const DOUBLE_CLICK_MS = 320;

function LineView({ line, scene }: { line: Line; scene: Scene }) {
  const { job, select } = scene.view;
  const isNear = job ? line.job === job : select === line.source || select === line.target;
  const [x, y] = line.end;
  return (
    <g
      class={classes(
        "line",
        line.level,
        line.indirect && "indirect",
        line.input.replaced && "replaced",
        line.input.origin === "possible" ? "maybe" : line.input.origin !== "observed" && "reported",
        line.level === "object" && (scene.trace ? "off-path" : isNear && "near"),
      )}
    >
      <path class="stroke" d={line.path} />
      <path class="arrow" d={`M${x} ${y}l-6.5-3.5v7z`} />
    </g>
  );
}

/** The row or header that the user is looking at, with some room around it. */
function subjectOf(scene: Scene, layout: Layout, id = (scene.selected ?? scene.focus)?.id) {
  const card = layout.cards.get(id ?? "");
  if (!card) return undefined;
  const y =
    card.y + (scene.column && card.item === scene.selected ? columnY(card, scene.column.id) : headerY(card));
  return { x: card.x - MARGIN, y: y - MARGIN, width: card.width + 2 * MARGIN, height: 2 * MARGIN };
}

export function Canvas({ scene, layout, change, rig, linked, onCameraRest }: Props) {
  const svg = useRef<SVGSVGElement>(null);
  const world = useRef<SVGGElement>(null);
  const before = useRef<{ scene: Scene; layout: Layout }>(null);
  /** The card that was last pressed stays where it is when the graph is laid out again. */
  const pressed = useRef<string>(null);
  const onResize = useRef(() => {});

  // biome-ignore lint/correctness/useExhaustiveDependencies: the rig lasts as long as its element
  useLayoutEffect(() => {
    if (!svg.current || !world.current) return;
    rig.current = new Rig(svg.current, world.current, onCameraRest);
    let size = `${svg.current.clientWidth} ${svg.current.clientHeight}`;
    const observer = new ResizeObserver(([entry]) => {
      const last = size;
      size = `${entry?.target.clientWidth} ${entry?.target.clientHeight}`;
      if (size !== last) onResize.current();
    });
    observer.observe(svg.current);
    return () => {
      observer.disconnect();
      rig.current = null;
    };
  }, []);

  useLayoutEffect(() => {
    const [camera, last] = [rig.current, before.current];
    if (!camera) return;
    const anchor = pressed.current ?? (scene.selected ?? scene.focus)?.id ?? "";
    const subject = subjectOf(scene, layout, anchor);
    // With nothing chosen, a graph that is too large starts at its sources.
    const corner = { ...layout.bounds, width: 0, height: 0 };
    const frame = (delay?: number) => camera.frame(layout.bounds, subject ?? corner, delay);
    onResize.current = () => {
      if (!camera.isMoved) frame(DOUBLE_CLICK_MS);
      else if (subject) camera.reveal(subject, DOUBLE_CLICK_MS);
    };
    before.current = { scene, layout };
    pressed.current = null;
    if (linked.current) {
      camera.isMoved = true;
      camera.moveTo(linked.current);
      linked.current = null;
    } else if (!last || last.scene.focus?.id !== scene.focus?.id || last.scene.isFolded !== scene.isFolded) {
      frame();
    } else {
      const [from, to] = [last.layout.cards.get(anchor), layout.cards.get(anchor)];
      if (from && to) camera.panBy(to.x - from.x, to.y - from.y);
      if (!last.scene.selected !== !scene.selected) return onResize.current();
      const hasChanged = last.layout.cards.size !== layout.cards.size || !from;
      if (!camera.isMoved && hasChanged && !camera.sees(layout.bounds)) frame(0);
      else if (subject && last.scene.view !== scene.view) camera.reveal(subject);
    }
  }, [scene, layout, rig, linked]);

  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: Escape clears the selection too
    <svg
      ref={svg}
      class="graph"
      aria-label="Lineage graph"
      font-family={FONT}
      onClick={(event) => event.target === svg.current && scene.selected && change(selecting(null))}
    >
      <g ref={world} class="world">
        {layout.lines.map((line) => (
          <LineView key={line.key} line={line} scene={scene} />
        ))}
        {[...layout.cards].map(([id, card]) => (
          <g
            key={id}
            onFocusIn={(event) => {
              const subject =
                (event.target as Element).matches(":focus-visible") && subjectOf(scene, layout, id);
              if (subject) rig.current?.reveal(subject);
            }}
          >
            <CardView
              card={card}
              isTabStop={id === (scene.selected?.id ?? [...layout.cards.keys()][0])}
              scene={scene}
              change={(changed, replaces) => {
                pressed.current = id;
                change(changed, replaces);
              }}
            />
          </g>
        ))}
      </g>
    </svg>
  );
}
