import { IconButton } from "../app/Toolbar";
import { badgesOf, jobsOf, tagBadges } from "../graph/cards";
import { Icon } from "../graph/Icon";
import { jobKey } from "../view/scene";
import { focusing, selecting } from "../view/state";
import { ColumnPage } from "./ColumnPage";
import { JobPage } from "./JobPage";
import { ObjectPage } from "./ObjectPage";
import { Badges, type PageProps } from "./parts";

const KINDS = { TABLE: "Table", VIEW: "View", STAGE: "File" };

export function Panel({ onClose, ...props }: PageProps & { onClose: () => void }) {
  const { scene, item, change } = props;
  const { column, trace } = scene;
  const job = jobsOf(item).find((other) => jobKey(other) === scene.view.job);
  return (
    <aside key={[item.id, column?.id, scene.view.job].join()} class="panel" aria-label="Details">
      <header>
        <div class="kind">
          <Icon name={job ? "job" : column ? "column" : item.kind} size={14} />
          <span>{job ? "Job" : column ? "Column" : KINDS[item.kind]}</span>
          <IconButton
            icon="focus"
            label="Centre the graph here"
            onClick={() => change(focusing(item.id, column?.id))}
          />
          <IconButton icon="close" label="Close" onClick={onClose} />
        </div>
        <h1>{job?.name ?? column?.name ?? item.label}</h1>
        {column ? (
          <p class="quiet">
            {column.dropped ? "Dropped from" : `${column.type?.toLowerCase() ?? "Column"} in`}{" "}
            <button type="button" class="link" onClick={() => change(selecting(item.id))}>
              {item.label}
            </button>
          </p>
        ) : (
          !job && <p class="quiet">{item.name}</p>
        )}
        <div class="badges">
          {!job && <Badges badges={column ? tagBadges(item, column.name) : badgesOf(item)} />}
        </div>
      </header>
      {job ? (
        <JobPage {...props} job={job} />
      ) : column && trace ? (
        <ColumnPage {...props} column={column} trace={trace} />
      ) : (
        <ObjectPage {...props} />
      )}
    </aside>
  );
}
