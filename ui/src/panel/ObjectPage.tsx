import { formatTime } from "../app/time";
import { gapsOf } from "../data/directory";
import type { Direction } from "../data/types";
import { tagBadges, trustBadges } from "../graph/badges";
import { Name } from "../parts/text";
import { selecting } from "../view/state";
import { Impact } from "./Impact";
import {
  Facts,
  Gaps,
  jobRow,
  List,
  Listed,
  objectRow,
  type PageProps,
  type Row,
  Section,
  Statements,
} from "./parts";

function Neighbours({ direction, ...props }: PageProps & { direction: Direction }) {
  const { scene, item } = props;
  const title = direction === "up" ? "Sources" : "Readers";
  const omitted = item.omitted[direction];
  if (!item[direction].length && !omitted) return null;
  const rows = item[direction].flatMap(({ id, indirect }) => {
    const trust = direction === "up" ? trustBadges(item.inputs.find(({ source }) => source === id)) : [];
    const note = indirect ? "indirect" : "";
    return scene.directory.lookUp([id]).map((entry) => ({ ...objectRow(props, entry, trust), note }));
  });
  return (
    <Section title={title} note={rows.length + omitted}>
      <List of={title.toLowerCase()} rows={rows} />
      {omitted > 0 && <p class="quiet">{omitted} not in this page.</p>}
    </Section>
  );
}

export function ObjectPage(props: PageProps) {
  const { scene, item, change } = props;
  const jobs = (role: "reads" | "writes") =>
    scene.directory.jobsWhere((job) => job[role].includes(item.id)).map((job) => jobRow(change, job));
  const [failure] = item.failedJob?.runs ?? [];
  const { coverage } = item;
  return (
    <>
      {item.description && <p class="description">{item.description}</p>}
      {failure && (
        <p class="callout gap">
          <strong>
            {failure.state} {formatTime(failure.updated)}
          </strong>
          {item.failedJob?.name}: {failure.error ?? "no error was reported"}
        </p>
      )}
      {item.stale && <p class="callout stale">{item.stale}</p>}
      <Facts
        facts={{
          [item.kind === "VIEW" ? "Created" : "Written"]: item.written !== null && formatTime(item.written),
          Traced: coverage?.status === "PARTIAL" && `${coverage.traced} of ${coverage.columns} columns`,
          Namespace: item.namespace !== "file" && <Name text={item.namespace} />,
        }}
      />
      <Gaps gaps={gapsOf(item)} />
      <Listed title="Written by" rows={jobs("writes")} />
      <Section title="Columns" note={item.columns.length || undefined}>
        {!item.columns.length && <p class="quiet">None are recorded.</p>}
        <List
          of="columns"
          rows={item.columns.map(({ id, name, type, dropped, description }) => ({
            key: id,
            name,
            detail: description ?? undefined,
            badges: tagBadges(item, name),
            note: dropped ? "dropped" : type?.toLowerCase().replace(/\(.{12,}\)/, "(…)"),
            onClick: () => change(selecting(item.id, id)),
          }))}
        />
      </Section>
      <Impact {...props} />
      <Statements statements={item.statements} scene={scene} />
      <Neighbours {...props} direction="up" />
      <Neighbours {...props} direction="down" />
      <Listed
        title="Read by"
        rows={[
          ...jobs("reads"),
          ...item.readers.map(({ id, name }): Row => ({ key: id, icon: "reader", name })),
        ]}
      />
    </>
  );
}
