// What the panel's pages have in common.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatTime } from "../app/time";
import type { Entry, Gap, Item, Job, Statement } from "../data/types";
import { type Badge, badgesOf, jobBadge } from "../graph/badges";
import { Icon, type IconName } from "../graph/Icon";
import { Badges, Name, Remedy, Sql } from "../parts/text";
import { useFiltered } from "../parts/useFiltered";
import { goingTo } from "../view/actions";
import type { Scene } from "../view/scene";
import type { Change } from "../view/state";

export interface SceneProps {
  scene: Scene;
  change: Change;
}

export interface PageProps extends SceneProps {
  item: Item;
}

export function Section({
  title,
  note,
  children,
}: {
  title: string;
  note?: string | number;
  children: ComponentChildren;
}) {
  return (
    <section aria-label={title}>
      <h2>
        {title} {note !== undefined && <span class="note">{note}</span>}
      </h2>
      {children}
    </section>
  );
}

export interface Row {
  key: string;
  icon?: IconName;
  name: string;
  /** A second line. */
  detail?: string;
  note?: string;
  badges?: Badge[];
  onClick?: () => void;
}

export function objectRow({ scene, change }: SceneProps, entry: Entry, badges: Badge[] = []): Row {
  const { id, kind, title } = entry;
  const onClick = () => change(goingTo(scene, id));
  return { key: id, icon: kind, name: title, badges: [...badges, ...badgesOf(entry)], onClick };
}

export function jobRow(change: Change, job: Job): Row {
  const [last] = job.runs;
  return {
    key: job.id,
    icon: "job",
    name: job.name,
    detail: last ? `Last run ${formatTime(last.updated)}` : (job.location ?? undefined),
    badges: [jobBadge(job)],
    onClick: () => change({ job: job.id }),
  };
}

export function List({ rows: all, of }: { rows: Row[]; of: string }) {
  const { rows, box, more } = useFiltered(all, ({ name, detail }) => `${name} ${detail ?? ""}`, of, 12);
  return (
    <div class="list">
      {box}
      {rows.map(({ key, icon, name, detail, note, badges = [], onClick }) => (
        <button key={key} type="button" class="entry" disabled={!onClick} onClick={onClick}>
          {icon && <Icon name={icon} size={14} />}
          <span class="words">
            <span class="name">
              <Name text={name} />
            </span>
            <Badges badges={badges} />
            {detail && <span class="detail">{detail}</span>}
          </span>
          <span class="note">{note}</span>
        </button>
      ))}
      {more}
    </div>
  );
}

/** A section that is left out when it has no rows. */
export function Listed({ title, rows }: { title: string; rows: Row[] }) {
  if (!rows.length) return null;
  return (
    <Section title={title} note={rows.length}>
      <List of={title.toLowerCase()} rows={rows} />
    </Section>
  );
}

export function Gaps({ gaps, title = "Gaps" }: { gaps: Gap[]; title?: string }) {
  const [isWhole, setWhole] = useState(false);
  if (!gaps.length) return null;
  return (
    <Section title={title} note={gaps.length}>
      {(isWhole ? gaps : gaps.slice(0, 2)).map((gap) => (
        <p key={gap.code + gap.message + gap.column} class="callout gap">
          <strong>{gap.code}</strong> {gap.message}
          <Remedy text={gap.remedy} />
        </p>
      ))}
      {!isWhole && gaps.length > 2 && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show all {gaps.length}
        </button>
      )}
    </Section>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl>
      {Object.entries(facts).flatMap(([name, value]) =>
        value ? [<dt key={name}>{name}</dt>, <dd key={`${name}:`}>{value}</dd>] : [],
      )}
    </dl>
  );
}

export function Statements({ statements, scene }: { statements: Statement[]; scene: Scene }) {
  const [isWhole, setWhole] = useState(false);
  if (!statements.length) return null;
  const newest = statements.toSorted((a, b) => (b.at ?? 0) - (a.at ?? 0));
  const none = scene.view.at === null ? "No text was kept." : "The text of that moment was not kept.";
  return (
    <Section title="SQL">
      {(isWhole ? newest : newest.slice(0, 1)).map(({ kind, sql, at, job, location }, index) => (
        <div key={index} class="statement">
          {sql ? <Sql text={sql} /> : <p class="quiet">{none}</p>}
          <p class="quiet">
            {[
              kind?.replaceAll("_", " "),
              at && formatTime(at),
              location ?? scene.directory.jobs.get(job ?? "")?.name,
            ]
              .filter(Boolean)
              .join(" · ")}
          </p>
        </div>
      ))}
      {!isWhole && newest.length > 1 && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show {newest.length - 1} earlier
        </button>
      )}
    </Section>
  );
}
