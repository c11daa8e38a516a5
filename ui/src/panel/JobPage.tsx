import { useCallback } from "preact/hooks";
import { useLoaded } from "../app/hooks";
import { durationOf, formatTime } from "../app/time";
import type { Job, Run } from "../data/types";
import { jobBadge, runBadge } from "../graph/badges";
import { counted } from "../graph/text";
import { Badges, Name } from "../parts/text";
import { useFiltered } from "../parts/useFiltered";
import { Facts, jobRow, Listed, objectRow, type SceneProps, Section, Statements } from "./parts";

/** The SQL is read from this many of the objects that the job writes. */
const MAX_WRITTEN = 20;

function Runs({ runs, total }: { runs: Run[]; total: number }) {
  const { rows, more } = useFiltered(runs, () => "", "runs", 10);
  if (!runs.length) return null;
  return (
    <Section title="Runs" note={runs.length < total ? `the newest ${runs.length} of ${total}` : total}>
      <ol class="runs">
        {rows.map((run) => (
          <li
            key={run.id}
            title={[run.id, run.rows !== null && counted(run.rows, "row")].filter(Boolean).join("\n")}
          >
            <span>{formatTime(run.started ?? run.updated)}</span>
            <span class="note">{durationOf(run)}</span>
            <Badges badges={[runBadge(run)]} />
            {run.error && run !== runs[0] && <p class="quiet">{run.error}</p>}
          </li>
        ))}
      </ol>
      {more}
    </Section>
  );
}

export function JobPage({ job, ...props }: SceneProps & { job: Job }) {
  const { scene, change } = props;
  const { store, directory } = scene;
  const { value } = useLoaded(
    useCallback(async () => {
      const isWhole = job.runs.length >= job.runCount;
      const [runs, written] = await Promise.all([
        isWhole ? job.runs : store.source.runs?.(store.at, job.id),
        store.load(job.writes.slice(0, MAX_WRITTEN)),
      ]);
      const own = written.flatMap(({ statements }) => statements.filter((each) => each.job === job.id));
      return { runs, statements: [...new Map(own.map((each) => [each.sql, each])).values()] };
    }, [store, job]),
  );
  const [last] = job.runs;
  const parent = directory.jobs.get(job.parent ?? "");
  const objects = (ids: string[]) =>
    directory
      .lookUp(ids)
      .map((entry) => objectRow(props, entry))
      .sort((a, b) => a.name.localeCompare(b.name));
  return (
    <>
      {job.description && <p class="description">{job.description}</p>}
      {last?.error && <p class="callout gap">{last.error}</p>}
      <Facts
        facts={{
          Namespace: job.namespace,
          "Last run": last && [formatTime(last.updated), durationOf(last)].filter(Boolean).join(", "),
          "Run id": last?.id,
          Rows: last?.rows ? `${last.rows.toLocaleString("en")} written` : null,
          Runs: !last && jobBadge(job).hint,
          Code: job.location && <Name text={job.location} />,
          "Part of": parent && (
            <button type="button" class="link" onClick={() => change({ job: parent.id })}>
              <Name text={parent.name} />
            </button>
          ),
        }}
      />
      <Runs runs={value?.runs ?? job.runs} total={job.runCount} />
      <Listed
        title="Jobs within it"
        rows={directory.jobsWhere((other) => other.parent === job.id).map((child) => jobRow(change, child))}
      />
      <Listed title="Writes" rows={objects(job.writes)} />
      <Listed title="Reads" rows={objects(job.reads)} />
      <Statements statements={value?.statements ?? []} scene={scene} />
    </>
  );
}
