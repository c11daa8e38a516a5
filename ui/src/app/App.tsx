import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Hit } from "../data/search";
import { Store } from "../data/store";
import type { About, Source } from "../data/types";
import { Canvas } from "../graph/Canvas";
import type { Rig } from "../graph/camera";
import { downloadSvg } from "../graph/download";
import { layOut } from "../graph/layout";
import { counted } from "../graph/text";
import { Home } from "../pages/Home";
import { ListPage } from "../pages/ListPage";
import { Sidebar } from "../pages/Sidebar";
import { Guide } from "../panel/Guide";
import { Panel } from "../panel/Panel";

import { loadScene, type Scene } from "../view/scene";
import { focusing, opening, selecting } from "../view/state";
import { Empty } from "./Empty";
import { useAbout, useLinkedView, useLoaded } from "./hooks";
import { changeForKey } from "./keys";
import { Search } from "./Search";
import { Status } from "./Status";
import { TimeBar } from "./TimeBar";
import { IconButton, Toolbar } from "./Toolbar";

const ZOOM_STEP = 1.3;
/** In a narrower window the sidebar starts closed. */
const ROOM_FOR_SIDEBAR = 900;

function missingNotice({ missing, view }: Scene): string | undefined {
  if (!missing) return undefined;
  if (view.at !== null) return `That ${missing} did not exist then.`;
  return `No lineage is recorded for the ${missing} in this link. It may be gone.`;
}

function Explorer({ source, about, outage }: { source: Source; about: About; outage?: string }) {
  const rig = useRef<Rig>(null);
  const { view, change, linked, writeLink } = useLinkedView(source, rig);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new `about` means that the history has changed
  const store = useMemo(() => new Store(source, view.at), [source, view.at, about]);
  const {
    value: scene,
    error,
    isLoading,
  } = useLoaded(useCallback(() => loadScene(store, view, about), [store, view, about]));
  const layout = useMemo(() => (scene?.shown.size ? layOut(scene) : undefined), [scene]);
  const [showsTime, setShowsTime] = useState(view.at !== null);
  const [showsGuide, setShowsGuide] = useState(false);

  // The graph needs the width, so it has a choice of its own.
  const [sidebar, setSidebar] = useState({ graph: false, other: innerWidth >= ROOM_FOR_SIDEBAR });
  const isEmpty = !!scene && !scene.directory.entries.size && !scene.directory.jobs.size;
  const side = scene?.page === "graph" ? "graph" : "other";

  // The page that the explorer opened on goes into the link, so that a larger history does not change it.
  useLayoutEffect(() => {
    const isChosenBySize = scene?.view === view && !view.page && !view.focus;
    if (isChosenBySize && scene.directory.linked.length) change({ page: scene.page }, true);
  }, [scene, view, change]);

  const zoomIn = () => rig.current?.zoomBy(ZOOM_STEP);
  const zoomOut = () => rig.current?.zoomBy(1 / ZOOM_STEP);
  const fit = () => layout && rig.current?.fit(layout.bounds);
  const switchGuide = () => setShowsGuide(!showsGuide);

  function open(hit: Hit) {
    if (hit.job) return change({ ...opening("jobs"), job: hit.job.id });
    const isInWholeGraph = scene && !scene.focus && scene.shown.has(hit.entry.id);
    change((isInWholeGraph ? selecting : focusing)(hit.entry.id, hit.column?.id));
  }

  function download() {
    const graph = document.querySelector<SVGSVGElement>("svg.graph");
    if (graph && layout) downloadSvg(graph, layout.bounds, scene?.focus?.label ?? about.title);
  }

  useLayoutEffect(() => {
    document.title = [layout && scene?.focus?.title, about.title, "lineage"].filter(Boolean).join(" · ");
    const commands: Record<string, (() => void) | undefined> = {
      "/": () => document.getElementById("search")?.focus(),
      "?": switchGuide,
      "+": zoomIn,
      "=": zoomIn,
      "-": zoomOut,
      f: fit,
      p: () => document.querySelector<HTMLElement>(".panel")?.focus(),
      Escape: showsGuide ? switchGuide : view.job ? () => change({ job: null }) : undefined,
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
      if (changed) change(changed, event.key === "ArrowUp" || event.key === "ArrowDown");
      command?.();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });

  const notice = outage ?? error ?? (scene && !isEmpty ? missingNotice(scene) : undefined);
  return (
    <>
      <Toolbar
        title={about.title}
        scene={scene}
        view={view}
        showsSidebar={sidebar[side] && !isEmpty}
        onSidebar={() => setSidebar({ ...sidebar, [side]: !sidebar[side] })}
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
        {scene && sidebar[side] && !isEmpty && <Sidebar scene={scene} change={change} />}
        <div class="middle">
          {scene && showsTime && <TimeBar scene={scene} change={change} at={view.at} />}
          <div class="stage">
            {scene && isEmpty && <Empty scene={scene} />}
            {scene && !isEmpty && !layout && (
              <div key={scene.page} class="page">
                {scene.directory.entries.size < scene.directory.total && (
                  <p class="callout stale partial">
                    This page holds {scene.directory.entries.size} of the history's {scene.directory.total}{" "}
                    objects, and its lists have only those.
                  </p>
                )}
                {scene.page === "home" ? (
                  <Home scene={scene} change={change} />
                ) : (
                  <ListPage scene={scene} change={change} />
                )}
              </div>
            )}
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
                <Status scene={scene} change={change} />
              </>
            )}
            {about.gaps.length > 0 && (layout || isEmpty) && (
              <button type="button" class="unplaced badge gap" onClick={switchGuide}>
                {counted(about.gaps.length, "gap")} outside the graph
              </button>
            )}
            {notice && (
              <div class="notice floating" role="alert">
                {notice}
              </div>
            )}
          </div>
        </div>
        {showsGuide ? (
          <Guide gaps={about.gaps} onClose={switchGuide} />
        ) : (
          scene && <Panel scene={scene} change={change} />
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
