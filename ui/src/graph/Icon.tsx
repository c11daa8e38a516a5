const PATHS = {
  TABLE: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  VIEW: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 6.2a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6z",
  STAGE: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  job: "M5 3.5v9L12.5 8z",
  column: "M6 2.5h4v11H6zM2.5 4.5v7M13.5 4.5v7",
  folder: "M2 3.5h4.2l1.4 1.7H14V13H2z",
  schema: "M3 4c0-2.4 10-2.4 10 0v8c0 2.4-10 2.4-10 0zM3 4c0 2.4 10 2.4 10 0M3 8c0 2.4 10 2.4 10 0",
  reader: "M2.5 13.5h11M4.5 11V8M8 11V3.5M11.5 11V6",
  sidebar: "M2 3h12v10H2zM6 3v10",
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 4.8V8l2.2 1.5",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  link: "M6.5 9.5l3-3M7 4.5l1-1a3.1 3.1 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.1 3.1 0 0 1 3.5 8l1-1",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  close: "M4 4l8 8M12 4l-8 8",
  focus: "M8 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM8 1.5v3M8 11.5v3M1.5 8h3M11.5 8h3",
  help: "M5.6 6a2.4 2.4 0 1 1 3.6 2.1c-.8.5-1.2.9-1.2 1.7M8 12.5v.1",
  logo: "M1.5 2h4v4h-4zM1.5 10h4v4h-4zM10.5 6h4v4h-4zM5.5 4C8.5 4 7.5 8 10.5 8 7.5 8 8.5 12 5.5 12",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name, x, y, size = 16 }: { name: IconName; x?: number; y?: number; size?: number }) {
  return (
    <svg
      class={`icon icon-${name}`}
      x={x}
      y={y}
      width={size}
      height={size}
      viewBox="0 0 16 16"
      aria-hidden="true"
    >
      <path d={PATHS[name]} />
    </svg>
  );
}
