// The tables of objects and of jobs.
import type { ComponentChildren } from "preact";
import { durationOf, formatTime } from "../app/time";
import { groupBy } from "../data/directory";
import type { Entry, Job } from "../data/types";
import { badgesOf, jobBadge, runBadge } from "../graph/badges";
import { Icon } from "../graph/Icon";
import type { SceneProps } from "../panel/parts";
import { Badges, Name } from "../parts/text";
import { useFiltered } from "../parts/useFiltered";
import { focusing } from "../view/state";

const PAGE = 100;

interface ObjectProps extends SceneProps {
  entries: Entry[];
  /** The heading and the text of the wide column. */
  heading: string;
  detail: (entry: Entry) => ComponentChildren;
}

export function ObjectTable({ scene, change, entries, heading, detail }: ObjectProps) {
  const textOf = (entry: Entry) =>
    [entry.name, entry.description, ...badgesOf(entry).map(({ text }) => text)].join(" ");
  const { rows, box, more } = useFiltered(entries, textOf, "objects", PAGE);
  const hasDetails = entries.some(detail);
  const hasPlaces = entries.some(({ within }) => within !== scene.view.group);
  if (!entries.length) return null;
  return (
    <>
      {box}
      <table class="objects">
        <thead>
          <tr>
            <th>Name</th>
            {hasPlaces && <th class="wide">In</th>}
            {hasDetails && <th>{heading}</th>}
            <th class="number">Sources</th>
            <th class="number">Readers</th>
            {scene.view.at === null && <th class="time">Written</th>}
          </tr>
        </thead>
        <tbody>
          {rows.map((entry) => (
            <tr key={entry.id}>
              <td>
                <div class="named">
                  <button
                    type="button"
                    class="link"
                    title={entry.name}
                    onClick={() => change(focusing(entry.id))}
                  >
                    <Icon name={entry.kind} size={14} />
                    <span>
                      <Name text={hasPlaces ? entry.title : entry.label} />
                    </span>
                  </button>
                  <Badges badges={badgesOf(entry)} />
                </div>
              </td>
              {hasPlaces && (
                <td class="wide place">
                  <Name text={entry.within} />
                </td>
              )}
              {hasDetails && <td class="detail">{detail(entry)}</td>}
              <td class="number">{entry.sourceCount}</td>
              <td class="number">{entry.readerCount}</td>
              {scene.view.at === null && (
                <td class="time">{entry.written !== null && formatTime(entry.written)}</td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}

/** Each parent is followed by the jobs within it. */
function nested(jobs: Job[]): [job: Job, depth: number][] {
  const ids = new Set(jobs.map(({ id }) => id));
  const listed = new Map<Job, number>();
  const add = (job: Job, depth: number) => {
    if (listed.has(job)) return;
    listed.set(job, depth);
    for (const child of children.get(job.id) ?? []) add(child, depth + 1);
  };
  const children = groupBy(jobs, ({ parent }) => parent ?? "");
  // The second round is for jobs that are each other's parents.
  for (const job of [...jobs.filter(({ parent }) => !ids.has(parent ?? "")), ...jobs]) add(job, 0);
  return [...listed];
}

export function JobTable({ scene, change, jobs }: SceneProps & { jobs: Job[] }) {
  const textOf = ([job]: [Job, number]) => `${job.namespace} ${job.name} ${jobBadge(job).text}`;
  const { rows, box, more } = useFiltered(nested(jobs), textOf, "jobs", PAGE);
  if (!jobs.length) return null;
  return (
    <>
      {box}
      <table class="jobs">
        <thead>
          <tr>
            <th>Job</th>
            <th class="wide">Namespace</th>
            <th>State</th>
            <th class="time">Last run</th>
            <th class="number">Took</th>
            <th class="wide">Runs</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(([job, depth]) => {
            const [last] = job.runs;
            return (
              <tr key={job.id} aria-current={job === scene.job}>
                <td style={{ paddingLeft: `${12 + 18 * depth}px` }}>
                  <button type="button" class="link" onClick={() => change({ job: job.id })}>
                    <Name text={job.name} />
                  </button>
                  {last?.error && <div class="error">{last.error}</div>}
                </td>
                <td class="wide detail">
                  <Name text={job.namespace} />
                </td>
                <td>
                  <Badges badges={[jobBadge(job)]} />
                </td>
                <td class="time">{last && formatTime(last.updated)}</td>
                <td class="number">{last && durationOf(last)}</td>
                <td class="wide">
                  <span class="ticks">
                    {job.runs.toReversed().map((run) => (
                      <span
                        key={run.id}
                        class={runBadge(run).kind}
                        title={`${run.state} ${formatTime(run.updated)}`}
                      />
                    ))}
                    {job.runCount > job.runs.length && job.runCount}
                  </span>
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
    </>
  );
}
