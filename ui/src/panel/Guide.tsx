import { KEYS } from "../app/keys";
import { IconButton } from "../app/Toolbar";
import type { Gap } from "../data/types";
import { Gaps, Section } from "./parts";

const LINES = {
  object: "Data flows from left to right",
  value: "The values of the traced column",
  "rows indirect": "Indirect: only filters, joins, groups or sorts",
  maybe: "Possible, or hidden by a gap: it may be affected",
  "object reported": "Inferred or declared, not seen to run",
  "object replaced": "Read from a build that has since been replaced",
};
const BADGES = {
  gap: "Something could not be traced",
  stale: "A source was written after it",
  tag: "Tagged values reach it",
  masked: "They reach it only masked",
  unknown: "A gap hides whether they reach it",
  dropped: "Gone, but something was made from it",
};

export function Guide({ gaps, onClose }: { gaps: Gap[]; onClose: () => void }) {
  return (
    <aside class="panel" aria-label="Legend and keys" tabIndex={-1}>
      <header>
        <div class="kind">
          <span>Guide</span>
          <IconButton icon="close" label="Close" onClick={onClose} />
        </div>
        <h1>Reading the graph</h1>
        <p class="quiet">Click a column to trace it. Double-click an object to centre the graph on it.</p>
      </header>
      <Gaps gaps={gaps} title="Gaps outside the graph" />
      <Section title="Legend">
        <dl class="legend">
          {Object.entries(LINES).flatMap(([kind, meaning]) => [
            <dt key={kind}>
              <svg width={48} height={10} class={`line ${kind}`} aria-hidden="true">
                <path class="stroke" d="M1 5h46" />
              </svg>
            </dt>,
            <dd key={meaning}>{meaning}</dd>,
          ])}
          {Object.entries(BADGES).flatMap(([kind, meaning]) => [
            <dt key={kind}>
              <span class={`badge ${kind}`}>{kind}</span>
            </dt>,
            <dd key={meaning}>{meaning}</dd>,
          ])}
        </dl>
      </Section>
      <Section title="Keys">
        <dl class="legend">
          {KEYS.flatMap(([keys, does]) => [
            <dt key={keys[0]}>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>,
            <dd key={does}>{does}</dd>,
          ])}
        </dl>
      </Section>
    </aside>
  );
}
