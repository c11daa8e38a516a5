// What the panel's pages have in common.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatDuration, formatTime } from "../app/time";
import type { Gap, Input, Item, Job, Statement } from "../data/types";
import type { Badge } from "../graph/cards";
import { Icon, type IconName } from "../graph/Icon";
import type { Scene } from "../view/scene";
import type { Change } from "../view/state";

export interface PageProps {
  scene: Scene;
  item: Item;
  change: Change;
}

/** A longer list gets a filter, and shows this many rows at first. */
const SHORT_LIST = 12;
const SQL_TOKEN =
  /('(?:[^']|'')*')|("(?:[^"]|"")*")|(--.*|\/\*[\s\S]*?\*\/)|\b(select|from|where|join|left|right|full|inner|outer|cross|on|using|group|order|by|having|qualify|limit|with|as|create|or|replace|table|view|insert|into|values|update|set|delete|merge|when|matched|then|else|end|case|and|not|in|is|null|copy|to|union|all|except|intersect|distinct|over|partition|between|exists)\b/gi;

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

export function Badges({ badges }: { badges: Badge[] }) {
  return (
    <>
      {badges.map(({ kind, text, hint }) => (
        <span key={kind + text} class={`badge ${kind}`} title={hint}>
          {text}
        </span>
      ))}
    </>
  );
}

export function Sql({ text }: { text: string }) {
  const parts: ComponentChildren[] = [];
  let end = 0;
  for (const match of text.matchAll(SQL_TOKEN)) {
    const kind = match[1] ? "string" : match[3] ? "comment" : match[4] ? "keyword" : undefined;
    parts.push(text.slice(end, match.index), <span class={kind}>{match[0]}</span>);
    end = match.index + match[0].length;
  }
  return (
    <pre class="sql">
      {parts}
      {text.slice(end)}
    </pre>
  );
}

export interface Entry {
  key: string;
  icon?: IconName;
  name: string;
  detail?: string;
  note?: string;
  badges?: Badge[];
  onClick: () => void;
}

export function List({ entries, of }: { entries: Entry[]; of: string }) {
  const [filter, setFilter] = useState("");
  const [isWhole, setWhole] = useState(false);
  const wanted = filter.trim().toLowerCase();
  const matching = entries.filter(({ name, detail }) =>
    `${name} ${detail ?? ""}`.toLowerCase().includes(wanted),
  );
  // A button that hides a row or two saves no room.
  const listed = isWhole || matching.length <= SHORT_LIST + 2 ? matching : matching.slice(0, SHORT_LIST);
  return (
    <div class="list">
      {entries.length > SHORT_LIST && (
        <input
          type="search"
          aria-label={`Filter ${of}`}
          placeholder={`Filter ${of}`}
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      {listed.map(({ key, icon, name, detail, note, badges, onClick }) => (
        <button
          key={key}
          type="button"
          class="entry"
          title={detail ? `${name}: ${detail}` : name}
          onClick={onClick}
        >
          {icon && <Icon name={icon} size={14} />}
          <span class="name">
            {name}
            {detail && <span class="detail">{detail}</span>}
          </span>
          <Badges badges={badges ?? []} />
          <span class="note">{note}</span>
        </button>
      ))}
      {listed.length < matching.length && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show all {matching.length}
        </button>
      )}
    </div>
  );
}

export function Gaps({ gaps, title = "Gaps" }: { gaps: Gap[]; title?: string }) {
  if (!gaps.length) return null;
  return (
    <Section title={title} note={gaps.length}>
      {gaps.map((gap) => (
        <p key={gap.code + gap.message + gap.column} class="callout gap">
          <strong>{gap.code}</strong> {gap.message}
        </p>
      ))}
    </Section>
  );
}

export function Facts({ facts }: { facts: Record<string, string | null | undefined | false> }) {
  return (
    <dl>
      {Object.entries(facts).flatMap(([name, value]) =>
        value ? [<dt key={name}>{name}</dt>, <dd key={`${name}:`}>{value}</dd>] : [],
      )}
    </dl>
  );
}

export function JobFacts({ job: { name, namespace, run } }: { job: Job }) {
  const took =
    run.started !== null && run.ended > run.started ? `, ${formatDuration(run.ended - run.started)}` : "";
  return (
    <Facts
      facts={{ Job: name, Namespace: namespace, "Last run": formatTime(run.ended) + took, "Run id": run.id }}
    />
  );
}

export function Statements({ statements }: { statements: Statement[] }) {
  const [isWhole, setWhole] = useState(false);
  if (!statements.length) return null;
  const newest = statements.toSorted((a, b) => b.at - a.at);
  return (
    <Section title="SQL">
      {(isWhole ? newest : newest.slice(0, 1)).map(({ kind, sql, at, job }) => (
        <div key={at} class="statement">
          {sql ? <Sql text={sql} /> : <p class="quiet">No text was kept.</p>}
          <p class="quiet">
            {[kind?.replaceAll("_", " "), formatTime(at), job?.name].filter(Boolean).join(" · ")}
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

/** How an edge differs from one that was seen to run on today's build of its source. */
export function trustBadges(input: Input | undefined): Badge[] {
  const badges: Badge[] = [];
  if (input?.replaced)
    badges.push({ kind: "stale", text: "replaced", hint: "The source was rebuilt after it was read" });
  if (input && input.origin !== "observed") {
    const text =
      (input.confidence ?? 1) < 1
        ? `${input.origin} ${Math.round((input.confidence ?? 1) * 100)}%`
        : input.origin;
    badges.push({ kind: "reported", text, hint: "It was not seen to run" });
  }
  return badges;
}

export function hops(distance: number): string {
  return distance === 1 ? "1 hop" : `${distance} hops`;
}
