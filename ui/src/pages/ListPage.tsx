// The pages that are one list: of jobs, or of what needs a look.
import type { ComponentChildren } from "preact";
import { gapsOf, groupBy, hasFailed, isUntraced } from "../data/directory";
import type { Entry } from "../data/types";
import { Gaps, List, type SceneProps } from "../panel/parts";
import { Edits } from "../parts/Edits";
import { blindSpots, Remedy } from "../parts/text";
import { percent } from "./lists";
import { JobTable, ObjectTable } from "./tables";

const MAX_NAMED = 8;

function Heading({ title, count, children }: { title: string; count: number; children: ComponentChildren }) {
  return (
    <header>
      <h1>
        {title} <span class="note">{count}</span>
      </h1>
      <p class="quiet">{children}</p>
    </header>
  );
}

function taggedColumns({ tags }: Entry) {
  return [...groupBy(tags, ({ name }) => name)].map(([name, own]) => {
    const columns = own.map(({ columnName, masked }) => {
      return `${columnName ?? "all of it"}${masked ? " (masked)" : masked === null ? " (unknown)" : ""}`;
    });
    const rest = columns.length > MAX_NAMED ? ` and ${columns.length - MAX_NAMED} more` : "";
    return <div key={name}>{`${name}: ${columns.slice(0, MAX_NAMED).join(", ")}${rest}`}</div>;
  });
}

function reasons(entry: Entry) {
  return [...groupBy(gapsOf(entry), ({ code }) => code)].map(([code, [first, ...rest]]) => (
    <div key={code}>
      <strong>{code}</strong> {first?.message}
      {rest.length > 0 && ` (and ${rest.length} more)`}
      <Remedy text={first?.remedy ?? ""} />
    </div>
  ));
}

export function ListPage(props: SceneProps) {
  const { scene } = props;
  const { directory, about, page, view } = scene;
  switch (page) {
    case "jobs": {
      const jobs = [...directory.jobs.values()];
      return (
        <>
          <Heading title="Jobs" count={jobs.length}>
            {jobs.length
              ? "Click a job for its runs, and for what it reads and writes."
              : 'No job is recorded. Name one with con.lineage.job("name"), or run dbt, a scan or another tool\'s events into this history.'}
          </Heading>
          <JobTable {...props} jobs={jobs} />
        </>
      );
    }
    case "failed": {
      const jobs = directory.jobsWhere(hasFailed);
      const entries = directory.where(({ failedJob }) => failedJob);
      return (
        <>
          <Heading title="Failed" count={jobs.length}>
            {jobs.length
              ? "The jobs whose last run failed or was aborted."
              : "No job's last run is known to have failed."}
          </Heading>
          <JobTable {...props} jobs={jobs} />
          {entries.length > 0 && <h2>What they write</h2>}
          <ObjectTable
            {...props}
            entries={entries}
            heading="Job"
            detail={({ failedJob }) => jobs.length > 1 && failedJob?.name}
          />
        </>
      );
    }
    case "stale": {
      const entries = directory.where(({ stale }) => stale);
      const none =
        view.at === null
          ? `Nothing is known to be stale.${blindSpots(scene)}`
          : "Staleness is known only for today.";
      return (
        <>
          <Heading title="Stale" count={entries.length}>
            {entries.length ? "These are older than a source, or made from something that is." : none}
          </Heading>
          <ObjectTable {...props} entries={entries} heading="Why" detail={({ stale }) => stale} />
        </>
      );
    }
    case "changed":
      return (
        <>
          <Heading title="Changed" count={new Set(directory.edits.map(({ object }) => object)).size}>
            {directory.edits.length
              ? "What changed in the last seven days, newest first. History goes further back."
              : "No object has changed in the last seven days. History goes further back."}
          </Heading>
          {directory.edits.length > 0 && <Edits {...props} edits={directory.edits} hasTimes />}
        </>
      );
    case "tagged": {
      const entries = directory.where(({ tags }) => tags.length);
      return (
        <>
          <Heading title="Tagged" count={entries.length}>
            {entries.length
              ? "The objects that tagged values reach."
              : "Nothing is tagged. Tag a column with lineage-db tag, and this list follows its values."}
          </Heading>
          <ObjectTable {...props} entries={entries} heading="Columns" detail={taggedColumns} />
        </>
      );
    }
    default: {
      const entries = directory.where(isUntraced);
      const count = entries.length + about.unrecorded.length;
      return (
        <>
          <Heading title="Not traced" count={count}>
            {about.coverage !== null && `Coverage is ${percent(about.coverage)} of all columns. `}
            {count
              ? "Some or all of the sources of these objects are unknown."
              : `Every object here is traced.${blindSpots(scene)}`}
          </Heading>
          <ObjectTable {...props} entries={entries} heading="Why, and what to do" detail={reasons} />
          {about.unrecorded.length > 0 && (
            <section aria-label="Not in the history">
              <h2>
                Not in the history{" "}
                <span class="note">
                  Rebuild them through lineage_db, or mark raw data with lineage-db source.
                </span>
              </h2>
              <List of="tables" rows={about.unrecorded.map((name) => ({ key: name, icon: "TABLE", name }))} />
            </section>
          )}
          <Gaps gaps={about.gaps} title="Gaps outside the graph" />
        </>
      );
    }
  }
}
