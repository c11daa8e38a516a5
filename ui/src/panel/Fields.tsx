import { groupBy } from "../data/directory";
import type { Column, Item } from "../data/types";
import { List, type PageProps, type Row, Section } from "./parts";

interface Props extends PageProps {
  column: Column;
  chosen: string | undefined;
  onChoose: (field: string | undefined) => void;
}

const TRACED = {
  kind: "running",
  text: "impact below",
  hint: "The impact is that of this field alone",
} as const;

/** The fields of a nested column that are made from something, or that something is made from. */
export function Fields({ scene, item, column, chosen, onChoose }: Props) {
  const { store } = scene;
  const nameOf = (owner: Item | undefined, id: string, path: string) =>
    [owner?.title, owner?.columns.find((other) => other.id === id)?.name].join(".") + path;
  const incoming = item.inputs.flatMap(({ source, fields }) =>
    fields
      .filter((flow) => flow.target === column.id && flow.targetPath.length + flow.sourcePath.length)
      .map((flow) => ({
        path: flow.targetPath,
        text: `from ${nameOf(store.get(source), flow.source, flow.sourcePath)}`,
      })),
  );
  const outgoing = item.down.flatMap(({ id }) =>
    (store.get(id)?.inputs ?? [])
      .flatMap((input) => (input.source === item.id ? input.fields : []))
      .filter((flow) => flow.source === column.id && flow.sourcePath.length)
      .map((flow) => ({
        path: flow.sourcePath,
        text: `to ${nameOf(store.get(id), flow.target, flow.targetPath)}`,
      })),
  );
  const canTrace = !!store.source.impact && store.at === null;
  const byField = groupBy([...incoming, ...outgoing], ({ path }) => column.name + path);
  const rows = [...byField].map(([name, uses]): Row => {
    const path = uses[0]?.path ?? "";
    const isChosen = chosen === path;
    return {
      key: name,
      name,
      detail: [...new Set(uses.map(({ text }) => text))].join("\n"),
      badges: isChosen ? [TRACED] : [],
      onClick: canTrace && path ? () => onChoose(isChosen ? undefined : path) : undefined,
    };
  });
  if (!rows.length) return null;
  return (
    <Section title="Fields" note={rows.length}>
      <List of="fields" rows={rows.sort((a, b) => a.name.localeCompare(b.name))} />
    </Section>
  );
}
