import type { Item, Job } from "../data/types";
import { jobOf } from "../graph/cards";
import { goingTo } from "../view/actions";
import { jobKey } from "../view/scene";
import { JobFacts, List, type PageProps, Section, Statements } from "./parts";

export function JobPage({ scene, item, change, job }: PageProps & { job: Job }) {
  const isSame = (other: Job | null) => !!other && jobKey(other) === jobKey(job);
  const inputsOf = (target: Item) => target.inputs.filter((input) => isSame(jobOf(target, input)));
  const written = [...scene.shown.values()].filter((target) => inputsOf(target).length);
  const read = new Set(written.flatMap(inputsOf).flatMap(({ source }) => scene.shown.get(source) ?? []));
  return (
    <>
      <JobFacts job={job} />
      {Object.entries({ Reads: [...read], Writes: written }).map(([title, items]) => (
        <Section key={title} title={title} note={`${items.length} in view`}>
          <List
            of="objects"
            entries={items.map(({ id, kind, label }) => ({
              key: id,
              icon: kind,
              name: label,
              onClick: () => change(goingTo(scene, id)),
            }))}
          />
        </Section>
      ))}
      <Statements statements={item.statements.filter((statement) => isSame(statement.job))} />
    </>
  );
}
