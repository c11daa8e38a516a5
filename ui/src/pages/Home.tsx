import { useLayoutEffect, useRef } from "preact/hooks";
import type { Listed } from "../data/types";
import { counted } from "../graph/text";
import type { SceneProps } from "../panel/parts";
import { opening } from "../view/state";
import { GroupMap } from "./GroupMap";
import { LISTS, percent } from "./lists";
import { JobTable, ObjectTable } from "./tables";

const KINDS: [Listed["kind"], string][] = [
  ["TABLE", "table"],
  ["VIEW", "view"],
  ["STAGE", "file"],
];
const SHORT_LIST = 5;

/** The place to start from: the counts, the schemas and folders, and the objects of the one that is open. */
export function Home(props: SceneProps) {
  const { scene, change } = props;
  const { directory, about, view } = scene;
  const opened = useRef<HTMLHeadingElement>(null);
  const members = view.group ? directory.within(view.group) : [];
  const mostRead = directory
    .where(({ readerCount }) => readerCount > 1)
    .sort((a, b) => b.readerCount - a.readerCount)
    .slice(0, SHORT_LIST);
  const lastRun = directory
    .jobsWhere(({ runs }) => runs.length)
    .sort((a, b) => (b.runs[0]?.updated ?? 0) - (a.runs[0]?.updated ?? 0))
    .slice(0, SHORT_LIST);
  const sizes = [
    ...KINDS.map(([kind, noun]) => [directory.where((entry) => entry.kind === kind).length, noun] as const),
    [directory.jobs.size, "job"] as const,
  ];
  useLayoutEffect(() => {
    if (view.group) opened.current?.scrollIntoView({ block: "nearest" });
  }, [view.group]);
  return (
    <>
      <header>
        <h1>{about.title}</h1>
        <p class="quiet">
          {sizes.flatMap(([count, noun]) => (count ? counted(count, noun) : [])).join(" · ")}
        </p>
      </header>
      <div class="tiles">
        {LISTS.map(({ page, title, kind, noun, count }) => (
          <button
            key={page}
            type="button"
            class={count(directory, about) ? kind : ""}
            onClick={() => change(opening(page))}
          >
            <span class="quiet">{title}</span>
            <span>
              <strong>{count(directory, about)}</strong> {count(directory, about) === 1 ? noun : `${noun}s`}
            </span>
          </button>
        ))}
        {about.coverage !== null && (
          <button type="button" onClick={() => change(opening("untraced"))}>
            <span class="quiet">Coverage</span>
            <span>
              <strong>{percent(about.coverage)}</strong> of columns
            </span>
          </button>
        )}
      </div>
      <GroupMap {...props} />
      {members.length + mostRead.length > 0 && (
        <section key={view.group} aria-label={members.length ? "Open group" : "Most read"}>
          <h2 ref={opened} class="opened">
            {members.length ? view.group : "Most read"} <span class="note">{members.length || ""}</span>
          </h2>
          <ObjectTable
            {...props}
            entries={members.length ? members : mostRead}
            heading="Description"
            detail={({ description }) => description}
          />
        </section>
      )}
      {!members.length && lastRun.length > 0 && (
        <section aria-label="Latest runs">
          <h2>Latest runs</h2>
          <JobTable {...props} jobs={lastRun} />
        </section>
      )}
    </>
  );
}
