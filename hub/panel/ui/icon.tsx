/** Strokes on a grid of 24. */
const PATHS = {
  activity: "M3 12h4l3-8 4 16 3-8h4",
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  attach: "M19 11.5l-7 7a4.6 4.6 0 0 1-6.5-6.5l7.5-7.5a3.1 3.1 0 0 1 4.4 4.4L10 16.3a1.5 1.5 0 0 1-2.2-2.2L14.5 7.5",
  back: "M15 5l-7 7 7 7",
  bell: "M6 16.5V10a6 6 0 0 1 12 0v6.5l1.5 1.5h-15zM10 21h4",
  box: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  branch:
    "M7 3v12M7 15a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M17 4a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M17 9c0 5-4 8.5-7.5 8.5",
  check: "M5 12.5l4.5 4.5L19 7.5",
  circle: "M12 7a5 5 0 1 0 0 10 5 5 0 0 0 0-10",
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  edit: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5",
  expand: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  external: "M8 16 17 7M9 7h8v8",
  eye: "M2.5 12C5 7.5 8.3 5.5 12 5.5s7 2 9.5 6.5c-2.5 4.5-5.8 6.5-9.5 6.5s-7-2-9.5-6.5zM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5",
  folder: "M3 6h6l2 2.5h10V19H3z",
  key: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M11.3 12.3 20 3.6M16.5 7.2l3 3",
  keyboard: "M3 6h18v12H3zM7 10h.1M11 10h.1M15 10h2M8 14h8",
  link: "M10 14l4-4M8.5 10.5l-3 3a3.5 3.5 0 0 0 5 5l3-3M15.5 13.5l3-3a3.5 3.5 0 0 0-5-5l-3 3",
  machine: "M4.5 5h15v11h-15zM2 19.5h20",
  next: "M9 5l7 7-7 7",
  pause: "M9 5v14M15 5v14",
  play: "M7 5l12 7-12 7z",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  plus: "M12 5v14M5 12h14",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
  send: "M12 19V5M6 11l6-6 6 6",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4.5v5M9 14.5v5",
  stop: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M9.5 9.5h5v5h-5zM11 11h2v2h-2z",
  sync: "M4 9h15l-4-4M20 15H5l4 4",
  terminal: "M3 4.5h18v15H3zM7 9.5l3 2.5-3 2.5M13 15h4",
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
