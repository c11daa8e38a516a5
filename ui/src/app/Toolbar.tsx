import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon, type IconName } from "../graph/Icon";
import { canDrawAll, type Scene } from "../view/scene";
import { type Change, focusing, opening, type View } from "../view/state";
import { switchTheme } from "./theme";
import { formatTime } from "./time";

interface ButtonProps {
  icon: IconName;
  label: string;
  isOn?: boolean;
  isOff?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, isOn, isOff, onClick }: ButtonProps) {
  return (
    <button
      type="button"
      class="square"
      title={label}
      aria-label={label}
      aria-pressed={isOn}
      disabled={isOff}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

function CopyLink() {
  const [said, say] = useState("");
  async function copy() {
    try {
      await navigator.clipboard.writeText(location.href);
      say("Link copied");
    } catch {
      say("Copy the link from the address bar");
    }
    setTimeout(() => say(""), 2000);
  }
  return (
    <>
      <IconButton icon="link" label="Copy a link to this view" onClick={copy} />
      {said && <output class="toast floating">{said}</output>}
    </>
  );
}

function Tabs({ scene, change }: { scene: Scene; change: Change }) {
  const { page, focus, directory } = scene;
  const hasWholeGraph = directory.linked.length > 0 && canDrawAll(directory);
  // From another page it leads back to the last graph, and from there to the whole one.
  const graph = page === "graph" && hasWholeGraph ? { ...focusing(null), page } : opening("graph");
  return (
    <nav class="tabs" aria-label="Pages">
      <button type="button" aria-current={page === "home"} onClick={() => change(opening("home"))}>
        Overview
      </button>
      <button
        type="button"
        aria-current={page === "graph"}
        disabled={!focus && !hasWholeGraph}
        onClick={() => change(graph)}
      >
        Graph
      </button>
      <button type="button" aria-current={page === "jobs"} onClick={() => change(opening("jobs"))}>
        Jobs
      </button>
    </nav>
  );
}

interface Props {
  title: string;
  scene: Scene | undefined;
  showsSidebar: boolean;
  onSidebar: () => void;
  view: View;
  change: Change;
  showsTime: boolean;
  showsGuide: boolean;
  onTime: () => void;
  onGuide: () => void;
  onDownload: () => void;
  children: ComponentChildren;
}

export function Toolbar({ title, scene, view, change, children, ...props }: Props) {
  const isGraph = scene?.page === "graph";
  return (
    <header class="toolbar">
      <IconButton icon="sidebar" label="Lists and tree" isOn={props.showsSidebar} onClick={props.onSidebar} />
      <button type="button" class="home" title="Back to the start" onClick={() => change(focusing(null))}>
        <Icon name="logo" size={20} />
        <span>{title}</span>
      </button>
      {scene && <Tabs scene={scene} change={change} />}
      {children}
      <div class="tools">
        {isGraph && (
          <label class="switch" title="Edges from columns that only filter, join, group or sort">
            <input
              type="checkbox"
              checked={view.indirect}
              onChange={() => change({ indirect: !view.indirect })}
            />
            Indirect
          </label>
        )}
        <button
          type="button"
          class={view.at === null ? "" : "past"}
          title="Show the lineage as it was"
          aria-expanded={props.showsTime}
          onClick={props.onTime}
        >
          <Icon name="clock" />
          {view.at === null ? "History" : `As of ${formatTime(view.at)}`}
        </button>
        <span class="divider" />
        {location.protocol !== "about:" && <CopyLink />}
        {isGraph && <IconButton icon="download" label="Download SVG" onClick={props.onDownload} />}
        <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        <IconButton icon="help" label="Legend and keys" isOn={props.showsGuide} onClick={props.onGuide} />
      </div>
    </header>
  );
}
