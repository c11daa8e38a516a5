// The lists of what lies downstream and upstream.
import { useCallback } from "preact/hooks";
import { useLoaded } from "../app/hooks";
import type { Affected, Column, Direction, Effect } from "../data/types";
import { type Badge, MAY_BE_A_SOURCE, MAY_BE_AFFECTED } from "../graph/badges";
import { counted } from "../graph/text";
import { blindSpots } from "../parts/text";
import { goingTo } from "../view/actions";
import { affectedBy, EFFECTS, MAX_OBJECTS, trace } from "../view/trace";
import { jobRow, List, objectRow, type PageProps, type Row, Section } from "./parts";

const ROWS_ONLY: Badge = { kind: "neutral", text: "rows only", hint: "It decides which rows there are" };
const MAX_NAMED_COLUMNS = 6;

/** Values first, then rows, then what is not known; within each, the nearest first. */
export function affectedRows(props: PageProps, affected: Affected[], way: Direction): Row[] {
  const { scene, change } = props;
  const unknown = way === "down" ? MAY_BE_AFFECTED : MAY_BE_A_SOURCE;
  const badges: Record<Effect, Badge[]> = { VALUES: [], ROWS: [ROWS_ONLY], UNKNOWN: [unknown] };
  const ordered = affected.toSorted((a, b) => EFFECTS.indexOf(a.effect) - EFFECTS.indexOf(b.effect));
  return ordered.map(({ id, name, distance, effect, columns }): Row => {
    const entry = scene.directory.entries.get(id);
    const note = counted(distance, "hop");
    if (!entry) return { key: id, icon: "reader", name, badges: badges[effect], note };
    const names = columns.flatMap((column) =>
      column.effect === "VALUES" && scene.column ? column.name : [],
    );
    const rest = names.length > MAX_NAMED_COLUMNS ? ` and ${names.length - MAX_NAMED_COLUMNS} more` : "";
    const first = scene.store.get(id)?.columns.find((column) => column.name === names[0]);
    return {
      ...objectRow(props, entry, badges[effect]),
      detail: names.slice(0, MAX_NAMED_COLUMNS).join(", ") + rest,
      note,
      onClick: () => change(goingTo(scene, id, first?.id)),
    };
  });
}

function summary(affected: Affected[], jobCount: number): string {
  const count = (effect: Effect) => affected.filter((each) => each.effect === effect).length;
  return [
    count("VALUES") && `Values change in ${counted(count("VALUES"), "place")}.`,
    count("ROWS") && `Only the rows change in ${counted(count("ROWS"), "place")}.`,
    count("UNKNOWN") && `Behind a gap, ${counted(count("UNKNOWN"), "place")} may be affected.`,
    jobCount && `It reaches ${counted(jobCount, "job")} with no recorded output.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** A live page asks `lineage_impact`. A saved page, and any page at an earlier moment, walks by itself. */
export function Impact(props: PageProps & { column?: Column; field?: string }) {
  const { scene, item, column, field, change } = props;
  const { store, directory } = scene;
  const { value, error, isLoading } = useLoaded(
    useCallback(async () => {
      if (store.source.impact && store.at === null && !column?.dropped) {
        return {
          affected: await store.source.impact(item.id, column?.name, field),
          isCut: false,
          isPartial: false,
        };
      }
      const path = await trace(store, item, column?.id ?? null);
      const reached = [...path.reached.down.values()].map((step) => step.item);
      const isPartial = [item, ...reached].some(({ omitted }) => omitted.down);
      return { affected: affectedBy(path, item, column?.id ?? null, "down"), isCut: path.isCut, isPartial };
    }, [store, item, column, field]),
  );
  const affected = value?.affected ?? [];
  // No edge leads to a job that reads an object and writes none.
  const touched = new Set([item.id, ...affected.map(({ id }) => id)]);
  const jobs = directory.jobsWhere(
    ({ reads, writes }) => !writes.length && reads.some((id) => touched.has(id)),
  );
  const rows = [...affectedRows(props, affected, "down"), ...jobs.map((job) => jobRow(change, job))];
  const none = value?.isPartial
    ? "Nothing in this page depends on it."
    : `Nothing recorded depends on it.${blindSpots(scene)}`;
  return (
    <Section
      title="Impact"
      note={[field && `of ${column?.name}${field}`, (value && rows.length) || ""].join(" ")}
    >
      <p class="quiet" aria-busy={isLoading}>
        {error ?? (!value ? "Working it out…" : rows.length ? summary(affected, jobs.length) : none)}
        {value?.isCut && ` The walk stopped after ${counted(MAX_OBJECTS, "object")}.`}
        {value?.isPartial && " It may go on through objects that are not in this page."}
      </p>
      {value && <List of="objects" rows={rows} />}
    </Section>
  );
}
