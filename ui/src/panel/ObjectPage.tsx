import { useCallback } from "preact/hooks";
import { useLoaded } from "../app/hooks";
import { formatTime } from "../app/time";
import type { Direction } from "../data/types";
import { type Badge, jobsOf, tagBadges } from "../graph/cards";
import { counted } from "../graph/text";
import { goingTo } from "../view/actions";
import { neighbours } from "../view/neighbourhood";
import { jobKey } from "../view/scene";
import { selecting } from "../view/state";
import { Facts, Gaps, hops, JobFacts, List, type PageProps, Section, Statements, trustBadges } from "./parts";

function Neighbours({ scene, item, change, direction }: PageProps & { direction: Direction }) {
  const title = direction === "up" ? "Sources" : "Readers";
  const others = neighbours(item, direction, scene.view);
  const omitted = item.omitted[direction];
  if (!others.length && !omitted) return null;
  const badges = (id: string): Badge[] =>
    direction === "up" ? trustBadges(item.inputs.find(({ source }) => source === id)) : [];
  return (
    <Section title={title} note={others.length + omitted}>
      <List
        of={title.toLowerCase()}
        entries={others.map(({ id, label, kind, indirect }) => ({
          key: id,
          icon: kind,
          name: label,
          badges: badges(id),
          note: indirect ? "indirect" : "",
          onClick: () => change(goingTo(scene, id)),
        }))}
      />
      {omitted > 0 && <p class="quiet">{omitted} not in this page.</p>}
    </Section>
  );
}

function Impact({ scene, item, change }: PageProps) {
  const { store, view } = scene;
  const { value, error } = useLoaded(
    useCallback(() => store.source.impact(store.at, item.id, view.indirect), [store, item, view.indirect]),
  );
  const scope = store.source.start ? " in this page" : "";
  return (
    <Section title="Impact">
      <p class="quiet">
        {error ??
          (!value
            ? "Counting…"
            : value.count
              ? `A change here can reach ${counted(value.count, "object")}${scope}.`
              : `Nothing recorded${scope} depends on it.`)}
        {value && value.count > value.nearest.length && ` These are the nearest ${value.nearest.length}.`}
      </p>
      <List
        of="objects"
        entries={(value?.nearest ?? []).map(({ id, label, kind, distance }) => ({
          key: id,
          icon: kind,
          name: label,
          note: hops(distance),
          onClick: () => change(goingTo(scene, id)),
        }))}
      />
    </Section>
  );
}

export function ObjectPage(props: PageProps) {
  const { item, change } = props;
  const jobs = jobsOf(item);
  return (
    <>
      {item.stale && <p class="callout stale">{item.stale}</p>}
      <Facts
        facts={{
          [item.kind === "VIEW" ? "Created" : "Written"]: item.written !== null && formatTime(item.written),
          Namespace: item.namespace !== "file" && item.namespace,
        }}
      />
      <Gaps gaps={item.gaps} />
      <Section title="Columns" note={item.columns.length || undefined}>
        {!item.columns.length && <p class="quiet">None are recorded.</p>}
        <List
          of="columns"
          entries={item.columns.map(({ id, name, type, dropped }) => ({
            key: id,
            name,
            badges: tagBadges(item, name),
            note: dropped ? "dropped" : type?.toLowerCase(),
            onClick: () => change(selecting(item.id, id)),
          }))}
        />
      </Section>
      <Statements statements={item.statements} />
      {jobs.length > 0 && (
        <Section title="Written by">
          {jobs.map((job) => (
            <JobFacts key={jobKey(job)} job={job} />
          ))}
        </Section>
      )}
      <Neighbours {...props} direction="up" />
      <Neighbours {...props} direction="down" />
      <Impact {...props} />
    </>
  );
}
