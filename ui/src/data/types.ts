// What lineage_db/explorer sends. Times are microseconds since 1970.

export type Direction = "up" | "down";
export const DIRECTIONS: Direction[] = ["up", "down"];

export interface Summary {
  id: string;
  name: string;
  label: string;
  within: string;
  kind: "TABLE" | "VIEW" | "STAGE";
}

export interface Column {
  id: string;
  name: string;
  type: string | null;
  dropped: boolean;
}

export interface Flow {
  source: string;
  target: string;
  subtype: string | null;
  masking: boolean | null;
  expression: string | null;
}

/** One recorded edge into an object. Its source may be the object itself. */
export interface Input {
  source: string;
  indirect: boolean;
  replaced: boolean;
  origin: "observed" | "declared" | "inferred";
  confidence: number | null;
  statement: number;
  flows: Flow[];
  /** Each of these steers each of `written`. */
  steering: { source: string; subtype: string }[];
  written: string[];
}

export interface Job {
  namespace: string | null;
  name: string;
  run: { id: string | null; started: number | null; ended: number };
}

export interface Statement {
  kind: string | null;
  sql: string | null;
  at: number;
  job: Job | null;
}

export interface Neighbour {
  id: string;
  label: string;
  kind: Summary["kind"];
  indirect: boolean;
}

export interface Gap {
  column: string | null;
  code: string;
  message: string;
}

export interface Tag {
  columnName: string | null;
  name: string;
  masked: boolean;
}

/** A table, view or file. */
export interface Item extends Summary {
  status: "ACTIVE" | "DROPPED" | "DETACHED";
  namespace: string;
  written: number | null;
  columns: Column[];
  inputs: Input[];
  statements: Statement[];
  up: Neighbour[];
  down: Neighbour[];
  /** How many neighbours a saved page leaves out. */
  omitted: Record<Direction, number>;
  gaps: Gap[];
  tags: Tag[];
  /** Why it is stale. */
  stale: string | null;
}

export interface About {
  revision: string;
  title: string;
  gaps: Gap[];
}

export interface Outline {
  count: number;
  /** Every object with lineage, if they are few. */
  overview: string[] | null;
  latest: string | null;
}

export interface Hit extends Summary {
  column: { id: string; name: string } | null;
}

export interface Impact {
  count: number;
  nearest: (Summary & { distance: number })[];
}

/** A past moment, or null for the latest state. */
export type Moment = number | null;

export interface Source {
  /** A live source changes, and can show any moment. */
  readonly isLive: boolean;
  readonly start: { id: string; column: string | null } | null;
  about(): Promise<About>;
  moments(): Promise<number[]>;
  outline(at: Moment): Promise<Outline>;
  objects(at: Moment, ids: string[]): Promise<Item[]>;
  search(at: Moment, text: string): Promise<Hit[]>;
  impact(at: Moment, id: string, indirect: boolean): Promise<Impact>;
}
