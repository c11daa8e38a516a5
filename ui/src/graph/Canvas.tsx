import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Scene } from "../view/scene";
import { type Camera, type Change, selecting } from "../view/state";
import { CardView } from "./CardView";
import { Rig } from "./camera";
import { columnY, headerY, SIZE } from "./cards";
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
        line.input.origin !== "observed" && "reported",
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
  return { x: card.x - MARGIN, y: y - MARGIN, width: SIZE.width + 2 * MARGIN, height: 2 * MARGIN };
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
    const observer = new ResizeObserver(() => onResize.current());
    observer.observe(svg.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const [camera, last] = [rig.current, before.current];
    if (!camera) return;
    const anchor = pressed.current ?? (scene.selected ?? scene.focus)?.id ?? "";
    const subject = subjectOf(scene, layout, anchor);
    const frame = () => camera.frame(layout.bounds, subject ?? layout.bounds);
    onResize.current = () => camera.isMoved || frame();
    before.current = { scene, layout };
    pressed.current = null;
    if (linked.current) {
      camera.isMoved = true;
      camera.camera = linked.current;
      linked.current = null;
    } else if (!last || last.scene.focus?.id !== scene.focus?.id) {
      frame();
    } else {
      const [from, to] = [last.layout.cards.get(anchor), layout.cards.get(anchor)];
      if (from && to) camera.panBy(to.x - from.x, to.y - from.y);
      const hasChanged = last.layout.cards.size !== layout.cards.size || !from;
      if (!camera.isMoved && hasChanged && !camera.sees(layout.bounds)) frame();
      else if (subject && last.scene.view !== scene.view) camera.panBy(...camera.distanceTo(subject));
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
              if (subject) rig.current?.panBy(...rig.current.distanceTo(subject));
            }}
          >
            <CardView
              card={card}
              scene={scene}
              change={(changed) => {
                pressed.current = id;
                change(changed);
              }}
            />
          </g>
        ))}
      </g>
    </svg>
  );
}
