import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Store } from "../data/store";
import type { About, Hit, Source } from "../data/types";
import { Canvas } from "../graph/Canvas";
import type { Rig } from "../graph/camera";
import { downloadSvg } from "../graph/download";
import { layOut } from "../graph/layout";
import { counted } from "../graph/text";
import { Guide } from "../panel/Guide";
import { Panel } from "../panel/Panel";

import { loadScene } from "../view/scene";
import { focusing, selecting } from "../view/state";
import { Empty } from "./Empty";
import { useAbout, useLinkedView, useLoaded } from "./hooks";
import { changeForKey } from "./keys";
import { Search } from "./Search";
import { TimeBar } from "./TimeBar";
import { IconButton, Toolbar } from "./Toolbar";

const ZOOM_STEP = 1.3;

function Explorer({ source, about, outage }: { source: Source; about: About; outage?: string }) {
  const rig = useRef<Rig>(null);
  const { view, change, linked, writeLink } = useLinkedView(source, rig);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new `about` means that the history has changed
  const store = useMemo(() => new Store(source, view.at), [source, view.at, about]);
  const {
    value: scene,
    error,
    isLoading,
  } = useLoaded(useCallback(() => loadScene(store, view), [store, view]));
  const layout = useMemo(() => (scene?.shown.size ? layOut(scene) : undefined), [scene]);
  const [showsTime, setShowsTime] = useState(view.at !== null);
  const [showsGuide, setShowsGuide] = useState(false);

  const zoomIn = () => rig.current?.zoomBy(ZOOM_STEP);
  const zoomOut = () => rig.current?.zoomBy(1 / ZOOM_STEP);
  const fit = () => layout && rig.current?.fit(layout.bounds);
  const switchGuide = () => setShowsGuide(!showsGuide);

  function open({ id, column }: Hit) {
    const isInOverview = scene && !scene.focus && scene.shown.has(id);
    change((isInOverview ? selecting : focusing)(id, column?.id));
  }

  function download() {
    const graph = document.querySelector<SVGSVGElement>("svg.graph");
    if (graph && layout) downloadSvg(graph, layout.bounds, scene?.focus?.label ?? about.title);
  }

  useLayoutEffect(() => {
    document.title = [scene?.focus?.label, about.title, "lineage"].filter(Boolean).join(" · ");
    const commands: Record<string, (() => void) | undefined> = {
      "/": () => document.getElementById("search")?.focus(),
      "?": switchGuide,
      "+": zoomIn,
      "=": zoomIn,
      "-": zoomOut,
      f: fit,
      Escape: showsGuide ? switchGuide : undefined,
    };
    function onKeyDown(event: KeyboardEvent) {
      const target = event.target as Element;
      const isTaken =
        target.matches("input:not([type=checkbox])") || (target.matches("pre") && /^Arrow/.test(event.key));
      // Some keyboards need AltGr, which Windows reports as Ctrl and Alt, for brackets.
      const isShortcut = event.metaKey || event.ctrlKey !== event.altKey;
      if (isTaken || (isShortcut && !(event.altKey && "[]".includes(event.key)))) return;
      const command = commands[event.key];
      const changed = !command && scene && layout && changeForKey(event.key, view, scene, layout);
      if (!command && !changed) return;
      event.preventDefault();
      if (changed) change(changed);
      command?.();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });

  const missing =
    view.at === null ? "No lineage is recorded for that object." : "That object did not exist then.";
  const notice = outage ?? error ?? (scene?.isFocusMissing && layout ? missing : undefined);
  return (
    <>
      <Toolbar
        title={about.title}
        view={view}
        change={change}
        showsTime={showsTime}
        showsGuide={showsGuide}
        onTime={() => setShowsTime(!showsTime)}
        onGuide={switchGuide}
        onDownload={download}
      >
        <Search store={store} onChoose={open} />
      </Toolbar>
      <main aria-busy={isLoading}>
        <div class="stage">
          {scene && !layout && <Empty scene={scene} title={about.title} />}
          {scene && layout && (
            <>
              <Canvas
                scene={scene}
                layout={layout}
                change={change}
                rig={rig}
                linked={linked}
                onCameraRest={() => writeLink()}
              />
              <div class="zoom floating">
                <IconButton icon="plus" label="Zoom in" onClick={zoomIn} />
                <IconButton icon="minus" label="Zoom out" onClick={zoomOut} />
                <IconButton icon="fit" label="Fit to the window" onClick={fit} />
              </div>
              <div class="status">
                {scene.shown.size < scene.outline.count && `${scene.shown.size} of `}
                {counted(scene.outline.count, "object")}
                {!scene.selected && " · Click a column to trace it"}
              </div>
            </>
          )}
          {about.gaps.length > 0 && (
            <button type="button" class="unplaced badge gap" onClick={switchGuide}>
              {counted(about.gaps.length, "gap")} outside the graph
            </button>
          )}
          {notice && (
            <div class="notice floating" role="alert">
              {notice}
            </div>
          )}
          {showsTime && <TimeBar store={store} change={change} />}
        </div>
        {showsGuide ? (
          <Guide gaps={about.gaps} onClose={switchGuide} />
        ) : (
          scene?.selected && (
            <Panel
              scene={scene}
              item={scene.selected}
              change={change}
              onClose={() => change(selecting(null))}
            />
          )
        )}
      </main>
    </>
  );
}

export function App({ source }: { source: Source }) {
  const { about, error } = useAbout(source);
  if (about) return <Explorer source={source} about={about} outage={error} />;
  return (
    <div class="empty" role="status">
      <p>{error ?? "Reading the history…"}</p>
    </div>
  );
}
