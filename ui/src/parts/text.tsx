// Names, badges and SQL, as the pages and the panel write them.
import type { ComponentChildren } from "preact";
import type { Badge } from "../graph/badges";
import { pieces } from "../graph/text";
import type { Scene } from "../view/scene";

const SQL_TOKEN =
  /('(?:[^']|'')*')|("(?:[^"]|"")*")|(--.*|\/\*[\s\S]*?\*\/)|\b(select|from|where|join|left|right|full|inner|outer|cross|on|using|group|order|by|having|qualify|limit|with|as|create|or|replace|table|view|insert|into|values|update|set|delete|merge|when|matched|then|else|end|case|and|not|in|is|null|copy|to|union|all|except|intersect|distinct|over|partition|between|exists)\b/gi;

/** A long name is wrapped and never cut, since any part of it may be what tells it from another. */
export function Name({ text }: { text: string }) {
  return <>{pieces(text).flatMap((piece, index) => (index ? [<wbr key={index} />, piece] : piece))}</>;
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

/** What to do about a gap. Commands in it stand between backticks. */
export function Remedy({ text }: { text: string }) {
  const parts = text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
  return <span class="remedy">{parts}</span>;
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

/** What goes with every finding of nothing, for as long as something could be hiding from it. */
export function blindSpots({ about }: Scene): string {
  return about.caveat && ` But ${about.caveat.replaceAll("`", "")}`;
}
