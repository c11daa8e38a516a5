import { useState } from "preact/hooks";
import type { Column, Input } from "../data/types";
import { type Badge, trustBadges } from "../graph/badges";
import { counted } from "../graph/text";
import { Sql } from "../parts/text";
import { goingTo } from "../view/actions";
import { affectedBy, MAX_OBJECTS, type Trace } from "../view/trace";
import { Fields } from "./Fields";
import { affectedRows, Impact } from "./Impact";
import {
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

const MASKED: Badge = { kind: "masked", text: "masked", hint: "The expression hides the values" };

/** One row for each column, with all the ways in which it is used, in order of object. */
function distinct(rows: Row[]): Row[] {
  const merged = new Map<string, Row>();
  for (const row of rows) {
    const first = merged.get(row.key);
    if (!first) merged.set(row.key, row);
    else if (!first.note?.includes(row.note ?? "")) first.note += `, ${row.note}`;
  }
  return [...merged.values()].sort((a, b) => a.name.localeCompare(b.name));
}

export function ColumnPage(props: PageProps & { column: Column; trace: Trace }) {
  const { scene, item, column, trace, change } = props;
  const { directory, store } = scene;
  const [field, setField] = useState<string>();
  const columnRow = (input: Input, id: string, subtype: string | null, badges: Badge[] = []): Row => {
    const name = store.get(input.source)?.columns.find((other) => other.id === id)?.name;
    return {
      key: [input.source, id].join(),
      name: `${directory.entries.get(input.source)?.title}.${name ?? "(a dropped column)"}`,
      badges: [...badges, ...trustBadges(input)],
      note: subtype?.toLowerCase().replace("_", " ") ?? "",
      onClick: () => change(goingTo(scene, input.source, id)),
    };
  };
  const wholeSources = (inputs: Input[], note: string): Row[] =>
    inputs.flatMap((input) =>
      directory
        .lookUp([input.source])
        .map((source) => ({ ...objectRow(props, source), badges: trustBadges(input), note })),
    );

  const flows = item.inputs.flatMap((input) =>
    input.flows.filter(({ target }) => target === column.id).map((flow) => ({ input, ...flow })),
  );
  const counters = item.inputs.filter((input) => input.counted.includes(column.id));
  const hiders = item.inputs.filter(({ hidden }) => hidden.some((id) => column.id === (id ?? column.id)));
  const steerers = item.inputs.filter(({ written }) => written.includes(column.id));
  const sources = distinct([
    ...flows.map((flow) => columnRow(flow.input, flow.source, flow.subtype, flow.masking ? [MASKED] : [])),
    ...wholeSources(counters, "its rows are counted"),
    ...wholeSources(hiders, "perhaps"),
  ]);
  const steering = distinct(
    steerers.flatMap((input) => input.steering.map((s) => columnRow(input, s.source, s.subtype))),
  );
  const fromFlows = [...new Set(flows.flatMap(({ expression }) => expression ?? []))];
  const expressions = flows.length || !item.inputs.length ? fromFlows : [column.expression ?? []].flat();
  const used = [...flows.map(({ input }) => input), ...counters, ...steerers].map(
    ({ statement }) => statement,
  );
  const statements = item.statements.filter((_, index) => used.includes(index) || !used.length);
  const jobs = directory.jobsWhere(({ id }) => statements.some(({ job }) => job === id));

  // A gap anywhere upstream may hide a source.
  const upstream = [...trace.reached.up.values()];
  const gaps = [
    ...item.gaps.filter((gap) => gap.column === null || gap.column === column.id),
    ...upstream.flatMap(({ item: other, columns }) =>
      other.gaps
        .filter((gap) => other !== item && (gap.column === null || columns.has(gap.column)))
        .map((gap) => ({ ...gap, message: `${other.title}: ${gap.message}` })),
    ),
  ];
  return (
    <>
      {column.description && (
        <p class="description">
          {column.description}
          {column.describedBy && <span class="quiet"> (from {column.describedBy})</span>}
        </p>
      )}
      {trace.isCut && (
        <p class="callout stale">
          The trace stopped after {counted(MAX_OBJECTS, "object")}. trace_lineage gives the whole path.
        </p>
      )}
      {[item, ...upstream.map((reached) => reached.item)].some(({ omitted }) => omitted.up) && (
        <p class="callout stale">The path may begin in objects that are not in this page.</p>
      )}
      {expressions.length > 0 && (
        <Section title="Expression">
          {expressions.map((text) => (
            <Sql key={text} text={text} />
          ))}
        </Section>
      )}
      <Section title="Made from">
        {!sources.length && <p class="quiet">No recorded column gives it its values.</p>}
        <List of="sources" rows={sources} />
      </Section>
      <Gaps gaps={gaps} title="Gaps on the path" />
      <Fields {...props} chosen={field} onChoose={setField} />
      <Impact {...props} field={field} />
      <Listed title="Rows chosen by" rows={steering} />
      <Listed title="Upstream" rows={affectedRows(props, affectedBy(trace, item, column.id, "up"), "up")} />
      <Statements statements={statements} scene={scene} />
      <Listed title="Written by" rows={jobs.map((job) => jobRow(change, job))} />
    </>
  );
}
