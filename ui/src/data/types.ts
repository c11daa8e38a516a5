// What lineage_db/explorer sends. Times are microseconds since 1970.

export type Direction = "up" | "down";
export const DIRECTIONS: Direction[] = ["up", "down"];

export type Origin = "observed" | "possible" | "declared" | "inferred";

/** How a change arrives: in the values, only in which rows there are, or perhaps, behind a gap. */
export type Effect = "VALUES" | "ROWS" | "UNKNOWN";

/** A past moment, or null for the latest state. */
export type Moment = number | null;

export interface Gap {
  column: string | null;
  code: string;
  message: string;
  remedy: string;
}

export interface Tag {
  columnName: string | null;
  name: string;
  /** Null where a gap hides whether the values get there. */
  masked: boolean | null;
}

/** A table, view or file, as the directory lists it. */
export interface Listed {
  id: string;
  name: string;
  label: string;
  /** The levels of the tree above it. Joined, they read as a name. */
  place: string[];
  kind: "TABLE" | "VIEW" | "STAGE";
  status: "ACTIVE" | "DROPPED" | "DETACHED";
  namespace: string;
  written: number | null;
  /** That of its most trusted source. */
  origin: Origin | null;
  sourceCount: number;
  readerCount: number;
  description: string | null;
  gaps: Gap[];
  tags: Tag[];
  /** Why it is stale. */
  stale: string | null;
  coverage: {
    status: "TRACED" | "PARTIAL" | "UNKNOWN" | "SOURCE";
    columns: number;
    traced: number;
    /** By the code of each gap. */
    remedies: Record<string, string>;
  } | null;
}

/** A listed object, with what the directory works out from the others. */
export interface Entry extends Listed {
  within: string;
  /** Its label, with as much of its place as tells it from every other object. */
  title: string;
  /** The job whose last run was to write it, and failed. */
  failedJob: Job | undefined;
}

export interface Column {
  id: string;
  name: string;
  type: string | null;
  dropped: boolean;
  /** Known also where no column is its source, as for a constant. */
  expression: string | null;
  description: string | null;
  /** The column whose description it has. */
  describedBy: string | null;
}

export interface Flow {
  source: string;
  target: string;
  subtype: string | null;
  masking: boolean | null;
  expression: string | null;
}

/** One field of a nested column, or the column itself, made from a field of another. */
export interface FieldFlow {
  source: string;
  /** Such as `.user.email`, or empty. */
  sourcePath: string;
  target: string;
  targetPath: string;
}

/** One recorded edge into an object. Its source may be the object itself. */
export interface Input {
  source: string;
  indirect: boolean;
  replaced: boolean;
  origin: Origin;
  confidence: number | null;
  statement: number;
  flows: Flow[];
  fields: FieldFlow[];
  /** Each of these steers each of `written`. */
  steering: { source: string; subtype: string }[];
  written: string[];
  /** The columns that count the source's rows. */
  counted: string[];
  /** It is an UPDATE, which changes `written` and no row's being there. */
  keepsRows: boolean;
  /** It was reported with no word of its columns. */
  unmapped: boolean;
  /** The columns that a gap may hide further flows into; null stands for all of them. */
  hidden: (string | null)[];
}

export interface Statement {
  kind: string | null;
  sql: string | null;
  at: number | null;
  job: string | null;
  location: string | null;
}

export interface Neighbour {
  id: string;
  indirect: boolean;
}

/** A recorded query, an exposure or a test. It reads the object and makes no other. */
export interface Reader {
  id: string;
  name: string;
  /** A use with no column is one of the object's rows. */
  uses: { column: string | null; steers: boolean }[];
  hasGap: boolean;
}

/** What is fetched of an object once it is drawn or traced. */
export interface Details {
  id: string;
  columns: Column[];
  inputs: Input[];
  statements: Statement[];
  readers: Reader[];
  up: Neighbour[];
  down: Neighbour[];
  /** How many neighbours a saved page leaves out. */
  omitted: Record<Direction, number>;
}

export type Item = Entry & Details;

export interface Run {
  id: string;
  state: "RUNNING" | "COMPLETED" | "FAILED" | "ABORTED" | "UNKNOWN";
  started: number | null;
  ended: number | null;
  updated: number;
  error: string | null;
  rows: number | null;
}

export interface Job {
  id: string;
  namespace: string;
  name: string;
  description: string | null;
  location: string | null;
  parent: string | null;
  origin: Origin;
  /** The newest few, newest first. */
  runs: Run[];
  runCount: number;
  reads: string[];
  writes: string[];
}

/** One thing that a statement or a report changed about an object. */
export interface Edit {
  at: number;
  object: string;
  /** The object's name, for when the directory no longer has it. */
  name: string;
  column: string | null;
  what: "OBJECT" | "NAME" | "COLUMN" | "SOURCE" | "EXPRESSION" | "TYPE" | "ROWS";
  before: string | null;
  after: string | null;
}

export interface Timeline {
  /** Oldest first. The last step leads to the latest state. */
  steps: { at: number; edits: Edit[] }[];
  /** How many steps before these are left out. */
  earlier: number;
}

export interface Listing {
  objects: Listed[];
  jobs: Job[];
  /** An object of one place, an object of another, and the number of edges between the two places. */
  flows: [string, string, number][];
  /** Those of the last week, newest first, without the objects that were added. */
  edits: Edit[];
  /** How many objects the history has. A saved page may hold fewer. */
  total: number;
}

export interface About {
  revision: string;
  title: string;
  isHub: boolean;
  /** Those that belong to no object. */
  gaps: Gap[];
  /** What could be hiding a dependency, as a sentence. It is empty if nothing could. */
  caveat: string;
  /** The percentage of columns that are traced. */
  coverage: number | null;
  /** The tables and views that the database has, and the history has not. */
  unrecorded: string[];
}

/** An object or a reader that a change reaches. */
export interface Affected {
  id: string;
  name: string;
  distance: number;
  effect: Effect;
  columns: { name: string; effect: Effect }[];
}

/** The name that a saved page was made around. Without an id, the history does not have that object. */
export interface Start {
  name: string;
  id: string | null;
  column: string | null;
  transient: boolean;
}

/** By object. */
export type ColumnNames = Record<string, [id: string, name: string][]>;

export interface Source {
  /** A live source changes, and can show any moment. */
  readonly isLive: boolean;
  readonly start: Start | null;
  about(): Promise<About>;
  timeline(): Promise<Timeline>;
  listing(at: Moment): Promise<Listing>;
  details(at: Moment, ids: string[]): Promise<Details[]>;
  columnNames(at: Moment): Promise<ColumnNames>;
  /** More of a job's runs than the listing has. */
  runs?(at: Moment, job: string): Promise<Run[]>;
  /** The answer of `lineage_impact`, which is about today. `field` is a path within the column. */
  impact?(id: string, column?: string, field?: string): Promise<Affected[]>;
}
