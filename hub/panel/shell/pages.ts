import type { FunctionComponent } from "preact";
import { AccessPage } from "../access/access-page.tsx";
import { ActivityPage } from "../activity/activity-page.tsx";
import { ApprovalsPage } from "../approvals/approvals-page.tsx";
import { useLive } from "../data/live.ts";
import { approvals, pairings, sessions } from "../data/queries.ts";
import { MachinePage } from "../machines/machine-page.tsx";
import { MachinesPage } from "../machines/machines-page.tsx";
import { ProjectPage } from "../projects/project-page.tsx";
import { ProjectsPage } from "../projects/projects-page.tsx";
import { SessionPage } from "../sessions/session-page.tsx";
import { SessionsPage } from "../sessions/sessions-page.tsx";
import { needsDecision } from "../sync/pairing-state.ts";
import { SyncPage } from "../sync/sync-page.tsx";
import type { IconName } from "../ui/icon.tsx";

export interface PageEntry {
  /** The route's first segment. */
  path: string;
  label: string;
  icon: IconName;
  List: FunctionComponent;
  /** Shown when the route has a second segment. */
  Item?: FunctionComponent<{ id: string }>;
  ownerOnly?: boolean;
  /** How many things on the page wait for the user. */
  useWaiting?(): number | undefined;
}

export function useWaitingSessions(): number | undefined {
  return useLive(sessions).data?.filter(({ state }) => state === "attention").length;
}

/** The navigation, in order. The first page is the home page. */
export const PAGES: [PageEntry, ...PageEntry[]] = [
  {
    path: "sessions",
    label: "Sessions",
    icon: "terminal",
    List: SessionsPage,
    Item: SessionPage,
    useWaiting: useWaitingSessions,
  },
  {
    path: "approvals",
    label: "Approvals",
    icon: "bell",
    List: ApprovalsPage,
    useWaiting: () => useLive(approvals).data?.length,
  },
  { path: "projects", label: "Projects", icon: "folder", List: ProjectsPage, Item: ProjectPage },
  { path: "machines", label: "Machines", icon: "machine", List: MachinesPage, Item: MachinePage },
  {
    path: "sync",
    label: "Sync",
    icon: "sync",
    List: SyncPage,
    useWaiting: () => useLive(pairings).data?.filter(needsDecision).length,
  },
  { path: "activity", label: "Activity", icon: "activity", List: ActivityPage, ownerOnly: true },
  { path: "access", label: "Access", icon: "key", List: AccessPage, ownerOnly: true },
];
