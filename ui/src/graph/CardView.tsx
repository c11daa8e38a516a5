import { type Column, DIRECTIONS, type Direction, type Job } from "../data/types";
import { canCollapse, collapsing, expanding } from "../view/actions";
import { columnEffect, objectEffect, type Scene } from "../view/scene";
import { type Change, focusing, selecting } from "../view/state";
import { type Badge, jobBadge, tagBadges } from "./badges";
import { headerY, jobY, pillOf, rowY, SIZE, TEXT } from "./cards";
import { Icon } from "./Icon";
import { EFFECT_CLASSES, type Placed } from "./layout";
import { classes, Pressable } from "./Pressable";
import { counted, measure, shorten, shortenAmong } from "./text";

interface Props {
  card: Placed;
  scene: Scene;
  change: Change;
  isTabStop: boolean;
}

const INSET = 12;

function chipWidth(text: string): number {
  return measure(text, TEXT.chip, 600) + 12;
}

function Chip({ badge, x, y }: { badge: Badge; x: number; y: number }) {
  return (
    <g class={`chip ${badge.kind}`} transform={`translate(${x} ${y})`}>
      <title>{badge.hint}</title>
      <rect y={-8.5} width={chipWidth(badge.text)} height={17} rx={4} />
      <text x={6} y={4}>
        {badge.text}
      </text>
    </g>
  );
}

function Badges({ card }: { card: Placed }) {
  const chips = [];
  let x = INSET;
  for (const [index, whole] of card.badges.entries()) {
    const rest = card.badges.slice(index);
    const text = shorten(whole.text, 130, TEXT.chip, 600);
    const fits = x + chipWidth(text) <= card.width - (rest.length > 1 ? 34 : 6);
    const hint = rest.map((badge) => badge.text).join(", ");
    const badge: Badge = fits ? { ...whole, text } : { kind: "neutral", text: `+${rest.length}`, hint };
    chips.push(<Chip badge={badge} x={x} y={card.rowsTop - SIZE.badges + 7} />);
    if (!fits) break;
    x += chipWidth(text) + 4;
  }
  return <>{chips}</>;
}

function Row({ card, scene, change, column, index }: Props & { column: Column; index: number }) {
  const { item } = card;
  const effect = columnEffect(scene, item, column.id);
  const isSelected = item === scene.selected && column === scene.column;
  const gap = item.gaps.find((found) => found.column === column.id);
  const tag = tagBadges(item, column.name)[0];
  const badge: Badge | undefined = gap
    ? { kind: "gap", text: "gap", hint: gap.message }
    : tag && { ...tag, text: shorten(tag.text, 92, TEXT.chip, 600) };
  const type = shorten(
    column.dropped ? "dropped" : (column.type?.toLowerCase().split("(")[0] ?? ""),
    64,
    TEXT.small,
  );
  const room = card.width - 2 * INSET - 8;
  // A long name matters more than its type.
  const showsType = !badge && measure(column.name, TEXT.name, 500) + measure(type, TEXT.small) <= room;
  const names = item.columns.map(({ name }) => name);
  return (
    <Pressable
      class={classes(
        "row",
        effect && EFFECT_CLASSES[effect],
        isSelected && "selected",
        column.dropped && "dropped",
      )}
      label={`${item.title}.${column.name}`}
      hint={`${column.name} ${column.type ?? ""}`}
      tabStop={false}
      transform={`translate(0 ${rowY(card, index)})`}
      onPress={() => change(selecting(item.id, isSelected ? null : column.id))}
    >
      <rect x={4} y={-SIZE.row / 2 + 0.5} width={card.width - 8} height={SIZE.row - 1} rx={4} />
      <text class="name" x={INSET} y={4}>
        {shortenAmong(names, column.name, badge ? room - chipWidth(badge.text) : room + 8, TEXT.name, 500)}
      </text>
      {showsType && (
        <text class="type" x={card.width - INSET} y={4}>
          {type}
        </text>
      )}
      {badge && <Chip badge={badge} x={card.width - 8 - chipWidth(badge.text)} y={0} />}
    </Pressable>
  );
}

function Toggle({ card, scene, change, isTabStop }: Props) {
  const { item, rows } = card;
  const { unfolded } = scene.view;
  const hidesLit = item.columns.some(
    (column) => columnEffect(scene, item, column.id) === "VALUES" && !rows.includes(column),
  );
  const toggled = unfolded.includes(item.id)
    ? unfolded.filter((id) => id !== item.id)
    : [...unfolded, item.id];
  return (
    <Pressable
      class={classes("row toggle", hidesLit && "value")}
      tabStop={isTabStop}
      label={`${card.toggle} of ${item.title}`}
      transform={`translate(0 ${rowY(card, rows.length)})`}
      onPress={() => change({ unfolded: toggled })}
    >
      <rect x={4} y={-SIZE.row / 2} width={card.width - 8} height={SIZE.row} rx={4} />
      <text x={INSET} y={4}>
        {card.toggle}
      </text>
      <path
        class="chevron"
        d={`M${card.width - 20} ${unfolded.includes(item.id) ? "2l4-4 4 4" : "-2l4 4 4-4"}`}
      />
    </Pressable>
  );
}

/** The buttons on one side of a card that open and close its next hop. */
function Hop({ card, scene, change, direction, isTabStop }: Props & { direction: Direction }) {
  const { item } = card;
  const { hidden, omitted, text, width, jut } = pillOf(scene, item, direction);
  const [edge, outward] = direction === "up" ? [0, -1] : [card.width, 1];

  const reached = scene.trace?.reached[direction];
  const isOnPath = item === scene.selected || reached?.has(item.id);
  const hidesPath =
    isOnPath &&
    item[direction].some(({ id }) => !scene.shown.has(id) && reached?.get(id)?.effect === "VALUES");
  const pill = (
    <>
      <rect x={-width / 2} y={-9} width={width} height={18} rx={9} />
      <text y={3.7}>{text}</text>
    </>
  );
  const place = `translate(${edge + outward * (jut - width / 2)} ${headerY(card)})`;
  return (
    <>
      {hidden > 0 && (
        <Pressable
          class={classes("hop", hidesPath && "on-path")}
          tabStop={isTabStop}
          label={`Expand ${direction}stream of ${item.title}`}
          hint={`${counted(hidden, "more object")} ${direction}stream${hidesPath ? "; the path goes on there" : ""}`}
          transform={place}
          onPress={() => change(expanding(scene, item, direction))}
        >
          {pill}
        </Pressable>
      )}
      {!hidden && omitted > 0 && (
        <g class="hop omitted" transform={place}>
          <title>{`${counted(omitted, "more object")} ${direction}stream, not in this page`}</title>
          {pill}
        </g>
      )}
      {canCollapse(scene, item, direction) && (
        <Pressable
          class="hop collapse"
          tabStop={isTabStop}
          label={`Collapse ${direction}stream of ${item.title}`}
          transform={`translate(${edge} ${headerY(card) - (hidden || omitted ? 21 : 0)})`}
          onPress={() => change(collapsing(scene, item, direction))}
        >
          <rect x={-8} y={-8} width={16} height={16} rx={8} />
          <path class="chevron" d="M-3.5 0h7" />
        </Pressable>
      )}
    </>
  );
}

function JobPill({ card, scene, change, job, index, isTabStop }: Props & { job: Job; index: number }) {
  const names = [...scene.directory.jobs.values()].map(({ name }) => name);
  const text = shortenAmong(names, job.name, card.width - 36, TEXT.small, 500);
  const state = jobBadge(job);
  return (
    <Pressable
      class={classes("job", state.kind, job === scene.job && "selected")}
      label={`Job ${job.name}`}
      hint={`Job ${job.name}: ${state.text}`}
      tabStop={isTabStop}
      transform={`translate(0 ${jobY(index)})`}
      onPress={() =>
        change({
          ...(card.item !== scene.selected && !scene.isFolded && selecting(card.item.id)),
          job: job.id,
        })
      }
    >
      <path class="stem" d={`M22 ${SIZE.job / 2}V${SIZE.jobStep - SIZE.job / 2}`} />
      <rect
        y={-SIZE.job / 2}
        width={Math.max(48, measure(text, TEXT.small, 500) + 34)}
        height={SIZE.job}
        rx={SIZE.job / 2}
      />
      <Icon name="job" x={7} y={-6.5} size={13} />
      <text x={23} y={4}>
        {text}
      </text>
    </Pressable>
  );
}

export function CardView(props: Props) {
  const { card, scene, change, isTabStop } = props;
  const { item, top, title } = card;
  const isOffPath = scene.trace && !objectEffect(scene, item);
  return (
    <g
      class={classes(
        "card",
        item.kind,
        item.status === "DROPPED" && "dropped",
        item === scene.selected && !scene.view.job && "selected",
        isOffPath && "off-path",
      )}
      data-name={item.title}
      transform={`translate(${card.x} ${card.y})`}
    >
      {card.jobs.map((job, index) => (
        <JobPill key={job.id} {...props} job={job} index={index} />
      ))}
      <rect class="shadow" y={top + 2} width={card.width} height={card.height - top} rx={9} />
      <rect class="frame" y={top} width={card.width} height={card.height - top} rx={8} />
      <Pressable
        class="header"
        label={item.title}
        tabStop={isTabStop}
        hint={item.name}
        onPress={() => change(selecting(item.id))}
        onDoublePress={() => change(focusing(item.id))}
      >
        <rect class="target" y={top} width={card.width} height={card.rowsTop - top} rx={8} />
        <rect class="tile" x={INSET - 1} y={top + 10} width={26} height={26} rx={6} />
        <Icon name={item.kind} x={INSET + 4} y={top + 15} />
        {title.map((line, index) => (
          <text key={index} class="label" x={45} y={top + 21 + index * SIZE.titleLine}>
            {line}
          </text>
        ))}
        <text class="within" x={45} y={top + 20 + title.length * SIZE.titleLine}>
          {shorten(item.within, card.width - 56, TEXT.small)}
        </text>
        <Badges card={card} />
      </Pressable>
      {card.height > card.rowsTop && <path class="rule" d={`M0.5 ${card.rowsTop}H${card.width - 0.5}`} />}
      {card.rows.map((column, index) => (
        <Row key={column.id} {...props} column={column} index={index} />
      ))}
      {card.toggle && <Toggle {...props} />}
      {DIRECTIONS.map((direction) => (
        <Hop key={direction} {...props} direction={direction} />
      ))}
    </g>
  );
}
