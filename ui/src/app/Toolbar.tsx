import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon, type IconName } from "../graph/Icon";
import { type Change, focusing, type View } from "../view/state";
import { switchTheme } from "./theme";
import { formatTime } from "./time";

interface ButtonProps {
  icon: IconName;
  label: string;
  isOn?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, isOn, onClick }: ButtonProps) {
  return (
    <button
      type="button"
      class="square"
      title={label}
      aria-label={label}
      aria-pressed={isOn}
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

interface Props {
  title: string;
  view: View;
  change: Change;
  showsTime: boolean;
  showsGuide: boolean;
  onTime: () => void;
  onGuide: () => void;
  onDownload: () => void;
  children: ComponentChildren;
}

export function Toolbar({ title, view, change, children, ...props }: Props) {
  return (
    <header class="toolbar">
      <button type="button" class="home" title="Back to the start" onClick={() => change(focusing(null))}>
        <Icon name="logo" size={20} />
        <span>{title}</span>
      </button>
      {children}
      <div class="tools">
        <label class="switch" title="Edges from columns that only filter, join, group or sort">
          <input
            type="checkbox"
            checked={view.indirect}
            onChange={() => change({ indirect: !view.indirect })}
          />
          Indirect
        </label>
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
        <IconButton icon="download" label="Download SVG" onClick={props.onDownload} />
        <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        <IconButton icon="help" label="Legend and keys" isOn={props.showsGuide} onClick={props.onGuide} />
      </div>
    </header>
  );
}
