import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../app/Toolbar";
import { type Badge, badgesOf, jobBadge, tagBadges } from "../graph/badges";
import { Icon, type IconName } from "../graph/Icon";
import { Badges, Name } from "../parts/text";
import { focusing, selecting } from "../view/state";
import { ColumnPage } from "./ColumnPage";
import { JobPage } from "./JobPage";
import { ObjectPage } from "./ObjectPage";
import type { SceneProps } from "./parts";

const KINDS = { TABLE: "Table", VIEW: "View", STAGE: "File", column: "Column", job: "Job" };

interface FrameProps {
  icon: IconName & keyof typeof KINDS;
  title: string;
  subtitle?: ComponentChildren;
  badges: Badge[];
  onCentre?: () => void;
  onClose: () => void;
  children: ComponentChildren;
}

function Frame({ icon, title, subtitle, badges, onCentre, onClose, children }: FrameProps) {
  const panel = useRef<HTMLElement>(null);
  // After a search or a link, Tab goes on from here. A notebook's frame must not take the focus unasked.
  useLayoutEffect(() => {
    if (document.hasFocus() && document.activeElement === document.body) panel.current?.focus();
  }, []);
  return (
    <aside ref={panel} class="panel" aria-label="Details" tabIndex={-1}>
      <header>
        <div class="kind">
          <Icon name={icon} size={14} />
          <span>{KINDS[icon]}</span>
          {onCentre && <IconButton icon="focus" label="Centre the graph here" onClick={onCentre} />}
          <IconButton icon="close" label="Close" onClick={onClose} />
        </div>
        <h1>
          <Name text={title} />
        </h1>
        {subtitle && <p class="quiet">{subtitle}</p>}
        <div class="badges">
          <Badges badges={badges} />
        </div>
      </header>
      {children}
    </aside>
  );
}

/** The details of the job, column or object that is selected. */
export function Panel(props: SceneProps) {
  const { scene, change } = props;
  const { job, selected: item, column, trace } = scene;
  if (job) {
    return (
      <Frame
        key={job.id}
        icon="job"
        title={job.name}
        badges={[jobBadge(job)]}
        onClose={() => change({ job: null })}
      >
        <JobPage {...props} job={job} />
      </Frame>
    );
  }
  if (!item) return null;
  const actions = {
    onCentre: () => change(focusing(item.id, column?.id)),
    onClose: () => change(selecting(null)),
  };
  if (!column || !trace) {
    const subtitle = <Name text={item.name} />;
    return (
      <Frame
        key={item.id}
        icon={item.kind}
        title={item.label}
        subtitle={subtitle}
        badges={badgesOf(item)}
        {...actions}
      >
        <ObjectPage {...props} item={item} />
      </Frame>
    );
  }
  const subtitle = (
    <>
      {column.dropped ? "Dropped from" : `${column.type?.toLowerCase() ?? "Column"} in`}{" "}
      <button type="button" class="link" onClick={() => change(selecting(item.id))}>
        <Name text={item.title} />
      </button>
    </>
  );
  const badges = tagBadges(item, column.name);
  return (
    <Frame
      key={item.id + column.id}
      icon="column"
      title={column.name}
      subtitle={subtitle}
      badges={badges}
      {...actions}
    >
      <ColumnPage {...props} item={item} column={column} trace={trace} />
    </Frame>
  );
}
