import { type Column, DIRECTIONS, type Direction, type Input } from "../data/types";
import type { Badge } from "../graph/cards";
import { counted } from "../graph/text";
import { goingTo } from "../view/actions";
import { MAX_OBJECTS, type Trace } from "../view/trace";
import {
  type Entry,
  Gaps,
  hops,
  JobFacts,
  List,
  type PageProps,
  Section,
  Sql,
  Statements,
  trustBadges,
} from "./parts";

const MASKED: Badge = { kind: "masked", text: "masked", hint: "The expression hides the values" };

type Props = PageProps & { column: Column; trace: Trace };

function words(subtype: string | null): string {
  return subtype?.toLowerCase().replace("_", " ") ?? "";
}

/** One entry for each column, with all the ways in which it is used, in order of object. */
function distinct(entries: Entry[]): Entry[] {
  const merged = new Map<string, Entry>();
  for (const entry of entries) {
    const first = merged.get(entry.key);
    if (!first) merged.set(entry.key, entry);
    else if (!first.note?.includes(entry.note ?? "")) first.note += `, ${entry.note}`;
  }
  return [...merged.values()].sort((a, b) => (a.detail ?? "").localeCompare(b.detail ?? ""));
}

/** Every object on one side of the path. */
function Path({ scene, change, trace, direction }: Props & { direction: Direction }) {
  const reached = [...trace.reached[direction].values()];
  const entries = reached.map(({ item, columns, distance }): Entry => {
    const byValue = item.columns.filter(({ id }) => columns.get(id));
    return {
      key: item.id,
      icon: item.kind,
      name: item.label,
      detail: byValue.map(({ name }) => name).join(", ") || "rows only",
      note: hops(distance),
      onClick: () => change(goingTo(scene, item.id, byValue[0]?.id)),
    };
  });
  const undrawn = reached.filter(({ item }) => !scene.shown.has(item.id)).length;
  const scope = scene.store.source.start ? " in this page" : "";
  if (!entries.length && direction === "up") return null;
  return (
    <Section title={direction === "up" ? "Upstream" : "Impact"} note={entries.length || undefined}>
      {!entries.length && <p class="quiet">Nothing recorded{scope} depends on it.</p>}
      <List of="objects" entries={entries} />
      {undrawn > 0 && <p class="quiet">{undrawn} of these are not drawn.</p>}
    </Section>
  );
}

export function ColumnPage(props: Props) {
  const { scene, item, column, trace, change } = props;
  const entry = (input: Input, id: string, subtype: string | null, badges: Badge[] = []): Entry => {
    const source = scene.store.get(input.source);
    return {
      key: [input.source, id].join(),
      name: source?.columns.find((other) => other.id === id)?.name ?? "a dropped column",
      detail: source?.label,
      badges: [...badges, ...trustBadges(input)],
      note: words(subtype),
      onClick: () => change(goingTo(scene, input.source, id)),
    };
  };

  const flows = item.inputs.flatMap((input) =>
    input.flows.filter(({ target }) => target === column.id).map((flow) => ({ input, ...flow })),
  );
  const steerers = scene.view.indirect
    ? item.inputs.filter(({ written }) => written.includes(column.id))
    : [];
  const sources = distinct(flows.map((f) => entry(f.input, f.source, f.subtype, f.masking ? [MASKED] : [])));
  const steering = distinct(
    steerers.flatMap((input) => input.steering.map((s) => entry(input, s.source, s.subtype))),
  );
  const expressions = [...new Set(flows.flatMap(({ expression }) => expression ?? []))];
  const used = new Set([...flows.map(({ input }) => input), ...steerers].map(({ statement }) => statement));
  const statements = item.statements.filter((_, index) => used.has(index) || !used.size);
  const job = statements.find((statement) => statement.job)?.job;

  // A gap anywhere upstream may hide a source.
  const gaps = [
    ...item.gaps.filter((gap) => gap.column === null || gap.column === column.id),
    ...[...trace.reached.up.values()].flatMap(({ item: other, columns }) =>
      other.gaps
        .filter((gap) => other !== item && (gap.column === null || columns.has(gap.column)))
        .map((gap) => ({ ...gap, message: `${other.label}: ${gap.message}` })),
    ),
  ];
  const isPartial = DIRECTIONS.some((way) =>
    [item, ...[...trace.reached[way].values()].map((reached) => reached.item)].some(
      ({ omitted }) => omitted[way],
    ),
  );
  return (
    <>
      {trace.isCut && (
        <p class="callout stale">
          The trace stopped after {counted(MAX_OBJECTS, "object")}. trace_lineage gives the whole path.
        </p>
      )}
      {isPartial && (
        <p class="callout stale">The path may go on through objects that are not in this page.</p>
      )}
      <Gaps gaps={gaps} title="Gaps on the path" />
      {expressions.length > 0 && (
        <Section title="Expression">
          {expressions.map((text) => (
            <Sql key={text} text={text} />
          ))}
        </Section>
      )}
      <Section title="Made from">
        {!sources.length && <p class="quiet">No recorded column gives it its values.</p>}
        <List of="sources" entries={sources} />
      </Section>
      {steering.length > 0 && (
        <Section title="Rows chosen by">
          <List of="columns" entries={steering} />
        </Section>
      )}
      <Path {...props} direction="down" />
      <Path {...props} direction="up" />
      <Statements statements={statements} />
      {job && (
        <Section title="Written by">
          <JobFacts job={job} />
        </Section>
      )}
    </>
  );
}
